"""Which of the words that a search found were really said there."""

from collections.abc import Iterator
from itertools import pairwise

from captionbench.scenarios.word_times.placement import (
    PASSAGE_WORDS,
    Placement,
    Sighting,
    between,
    passages,
)

# benchmarks/alignment.py and benchmarks/error_budget.py show what a change to these does.
_PHRASE_PAUSE_S, _LONG_PAUSE_S = 0.25, 1.0
_SHORT_WORD_PHONES = 3
_LONGEST_WORD_S, _LONGEST_PHONE_S = 0.6, 0.15  # the first, and the second for each phone
# In nats.
_LEAST_EVIDENCE = -40.0
_LEAST_LEAD, _CHANCE_LEAD, _SURE_LEAD = 20.0, 55.0, 120.0
_SLIP = 30.0  # against a run, for each word that one side lacks
_BEYOND_CHANCE = 180.0

_Run = list[tuple[int, Sighting]]


def trusted_words(placed: Placement) -> dict[int, Sighting]:
    trusted = {}
    for run in _runs(placed):
        pauses_s = [0, *(later.start - found.end for (_, found), (_, later) in pairwise(run)), 0]
        for (index, found), beside_s in zip(run, pairwise(pauses_s), strict=False):
            if is_likely(found, max(beside_s)):
                trusted[index] = found
    return trusted


def _runs(placed: Placement) -> Iterator[_Run]:
    """Words found one after another. Beside a passage that differs, some are found by chance."""
    run: _Run = []
    last, last_s, follows_a_passage = -1, 0.0, False
    end = Sighting(placed.duration_s, placed.duration_s, 0, 0, 0)
    for index, found in enumerate([*placed.words, end]):
        if found is None:
            continue
        other = passages(between(placed.other_speech, last_s, found.start))
        is_passage = index - last - 1 > PASSAGE_WORDS or bool(other)
        if is_passage or found is end:
            run = _from_a_sure_phrase(run, placed) if follows_a_passage else run
            run = _from_a_sure_phrase(run[::-1], placed)[::-1] if is_passage else run
            if is_passage or follows_a_passage or sum(_supports(run, placed)) > -2 * _SLIP:
                yield run
            run, follows_a_passage = [], True
        run.append((index, found))
        last, last_s = index, found.end


def _from_a_sure_phrase(run: _Run, placed: Placement) -> _Run:
    """Less the phrases that come before the support mounts up. `run` may be in reverse."""
    first, total = 0, 0.0
    for at, support in enumerate(_supports(run, placed)):
        start_s, end_s = _gap(run[max(at - 1, 0)][1], run[at][1])
        if total <= 0 or (end_s - start_s > _PHRASE_PAUSE_S and total < _BEYOND_CHANCE / 2):
            first, total = at, 0.0
        total += support
        if total >= _BEYOND_CHANCE:
            return run[first:]
    return []


def _supports(run: _Run, placed: Placement) -> Iterator[float]:
    """Chance finds words that fit fairly well, but would fit as well elsewhere, and with slips."""
    for (last, earlier), (index, found) in zip(run[:1] + run, run, strict=False):
        slips = max(
            abs(index - last) - 1, bool(between(placed.other_speech, *_gap(earlier, found)))
        )
        yield found.evidence / 2 + min(found.lead, _SURE_LEAD) - _CHANCE_LEAD - slips * _SLIP


def _gap(one: Sighting, other: Sighting) -> tuple[float, float]:
    return min(one.end, other.end), max(one.start, other.start)


def is_likely(found: Sighting, pause_s: float) -> bool:
    """A short word beside a long pause is easily heard on the wrong side of it."""
    is_loose = found.phones <= _SHORT_WORD_PHONES and pause_s > _LONG_PAUSE_S
    least_lead = 2 * _LEAST_LEAD if is_loose else _LEAST_LEAD
    is_drawn_out = found.end - found.start > _LONGEST_WORD_S + _LONGEST_PHONE_S * found.phones
    return found.lead >= least_lead and found.evidence >= _LEAST_EVIDENCE and not is_drawn_out

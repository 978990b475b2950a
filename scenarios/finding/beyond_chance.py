"""The test of fit. A search places any text somewhere, so which of its words were really said?

Words that were said come in runs, each of which fits its place far better than any other place.
Chance gives short runs, and so does a stock phrase in another programme's captions. So a run counts
only if it is long, or if it has the delay of others that do.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from statistics import median

from captionbench.harness.findings import FoundWord, Span, overlap_s
from captionbench.scenarios.finding.open_words import SoughtWord
from captionbench.scenarios.word_times.placement import Sighting
from captionbench.scenarios.word_times.trust import is_likely

EARLIEST_S, LATEST_S = -12.0, 65.0  # single words stray a little beyond a delay of -10 to 60 s

# In nats. benchmarks/no_transcript.py shows what a change to these does.
_CHANCE_LEAD, _SURE_LEAD = 38.0, 120.0
_CHANCE_LEAD_A_PHONE, _MOST_PHONES = 4.0, 8
_SLIP, _MOST_SLIPS = 25.0, 3  # for each word that is passed over; more end a run
_A_RUN, _ALL_THERE_IS, _BEYOND_CHANCE = 140.0, 200.0, 500.0
_AFTER_A_MISFIT = 1000.0  # more than one sentence, which two programmes may share
_A_HINT = _A_RUN / 2
_DIP = 200.0  # ends a run
_LEAST_LEAD = 30.0
_LEAST_FIT = 1 / 3  # of what is usual in its run, in evidence a second
SAME_DELAY_S = 3.0
_HINT_DELAY_S = 1.0
_LEAST_IN_STEP = 15
_OTHER_SPEECH_S = 0.7  # between two words, and so more than a word that was left out
_NEARLY_ALL = 0.7

_Run = tuple[float, list[int]]  # its support, and its words


def words_beyond_chance(
    seen: Mapping[int, Sighting],
    words: Sequence[SoughtWord],
    speech: Sequence[Span],
    recent_delays_s: Sequence[float],
    is_misfit: bool,
) -> dict[int, FoundWord]:
    """`is_misfit`: the captions before these were found not to fit."""
    enough = _AFTER_A_MISFIT if is_misfit else _BEYOND_CHANCE
    delays_s = {at: words[at].shown_at - sighting.end for at, sighting in seen.items()}
    possible = {at: seen[at] for at in seen if EARLIEST_S <= delays_s[at] <= LATEST_S}
    runs = [(total, run, median(delays_s[at] for at in run)) for total, run in _runs(possible)]
    speech_s = sum(span.end - span.start for span in speech)
    found = {}
    for total, run, delay_s in runs:
        company = sum(other for other, _, other_s in runs if abs(other_s - delay_s) < SAME_DELAY_S)
        goes_on = is_among(delay_s, recent_delays_s)
        # A short clip has no more to give, and little room for chance.
        said_s = sum(seen[at].end - seen[at].start for at in run)
        is_all = len(run) >= _NEARLY_ALL * len(words) and said_s >= _NEARLY_ALL * speech_s
        if company >= enough or goes_on or (is_all and total >= _ALL_THERE_IS):
            anchored = set(_anchored(run, seen, speech))
            for at in (at for at in _well_placed(run, seen) if at in anchored):
                word = words[at]
                found[at] = FoundWord(word.text, seen[at].start, seen[at].end, word.shown_at)
    return found


def is_among(delay_s: float, delays_s: Sequence[float]) -> bool:
    return bool(delays_s) and min(delays_s) - SAME_DELAY_S < delay_s < max(delays_s) + SAME_DELAY_S


def hints_of_fit(
    seen: Mapping[int, Sighting], words: Sequence[SoughtWord], recent_delays_s: Sequence[float]
) -> Iterator[Span]:
    """Runs at the usual delay that are too weak to be timed, as a mumbler's right words are."""
    if recent_delays_s:
        for total, run in _runs(seen, _A_HINT):
            delay_s = median(words[at].shown_at - seen[at].end for at in run)
            if total < _A_RUN and abs(delay_s - median(recent_delays_s)) < _HINT_DELAY_S:
                yield Span(seen[run[0]].start, seen[run[-1]].end)


def stretch_in_step(
    seen: Mapping[int, Sighting], words: Sequence[SoughtWord], heard: Span, delay_s: float
) -> Span | None:
    """Where most of the words that were due lie at their usual delay, however faintly each fits.

    The search knows no times, so it puts few of another programme's words there.
    """
    due = [at for at, word in enumerate(words) if heard.start < word.shown_at - delay_s < heard.end]
    in_step = [
        seen[at]
        for at in due
        if at in seen and abs(words[at].shown_at - seen[at].end - delay_s) < _HINT_DELAY_S
    ]
    is_most = len(in_step) >= max(_LEAST_IN_STEP, len(due) / 2)
    return Span(in_step[0].start, in_step[-1].end) if is_most else None


def _runs(seen: Mapping[int, Sighting], least: float = _A_RUN) -> Iterator[_Run]:
    run: list[int] = []
    total = best = 0.0
    length = 0
    for at, following in pairwise([*seen, sys.maxsize]):
        slips = at - run[-1] - 1 if run else 0
        sighting = seen[at]
        chance = _CHANCE_LEAD + _CHANCE_LEAD_A_PHONE * min(sighting.phones, _MOST_PHONES)
        total += min(sighting.lead, _SURE_LEAD) - chance - slips * _SLIP
        run.append(at)
        if total > best:
            best, length = total, len(run)
        if total <= max(best - _DIP, 0) or following - at - 1 > _MOST_SLIPS:
            if best >= least:
                yield best, run[:length]
            run, total, best = [], 0.0, 0.0


def _anchored(
    run: Sequence[int], seen: Mapping[int, Sighting], speech: Sequence[Span]
) -> Iterator[int]:
    """Less the weak parts that other speech cuts off from the rest.

    Speech with no captions offers the words on either side of it many places, and one may fit them
    better than their own. The run vouches for no word that has strayed so far.
    """
    parts = [[run[0]]]
    for at, later in pairwise(run):
        if overlap_s(speech, Span(seen[at].end, seen[later].start)) >= _OTHER_SPEECH_S:
            parts.append([])
        parts[-1].append(later)
    for part in parts:
        if any(_runs({at: seen[at] for at in part})):
            yield from part


def _well_placed(run: Sequence[int], seen: Mapping[int, Sighting]) -> Iterator[int]:
    fits = {at: seen[at].evidence / (seen[at].end - seen[at].start) for at in run}
    least_fit = _LEAST_FIT * max(median(fits.values()), 0)
    pauses_s = [0, *(seen[later].start - seen[at].end for at, later in pairwise(run)), 0]
    for at, beside_s in zip(run, pairwise(pauses_s), strict=True):
        is_there = seen[at].lead >= _LEAST_LEAD and fits[at] >= least_fit
        if is_there and is_likely(seen[at], max(beside_s)):
            yield at

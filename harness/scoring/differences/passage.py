"""The stretch of a clip in which two texts differ most, with each word of both marked."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from msgspec import Struct

from captionbench.harness.reference import Reference
from captionbench.harness.scoring.scorers.word_map import WordMap
from captionbench.harness.scoring.text.normalisers import NORMALISERS

_WORDS = 36
_MOST_EXTRA_WORDS = 20  # in one place

Mark = Literal["right", "late", "wrong", "dropped", "extra"]


class Shown(NamedTuple):
    text: str
    late: frozenset[int] = frozenset()  # indexes into the reference's `words`


class Marked(NamedTuple):
    text: str  # as shown, or if it was dropped, as said
    mark: Mark


class SideBySide(Struct, frozen=True):
    """Its words are as the normaliser has them."""

    said: list[str]
    baseline: list[Marked]
    candidate: list[Marked]
    is_whole: bool
    start_s: float | None  # into the clip; None if its words have no times
    end_s: float | None


def passage(
    reference: Reference, baseline: Shown, candidate: Shown, normaliser: str, about: str = ""
) -> SideBySide:
    """Of a long clip, it is where the words of `about` changed, or else where most did."""
    said, before = _marked(reference, baseline, normaliser)
    also_said, after = _marked(reference, candidate, normaliser)
    # A normaliser may read the reference in the light of what was shown.
    there = WordMap(said, also_said)
    edges = [0, *(there[at] for at in range(1, len(said))), len(after)]
    after = [
        [word for cell in after[edges[at] : edges[at + 1]] for word in cell]
        for at in range(len(before))
    ]
    sought = set(NORMALISERS[normaliser].words(about, about, reference.language)[0])
    rises = [_faults(new) - _faults(old) for old, new in zip(before, after, strict=True)]
    named = [
        rise * (not sought.isdisjoint([*said[at : at + 1], *(w.text for w in old + new)]))
        for at, (rise, old, new) in enumerate(zip(rises, before, after, strict=True))
    ]
    start = _start(named if any(named) else rises)
    end = min(start + _WORDS, len(before))
    start_s = end_s = None
    if said and (timed := reference.words):
        places = WordMap(said, [word.text for word in timed])
        first, last = (timed[min(places[at], len(timed) - 1)] for at in (start, end - 1))
        start_s, end_s = first.start, last.end
    return SideBySide(
        said[start:end],
        [word for cell in before[start:end] for word in cell],
        [word for cell in after[start:end] for word in cell],
        len(before) <= _WORDS,
        start_s,
        end_s,
    )


def _marked(
    reference: Reference, shown: Shown, normaliser: str
) -> tuple[list[str], list[list[Marked]]]:
    """The words said, and what stood for each. Extra words go with the word that follows."""
    rules = NORMALISERS[normaliser]
    said, words = rules.words(reference.text, shown.text, reference.language)
    own = [Marked(word, "right") for word in said]
    if shown.late and reference.words:
        places = WordMap(said, [word.text for word in reference.words])
        own = [
            Marked(w, "late" if places[at] in shown.late else "right") for at, w in enumerate(said)
        ]
    extra: list[list[Marked]] = [[] for _ in range(len(said) + 1)]
    for kind, said_at, shown_at in rules.edits(said, words):
        if kind == "insert":
            extra[said_at].append(Marked(words[shown_at], "extra"))
        elif kind == "replace":
            own[said_at] = Marked(words[shown_at], "wrong")
        else:
            own[said_at] = Marked(said[said_at], "dropped")
    for each in extra:
        each[_MOST_EXTRA_WORDS:] = [Marked("...", "extra")] * (len(each) > _MOST_EXTRA_WORDS)
    cells = [[*before, word] for before, word in zip(extra, own, strict=False)] or [[]]
    cells[-1] += extra[-1]
    return said, cells


def _faults(words: Sequence[Marked]) -> int:
    return sum(word.mark != "right" for word in words)


def _start(rises: Sequence[int]) -> int:
    """Of the stretch that went furthest the way of the whole, with its changes in the middle."""
    last = max(len(rises) - _WORDS, 0)
    way = -1 if sum(rises) < 0 else 1
    sums = [0, *accumulate(rise * way for rise in rises)]
    best = max(range(last + 1), key=lambda at: sums[min(at + _WORDS, len(rises))] - sums[at])
    changed = [at for at in range(best, min(best + _WORDS, len(rises))) if rises[at]] or [best]
    return min(max((changed[0] + changed[-1] + 1 - _WORDS) // 2, 0), last)

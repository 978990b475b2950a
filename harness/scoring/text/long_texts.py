"""Edit distances of whole transcripts, in time that grows with their length and not its square.

Comparing two texts costs the product of their lengths, unless they are nearly the same. So two that
are both very long and far apart are compared in pieces. That can only add edits, and seldom does.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Any, cast

from rapidfuzz.distance import Editops, Levenshtein

Text = Sequence[Hashable]  # words, or a string of characters
_Cut = tuple[int, int]  # a place in each text

MOST_PAIRS = 30_000**2
MOST_EDITS = 20_000
_PIECE = 2_000  # the length of a piece's shorter side
_ANCHOR_WORDS = 6


def distance(one: Text, other: Text, hint: int = 64) -> int:
    if len(one) * len(other) <= MOST_PAIRS:
        return Levenshtein.distance(one, other, score_hint=hint)
    found = _if_near(one, other, hint)
    return _best_cuts(one, other)[0] if found is None else found


def editops(one: Text, other: Text, hint: int | None = None) -> Editops:
    if len(one) * len(other) <= MOST_PAIRS or _if_near(one, other, hint or 64) is not None:
        return Levenshtein.editops(one, other, score_hint=hint)
    edits: list[Any] = [
        (kind, start + at, other_start + other_at)
        for (start, other_start), (end, other_end) in pairwise(_best_cuts(one, other)[1])
        for kind, at, other_at in cast(
            "list[tuple[str, int, int]]",
            Levenshtein.editops(one[start:end], other[other_start:other_end]).as_list(),
        )
    ]
    return Editops(edits, len(one), len(other))


def _if_near(one: Text, other: Text, hint: int) -> int | None:
    found = Levenshtein.distance(one, other, score_cutoff=MOST_EDITS, score_hint=hint)
    return found if found <= MOST_EDITS else None


def _best_cuts(one: Text, other: Text) -> tuple[int, list[_Cut]]:
    """With the edits that they give. Phrases that the texts share by chance would mislead."""
    start, end = (0, 0), (len(one), len(other))
    ways = [[start, end]]
    if not isinstance(one, str) and (anchors := _anchors(one, other)):
        ways.append([start, *anchors, end])
    return min(
        (sum(Levenshtein.distance(one[a:b], other[c:d]) for (a, c), (b, d) in pairwise(cuts)), cuts)
        for cuts in ([*_in_pieces(way), end] for way in ways)
    )


def _in_pieces(cuts: list[_Cut]) -> Iterator[_Cut]:
    for (a, c), (b, d) in pairwise(cuts):
        count = min(b - a, d - c) // _PIECE + 1
        yield from ((a + (b - a) * n // count, c + (d - c) * n // count) for n in range(count))


def _anchors(one: Text, other: Text) -> list[_Cut]:
    """The middles of phrases that each text has once: as many as stand in the same order."""
    there = _unique_phrases(other)
    ends: list[int] = []  # of the best chain of each length, in `other`
    chains: list[Any] = []
    for phrase, at in _unique_phrases(one).items():
        if (other_at := there.get(phrase)) is not None:
            size = bisect_left(ends, other_at)
            ends[size : size + 1] = [other_at]
            chains[size : size + 1] = [((at, other_at), chains[size - 1] if size else None)]
    anchors, chain = [], chains[-1] if chains else None
    while chain:
        anchor, chain = chain
        anchors.append(anchor)
    return anchors[::-1]


def _unique_phrases(text: Text) -> dict[int, int]:
    phrases = list(map(hash, zip(*(text[at:] for at in range(_ANCHOR_WORDS)), strict=False)))
    times = Counter(phrases)
    return {each: at for at, each in enumerate(phrases, _ANCHOR_WORDS // 2) if times[each] == 1}

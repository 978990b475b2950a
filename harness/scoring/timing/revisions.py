"""How a clip's text changed, replayed from the comings and goings of its written words."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from rapidfuzz.distance import Prefix

from captionbench.harness.scoring.timing.segment import SegmentKey, Writing
from captionbench.harness.scoring.verdicts import Revision


class Revisions:
    """Worked out when they are first read, since most clips' never are."""

    def __init__(self, writings: list[Writing], flushed_from: float) -> None:
        self._writings = writings
        self._flushed_from = flushed_from

    def __iter__(self) -> Iterator[Revision]:
        return iter(self._replayed)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Revisions) and self._replayed == other._replayed

    def __hash__(self) -> int:
        return hash(self._replayed)

    @cached_property
    def _replayed(self) -> tuple[Revision, ...]:
        writings, self._writings = self._writings, []
        return _replay(writings, self._flushed_from)


def _replay(writings: list[Writing], flushed_from: float) -> tuple[Revision, ...]:
    events = [(word.born, True, word.position, word.text) for word in writings if word.died is None]
    for word in writings:
        if word.died is not None and word.died > word.born:
            events.append((word.born, True, word.position, word.text))
            events.append((word.died, False, word.position, word.text))
    events.sort()
    positions: list[tuple[SegmentKey, int]] = []
    texts: list[str] = []
    before: list[str] = []
    revisions = []
    kept = 0
    for number, (at, comes, position, text) in enumerate(events, 1):
        index = bisect_left(positions, position)
        if index < kept:
            kept = index
        if comes:
            positions.insert(index, position)
            texts.insert(index, text)
        else:
            del positions[index], texts[index]
        if number == len(events) or events[number][0] != at:
            if kept < len(before):
                kept += Prefix.similarity(before[kept:], texts[kept:])
            if kept < len(before) or kept < len(texts):
                before[kept:] = words = tuple(texts[kept:])
                revisions.append(Revision(at, kept, words, at >= flushed_from))
            kept = len(texts)
    return tuple(revisions)

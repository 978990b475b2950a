"""Where in a timed clip nobody spoke."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

from captionbench.harness.reference import Lull, Reference

Span = tuple[float, float]
PAUSE_S = 2.0
LAG_S = 3.0  # for so long, captions may still be of speech whose words we do not have


def pauses_in(reference: Reference) -> list[Span]:
    """A stretch may hold speech anywhere. So may a word that has no time, except in a lull."""
    if not reference.words:
        return []
    speech = [(word.start, word.end) for word in reference.words if word.is_timed]
    speech += ((stretch.start, stretch.end) for stretch in reference.stretches)
    for start, end in {(w.start, w.end) for w in reference.words if w.basis == "unplaced"}:
        for since, until in outside(reference.lulls, start, end):
            speech.append((since, min(until + LAG_S, end)))
    return list(gaps(speech, reference.duration_s or 0))


def gaps(speech: Iterable[Span], duration_s: float) -> Iterator[Span]:
    """Those that are long enough to be pauses."""
    quiet_since = 0.0
    for start, end in sorted([*speech, (duration_s, duration_s)]):
        if start > quiet_since and round(min(start, duration_s) - quiet_since, 3) >= PAUSE_S:
            yield quiet_since, start
        if end > quiet_since:
            quiet_since = end


def outside(lulls: Sequence[Lull], start: float, end: float) -> Iterator[Span]:
    """The parts of that time that are in no lull."""
    first = bisect_right(lulls, start, key=attrgetter("end"))
    for lull in lulls[first : bisect_left(lulls, end, key=attrgetter("start"))]:
        if lull.start > start:
            yield start, lull.start
        start = lull.end
    if end > start:
        yield start, end

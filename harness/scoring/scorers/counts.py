"""What a scorer finds in one clip, and how that adds up. The order of clips never matters."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from heapq import nsmallest
from typing import Any

from msgspec import Struct

from captionbench.harness.scoring.distribution import Distribution
from captionbench.harness.scoring.figures import Figures
from captionbench.harness.scoring.metric import Metric, MetricValues

Listing = tuple[str, ...]

# Distinct entries that a total keeps, so that a soak's memory stays flat.
LISTED_ENTRIES = 20_000
_BATCH_ENTRIES = 500
WHOLE = 10**9  # a fraction is counted in billionths


class Score(Struct, frozen=True):
    """Counts are whole numbers, since a sum of floats depends on its order."""

    counts: Mapping[Any, int]
    listed: Sequence[Listing] = ()
    peaks: Mapping[str, tuple[Any, ...]] = {}  # of each, the greatest is kept
    detail: Callable[[], Figures] | None = None  # worked out only if a report asks


Scores = dict[str, Score]  # by scorer; one that had nothing to score is absent


class _Counts(dict[Any, int]):
    """Twice as quick as a Counter. Unlike a defaultdict, it is not changed by being read."""

    def __missing__(self, _key: object) -> int:
        return 0


class Total:
    """The sum of one scorer's scores."""

    def __init__(self) -> None:
        self.counts = _Counts()
        self.peaks: dict[str, tuple[Any, ...]] = {}
        self._listed: Counter[Listing] = Counter()
        self._uncounted: list[Listing] = []

    def add(self, score: Score) -> None:
        sums = self.counts
        for key, count in score.counts.items():
            sums[key] = sums.get(key, 0) + count
        if score.peaks:
            for name, peak in score.peaks.items():
                self.peaks[name] = max(peak, self.peaks.get(name, peak))
        self._uncounted += score.listed
        if len(self._uncounted) > _BATCH_ENTRIES:
            self._count_entries(keep=2 * LISTED_ENTRIES)

    def merge(self, other: "Total") -> None:
        self._listed.update(other.listed())
        self.add(Score(other.counts, peaks=other.peaks))
        self._count_entries(keep=2 * LISTED_ENTRIES)

    def listed(self) -> Counter[Listing]:
        """Each entry with the number of times that it was found."""
        self._count_entries(keep=LISTED_ENTRIES)
        return self._listed

    def commonest(self, most: int) -> list[tuple[Listing, int]]:
        return nsmallest(most, self.listed().items(), key=lambda found: (-found[1], found[0]))

    def grouped(self, name: str) -> dict[Any, int]:
        """The counts whose keys are `(name, member)`, by member, in order."""
        pairs = (key for key in self.counts if isinstance(key, tuple) and key[0] == name)
        return {member: self.counts[name, member] for _, member in sorted(pairs)}

    def distribution(self, name: str) -> Distribution:
        """Of what `count_delay` counted."""
        delays = Distribution()
        delays.counts.update(self.grouped(name))
        delays.missed = self.counts[f"{name} missed"]
        return delays

    def delays(self, name: str) -> Figures:
        return self.distribution(name).figures()

    def _count_entries(self, keep: int) -> None:
        self._listed.update(self._uncounted)
        self._uncounted.clear()
        if len(self._listed) > keep:
            # Which entries stay must not depend on counts so far. Short words are the common ones.
            shortest = sorted(self._listed, key=lambda entry: (len("".join(entry)), entry))
            self._listed = Counter({key: self._listed[key] for key in shortest[:LISTED_ENTRIES]})


# A scorer's metrics, each with how it is read from the scorer's total.
Metrics = Mapping[Metric, Callable[[Total], MetricValues]]


def count_of(name: str) -> Callable[[Total], MetricValues]:
    return lambda total: total.counts[name]


def counts_of(**by_label: str) -> Callable[[Total], MetricValues]:
    return lambda total: {label: total.counts[name] for label, name in by_label.items()}


def delays_of(**by_label: str) -> Callable[[Total], MetricValues]:
    return lambda total: {label: total.distribution(name) for label, name in by_label.items()}


def count_delay(counts: Counter[Any], name: str, seconds: float | None) -> None:
    """By the millisecond. None is a miss."""
    counts[f"{name} missed" if seconds is None else (name, round(seconds * 1000))] += 1


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None

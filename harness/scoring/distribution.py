"""Measurements as counts per step, so that clips, windows and workers pool by addition."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from captionbench.harness.scoring.figures import Figures

_PERCENTILES = (50, 90, 95, 99)


class Distribution:
    """Takes seconds and gives milliseconds. `counts` is by whole steps, which may be negative."""

    def __init__(self, step_ms: float = 1) -> None:
        self.step_ms = step_ms
        self.counts: Counter[int] = Counter()
        self.missed = 0
        self._steps_per_s = 1000 / step_ms

    @classmethod
    def of(cls, delays_s: Iterable[float | None]) -> Self:
        distribution = cls()
        distribution.extend(list(delays_s))
        return distribution

    def extend(self, delays_s: Sequence[float | None]) -> None:
        per_s = self._steps_per_s
        steps = [round(seconds * per_s) for seconds in delays_s if seconds is not None]
        self.counts.update(steps)
        self.missed += len(delays_s) - len(steps)

    def add(self, seconds: float | None) -> None:
        if seconds is None:
            self.missed += 1
        else:
            self.counts[round(seconds * self._steps_per_s)] += 1

    def merge(self, other: "Distribution") -> None:
        self.counts.update(other.counts)
        self.missed += other.missed

    @property
    def count(self) -> int:
        return self.counts.total()

    def count_within(self, seconds: float) -> int:
        last = round(seconds * self._steps_per_s, 6)
        return sum(count for step, count in self.counts.items() if step <= last)

    def shares_within(self, limits_s: list[float]) -> list[float | None]:
        """Of everything that was due, the missed included."""
        due = self.count + self.missed
        steps = sorted(self.counts)
        within = [0, *accumulate(self.counts[step] for step in steps)]
        lasts = (round(limit_s * self._steps_per_s, 6) for limit_s in limits_s)
        return [within[bisect_right(steps, last)] / due if due else None for last in lasts]

    def figures(self) -> Figures:
        steps = sorted(self.counts)
        found = spread(steps, [self.counts[step] for step in steps], self.step_ms)
        found["max"] = round(steps[-1] * self.step_ms, 3) if self.count else None
        return {"count": self.count, "missed": self.missed} | found


def spread(steps: ArrayLike, weights: ArrayLike, step_ms: float = 1) -> dict[str, float | None]:
    """The mean and the nearest-rank percentiles, in ms, of steps that are in rising order."""
    values, reached = np.asarray(steps), np.cumsum(weights)
    names = ["mean", *(f"p{percent}" for percent in _PERCENTILES)]
    if not len(values) or not (count := int(reached[-1])):
        return dict.fromkeys(names)
    ranks = [-(-percent * count // 100) for percent in _PERCENTILES]
    mean = float(np.multiply(values, weights, dtype=float).sum()) / count
    found = [mean, *values[reached.searchsorted(ranks)].tolist()]
    return {name: round(at * step_ms, 3) for name, at in zip(names, found, strict=True)}

"""Where a figure clearly changed, in a series of runs.

A step must stand out from two things: the choice of clips, as in a paired difference, and the
scatter from run to run, since a busy night moves every clip alike. Every place and every figure is
a chance to be fooled, so the risk is shared out among them all.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import atan2, comb
from statistics import fmean
from typing import NamedTuple

import numpy as np

from captionbench.harness.scoring.differences.sample import Floats

LEAST_RUNS = 3  # two say nothing of the scatter between runs
RISK = 0.05  # of any false step on a page
_MOST_STEPS = 12


class RunFigure(NamedTuple):
    """One figure of one run."""

    value: float
    interval: tuple[float, float] | None = None  # 95%
    variance: float = 0.0  # of the value, apart from what `draws` show
    draws: Floats | None = None  # under resamples of its clips, the same ones in every run
    freedom: float = 100.0  # the degrees of freedom behind those two


class ClearChange(NamedTuple):
    at: int  # the first run after it
    before: float  # the mean of the runs since the last step
    after: float  # and of those until the next


def steps(series: Sequence[RunFigure], risk: float) -> list[ClearChange]:
    """The likeliest places are taken, and the weakest given up until all that remain are clear."""
    values, count = np.array([each.value for each in series]), len(series)
    cuts: list[int] = []
    while len(cuts) < min((count - 1) // 2, _MOST_STEPS):
        cuts = sorted([*cuts, _best_cut(values, cuts)])
    while cuts:
        chances = _chances(series, values, cuts)
        # One step has so many places to be, and two, as about a bad night, so many pairs.
        if max(chances) * comb(count - 1, min(len(cuts), 2)) < risk:
            break
        del cuts[int(np.argmax(chances))]
    means = [float(part.mean()) for part in np.split(values, cuts)]
    return [ClearChange(at, *both) for at, both in zip(cuts, pairwise(means), strict=True)]


def _best_cut(values: Floats, cuts: Sequence[int]) -> int:
    """The one that explains most of what still varies."""
    gains = np.full(len(values), -1.0)
    for start, end in pairwise([0, *cuts, len(values)]):
        part, left = values[start:end], np.arange(1, end - start)
        sums = np.cumsum(part - part.mean())[:-1]
        gains[start + 1 : end] = sums**2 * len(part) / (left * (len(part) - left))
    return int(gains.argmax())


def _chances(series: Sequence[RunFigure], values: Floats, cuts: Sequence[int]) -> list[float]:
    """For each cut, how often noise alone would give such a step at that very place."""
    parts = [slice(*ends) for ends in pairwise([0, *cuts, len(values)])]
    spare = len(values) - len(parts)
    scatter = sum(float(values[part].var()) * len(values[part]) for part in parts) / spare
    chances = []
    for one, other in pairwise(parts):
        step = abs(values[other].mean() - values[one].mean())
        by_runs = scatter * (1 / len(values[one]) + 1 / len(values[other]))
        by_clips, freedom = _within(series[one], series[other])
        chances.append(max(_chance(step, by_runs, spare), _chance(step, by_clips, freedom)))
    return chances


def _within(*sides: Sequence[RunFigure]) -> tuple[float, float]:
    """The variance of a step as the runs themselves show it, and its degrees of freedom."""
    variance = sum(fmean(each.variance for each in side) / len(side) for side in sides)
    runs = [each for side in sides for each in side]
    if all(each.draws is not None for each in runs):
        before, after = (np.array([each.draws for each in side]).mean(axis=0) for side in sides)
        variance += float((after - before).var())
    return variance, min(each.freedom for each in runs)


def _chance(step: float, variance: float, freedom: float) -> float:
    """Both tails of Student's t, as an integral over an angle."""

    def beyond(angle: float) -> float:
        width = np.pi / 2 - angle
        middles = angle + width * (np.arange(500) + 0.5) / 500
        return float((np.cos(middles) ** (freedom - 1)).mean() * width)

    return beyond(atan2(step, (variance * freedom) ** 0.5)) / beyond(0)

"""Delays against time, kept in bounded memory."""

import math
from array import array
from bisect import bisect_left

import numpy as np

MOST_POINTS = 500
RECENT_S = 1800.0
_RECENT_STEP_S = 2.0
_BATCH_POINTS = 128
_MOST_BINS = 256
_MILLIONTHS = 10**6  # sums are kept whole, since a sum of floats depends on its order
_NO_POINTS = np.zeros((0, 2))

Points = tuple[np.ndarray, np.ndarray]  # times in order, and the delay at each, in seconds


class ConnectionPoints:
    """All of a connection's points. Whenever they reach `MOST_POINTS`, they are averaged in pairs.

    So each stands for as many as any other. Medians of unequal bins would tilt a skewed delay.
    """

    def __init__(self) -> None:
        self._newest = array("d")  # times and delays by turns, which numpy takes in a batch
        self._sums = _NO_POINTS  # of each `_in_each` of the others, and of those left over
        self._count = 0
        self._in_each = 1

    def add(self, time_s: float, delay_s: float) -> None:
        self._newest.append(time_s)
        self._newest.append(delay_s)
        if len(self._newest) == 2 * _BATCH_POINTS:
            self._sum_newest()

    @property
    def span_s(self) -> float:
        times = (self.points()[0] if self._count else self._newest[::2]).tolist()
        return float(max(times) - min(times)) if times else 0.0

    def points(self) -> Points:
        self._sum_newest()
        sizes = np.minimum(self._count - self._in_each * np.arange(len(self._sums)), self._in_each)
        times, delays = self._sums.T / sizes
        order = np.argsort(times, kind="stable")
        return times[order], delays[order]

    def _sum_newest(self) -> None:
        newest, self._newest = np.reshape(self._newest, (-1, 2)), array("d")
        first, self._count = self._count, self._count + len(newest)
        while self._count >= MOST_POINTS * self._in_each:
            self._sums = np.add.reduceat(self._sums, np.arange(0, len(self._sums), 2))
            self._in_each *= 2
        sums = np.zeros((-(-self._count // self._in_each), 2))
        sums[: len(self._sums)] = self._sums
        np.add.at(sums, np.arange(first, self._count) // self._in_each, newest)
        self._sums = sums


class RecentPoints:
    """A connection's last `RECENT_S`, as the mean of every few seconds."""

    def __init__(self) -> None:
        self.times, self._delays = array("d"), array("d")
        self._last_began_s = -math.inf
        self._in_last = 0

    def add(self, time_s: float, delay_s: float) -> None:
        if time_s >= self._last_began_s + _RECENT_STEP_S:
            self._last_began_s, self._in_last = time_s, 1
            too_old = bisect_left(self.times, time_s - RECENT_S)
            del self.times[:too_old], self._delays[:too_old]
            self.times.append(time_s)
            self._delays.append(delay_s)
        elif time_s >= self._last_began_s:
            self._in_last += 1
            self.times[-1] += (time_s - self.times[-1]) / self._in_last
            self._delays[-1] += (delay_s - self._delays[-1]) / self._in_last

    def points(self, since: float) -> Points:
        first = bisect_left(self.times, since)
        return np.array(self.times[first:]), np.array(self._delays[first:])


class RunPoints:
    """The points of any number of streams, as the means of bins that double in width.

    The bins are the same in whatever order the points come.
    """

    def __init__(self) -> None:
        self._bin_s = 1
        self._bins: dict[int, list[int]] = {}  # points, and the sums of their times and delays

    def add(self, time_s: float, delay_s: float) -> None:
        index = int(time_s // self._bin_s)
        self._add(index, 1, round(time_s * _MILLIONTHS), round(delay_s * _MILLIONTHS))
        while len(self._bins) > _MOST_BINS:
            self._widen()

    def merge(self, other: "RunPoints") -> None:
        while self._bin_s < other._bin_s:
            self._widen()
        for index, sums in other._bins.items():
            self._add(index * other._bin_s // self._bin_s, *sums)
        while len(self._bins) > _MOST_BINS:
            self._widen()

    def points(self) -> Points:
        sums = np.array([self._bins[index] for index in sorted(self._bins)], float).reshape(-1, 3)
        counts = sums[:, 0] * _MILLIONTHS
        return sums[:, 1] / counts, sums[:, 2] / counts

    def _widen(self) -> None:
        narrow, self._bins = self._bins, {}
        self._bin_s *= 2
        for index, sums in narrow.items():
            self._add(index // 2, *sums)

    def _add(self, index: int, count: int, time: int, delay: int) -> None:
        sums = self._bins.setdefault(index, [0, 0, 0])
        sums[0] += count
        sums[1] += time
        sums[2] += delay

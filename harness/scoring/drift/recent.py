"""The drift of the last few minutes, for those who watch a run as it goes."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Self

from captionbench.harness.scoring.drift.course import LEAST_SPAN_S, Course, Slope
from captionbench.harness.scoring.drift.points import RECENT_S, RecentPoints

# A short window finds a steep drift soon, and a long one finds a slight drift at all.
_WINDOWS_S = (240.0, 600.0, RECENT_S)
_SILENT_S = 600.0  # after this long with no point, the drift is unknown
_FITTED_EVERY_S = 30.0
_MOST_CLOSED = 1000  # connections, of which the newest are kept


class RecentCourses:
    """One for each window. Those of several workers add up, and only the sum is fitted."""

    def __init__(self) -> None:
        self.courses = [Course() for _ in _WINDOWS_S]

    @classmethod
    def merged(cls, parts: Iterable[Self]) -> Self:
        whole = cls()
        for part in parts:
            for course, other in zip(whole.courses, part.courses, strict=True):
                course.merge(other)
        return whole

    @cached_property
    def ms_per_min(self) -> float | None:
        """0 unless the drift is clear, so that noise sets off no alert."""
        slopes: list[Slope] = []
        for slope in filter(None, map(Course.slope, self.courses)):
            if any(slope.low > newer.high or slope.high < newer.low for newer in slopes):
                break  # the drift has changed since
            slopes.append(slope)
        if clear := [slope for slope in slopes if slope.is_clear]:
            return min(clear, key=lambda slope: (slope.high - slope.low) / abs(slope.value)).value
        return 0.0 if slopes else None


class RecentDrift:
    """Within the connections to one endpoint, be they open or lately closed."""

    def __init__(self) -> None:
        self._connections: set[RecentPoints] = set()
        self._newest_s = self._fitted_at = self._pruned_at = -math.inf
        self._fitted = RecentCourses()

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        """Its points are many, and in no summary, so they stay behind when counts are sent."""
        return type(self), ()

    def add(self, connection: RecentPoints, time_s: float, delay_s: float) -> None:
        connection.add(time_s, delay_s)
        if time_s - connection.times[0] < LEAST_SPAN_S:
            return
        self._newest_s = max(self._newest_s, time_s)
        if time_s > self._pruned_at + _FITTED_EVERY_S:
            self._pruned_at = time_s
            # An open connection that is dropped here comes back with its next point.
            kept = (each for each in self._connections if each.times[-1] > time_s - RECENT_S)
            newest = sorted(kept, key=lambda each: each.times[-1])[-_MOST_CLOSED:]
            self._connections = set(newest)
        self._connections.add(connection)

    def at(self, now: float | None) -> RecentCourses:
        """`now` is None once the streams have ended, and their last drift then stands."""
        if now is not None and now - self._newest_s > _SILENT_S:
            return RecentCourses()
        wait_s = 0 if now is None or self._fitted.ms_per_min is None else _FITTED_EVERY_S
        if self._newest_s > self._fitted_at + wait_s:
            self._fitted_at, self._fitted = self._newest_s, RecentCourses()
            for window_s, course in zip(_WINDOWS_S, self._fitted.courses, strict=True):
                for connection in self._connections:
                    course.add(*connection.points(self._newest_s - window_s))
        return self._fitted

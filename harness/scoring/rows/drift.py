"""Drift's counts and figures."""

import math
from collections.abc import Mapping
from typing import Any

from captionbench.harness.scoring.drift.course import Course, Slope
from captionbench.harness.scoring.drift.points import RunPoints
from captionbench.harness.scoring.drift.recent import RecentDrift
from captionbench.harness.scoring.figures import Figure, Figures

_KINDS = "latency|timestamp|soak"
_TOO_FEW = "; too short to tell, as drift needs 10 captions over 20 s"
_ENDS = ("", "_low", "_high")

FIGURES = (
    Figure(
        "drift.latency_ms_per_min",
        "ms/min",
        "Drift: how fast the delay grows within a connection",
        exported=True,
    ),
    Figure(
        "drift.timestamp_ms_per_min",
        "ms/min",
        "How fast the error of the endpoint's own timestamps grows within a connection",
        exported=True,
    ),
    Figure(
        "drift.soak_ms_per_min",
        "ms/min",
        "The delay's slow trend across a whole soak, through all its connections",
        exported=True,
    ),
    Figure(
        "drift.*_low_ms_per_min",
        "ms/min",
        "The lower end of each one's 95% interval",
        exported=True,
        names=_KINDS,
    ),
    Figure("drift.*_high_ms_per_min", "ms/min", "Its upper end", exported=True, names=_KINDS),
    Figure("drift.*_streams", "number", "The streams on which either drift was measured"),
    Figure("drift.soak_span_s", "s", "The time over which the soak's trend was measured"),
)


class RowDrift:
    """Within the connections of a row's streams."""

    def __init__(self) -> None:
        self._courses = {"latency": Course(), "timestamp": Course()}
        self._streams = dict.fromkeys(self._courses, 0)

    def add_stream(self, lag: Course, timestamp_error: Course) -> None:
        for kind, course in zip(self._courses, (lag, timestamp_error), strict=True):
            if course.is_long_enough:
                self._courses[kind].merge(course)
                self._streams[kind] += 1

    def merge(self, other: "RowDrift") -> None:
        for kind, course in other._courses.items():
            self._courses[kind].merge(course)
            self._streams[kind] += other._streams[kind]

    def figures(self) -> Figures:
        figures: Figures = {}
        for kind, course in self._courses.items():
            figures |= _figures(kind, course.slope(), 1) | {f"{kind}_streams": self._streams[kind]}
        return figures


class RunDrift:
    """Across all the streams to one endpoint under one condition, as the run goes on."""

    def __init__(self) -> None:
        self.recent_lag = RecentDrift()
        self.recent_timestamp_error = RecentDrift()
        self.lag = RunPoints()

    def figures(self, soak: bool) -> Figures:
        """Only a soak loops its audio. In another run, a trend may be that of the clips."""
        course = Course()
        if soak:
            course.add(*self.lag.points())
        slope = course.slope()
        span_s = course.span_ms / 1000 if slope else None
        return _figures("soak", slope, 3) | {"soak_span_s": span_s}


def slope_at(path: str, row: Mapping[str, Any]) -> Slope | None:
    """The slope whose value is at this path of a row, if that is a drift and was measured."""
    stem = path.removeprefix("drift.").removesuffix("_ms_per_min")
    if path != f"drift.{stem}_ms_per_min" or stem not in _KINDS.split("|"):
        return None
    value, low, high = (row["drift"].get(f"{stem}{end}_ms_per_min") for end in _ENDS)
    return None if value is None else Slope(value, low, high)


def doubt_about(path: str, bound: float, row: Mapping[str, Any]) -> str:
    """What a gate's finding must add, if its figure is a drift that may be on either side."""
    slope = slope_at(path, row)
    if slope is None:
        return _TOO_FEW if path == "drift.latency_ms_per_min" else ""
    if slope.low == slope.high or not slope.low <= bound <= slope.high:
        return ""
    ends = f"{slope.low:+z,.1f} to {slope.high:+z,.1f}"
    return f"; too short to tell, as the bound lies inside the 95% interval ({ends})"


def _figures(kind: str, slope: Slope | None, decimals: int) -> Figures:
    values: tuple[float | None, ...] = (None, None, None)
    if slope:
        # The interval is rounded outwards, once it is rid of the last digits' noise.
        value, low, high = (round(each * 10**decimals, 1) for each in slope)
        values = tuple(n / 10**decimals for n in (round(value), math.floor(low), math.ceil(high)))
    return {f"{kind}{end}_ms_per_min": value for end, value in zip(_ENDS, values, strict=True)}

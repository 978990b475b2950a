"""Drift in words, which claim no more than its interval supports."""

from collections.abc import Iterator

from captionbench.harness.scoring.drift.course import Slope
from captionbench.harness.scoring.row_paths import written
from captionbench.harness.scoring.rows.drift import slope_at
from captionbench.harness.scoring.summary import Row
from captionbench.sinks.wording.reading import Reading

FALLING_BEHIND = "falling behind"
TOO_SHORT = "too short to tell"
_SLIGHT_MS_PER_MIN = 5  # a second in over three hours
_WIDEST_MARGIN_MS_PER_MIN = 50  # a wider interval could hide a drift that viewers would notice
_SLIGHT_CHANGE_MS = 50


def trend_of(slope: Slope) -> str:
    if not slope.is_clear:
        too_wide = slope.high - slope.low > 2 * _WIDEST_MARGIN_MS_PER_MIN
        return TOO_SHORT if too_wide else "no clear trend"
    if abs(slope.value) < _SLIGHT_MS_PER_MIN:
        return "about steady"
    return FALLING_BEHIND if slope.value > 0 else "catching up"


def drift_readings(row: Row) -> Iterator[Reading]:
    stamps = _timestamps(slope_at("drift.timestamp_ms_per_min", row))
    if slope := slope_at("drift.latency_ms_per_min", row):
        yield Reading("Drift", _value(slope), f"{trend_of(slope)} ({_interval(slope)})", stamps)
    else:
        needs = f"{TOO_SHORT}: needs 10 captions over 20 s"
        hint = "--continuous joins the clips" * (
            row["streams"]["count"] > 1 and row["route"] != "logged"
        )
        yield Reading("Drift", "n/a", needs, stamps or hint)
    if slope := slope_at("drift.soak_ms_per_min", row):
        yield _soak(slope, row["drift"].get("soak_span_s") or 0)


def line_label(name: str, slope: Slope) -> str:
    return f"{name} {_value(slope)}" + f", {trend_of(slope)}" * (not slope.is_clear)


def _timestamps(slope: Slope | None) -> str:
    if slope is None:
        return ""
    if slope.is_clear:
        return f"its timestamps drift {_value(slope)}"
    if trend_of(slope) == TOO_SHORT:
        return f"its timestamps: {TOO_SHORT}"
    return "its timestamps show no clear drift"


def _soak(slope: Slope, span_s: float) -> Reading:
    """Told as the whole change, since a slope too slight to be called drift adds up over days."""
    change_ms, trend = slope.value * span_s / 60, trend_of(slope)
    if slope.is_clear:
        trend = f"delay {'rose' if change_ms > 0 else 'fell'} by {written(abs(change_ms), 'ms')}"
        if abs(change_ms) < _SLIGHT_CHANGE_MS:
            trend = "about steady"
    meaning = f"{trend} ({_interval(slope)})"
    return Reading("Soak trend", _value(slope), meaning, "from start to end, across connections")


def _value(slope: Slope) -> str:
    return "n/a" if trend_of(slope) == TOO_SHORT else f"{_number(slope.value, slope)} ms/min"


def _interval(slope: Slope) -> str:
    ends = f"{_number(slope.low, slope)} to {_number(slope.high, slope)}"
    return f"{ends} ms/min" if trend_of(slope) == TOO_SHORT else f"95% interval {ends}"


def _number(ms_per_min: float, slope: Slope) -> str:
    """With decimals only where the whole interval is slight."""
    size = max(-slope.low, slope.high)
    decimals = 0 if size >= _SLIGHT_MS_PER_MIN or not size else 1 if size >= 1 else 2
    return f"{ms_per_min:+z,.{decimals}f}"

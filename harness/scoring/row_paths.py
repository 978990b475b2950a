"""Figures of a result row by dotted path, such as `latency_ms.settled.p95`."""

from collections.abc import Iterable, Mapping
from typing import Any

from captionbench.harness.scoring.figures import Figures, Unit
from captionbench.harness.scoring.summary import Row, Summary


def overall_rows(summary: Summary) -> list[Row]:
    """One per endpoint, condition and kind of speech."""
    return [row for row in summary["results"] if row["subset"] is None]


def has_transcript(row: Mapping[str, Any]) -> bool:
    return row.get("basis") != "no transcript"


def failed_streams(rows: Iterable[Mapping[str, Any]]) -> int:
    return sum(row["streams"]["failed"] for row in rows)


def identity(row: Row) -> Figures:
    return {"endpoint": row["endpoint"], "condition": row["condition"], "speech": row["speech"]}


def setting_of(row: Row) -> tuple[str, str]:
    """Only rows with the same condition and kind of speech are set against each other."""
    return row["condition"], row["speech"]


def figures(row: Mapping[str, Any]) -> dict[str, float | None]:
    """Every number of a row. Strict and canonical critical values are given as shares."""
    found: dict[str, float | None] = {}
    _flatten(row, "", found)
    found.pop("subset", None)
    return found


def _flatten(group: Mapping[str, Any], prefix: str, found: dict[str, float | None]) -> None:
    for key, value in group.items():
        if isinstance(value, dict):
            _flatten(value, f"{prefix}{key}.", found)
        elif key in ("strict", "canonical") and prefix.startswith("critical."):
            found[prefix + key] = value / group["total"] if group["total"] else None
        elif value is None or isinstance(value, (int, float)):
            found[prefix + key] = value


def written(value: float | None, unit: Unit, *, signed: bool = False) -> str:
    """A figure as people read it. A signed share is a difference, so it is in points."""
    if value is None:
        return "n/a"
    sign = "+" if signed else ""
    match unit:
        case "share":
            return f"{value * 100:{sign}z.1f}{' pt' if signed else '%'}"
        case "ms" if abs(round(value)) >= 1000:
            return f"{value / 1000:{sign}.2f} s"
        case "ms" | "ms/min":
            return f"{value:{sign}z,.0f} {unit}"
        case "s":
            return f"{value:{sign}z,.2f} s"
        case "ratio":
            return f"{value:{sign}z.2f}"
        case "number" if value == int(value) or abs(value) >= 100:
            return f"{value:{sign}z,.0f}"
        case "number":
            return f"{value:{sign}.3g}"

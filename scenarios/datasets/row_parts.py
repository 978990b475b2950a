"""The part of a file that a table's row names: a track, a channel, a start and an end."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from captionbench.scenarios.tables import Column, TableRow, as_text

_CHANNEL_COLUMNS = ("channel", "audio_channel", "channel_id", "channel_index", "channel_selector")
_TRACK_COLUMNS = ("audio_track", "track", "track_index")
_SIDES = {"left": 0, "l": 0, "a": 0, "right": 1, "r": 1, "b": 1}  # NIST's are A and B
_UNIT = r"(?:_?time)?(?:_?\(?(s|ts|secs?|seconds|ms)\)?)?"
_START = re.compile(rf"(?:(?:audio|clip|segment|time)_)?(?:start|begin){_UNIT}")
_END = re.compile(rf"(?:(?:audio|clip|segment|time)_)?(?:end|stop){_UNIT}")
_LENGTH = re.compile(rf"duration{_UNIT}")
_TIME = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,4}):)?(-?[\d.,]{1,30}(?:e[-+]?\d{1,3})?) ?(ms|s)?")


@dataclass(frozen=True, slots=True)
class Bounds:
    """They say where to cut the file, or else where it was cut from. Only its length tells."""

    columns: str  # as messages name them
    start_s: float  # NaN if it is no time
    end_s: float | None  # None is the file's end


def part_columns(names: Iterable[str]) -> dict[str, Column]:
    """By the field of an `Entry`. `names` are those of the table's columns."""
    times = [name for name in names if _START.fullmatch(name) or _END.fullmatch(name)]
    return {
        "bounds": Column(times, bounds_of),
        "track": Column(_TRACK_COLUMNS, track_of),
        "channel": Column(_CHANNEL_COLUMNS, channel_of),
    }


def read_channel(written: object) -> int | None:
    """None if it names no channel of a recording, as with a broadcaster's name."""
    if isinstance(written, list) and len(written) == 1:  # Lhotse's
        written = written[0]
    text = (as_text(written) or "").lower()
    number = re.fullmatch(r"(?:ch(?:annel)?[ _]?)?([0-9]{1,3})(?:\.0)?", text)
    return int(number[1]) if number else _SIDES.get(text)


def channel_of(row: TableRow) -> int | None:
    channels = (read_channel(row.fields[name]) for name in _CHANNEL_COLUMNS if name in row.fields)
    return next((channel for channel in channels if channel is not None), None)


def track_of(row: TableRow) -> str | None:
    """A number or a language's tag. A song's title is neither."""
    name = row.name_of(*_TRACK_COLUMNS)
    text = (as_text(row.fields[name]) or "").lower().removesuffix(".0") if name else ""
    return text if re.fullmatch(r"[0-9]{1,3}|[a-z]{3}", text) else None


def bounds_of(row: TableRow) -> Bounds | None:
    start, end = _timed(row, _START), _timed(row, _END)
    if start is None and end is not None and row.name_of("offset"):
        start = "offset", _seconds(row.fields["offset"], None)
    if start is None and end is None:
        return None
    if start is None and (empty := _with_units(tuple(row.fields), _START)):
        start = empty[0][0], math.nan
    start_s = start[1] if start else 0.0
    if end is None and (length := _timed(row, _LENGTH)):
        end = length[0], round(start_s + length[1], 6)
    columns = " and ".join(f'"{each[0]}"' for each in (start, end) if each)
    return Bounds(columns, start_s, None if end is None or end[1] == -1 else end[1])  # as in Kaldi


def _timed(row: TableRow, column: re.Pattern[str]) -> tuple[str, float] | None:
    for name, unit in _with_units(tuple(row.fields), column):
        if as_text(row.fields[name]) != "":
            return name, _seconds(row.fields[name], unit)
    return None


@lru_cache(maxsize=256)
def _with_units(names: tuple[str, ...], column: re.Pattern[str]) -> list[tuple[str, str | None]]:
    return [(name, match[1]) for name in names if (match := column.fullmatch(name))]


def _seconds(written: object, unit: str | None) -> float:
    if not (time := _TIME.fullmatch((as_text(written) or "").lower())):
        return math.nan
    try:
        seconds = float(time[3].replace(",", "."))
    except ValueError:
        return math.nan
    if time[2]:
        return int(time[1] or 0) * 3600 + int(time[2]) * 60 + seconds
    return seconds / 1000 if (time[4] or unit) == "ms" else seconds

"""The keywords of `captionbench.run`, for editors and type checkers. `Scenario` checks them."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypedDict

from captionbench.harness.streamer import AsyncStreamer, Streamer

_Path = str | PathLike[str]
_Texts = str | Sequence[str]
_Time = str | float  # seconds, or with a unit: "90s", "8h"
_Endpoint = str | Streamer | AsyncStreamer | Callable[..., Any]


class SharedOptions(TypedDict, total=False):
    """Those that `captionbench.watch` has too."""

    option: Mapping[str, Any] | _Texts | None
    language: str | None
    track: str | int | None
    channel: str | int | None
    duration: _Time | None
    require: _Texts | None
    screen: str | None
    reading_speed: float | None
    window: _Time | None
    out: _Path | None
    junit: _Path | None
    audio: bool | None
    no_audio: bool | None
    report: bool | None
    no_report: bool | None
    metrics_port: int | None
    metrics_host: str | None
    label: Mapping[str, str] | _Texts | None
    tag: Mapping[str, str] | _Texts | None
    service: bool | None
    disk_budget: str | None


class RunOptions(SharedOptions, total=False):
    """Each is the flag of that name. None is the same as leaving it out."""

    data: _Path | Sequence[_Path] | None
    audio_source: Literal["auto", "human", "synthetic"] | None
    clip: _Texts | None
    subset: _Texts | None
    endpoint: _Endpoint | Sequence[_Endpoint] | Mapping[str, _Endpoint] | None
    vocabulary: _Texts | None
    stress: _Texts | None
    seed: int | None
    continuous: bool | None
    batch: bool | None
    jobs: int | None
    streams: int | None
    ramp: _Time | None
    processes: int | None
    cluster: str | None
    max_audio_hours: float | None
    stall: _Time | None
    horizon: _Time | None
    normaliser: str | None
    find_critical: bool | None
    literal: bool | None
    group_by: _Texts | None
    keywords: Mapping[str, Sequence[str]] | None
    intents: Mapping[str, Sequence[str]] | None
    transcript: bool | None
    no_transcript: bool | None
    keep_messages: bool | None
    monitor: bool | None
    probe: str | None

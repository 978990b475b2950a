"""Laying decoded sound on the clock that a player shows, which is the one that captions follow.

The clock starts with the earliest picture or sound. Codec priming is the decoder's to drop.
"""

import math
import mmap
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from captionbench.harness.machine.mp4_boxes import ticks_added

_TRANSPORT_STREAM = "mpegts"
_STAMPED = ("mov", "matroska", "ogg", "flv", "mpeg", _TRANSPORT_STREAM)  # others count samples
_ON_TIME_S = 0.01  # Matroska rounds to milliseconds, and Vorbis and Opus start a few off
_JITTER_S = 0.03
_WITNESSES = 12  # frames that must agree on a change, so that one bad stamp moves nothing
_LONGEST_OVERLAP_S = 0.5  # a longer step back is a new part, with a clock of its own
_LONGEST_DROPOUT_S = 10.0  # in a transport stream; FFmpeg draws the line here too


@dataclass(frozen=True, slots=True)
class Shift:
    """Silence to put in before the next frame or, if negative, sound to leave out."""

    kind: Literal["late", "hole", "overlap", "restart"]
    seconds: float


@dataclass(frozen=True, slots=True)
class _Stamped:
    frame: av.AudioFrame
    at_s: float
    offset_s: float  # its stamp, less the length of all the sound before it
    pictured_s: tuple[float, float]  # the stamps between which the picture has run unbroken


def on_player_clock(
    container: InputContainer, track: av.AudioStream
) -> Iterator[av.AudioFrame | Shift]:
    kind = container.format.name.partition(",")[0]
    if kind not in _STAMPED:
        yield from container.decode(track)
        return
    beside = _programme(container, track)
    picture = next((each for each in beside if each.type == "video"), None)
    frames = _stamped(container, track, picture if kind == _TRANSPORT_STREAM else None)
    ahead = deque(islice(frames, _WITNESSES))
    if not ahead:
        return
    offset_s = ahead[0].offset_s
    lag_s = picture_lag_s(container)
    late_s = offset_s - min((_start_s(each, lag_s) for each in beside), default=offset_s)
    if late_s > _ON_TIME_S and _is_silence(kind, late_s, ahead[0]):
        yield Shift("late", late_s)
    while ahead:
        steps_s = [each.offset_s - offset_s for each in ahead]
        agreed = min(steps_s) > _JITTER_S or max(steps_s) < -_JITTER_S
        if agreed and len(ahead) > 2:
            step_s = min(steps_s, key=abs)
            offset_s += step_s
            yield _shift(kind, step_s, ahead[0])
        yield ahead.popleft().frame
        ahead.extend(islice(frames, 1))


def _shift(kind: str, step_s: float, after: _Stamped) -> Shift:
    if step_s > 0 and _is_silence(kind, step_s, after):
        return Shift("hole", step_s)
    # Ogg steps back only where one file was joined to another.
    if -_LONGEST_OVERLAP_S < step_s < 0 and kind != "ogg":
        return Shift("overlap", step_s)
    return Shift("restart", 0.0)


def _is_silence(kind: str, gap_s: float, after: _Stamped) -> bool:
    """A transport stream's clock may leap at a splice. If it did, so did the picture's."""
    first_s, last_s = after.pictured_s
    pictured_s = max(min(last_s, after.at_s) - max(first_s, after.at_s - gap_s), 0)
    return kind != _TRANSPORT_STREAM or gap_s - pictured_s <= _LONGEST_DROPOUT_S


def _programme(container: InputContainer, track: av.AudioStream) -> list[Stream]:
    """The other pictures and sounds on the track's clock."""
    others = [
        each
        for each in container.streams
        if each.type in ("audio", "video")
        and each.index != track.index
        and each.start_time is not None
        and not each.disposition & Disposition.attached_pic
    ]
    pictures = [each for each in others if each.type == "video"]
    if container.format.name == _TRANSPORT_STREAM and len(pictures) > 1:
        # A multiplex lists each programme's picture, and then its sound.
        return [each for each in pictures if each.index < track.index][-1:]
    return others


def picture_lag_s(container: InputContainer, fragments: bytes | None = None) -> float:
    """How much too late FFmpeg stamps the pictures. Give `fragments` if it reads no named file."""
    if not (container.format.name.startswith("mov") and container.streams.video):
        return 0.0
    tick_s = float(container.streams.video[0].time_base or 0)
    if fragments is not None:
        return ticks_added(fragments) * tick_s
    with (
        suppress(OSError, ValueError),  # as of a pipe
        Path(container.name.removeprefix("file:")).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole,
    ):
        return ticks_added(whole) * tick_s
    return 0.0


def clock_start_s(container: InputContainer, fragments: bytes | None = None) -> float:
    """The stamp at which a player shows 0. A multiplex is taken for its first programme."""
    streams = [
        each
        for each in container.streams
        if each.type in ("audio", "video")
        and each.start_time is not None
        and not each.disposition & Disposition.attached_pic
    ]
    pictures = [each.index for each in streams if each.type == "video"]
    if container.format.name == _TRANSPORT_STREAM and len(pictures) > 1:
        streams = [each for each in streams if each.index < pictures[1]]
    lag_s = picture_lag_s(container, fragments)
    return min((_start_s(each, lag_s) for each in streams), default=0.0)


class PictureClock:
    """From the stamps of pictures to the player's clock, which counts straight on at a splice."""

    def __init__(self, container: InputContainer, fragments: bytes | None = None) -> None:
        self._may_leap = container.format.name == _TRANSPORT_STREAM
        self._offset_s = -clock_start_s(container, fragments) - picture_lag_s(container, fragments)
        self._last_s: float | None = None
        self._frame_s = 0.0

    def offset_s(self, decoded_s: float | None) -> float:
        """What to add to the stamps of the next packet, given its time of decoding."""
        if self._may_leap and decoded_s is not None:
            step_s = 0.0 if self._last_s is None else decoded_s - self._last_s
            if not -_LONGEST_OVERLAP_S < step_s <= _LONGEST_DROPOUT_S:
                self._offset_s += self._frame_s - step_s
            elif step_s > 0:
                self._frame_s = step_s
            self._last_s = decoded_s
        return self._offset_s


def _start_s(stream: Stream, lag_s: float) -> float:
    stamp_s = float((stream.start_time or 0) * (stream.time_base or 0))
    return stamp_s - lag_s if stream.type == "video" else stamp_s


def _stamped(
    container: InputContainer, track: av.AudioStream, picture: Stream | None
) -> Iterator[_Stamped]:
    decoded_s = offset_s = 0.0
    first_s = last_s = -math.inf
    for packet in container.demux([track, picture] if picture else [track]):
        if packet.stream.type == "video":
            if packet.dts is not None:
                at_s = float(packet.dts * packet.time_base)
                is_unbroken = 0 <= at_s - last_s <= _LONGEST_DROPOUT_S
                first_s, last_s = first_s if is_unbroken else at_s, at_s
            continue
        try:
            frames = track.decode(packet)
        except av.FFmpegError:
            if container.format.name != _TRANSPORT_STREAM:
                raise
            continue  # a capture starts in mid-frame, and loses packets; the stamps leave room
        for frame in frames:
            if frame.pts is not None and track.time_base:
                offset_s = float(frame.pts * track.time_base) - decoded_s
            yield _Stamped(frame, decoded_s + offset_s, offset_s, (first_s, last_s))
            decoded_s += frame.samples / frame.sample_rate
        if not packet.size and packet.pts is None:
            return  # past a track's end, PyAV trips on any other track that began late

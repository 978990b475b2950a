"""Taking one RTMP push after another, in a thread, since PyAV blocks."""

import io
import itertools
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer

from captionbench.harness.audio import PCM_SAMPLE_BYTES
from captionbench.harness.cues.delivered.cea608.packets import length_bytes
from captionbench.harness.errors import EndpointError
from captionbench.streamers.server.broadcast.hold import CodedPacket

_OPTIONS = {"listen": "1", "fpsprobesize": "0", "rw_timeout": "60000000"}
_OPENING_PACKETS = 500  # within which both a key frame and sound must come
_GAP_S = (0.05, 10.0)  # in the sound's timestamps: less is rounding, and more is a jump


@dataclass(frozen=True, slots=True)
class PushBegan:
    sample: bytes  # a short FLV file of the same streams
    length_size: int
    drop: Callable[[], None]


@dataclass(frozen=True, slots=True)
class PushedSound:
    until_s: float  # by the programme's timestamps
    pcm: bytes  # with silence for what was lost


@dataclass(frozen=True, slots=True)
class PushEnded:
    trouble: str | None = None


PushEvent = PushBegan | PushedSound | CodedPacket | PushEnded


class Intake:
    def __init__(self, url: str, sample_rate: int, tell: Callable[[PushEvent], object]) -> None:
        self._url = url
        self._sample_rate = sample_rate
        self._tell = tell
        self._stopped = False
        self._thread = threading.Thread(target=self._take_pushes, daemon=True)
        self._thread.start()

    def stop(self, host: str, port: int) -> None:
        self._stopped = True
        with suppress(OSError), socket.create_connection((host, port), 1):
            pass  # only a caller ends PyAV's wait
        self._thread.join(1)

    def _take_pushes(self) -> None:
        """It listens again at once, since a sender may be back before its last push has ended."""
        reading, dropped = None, threading.Event()
        while not self._stopped:
            try:
                container = av.open(self._url, options=_OPTIONS)
            except av.FFmpegError:
                time.sleep(0.01)
                continue
            dropped.set()
            if reading:
                reading.join()
            dropped = threading.Event()
            reading = threading.Thread(target=self._read, args=(container, dropped), daemon=True)
            reading.start()
        if reading:
            reading.join()

    def _read(self, container: InputContainer, dropped: threading.Event) -> None:
        trouble = None
        try:
            with container, suppress(av.FFmpegError):  # a push ends with EIO
                self._take(container, dropped)
        except EndpointError as error:
            trouble = str(error)
        if not self._stopped:
            self._tell(PushEnded(trouble))

    def _take(self, container: InputContainer, dropped: threading.Event) -> None:
        streams = container.streams
        if not (streams.audio and streams.video and streams.video[0].codec_context.name == "h264"):
            raise EndpointError("a programme needs sound, and H.264 to carry its captions")
        video, audio = streams.video[0], streams.audio[0]
        packets = (one for one in container.demux(video, audio) if one.dts is not None)
        opening = _opening(packets)
        length_size = length_bytes("h264", video.codec_context.extradata) or 4
        self._tell(PushBegan(_sample(opening, [video, audio]), length_size, dropped.set))
        resampler = av.AudioResampler("s16", "mono", self._sample_rate)
        until_s: float | None = None
        for packet in itertools.chain(opening, packets):
            if self._stopped or dropped.is_set():
                return
            coded = _coded(packet)
            self._tell(coded)
            if coded.is_video:
                continue
            until_s = self._after_gap(until_s, coded.pts_ms / 1000)
            for frame in audio.decode(packet):
                frame.pts = None
                for piece in resampler.resample(frame):
                    until_s += piece.samples / self._sample_rate
                    self._tell(PushedSound(until_s, piece.to_ndarray().tobytes()))

    def _after_gap(self, until_s: float | None, next_s: float) -> float:
        if until_s is None or not -_GAP_S[0] < next_s - until_s < _GAP_S[1]:
            return next_s
        if next_s - until_s < _GAP_S[0]:
            return until_s
        lost = round((next_s - until_s) * self._sample_rate)
        self._tell(PushedSound(next_s, bytes(lost * PCM_SAMPLE_BYTES)))
        return next_s


def _opening(packets: Iterator["av.Packet[Any]"]) -> list["av.Packet[Any]"]:
    opening, kinds = [], set()
    for packet in itertools.islice(packets, _OPENING_PACKETS):
        opening.append(packet)
        if packet.is_keyframe:
            kinds.add(packet.stream.type)
        if len(kinds) == 2:
            return opening
    raise EndpointError("the programme began with no key frame, or no sound")


def _sample(packets: list["av.Packet[Any]"], streams: list[Any]) -> bytes:
    file = io.BytesIO()
    with av.open(file, "w", format="flv") as sample:
        video, audio = map(sample.add_stream_from_template, streams)
        for packet in map(_coded, packets):
            sample.mux_one(to_packet(packet, video if packet.is_video else audio))
    return file.getvalue()


def _coded(packet: "av.Packet[Any]") -> CodedPacket:
    assert packet.dts is not None  # FLV counts in milliseconds
    pts_ms = packet.dts if packet.pts is None else packet.pts
    is_video = packet.stream.type == "video"
    return CodedPacket(is_video, bytes(packet), pts_ms, packet.dts, packet.is_keyframe)


def to_packet(coded: CodedPacket, stream: Any) -> "av.Packet[Any]":
    packet: av.Packet[Any] = av.Packet(coded.data)
    packet.stream, packet.time_base = stream, Fraction(1, 1000)
    packet.pts, packet.dts, packet.is_keyframe = coded.pts_ms, coded.dts_ms, coded.is_key
    return packet

"""The process that encodes one connection's programme and sends it."""

import time
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.container import OutputContainer

from captionbench.harness.audio import PCM_SAMPLE_BYTES, from_pcm
from captionbench.harness.machine.child import Parent
from captionbench.harness.run.records import LATENESS_STEP_S
from captionbench.streamers.broadcast.ingest import Ingest
from captionbench.streamers.broadcast.outlet import Outlet

# What captioning services ask for.
SAMPLE_RATE = 44_100
AUDIO_KBPS = 128
WIDTH, HEIGHT, FRAME_RATE = 1280, 720, 30
KEY_FRAME_EVERY_S = 2

_START_S = 1  # from 0, the muxer would shift everything by AAC's priming
_GREY = 128
_FILLER_HEAD, _FILLER_TAIL = b"\0\0\1\x0c", b"\x80"
_BURST_SPEED = 4  # times real time, at which a burst of frames must be worked off


@dataclass(frozen=True, slots=True)
class EncoderReport:
    """Once for each second of sound."""

    sent_s: float
    lateness: dict[int, int]  # frames, by steps of `LATENESS_STEP_S`


class StillPicture:
    """One group of pictures, encoded once and sent again and again, padded to a bit rate."""

    def __init__(self, container: OutputContainer, kbps: int) -> None:
        count = KEY_FRAME_EVERY_S * FRAME_RATE
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(count), "threads": "1"}
        self._stream = stream = container.add_stream("h264", FRAME_RATE, options)
        stream.width, stream.height, stream.bit_rate = WIDTH, HEIGHT, max(kbps, 100) * 1000
        planes = np.full((HEIGHT * 3 // 2, WIDTH), _GREY, np.uint8)
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        self._group: list[bytes] = []
        for frame.pts in range(count):
            self._group += [_padded(bytes(each), kbps) for each in stream.encode(frame)]
        self._next = 0

    def until(self, seconds: float) -> list["av.Packet[Any]"]:
        packets = []
        while self._next <= seconds * FRAME_RATE:
            place = self._next % len(self._group)
            packet = av.Packet(self._group[place])
            packet.stream, packet.time_base = self._stream, Fraction(1, FRAME_RATE)
            packet.pts = packet.dts = _START_S * FRAME_RATE + self._next
            packet.duration, packet.is_keyframe = 1, place == 0
            packets.append(packet)
            self._next += 1
        return packets


def _padded(picture: bytes, kbps: int) -> bytes:
    spare = kbps * 1000 // 8 // FRAME_RATE - len(picture) - len(_FILLER_HEAD + _FILLER_TAIL)
    return picture + _FILLER_HEAD + b"\xff" * spare + _FILLER_TAIL if spare > 0 else picture


class ProgrammeEncoder:
    def __init__(self, container: OutputContainer, video_kbps: int) -> None:
        self._picture = StillPicture(container, video_kbps)
        self._sound = container.add_stream(
            "aac", SAMPLE_RATE, {"aac_coder": "fast", "aac_pns": "0"}, layout="stereo"
        )
        self._sound.bit_rate = AUDIO_KBPS * 1000
        self._samples = 0

    @property
    def seconds(self) -> float:
        return self._samples / SAMPLE_RATE

    def encode(self, pcm: bytes) -> list["av.Packet[Any]"]:
        samples = from_pcm(pcm)
        frame = av.AudioFrame.from_ndarray(np.stack([samples, samples]), "fltp", "stereo")
        frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
        frame.pts = _START_S * SAMPLE_RATE + self._samples
        self._samples += len(samples)
        return [*self._picture.until(self.seconds), *self._sound.encode(frame)]

    def rest(self) -> list["av.Packet[Any]"]:
        return list(self._sound.encode(None))


class EncoderLateness:
    """How long frames waited for the encoder, but for what the ingest or a burst made them wait."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()
        self._free_at = 0.0

    def add(self, handed_at: float, encoded_at: float, sent_at: float, frame_s: float) -> None:
        could_begin_at = max(handed_at, self._free_at)
        self._counts[round(max(encoded_at - could_begin_at, 0) / LATENESS_STEP_S)] += 1
        self._free_at = could_begin_at + frame_s / _BURST_SPEED + sent_at - encoded_at

    def take(self) -> dict[int, int]:
        counts, self._counts = self._counts, Counter()
        return dict(counts)


def send_programme(parent: Parent, ingest: Ingest, video_kbps: int) -> None:
    """Says "ready", connects when told to and says so, then takes frames until None comes."""
    outlet = Outlet(ingest)
    encoder, lateness = ProgrammeEncoder(outlet.container, video_kbps), EncoderLateness()
    parent.send("ready")
    parent.receive()
    outlet.connect()
    parent.send("connected")
    report_at_s = 1.0
    while message := parent.receive():
        handed_at, pcm = message
        packets = encoder.encode(pcm)
        encoded_at = time.perf_counter()
        outlet.send(packets)
        frame_s = len(pcm) / PCM_SAMPLE_BYTES / SAMPLE_RATE
        lateness.add(handed_at, encoded_at, time.perf_counter(), frame_s)
        if encoder.seconds >= report_at_s:
            report_at_s += 1
            parent.send(EncoderReport(encoder.seconds, lateness.take()))
    outlet.send(encoder.rest())
    outlet.close()

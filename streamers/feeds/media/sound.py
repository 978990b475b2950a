"""From packets of sound to stamped blocks of mono samples. No I/O."""

from collections.abc import Iterator
from contextlib import suppress

import av
import numpy as np

from captionbench.harness.audio import Samples, join
from captionbench.streamers.feeds.media.events import SOUND_RATE, ReturnedSound
from captionbench.streamers.feeds.media.packets import Coding, MediaPacket

_BLOCK_S = 0.1
_ROUNDING_S = 0.003  # FLV stamps are whole milliseconds


class SoundDecoder:
    def __init__(self) -> None:
        self._coding: Coding | None = None
        self._decoder: av.CodecContext | None = None
        self._shape: tuple[object, ...] = ()
        self._resampler = av.AudioResampler()
        self._inside_s = 0.0  # what the resampler has taken and not yet given
        self._parts: list[Samples] = []
        self._start_s = self._end_s = 0.0
        self._stamp_s: float | None = None
        self._arrived: float | None = None

    def add(self, packet: MediaPacket) -> Iterator[ReturnedSound]:
        # Of several packets that share a stamp, as in MPEG-TS, it is the first one's.
        at_s = self._end_s if packet.shown_s == self._stamp_s else packet.shown_s
        self._stamp_s = packet.shown_s
        for frame in self._frames(packet):
            if abs(at_s - self._end_s) > _ROUNDING_S:
                yield from self.rest()
            shape = frame.format.name, frame.layout.name, frame.sample_rate
            if shape != self._shape:  # as when a programme in 5.1 follows one in stereo
                yield from self.rest()
                # Whole numbers, since only then is the mix kept within full scale.
                self._resampler = av.AudioResampler("s16", "mono", SOUND_RATE)
                self._shape, self._inside_s = shape, 0.0
            if not self._parts:
                self._start_s, self._end_s = at_s - self._inside_s, at_s
                self._arrived = packet.arrived
            lasts_s = frame.samples / frame.sample_rate
            self._inside_s += lasts_s
            for mono in self._resampler.resample(frame):
                self._parts.append(mono.to_ndarray()[0] / np.float32(32768))
                self._inside_s -= mono.samples / SOUND_RATE
            at_s += lasts_s
            self._end_s += lasts_s
            if self._end_s - self._start_s >= _BLOCK_S:
                yield from self.rest()

    def rest(self) -> Iterator[ReturnedSound]:
        if parts := self._parts:
            self._parts = []
            yield ReturnedSound(self._start_s, join(parts), self._arrived)

    def _frames(self, packet: MediaPacket) -> list[av.AudioFrame]:
        if packet.coding != self._coding:
            self._coding, self._decoder = packet.coding, None
            with suppress(ValueError):  # FFmpeg has no such decoder
                self._decoder = av.CodecContext.create(packet.coding.codec, "r")
                self._decoder.extradata = packet.coding.extradata
        if not isinstance(self._decoder, av.AudioCodecContext):
            return []
        padded = av.Packet(len(packet.data))  # decoders read a little past the end
        padded.update(packet.data)
        try:
            return self._decoder.decode(padded)
        except av.FFmpegError:  # a join in mid-frame, or a lost packet; the stamps leave room
            return []

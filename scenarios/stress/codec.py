"""A round trip through a real lossy codec."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

from captionbench.harness.audio import Audio, Samples, blocks_at, resample
from captionbench.harness.clip import Clip
from captionbench.harness.errors import InputError
from captionbench.harness.machine.audio_files import AudioFile
from captionbench.scenarios.stress.blocks import Tap, as_frame, through_channel
from captionbench.scenarios.stress.effect import AudioEffect
from captionbench.scenarios.stress.settings import Name, Number, setting

# All that MP3 has at speech rates. Asked for another, its encoder silently takes one of these.
_MP3_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
# As a voice call on a phone is set up; the default effort of 10 takes twice the CPU.
_OPUS_OPTIONS = {"application": "voip", "compression_level": "5"}


@dataclass(frozen=True)
class Codec(AudioEffect):
    """Encoded as Opus or MP3, and decoded again."""

    codec: str = setting("codec", "opus", Name(("opus", "mp3")))
    kbps: float = setting("kbps", 16, Number(6, 160, "kbps", "bit rate"))

    def __post_init__(self) -> None:
        if self.codec == "mp3" and self.kbps not in _MP3_KBPS:
            valid = ", ".join(map(str, _MP3_KBPS))
            raise InputError(f"MP3 has no {self.kbps:g} kbps; choose from {valid}")

    def apply(self, clip: Clip, rng: np.random.Generator) -> Clip:
        return through_channel(clip, self._round_trip)

    def _round_trip(self, audio: Audio) -> Iterator[Samples]:
        rate = 16_000 if audio.sample_rate <= 16_000 else 24_000
        if self.codec == "mp3":
            return round_trip(audio, rate, "mp3", "libmp3lame", self.kbps)
        return round_trip(audio, rate, "ogg", "libopus", self.kbps, _OPUS_OPTIONS)


def round_trip(
    audio: Audio,
    codec_rate: int,
    container: str,
    encoder: str,
    kbps: float = 0,
    options: dict[str, str] | None = None,
) -> Iterator[Samples]:
    """Through a file, whose container records the codec's delay so that decoding removes it."""
    count = 0

    def counted() -> Iterator[Samples]:
        nonlocal count
        for block in audio.blocks():
            count += len(block)
            yield block

    # Silence after the audio, so that the file has whole frames however short the clip is.
    padding = [np.zeros(codec_rate // 5, np.float32)]
    blocks = chain(resample(counted(), audio.sample_rate, codec_rate), padding)
    with TemporaryDirectory() as folder:
        path = Path(folder, "encoded")
        with av.open(path, "w", format=container) as file:
            stream = file.add_stream(encoder, codec_rate, options, layout="mono")
            assert isinstance(stream, av.AudioStream)
            stream.bit_rate = round(kbps * 1000)
            for block in filter(len, blocks):
                file.mux(stream.encode(as_frame(block, codec_rate)))
            file.mux(stream.encode(None))
        yield from Tap(blocks_at(AudioFile(path), audio.sample_rate)).blocks(count)

"""Mono audio that is read in blocks, so that its length never decides how much memory it takes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import soxr
from numpy.typing import NDArray

Samples = NDArray[np.float32]  # mono, full scale at ±1
PCM_SAMPLE_BYTES = 2  # frames are 16-bit little-endian


class Audio(Protocol):
    """Picklable, and gives the same samples each time that it is read."""

    @property
    def sample_rate(self) -> int: ...

    def blocks(self) -> Iterator[Samples]: ...


@dataclass(frozen=True, eq=False)
class MemoryAudio:
    samples: Samples
    sample_rate: int

    def blocks(self) -> Iterator[Samples]:
        yield self.samples


def resample(blocks: Iterable[Samples], from_rate: float, to_rate: int) -> Iterator[Samples]:
    if from_rate == to_rate:
        yield from blocks
        return
    resampler = soxr.ResampleStream(from_rate, to_rate, 1, dtype="float32")
    for block in blocks:
        yield resampler.resample_chunk(block)
    yield resampler.resample_chunk(np.empty(0, np.float32), last=True)


def blocks_at(audio: Audio, sample_rate: int) -> Iterator[Samples]:
    return resample(audio.blocks(), audio.sample_rate, sample_rate)


def join(blocks: Iterable[Samples]) -> Samples:
    return np.concatenate([np.empty(0, np.float32), *blocks])


def to_pcm(samples: Samples) -> bytes:
    return np.clip(np.rint(samples * 32768), -32768, 32767).astype("<i2").tobytes()


def from_pcm(pcm: bytes) -> Samples:
    return np.frombuffer(pcm, "<i2").astype(np.float32) / np.float32(32768)

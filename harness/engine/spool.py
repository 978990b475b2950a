"""Audio made ready ahead of the clock: decoded, stressed, resampled, and laid on disk as PCM."""

import hashlib
import math
import os
import platform
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import psutil

from captionbench.harness.audio import (
    PCM_SAMPLE_BYTES,
    Samples,
    blocks_at,
    from_pcm,
    resample,
    to_pcm,
)
from captionbench.harness.clip import Clip
from captionbench.harness.errors import HarnessError

BLOCK_SAMPLES = 16_000
_SHARED_BLOCKS = 128
_BACKGROUND_S = 8  # longer than the usual tail; it loops after that
_FOLDER_PREFIX = "captionbench-spool-"


@dataclass(frozen=True, slots=True)
class SpoolSpan:
    """A stretch of a spool file, in samples."""

    offset: int
    samples: int


@dataclass(frozen=True, slots=True)
class SpooledClip:
    id: str
    audio: SpoolSpan
    background: SpoolSpan  # empty for silence
    word_ends: tuple[float, ...] | None
    sha256: str
    language: str


@dataclass(frozen=True)
class Spool:
    """One condition's clips at one sample rate."""

    path: Path
    sample_rate: int
    clips: tuple[SpooledClip, ...]

    def seconds(self, clip: SpooledClip) -> float:
        return clip.audio.samples / self.sample_rate


@dataclass(frozen=True)
class SpooledAudio:
    spool: Spool
    span: SpoolSpan

    @property
    def sample_rate(self) -> int:
        return self.spool.sample_rate

    def blocks(self) -> Iterator[Samples]:
        with closing(SpoolReader(self.spool)) as reader:
            yield from map(from_pcm, reader.blocks(self.span))


class SpoolReader:
    """Any number of streams share one, and those near each other in a clip share its blocks."""

    def __init__(self, spool: Spool) -> None:
        self._file = spool.path.open("rb", buffering=0)
        self._block = lru_cache(maxsize=_SHARED_BLOCKS)(self._read)

    def blocks(self, span: SpoolSpan) -> Iterator[bytes]:
        for start in range(0, span.samples, BLOCK_SAMPLES):
            yield self._block(span.offset + start, min(BLOCK_SAMPLES, span.samples - start))

    def close(self) -> None:
        self._file.close()

    def _read(self, offset: int, samples: int) -> bytes:
        self._file.seek(offset * PCM_SAMPLE_BYTES)
        return self._file.read(samples * PCM_SAMPLE_BYTES)


def write_spool(path: Path, clips: Iterable[Clip], sample_rate: int) -> Spool:
    try:
        with path.open("wb") as file:
            spooled = tuple(_write_clip(file, clip, sample_rate) for clip in clips)
    except OSError as error:
        raise HarnessError(
            f"{path.parent}: cannot prepare the audio there ({error.strerror}); "
            "free some space, or set TMPDIR"
        ) from error
    return Spool(path, sample_rate, spooled)


def _write_clip(file: BinaryIO, clip: Clip, sample_rate: int) -> SpooledClip:
    digest = hashlib.sha256()

    def hashed() -> Iterator[Samples]:
        for block in clip.audio.blocks():
            digest.update(to_pcm(block))
            yield block

    audio = _write_blocks(file, resample(hashed(), clip.audio.sample_rate, sample_rate))
    noise = blocks_at(clip.background, sample_rate) if clip.background else ()
    background = _write_blocks(file, _first(noise, _BACKGROUND_S * sample_rate))
    words = clip.reference.words
    said = [word.end for word in words or () if word.basis != "unspoken"]
    said += (stretch.end for stretch in clip.reference.stretches)
    ends = None if words is None else tuple(sorted(said))
    if words is None and not clip.reference.has_text:  # no word can be missed, so cut it anywhere
        seconds = audio.samples / sample_rate
        ends = (*range(1, math.ceil(seconds)), seconds)
    return SpooledClip(
        clip.reference.id, audio, background, ends, digest.hexdigest(), clip.reference.language
    )


def _write_blocks(file: BinaryIO, blocks: Iterable[Samples]) -> SpoolSpan:
    start = file.tell()
    file.writelines(map(to_pcm, blocks))
    return SpoolSpan(start // PCM_SAMPLE_BYTES, (file.tell() - start) // PCM_SAMPLE_BYTES)


def _first(blocks: Iterable[Samples], samples: int) -> Iterator[Samples]:
    for block in blocks:
        yield block[:samples]
        samples -= len(block)
        if samples <= 0:
            return


@contextmanager
def spool_folder() -> Iterator[Path]:
    """A temporary folder. Those that killed runs left behind are removed first."""
    # Containers may share a temporary folder but not process ids, hence the machine's name.
    prefix = f"{_FOLDER_PREFIX}{hashlib.sha256(platform.node().encode()).hexdigest()[:8]}-"
    for left in Path(tempfile.gettempdir()).glob(f"{prefix}*"):
        owner = left.name.removeprefix(prefix).partition("-")[0]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(
        prefix=f"{prefix}{os.getpid()}-", ignore_cleanup_errors=True
    ) as folder:
        yield Path(folder)

"""A dataset whose word times are exact because it is made from them: noise for each word."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np

from captionbench.harness.audio import MemoryAudio
from captionbench.harness.clip import Clip
from captionbench.harness.engine.timeline import GAP_S
from captionbench.harness.machine.audio_files import write_wav
from captionbench.harness.reference import Reference, Word
from captionbench.scenarios.datasets import manifest_line

SAMPLE_RATE = 16_000
_SYLLABLES = [consonant + vowel for consonant in "bdgklmnprvz" for vowel in "aiou"]
_LOUDNESS = 0.05
_CLIP_S = 10


def calibration_clips(count: int, clip_s: float, seed: int = 0) -> list[Clip]:
    """About 160 words a minute. None is a real word, and none is said twice."""
    random, noise = Random(seed), np.random.default_rng(seed)
    spellings = ["".join(parts) for parts in itertools.product(_SYLLABLES, repeat=3)]
    random.shuffle(spellings)
    texts = itertools.cycle(spellings)
    clips = []
    for number in range(count):
        samples = np.zeros(round(clip_s * SAMPLE_RATE), np.float32)
        words = []
        for start, end in _word_spans(len(samples), random):
            samples[start:end] = noise.uniform(-_LOUDNESS, _LOUDNESS, end - start)
            words.append(Word(next(texts), start / SAMPLE_RATE, end / SAMPLE_RATE))
        reference = Reference(
            id=f"clip-{number + 1}",
            text=" ".join(word.text for word in words),
            words=tuple(words),
            word_times="dataset",
            duration_s=len(samples) / SAMPLE_RATE,
            speech="synthetic",
        )
        clips.append(Clip(reference, MemoryAudio(samples, SAMPLE_RATE)))
    return clips


def clips_lasting(duration_s: float) -> list[Clip]:
    """When played as one stream, with its gaps."""
    count = math.ceil(duration_s / (_CLIP_S + GAP_S))
    return calibration_clips(count, (duration_s + GAP_S) / count - GAP_S)


def write_dataset(clips: list[Clip], folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "references.jsonl").open("wb") as manifest:
        for clip in clips:
            name = f"{clip.reference.id}.wav"
            with (folder / name).open("wb") as file:
                write_wav(clip.audio, file)
            manifest.write(manifest_line(clip.reference, name))
    return folder


def _word_spans(samples: int, random: Random) -> Iterator[tuple[int, int]]:
    """Words end on whole milliseconds, at any point of a frame."""
    per_ms = SAMPLE_RATE // 1000
    end = 0
    while True:
        start = end + random.randint(20, 120) * per_ms
        end = start + random.randint(150, 450) * per_ms
        if end > samples:
            return
        yield start, end

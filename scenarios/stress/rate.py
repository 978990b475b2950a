"""Faster or slower speech at the same pitch."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import av
import numpy as np

from captionbench.harness.audio import Audio, Samples, resample
from captionbench.harness.clip import Clip
from captionbench.scenarios.stress.blocks import (
    Processed,
    Tap,
    as_frame,
    at_rate,
    length_s,
    positioned,
)
from captionbench.scenarios.stress.effect import AudioEffect
from captionbench.scenarios.stress.retime import with_moved_times
from captionbench.scenarios.stress.settings import Number, setting


@dataclass(frozen=True)
class Rate(AudioEffect):
    """Faster or slower speech, at the same pitch."""

    factor: float = setting("factor", 1.25, Number(0.5, 2, "x", "speed"))

    def apply(self, clip: Clip, rng: np.random.Generator) -> Clip:
        if self.factor == 1:
            return clip
        duration_s = length_s(clip) / self.factor
        stretch = partial(self._stretch, round(duration_s * clip.audio.sample_rate))
        return with_moved_times(
            replace(clip, audio=Processed(clip.audio, stretch)),
            duration_s,
            lambda start, end: (start / self.factor, end / self.factor),
        )

    def _stretch(self, count: int, audio: Audio) -> Iterator[Samples]:
        rate = 16_000 if audio.sample_rate <= 16_000 else 32_000
        stretched = self._atempo(at_rate(audio, rate))
        return Tap(resample(stretched, rate, audio.sample_rate)).blocks(count)

    def _atempo(self, audio: Audio) -> Iterator[Samples]:
        # The filter works on pieces of 1/24 s, rounded up to a power of two samples. Told the true
        # rate it takes 64 ms and starts words as much early; told this one it takes 32 ms.
        rate = audio.sample_rate * 3 // 4
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_abuffer(
                sample_rate=rate, format="flt", layout="mono", time_base=Fraction(1, rate)
            ),
            graph.add("atempo", str(self.factor)),
            graph.add("abuffersink"),
        ).configure()
        for start, block in positioned(audio):
            frame = as_frame(block, rate)
            frame.pts = start
            graph.push(frame)
            yield from _ready(graph)
        graph.push(None)
        yield from _ready(graph)


def _ready(graph: av.filter.Graph) -> Iterator[Samples]:
    with suppress(BlockingIOError, EOFError):
        while True:
            frame = graph.pull()
            assert isinstance(frame, av.AudioFrame)
            yield frame.to_ndarray()[0].astype(np.float32)

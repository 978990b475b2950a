"""Holes in the audio, as from a failing wireless microphone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from captionbench.harness.audio import Audio, Samples
from captionbench.harness.clip import Clip
from captionbench.scenarios.stress.blocks import positioned, through_channel
from captionbench.scenarios.stress.effect import AudioEffect
from captionbench.scenarios.stress.settings import Number, setting


@dataclass(frozen=True)
class Dropouts(AudioEffect):
    """Short stretches of the audio are silenced at random."""

    percent: float = setting("percent", 10, Number(0, 100, "%", "chance of a dropout"))
    ms: float = setting("ms", 60, Number(5, 5_000, "ms", "length of a dropout"))

    def apply(self, clip: Clip, rng: np.random.Generator) -> Clip:
        return through_channel(clip, partial(self._drop, int(rng.integers(2**32))))

    def _drop(self, seed: int, audio: Audio) -> Iterator[Samples]:
        size = round(self.ms / 1000 * audio.sample_rate)
        for start, block in positioned(audio):
            stretch = np.arange(start, start + len(block)) // size
            # One draw per stretch, wherever the blocks happen to end.
            rng = np.random.Generator(np.random.PCG64(seed).advance(int(stretch[0])))
            kept = rng.random(stretch[-1] - stretch[0] + 1) >= self.percent / 100
            yield block * kept[stretch - stretch[0]]

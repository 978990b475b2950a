"""An overloaded input."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from captionbench.harness.audio import Audio, Samples
from captionbench.harness.clip import Clip
from captionbench.scenarios.stress.blocks import scale, through_channel
from captionbench.scenarios.stress.effect import AudioEffect
from captionbench.scenarios.stress.levels import peak
from captionbench.scenarios.stress.settings import Number, setting


@dataclass(frozen=True)
class Clipping(AudioEffect):
    """Overdriven audio: the peaks are cut flat, and stay as high as they were."""

    db: float = setting("db", 20, Number(0, 60, "dB", "overdrive"))

    def apply(self, clip: Clip, rng: np.random.Generator) -> Clip:
        return through_channel(clip, partial(self._overdrive, peak(clip.audio)))

    def _overdrive(self, ceiling: float, audio: Audio) -> Iterator[Samples]:
        return (block.clip(-ceiling, ceiling) for block in scale(10 ** (self.db / 20), audio))

"""A microphone set too low or too high."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from captionbench.harness.audio import Audio, Samples
from captionbench.harness.clip import Clip
from captionbench.scenarios.stress.blocks import scale, through_channel
from captionbench.scenarios.stress.effect import AudioEffect
from captionbench.scenarios.stress.settings import Number, setting


@dataclass(frozen=True)
class Gain(AudioEffect):
    """Quieter or louder. What goes past full scale is cut, as a sound card would cut it."""

    db: float = setting("db", -20, Number(-80, 60, "dB", "gain"))

    def apply(self, clip: Clip, rng: np.random.Generator) -> Clip:
        return through_channel(clip, self._amplify)

    def _amplify(self, audio: Audio) -> Iterator[Samples]:
        return (block.clip(-1, 1) for block in scale(10 ** (self.db / 20), audio))

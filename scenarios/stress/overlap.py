"""A second talker, who is not in the reference."""

from dataclasses import dataclass

import numpy as np

from captionbench.harness.clip import Clip
from captionbench.scenarios.stress.noise import Noise
from captionbench.scenarios.stress.noise_sources import NoiseName
from captionbench.scenarios.stress.settings import Name, setting
from captionbench.scenarios.stress.synthetic_noises import TALKERS


@dataclass(frozen=True)
class Overlap(Noise):
    """Someone else talks throughout the clip."""

    source: NoiseName = setting("talker", "woman", Name(TALKERS, "a recording or a folder of them"))  # noqa: RUF009

    def apply(self, clip: Clip, rng: np.random.Generator) -> Clip:
        # Left talking after the clip, they would be captioned, and the screen would never rest.
        return self._mix(clip, rng, outlasts_clip=False)

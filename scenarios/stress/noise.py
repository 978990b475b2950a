"""Noise at a fixed signal-to-noise ratio."""

from dataclasses import dataclass, replace

import numpy as np

from captionbench.harness.clip import Clip
from captionbench.scenarios.stress.blocks import added, at_rate, in_memory, length_s
from captionbench.scenarios.stress.effect import AudioEffect
from captionbench.scenarios.stress.levels import below_full_scale, speech_level
from captionbench.scenarios.stress.noise_sources import NoiseName, check_source, stretch_at_power
from captionbench.scenarios.stress.settings import Name, Number, setting
from captionbench.scenarios.stress.synthetic_noises import NOISES

NOISE_SOURCE = Name(NOISES, "a recording or a folder of them")
SNR = Number(-30, 60, "dB", "signal-to-noise ratio")
_BACKGROUND_S = 6  # longer than the usual wait after a clip; it loops after that


@dataclass(frozen=True)
class Noise(AudioEffect):
    """Noise under the speech, and on between and after clips."""

    source: NoiseName = setting("source", "babble", NOISE_SOURCE)  # noqa: RUF009
    snr_db: float = setting("snr", 10, SNR)

    def __post_init__(self) -> None:
        check_source(self.source)

    @property
    def synthetic_noise(self) -> bool:
        return isinstance(self.source, str)

    def apply(self, clip: Clip, rng: np.random.Generator) -> Clip:
        return self._mix(clip, rng, outlasts_clip=True)

    def _mix(self, clip: Clip, rng: np.random.Generator, *, outlasts_clip: bool) -> Clip:
        speech, rate = in_memory(clip), clip.audio.sample_rate
        spans, power = speech_level(clip, speech)
        wanted = power / 10 ** (self.snr_db / 10)
        noise = stretch_at_power(self.source, wanted, spans, length_s(clip), rate, rng)
        mixed = replace(clip, audio=added(clip.audio, noise))
        if outlasts_clip:
            after = at_rate(noise.followed_for(_BACKGROUND_S), min(rate, noise.sample_rate))
            mixed = replace(
                mixed, background=added(after, clip.background) if clip.background else after
            )
        return below_full_scale(mixed, added(speech, noise))

"""A room: a synthetic one of a given RT60, or the user's impulse response."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from captionbench.harness.audio import Audio, Samples, join, resample
from captionbench.harness.clip import Clip
from captionbench.harness.errors import InputError
from captionbench.harness.machine.audio_files import AudioFile
from captionbench.scenarios.stress.blocks import length_s, positioned, through_channel
from captionbench.scenarios.stress.convolution import Filter
from captionbench.scenarios.stress.effect import AudioEffect
from captionbench.scenarios.stress.levels import below_full_scale
from captionbench.scenarios.stress.retime import with_moved_times
from captionbench.scenarios.stress.settings import Name, Number, setting
from captionbench.scenarios.stress.synthesis import RATE

RESPONSE_S = 20
_DEFAULT_RT60_S = 0.6
_LEAD_IN_S = 0.0005  # kept before the direct sound, which takes that long to rise


@dataclass(frozen=True)
class Reverb(AudioEffect):
    """The echo of a room: a synthetic one, by default with rt60=0.6s, or an impulse response."""

    room: Path | None = setting("room", None, Name(files="an impulse response file"))  # noqa: RUF009
    rt60_s: float | None = setting("rt60", None, Number(0.1, 5, "s", "reverberation time"))

    def __post_init__(self) -> None:
        if self.room:
            if self.rt60_s is not None:
                raise InputError("an impulse response has its own RT60; give room or rt60")
            _recorded_room(self.room, RATE)

    def apply(self, clip: Clip, rng: np.random.Generator) -> Clip:
        rate = clip.audio.sample_rate
        duration_s = length_s(clip) + self._filter(rate).tail_samples / rate
        wet = with_moved_times(through_channel(clip, self._reverberate), duration_s)
        return below_full_scale(wet, wet.audio)

    def _reverberate(self, audio: Audio) -> Iterator[Samples]:
        return self._filter(audio.sample_rate).convolve(audio)

    def _filter(self, rate: int) -> Filter:
        if self.room:
            return _recorded_room(self.room, rate)
        return _synthetic_room(self.rt60_s or _DEFAULT_RT60_S, rate)


@lru_cache(maxsize=4)
def _synthetic_room(rt60_s: float, rate: int) -> Filter:
    """The direct sound, then reflections of as much energy again."""
    # Random signs, not Gaussian noise: as white, and the energy decays exactly as asked.
    count = round(rt60_s * rate)
    signs = np.random.default_rng(0).choice([-1, 1], count)
    reflections = signs * 10 ** (-3 * np.arange(count) / count)
    return Filter(np.append(1, reflections / _strength(reflections)) / np.sqrt(2))


@lru_cache(maxsize=4)
def _recorded_room(path: Path, rate: int) -> Filter:
    """From its direct sound on, so that words are not moved by the recording's lead-in."""
    file, blocks = AudioFile(path), []
    for start, block in positioned(file):
        if start + len(block) > RESPONSE_S * file.sample_rate:
            raise InputError(f"{path}: over {RESPONSE_S} s long, so it is no impulse response")
        blocks.append(block)
    # Silence either side gives the resampler room for a response that is one bare click.
    margin = np.zeros(file.sample_rate // 100, np.float32)
    response, speech_band = (
        join(resample([margin, *blocks, margin], file.sample_rate, to)) for to in (rate, RATE)
    )
    if not speech_band.any():
        raise InputError(f"{path}: silent, so it is no impulse response")
    direct = int(np.argmax(np.abs(response) >= np.abs(response).max() / 2))
    gain = RATE / rate / _strength(speech_band)  # the same for speech at every sample rate
    return Filter(gain * response[max(0, direct - round(_LEAD_IN_S * rate)) :])


def _strength(response: np.ndarray) -> float:
    return float(np.sqrt(np.square(response, dtype=np.float64).sum()))

"""The last few minutes of a channel's sound."""

import numpy as np
from numpy.typing import NDArray

from captionbench.harness.audio import Samples, from_pcm, to_pcm
from captionbench.scenarios.finding import SAMPLE_RATE

# Longer than a finding takes to be made: captions may be a minute late.
_HELD_SAMPLES = 150 * SAMPLE_RATE


class RecentSound:
    """Where none was heard, there is silence."""

    def __init__(self) -> None:
        self._ring = np.zeros(_HELD_SAMPLES, "<i2")
        self._end = 0

    @property
    def span_s(self) -> tuple[float, float]:
        return max(self._end - _HELD_SAMPLES, 0) / SAMPLE_RATE, self._end / SAMPLE_RATE

    def hear(self, start: float, samples: Samples) -> None:
        first = round(start * SAMPLE_RATE)
        if first > self._end:
            self._write(self._end, np.zeros(min(first - self._end, _HELD_SAMPLES), "<i2"))
        self._write(first, np.frombuffer(to_pcm(samples), "<i2"))
        self._end = max(self._end, first + len(samples))

    def _write(self, first: int, pcm: NDArray[np.int16]) -> None:
        place = first % _HELD_SAMPLES
        fitting = min(len(pcm), _HELD_SAMPLES - place)
        self._ring[place : place + fitting] = pcm[:fitting]
        self._ring[: len(pcm) - fitting] = pcm[fitting:]

    def between(self, start: float, end: float) -> Samples:
        """Both lie within `span_s`."""
        places = np.arange(round(start * SAMPLE_RATE), round(end * SAMPLE_RATE)) % _HELD_SAMPLES
        return from_pcm(self._ring[places].tobytes())

"""The last few minutes of a channel's sound."""

import numpy as np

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
        end = first + len(samples)
        self._ring[np.arange(max(self._end, first - _HELD_SAMPLES), first) % _HELD_SAMPLES] = 0
        places = np.arange(first, end) % _HELD_SAMPLES
        self._ring[places] = np.frombuffer(to_pcm(samples), "<i2")
        self._end = max(self._end, end)

    def between(self, start: float, end: float) -> Samples:
        """Both lie within `span_s`."""
        places = np.arange(round(start * SAMPLE_RATE), round(end * SAMPLE_RATE)) % _HELD_SAMPLES
        return from_pcm(self._ring[places].tobytes())

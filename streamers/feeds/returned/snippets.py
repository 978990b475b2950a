"""Returned sound, cut into the seconds by which it is matched."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import soxr

from captionbench.harness.audio import Samples, join
from captionbench.streamers.feeds.media.events import SOUND_RATE, ReturnedSound
from captionbench.streamers.feeds.returned.played import RATE, emphasised

_STEP = SOUND_RATE // 10  # one arrival is kept for each
_STEPS = 10
_JITTER = SOUND_RATE // 100  # timestamps are rounded, so less than this is no gap


@dataclass(frozen=True, slots=True, eq=False)
class Snippet:
    media_s: float
    sound: Samples  # as `Played` keeps it
    arrivals: tuple[tuple[float, float], ...]  # media time, and when that arrived

    @property
    def end_s(self) -> float:
        return self.media_s + len(self.sound) / RATE


class Snipper:
    def __init__(self) -> None:
        self._media_s = 0.0
        self._blocks: list[Samples] = []
        self._count = 0
        self._arrivals: dict[int, tuple[float, float]] = {}

    def add(self, sound: ReturnedSound) -> Iterator[Snippet]:
        media_s, samples = sound.media_s, sound.samples
        gap = round((media_s - self._media_s) * SOUND_RATE) - self._count
        if self._count and _JITTER < gap < _STEP * _STEPS - self._count:
            self._blocks.append(np.zeros(gap, np.float32))
            self._count += gap
        elif abs(gap) > _JITTER:
            yield from self.rest()
        while len(samples):
            if not self._count:
                self._media_s = media_s
            step, filled = divmod(self._count, _STEP)
            block, samples = samples[: _STEP - filled], samples[_STEP - filled :]
            if (arrived := sound.arrived) is not None:
                known = self._arrivals.get(step)
                if known is None or arrived - media_s > known[1] - known[0]:
                    self._arrivals[step] = media_s, arrived
            self._blocks.append(block)
            self._count += len(block)
            media_s += len(block) / SOUND_RATE
            if self._count == _STEP * _STEPS:
                yield from self.rest()

    def rest(self) -> Iterator[Snippet]:
        samples, arrivals = join(self._blocks), tuple(self._arrivals.values())
        self._blocks, self._count, self._arrivals = [], 0, {}
        if len(samples) >= _JITTER:
            low = soxr.resample(samples, SOUND_RATE, RATE, "LQ")
            yield Snippet(self._media_s, emphasised(np.concatenate([low[:1], low])), arrivals)

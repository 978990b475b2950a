"""The last minutes of what one connection played, and where a returned sound lies in them."""

import copy
import math
from dataclasses import dataclass

import numpy as np
import soxr

from captionbench.harness.audio import Samples, from_pcm
from captionbench.harness.limits import HOLD_S

RATE = 4_000  # every codec keeps this band, and a sample of it is a quarter of a millisecond
KEPT_S = HOLD_S + 30
# Sound that has not come back is kept longer, or a long hold would pass for a later lap.
_UNRETURNED_S = 600
ALIKE = 0.4  # the least correlation that counts
_SILENT = 1e-4  # RMS, after emphasis
_AS_GOOD = 0.9  # of the best correlation
_APART = RATE // 20
_MOST_PLACES = 200  # a sound that fits more is a tone, and tells nothing
_FFT = 2**15
_NOTHING = np.empty(0, np.float32)


def emphasised(samples: Samples) -> Samples:
    """Without hum and rumble, which are alike everywhere."""
    return samples[1:] - np.float32(0.9) * samples[:-1]


def energy(sound: Samples) -> float:
    return float(sound @ sound)


def is_silent(sound: Samples, below: float = _SILENT) -> bool:
    return energy(sound) <= below**2 * len(sound)


@dataclass(frozen=True, slots=True)
class Fit:
    place_s: float
    likeness: float


class Played:
    """Places are seconds of the connection's audio."""

    def __init__(self, number: int, sample_rate: int, origin: float) -> None:
        self.number = number
        self.origin = origin  # `perf_counter` at place 0
        self.returned_s = 0.0  # the place that last came back
        self.is_over = False
        self.is_overdue = False  # this is only the part where the return left off
        self.is_closing = False
        # Where the return left off, once that is too long ago to be kept with the rest.
        self._left_off: Played | None = None
        self._resampler = soxr.ResampleStream(sample_rate, RATE, 1, "float32", "LQ")
        self._last = np.zeros(1, np.float32)
        self._kept = _NOTHING
        self._new: list[Samples] = []
        self._count = 0

    @property
    def length_s(self) -> float:
        return self._count / RATE

    @property
    def parts(self) -> list["Played"]:
        """All that is kept, each part without a break."""
        self._all()
        return [self, self._left_off] if self._left_off else [self]

    def add(self, pcm: bytes, last: bool = False) -> None:
        if self.is_over:
            return
        samples = np.concatenate([self._last, self._resampler.resample_chunk(from_pcm(pcm), last)])
        self._last, self.is_over = samples[-1:], last
        self._new.append(emphasised(samples))
        self._count += len(samples) - 1
        if len(self._new) > 500:
            self._all()

    def at(self, place_s: float, count: int) -> Samples:
        """What was not played, or is forgotten, is silence."""
        kept, sound = self._all(), np.zeros(count, np.float32)
        start = round(place_s * RATE) - (self._count - len(kept))
        there = kept[max(start, 0) : max(start + count, 0)]
        sound[max(-start, 0) :][: len(there)] = there
        return sound

    def fit_near(self, sound: Samples, place_s: float, within_s: float) -> Fit:
        reach = round(within_s * RATE)
        ours = self.at(place_s - reach / RATE, len(sound) + 2 * reach)
        likeness = _normalised(np.correlate(ours, sound), ours, sound)
        best = int(likeness.argmax())
        # A held note fits once in each of its periods, which must not move the place.
        near = likeness[reach - 1 : reach + 2]
        if near.max() >= _AS_GOOD * likeness[best]:
            best = reach - 1 + int(near.argmax())
        return Fit((round(place_s * RATE) + best - reach) / RATE, float(likeness[best]))

    def fits(self, sound: Samples) -> list[Fit]:
        """Every place where it may lie, the best first."""
        edge = np.zeros(len(sound), np.float32)
        ours = np.concatenate([edge, self._all(), edge])
        first = self._count - len(self._kept) - len(edge)
        likeness = _normalised(_correlated(ours, sound), ours, sound)
        likeness = np.pad(likeness, (0, -len(likeness) % _APART)).reshape(-1, _APART)
        peaks, at = likeness.max(axis=1), likeness.argmax(axis=1)
        found: list[Fit] = []
        for block in np.argsort(-peaks)[: 2 * _MOST_PLACES + 2]:
            if peaks[block] < max(ALIKE, 0.7 * peaks.max()):
                break
            place_s = (first + int(block * _APART + at[block])) / RATE
            if all(abs(place_s - fit.place_s) * RATE >= _APART for fit in found):
                found.append(Fit(place_s, float(peaks[block])))
        return found if len(found) <= _MOST_PLACES else []

    def _all(self) -> Samples:
        if self._new:
            kept_s = min(max(KEPT_S, math.ceil(self.length_s - self.returned_s)), _UNRETURNED_S)
            self._kept = np.concatenate([self._kept, *self._new])
            self._new.clear()
            if self.length_s - self.returned_s <= _UNRETURNED_S:
                self._left_off = None
            elif not self._left_off:
                self._left_off = self._first_unreturned()
            self._kept = self._kept[-kept_s * RATE :]
        return self._kept

    def _first_unreturned(self) -> "Played":
        part, forgotten = copy.copy(self), self._count - len(self._kept)
        start = max(round(self.returned_s * RATE) - forgotten, 0)
        part._kept, part._new = self._kept[start:][: KEPT_S * RATE].copy(), []
        part._count = forgotten + start + len(part._kept)
        part.is_over = part.is_overdue = True
        return part


def _correlated(ours: Samples, sound: Samples) -> Samples:
    """`np.correlate`, by FFTs of overlapping blocks."""
    count, step = len(ours) - len(sound) + 1, _FFT - len(sound) + 1
    padded = np.pad(ours, (0, math.ceil(count / step) * step + len(sound) - 1 - len(ours)))
    blocks = np.lib.stride_tricks.sliding_window_view(padded, _FFT)[::step]
    products = np.fft.irfft(np.fft.rfft(blocks) * np.fft.rfft(sound, _FFT).conj())
    return np.asarray(products[:, :step].ravel()[:count], np.float32)


def _normalised(products: Samples, ours: Samples, sound: Samples) -> Samples:
    """By absolute value, since a return may be inverted."""
    sums = np.concatenate([[0], np.cumsum(np.square(ours, dtype=float))])
    floor = _SILENT**2 * len(sound)
    energies = np.maximum(sums[len(sound) :] - sums[: -len(sound)], floor)
    return np.asarray(np.abs(products) / np.sqrt(energies * max(energy(sound), floor)), np.float32)

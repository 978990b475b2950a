"""The last minute or two of a stream's sound, and where in it people spoke."""

import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

from captionbench.harness.audio import Samples
from captionbench.harness.findings import Span
from captionbench.harness.machine.speech_detector import SAMPLE_RATE, SpeechDetector
from captionbench.scenarios.word_times.hearing import (
    FRAME_SAMPLES,
    FRAMES_PER_S,
    HeardWindow,
    around,
    by_frame,
    frame_powers,
    heard_part,
    without_crowds,
)
from captionbench.scenarios.word_times.phone_model import Floats

Flags = NDArray[np.bool_]

IS_SPEECH = 0.5  # the detector's probability
_IS_SURE, _SURE_SHARE = 0.93, 0.05
_BLOCK_FRAMES = 96  # a whole number of the detector's chunks too
_BLOCK_SAMPLES = _BLOCK_FRAMES * FRAME_SAMPLES
_JITTER_SAMPLES = FRAME_SAMPLES  # a block that begins this near the last one's end follows it
_LEVELLED_BLOCKS = 20
_RESTART_BLOCKS = 2
_CONTEXT_FRAMES = 100
_LEAST_POWER = 1e-10
_HOLE_S, _HOLES = 2.0, 16
_NEAR_S = 8.0
_PAUSE_FRAMES = 30
_CLEAR_DB = 13.0  # of loud frames above quiet ones; it is 10 in a crowd as loud as the talker
_SILENT_DB = -60.0


class HeldSound:
    """Frame n begins at time n / 100. Where no sound was given, there is silence."""

    def __init__(self, is_joined: bool) -> None:
        self._samples: dict[int, Samples] = {}  # each of these is by block
        self._detected: dict[int, Floats] = {}
        self._powers: dict[int, Floats] = {}
        self._detector = SpeechDetector()
        self._peaks: deque[float] = deque(maxlen=_LEVELLED_BLOCKS)
        self._position: int | None = None  # of the next sample
        self._sound_until: int | None = None  # the sample after the last that was given
        self._is_joined = is_joined
        self._holes: deque[Span] = deque(maxlen=_HOLES)
        self.first_frame: int | None = None
        self.last_frame: int | None = None  # once it has ended

    @property
    def until(self) -> int:
        """The frame before which the sound is known, and has been listened to."""
        return (self._position or 0) // _BLOCK_SAMPLES * _BLOCK_FRAMES

    def add(self, start_s: float, samples: Samples) -> None:
        if not len(samples):
            return
        position = round(start_s * SAMPLE_RATE)
        if self._position is None:
            self._position, self.first_frame = position, -(-position // FRAME_SAMPLES)
            if self._is_joined:
                self._holes.append(Span(-math.inf, start_s))
        elif position - (self._sound_until or 0) > _HOLE_S * SAMPLE_RATE:
            self._holes.append(Span((self._sound_until or 0) / SAMPLE_RATE, start_s))
        if abs(position - self._position) <= _JITTER_SAMPLES:
            position = self._position
        samples = np.nan_to_num(samples[max(self._position - position, 0) :], posinf=0, neginf=0)
        self._pass_to(position)
        while len(samples):
            block, offset = divmod(self._position, _BLOCK_SAMPLES)
            piece, samples = np.split(samples, [_BLOCK_SAMPLES - offset])
            if not offset or block not in self._samples:
                self._samples[block] = np.zeros(_BLOCK_SAMPLES, np.float32)
            self._samples[block][offset : offset + len(piece)] = piece
            self._pass_to(self._position + len(piece))
            self._sound_until = self._position

    def give_up_before(self, at_s: float) -> None:
        """No more sound will come for the time before."""
        self._pass_to(round(at_s * SAMPLE_RATE))

    def close(self) -> None:
        """No more sound will come at all."""
        position = self._position or 0
        self.last_frame = position // FRAME_SAMPLES
        self._pass_to(position + _BLOCK_SAMPLES)

    def forget(self, samples_before: int, speech_before: int) -> None:
        limits = samples_before, speech_before, speech_before
        for held, before in zip((self._samples, self._detected, self._powers), limits, strict=True):
            first = (before - 2 * _CONTEXT_FRAMES) // _BLOCK_FRAMES
            for block in [block for block in held if block < first]:
                del held[block]

    def may_lack(self, span: Span) -> bool:
        """Whether any of it is in a hole, or after the last sound."""
        holes = [*self._holes, Span((self._sound_until or 0) / SAMPLE_RATE, math.inf)]
        return any(hole.start < span.end and span.start < hole.end for hole in holes)

    def is_clear(self, at_s: float) -> bool:
        """Whether any words said near then would be found: they stand out, or all is silent."""
        near = frame_at(at_s - _NEAR_S), frame_at(at_s + _NEAR_S)
        levels_db = 10 * np.log10(around(_read(self._powers, *near), 2) + _LEAST_POWER)
        with_pauses = around(self.spoken(*near), _PAUSE_FRAMES) > 0
        if not with_pauses.any():
            return bool(levels_db.max() < _SILENT_DB)
        quiet_db, loud_db = np.percentile(levels_db[with_pauses], [10, 90])
        return bool(loud_db - quiet_db >= _CLEAR_DB)

    def next_frame(self, start: int) -> int:
        """The first from `start` on that had any sound, or else `until`."""
        firsts = (block * _BLOCK_FRAMES for block in self._samples)
        return max(start, next((at for at in firsts if at + _BLOCK_FRAMES > start), self.until))

    def speech(self, start: int, stop: int) -> Floats:
        """For each frame, the probability that one person speaks."""
        wider = start - _CONTEXT_FRAMES, stop + _CONTEXT_FRAMES
        detected, powers = (_read(held, *wider) for held in (self._detected, self._powers))
        return without_crowds(detected, powers + _LEAST_POWER)[_CONTEXT_FRAMES:-_CONTEXT_FRAMES]

    def spoken(self, start: int, stop: int) -> Flags:
        """Some music half passes for speech, but the detector is never sure of it."""
        speech = self.speech(start - _CONTEXT_FRAMES, stop + _CONTEXT_FRAMES)
        is_near_sure = around(speech >= _IS_SURE, _CONTEXT_FRAMES) >= _SURE_SHARE
        return ((speech >= IS_SPEECH) & is_near_sure)[_CONTEXT_FRAMES:-_CONTEXT_FRAMES]

    def window(self, start: int, stop: int) -> HeardWindow:
        first, last = start - _CONTEXT_FRAMES, stop + _CONTEXT_FRAMES
        samples = _read(self._samples, first, last, FRAME_SAMPLES)
        part = slice(_CONTEXT_FRAMES, -_CONTEXT_FRAMES)
        return heard_part(samples, self.speech(first, last), first, part)

    def _pass_to(self, position: int) -> None:
        if self._position is None or position <= self._position:
            return
        block, self._position = self._position // _BLOCK_SAMPLES, position
        if position // _BLOCK_SAMPLES > block and block in self._samples:
            self._listen(block)

    def _listen(self, block: int) -> None:
        samples, first = self._samples[block], block * _BLOCK_FRAMES
        self._peaks.append(float(np.abs(samples).max()))
        gain = np.float32(0.7 / max(*self._peaks, 1e-3))  # the detector misses quiet speech
        lead_in = first - _BLOCK_FRAMES // 2, first
        # The detector restarts only once a fresh model hears more, too late for a faint talker.
        # This lets more music pass for speech, which `spoken` bars.
        if block % _RESTART_BLOCKS == 0 and _read(self._detected, *lead_in).mean() < IS_SPEECH:
            self._detector = SpeechDetector()
            self._detector.judge(_read(self._samples, *lead_in, FRAME_SAMPLES) * gain)
        self._detected[block] = by_frame(self._detector.judge(samples * gain), len(samples))
        self._powers[block] = frame_powers(samples)


def frame_at(at_s: float) -> int:
    return round(at_s * FRAMES_PER_S)


def spans_of(is_in: Flags, first_frame: int) -> list[Span]:
    edges = first_frame + np.flatnonzero(np.diff(is_in, prepend=False, append=False))
    return [Span(*pair) for pair in (edges.reshape(-1, 2) / FRAMES_PER_S).tolist()]


def _read(held: dict[int, Floats], start: int, stop: int, per_frame: int = 1) -> Floats:
    blocks = range(start // _BLOCK_FRAMES, stop // _BLOCK_FRAMES + 1)
    silence = np.zeros(_BLOCK_FRAMES * per_frame, np.float32)
    values = np.concatenate([held.get(block, silence) for block in blocks])
    return values[start % _BLOCK_FRAMES * per_frame :][: (stop - start) * per_frame]

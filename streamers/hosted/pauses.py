"""Cutting live audio into utterances at its pauses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from captionbench.harness.audio import Samples, join
from captionbench.harness.machine.speech_detector import CHUNK_SAMPLES, SAMPLE_RATE, SpeechDetector

CHUNK_S = CHUNK_SAMPLES / SAMPLE_RATE
_LEAD_CHUNKS = 10  # kept before speech is detected, since the detector is late
_TAIL_CHUNKS = 6  # kept after it, for weak endings
_LEAST_SPEECH_CHUNKS = 2  # less is a click, which Whisper would put words to
_HYSTERESIS = 0.7  # speech goes on down to this share of the threshold


class PauseOptions(Struct, frozen=True, kw_only=True):
    """Options of every endpoint that cuts at pauses; extend it to add your own."""

    pause_s: Annotated[float, Meta(ge=0.05, le=10)] = 0.5
    max_utterance_s: Annotated[float, Meta(ge=2, le=600)] = 15.0
    speech_threshold: Annotated[float, Meta(gt=0, lt=1)] = 0.5


@dataclass(frozen=True, eq=False)
class Utterance:
    """An utterance so far. It only ever grows, so a streaming model can be fed the new part."""

    number: int
    start_s: float  # in the stream
    samples: Samples
    speech: Samples  # `samples`, less the pause that they end in
    ended: bool

    @property
    def in_pause(self) -> bool:
        return len(self.speech) < len(self.samples)


def utterances(audio: Iterable[Samples], options: PauseOptions) -> Iterator[Utterance]:
    """Each utterance when it has ended, and before that as it grows, at most once a block."""
    detector, cutter = SpeechDetector(), _Cutter(options)
    for block in audio:
        judged = detector.judge(block)
        ended = [found for chunk in judged if (found := cutter.add(*chunk))]
        yield from ended
        # While the caller worked on those, newer audio came: the next block is the one to use.
        if judged and not ended and (growing := cutter.utterance(ended=False)):
            yield growing
    if last := cutter.utterance(ended=True, rest=detector.unjudged):
        yield last


class PauseWatch:
    """For audio that is pushed, where only the moments at which utterances end are wanted."""

    def __init__(self, options: PauseOptions) -> None:
        self._detector, self._cutter = SpeechDetector(), _Cutter(options)

    def ends_utterance(self, block: Samples) -> bool:
        ended = [self._cutter.add(*chunk) for chunk in self._detector.judge(block)]
        return any(ended)


class _Cutter:
    def __init__(self, options: PauseOptions) -> None:
        self._options = options
        self._most_chunks = int(options.max_utterance_s / CHUNK_S)
        self._number = 0
        self._first_chunk = 0  # its place in the stream
        self._chunks: list[Samples] = []
        self._speech_chunks = 0
        self._pause_chunks = 0  # since the last speech

    def add(self, chunk: Samples, probability: float) -> Utterance | None:
        """The utterance that this chunk ends, if it ends one."""
        self._chunks.append(chunk)
        threshold = self._options.speech_threshold * (_HYSTERESIS if self._speech_chunks else 1)
        if probability >= threshold:
            self._speech_chunks += 1
            self._pause_chunks = 0
        else:
            self._pause_chunks += 1
        if not self._speech_chunks:
            self._keep_last(_LEAD_CHUNKS)
        elif self._should_cut():
            utterance = self.utterance(ended=True)
            self._number += utterance is not None
            self._keep_last(min(_LEAD_CHUNKS, max(0, self._pause_chunks - _TAIL_CHUNKS)))
            self._speech_chunks = 0
            return utterance
        return None

    def utterance(self, *, ended: bool, rest: Samples | None = None) -> Utterance | None:
        if self._speech_chunks < _LEAST_SPEECH_CHUNKS:
            return None
        samples = join(self._chunks if rest is None else [*self._chunks, rest])
        spoken_chunks = len(self._chunks) - self._pause_chunks + _TAIL_CHUNKS
        speech = samples[: spoken_chunks * CHUNK_SAMPLES]
        return Utterance(self._number, self._first_chunk * CHUNK_S, samples, speech, ended)

    def _should_cut(self) -> bool:
        """The nearer an utterance is to its longest, the less of a pause ends it.

        A cut is never made in the past, which would take back words already shown.
        """
        fullness = len(self._chunks) / self._most_chunks
        pause_needed_s = self._options.pause_s * min(1, (0.9 - fullness) / 0.4)
        if self._pause_chunks and self._pause_chunks * CHUNK_S >= pause_needed_s:
            return True
        return fullness >= 1 or (fullness >= 0.9 and self._is_in_a_dip())

    def _is_in_a_dip(self) -> bool:
        """Whether the last two chunks are among the quietest, as between two words."""
        energy = np.square(self._chunks).sum(axis=1)
        return bool(energy[-2:].max() <= np.quantile(energy, 0.2))

    def _keep_last(self, count: int) -> None:
        dropped = max(0, len(self._chunks) - count)
        del self._chunks[:dropped]
        self._first_chunk += dropped

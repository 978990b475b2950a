"""Where each clip lies on a stream, and the frames that make it up. No clock."""

import itertools
import struct
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from captionbench.harness.audio import PCM_SAMPLE_BYTES
from captionbench.harness.engine.spool import BLOCK_SAMPLES, SpooledClip, SpoolReader, SpoolSpan

GAP_S = 1  # between the clips of a continuous stream
_UNEVEN_S = 0.25
_SHORTEST_CUT_S = 1  # a lone first word is no fair test of an endpoint
_SHARED_CUTS = 128
_SILENCE = bytes(BLOCK_SAMPLES * PCM_SAMPLE_BYTES)


@dataclass(frozen=True, slots=True)
class Slot:
    """A clip's place on a stream, in samples."""

    clip: SpooledClip
    start: int
    samples: int
    last_word_end: int  # the slot's end, if the clip has no timed word
    cut_s: float | None = None


def share_out(clips: Sequence[SpooledClip], jobs: int) -> list[list[SpooledClip]]:
    """Each clip goes to the job with least to play so far."""
    shares: list[list[SpooledClip]] = [[] for _ in range(jobs)]
    samples = [0] * jobs
    for clip in clips:
        job = samples.index(min(samples))
        shares[job].append(clip)
        samples[job] += clip.audio.samples + 1
    return shares


def by_language(clips: Sequence[SpooledClip]) -> list[list[SpooledClip]]:
    """A connection is told one language, so only clips of one language can share a stream."""
    groups: dict[str, list[SpooledClip]] = {}
    for clip in clips:
        groups.setdefault(clip.language, []).append(clip)
    return list(groups.values())


class Playlist:
    """The clips of one lane, handed out to its streams in turn.

    With `uneven` gaps no two laps sound alike, so returned sound tells which lap it is from.
    """

    def __init__(
        self, clips: Sequence[SpooledClip], sample_rate: int, looped: bool, uneven: bool = False
    ) -> None:
        self._gaps = Random(0) if looped and uneven else None
        self._clips = clips
        self._rate = sample_rate
        self._looped = looped
        self._played = 0
        self._out_of_time = False

    @property
    def finished(self) -> bool:
        return self._out_of_time or (not self._looped and self._played == len(self._clips))

    def resume(self) -> None:
        """There is time again, so go on with the next clip."""
        self._out_of_time = False

    def slots(self, session_s: float, time_left_s: float) -> Iterator[Slot]:
        """One stream's clips: the next, and all further ones that end within `session_s`."""
        start = 0
        while not self.finished:
            clip = self._clips[self._played % len(self._clips)]
            end = start + clip.audio.samples
            if start and end / self._rate > session_s:
                return
            self._played += 1
            if end / self._rate > time_left_s:
                self._out_of_time = True
                yield from self._cut(clip, start, time_left_s - start / self._rate)
                return
            spoken = round(clip.word_ends[-1] * self._rate) if clip.word_ends else None
            last_word_end = end if spoken is None else min(start + spoken, end)
            yield Slot(clip, start, clip.audio.samples, last_word_end)
            start = end + GAP_S * self._rate
            if self._gaps:
                start += round(self._gaps.uniform(0, _UNEVEN_S) * self._rate)

    def _cut(self, clip: SpooledClip, start: int, room_s: float) -> Iterator[Slot]:
        # At a word's end: half a word would be charged to the endpoint as an insertion.
        cut_s = max((end for end in clip.word_ends or () if end <= room_s), default=None)
        if cut_s and (cut_s >= _SHORTEST_CUT_S or not start):
            samples = min(round(cut_s * self._rate), clip.audio.samples)
            yield Slot(clip, start, samples, start + samples, cut_s)


class Timeline:
    """One stream's audio: its slots, with the channel's background between and after them."""

    def __init__(
        self,
        slots: Iterator[Slot],
        reader: SpoolReader,
        announce: Callable[[Slot], None],
    ) -> None:
        self._slots = slots
        self._reader = reader
        self._announce = announce
        self._ahead: deque[Slot] = deque()
        self.last: Slot | None = None  # known once it has begun

    @property
    def speech_until(self) -> int:
        """The last word ends at this sample, or later."""
        return self._ahead[-1].last_word_end

    def begin(self) -> None:
        self._look_ahead()

    def announce_the_rest(self) -> None:
        for slot in self._slots:
            self._announce(slot)

    def frames(self, frame_samples: int) -> Iterator[bytes]:
        """Endless, and every frame whole."""
        size = frame_samples * PCM_SAMPLE_BYTES
        return itertools.chain.from_iterable(self._frames_by_block(size))

    def _frames_by_block(self, size: int) -> Iterator[Sequence[bytes]]:
        rest = b""
        for block in self._blocks():
            frames, rest = _cut(rest, block, size)
            yield frames

    def _look_ahead(self) -> None:
        # A clip early, since a word may be shown shortly before it is spoken.
        for slot in itertools.islice(self._slots, 2 - len(self._ahead)):
            self._announce(slot)
            self._ahead.append(slot)
        if len(self._ahead) == 1:
            self.last = self._ahead[0]

    def _blocks(self) -> Iterator[bytes]:
        while True:
            slot = self._ahead[0]
            audio = SpoolSpan(slot.clip.audio.offset, slot.samples)
            yield from self._reader.blocks(audio)
            if slot is self.last:
                break
            gap = self._ahead[1].start - slot.start - slot.samples
            yield from self._background(slot.clip.background, gap)
            self._ahead.popleft()
            self._look_ahead()
        while True:
            yield from self._background(
                slot.clip.background, slot.clip.background.samples or BLOCK_SAMPLES
            )

    def _background(self, noise: SpoolSpan, samples: int) -> Iterator[bytes]:
        while samples > 0:
            piece = min(samples, noise.samples or BLOCK_SAMPLES)
            if noise.samples:
                yield from self._reader.blocks(SpoolSpan(noise.offset, piece))
            else:
                yield _SILENCE[: piece * PCM_SAMPLE_BYTES]
            samples -= piece


@lru_cache(_SHARED_CUTS)
def _cut(before: bytes, block: bytes, size: int) -> tuple[Sequence[bytes], bytes]:
    """Whole frames, and what is left. Streams that play the same audio share them."""
    audio = before + block
    count, left = divmod(len(audio), size)
    *frames, rest = struct.unpack(f"{size}s" * count + f"{left}s", audio)
    return frames, rest

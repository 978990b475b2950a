"""Captions for one connection. No I/O and no clock: only audio moves it on."""

import heapq
import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal

from msgspec.structs import replace

from captionbench.harness.captions import Caption, CaptionWord
from captionbench.streamers.server.planted.behaviour import Behaviour
from captionbench.streamers.server.planted.lossy import LossyFollower
from captionbench.streamers.server.planted.script import ClipSpan, Follower, KnownClips

# In no language, so that each is one error whichever way the texts are aligned.
WRONG_WORD = "wug"
FLICKER_WORD = "blicket"
_ROUNDING_S = 1e-9
_AUDIBLE_S = 0.001
_REMEMBERED_FINALS = 64
_SILENCE = bytes(2**16)


@dataclass(slots=True)
class HeardWord:
    """A word of the script. Its times are seconds of the connection's audio."""

    number: int  # on this connection
    clip: str
    index: int  # among the clip's words and sound labels
    text: str
    start: float
    end: float
    speaker: str | None
    ends_clip: bool
    follows_final: int = -1  # words up to this number are final before this one is shown
    shown: CaptionWord | None = None


@dataclass(frozen=True, slots=True)
class PlannedMessage:
    """Captions that reach the screen together, and what they do there."""

    captions: tuple[Caption, ...]
    due_s: float
    right: HeardWord | None = None  # is shown right from now on
    finalised: tuple[HeardWord, ...] = ()
    erased: int = 0


_Step = Literal["show", "flicker", "wrong", "correct", "finalise", "end_turn"]


class Captioner:
    def __init__(
        self,
        script: KnownClips,
        behaviour: Behaviour,
        speaker: str | None = None,
        lossy: bool = False,
    ) -> None:
        self._script = script
        self._behaviour = behaviour
        self._speaker = speaker
        self._follower = LossyFollower(script) if lossy else Follower(script)
        self._random = Random()
        self._numbers = itertools.count()
        self._coming: Iterator[HeardWord] = iter(())
        self._next: HeardWord | None = None
        self._steps: list[tuple[float, int, _Step, HeardWord]] = []  # a heap, by when they are due
        self._last_end_s = -math.inf
        self._last_shown_s = 0.0
        self._last_closed = -1
        self._left_open: HeardWord | None = None  # ends a segment whose final will be short
        self._segment = 0
        self._partial: list[HeardWord] = []
        self._finals: deque[tuple[int, Caption]] = deque(maxlen=_REMEMBERED_FINALS)  # by last word
        self._received = 0
        self._last_sound, self._last_sound_until = b"", 0
        self._next_due = 0.0  # in bytes

    @property
    def heard_s(self) -> float:
        return self._received / self._script.bytes_per_s

    def hear(self, pcm: bytes) -> Sequence[PlannedMessage]:
        self._received += len(pcm)
        silent = _SILENCE.startswith(pcm)
        if not silent:
            self._last_sound, self._last_sound_until = pcm, self._received
        # Most frames set nothing off and cannot change the place, and are only counted.
        if self._received < self._next_due and (
            silent or self._received < self._follower.sure_until
        ):
            return ()
        if place := self._follower.hear(pcm, self._received - len(pcm)):
            self._move_to(place)
        now_s = self.heard_s + _ROUNDING_S
        while self._next and self._next.end <= now_s:
            self._plan(self._next)
            self._next = next(self._coming, None)
        messages = list(self._take_steps(now_s))
        next_s = min(
            self._next.end if self._next else math.inf,
            self._steps[0][0] if self._steps else math.inf,
        )
        self._next_due = next_s * self._script.bytes_per_s - 1
        return messages

    def flush(self) -> list[PlannedMessage]:
        """Everything that was heard and is not yet shown or final."""
        messages = list(self._take_steps(math.inf))
        if self._partial:
            messages += self._finalise(self._partial[-1].number, self.heard_s)
        return messages

    def _move_to(self, place: ClipSpan) -> None:
        clip = self._script.clips[place.clip]
        start_s = place.start / self._script.bytes_per_s
        captioned_s = self._last_end_s + _ROUNDING_S
        # A word meets the same fate in every stream and lap.
        self._random.seed(f"{self._behaviour.seed}/{clip.id}")
        self._coming = (
            HeardWord(
                *(next(self._numbers), clip.id, index, word.text),
                *(start_s + word.start, start_s + word.end, self._speaker or word.speaker),
                ends_clip=index == len(clip.words) - 1,
            )
            for index, word in enumerate(clip.words)
            if start_s + word.start >= 0 and start_s + word.end > captioned_s
        )
        self._next = next(self._coming, None)

    def _plan(self, word: HeardWord) -> None:
        planted = self._behaviour
        jitter, fate, flicker, short = (self._random.random() for _ in range(4))
        delay_s = planted.delay + planted.jitter * jitter + planted.drift * word.end / 60
        shown_s = self._last_shown_s = max(word.end + max(delay_s, 0), self._last_shown_s)
        self._last_end_s = word.end
        word.follows_final = self._last_closed

        if fate < planted.dropped or not self._was_sent(word):
            pass
        elif fate < planted.dropped + planted.wrong:
            self._schedule(shown_s, "wrong", word)
        elif flicker < planted.flicker:
            self._schedule(shown_s, "flicker", word)
            self._schedule(shown_s + planted.flicker_for, "correct", word)
        else:
            self._schedule(shown_s, "show", word)

        if self._left_open:
            self._schedule(shown_s + planted.final_after, "finalise", self._left_open)
            self._left_open = None
        if word.ends_clip:
            after_s = planted.end_of_turn
            ended_s = shown_s + planted.final_after if after_s is None else word.end + after_s
            self._schedule(max(ended_s, shown_s), "end_turn", word)
        if word.ends_clip or (word.index + 1) % planted.segment_words == 0:
            if short < planted.short_finals and not word.ends_clip:
                self._left_open = word
            else:
                self._schedule(shown_s + planted.final_after, "finalise", word)
                self._last_closed = word.number

    def _was_sent(self, word: HeardWord) -> bool:
        """False if silence came in its place, as when a soak's time is up in mid-clip."""
        silent_tail = len(self._last_sound) - len(self._last_sound.rstrip(b"\0"))
        sound_until_s = (self._last_sound_until - silent_tail) / self._script.bytes_per_s
        return sound_until_s > word.start + _AUDIBLE_S

    def _schedule(self, due_s: float, step: _Step, word: HeardWord) -> None:
        # Rounded, so that steps held by one stall tie, and keep the order of their planning.
        sent_s = round(self._behaviour.after_stall(due_s), 9)
        heapq.heappush(self._steps, (sent_s, next(self._numbers), step, word))

    def _take_steps(self, until_s: float) -> Iterator[PlannedMessage]:
        while self._steps and self._steps[0][0] <= until_s:
            due_s, _, step, word = heapq.heappop(self._steps)
            if step == "correct":
                yield from self._correct(word, due_s)
            elif step == "end_turn":
                yield from self._end_turn(word, due_s)
            elif step == "finalise":
                yield from self._finalise(word.number, due_s)
            else:
                yield from self._finalise(word.follows_final, due_s)
                text = {"show": word.text, "flicker": FLICKER_WORD, "wrong": WRONG_WORD}[step]
                self._write(word, text)
                self._partial.append(word)
                right = word if step == "show" else None
                yield PlannedMessage((self._caption(self._partial),), due_s, right)

    def _correct(self, word: HeardWord, due_s: float) -> Iterator[PlannedMessage]:
        if word.shown and word.shown.text == FLICKER_WORD:
            self._write(word, word.text)
            erased = sum(other.number >= word.number for other in self._partial)
            yield PlannedMessage((self._caption(self._partial),), due_s, right=word, erased=erased)

    def _end_turn(self, word: HeardWord, due_s: float) -> Iterator[PlannedMessage]:
        """With the word's final, which is sent again if it came sooner."""
        if self._partial and self._partial[0].number <= word.number:
            yield from self._finalise(word.number, due_s, ends_turn=True)
        elif sent := [final for number, final in self._finals if number <= word.number]:
            yield PlannedMessage((replace(sent[-1], end_of_turn=True),), due_s)

    def _finalise(
        self, last_number: int, due_s: float, ends_turn: bool = False
    ) -> Iterator[PlannedMessage]:
        done = [word for word in self._partial if word.number <= last_number]
        if not done:
            return
        for word in done:
            yield from self._correct(word, due_s)
        captions = [replace(self._caption(done, final=True), end_of_turn=ends_turn)]
        self._finals.append((done[-1].number, captions[0]))
        self._segment += 1
        del self._partial[: len(done)]
        if self._partial:
            captions.append(self._caption(self._partial))
        yield PlannedMessage(tuple(captions), due_s, finalised=tuple(done))

    def _write(self, word: HeardWord, text: str) -> None:
        stretch = 1 + self._behaviour.timestamp_drift / 60
        start, end = round(word.start * stretch, 6), round(word.end * stretch, 6)
        word.shown = CaptionWord(text, start, end, word.speaker)

    def _caption(self, words: list[HeardWord], final: bool = False) -> Caption:
        shown = tuple([word.shown for word in words if word.shown])
        return Caption(self._segment, " ".join([word.text for word in shown]), final, shown)

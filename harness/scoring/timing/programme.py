"""What was said on a stream, and when: its clips, and their words whose verdicts are open."""

from bisect import bisect_right
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from captionbench.harness.scoring.timing.clip_state import ClipState

_start = attrgetter("start")


class Said(Struct, eq=False, gc=False):
    """A spoken token of a reference, in run time."""

    text: str
    start: float
    end: float
    clip: ClipState
    phrase: int  # in its clip
    ends_phrase: bool

    @property
    def is_scored(self) -> bool:
        """Whether a delay is counted from its end."""
        return self.ends_phrase and self.clip.counts(self.phrase)


class Programme:
    """Words are taken in as their time comes, so a ten-hour clip is aligned as a short one is."""

    def __init__(self) -> None:
        self.clips: list[ClipState] = []  # those without a verdict, in order
        self.said: list[Said] = []
        self._admitting = 0  # the first of `clips` with words still to come
        self._shift_s = 0.0

    def admit(self, until: float) -> None:
        """Take in the words that begin by `until`."""
        while self._admitting < len(self.clips):
            clip = self.clips[self._admitting]
            origin, pace, phrases = clip.start + self._shift_s, clip.pace, clip.phrases
            for number in range(clip.admitted, len(phrases)):
                phrase = phrases[number]
                start, end = origin + phrase.start * pace, origin + phrase.end * pace
                if start > until:
                    clip.admitted = number
                    return
                for text in phrase.tokens:
                    self.said.append(Said(text, start, end, clip, number, False))
                self.said[-1].ends_phrase = True
            clip.admitted = len(phrases)
            self._admitting += 1

    def shift(self, at: float, shift_s: float) -> None:
        """From `at` on, audio is heard `shift_s` after its schedule."""
        self.admit(at)
        change_s = shift_s - self._shift_s
        # A moved word is a new object, which tells an alignment that it has changed.
        for index, word in enumerate(self.said):
            if word.end > at:
                start = word.start + change_s if word.start >= at else word.start
                self.said[index] = replace(word, start=start, end=word.end + change_s)
        self._shift_s = shift_s

    def playing_at(self, at: float) -> int:
        """The number of the open clip that began last by then, or else of the first."""
        return self.clips[max(bisect_right(self.clips, at, key=_start) - 1, 0)].number

    def is_untimed_at(self, at: float) -> bool:
        """Whether the clip then playing has words, and no times for them."""
        clip = self.clip(self.playing_at(at)) if self.clips else None
        return bool(clip and clip.phrases and clip.reference.words is None)

    def clip(self, number: int) -> ClipState:
        return self.clips[max(number - self.clips[0].number, 0)]

    def take_first_clips(self, count: int) -> list[ClipState]:
        taken = self.clips[:count]
        del self.clips[:count]
        self._admitting = max(self._admitting - count, 0)
        return taken

    def speech_after(self, at: float) -> float | None:
        """When the first timed word that has been taken in began, from `at` on."""
        found = None
        for word in reversed(self.said):
            if word.start < at:
                break
            if word.clip.counts(word.phrase):
                found = word.start
        return found

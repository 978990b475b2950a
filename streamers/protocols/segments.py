"""Numbering an endpoint's results as segments."""

import re
from collections import deque
from collections.abc import Hashable, Sequence
from math import inf

from msgspec.structs import replace

from captionbench.harness.captions import Caption, CaptionWord

_REMEMBERED_SEGMENTS = 200  # far more than an endpoint has open, or revises, at once
_REMEMBERED_FINALS = 8
_LARGEST_FIRST_PLACE = 10**6
_PLACES_PER_UNIT = 1000  # a start time in seconds has a fraction
_is_number = re.compile(r"[0-9]{1,12}(\.[0-9]+)?").fullmatch


def ending_turn(caption: Caption) -> Caption:
    return replace(caption, end_of_turn=True)


def sole_speaker(words: Sequence[CaptionWord]) -> str | None:
    speaker = words[0].speaker if words else None
    return None if speaker is None or any(word.speaker != speaker for word in words) else speaker


def words_after(words: Sequence[CaptionWord], until_s: float) -> tuple[CaptionWord, ...]:
    return tuple(word for word in words if _middle_s(word) > until_s)


class CountedSegments:
    """For protocols in which each result replaces the last, until one is final.

    A final may cover less audio than the partial before it, whose last words then return in the
    next partial. Those words stay on the screen meanwhile: taking them down would charge the
    endpoint with flicker and delay that a careful client would never show.
    """

    def __init__(self) -> None:
        self._segment = 0
        self._text = ""
        self._words: tuple[CaptionWord, ...] = ()
        self._carried = False
        self._finals: deque[Caption] = deque(maxlen=_REMEMBERED_FINALS)

    def partial(
        self, text: str, words: tuple[CaptionWord, ...] = (), confidence: float | None = None
    ) -> list[Caption]:
        unchanged = text == self._text
        self._text, self._words, self._carried = text, words, False
        if unchanged:
            return []
        return [Caption(self._segment, text, False, words, sole_speaker(words), confidence)]

    def final(
        self,
        text: str,
        words: tuple[CaptionWord, ...] = (),
        confidence: float | None = None,
        until_s: float = inf,
    ) -> list[Caption]:
        """`until_s` is the end of the audio that this final covers."""
        if words:
            until_s = max(until_s, words[-1].end or 0)
        rest = words_after(self._words, until_s)
        captions = []
        if text:
            captions = [Caption(self._segment, text, True, words, sole_speaker(words), confidence)]
            self._finals += captions
            self._segment += 1
            self._text = ""
        captions += self.partial(" ".join(word.text for word in rest), rest)
        self._carried = bool(rest)
        return captions

    def end_turn(self, until_s: float = inf) -> list[Caption]:
        """The turn ends with the last final that began before `until_s`, which is sent again."""
        finals = self._finals
        at = len(finals) - 1
        while at >= 0 and _start_s(finals[at]) >= until_s:
            at -= 1
        if at < 0 or finals[at].end_of_turn:
            return []
        finals[at] = ending_turn(finals[at])
        return [finals[at]]

    def end_open_turn(self) -> list[Caption]:
        """The turn ends with the final that is still to come."""
        words = self._words
        return [ending_turn(Caption(self._segment, self._text, False, words, sole_speaker(words)))]

    def sound(self, label: str) -> list[Caption]:
        """A segment of its own, ahead of the partial, so that no later result replaces it."""
        captions = [Caption(self._segment, "", True, sounds=(label,))]
        self._segment += 1
        if self._text:
            words = self._words
            captions.append(Caption(self._segment, self._text, False, words, sole_speaker(words)))
        return captions

    def withdraw_carried(self) -> list[Caption]:
        """At the end, take down carried words that the endpoint never sent again."""
        return self.partial("") if self._carried else []


class NamedSegments:
    """For protocols that name their segments, which may finish out of order.

    They stand in the order in which they were first mentioned, unless they are `numbered` by a
    count or a start time. A first number that is very large is taken for an arbitrary id.
    """

    def __init__(self, numbered: bool = False, remembered: int = _REMEMBERED_SEGMENTS) -> None:
        self._remembered = remembered
        self._numbered = numbered
        self._known: dict[Hashable, tuple[int, str]] = {}
        self._count = 0

    def number(self, name: Hashable) -> int:
        if name not in self._known:
            place = _as_number(name) if self._numbered else None
            if not self._known and (place is None or place > _LARGEST_FIRST_PLACE):
                self._numbered, place = False, None
            number = self._count if place is None else round(place * _PLACES_PER_UNIT)
            self._known[name] = (number, "")
            self._count = max(self._count, number + 1)
            if len(self._known) > self._remembered:
                del self._known[next(iter(self._known))]
        return self._known[name][0]

    def update(self, name: Hashable, text: str, *, append: bool) -> tuple[int, str]:
        """The segment's number, and what it now reads."""
        number = self.number(name)
        if append:
            text = self._known[name][1] + text
        self._known[name] = (number, text)
        return number, text.strip()


def _as_number(name: Hashable) -> float | None:
    """Some protocols write their numbers as text."""
    return float(str(name)) if _is_number(str(name)) else None


def _start_s(caption: Caption) -> float:
    return (caption.words[0].start if caption.words else None) or 0.0


def _middle_s(word: CaptionWord) -> float:
    """Word edges move a little from one result to the next, so the middle decides."""
    return -inf if word.start is None or word.end is None else (word.start + word.end) / 2

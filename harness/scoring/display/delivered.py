"""From delivered screens to captions: each word once, from its last character until it leaves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from captionbench.harness.captions import Caption
from captionbench.harness.display import Display, DisplayRow
from captionbench.harness.scoring.display.matching import Match, Words, match, words_in

Message = tuple[float, tuple[Caption, ...]]
# CEA-608 writes "É" as "E", and then puts the accented letter in its place.
_Edit = Literal["backspace", "accent", "other"]

_PASSAGE_WORDS = 48  # then another begins, so that a caption stays short
_BLINK_S = 1.0  # words that are back within this long have not left


@dataclass(eq=False, slots=True)
class DisplayPassage:
    """Words of one speaker that came in a row: one segment of the captions."""

    number: int
    speaker: str | None
    words: list["DisplayWord"] = field(default_factory=list)

    def text(self) -> str:
        return "".join(word.space + word.text for word in self.words).lstrip().replace("\n", " ")

    def is_in_label(self) -> bool:
        marks = (word.text for word in reversed(self.words) if "[" in word.text or "]" in word.text)
        last = next(marks, "")
        return last.rfind("[") > last.rfind("]") and len(self.words) < 2 * _PASSAGE_WORDS


@dataclass(eq=False, slots=True)
class DisplayWord:
    text: str
    space: str  # before it: a blank, a line break or nothing
    passage: DisplayPassage
    shown_at: float  # when its last character came
    row: int | None
    column: int
    left_at: float | None = None
    moves: int = 0
    is_typed: bool = False  # it came, or grew, in a row that was on screen already


@dataclass(frozen=True, slots=True)
class _Place:
    text: str
    space: str
    row: DisplayRow
    column: int


class DisplayWords:
    """Is fed one screen at a time. `passages` is by number, and its reader may take them out."""

    def __init__(self) -> None:
        self.passages: dict[int, DisplayPassage] = {}
        self._latest = DisplayPassage(-1, None)
        self._rows: list[list[DisplayWord]] = []  # of the last screen that had any
        self._cleared_at: float | None = None
        # Captions wait for the next screen, so that a run of backspaces takes a word back once.
        self._held: dict[int, Caption] = {}
        self._held_at = 0.0
        self._edit: _Edit = "other"

    def show(self, display: Display) -> list[Message]:
        at, rows = display.at, [row for row in display.rows if _words(row)]
        old = [word for row in self._rows for word in row]
        if not rows:
            return self._clear(at, old)
        places = [_places(row) for row in rows]
        new = [place for row in places for place in row]
        found = self._match(rows)
        words: list[DisplayWord | None] = [None] * len(new)
        changed = {old[was].passage for was in found.erased}
        for was in found.erased:
            old[was].passage.words.remove(old[was])
        edits: set[_Edit] = {"backspace"} if found.erased else set()
        if len(found.stayed) < len(new):
            edits.add("other")
        _count_moves([(old[was], new[now]) for was, now in found.stayed])
        for was, now in found.stayed:
            word, text = old[was], new[now].text
            words[now] = word
            if self._cleared_at is not None and at - self._cleared_at <= _BLINK_S:
                word.left_at = None
            if text == word.text:
                continue
            edits.add(_edit_of(word, text))
            word.text, word.shown_at, word.is_typed = text, at, True
            changed.add(word.passage)
        for was in set(range(len(old))).difference(was for was, _ in found.stayed):
            _leave(old[was], at)

        self._rows, self._cleared_at = [], None
        goes_on, start = bool(found.stayed), 0
        for row in places:
            kept = words[start : start + len(row)]
            self._rows.append(self._filled(row, kept, at, goes_on, changed))
            goes_on, start = True, start + len(row)
        return self._messages(at, changed, edits.pop() if len(edits) == 1 else "other")

    def release(self, now: float = math.inf) -> list[Message]:
        """The captions that are held back, if by `now` no edit can overtake them."""
        if not self._held or now - self._held_at < _BLINK_S:
            return []
        held, self._held = self._held, {}
        return [(self._held_at, tuple(held.values()))]

    def restart(self, at: float) -> None:
        """The next screen has nothing to do with the last. Release what is held first."""
        for row in self._rows:
            for word in row:
                _leave(word, max(at, word.shown_at))
        self._rows, self._cleared_at, self._edit = [], None, "other"

    def _clear(self, at: float, old: list[DisplayWord]) -> list[Message]:
        if self._cleared_at is not None or not old:
            return []
        if self._edit == "backspace" and len(old) == len(old[0].text) == 1:  # and one more
            old[0].passage.words.remove(old[0])
            self._rows = []
            return self._messages(at, {old[0].passage}, "backspace")
        self._cleared_at = at
        for word in old:
            _leave(word, at)
        return self.release()

    def _match(self, rows: Sequence[DisplayRow]) -> Match:
        old = [tuple(word.text for word in row) for row in self._rows]
        typed = [any(word.is_typed for word in row) for row in self._rows]
        is_carried = any(row.carried for row in rows)
        numbers: list[int] = []  # of the words that may have been there before
        new: list[Words] = []
        count = 0
        for row in rows:
            texts = _words(row)
            if row.carried is not False:
                new.append(texts)
                numbers += range(count, count + len(texts))
            count += len(texts)
        if self._cleared_at is not None and not is_carried and not _rolls_on(old, new):
            return Match([], [])
        stayed, erased = match(old, typed, new, is_carried)
        if self._edit == "backspace" and old and new == old[:-1] and len("".join(old[-1])) == 1:
            erased.append(len(stayed))  # the last backspace of a row
        return Match([(was, numbers[now]) for was, now in stayed], erased)

    def _filled(
        self,
        places: list[_Place],
        kept: list[DisplayWord | None],
        at: float,
        goes_on: bool,
        changed: set[DisplayPassage],
    ) -> list[DisplayWord]:
        """One row's words, with those that are new put into passages."""
        last_kept = max((index for index, word in enumerate(kept) if word), default=-1)
        row = []
        for index, (place, word) in enumerate(zip(places, kept, strict=True)):
            if word is None:
                following = next(filter(None, kept[index:])) if index < last_kept else None
                passage = following.passage if following else self._passage_for(place, goes_on)
                word = DisplayWord(place.text, place.space, passage, at, None, 0)
                word.is_typed = last_kept >= 0
                words = passage.words
                words.insert(words.index(following) if following else len(words), word)
                changed.add(passage)
            word.row, word.column, goes_on = place.row.row, place.column, True
            row.append(word)
        return row

    def _passage_for(self, place: _Place, goes_on: bool) -> DisplayPassage:
        latest = self._latest
        has_room = len(latest.words) < _PASSAGE_WORDS or latest.is_in_label()
        if not (
            latest.number >= 0 and goes_on and has_room and latest.speaker == place.row.speaker
        ):
            latest = self._latest = DisplayPassage(latest.number + 1, place.row.speaker)
        return self.passages.setdefault(latest.number, latest)

    def _messages(self, at: float, changed: set[DisplayPassage], edit: _Edit) -> list[Message]:
        captions = {
            passage.number: Caption(passage.number, passage.text(), True, speaker=passage.speaker)
            for passage in sorted(changed, key=lambda passage: passage.number)
        }
        if not captions:
            return []
        overtakes = edit == "accent" or edit == self._edit == "backspace"
        told = [] if overtakes else self.release()
        self._held_at, self._held, self._edit = at, self._held | captions, edit
        return told


def _words(row: DisplayRow) -> Words:
    return words_in(row.text[: row.stale_from])[0]


def _places(row: DisplayRow) -> list[_Place]:
    places: list[_Place] = []
    end = -1
    for text, start in zip(*words_in(row.text[: row.stale_from]), strict=True):
        space = "\n" if not places else "" if start == end else " "
        places.append(_Place(text, space, row, row.column + start))
        end = start + len(text)
    return places


def _rolls_on(old: Sequence[Words], new: Sequence[Words]) -> bool:
    """Whether, after a blank screen, whole rows are back with more below them."""
    counts = range(1, min(len(old), len(new) - 1) + 1)
    return any(old[-count:] == new[:count] for count in counts)


def _edit_of(word: DisplayWord, text: str) -> _Edit:
    if word.text.startswith(text):
        return "backspace"
    return "accent" if word.row is not None and word.text[:-1] == text[:-1] else "other"


def _leave(word: DisplayWord, at: float) -> None:
    if word.left_at is None:
        word.left_at = at


def _count_moves(stayed: Sequence[tuple[DisplayWord, _Place]]) -> None:
    """When all move by the same number of rows, the screen has only scrolled."""
    scroll = None
    for word, place in stayed:
        rows = 0 if word.row is None or place.row.row is None else place.row.row - word.row
        scroll = rows if scroll is None else scroll
        word.moves += word.text == place.text and (rows != scroll or word.column != place.column)

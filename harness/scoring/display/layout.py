"""Laying an endpoint's text out on a few rows that roll up, as a caption decoder would."""

import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter

from captionbench.harness.scoring.display.settings import screen_size
from captionbench.harness.scoring.text.words import is_unspaced
from captionbench.harness.scoring.timing.segment import SegmentKey, Writing, common_runs
from captionbench.harness.scoring.timing.tokens import Joined, plain

Position = tuple[SegmentKey, int]
_Past = tuple[int, float | None, int]  # a word's `cell`, `left_at` and `moves`

_position, _cell = attrgetter("position"), attrgetter("cell")


@lru_cache(2**12)
def width_of(text: str) -> int:
    """In cells. A Chinese character takes two, and a mark on another letter none."""
    spacing = (each for each in text if unicodedata.category(each) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in spacing)


@lru_cache(2**12)
def _is_wide_script(text: str) -> bool:
    return is_unspaced(text) and width_of(text[0]) == 2


class RollUp:
    """Sets each word's `cell`, `left_at` and `moves`. Cells are numbered on through all rows."""

    def __init__(self, screen: str) -> None:
        self._rows, self.columns = screen_size(screen)
        self._cells = self._rows * self.columns
        self._words: list[Writing] = []  # those that may still change, or are on screen
        self._first_shown = 0
        self._top = 0  # the first cell on screen
        self._forgotten_until: Position = ((-1, 0), 0)

    @property
    def shown(self) -> list[Writing]:
        return self._words[self._first_shown :]

    def top_above(self, end_cell: int) -> int:
        """The first cell of a screen whose last row has text up to there."""
        return max(-(-end_cell // self.columns) - self._rows, 0) * self.columns

    def rewrite(self, at: float | None, changes: Sequence[tuple[Position, list[Writing]]]) -> None:
        """Each segment reads so from that position on. With no time, no viewer is watching."""
        words = self._words
        first, new = changes[0]
        if len(changes) == 1 and words and words[-1].position < first:
            self._append(at, new)
            return
        start = bisect_left(words, max(first, self._forgotten_until), key=_position)
        old = words[start:]
        del words[start:]
        pasts, was_top = [(word.cell, word.left_at, word.moves) for word in old], self._top
        new = self._merged(at, old, changes)
        self._place(new)
        self._roll(start)
        if old and new:
            self._inherit(old, pasts, new, was_top if at is not None else None)
        self._note_leaving(at)

    def forget(self, closed_through: Position) -> None:
        """Let go of words that have left and cannot change, but for a screenful to fall back on."""
        words = self._words
        count = bisect_left(words, self._top - self._cells, key=_cell)
        count = min(count, bisect_left(words, closed_through, key=_position))
        if (count := count - 1) > 0:
            del words[:count]
            self._first_shown -= count
            key, index = words[0].position
            self._forgotten_until = key, index + 1

    def _append(self, at: float | None, new: list[Writing]) -> None:
        start, was_blank = len(self._words), self._words[-1].end_cell <= self._top
        if self._place(new) > self._top + self._cells or was_blank:
            self._roll(start)
            self._note_leaving(at)

    def _note_leaving(self, at: float | None) -> None:
        words = self._words
        first_shown = self._first_shown
        while first_shown < len(words) and (word := words[first_shown]).cell < self._top:
            if word.left_at is None:
                word.left_at = at
            first_shown += 1
        self._first_shown = first_shown

    def _merged(
        self,
        at: float | None,
        old: list[Writing],
        changes: Sequence[tuple[Position, list[Writing]]],
    ) -> list[Writing]:
        first, new = changes[0]
        if len(changes) > 1 or (old and old[-1].position[0] != first[0]):
            stops = dict(position for position, _ in changes)
            kept = (w for w in old if w.position[1] < stops.get(w.position[0], w.position[1] + 1))
            new = sorted([*kept, *(w for _, words in changes for w in words)], key=_position)
        if first < self._forgotten_until:
            too_late = bisect_left(new, self._forgotten_until, key=_position)
            for word in new[:too_late]:
                word.left_at = at
            return new[too_late:]
        return new

    def _place(self, new: list[Writing]) -> int:
        """Gives the cell at which the text then ends."""
        words, columns = self._words, self.columns
        end = words[-1].end_cell if words else 0
        for word in new:
            text = word.text
            if text.isascii():
                width, is_joined = len(text), type(text) is Joined
            else:
                width = width_of(text)
                # Between Chinese characters, a space is only where segments or tokens met.
                meets = bool(words) and _is_wide_script(text) and _is_wide_script(words[-1].text)
                is_joined = meets or type(text) is Joined
            if column := end % columns:
                gap = not is_joined
                end += gap if column + gap + width <= columns else columns - column
            word.cell = end
            word.end_cell = end = end + width
            words.append(word)
        return end

    def _roll(self, changed: int) -> None:
        """Rows that have gone come back only if nothing else would be left on screen."""
        end = self._words[-1].end_cell if self._words else 0
        if end <= self._top:
            self._top = self.top_above(end)
            self._first_shown = bisect_left(self._words, self._top, key=_cell)
            return
        if end > self._top + self._cells:
            self._top = self.top_above(end)
        if changed < self._first_shown:
            self._first_shown = changed

    def _inherit(
        self, old: list[Writing], pasts: list[_Past], new: list[Writing], was_top: int | None
    ) -> None:
        """A word that is written again, as with a comma, has the past of the one that it was."""
        top = self._top
        if pasts[0][1] is not None:
            # One that is reworded out of sight left with the word in whose place it stands.
            for word, (_, left_at, _) in zip(new, pasts, strict=False):
                if word.cell < top and word.left_at is None:
                    word.left_at = left_at
        before, after = [plain(word.text) for word in old], [plain(word.text) for word in new]
        for was, now, size in common_runs(before, after):
            for word in new[now : now + size]:
                cell, word.left_at, word.moves = pasts[was]
                if word.cell != cell and was_top is not None and cell >= was_top:
                    word.moves += word.cell >= top
                was += 1

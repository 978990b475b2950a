"""Typing an endpoint's captions as CEA-608 on CC1, in two rows that roll up. No I/O."""

import textwrap
import unicodedata
from collections import deque
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from captionbench.harness.captions import Caption
from captionbench.harness.cues.delivered.cea608.characters import BASIC, COLUMNS, EXTENDED, SPECIAL

Pair = tuple[int, int]

_BACKSPACE, _ROLL_UP, _RETURN, _LAST_ROW = (0x14, 0x21), (0x14, 0x25), (0x14, 0x2D), (0x14, 0x70)
_BASIC = {letter: code for code, letter in BASIC.items()}
_SPECIAL = {letter: (0x11, 0x30 + place) for place, letter in enumerate(SPECIAL)}
_EXTENDED = {
    letter: (first, 0x20 + place)
    for first, letters in EXTENDED.items()
    for place, letter in enumerate(letters)
}
_FIELD_1, _FIELD_2_PADDING = b"\xfc", b"\xfd\x80\x80"
_MOST_WORDS_MOVED = 16  # by one revision of the rows that have rolled


class RollUpTypist:
    """It mends the row being typed with backspaces. A row that has rolled up stays as it was."""

    def __init__(self) -> None:
        self._segments: dict[int, Caption] = {}  # those that may still be typed
        self._forgotten = -1
        self._words: list[str] = []
        self._rolled = 0  # how many of the words are above the row being typed
        self._row: str | None = None
        self._pairs: deque[Pair] = deque()

    def show(self, captions: Sequence[Caption]) -> None:
        self._segments |= {one.segment: one for one in captions if one.segment > self._forgotten}
        rolled, in_order = self._words[: self._rolled], sorted(self._segments.items())
        self._words = [word for _, caption in in_order for word in _words(caption.text)]
        self._rolled = _end_of(rolled, self._words)
        for number, caption in in_order:
            count = len(_words(caption.text))
            if count > self._rolled or not caption.final:
                break
            del self._segments[number], self._words[:count]
            self._rolled -= count
            self._forgotten = number

    def triplets(self, most_pairs: int) -> bytes:
        """The caption data of the next frame."""
        pairs: list[Pair] = []
        while len(pairs) < most_pairs and (self._pairs or self._plan()):
            pairs.append(self._pairs.popleft())
        sent = (_FIELD_1 + bytes(map(_with_parity, pair)) for pair in pairs or [(0, 0)])
        return b"".join(sent) + _FIELD_2_PADDING

    def _plan(self) -> bool:
        """One step at a time, so that no frames are spent on text that is already revised."""
        coming = self._words[self._rolled : self._rolled + COLUMNS]
        text = " ".join(coming)
        wanted = text if len(text) <= COLUMNS else text[: COLUMNS + 1].rpartition(" ")[0]
        row = self._row
        if (row or "") == text:
            return False
        if row is None or row == wanted:
            self._rolled += len((row or "").split())
            self._control(_ROLL_UP, _RETURN, _LAST_ROW)
            self._row = ""
        elif wanted.startswith(row):
            self._row = row + self._type(wanted[len(row) :])
        else:
            self._control(_BACKSPACE)
            self._row = row[:-1]
        return True

    def _type(self, text: str) -> str:
        """As much of it as one step carries."""
        first, second = text[0], text[1:2]
        if first in _BASIC:
            self._pairs.append((_BASIC[first], _BASIC.get(second, 0)))
            return first + second * (second in _BASIC)
        if first in _SPECIAL:
            self._control(_SPECIAL[first])
        else:
            self._pairs.append((_BASIC[_plain(first)], 0))  # which the next pair replaces
            self._control(_EXTENDED[first])
        return first

    def _control(self, *pairs: Pair) -> None:
        self._pairs += [pair for pair in pairs for _ in range(2)]


def _words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFC", " ".join(text.split())).replace("’", "'")
    typed = "".join(
        one if one in _BASIC or one in _SPECIAL or one in _EXTENDED else _plain(one)
        for one in letters
    )
    return [
        piece
        for word in typed.split()
        for piece in (textwrap.wrap(word, COLUMNS) if len(word) > COLUMNS else [word])
    ]


def _plain(letter: str) -> str:
    base = unicodedata.normalize("NFKD", letter)[0]
    return base if base in _BASIC else "?"


def _end_of(rolled: list[str], words: list[str]) -> int:
    """How many of `words` take the place of `rolled`."""
    count = len(rolled)
    if words[:count] == rolled:
        return count
    last = min(count + _MOST_WORDS_MOVED, len(words))
    ends = range(max(min(count - _MOST_WORDS_MOVED, last), 0), last + 1)
    return min(ends, key=lambda end: (Levenshtein.distance(rolled, words[:end]), abs(end - count)))


def _with_parity(code: int) -> int:
    return code | (code.bit_count() % 2 == 0) << 7

"""Text that a platform shows as it comes, which may run for hours with no line break."""

import re
from collections import deque

from captionbench.harness.captions import Caption

_PIECES = re.compile(r"\r\n|[\s\b]|[^\s\b]{1,200}")
_SEGMENT_CHARACTERS = 200  # then another begins at the next space, so a caption stays short
_LONGEST_SEGMENT = 400  # for scripts that have no spaces
_SEGMENTS_KEPT = 20  # for backspaces to reach


class RunningText:
    """Every caption is final, since a platform has no partials. A backspace may still undo it."""

    def __init__(self) -> None:
        self._segments = deque([""], maxlen=_SEGMENTS_KEPT)
        self._last = 0
        self._unshown: dict[int, str] = {}

    def add(self, text: str) -> list[Caption]:
        """Backspaces wait for the text that follows, so that they take a word back once."""
        for piece in _PIECES.findall(text):
            if piece == "\b":
                self._take_back()
            else:
                self._append(piece)
        return self.release() if text.strip("\b") else []

    def release(self) -> list[Caption]:
        unshown, self._unshown = sorted(self._unshown.items()), {}
        return [Caption(number, text.strip(), final=True) for number, text in unshown]

    def _append(self, piece: str) -> None:
        before = self._segments[-1]
        is_full = len(before) >= (_SEGMENT_CHARACTERS if before[-1:] == " " else _LONGEST_SEGMENT)
        if is_full or before.endswith(("\r", "\n")):
            self._segments.append("")
            self._last += 1
        self._segments[-1] += piece
        if not piece.isspace():
            self._unshown[self._last] = self._segments[-1]

    def _take_back(self) -> None:
        if not self._segments[-1] and len(self._segments) > 1:
            self._segments.pop()
            self._last -= 1
        before = self._segments[-1]
        self._segments[-1] = before[:-1]
        if before[-1:].strip():
            self._unshown[self._last] = before[:-1]

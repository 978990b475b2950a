"""Captions from a feed of plain text, read as a terminal would show it."""

import codecs
import re

from captionbench.harness.captions import Caption

_PIECES = re.compile(r"[\n\r\b]|[^\n\r\b]+")


class TypedText:
    """A line is a segment: partial while it grows, and final at its newline.

    After a carriage return the line is written anew, and a backspace takes one character back.
    """

    def __init__(self) -> None:
        self._decode = codecs.getincrementaldecoder("utf-8-sig")(errors="replace").decode
        self._segment = 0
        self._line = ""
        self._returned = False

    def captions(self, data: bytes) -> list[Caption]:
        finals, before = [], self._line
        for piece in _PIECES.findall(self._decode(data)):
            if piece == "\n":
                finals.append(Caption(self._segment, self._line, final=True))
                self._segment += 1
                self._line = before = ""
            elif piece == "\b":
                self._line = self._line[:-1]
            elif piece != "\r":
                self._line = piece if self._returned else self._line + piece
            self._returned = piece == "\r"
        return finals if self._line == before else [*finals, Caption(self._segment, self._line)]

    def __len__(self) -> int:
        return len(self._line)

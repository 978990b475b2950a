"""The screen of one CEA-608 channel, drawn as its bytes come, after 47 CFR 79.101. No I/O."""

from enum import IntEnum
from typing import Literal

from captionbench.harness.cues.delivered.cea608.characters import BASIC, COLUMNS, EXTENDED, SPECIAL
from captionbench.harness.cues.delivered.cea608.pop_on import PopOnRestating
from captionbench.harness.display import Display, DisplayRow

CHANNELS = ("CC1", "CC2", "CC3", "CC4")
# Real files often run past the last column. Their text is kept, up to a bound, and counted.
_KEPT_COLUMNS = 128
# Where frames do not come 30 a second, padding falls between a control and its repeat.
MOST_PADS_IN_A_REPEAT = 2
_LAST_ROW = 14
# By the low bits of an address's first byte. Its second byte may ask for the row below.
_ADDRESSED_ROWS = (10, 0, 2, 11, 13, 4, 6, 8)
_VALID = 0x04

_Memory = dict[int, list[str]]


class _Command(IntEnum):
    POP_ON = 0x20
    BACKSPACE = 0x21
    DELETE_TO_END = 0x24
    ROLL_UP_2 = 0x25
    ROLL_UP_3 = 0x26
    ROLL_UP_4 = 0x27
    FLASH = 0x28
    PAINT_ON = 0x29
    RESTART_TEXT = 0x2A
    RESUME_TEXT = 0x2B
    ERASE_SHOWN = 0x2C
    RETURN = 0x2D
    ERASE_HIDDEN = 0x2E
    SWAP = 0x2F


class Cea608Decoder:
    """Feed it the caption data of each frame, in the order in which the frames are shown."""

    def __init__(self, channel: str = "CC1") -> None:
        self._channels = {name: _Cea608Channel() for name in CHANNELS}
        both = list(self._channels.values())
        self._fields = (_Cea608Field(both[:2], False), _Cea608Field(both[2:], True))
        self._wanted = self._channels[channel]
        self._rows: tuple[DisplayRow, ...] = ()
        self._restating = PopOnRestating()
        self.has_708 = False

    @property
    def channels_in_use(self) -> list[str]:
        return [name for name, channel in self._channels.items() if channel.has_text]

    @property
    def past_the_edge(self) -> int:
        """Characters beyond the last column, which a television would not show."""
        return self._wanted.past_the_edge

    def feed(self, at: float, triplets: bytes) -> Display | None:
        """The screen, if these bytes changed it. A triplet is a byte of flags and then a pair."""
        for index in range(0, len(triplets) - 2, 3):
            flags = triplets[index]
            if not flags & _VALID:
                continue
            # Parity is not checked: files are often written without it.
            first, second = triplets[index + 1] & 0x7F, triplets[index + 2] & 0x7F
            if flags & 3 < 2:
                self._fields[flags & 3].take(first, second)
            elif flags & 3 == 3 and second:  # a packet starts, and is for some service
                self.has_708 = True
        if not self._wanted.is_touched:
            return None
        self._wanted.is_touched = False
        before, self._rows = self._rows, self._wanted.rows()
        is_new, self._wanted.is_swapped = self._wanted.is_swapped, False
        if self._rows == before and not (is_new and self._rows):
            return None
        return self._restating.mark(Display(at, self._rows), is_new)


class _Cea608Field:
    """Two channels share a field. Text belongs to the one that the last control named."""

    def __init__(self, channels: list["_Cea608Channel"], carries_xds: bool) -> None:
        self._channels = channels
        self._carries_xds = carries_xds
        self._current: _Cea608Channel | None = None
        self._may_repeat: tuple[int, int] | None = None
        self._pads = 0

    def take(self, first: int, second: int) -> None:
        if not (first or second):
            self._pads += 1
            return
        is_repeat = (first, second) == self._may_repeat and self._pads <= MOST_PADS_IN_A_REPEAT
        self._may_repeat, self._pads = None, 0
        if is_repeat:
            return
        if 0x10 <= first < 0x20:
            if second >= 0x20:
                self._may_repeat = (first, second)
                self._current = self._channels[first >> 3 & 1]
                self._current.control(first & 0x17, second)
        elif 0 < first < 0x10 and self._carries_xds:
            self._current = None
        elif self._current:
            for code in (first, second):
                if code >= 0x20:
                    self._current.write(BASIC[code])


class _Cea608Channel:
    def __init__(self) -> None:
        self._shown: _Memory = {}
        self._hidden: _Memory = {}
        # Unknown to one who joins late, until the next command.
        self._mode: Literal["pop-on", "roll-up", "paint-on"] | None = None
        self._is_text_service = False
        self._depth = 2
        self._row = _LAST_ROW
        self._column = 0  # one past the last once the row is full
        self._stale_from: dict[int, int] = {}  # by row, the column up to which it is painted anew
        self.is_touched = False
        self.is_swapped = False
        self.has_text = False
        self.past_the_edge = 0

    def rows(self) -> tuple[DisplayRow, ...]:
        rows = []
        for row, cells in sorted(self._shown.items()):
            line = "".join(cells).rstrip()
            if text := line.lstrip():
                column, stale = len(line) - len(text), self._stale_from.get(row, len(line))
                stale_from = max(stale - column, 0) if stale < len(line) else None
                rows.append(DisplayRow(text, row, column, stale_from=stale_from))
        return tuple(rows)

    def write(self, character: str) -> None:
        if not self._is_captioning:
            return
        cells, column = self._cells(), min(self._column, _KEPT_COLUMNS - 1)
        self.past_the_edge += column >= COLUMNS and character != " "
        self.has_text |= character != " "
        if self._mode == "paint-on" and (cells[column] != " " or self._row in self._stale_from):
            self._stale_from[self._row] = column + 1
        cells[column] = character
        self._column = column + 1

    def control(self, first: int, second: int) -> None:
        if first in (0x14, 0x15) and second < 0x30:
            self._command(second)
        elif not self._is_captioning:
            return
        elif second >= 0x40:
            row = _ADDRESSED_ROWS[first & 7] + (second >= 0x60 and first != 0x10)
            self._move_to(row, column=(second & 0x0E) * 2 if second & 0x10 else 0)
        elif first == 0x11:  # a change of colour or style takes a cell
            self.write(SPECIAL[second - 0x30] if second >= 0x30 else " ")
        elif first in EXTENDED:
            self._backspace()
            self.write(EXTENDED[first][second - 0x20])
        elif first == 0x17 and 0x21 <= second <= 0x23:
            self._column = min(self._column + second - 0x20, max(self._column, COLUMNS - 1))

    @property
    def _is_captioning(self) -> bool:
        return self._mode is not None and not self._is_text_service

    def _command(self, code: int) -> None:
        self.is_touched = True
        match code:
            case _Command.POP_ON:
                self._mode, self._is_text_service = "pop-on", False
            case _Command.PAINT_ON:
                self._mode, self._is_text_service = "paint-on", False
            case _Command.ROLL_UP_2 | _Command.ROLL_UP_3 | _Command.ROLL_UP_4:
                self._roll_up_in(code - _Command.ROLL_UP_2 + 2)
            case _Command.RESTART_TEXT | _Command.RESUME_TEXT:
                self._is_text_service = True
            case _Command.ERASE_SHOWN:
                self._shown, self._stale_from = {}, {}
            case _Command.ERASE_HIDDEN:
                self._hidden = {}
                self._mode = self._mode or "pop-on"  # some encoders never say so
            case _Command.SWAP:
                self._shown, self._hidden = self._hidden, self._shown
                self._stale_from, self.is_swapped = {}, True
                self._mode, self._is_text_service = "pop-on", False
            case _ if not self._is_captioning:
                pass
            case _Command.BACKSPACE:
                self._backspace()
            case _Command.DELETE_TO_END:
                self._cells()[self._column :] = " " * (_KEPT_COLUMNS - self._column)
            case _Command.FLASH:
                self.write(" ")
            case _Command.RETURN if self._mode == "roll-up":
                self._shift_window(-1)
                self._column = 0

    def _roll_up_in(self, depth: int) -> None:
        if self._mode != "roll-up":
            self._shown, self._hidden, self._row, self._column = {}, {}, _LAST_ROW, 0
            self._stale_from = {}
        self._mode, self._is_text_service, self._depth = "roll-up", False, depth
        self._move_to(self._row, self._column)

    def _move_to(self, row: int, column: int) -> None:
        before, self._row, self._column = self._row, row, column
        if self._mode == "roll-up":
            self._row = max(row, self._depth - 1)
            self._shift_window(self._row - before)

    def _shift_window(self, down: int) -> None:
        window = range(self._row - self._depth + 1, self._row + 1)
        moved = {row + down: cells for row, cells in self._shown.items()}
        self._shown = {row: cells for row, cells in moved.items() if row in window}
        self.is_touched = True

    def _backspace(self) -> None:
        if self._column:
            self._column -= 1
            self._cells()[self._column] = " "

    def _cells(self) -> list[str]:
        """The cursor's row, about to be changed."""
        memory = self._hidden if self._mode == "pop-on" else self._shown
        self.is_touched |= memory is self._shown
        return memory.setdefault(self._row, [" "] * _KEPT_COLUMNS)

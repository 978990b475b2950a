"""EBU-TT Live: a numbered sequence of TTML documents, each of which replaces the last. No I/O."""

import math
from xml.etree.ElementTree import Element

from captionbench.harness.cues.delivered.ttml import TT, parse_ttml, ttml_displays
from captionbench.harness.display import Display
from captionbench.harness.options import read_seconds

_PARAMETER = "{urn:ebu:tt:parameters}"
_CONTROL_MESSAGE = "urn:ebu:tt:livemessage"
_PLACE = "an EBU-TT Live document"


class DocumentSequence:
    """Its screens are on the caller's clock. A document's first screen is due on arrival.

    A sender's own times are on a clock that we do not share, so only the differences
    between its paragraphs' times are used.
    """

    def __init__(self) -> None:
        self.pending: list[Display] = []
        self.has_times = False
        self._name: str | None = None
        self._number = -1
        self._offset_s = 0.0  # from the last document's times to the caller's

    def add(self, document: str, now: float) -> None:
        """Raises `InputError`."""
        if _CONTROL_MESSAGE in document and TT[1:-1] not in document:
            return
        root = parse_ttml(document, _PLACE)
        name, number = (root.get(f"{_PARAMETER}sequence{n}") for n in ("Identifier", "Number"))
        if number and number.isdecimal() and len(number) < 19:
            if name == self._name and int(number) <= self._number:
                return
            self._name, self._number = name, int(number)
        self.has_times |= any(element.get("begin") for element in root.iter())
        displays = _screens(root)
        begin_s = displays[0].at
        # A document that is sent ahead leaves the last one to run until it begins.
        until = begin_s + self._offset_s if begin_s else -math.inf
        self.pending = [Display(now, d.rows) for d in self.pending if d.rows and d.at < until]
        self._offset_s = now - begin_s
        self.pending += [Display(d.at + self._offset_s, d.rows) for d in displays]

    def due(self, now: float) -> list[Display]:
        count = sum(display.at <= now + 0.001 for display in self.pending)  # timers may run early
        due, self.pending = self.pending[:count], self.pending[count:]
        return due


def _screens(root: Element) -> list[Display]:
    # Subito's spans bear the times at which rows were said, and may end before they begin.
    for span in root.iter(f"{TT}span"):
        for name in ("begin", "end", "dur"):
            span.attrib.pop(name, None)
    body = root.find(f"{TT}body")
    length = None if body is None else body.attrib.pop("dur", None)
    displays = ttml_displays(root, _PLACE) or [Display(0)]
    if not length:
        return displays
    end_s = displays[0].at + _seconds(length)  # here, it counts from when the document is shown
    return [*(display for display in displays if display.at < end_s), Display(end_s)]


def _seconds(length: str) -> float:
    is_clock = length.count(":") == 2
    return read_seconds("{}h{}m{}s".format(*length.split(":")) if is_clock else length, _PLACE)

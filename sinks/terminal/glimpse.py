"""The little of a log that a terminal shows: the first lane's captions, and what went wrong."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from captionbench.harness.captions import Caption
from captionbench.harness.plain_text import one_line
from captionbench.harness.run.info import CLEAN
from captionbench.harness.run.records import (
    CaptionsShown,
    Connected,
    Failure,
    LanePaused,
    Noted,
    Record,
    RowsShown,
    StoodStill,
    StreamEnded,
    StreamOpened,
    Transcribed,
)

CHARACTERS_KEPT = 1_000
_SEGMENTS_KEPT = 12
_WARNING_CHARACTERS = 60

LineKind = Literal["caption", "clip", "warning"]


class Line(NamedTuple):
    at: float
    kind: LineKind
    text: str
    trouble: tuple[str, str] | None = None  # a warning's endpoint and kind


@dataclass
class Pane:
    """What one endpoint's first lane shows."""

    title: str
    stream: str
    segments: dict[int, Caption] = field(default_factory=dict)
    has_rows: bool = False


class Glimpse(NamedTuple):
    now: float
    open_streams: int
    failures: int
    panes: list[Pane]


class Glimpser:
    def __init__(self, say: Callable[[Line], None]) -> None:
        self._say = say
        self._now = 0.0
        self._screens: dict[str, Pane] = {}
        self._endpoint_of: dict[str, str] = {}  # of each open stream
        self._failures = 0

    def glimpse(self) -> Glimpse:
        playing = [pane for pane in self._screens.values() if pane.stream in self._endpoint_of]
        return Glimpse(self._now, len(self._endpoint_of), self._failures, playing)

    def record(self, record: Record) -> None:
        self._now = max(self._now, record.at)
        match record:
            case CaptionsShown():
                self._show(record)
            case RowsShown():
                self._show_rows(record)
            case StreamOpened(stream=stream, endpoint=endpoint, condition=condition):
                self._endpoint_of[stream] = endpoint
                if record.lane == 0:
                    title = endpoint if condition == CLEAN else f"{endpoint}, {condition}"
                    self._screens[endpoint] = Pane(one_line(title), stream)
            case Connected(stream=stream) if screen := self._screen_of(stream):
                screen.segments.clear()
            case StreamEnded(stream=stream):
                if (screen := self._screen_of(stream)) and screen.has_rows:
                    self._show_rows(RowsShown(record.at, stream))
                del self._endpoint_of[stream]
            case Failure(stream=stream):
                self._failures += 1
                self._warn(self._endpoint_of[stream], record.kind, record.message)
            case LanePaused(why="key_refused"):
                self._warn(record.endpoint, record.why, f"the key is refused: {record.message}")
            case StoodStill(length_s=length_s, asleep_s=asleep_s):
                self._warn("captionbench", "frozen", f"stood still for {length_s + asleep_s:.1f} s")
            case Noted(stream=stream, note=note) if note.kind == "warning":
                # Each kind of trouble is told, and one that differs only in its numbers is held.
                kind = "".join(filter(str.isalpha, note.message[:_WARNING_CHARACTERS]))
                self._warn(self._endpoint_of[stream], kind, note.message)
            case Transcribed(endpoint=endpoint, prediction=prediction):
                self._line("clip", f"{endpoint}: {record.failure or prediction.text}")

    def _screen_of(self, stream: str) -> Pane | None:
        screen = self._screens.get(self._endpoint_of[stream])
        return screen if screen and screen.stream == stream else None

    def _show(self, record: CaptionsShown) -> None:
        screen = self._screen_of(record.stream)
        if screen is None:
            return
        for caption in record.captions:
            before = screen.segments.get(caption.segment)
            screen.segments[caption.segment] = caption
            repeated = before and (before.text, before.final) == (caption.text, caption.final)
            if caption.text.strip() and not repeated:
                unsettled = "" if caption.final else " ..."
                self._line("caption", f"{screen.title}: {caption.text}{unsettled}")
        for segment in sorted(screen.segments)[:-_SEGMENTS_KEPT]:
            del screen.segments[segment]

    def _show_rows(self, record: RowsShown) -> None:
        """As lines, a row is printed once it has left or moved up, and so is whole."""
        if screen := self._screen_of(record.stream):
            texts = [text for row in record.rows if (text := row.text.strip())]
            screen.has_rows = True
            before = [caption.text for caption in screen.segments.values()]
            screen.segments = {at: Caption(at, text, True) for at, text in enumerate(texts)}
            if before:
                last, size = before[-1], min(len(before[-1]), len(texts[-1]) if texts else 0)
                if not size or texts[-1][: size - 1] != last[: size - 1] or last in texts[:-1]:
                    self._line("caption", f"{screen.title}: {last}")

    def _warn(self, endpoint: str, kind: str, message: str) -> None:
        self._line("warning", f"{endpoint}: {message}", (endpoint, kind))

    def _line(self, kind: LineKind, text: str, trouble: tuple[str, str] | None = None) -> None:
        self._say(Line(self._now, kind, text[:CHARACTERS_KEPT], trouble))

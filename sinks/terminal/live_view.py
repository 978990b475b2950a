"""Captions as they change: a live screen on a terminal, and plain lines anywhere else."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from captionbench.harness.captions import Caption
from captionbench.harness.plain_text import counted, one_line
from captionbench.harness.run.info import CLEAN, RunInfo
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

_LINES = 3
_SEGMENTS_KEPT = 12
_CHARACTERS_KEPT = 1_000
_WARNING_CHARACTERS = 60
_STATUS_EVERY_S = 60
_REPEAT_WARNING_AFTER_S = 60


@dataclass
class _Pane:
    """What one endpoint's first lane shows."""

    title: str
    stream: str
    segments: dict[int, Caption] = field(default_factory=dict)
    has_rows: bool = False


class LiveView:
    def __init__(self, console: Console, info: RunInfo) -> None:
        self._console = console
        self._info = info
        self._now = 0.0
        self._status_at = 0.0
        self._screens: dict[str, _Pane] = {}
        self._endpoint_of: dict[str, str] = {}  # of each open stream
        self._failures: Counter[str] = Counter()
        self._warned_at: dict[tuple[str, str], float] = {}
        self._live = Live(console=console, auto_refresh=False, transient=True)
        if console.is_interactive and not console.quiet:
            self._live.start()
        # The captions of a soak or a long recording would fill a log file.
        is_long = info.soak or any(each.route == "watched" for each in info.endpoints)
        self._prints_lines = not self._live.is_started and not is_long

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
                    self._screens[endpoint] = _Pane(one_line(title), stream)
            case Connected(stream=stream) if screen := self._screen_of(stream):
                screen.segments.clear()
            case StreamEnded(stream=stream):
                if (screen := self._screen_of(stream)) and screen.has_rows:
                    self._show_rows(RowsShown(record.at, stream))
                del self._endpoint_of[stream]
            case Failure(stream=stream):
                self._failures[self._endpoint_of[stream]] += 1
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
                self._print(f"{endpoint}: {record.failure or prediction.text}")

    def refresh(self) -> None:
        if self._live.is_started:
            self._live.update(self._drawn(), refresh=True)
        elif self._info.soak and self._now >= self._status_at + _STATUS_EVERY_S:
            self._status_at = self._now
            self._print(self._status())

    def close(self) -> None:
        self._live.stop()

    def _screen_of(self, stream: str) -> _Pane | None:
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
            if self._prints_lines and caption.text.strip() and not repeated:
                self._print(f"{screen.title}: {caption.text}{'' if caption.final else ' ...'}")
        for segment in sorted(screen.segments)[:-_SEGMENTS_KEPT]:
            del screen.segments[segment]

    def _show_rows(self, record: RowsShown) -> None:
        """As lines, a row is printed once it has left or moved up, and so is whole."""
        if screen := self._screen_of(record.stream):
            texts = [text for row in record.rows if (text := row.text.strip())]
            screen.has_rows = True
            before = [caption.text for caption in screen.segments.values()]
            screen.segments = {at: Caption(at, text, True) for at, text in enumerate(texts)}
            if before and self._prints_lines:
                last, size = before[-1], min(len(before[-1]), len(texts[-1]) if texts else 0)
                if not size or texts[-1][: size - 1] != last[: size - 1] or last in texts[:-1]:
                    self._print(f"{screen.title}: {last}")

    def _warn(self, endpoint: str, kind: str, message: str) -> None:
        if self._now >= self._warned_at.get((endpoint, kind), 0):
            self._warned_at = {key: at for key, at in self._warned_at.items() if at > self._now}
            self._warned_at[endpoint, kind] = self._now + _REPEAT_WARNING_AFTER_S
            self._print(f"{endpoint}: {message}", style="yellow")

    def _print(self, line: str, style: str = "") -> None:
        text = Text(f"{self._now:6.1f} s  {one_line(line[:_CHARACTERS_KEPT])}", style)
        self._console.print(text, soft_wrap=True)

    def _status(self) -> str:
        status = f"{counted(len(self._endpoint_of), 'stream')} open"
        failures = self._failures.total()
        return f"{status}, {counted(failures, 'failure')}" if failures else status

    def _drawn(self) -> RenderableType:
        planned_s = self._info.planned_s
        of = f" of about {timedelta(seconds=round(planned_s))}" if planned_s else ""
        progress = Table.grid(padding=(0, 1), expand=True)
        progress.add_column(ratio=1)
        progress.add_row(
            ProgressBar(total=planned_s, completed=self._now),
            Text(f"{timedelta(seconds=int(self._now))}{of}, {self._status()}"),
        )
        playing = [s for s in self._screens.values() if s.stream in self._endpoint_of]
        # The margin is for an echoed ^C, which would otherwise wrap and leave a line behind.
        return Group(*map(self._panel, playing), Padding(progress, (0, 3, 0, 0)))

    def _panel(self, screen: _Pane) -> Panel:
        text = Text(" ").join(
            Text(one_line(caption.text[-_CHARACTERS_KEPT:]), "" if caption.final else "italic cyan")
            for _, caption in sorted(screen.segments.items())
            if caption.text
        )
        lines = text.wrap(self._console, max(self._console.width - 4, 10))[-_LINES:]
        title = Text(screen.title)
        return Panel(Text("\n").join(lines), title=title, title_align="left", height=_LINES + 2)

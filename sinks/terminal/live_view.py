"""Captions as they change: a live screen on a terminal, and plain lines anywhere else."""

from datetime import timedelta

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from captionbench.harness.plain_text import counted, one_line
from captionbench.harness.run.info import RunInfo
from captionbench.harness.run.records import Record
from captionbench.sinks.terminal.glimpse import CHARACTERS_KEPT, Glimpse, Glimpser, Line, Pane

_LINES = 3
_STATUS_EVERY_S = 60
_REPEAT_WARNING_AFTER_S = 60


class LiveView:
    def __init__(self, console: Console, info: RunInfo) -> None:
        self._console = console
        self._info = info
        self._status_at = 0.0
        self._glimpser = Glimpser(self.say)
        self.of_workers: dict[str, Glimpse] = {}  # whose records are read elsewhere
        self._warned_at: dict[tuple[str, str], float] = {}
        self._live = Live(console=console, auto_refresh=False, transient=True)
        if console.is_interactive and not console.quiet:
            self._live.start()
        # The captions of a soak or a long recording would fill a log file.
        is_long = info.soak or any(each.route == "watched" for each in info.endpoints)
        self._prints_lines = not self._live.is_started and not is_long

    def record(self, record: Record) -> None:
        self._glimpser.record(record)

    def say(self, line: Line) -> None:
        if line.trouble is None:
            if self._prints_lines or line.kind != "caption":
                self._print(line.at, line.text)
        elif line.at >= self._warned_at.get(line.trouble, 0):
            self._warned_at = {key: at for key, at in self._warned_at.items() if at > line.at}
            self._warned_at[line.trouble] = line.at + _REPEAT_WARNING_AFTER_S
            self._print(line.at, line.text, style="yellow")

    def refresh(self) -> None:
        parts = [self._glimpser.glimpse(), *self.of_workers.values()]
        whole = Glimpse(
            max(part.now for part in parts),
            sum(part.open_streams for part in parts),
            sum(part.failures for part in parts),
            [pane for part in parts for pane in part.panes],
        )
        if self._live.is_started:
            self._live.update(self._drawn(whole), refresh=True)
        elif self._info.soak and whole.now >= self._status_at + _STATUS_EVERY_S:
            self._status_at = whole.now
            self._print(whole.now, _status(whole))

    def close(self) -> None:
        self._live.stop()

    def _print(self, at: float, line: str, style: str = "") -> None:
        self._console.print(Text(f"{at:6.1f} s  {one_line(line)}", style), soft_wrap=True)

    def _drawn(self, run: Glimpse) -> RenderableType:
        planned_s = self._info.planned_s
        of = f" of about {timedelta(seconds=round(planned_s))}" if planned_s else ""
        progress = Table.grid(padding=(0, 1), expand=True)
        progress.add_column(ratio=1)
        progress.add_row(
            ProgressBar(total=planned_s, completed=run.now),
            Text(f"{timedelta(seconds=int(run.now))}{of}, {_status(run)}"),
        )
        # The margin is for an echoed ^C, which would otherwise wrap and leave a line behind.
        return Group(*map(self._panel, run.panes), Padding(progress, (0, 3, 0, 0)))

    def _panel(self, screen: Pane) -> Panel:
        text = Text(" ").join(
            Text(one_line(caption.text[-CHARACTERS_KEPT:]), "" if caption.final else "italic cyan")
            for _, caption in sorted(screen.segments.items())
            if caption.text
        )
        lines = text.wrap(self._console, max(self._console.width - 4, 10))[-_LINES:]
        title = Text(screen.title)
        return Panel(Text("\n").join(lines), title=title, title_align="left", height=_LINES + 2)


def _status(run: Glimpse) -> str:
    status = f"{counted(run.open_streams, 'stream')} open"
    return f"{status}, {counted(run.failures, 'failure')}" if run.failures else status

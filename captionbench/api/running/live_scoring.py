"""The scorer's process. It follows the log on disk, so it sees just what `score` will see."""

import asyncio
import gc
import itertools
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Self

import msgspec
from rich.console import Console

from captionbench.harness.errors import HarnessError
from captionbench.harness.machine.child import Child, ChildDied, Parent, leave_first_core
from captionbench.harness.machine.durable import write_durably
from captionbench.harness.run.folder import RunFolder, to_json
from captionbench.harness.run.log import LogReader
from captionbench.harness.run.records import Record
from captionbench.harness.scoring.fold import Fold
from captionbench.harness.scoring.summary import Summary
from captionbench.harness.scoring.verdicts import ClipVerdict
from captionbench.sinks.prometheus.page import MetricsPage, Totals
from captionbench.sinks.terminal.live_view import LiveView

_POLL_S = 0.1
# A snapshot looks at every stream, so with many they are taken less often.
_METRICS_S = (1.0, 3.0)
_METRICS_CPU_SHARE = 0.01
_BATCH_RECORDS = 5_000
_RESTARTS = 3
_FINISH = "finish"


@dataclass(frozen=True)
class LiveSinks:
    show: bool = False
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = None


@dataclass(frozen=True)
class Scored:
    summary: Summary
    unwritten: str | None = None  # why the summary is not in the folder


class LiveScorer:
    """If its process dies, another reads the log from the start, and nothing is lost."""

    def __init__(self, folder: RunFolder, sinks: LiveSinks) -> None:
        self._folders = [folder]  # that are not finished, the oldest first
        self._sinks = sinks
        self._counted: Totals = {}  # in the folders that are
        self._finishing = False
        self._child: Child | None = None
        self._scored: asyncio.Task[Scored] | None = None

    async def __aenter__(self) -> Self:
        await self._start()
        self._scored = asyncio.create_task(self._wait())
        return self

    async def __aexit__(self, *_error: object) -> None:
        assert self._child and self._scored
        self._scored.cancel()
        await self._child.close()

    @property
    def has_failed(self) -> bool:
        """Then `finish` says why."""
        return bool(self._scored and self._scored.done())

    def follow(self, folder: RunFolder) -> None:
        """A service's next one. The metrics go on from where they are."""
        assert self._child
        self._folders.append(folder)
        self._child.send(folder)

    async def finish(self) -> Scored:
        """The oldest folder, whose log is whole."""
        assert self._child and self._scored
        self._finishing = True
        self._child.send(_FINISH)
        scored = await self._scored
        if self._folders:
            self._scored = asyncio.create_task(self._wait())
        return scored

    async def _start(self) -> None:
        self._child = await Child.start("the scorer", _follow, self._sinks)
        self._child.send((self._folders, self._counted))
        if self._finishing:
            self._child.send(_FINISH)
        leave_first_core(self._child.pid)
        await self._child.receive()

    async def _wait(self) -> Scored:
        for restart in range(_RESTARTS + 1):
            try:
                if restart:
                    await self._start()
                assert self._child
                finished: tuple[Scored, Totals] = await self._child.receive()
                scored, self._counted = finished
                self._finishing = False
                del self._folders[0]
                return scored
            except ChildDied as error:
                cause = error
        raise HarnessError(f"{cause}; the log is whole: captionbench score {self._folders[0].path}")


class _Predictions:
    """Writes each clip's first playing, so that `score REFERENCES PREDICTIONS` reads it back."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._lines: dict[tuple[str, str], dict[str, bytes]] = {}

    def add(self, clip: ClipVerdict) -> None:
        lines = self._lines.setdefault((clip.endpoint, clip.condition), {})
        prediction = clip.captioned.prediction
        if prediction.id not in lines:
            lines[prediction.id] = msgspec.json.encode(prediction) + b"\n"

    def write(self) -> None:
        for (endpoint, condition), lines in self._lines.items():
            path = self._folder.predictions_file(endpoint, condition)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"".join(lines.values()))


class _FollowedRun:
    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.info = info = folder.read_info()
        self.reader = LogReader(folder.log)
        self._predictions = _Predictions(folder)
        is_watch = any(each.route == "watched" for each in info.endpoints)  # its clips never end
        self.fold = Fold(
            info, folder.read_references(), None if is_watch else self._predictions.add
        )

    def finish(self) -> Scored:
        folder = self.folder
        self.fold.finish()
        summary = self.fold.summary()
        try:
            write_durably(folder.summary_file, to_json(summary))
            self._predictions.write()
            MetricsPage(self.fold, self.info, "", None).write(folder.metrics_file)
        except OSError as error:
            return Scored(summary, f"{folder.path}: cannot write the results ({error.strerror})")
        return Scored(summary)


class Following:
    """The scorer's work. It has one folder, or two while a service passes from day to day."""

    def __init__(self, folders: Sequence[RunFolder], counted: Totals, sinks: LiveSinks) -> None:
        self._sinks = sinks
        self._console = Console(stderr=True, quiet=not sinks.show)
        self._runs = [_FollowedRun(folder) for folder in folders]
        self._view = LiveView(self._console, self._runs[-1].info)
        self._refresh_at = 0.0
        # After a restart, catch up first: counters that fell would be counted twice.
        for run in self._runs:
            self._feed(run, run.reader.new_records())
        *earlier, run = self._runs
        where = sinks.metrics_host, sinks.metrics_port
        self.metrics = MetricsPage(run.fold, run.info, *where, counted, [r.fold for r in earlier])

    def read(self) -> None:
        """In batches, so that the sinks move even while there is a backlog."""
        for run in self._runs:
            records = run.reader.new_records()
            for first in records:
                self._feed(run, itertools.chain([first], itertools.islice(records, _BATCH_RECORDS)))
                self._view.refresh()
                self._refresh_metrics()
            run.reader.compress_closed_parts()

    def follow(self, folder: RunFolder) -> None:
        self.read()
        self._runs.append(run := _FollowedRun(folder))
        self._view.close()
        self._view = LiveView(self._console, run.info)
        self.metrics.follow(run.fold)

    def finish(self) -> tuple[Scored, Totals]:
        """The oldest folder. Also gives what has been counted in all that are finished."""
        self.read()
        run = self._runs.pop(0)
        return run.finish(), self.metrics.retire() if self._runs else {}

    def close(self) -> None:
        self._view.close()
        self.metrics.close()

    @property
    def is_done(self) -> bool:
        return not self._runs

    def _feed(self, run: _FollowedRun, records: Iterable[Record]) -> None:
        is_shown = run is self._runs[-1]
        for record in records:
            run.fold.feed(record)
            if is_shown:
                self._view.record(record)

    def _refresh_metrics(self) -> None:
        if self._sinks.metrics_port and time.monotonic() >= self._refresh_at:
            began_s = time.thread_time()
            self.metrics.refresh()
            wait_s = (time.thread_time() - began_s) / _METRICS_CPU_SHARE
            self._refresh_at = time.monotonic() + min(max(wait_s, _METRICS_S[0]), _METRICS_S[1])


def _follow(parent: Parent, sinks: LiveSinks) -> tuple[Scored, Totals]:
    gc.set_threshold(20_000)  # open streams hold many objects, and almost no cycles
    folders, counted = parent.receive()
    with closing(Following(folders, counted, sinks)) as following:
        parent.send("ready")
        while True:
            told = parent.receive(_POLL_S)
            if isinstance(told, RunFolder):
                following.follow(told)
            elif told == _FINISH:
                finished = following.finish()
                if following.is_done:
                    return finished
                parent.send(finished)
                gc.collect()
            else:
                following.read()

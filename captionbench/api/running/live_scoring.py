"""The scorer's process. It follows the log on disk, so it sees just what `score` will see."""

import asyncio
import gc
import itertools
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Self

import msgspec
from rich.console import Console

from captionbench.harness.errors import HarnessError
from captionbench.harness.machine.child import Child, ChildDied, Parent, leave_first_core
from captionbench.harness.run.folder import RunFolder, to_json
from captionbench.harness.run.log import LogReader
from captionbench.harness.run.records import Record
from captionbench.harness.scoring.fold import Fold
from captionbench.harness.scoring.summary import Summary
from captionbench.harness.scoring.verdicts import ClipVerdict
from captionbench.sinks.prometheus.page import MetricsPage
from captionbench.sinks.terminal.live_view import LiveView

_POLL_S = 0.1
# A snapshot looks at every stream, so with many they are taken less often.
_METRICS_S = (1.0, 3.0)
_METRICS_CPU_SHARE = 0.01
_BATCH_RECORDS = 5_000
_RESTARTS = 3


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
        self._folder = folder
        self._sinks = sinks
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

    async def finish(self) -> Scored:
        assert self._child and self._scored
        self._finishing = True
        self._child.send("finish")
        return await self._scored

    async def _start(self) -> None:
        self._child = await Child.start("the scorer", _follow, self._folder, self._sinks)
        leave_first_core(self._child.pid)
        await self._child.receive()

    async def _wait(self) -> Scored:
        for restart in range(_RESTARTS + 1):
            try:
                if restart:
                    await self._start()
                assert self._child
                if self._finishing:
                    self._child.send("finish")
                scored: Scored = await self._child.receive()
                return scored
            except ChildDied as error:
                cause = error
        raise HarnessError(f"{cause}; the log is whole: captionbench score {self._folder.path}")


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


def _follow(parent: Parent, folder: RunFolder, sinks: LiveSinks) -> Scored:
    gc.set_threshold(20_000)  # open streams hold many objects, and almost no cycles
    info = folder.read_info()
    predictions = _Predictions(folder)
    is_watch = any(each.route == "watched" for each in info.endpoints)  # its clips never end
    fold = Fold(info, folder.read_references(), None if is_watch else predictions.add)
    console = Console(stderr=True, quiet=not sinks.show)
    reader = LogReader(folder.log)
    with ExitStack() as cleanup:
        view = cleanup.enter_context(closing(LiveView(console, info)))

        def feed(records: Iterable[Record]) -> None:
            for record in records:
                fold.feed(record)
                view.record(record)

        # After a restart, catch up first: counters that fell would be counted twice.
        feed(reader.new_records())
        metrics = MetricsPage(fold, info, sinks.metrics_host, sinks.metrics_port)
        cleanup.callback(metrics.close)
        parent.send("ready")
        refresh_at = 0.0
        for records in _batches_until_told(parent, reader):
            feed(records)
            view.refresh()
            if sinks.metrics_port and time.monotonic() >= refresh_at:
                began_s = time.thread_time()
                metrics.refresh()
                wait_s = (time.thread_time() - began_s) / _METRICS_CPU_SHARE
                refresh_at = time.monotonic() + min(max(wait_s, _METRICS_S[0]), _METRICS_S[1])
        fold.finish()
        summary = fold.summary()
        try:
            folder.summary_file.write_bytes(to_json(summary))
            predictions.write()
            metrics.write(folder.metrics_file)
        except OSError as error:
            return Scored(summary, f"{folder.path}: cannot write the results ({error.strerror})")
    return Scored(summary)


def _batches_until_told(parent: Parent, reader: LogReader) -> Iterator[Iterable[Record]]:
    """In batches, so that the sinks move even while there is a backlog."""
    finishing = False
    while not finishing:
        finishing = parent.receive(_POLL_S) is not None
        records = reader.new_records()
        for first in records:
            yield itertools.chain([first], itertools.islice(records, _BATCH_RECORDS))
        reader.compress_closed_parts()

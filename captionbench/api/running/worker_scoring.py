"""Scoring one worker's log beside that worker. Only counts go to the run's scorer."""

import asyncio
import pickle
import zlib
from collections.abc import AsyncIterator, Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple, Self

from captionbench.api.running.followed_log import POLL_S, FirstPlayings, FollowedLog, Snapshots
from captionbench.harness.errors import HarnessError
from captionbench.harness.machine.child import (
    Child,
    ChildDied,
    Parent,
    collect_seldom,
)
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.records import WorkerEnded
from captionbench.harness.scoring.run_counts import RunCounts
from captionbench.harness.scoring.standing import Standing
from captionbench.sinks.terminal.glimpse import Glimpse, Glimpser, Line

RESTARTS = 3
FINISH = "finish"


@dataclass(frozen=True)
class WorkerReport:
    """Each takes the place of the one before, but for its lines."""

    standing: Standing
    glimpse: Glimpse
    lines: list[Line]
    outcome: tuple[RunCounts, FirstPlayings] | None  # in the last report


class SealedReport(NamedTuple):
    """As it travels. The processes on its way have no need to read it."""

    content: bytes
    is_last: bool

    @classmethod
    def of(cls, report: WorkerReport) -> Self:
        return cls(zlib.compress(pickle.dumps(report), 1), report.outcome is not None)

    def opened(self) -> WorkerReport:
        report: WorkerReport = pickle.loads(zlib.decompress(self.content))
        return report


class WorkerFold:
    def __init__(self, folder: RunFolder, worker: str, is_shown: bool) -> None:
        self.log = FollowedLog(folder, [worker])
        self.has_ended = False
        self._lines: dict[object, Line] = {}
        self._glimpser = Glimpser(self._keep)
        self._show = self._glimpser.record if is_shown else None

    def read(self, after_each_batch: Callable[[], None] = lambda: None) -> None:
        for last in self.log.batches(self._show):
            self.has_ended = isinstance(last, WorkerEnded)
            after_each_batch()

    def catch_up(self) -> None:
        """With what an earlier scorer had reported: counters that fell would be counted twice."""
        self.read(self._lines.clear)

    def report(self, is_last: bool = False) -> SealedReport:
        fold, lines = self.log.fold, list(self._lines.values())
        self._lines.clear()
        if is_last:
            fold.finish(is_whole=False)
        # A copy, since others are merged into these counts, and the standing must stay as it is.
        outcome = (deepcopy(fold.counts), self.log.playings) if is_last else None
        glimpse = self._glimpser.glimpse()
        return SealedReport.of(WorkerReport(fold.standing(), glimpse, lines, outcome))

    def _keep(self, line: Line) -> None:
        """When every stream has the same trouble, it is told once."""
        self._lines.setdefault(line.trouble or len(self._lines), line)


async def worker_reports(
    folder: RunFolder,
    worker: str,
    is_shown: bool,
    *,
    is_copy: bool = False,
    is_playing: bool = False,
    log_is_whole: asyncio.Event | None = None,
) -> AsyncIterator[SealedReport]:
    """From a process that scores the worker's log until that ends, or is known to be whole.

    The playing waits for its first report, so until then it gives way only if the run is playing.
    """

    async def tell_when_whole() -> None:
        await (log_is_whole or asyncio.Event()).wait()
        child.send(FINISH)

    name, given = f"worker {worker}'s scorer", (folder, worker, is_shown, is_copy)
    child = await Child.start(name, _score, *given, yielding=is_playing)
    telling = asyncio.create_task(tell_when_whole())
    try:
        report: SealedReport = await child.receive()
        child.give_way()
        yield report
        while not report.is_last:
            yield (report := await child.receive())
    finally:
        telling.cancel()
        await child.close()


def _score(
    parent: Parent, folder: RunFolder, worker: str, is_shown: bool, is_copy: bool
) -> SealedReport:
    def report_if_due() -> None:
        if snapshots.is_due:
            with snapshots.taking():
                parent.send(fold.report())
            if is_copy:
                fold.log.reader.discard_read_parts()

    collect_seldom()
    fold, snapshots, told = WorkerFold(folder, worker, is_shown), Snapshots(), None
    fold.catch_up()
    report_if_due()
    while not (fold.has_ended or told):
        told = parent.receive(POLL_S)
        fold.read(report_if_due)
    return fold.report(is_last=True)


class WorkerScoring:
    """The run's end of it. A cluster's worker sends its own reports, and any other is scored here.

    So is one that is lost, from its log, which by then is in the run folder.
    """

    def __init__(
        self,
        folder: RunFolder,
        worker: str,
        is_shown: bool,
        pass_on: Callable[[SealedReport | None], None],
    ) -> None:
        self.folder, self.worker, self.is_shown = folder, worker, is_shown
        self.latest: SealedReport | None = None
        self.has_gone = False
        self._pass_on = pass_on
        self._has_reported = asyncio.Event()
        self._log_is_whole = asyncio.Event()
        self._here: asyncio.Task[None] | None = None

    @property
    def is_done(self) -> bool:
        return bool(self.latest and self.latest.is_last)

    @property
    def has_failed(self) -> bool:
        return bool(self._here and self._here.done()) and not self.is_done

    def take(self, report: SealedReport) -> None:
        self.latest = report
        self._has_reported.set()
        self._pass_on(report)

    def score_here(self) -> None:
        if not (self._here or self.is_done):
            self._here = asyncio.create_task(self._keep_scoring())
            self._here.add_done_callback(lambda _: self._has_reported.set())

    async def ready(self) -> None:
        """A scorer's start takes a core for a second, which had better be before the playing."""
        await self._has_reported.wait()

    def worker_has_gone(self) -> None:
        self.has_gone = True
        self._pass_on(None)
        self.score_here()

    async def finish(self) -> None:
        """The log is whole. Returns once the last report has been passed on."""
        self._log_is_whole.set()
        self.score_here()
        if self._here:
            await self._here

    async def close(self) -> None:
        if self._here:
            self._here.cancel()
            await asyncio.gather(self._here, return_exceptions=True)

    async def _keep_scoring(self) -> None:
        for _ in range(RESTARTS + 1):
            reports = worker_reports(
                self.folder,
                self.worker,
                self.is_shown,
                is_playing=self.latest is not None,
                log_is_whole=self._log_is_whole,
            )
            try:
                async for report in reports:
                    self.take(report)
                return
            except ChildDied as error:
                cause = error
        raise scorer_gave_up(cause, self.folder)


def scorer_gave_up(cause: ChildDied, folder: RunFolder) -> HarnessError:
    return HarnessError(f"{cause}; the log is whole: captionbench score {folder.path}")

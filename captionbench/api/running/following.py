"""The work of a run's scorer: it folds this process's log, and merges its workers' counts."""

import gc
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from rich.console import Console

from captionbench.api.running.followed_log import POLL_S, FollowedLog, LiveSinks, Snapshots
from captionbench.api.running.worker_scoring import FINISH, SealedReport, WorkerReport
from captionbench.harness.machine.child import Parent, collect_seldom
from captionbench.harness.machine.durable import write_durably
from captionbench.harness.run.folder import RunFolder, to_json
from captionbench.harness.run.log import HARNESS, OWN_WORKER, LogReader, series_sizes
from captionbench.harness.scoring.standing import Standing
from captionbench.harness.scoring.summary import Summary
from captionbench.sinks.prometheus.page import MetricsPage, Totals
from captionbench.sinks.terminal.live_view import LiveView

_SHOWN_POLL_S = 0.1


@dataclass(frozen=True)
class Scored:
    summary: Summary
    unwritten: str | None = None  # why the summary is not in the folder


class WorkerNews(NamedTuple):
    folder: RunFolder
    worker: str
    report: SealedReport | None  # None if the worker has gone


class _FollowedRun:
    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.log = FollowedLog(folder, [OWN_WORKER, HARNESS])
        self.reports: dict[str, WorkerReport] = {}  # the latest of each worker
        self._workers_logs: dict[str, LogReader] = {}

    def standing(self) -> Standing:
        own = self.log.fold.standing()
        return Standing.merged([own, *(report.standing for report in self.reports.values())])

    def take(self, worker: str, sealed: SealedReport | None) -> WorkerReport | None:
        self._workers_logs.setdefault(worker, LogReader(self.folder.log, [worker]))
        if sealed:
            self.reports[worker] = sealed.opened()
        elif (last := self.reports.get(worker)) and not last.outcome:
            glimpse = last.glimpse._replace(open_streams=0, panes=[])
            self.reports[worker] = WorkerReport(last.standing.of_a_lost_worker(), glimpse, [], None)
        return self.reports.get(worker)

    def compress_closed_parts(self) -> None:
        for reader in (self.log.reader, *self._workers_logs.values()):
            reader.compress_closed_parts()

    def finish(self) -> Scored:
        folder, fold, playings = self.folder, self.log.fold, self.log.playings
        a_worker_has_logged = any(series in self.reports for series in series_sizes(folder.log))
        fold.finish(is_whole=not a_worker_has_logged)
        outcomes = [each.outcome for _, each in sorted(self.reports.items()) if each.outcome]
        # Our own fold stays as it is, since the metrics go on adding the workers' to it.
        counts, *others = [*(counts for counts, _ in outcomes), fold.counts]
        for other in others:
            counts.merge(other)
        for _, of_worker in outcomes:
            playings.merge(of_worker)
        summary = counts.summary()
        try:
            write_durably(folder.summary_file, to_json(summary))
            playings.write(folder)
            MetricsPage(self, self.log.info, "", None).write(folder.metrics_file)
        except OSError as error:
            return Scored(summary, f"{folder.path}: cannot write the results ({error.strerror})")
        return Scored(summary)


class Following:
    """It has one folder, or two while a service passes from day to day."""

    def __init__(
        self,
        folders: Sequence[RunFolder],
        counted: Totals,
        sinks: LiveSinks,
        news: Sequence[WorkerNews] = (),
    ) -> None:
        self._sinks = sinks
        self._console = Console(stderr=True, quiet=not sinks.show)
        self._runs = [_FollowedRun(folder) for folder in folders]
        self._view = LiveView(self._console, self._runs[-1].log.info)
        self._snapshots = Snapshots()
        self._has_news = False
        # After a restart, catch up first: counters that fell would be counted twice.
        for each in news:
            self.take(each)
        self._read(lambda: None)
        *earlier, run = self._runs
        where = sinks.metrics_host, sinks.metrics_port
        self.metrics = MetricsPage(run, run.log.info, *where, counted, earlier)

    def read(self) -> None:
        self._read(self._refresh)
        if self._has_news:
            self._refresh()

    def take(self, news: WorkerNews) -> None:
        [run] = (run for run in self._runs if run.folder == news.folder)
        report = run.take(news.worker, news.report)
        self._has_news = True
        if report and run is self._runs[-1]:
            self._view.of_workers[news.worker] = report.glimpse
            for line in report.lines if news.report else ():
                self._view.say(line)

    def follow(self, folder: RunFolder) -> None:
        self.read()
        self._runs.append(run := _FollowedRun(folder))
        self._view.close()
        self._view = LiveView(self._console, run.log.info)
        self.metrics.follow(run)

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

    def _read(self, after_each_batch: Callable[[], None]) -> None:
        for run in self._runs:
            is_shown = self._sinks.show and run is self._runs[-1]
            for _ in run.log.batches(self._view.record if is_shown else None):
                after_each_batch()
            run.compress_closed_parts()

    def _refresh(self) -> None:
        self._view.refresh()
        # What comes too soon for the page is kept for it, as nothing more may come.
        self._has_news = bool(self._sinks.metrics_port)
        if self._has_news and self._snapshots.is_due:
            with self._snapshots.taking():
                self.metrics.refresh()
            self._has_news = False


def follow(parent: Parent, sinks: LiveSinks) -> tuple[Scored, Totals]:
    collect_seldom()
    folders, counted, news = parent.receive()
    with closing(Following(folders, counted, sinks, news)) as following:
        parent.send("ready")
        read_at, poll_s = 0.0, _SHOWN_POLL_S if sinks.show else POLL_S
        while True:
            told = parent.receive(poll_s)
            if isinstance(told, WorkerNews):
                following.take(told)
            elif isinstance(told, RunFolder):
                following.follow(told)
            elif told == FINISH:
                finished = following.finish()
                if following.is_done:
                    return finished
                parent.send(finished)
                gc.collect()
            if told is None or time.monotonic() >= read_at:
                following.read()
                read_at = time.monotonic() + poll_s

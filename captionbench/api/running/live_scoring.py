"""A run's end of its scorer's process, and of the scoring of each of its workers."""

import asyncio
from typing import Self

from captionbench.api.running.followed_log import LiveSinks
from captionbench.api.running.following import Scored, WorkerNews, follow
from captionbench.api.running.worker_scoring import (
    FINISH,
    RESTARTS,
    SealedReport,
    WorkerScoring,
    scorer_gave_up,
)
from captionbench.harness.machine.child import Child, ChildDied, leave_first_core
from captionbench.harness.run.folder import RunFolder
from captionbench.sinks.prometheus.page import Totals


class LiveScorer:
    """If its process dies, another reads the log from the start, and nothing is lost."""

    def __init__(self, folder: RunFolder, sinks: LiveSinks) -> None:
        self._folders = [folder]  # that are not finished, the oldest first
        self._sinks = sinks
        self._counted: Totals = {}  # in the folders that are
        self._workers: list[WorkerScoring] = []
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
        for worker in self._workers:
            await worker.close()
        await self._child.close()

    @property
    def has_failed(self) -> bool:
        """Then `finish` says why."""
        of_a_worker = any(worker.has_failed for worker in self._workers)
        return of_a_worker or bool(self._scored and self._scored.done())

    def of_worker(self, folder: RunFolder, name: str) -> WorkerScoring:
        def pass_on(report: SealedReport | None) -> None:
            assert self._child
            self._child.send(WorkerNews(folder, name, report))

        self._workers.append(WorkerScoring(folder, name, self._sinks.show, pass_on))
        return self._workers[-1]

    def follow(self, folder: RunFolder) -> None:
        """A service's next one. The metrics go on from where they are."""
        assert self._child
        self._folders.append(folder)
        self._child.send(folder)

    async def finish(self) -> Scored:
        """The oldest folder, whose log is whole."""
        assert self._child and self._scored
        for worker in self._workers:
            if worker.folder == self._folders[0]:
                await worker.finish()
        self._finishing = True
        self._child.send(FINISH)
        scored = await self._scored
        if self._folders:
            self._scored = asyncio.create_task(self._wait())
        return scored

    async def _start(self) -> None:
        self._child = await Child.start("the scorer", follow, self._sinks)
        news = [
            WorkerNews(each.folder, each.worker, report)
            for each in self._workers
            for report in ([each.latest, None] if each.has_gone else [each.latest])
        ]
        self._child.send((self._folders, self._counted, news))
        if self._finishing:
            self._child.send(FINISH)
        leave_first_core(self._child.pid)
        await self._child.receive()

    async def _wait(self) -> Scored:
        for restart in range(RESTARTS + 1):
            try:
                if restart:
                    await self._start()
                assert self._child
                finished: tuple[Scored, Totals] = await self._child.receive()
                scored, self._counted = finished
                self._finishing = False
                del self._folders[0]
                self._workers = [each for each in self._workers if each.folder in self._folders]
                return scored
            except ChildDied as error:
                cause = error
        raise scorer_gave_up(cause, self._folders[0])

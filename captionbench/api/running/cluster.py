"""Workers on a Dask cluster.

Each is an actor, because Dask silently runs a killed task again, which would replay streams. The
actor only relays: it paces in one process of its own and scores in another, away from Dask's
threads. Once a second it delivers its counts, and its log, compressed, to be stored unread.
"""

import asyncio
import logging
import zlib
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from captionbench.api.running.scoring_setup import differences_from, scoring_setup
from captionbench.api.running.worker_scoring import SealedReport, WorkerScoring, worker_reports
from captionbench.harness.engine.spool import spool_folder
from captionbench.harness.engine.worker_process import (
    SILENCE_S,
    Assignment,
    DistantWorker,
    WorkerProcess,
    lines_in_time,
)
from captionbench.harness.errors import CaptionbenchError, HarnessError, InputError, needs_extra
from captionbench.harness.progress import Progress
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.log import LogWriter

_CONNECT_TIMEOUT_S = 10
_CHUNK_BYTES = 8 * 2**20
_DELIVER_EVERY_S = 1.0
_PREPARING_S = 3600  # the run says nothing to a ready worker while it sends the others their audio


class Delivery(NamedTuple):
    packed_lines: bytes
    reports: list[SealedReport]  # of no more than the lines so far
    is_scoring: bool
    is_last: bool


class _Actor(WorkerProcess):
    """Lives on a Dask worker, with its own copy of the audio, the references and its log."""

    def __init__(self) -> None:
        super().__init__()
        self._cleanup = ExitStack()
        self._folder = self._cleanup.enter_context(spool_folder())
        self._abandonment: asyncio.Task[None] | None = None
        self._copy: LogWriter | None = None
        self._lines = bytearray()
        self._reports: list[SealedReport] = []
        self._pacing: asyncio.Task[None] | None = None
        self._scoring: asyncio.Task[None] | None = None

    async def take_file(self, name: str, chunk: bytes) -> None:
        self._close_unless_called_within(_PREPARING_S)
        with (self._folder / name).open("ab") as file:
            file.write(chunk)

    async def prepare_here(self, pickled: bytes) -> None:
        assignment: Assignment = cloudpickle.loads(pickled)
        rounds = [
            replace(
                round_,
                spools={
                    label: replace(spool, path=self._folder / spool.path.name)
                    for label, spool in round_.spools.items()
                },
            )
            for round_ in assignment.rounds
        ]
        await self.prepare(replace(assignment, rounds=rounds))

    async def score(self, worker: str, is_shown: bool, setup: dict[str, str]) -> None:
        if differences := differences_from(setup):
            raise HarnessError(f"it differs from this machine in {', '.join(differences)}")
        folder = RunFolder(self._folder)
        folder.log.mkdir()
        reports = worker_reports(folder, worker, is_shown, is_copy=True)
        self._reports.append(await anext(reports))
        self._copy = LogWriter(folder.log, worker)
        self._scoring = asyncio.create_task(self._collect_reports(reports))

    async def go(self) -> None:
        self._close_unless_called_within(SILENCE_S)
        await super().go()
        self._pacing = asyncio.create_task(self._collect_lines())

    async def deliver(self) -> Delivery:
        assert self._pacing
        self._close_unless_called_within(SILENCE_S)
        tasks = list(filter(None, (self._pacing, self._scoring)))
        await asyncio.wait(tasks, timeout=_DELIVER_EVERY_S)
        if self._pacing.done() and not self._lines:
            self._pacing.result()
        lines, reports = zlib.compress(self._lines, 4), self._reports
        self._lines, self._reports = bytearray(), []
        is_scoring = bool(self._scoring and not self._scoring.done())
        is_last = all(task.done() for task in tasks) and not self._pacing.exception()
        return Delivery(lines, reports, is_scoring, is_last)

    async def close(self) -> None:
        tasks = list(filter(None, (self._abandonment, self._pacing, self._scoring)))
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await super().close()
        self._cleanup.close()

    async def _collect_lines(self) -> None:
        while (lines := await lines_in_time(self)) is not None:
            self._lines += lines
            try:
                if self._copy:
                    self._copy.write(lines)
            except HarnessError:  # our disk is full, so the run has to score this worker itself
                assert self._scoring
                self._scoring.cancel()

    async def _collect_reports(self, reports: AsyncIterator[SealedReport]) -> None:
        try:
            with suppress(CaptionbenchError):  # the run then scores this worker itself
                async for report in reports:
                    self._reports.append(report)
        finally:
            self._copy = None  # with no scorer to discard what it has read, it would only grow

    def _close_unless_called_within(self, seconds: float) -> None:
        """Dask leaves our process playing if the run is killed, and audio is billed."""

        async def close_after_silence() -> None:
            await asyncio.sleep(seconds)
            self._abandonment = None
            await self.close()

        if self._abandonment:
            self._abandonment.cancel()
        self._abandonment = asyncio.create_task(close_after_silence())


class ClusterWorker:
    def __init__(self, actor: Any, address: str, progress: Progress) -> None:
        self._actor = actor
        self._address = address
        self._progress = progress
        self._scoring: WorkerScoring | None = None
        self._delivered: Delivery | None = None

    async def _call(self, method: str, *arguments: object) -> Any:
        try:
            return await getattr(self._actor, method)(*arguments)
        except CaptionbenchError:
            raise
        except Exception as error:
            # Dask tells of a dead worker in several ways, and names its address in them.
            raise HarnessError(f"its Dask worker was lost ({type(error).__name__})") from error

    async def prepare(self, assignment: Assignment) -> None:
        for path in {
            spool.path for round_ in assignment.rounds for spool in round_.spools.values()
        }:
            await self._send_file(path)
        await self._call("prepare_here", cloudpickle.dumps(assignment))

    async def score_beside(self, scoring: WorkerScoring) -> None:
        self._scoring = scoring
        try:
            await self._send_file(scoring.folder.info_file)
            await self._send_file(scoring.folder.played_file)
            await self._call("score", scoring.worker, scoring.is_shown, scoring_setup())
        except CaptionbenchError as error:
            self._progress(f"The streams of the worker at {self._address} are scored here: {error}")
            scoring.score_here()
            await scoring.ready()

    async def _send_file(self, path: Path) -> None:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                await self._call("take_file", path.name, chunk)

    async def go(self) -> None:
        await self._call("go")

    async def next_lines(self) -> bytes | None:
        """Counts are passed on only once their lines are stored, so the two cannot disagree."""
        if (stored := self._delivered) and self._scoring:
            for report in stored.reports:
                self._scoring.take(report)
            if not stored.is_scoring:
                self._scoring.score_here()
        if stored and stored.is_last:
            return None
        self._delivered = delivered = await self._call("deliver")
        return zlib.decompress(delivered.packed_lines)

    async def stop(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._call("stop"), _CONNECT_TIMEOUT_S)

    async def close(self) -> None:
        with suppress(HarnessError, TimeoutError):
            await asyncio.wait_for(self._call("close"), _CONNECT_TIMEOUT_S)


@asynccontextmanager
async def cluster_workers(
    address: str, most: int, progress: Progress
) -> AsyncIterator[list[DistantWorker]]:
    """One for each worker of the scheduler at `address`, up to `most`."""
    with needs_extra("cluster", "--cluster"):
        from distributed import Client

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = await Client(address, asynchronous=True, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"--cluster: no Dask scheduler answers at {address}") from error
    try:
        addresses = sorted(await client.nthreads())[:most]
        if not addresses:
            raise InputError(f"--cluster: the scheduler at {address} has no workers")
        futures = [client.submit(_Actor, actor=True, workers=[at], pure=False) for at in addresses]
        try:
            actors = await asyncio.wait_for(client.gather(futures), 6 * _CONNECT_TIMEOUT_S)
        except Exception as error:
            raise HarnessError(
                f"--cluster: a worker cannot start ({type(error).__name__}); "
                "install this version of captionbench on every worker"
            ) from error
        yield [ClusterWorker(*each, progress) for each in zip(actors, addresses, strict=True)]
    finally:
        await client.close()

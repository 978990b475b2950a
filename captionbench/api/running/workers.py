"""Playing a run's rounds, here or on several workers, until they end or we are stopped."""

import asyncio
import math
import os
import signal
import threading
from collections.abc import AsyncIterator, Coroutine, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, nullcontext, suppress
from dataclasses import dataclass

from captionbench.harness.engine.cluster import cluster_workers
from captionbench.harness.engine.plan import Playback, Round, Target, TargetPlan
from captionbench.harness.engine.waiting import first_cause, first_of
from captionbench.harness.engine.worker import Worker
from captionbench.harness.engine.worker_process import (
    Assignment,
    DistantWorker,
    WorkerProcess,
    relay,
)
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.log import LogWriter

_FRAMES_PER_S_PER_PROCESS = 15_000  # see docs/benchmarks.md


@dataclass(frozen=True)
class RunPlan:
    playback: Playback
    plans: Sequence[TargetPlan]
    targets: Mapping[str, Target]
    remote_rounds: Sequence[Round]
    local_rounds: Sequence[Round]
    keeps_endpoints: bool = False  # for the next day


def processes_needed(run_plan: RunPlan) -> int:
    """As many as the frame rate asks for, leaving a core for scoring."""
    remote = [target for target in run_plan.targets.values() if not target.traits.local]
    frames_per_s = run_plan.playback.lanes * sum(1000 / target.frame_ms for target in remote)
    spare_cores = (os.cpu_count() or 1) - 1
    return max(min(math.ceil(frames_per_s / _FRAMES_PER_S_PER_PROCESS), spare_cores), 1)


@asynccontextmanager
async def prepared_workers(
    run_plan: RunPlan, processes: int, cluster: str | None
) -> AsyncIterator[dict[str, DistantWorker]]:
    """The workers that take the remote rounds, by name. None, if this process is enough."""
    lanes = run_plan.playback.lanes
    async with AsyncExitStack() as cleanup:
        workers: list[DistantWorker] = []
        if cluster:
            workers = await cleanup.enter_async_context(cluster_workers(cluster, lanes))
        elif run_plan.remote_rounds and min(processes, lanes) > 1:
            workers = [WorkerProcess() for _ in range(min(processes, lanes))]
        plans = [plan for plan in run_plan.plans if not run_plan.targets[plan.label].traits.local]
        named = {str(number): worker for number, worker in enumerate(workers, start=1)}
        for worker in workers:
            cleanup.push_async_callback(worker.close)
        await _all(
            worker.prepare(
                Assignment(
                    name,
                    run_plan.playback,
                    plans,
                    run_plan.remote_rounds,
                    range(first_lane, lanes, len(workers)),
                )
            )
            for first_lane, (name, worker) in enumerate(named.items())
        )
        yield named


async def play(
    run_plan: RunPlan,
    workers: Mapping[str, DistantWorker],
    folder: RunFolder,
    cut_short: asyncio.Event | None = None,
) -> None:
    """`cut_short`, or else Ctrl-C and SIGTERM, end it early, and cleanly."""
    playing = asyncio.create_task(_play(run_plan, workers, folder))
    if cut_short:
        await first_of(playing, asyncio.create_task(cut_short.wait()))
    with (
        nullcontext() if cut_short else cancelled_by_signals(playing),
        suppress(asyncio.CancelledError),
    ):
        await playing


@contextmanager
def until_signalled() -> Iterator[asyncio.Task[None]]:
    """Gives a task that is done at Ctrl-C or SIGTERM."""
    waiting = asyncio.create_task(asyncio.sleep(math.inf))
    try:
        with cancelled_by_signals(waiting):
            yield waiting
    finally:
        waiting.cancel()


async def _play(run_plan: RunPlan, workers: Mapping[str, DistantWorker], folder: RunFolder) -> None:
    await _all(
        relay(name, worker, LogWriter(folder.log, name).write) for name, worker in workers.items()
    )
    rounds = [*(() if workers else run_plan.remote_rounds), *run_plan.local_rounds]
    if rounds:
        playback = run_plan.playback
        worker = Worker("0", playback, run_plan.targets, LogWriter(folder.log, "0").write)
        await worker.run(rounds, range(playback.lanes), not run_plan.keeps_endpoints)


async def _all(coroutines: Iterator[Coroutine[None, None, None]]) -> None:
    try:
        async with asyncio.TaskGroup() as tasks:
            for coroutine in coroutines:
                tasks.create_task(coroutine)
    except ExceptionGroup as group:
        raise first_cause(group) from None


@contextmanager
def cancelled_by_signals(task: asyncio.Task[None]) -> Iterator[None]:
    def stop(_number: int, _frame: object) -> None:
        # A second Ctrl-C does not wait; the log on disk still scores.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        task.get_loop().call_soon_threadsafe(task.cancel)

    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

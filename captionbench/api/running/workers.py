"""Playing a run's rounds, here or on several workers, until they end or we are stopped."""

import asyncio
import math
import signal
import threading
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, nullcontext, suppress
from dataclasses import dataclass

from captionbench.api.running.cluster import ClusterWorker, cluster_workers
from captionbench.api.running.live_scoring import LiveScorer
from captionbench.api.running.worker_scoring import WorkerScoring
from captionbench.harness.engine.plan import Playback, Round, Target, TargetPlan
from captionbench.harness.engine.waiting import all_of, cancel_at_interrupt, first_of
from captionbench.harness.engine.worker import Worker
from captionbench.harness.engine.worker_process import (
    Assignment,
    DistantWorker,
    WorkerProcess,
    relay,
)
from captionbench.harness.machine.child import usable_cores
from captionbench.harness.progress import Progress
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.log import OWN_WORKER, LogWriter

_FRAMES_PER_S_PER_PROCESS = 15_000  # see docs/benchmarks.md
_LEAST_FRAMES_PER_S = 10  # longer frames bring no fewer captions to read and score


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
    rates = (max(1000 / target.frame_ms, _LEAST_FRAMES_PER_S) for target in remote)
    frames_per_s = run_plan.playback.lanes * sum(rates)
    spare_cores = usable_cores() - 1
    return max(min(math.ceil(frames_per_s / _FRAMES_PER_S_PER_PROCESS), spare_cores), 1)


@asynccontextmanager
async def prepared_workers(
    run_plan: RunPlan, processes: int, cluster: str | None, progress: Progress
) -> AsyncIterator[dict[str, DistantWorker]]:
    """The workers that take the remote rounds, by name. None, if this process is enough."""
    lanes = run_plan.playback.lanes
    async with AsyncExitStack() as cleanup:
        workers: list[DistantWorker] = []
        if cluster:
            workers = await cleanup.enter_async_context(cluster_workers(cluster, lanes, progress))
        elif run_plan.remote_rounds and min(processes, lanes) > 1:
            workers = [WorkerProcess() for _ in range(min(processes, lanes))]
        plans = [plan for plan in run_plan.plans if not run_plan.targets[plan.label].traits.local]
        named = {str(number): worker for number, worker in enumerate(workers, start=1)}
        for worker in workers:
            cleanup.push_async_callback(worker.close)
        await all_of(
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
    scorer: LiveScorer | None,
    cut_short: asyncio.Event | None = None,
) -> None:
    """`cut_short`, or else Ctrl-C and SIGTERM, end it early, and cleanly.

    Each worker's counts go to `scorer`. Without one, the workers only log.
    """
    playing = asyncio.create_task(_play(run_plan, workers, folder, scorer))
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


async def relay_workers(
    workers: Mapping[str, DistantWorker], folder: RunFolder, scorer: LiveScorer | None
) -> None:
    async def relay_one(name: str) -> None:
        try:
            await relay(name, workers[name], LogWriter(folder.log, name).write)
        finally:
            if name in scorings:
                scorings[name].worker_has_gone()
        await workers[name].close()  # one that was given up for its silence may yet play on

    scorings = {name: scorer.of_worker(folder, name) for name in workers} if scorer else {}
    await all_of(_begin_scoring(workers[name], scoring) for name, scoring in scorings.items())
    await all_of(map(relay_one, workers))


async def _begin_scoring(worker: DistantWorker, scoring: WorkerScoring) -> None:
    if isinstance(worker, ClusterWorker):
        await worker.score_beside(scoring)
    else:
        scoring.score_here()
        await scoring.ready()


async def _play(
    run_plan: RunPlan,
    workers: Mapping[str, DistantWorker],
    folder: RunFolder,
    scorer: LiveScorer | None,
) -> None:
    await relay_workers(workers, folder, scorer)
    rounds = [*(() if workers else run_plan.remote_rounds), *run_plan.local_rounds]
    if rounds:
        playback = run_plan.playback
        output = LogWriter(folder.log, OWN_WORKER).write
        worker = Worker(OWN_WORKER, playback, run_plan.targets, output)
        await worker.run(rounds, range(playback.lanes), not run_plan.keeps_endpoints)


@contextmanager
def cancelled_by_signals(task: asyncio.Task[None]) -> Iterator[None]:
    def stop(_number: int, _frame: object) -> None:
        # A second Ctrl-C does not wait; the log on disk still scores.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        task.get_loop().call_soon_threadsafe(task.cancel)

    cancel_at_interrupt(task)
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

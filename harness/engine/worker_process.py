"""A worker in a process of its own, for more streams than one core can pace."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import msgspec

from captionbench.harness.engine.clock import new_pacing_loop
from captionbench.harness.engine.plan import Playback, Round, TargetPlan
from captionbench.harness.engine.worker import Worker
from captionbench.harness.errors import HarnessError
from captionbench.harness.machine.child import Child, Parent
from captionbench.harness.run.records import Record, WorkerEnded

SILENCE_S = 60  # a living worker ticks every second


@dataclass(frozen=True)
class Assignment:
    worker: str
    playback: Playback
    plans: Sequence[TargetPlan]
    rounds: Sequence[Round]
    lanes: range


class DistantWorker(Protocol):
    """Its log comes back in batches of lines. A dead one raises `HarnessError`."""

    async def prepare(self, assignment: Assignment) -> None: ...

    async def go(self) -> None: ...

    async def next_lines(self) -> bytes | None:
        """They may be empty, and are None once the worker has ended."""

    async def stop(self) -> None: ...

    async def close(self) -> None: ...


class WorkerProcess:
    def __init__(self) -> None:
        self._child: Child | None = None

    async def prepare(self, assignment: Assignment) -> None:
        name = f"worker {assignment.worker}"
        self._child = await Child.start(name, _work, assignment, yielding=False)
        await self._child.receive()

    async def go(self) -> None:
        assert self._child
        self._child.send("go")

    async def next_lines(self) -> bytes | None:
        assert self._child
        lines: bytes | None = await self._child.receive()
        return lines

    async def stop(self) -> None:
        assert self._child
        self._child.send("stop")

    async def close(self) -> None:
        if self._child:
            await self._child.close()


def _work(parent: Parent, assignment: Assignment) -> None:
    def output(lines: bytes) -> None:
        if lines:
            parent.send(lines)

    async def play() -> None:
        targets = {
            plan.label: await plan.start(plan.create(), lambda _step: None)
            for plan in assignment.plans
        }
        parent.send("ready")
        parent.receive()
        worker = Worker(assignment.worker, assignment.playback, targets, output)
        running = asyncio.create_task(worker.run(assignment.rounds, assignment.lanes))
        threading.Thread(target=_cancel_when_told, args=(parent, running), daemon=True).start()
        with suppress(asyncio.CancelledError):
            await running

    with asyncio.Runner(loop_factory=new_pacing_loop) as runner:
        runner.run(play())


def _cancel_when_told(parent: Parent, task: asyncio.Task[None]) -> None:
    parent.receive()
    with suppress(RuntimeError):  # it has just finished by itself
        task.get_loop().call_soon_threadsafe(task.cancel)


async def relay(name: str, worker: DistantWorker, output: Callable[[bytes], None]) -> None:
    """Run a prepared worker, and pass its log on. Cancel this to stop it."""
    copying = asyncio.create_task(_copy_log(name, worker, output))
    try:
        await asyncio.shield(copying)
    except asyncio.CancelledError:
        with suppress(HarnessError):
            await worker.stop()
        await copying
        raise


async def _copy_log(name: str, worker: DistantWorker, output: Callable[[bytes], None]) -> None:
    latest = b""
    with suppress(HarnessError):  # a worker that is dead already says so again below
        await worker.go()
    while True:
        try:
            lines = await lines_in_time(worker)
        except HarnessError as error:
            output(_lost(name, latest, str(error)))
            return
        if lines is None:
            return
        output(lines)
        latest = lines or latest


async def lines_in_time(worker: DistantWorker) -> bytes | None:
    try:
        async with asyncio.timeout(SILENCE_S):
            return await worker.next_lines()
    except TimeoutError:
        raise HarnessError(f"it was silent for {SILENCE_S} s") from None


def _lost(name: str, latest: bytes, reason: str) -> bytes:
    """The record that ends the log of a worker that could not end it."""
    last: Record | None = None
    if latest:
        last = msgspec.json.Decoder(Record).decode(latest.splitlines()[-1])
    if isinstance(last, WorkerEnded):
        return b""
    return msgspec.json.encode(WorkerEnded(last.at if last else 0.0, name, "lost", reason)) + b"\n"

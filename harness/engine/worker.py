"""A worker: one process's share of the lanes, on one clock, with one log."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from random import Random
from typing import Literal

from captionbench.harness.engine.batch import transcribe_lane
from captionbench.harness.engine.clock import Clock, seconds_asleep
from captionbench.harness.engine.freezes import FreezeGuard
from captionbench.harness.engine.headroom import make_room_for_sockets, short_collections
from captionbench.harness.engine.lane import play_lane
from captionbench.harness.engine.pacer import Pacer
from captionbench.harness.engine.plan import Playback, Round, Target
from captionbench.harness.engine.retry import Retries
from captionbench.harness.engine.spool import SpoolReader
from captionbench.harness.engine.stage import Stage
from captionbench.harness.engine.stream import Seat
from captionbench.harness.engine.timeline import share_out
from captionbench.harness.engine.turns import Turns
from captionbench.harness.engine.waiting import first_cause
from captionbench.harness.errors import HarnessError
from captionbench.harness.run.log import LogBuffer
from captionbench.harness.run.records import (
    EndpointUsage,
    Invalidated,
    Tick,
    WorkerEnded,
    WorkerStarted,
)

_FLUSH_S = 0.1  # the live view follows the log
_FLUSHES_PER_TICK = 10


class Worker:
    """Cancel `run` to stop it. What was played is logged, however it ends."""

    def __init__(
        self,
        name: str,
        playback: Playback,
        targets: Mapping[str, Target],
        output: Callable[[bytes], None],
        clock: Clock | None = None,
    ) -> None:
        clock = clock or Clock()
        self._targets = targets
        self._output = output
        self._buffer = LogBuffer()
        outlives_freezes = playback.duration_s is not None or playback.batch
        guard = FreezeGuard(name, clock.now(), self._buffer.append) if outlives_freezes else None
        log = guard.log if guard else self._buffer.append
        self._stage = Stage(name, playback, clock, Pacer(clock), log, guard)
        self._ticked_at = clock.now()
        self._cpu_s = time.process_time()
        self._asleep_s = seconds_asleep()

    async def run(
        self, rounds: Sequence[Round], lanes: range, stops_endpoints: bool = True
    ) -> None:
        """Play each round on the given lanes, and then stop the endpoints."""
        stage = self._stage
        stage.log(WorkerStarted(stage.clock.now(), stage.worker, stage.clock.origin))
        outcome: Literal["finished", "stopped"] = "stopped"
        turns = {
            label: Turns(target.connections_per_minute, stage.clock.now, lanes.start, lanes.step)
            for label, target in self._targets.items()
        }
        streams = len(lanes) * len(self._targets)
        make_room_for_sockets(streams)
        try:
            with short_collections(streams):
                async with asyncio.TaskGroup() as tasks:
                    heartbeat = tasks.create_task(self._beat())
                    for round_ in rounds:
                        await self._play(round_, lanes, turns)
                    heartbeat.cancel()
            outcome = "finished"
        except ExceptionGroup as group:
            raise first_cause(group) from None
        finally:
            self._tick()
            self._output(self._buffer.take())
            if stops_endpoints:
                await self._stop_endpoints()
            stage.log(WorkerEnded(stage.clock.now(), stage.worker, outcome))
            self._output(self._buffer.take())

    async def _play(self, round_: Round, lanes: range, turns: Mapping[str, Turns]) -> None:
        playback = self._stage.playback
        play = transcribe_lane if playback.batch else play_lane
        with ExitStack() as files:
            async with asyncio.TaskGroup() as tasks:
                for label, spool in round_.spools.items():
                    reader = files.enter_context(closing(SpoolReader(spool)))
                    shares = share_out(spool.clips, playback.jobs)
                    for lane in lanes:
                        retries = Retries(Random(f"{playback.seed} {label} {lane}"))
                        seat = Seat(
                            self._stage,
                            round_,
                            self._targets[label],
                            lane,
                            reader,
                            retries,
                            turns[label],
                        )
                        if clips := shares[lane % playback.jobs]:
                            tasks.create_task(play(seat, clips))

    async def _beat(self) -> None:
        while True:
            for _ in range(_FLUSHES_PER_TICK):
                self._output(self._buffer.take())
                await asyncio.sleep(_FLUSH_S)
                if self._stage.freezes:
                    self._stage.freezes.beat(self._stage.clock.now())
                if failure := self._stage.pacer.failure:
                    raise HarnessError(f"pacing stopped ({failure!r})") from failure
            self._tick()

    def _tick(self) -> None:
        stage = self._stage
        now, cpu_s, asleep_s = stage.clock.now(), time.process_time(), seconds_asleep()
        elapsed_s = now - self._ticked_at
        cpu_share = round((cpu_s - self._cpu_s) / elapsed_s, 3) if elapsed_s > _FLUSH_S else None
        stage.log(Tick(now, stage.worker, stage.pacer.take_lateness(), cpu_share))
        if (slept_s := asleep_s - self._asleep_s) > 1 and not stage.freezes:
            stage.log(Invalidated(now, f"the machine was suspended for {slept_s:.0f} s"))
        self._ticked_at, self._cpu_s, self._asleep_s = now, cpu_s, asleep_s

    async def _stop_endpoints(self) -> None:
        for label, target in self._targets.items():
            if usage := await target.endpoint.stop():
                self._stage.log(EndpointUsage(self._stage.clock.now(), label, dict(usage)))

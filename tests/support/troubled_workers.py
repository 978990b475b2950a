"""The logs of three workers whose streams meet every kind of trouble."""

import asyncio
from dataclasses import replace
from functools import cache
from random import Random

import msgspec

from captionbench.api.calibration.audio import calibration_clips
from captionbench.harness.errors import EndpointError
from captionbench.harness.run import records
from captionbench.harness.run.info import CLEAN, EndpointInfo, RunInfo, ScoringSettings
from tests.support.planted import planted_endpoint
from tests.support.virtual_time import play_virtual

CLIPS = [
    replace(clip, reference=msgspec.structs.replace(clip.reference, subset=f"set {number % 2}"))
    for number, clip in enumerate(calibration_clips(3, 5.0))
]
REFERENCES = {(CLEAN, clip.reference.id): clip.reference for clip in CLIPS}
INFO = RunInfo(
    (EndpointInfo("a", "planted"), EndpointInfo("b", "planted")),
    scoring=ScoringSettings(window_s=0.25, horizon_s=8),
    soak=True,
)
LANES = 6


class Troubled:
    """The planted endpoint. It refuses some connections, and the machine may stand still."""

    def __init__(self, seed, frozen_at_s=None, **behaviour):
        self._endpoint = planted_endpoint(CLIPS, seed=seed, **behaviour)
        self._chance, self._frozen_at_s = Random(seed), frozen_at_s
        self.stop = self._endpoint.stop

    async def start(self, progress):
        loop = asyncio.get_running_loop()
        if self._frozen_at_s:
            loop.call_later(self._frozen_at_s, loop.stand_still, 3)
        return await self._endpoint.start(progress)

    async def connect(self, listener):
        if (luck := self._chance.random()) < 0.25:
            raise EndpointError(f"no {luck:.2f}", "auth" if luck < 0.08 else "dropped")
        return await self._endpoint.connect(listener)


@cache
def log_of(worker):
    """Each worker has other faults, and plays for another time, so its windows are its own."""
    faults = {"wrong": 0.15, "dropped": 0.05, "flicker": 0.3, "jitter": 0.4, "drift": 0.5 * worker}
    endpoints = {
        "a": Troubled(worker, 12 if worker == 2 else None, disconnect_at=24 + worker, **faults),
        "b": Troubled(10 + worker, stall=5 + worker, stall_at=worker, **faults),
    }
    return play_virtual(
        endpoints,
        CLIPS,
        worker=str(worker),
        lanes=range(worker - 1, LANES, 3),
        streams=LANES,
        continuous=worker != 2,
        duration_s={1: 55, 2: 20, 3: 34}[worker],
        frame_ms=500,
    )


def ended(worker, how, share):
    """The worker's log: whole, or up to a crash or to the worker's loss."""
    log = log_of(worker)
    if how == "whole":
        return list(log)  # a copy, which a test may use up
    kept = log[: max(round(len(log) * share), 1)]
    return [*kept, *[records.WorkerEnded(kept[-1].at, str(worker), "lost")] * (how == "lost")]

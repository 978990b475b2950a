"""However a run's streams are split among folds, the merged counts give the same figures."""

import asyncio
import math
import pickle
from dataclasses import replace
from functools import cache
from random import Random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captionbench.api.calibration.audio import calibration_clips
from captionbench.harness.errors import EndpointError
from captionbench.harness.reference import Prediction
from captionbench.harness.run import records
from captionbench.harness.run.info import CLEAN, EndpointInfo, RunInfo, ScoringSettings
from captionbench.harness.scoring.distribution import Distribution
from captionbench.harness.scoring.fold import Fold, Hand
from captionbench.harness.scoring.standing import Standing
from captionbench.sinks.prometheus.metrics import read_standing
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
        return log
    kept = log[: max(round(len(log) * share), 1)]
    return [*kept, *[records.WorkerEnded(kept[-1].at, str(worker), "lost")] * (how == "lost")]


def folded(logs, hand=Hand(), info=INFO):  # noqa: B008
    fold = Fold(info, REFERENCES, hand=hand)
    for log in logs:
        for record in log:
            fold.feed(record)
    return fold


def merged_summary(folds):
    for fold in folds:
        fold.finish(is_whole=False)
    whole, *others = (pickle.loads(pickle.dumps(fold.counts)) for fold in folds)
    for counts in others:
        whole.merge(counts)
    return whole.summary()


def whole_summary(logs, info=INFO):
    fold = folded(logs, info=info)
    fold.finish()
    return fold.summary()


ENDINGS = st.tuples(st.sampled_from(["whole", "lost", "cut"]), st.floats(0.3, 0.99))


@settings(max_examples=12, derandomize=True, deadline=None)
@given(
    endings=st.tuples(ENDINGS, ENDINGS, ENDINGS),
    groups=st.lists(st.integers(0, 2), min_size=3, max_size=3),
    hands=st.lists(st.integers(1, 3), min_size=3, max_size=3),
    order=st.randoms(use_true_random=False),
)
def test_any_split_gives_the_same_summary(endings, groups, hands, order):
    logs = [ended(worker, *ending) for worker, ending in enumerate(endings, start=1)]
    folds = [
        folded([log for log, its in zip(logs, groups, strict=True) if its == group], Hand(n, of))
        for group, of in enumerate(hands)
        for n in range(of)
    ]
    order.shuffle(folds)
    assert merged_summary(folds) == whole_summary(logs)


def test_the_split_logs_hold_every_kind_of_trouble():
    logs = [log_of(worker) for worker in (1, 2, 3)]
    summary = whole_summary(logs)
    assert merged_summary([folded([log]) for log in logs]) == summary
    a, b = (row for row in summary["results"] if row["subset"] is None)
    assert a["outages"]["count"] and b["stalls"]["count"] and summary["harness"]["freezes"]
    assert a["key_refused"]["count"] + b["key_refused"]["count"]
    assert b["drift"]["latency_streams"] > 1 and b["drift"]["soak_ms_per_min"]
    assert summary["ranking"] and len(summary["results"]) == 6
    assert len({whole_summary([log])["harness"]["window_s"] for log in logs}) > 1


def test_whole_clips_are_dealt_out_too():
    log = [
        records.Transcribed(0, label, CLEAN, Prediction(clip.reference.id, text))
        for label in "ab"
        for clip in CLIPS
        for text in (clip.reference.text, clip.reference.text[9:])
    ]
    folds = [folded([log], Hand(number, 3)) for number in range(3)]
    assert sum(bool(fold.summary()["results"][0]["clips"]["count"]) for fold in folds) > 1
    assert merged_summary(folds) == whole_summary([log])


def readings(standing):
    return {
        (metric.name, labels): dict(value.counts) if isinstance(value, Distribution) else value
        for metric, labels, value in read_standing(standing)
    }


@pytest.mark.parametrize("until_s", [0.5, 9.5, 19, 31, math.inf])
def test_merged_workers_give_the_live_figures_of_one_fold(until_s):
    logs = [[each for each in log_of(worker) if each.at <= until_s] for worker in (1, 2, 3)]
    parts = [pickle.loads(pickle.dumps(folded([log]).standing())) for log in logs]
    assert readings(Standing.merged(parts)) == readings(folded(logs).standing())

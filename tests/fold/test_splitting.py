"""However a run's streams are split among folds, the merged counts give the same figures."""

import math
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captionbench.harness.reference import Prediction
from captionbench.harness.run import records
from captionbench.harness.run.info import CLEAN
from captionbench.harness.scoring.distribution import Distribution
from captionbench.harness.scoring.fold import EVERY_LANE, Fold, Hand
from captionbench.harness.scoring.standing import Standing
from captionbench.sinks.prometheus.metrics import read_standing
from tests.support.planted import planted_endpoint
from tests.support.troubled_workers import CLIPS, INFO, REFERENCES, ended, log_of
from tests.support.virtual_time import play_virtual


def folded(logs, hand=EVERY_LANE):
    fold = Fold(INFO, REFERENCES, hand=hand)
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


def whole_summary(logs):
    fold = folded(logs)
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


def test_a_lost_workers_last_drift_does_not_dilute_that_of_the_workers_that_play_on():
    def standing(worker, drift, ending):
        endpoints = {"a": planted_endpoint(CLIPS, drift=drift)}
        playback = {"continuous": True, "duration_s": 100, "frame_ms": 20}
        log = [r for r in play_virtual(endpoints, CLIPS, worker=worker, **playback) if r.at < 90]
        return folded([log, ending]).standing()

    playing = standing("1", 0.6, [])
    lost = standing("2", 0, [records.WorkerEnded(90, "2", "lost")])
    alone, merged = (Standing.merged(p).live["a", CLEAN] for p in ([playing], [playing, lost]))
    assert alone.lag_drift.ms_per_min == pytest.approx(600, rel=0.3)
    assert merged.lag_drift.ms_per_min == alone.lag_drift.ms_per_min

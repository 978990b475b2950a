"""Drift within connections, the trend across them, and the drift of the last few minutes."""

import pytest

from captionbench.api.calibration.audio import calibration_clips
from captionbench.harness.run import records
from captionbench.harness.scoring.drift.points import RecentPoints
from captionbench.harness.scoring.drift.recent import RecentDrift
from tests.support.logs import final, new_fold, score_log, spoken, stream_log, worker_log
from tests.support.planted import fold_virtual, planted_endpoint
from tests.support.virtual_time import play_virtual

LAP = spoken("the cat sat on the mat and the dog ran")


def lap_streams(count, delay_of, worker="w"):
    """A stream for each playing of a ten-second clip, one every 15 s."""
    return [
        stream_log(
            {t0: "a"},
            {
                t0 + word.end + delay_of(t0 + word.end): final(word.text, n)
                for n, word in enumerate(LAP.words)
            },
            stream=f"{worker}{t0}",
            worker=worker,
            t0=t0,
            end=t0 + 14,
        )
        for t0 in (15.0 * lap for lap in range(count))
    ]


def long_stream(delay_of, length_s, *also, worker="w"):
    starts = {float(start): "a" for start in range(0, length_s, 10)}
    words = [(start + word.end, word.text) for start in starts for word in LAP.words]
    shown = {end + delay_of(end): final(text, n) for n, (end, text) in enumerate(words)}
    return worker_log(stream_log(starts, shown, *also, stream=worker, worker=worker), worker=worker)


def test_a_failure_every_100_s_hides_neither_drift():
    clips = calibration_clips(4, 9.0)
    planted = planted_endpoint(clips, drift=0.2, timestamp_drift=-0.09, disconnect_at=100)
    log = play_virtual({"e": planted}, clips, continuous=True, duration_s=450, frame_ms=100)
    fold = fold_virtual({"e": planted}, clips, log, soak=True)
    fold.finish()
    row = fold.summary()["results"][0]
    drift = row["drift"]
    assert row["reconnects"] == 4
    assert drift["latency_ms_per_min"] == pytest.approx(200, abs=6)
    assert 100 < drift["latency_low_ms_per_min"] < 200 < drift["latency_high_ms_per_min"]
    assert drift["timestamp_ms_per_min"] == pytest.approx(-90, abs=0.1)
    assert drift["soak_low_ms_per_min"] < 0 < drift["soak_high_ms_per_min"]
    assert fold.live()["e", "clean"].lag_drift.ms_per_min == pytest.approx(200, abs=10)


def test_nor_does_a_session_limit():
    rollovers = []
    for at in (100.5, 200.5):
        rollovers += [
            records.Failure(at, "w", "expired", "time is up"),
            records.Disconnected(at, "w", at),
            records.Connected(at, "w", 0.1, at),
        ]
    row = score_log(
        [LAP], long_stream(lambda end: 0.1 + (end - 1) % 100 / 300, 300, *rollovers)
    ).row
    assert (row["rollovers"], row["drift"]["latency_ms_per_min"]) == (2, 200)


@pytest.mark.parametrize(("soak", "trend"), [(True, 30), (False, None)])
def test_a_soak_with_a_stream_for_each_clip_has_a_trend_and_no_drift(soak, trend):
    log = worker_log(*lap_streams(30, lambda end: 0.5 + end / 2000))
    drift = score_log([LAP], log, soak=soak).row["drift"]
    assert (drift["latency_ms_per_min"], drift["soak_ms_per_min"]) == (None, trend)


def test_drift_is_the_same_however_the_workers_logs_interleave():
    one = long_stream(lambda end: 0.3 + end * 7919 % 13 / 30 + end / 900, 400, worker="v")
    other = long_stream(lambda end: 0.2 + end * 104_729 % 17 / 30, 130)
    orders = one + other, other + one, sorted(one + other, key=lambda record: record.at)
    first, *rest = (score_log([LAP], log, soak=True).row["drift"] for log in orders)
    assert first["latency_streams"] == 2
    assert first["soak_ms_per_min"]
    assert rest == [first, first]


def test_the_live_drift_follows_a_drift_that_begins_late_and_ends():
    fold, readings = new_fold([LAP]), {}
    for record in long_stream(lambda end: 0.5 + min(max(end - 900, 0), 420) / 300, 2000):
        fold.feed(record)
        if isinstance(record, records.Tick) and record.at in (900, 1260, 2000):
            readings[record.at] = fold.live()["e", "clean"].lag_drift.ms_per_min
    assert readings == {900: 0, 1260: pytest.approx(200, abs=1), 2000: pytest.approx(0, abs=0.01)}


def test_a_drift_that_begins_on_day_three_shows_within_minutes_in_bounded_memory():
    drift, connection, began = RecentDrift(), RecentPoints(), 2.5 * 86_400
    for at in range(0, int(began) + 300, 3):
        drift.add(connection, at, 0.5 + at * 7919 % 13 / 100 + max(at - began, 0) / 300)
    assert drift.at(at).ms_per_min == pytest.approx(200, abs=10)
    assert len(connection.times) <= 901
    assert drift.at(at + 700).ms_per_min is None  # the endpoint has been silent since

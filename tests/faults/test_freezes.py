"""Time in which we stood still is never the endpoint's fault."""

import asyncio

import pytest

from captionbench.api.calibration.audio import calibration_clips
from captionbench.harness.engine import freezes
from captionbench.harness.errors import EndpointError
from captionbench.harness.run import records
from captionbench.sinks.prometheus.metrics import named, read_standing
from captionbench.sinks.wording.remarks import warnings
from tests.support.logs import score_log, spoken, stream_log, worker_log
from tests.support.planted import fold_virtual, planted_endpoint
from tests.support.virtual_time import play_virtual

CLIPS = calibration_clips(2, 12.0)


class Freezing:
    """The planted endpoint, which may hang up on a client that has fallen silent."""

    def __init__(self, at_s, freeze, hangs_up=False, **behaviour):
        self._endpoint = planted_endpoint(CLIPS, **behaviour)
        self._at_s, self._freeze, self._hangs_up = at_s, freeze, hangs_up
        self.stop = self._endpoint.stop

    async def start(self, progress):
        asyncio.get_running_loop().call_later(self._at_s, self._stand_still)
        return await self._endpoint.start(progress)

    async def connect(self, listener):
        self._listener = listener
        return await self._endpoint.connect(listener)

    def _stand_still(self):
        self._freeze(asyncio.get_running_loop())
        if self._hangs_up:
            self._listener.ended(EndpointError("no audio came", "dropped"))


def for_7_s(loop):
    loop.stand_still(7)


def soak(endpoint, duration_s=100, **playback):
    """The summary, the longest wait that a gauge showed, and the fold."""
    endpoints, waits = {"e": endpoint}, []
    fold = fold_virtual(endpoints, CLIPS, soak=bool(duration_s))

    def score(record):
        fold.feed(record)
        [state] = fold.live().values()
        waits.append(max(state.caption_age_s or 0, state.caption_lag_s or 0))

    play_virtual(endpoints, CLIPS, on_record=score, duration_s=duration_s, frame_ms=100, **playback)
    fold.finish()
    return fold.summary(), max(waits), fold


@pytest.mark.parametrize(
    ("at_s", "continuous", "hangs_up"), [(40, True, False), (47.3, True, True), (23, False, True)]
)
def test_a_soak_leaves_a_freeze_out_and_stays_valid(at_s, continuous, hangs_up):
    summary, waited_s, fold = soak(Freezing(at_s, for_7_s, hangs_up), continuous=continuous)
    [row] = summary["results"]
    assert summary["valid"] and summary["complete"]
    assert row["stalls"]["count"] == row["outages"]["count"] == row["failures"]["count"] == 0
    assert row["on_time"]["1"] == 1 and row["accuracy"]["wer"] == 0 and row["timed_words"] > 80
    assert waited_s < 1.5
    [incident] = row["incidents"]
    assert (incident["kind"], incident["words_lost"]) == ("harness_frozen", 0)
    assert (incident["start_s"], incident["length_s"]) == pytest.approx((at_s, 7), abs=0.11)
    assert "stood still for 7." in warnings(summary)[0]
    values = {metric: value for metric, _, value in read_standing(fold.standing())}
    assert values[named("frozen_seconds")] == summary["harness"]["frozen_s"] == incident["length_s"]


def test_words_that_a_slow_endpoint_still_owed_us_are_not_missed():
    summary, _, _ = soak(Freezing(45, for_7_s, delay="8s"), continuous=True)
    assert summary["results"][0]["latency_ms"]["settled"]["missed"] == 0


def test_a_soak_leaves_out_the_time_that_its_machine_was_suspended(monkeypatch):
    asleep_s = []
    monkeypatch.setattr(freezes, "seconds_asleep", lambda: sum(asleep_s))
    summary, _, _ = soak(Freezing(20, lambda _: asleep_s.append(600), hangs_up=True), 40)
    assert summary["valid"] and summary["results"][0]["failures"]["count"] == 0
    assert summary["harness"]["frozen_s"] == pytest.approx(600, abs=0.2)


@pytest.mark.parametrize("duration_s", [25, None])
def test_a_run_that_cannot_spare_the_time_is_invalid(duration_s):
    summary, _, _ = soak(Freezing(5, for_7_s), duration_s)
    assert any("stood still" in reason for reason in summary["invalid_reasons"])


class SlowToAnswer(Freezing):
    """Each request takes 2 s."""

    async def connect(self, listener):
        connection = await super().connect(listener)
        close = connection.request_close
        connection.request_close = lambda: asyncio.get_running_loop().call_later(2, close)
        return connection


def test_a_batch_request_that_spans_a_freeze_has_no_latency():
    endpoints = {"e": SlowToAnswer(1, for_7_s)}
    fold = fold_virtual(endpoints, CLIPS, play_virtual(endpoints, CLIPS, batch=True))
    fold.finish()
    [row] = (summary := fold.summary())["results"]
    latency_ms = row["reported"]["latency_ms"]
    assert (latency_ms["count"], latency_ms["mean"]) == (1, pytest.approx(2000, abs=400))
    assert summary["valid"] and row["accuracy"]["wer"] == 0
    assert any("stood still during a request" in each for each in warnings(summary))


def test_an_older_log_that_shows_a_freeze_only_in_its_ticks_is_invalid():
    stream = stream_log({0.0: "a"}, {1.3: "one"}, end=2_000)
    log = [
        records.Tick(each.at, "w", {70_000: 1} if each.at == 108 else each.lateness, 0.01)
        if isinstance(each, records.Tick)
        else each
        for each in worker_log(stream)
        if not 100 < each.at < 108
    ]
    scored = score_log([spoken("one")], log, soak=True)
    assert not scored.summary["valid"] and scored.summary["harness"]["frozen_s"] == 7
    assert [(each["kind"], each["start_s"]) for each in scored.row["incidents"]] == [
        ("harness_frozen", 100)
    ]

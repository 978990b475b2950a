"""Limits of the user's account, on a virtual clock."""

import asyncio
from itertools import pairwise

import pytest

from captionbench.api.running.estimate import estimate
from captionbench.api.running.scenario import Scenario
from captionbench.api.running.settings import ramp_of
from captionbench.harness.engine.plan import Playback, Round, TargetPlan
from captionbench.harness.engine.spool import write_spool
from captionbench.harness.engine.turns import Turns
from captionbench.harness.errors import EndpointError
from captionbench.harness.run.records import Failure, Noted, StreamEnded, StreamOpened, Transcribed
from captionbench.harness.scoring.caveats import caveats
from captionbench.harness.scoring.row_paths import overall_rows
from captionbench.sinks.wording.remarks import warnings
from captionbench.sinks.wording.scorecard import readings
from captionbench.sinks.wording.summary_tables import overview
from captionbench.streamers.conformance.suite import check_conformance
from tests.engine.test_playback import clip, of, play
from tests.support.logs import score_log
from tests.support.probe import Probe, now
from tests.support.virtual_time import play_virtual, run_virtual


class Account(Probe):
    """Refuses a connection past `per_minute` in the last 60 s."""

    def __init__(self, per_minute, **settings):
        super().__init__(connect=self.admit, **settings)
        self.per_minute, self.admitted, self.refused = per_minute, [], 0

    async def admit(self):
        if sum(at > now() - 60 for at in self.admitted) >= self.per_minute:
            self.refused += 1
            raise EndpointError("too many sessions", "rate_limit")
        self.admitted.append(now())


def clips(count):
    return [clip(str(number), 1) for number in range(count)]


def outcomes(records):
    return {record.outcome for record in of(StreamEnded, records)}


def messages(records):
    return " ".join(record.note.message for record in of(Noted, records))


@pytest.mark.parametrize("jobs", [1, 4])
def test_under_the_cap_nothing_is_refused_and_no_clock_runs_during_a_wait(jobs):
    account = Account(3)
    records = play(account, clips(8), connections_per_minute=3, jobs=jobs, frame_ms=200)
    assert (account.refused, outcomes(records)) == (0, {"finished"})
    assert [opened.at for opened in of(StreamOpened, records)] == pytest.approx(account.admitted)


def test_with_no_cap_a_refusal_is_waited_out_and_costs_no_clip():
    account = Account(3)
    records = play(account, clips(8), frame_ms=200)
    assert account.refused and len(account.admitted) == 8
    assert outcomes(records) == {"finished"} and not of(Failure, records)
    assert "outside the clock, after a refusal: too many sessions" in messages(records)


def test_an_account_with_no_credit_is_waited_for_once_and_the_figures_say_whose_fault_it_is():
    played = clips(8)
    records = play_virtual({"e": Account(0)}, played)
    assert 75 <= records[-1].at < 80
    summary = score_log([each.reference for each in played], records).summary
    [row] = overall_rows(summary)
    assert row["accuracy"]["wer"] == 1
    for path in ("accuracy.wer", "on_time.2"):
        assert "counts words lost to a limit of the account" in caveats(path, row)
    marked = {each.name for each in readings(row, summary) if "of the account" in each.detail}
    assert marked == {"On time", "Word errors"}
    assert "for e it counts words lost to a limit of the account" in overview(summary).footnote
    assert any("a limit of the account caused 8 failures" in line for line in warnings(summary))


def test_under_load_a_refusal_is_the_finding():
    records = play(Account(3), streams=5, frame_ms=200)
    assert [failure.kind for failure in of(Failure, records)] == ["rate_limit"] * 2


def test_a_load_that_the_cap_thins_is_said_to_be_thinner():
    records = play(Account(3), streams=2, connections_per_minute=3, frame_ms=200)
    assert "fewer than --streams played at once" in messages(records)


def test_a_load_is_ramped_until_every_stream_has_had_its_turn():
    scenario = Scenario(endpoint="deepgram", streams=11, option={"connections_per_minute": 10})
    assert ramp_of(scenario, 11) == pytest.approx(61)


def test_a_soak_that_must_wait_to_reconnect_says_that_the_cap_cost_words():
    def drop(line):
        if len(line.frames) == 5 and len(account.lines) == 1:
            line.listener.ended(EndpointError("gone", "dropped"))

    account = Account(3, on_frame=drop)
    records = play(account, duration_s=30, continuous=True, connections_per_minute=3, frame_ms=200)
    assert account.admitted == pytest.approx([0, 61 / 3], abs=0.01)
    assert [failure.kind for failure in of(Failure, records)] == ["dropped"]
    assert "a reconnection waited for connections_per_minute" in messages(records)


def test_a_batch_keeps_the_kind_of_its_failure():
    [done] = of(Transcribed, play(Account(0), batch=True))
    assert done.failure_kind == "rate_limit"


def test_workers_that_share_a_cap_keep_it_together():
    times = []

    async def connect_often(worker):
        turns = Turns(5, now, worker, 3)
        for pause_s in (0, 1, 50, 0, 3, 37 * worker, 0):
            await asyncio.sleep(pause_s)
            await turns.wait()
            times.append(now())

    async def all_workers():
        await asyncio.gather(*map(connect_often, range(3)))

    run_virtual(all_workers())
    assert min(later - earlier for earlier, later in pairwise(times)) >= 11.9
    assert all(later - earlier > 60 for earlier, later in zip(times, times[5:], strict=False))


@pytest.mark.parametrize("cap", [None, 2])
def test_conform_keeps_the_cap_or_waits_a_refusal_out(cap):
    account = Account(2, frame_ms=200)

    async def check():
        checks = check_conformance(account, clip(), paced=False, connections_per_minute=cap)
        return [finding.detail async for finding in checks]

    assert "too many sessions" not in " ".join(run_virtual(check()))
    assert len(account.admitted) >= 6 and bool(account.refused) == (cap is None)


@pytest.mark.parametrize(("cap", "jobs"), [(3, 1), (3, 4), (600, 1)])
def test_the_estimate_counts_the_waits_for_a_turn(cap, jobs, tmp_path):
    records = play(Probe(), clips(8), connections_per_minute=cap, jobs=jobs, frame_ms=200)
    rounds = [Round("clean", {"e": write_spool(tmp_path / "a.pcm", clips(8), 16_000)})]
    plan = TargetPlan("e", Probe, connections_per_minute=cap)
    planned = estimate(rounds, Playback(jobs=jobs), [plan])
    assert planned.wall_s == pytest.approx(records[-1].at, abs=2)


@pytest.mark.parametrize("workers", [1, 3])
def test_a_connection_that_cannot_wait_takes_the_turn_of_one_that_can(workers):
    async def connect():
        turns = Turns(2 * workers, now, 0, workers)
        await turns.wait()
        waiting = asyncio.create_task(turns.wait())
        await asyncio.sleep(10)
        assert turns.take_at_once()
        await waiting
        return now(), turns.take_at_once()

    assert run_virtual(connect()) == (pytest.approx(61), False)

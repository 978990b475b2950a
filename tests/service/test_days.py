"""A service's job on the virtual clock, with days of five minutes."""

import asyncio
import gzip
import io
import math

import pytest
from rich.console import Console

from captionbench.api.service import days
from captionbench.harness.errors import EndpointError
from captionbench.harness.run.info import EndpointInfo, RunInfo
from captionbench.harness.run.records import LanePaused, StoodStill
from captionbench.scenarios.suites import load_suite
from captionbench.sinks.terminal.live_view import LiveView
from tests.support.planted import fold_virtual, planted_endpoint
from tests.support.virtual_service import World
from tests.support.virtual_time import play_virtual

DAY_S = 300


@pytest.fixture(autouse=True)
def short_days(monkeypatch):
    monkeypatch.setattr(days, "DAY_S", DAY_S)


def scraped(world, *names):
    seen = []
    world.scrape_every_s = 10
    world.on_scrape = lambda samples: seen.append((world.now(), *map(samples, names)))
    return seen


def total(world, read):
    return sum(map(read, world.rows()))


def test_words_are_counted_once_across_midnight_and_a_kill(tmp_path):
    world = World(tmp_path, audio=False)
    world.live(200, 241.5, killed=True)
    seen = scraped(world, "timed_words_total", "connected")
    world.live(260, 350)

    assert [each["complete"] for each in world.summaries.values()] == [False, True, True]
    assert total(world, lambda row: row["timed_words"]) == world.ledger.counts["to be scored"] > 200
    assert total(world, lambda row: row["accuracy"]["deletions"]) == 0
    counted = [words for _, words, _ in seen]
    assert counted == sorted(counted)
    assert counted[-1] == sum(row["timed_words"] for row in world.rows()[1:])
    assert {connected for *_, connected in seen} == {1}


def test_a_refused_key_is_no_outage_and_no_error_and_stays_secret(tmp_path):
    world = World(tmp_path, refusals=[(20, 140)], audio=False)
    seen = scraped(world, "key_refused", "connected", "caption_age_seconds")
    world.live(0, 170)

    [row] = world.rows()
    assert row["key_refused"]["count"] == 1
    assert 119 < row["key_refused"]["total_s"] < 131  # attempts are up to 10 s apart
    assert row["outages"]["total_s"] < 2  # from the hang-up to the first refusal
    assert (row["accuracy"]["deletions"], row["stalls"]["count"]) == (0, 0)
    assert {tuple(gauges) for at, *gauges in seen if 25 < at < 140} == {(1, 0, 0)}
    assert next(gauges[:2] for at, *gauges in seen if at >= 160) == [0, 1]
    log = b"".join(gzip.decompress(part.read_bytes()) for part in world.out.glob("*/log/*"))
    assert b"is not valid" in log
    assert b"virtual-key" not in log


def test_a_rest_is_no_outage_and_an_outage_that_outlasts_it_is_one(tmp_path):
    world = World(tmp_path, outages=[(70, 185)], probe="20s/60s", audio=False)
    seen = scraped(world, "resting", "connected", "caption_age_seconds")
    world.live(0, 270)

    [row] = world.rows()
    assert (row["outages"]["count"], row["stalls"]["count"]) == (1, 0)
    assert 40 < row["outages"]["total_s"] < 56  # of three probes, and of none of their rests
    at = {round(at): tuple(gauges) for at, *gauges in seen}
    assert at[40] == at[220] == (1, 1, 0)
    assert at[100][:2] == at[160][:2] == (1, 0)
    assert at[160] == at[170]


def test_a_key_is_refused_only_for_as_long_as_the_probes_last(tmp_path):
    world = World(tmp_path, refusals=[(0, math.inf)], probe="20s/60s", audio=False)
    world.live(0, 230)
    [row] = world.rows()
    assert row["key_refused"] == {"count": 1, "total_s": pytest.approx(4 * 20, abs=1)}


def test_a_soak_says_at_once_that_its_key_is_refused_or_that_it_stood_still():
    console = Console(file=io.StringIO())
    view = LiveView(console, RunInfo((EndpointInfo("e", "e"),), soak=True))
    for at in (1, 2):
        view.record(LanePaused(at, "0", "e", "clean", 0, "key_refused", "HTTP 401"))
    view.record(LanePaused(3, "0", "e", "clean", 0, "rest"))
    view.record(StoodStill(4, "0", 7))
    assert console.file.getvalue().splitlines() == [
        "   1.0 s  e: the key is refused: HTTP 401",
        "   4.0 s  captionbench: stood still for 7.0 s",
    ]


def test_an_outage_goes_on_through_midnight(tmp_path):
    world = World(tmp_path, outages=[(280, math.inf)], audio=False)
    seen = scraped(world, "connected")
    world.live(260, 340)
    assert {connected for at, connected in seen if at > 281} == {0}
    assert total(world, lambda row: row["timed_words"]) == world.ledger.counts["to be scored"]


def test_a_key_that_is_refused_only_after_an_utterance_costs_no_word():
    clips = load_suite("demo").clips
    endpoint = planted_endpoint(clips, delay="20s")
    connect = endpoint.connect

    async def refuse_later(listener):
        asyncio.get_running_loop().call_later(9, listener.ended, EndpointError("no", "auth"))
        return await connect(listener)

    endpoint.connect = refuse_later
    fold, gauges = fold_virtual(["e"], clips, soak=True), set()
    for record in play_virtual(
        {"e": endpoint}, clips, continuous=True, duration_s=27, frame_ms=100
    ):
        fold.feed(record)
        if 10 < record.at < 26:
            gauges.add(fold.live()["e", "clean"].key_refused)
    [row] = fold.summary()["results"]
    assert gauges == {True}
    assert (row["key_refused"]["count"], row["outages"]["count"]) == (1, 0)
    assert row["accuracy"]["reference_words"] == row["timed_words"] == 0

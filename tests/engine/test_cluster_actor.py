"""What a Dask worker does by itself when something goes wrong. None of it needs Dask."""

import asyncio
from types import SimpleNamespace
from unittest import mock

import pytest

from captionbench.api.running import cluster
from captionbench.api.running.scoring_setup import differences_from, scoring_setup
from captionbench.api.running.workers import relay_workers
from captionbench.harness.engine import worker_process
from captionbench.harness.errors import HarnessError
from captionbench.harness.machine.child import ChildDied
from captionbench.harness.run.folder import RunFolder


def fake_pacer(receive):
    return SimpleNamespace(send=lambda _message: None, receive=receive, close=mock.AsyncMock())


def with_an_actor(act):
    async def acted():
        actor = cluster._Actor()
        try:
            await asyncio.wait_for(act(actor), 20)
        finally:
            await actor.close()

    asyncio.run(acted())


def test_a_pacer_that_stands_still_is_lost_though_its_dask_worker_answers(monkeypatch):
    async def act(actor):
        actor._child = fake_pacer(asyncio.Event().wait)
        await actor.go()
        with pytest.raises(HarnessError, match="silent"):
            while True:
                await actor.deliver()

    monkeypatch.setattr(worker_process, "SILENCE_S", 0.01)
    with_an_actor(act)


def test_a_silent_worker_is_ended_so_that_it_cannot_play_on(tmp_path, monkeypatch):
    monkeypatch.setattr(worker_process, "SILENCE_S", 0.01)
    worker, folder = worker_process.WorkerProcess(), RunFolder(tmp_path)
    worker._child = fake_pacer(asyncio.Event().wait)
    folder.log.mkdir()
    asyncio.run(relay_workers({"1": worker}, folder, None))
    worker._child.close.assert_awaited()


def test_the_log_is_no_longer_copied_once_its_scorer_has_died(monkeypatch):
    async def dying(*_given, **_named):
        yield "the first report"
        raise ChildDied("it died")

    async def act(actor):
        actor._child = fake_pacer(mock.AsyncMock(side_effect=[b"a line\n", None]))
        await actor.score("1", False, scoring_setup())
        await actor.go()
        delivery = await actor.deliver()
        assert delivery.is_last and not delivery.is_scoring
        assert not list(RunFolder(actor._folder).log.iterdir())

    monkeypatch.setattr(cluster, "worker_reports", dying)
    with_an_actor(act)


def test_a_run_that_is_killed_before_it_plays_leaves_no_audio_behind(monkeypatch):
    async def act(actor):
        await actor.take_file("0.pcm", b"audio")
        while actor._folder.exists():
            await asyncio.sleep(0.01)

    monkeypatch.setattr(cluster, "_PREPARING_S", 0.01)
    with_an_actor(act)


def test_what_would_score_otherwise_is_named():
    theirs = scoring_setup() | {"whisper-normalizer": "0.0", "the scorer politeness": "1"}
    assert differences_from(theirs) == ["the scorer politeness", "whisper-normalizer"]

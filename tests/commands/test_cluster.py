"""A real Dask scheduler with two workers, all on loopback."""

import json

import psutil
import pytest

from tests.support.command import is_alive, running, scored, wait_until
from tests.support.dask_cluster import dask_cluster
from tests.support.planted import serve_planted, timed_dataset

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    with dask_cluster(tmp_path, 2) as started:
        yield started


def test_a_cluster_gives_one_run_and_a_killed_worker_costs_only_its_streams(tmp_path, cluster):
    address, workers = cluster
    data = timed_dataset(tmp_path / "data")
    with serve_planted(data) as url:
        arguments = ["--data", data, "--endpoint", f"deepgram:{url}", "--continuous"]
        arguments += ["--streams=4", "--cluster", address]
        with running(tmp_path / "whole", *arguments) as run:
            run.wait_for_ticks(1)
            assert len(run.children) == 1  # the workers score their own streams
            _, whole, _ = run.finish()
        with running(tmp_path / "cut", *arguments) as run:
            run.wait_for_ticks(4)
            workers[0].kill()
            _, cut, _ = run.finish()

    assert whole["complete"] and whole == scored(tmp_path / "whole")
    assert cut == scored(tmp_path / "cut")
    assert len(list((tmp_path / "whole/log").iterdir())) == 2
    [all_four], [two_left] = whole["results"], cut["results"]
    assert all_four["accuracy"]["wer"] == two_left["accuracy"]["wer"] == 0
    assert two_left["accuracy"]["reference_words"] * 2 == all_four["accuracy"]["reference_words"]
    assert two_left["streams"]["failed"] == 0
    assert not cut["complete"] and "lost" in json.dumps(cut["harness"]) + str(
        cut["invalid_reasons"]
    )


def test_a_worker_that_would_score_otherwise_is_scored_here(tmp_path, cluster):
    def be_another_version():
        from captionbench.api.running import scoring_setup

        installed = scoring_setup.version
        scoring_setup.version = lambda name: "0.1" if name == "num2words" else installed(name)

    address, _ = cluster
    with distributed.Client(address) as client:
        other = min(client.nthreads())
        client.run(be_another_version, workers=[other])
    data = timed_dataset(tmp_path / "data", clips=1)
    with serve_planted(data) as url:
        arguments = ["--data", data, "--endpoint", f"deepgram:{url}", "--streams=2"]
        with running(tmp_path / "run", *arguments, "--cluster", address) as run:
            _, summary, progress = run.finish()
    told = f"worker at {other} are scored here: it differs from this machine in num2words"
    assert told in " ".join(progress.split()) and progress.count("differs") == 1
    assert summary["results"][0]["clips"]["count"] == 2 and summary == scored(tmp_path / "run")


def test_workers_stop_playing_once_the_run_has_been_killed(tmp_path, cluster):
    def shorten_the_wait():
        from captionbench.api.running import cluster

        cluster.SILENCE_S = 5

    def pacers_and_scorers():
        children = (child for one in workers for child in psutil.Process(one.pid).children())
        return [child for child in children if is_alive(child)]

    address, workers = cluster
    with distributed.Client(address) as client:
        client.run(shorten_the_wait)
    data = timed_dataset(tmp_path / "data")
    with serve_planted(data) as url:
        arguments = ["--data", data, "--endpoint", f"deepgram:{url}", "--duration=forever"]
        with running(tmp_path / "run", *arguments, "--streams=2", "--cluster", address) as run:
            run.wait_for_ticks(2)
            assert len(pacers_and_scorers()) == 4
            run.process.kill()
            wait_until(lambda: not pacers_and_scorers())

"""A real Dask scheduler with two workers, all on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from tests.support.command import PATIENCE_S, is_alive, running, scored, wait_until
from tests.support.planted import serve_planted, timed_dataset

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    file = tmp_path / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    with ExitStack() as cleanup:

        def dask(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *common]
            process = subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path)
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            return process

        dask("scheduler", "--port", "0", "--scheduler-file", str(file))
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [dask("worker", address, "--no-nanny", "--nthreads", "1") for _ in range(2)]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=PATIENCE_S)
        yield address, workers


def test_a_cluster_gives_one_run_and_a_killed_worker_costs_only_its_streams(tmp_path, cluster):
    address, workers = cluster
    data = timed_dataset(tmp_path / "data")
    with serve_planted(data) as url:
        arguments = ["--data", data, "--endpoint", f"deepgram:{url}", "--continuous"]
        arguments += ["--streams=4", "--cluster", address]
        with running(tmp_path / "whole", *arguments) as run:
            _, whole, _ = run.finish()
        with running(tmp_path / "cut", *arguments) as run:
            run.wait_for_ticks(4)
            workers[0].kill()
            _, cut, _ = run.finish()

    assert whole["complete"] and whole == scored(tmp_path / "whole")
    assert len(list((tmp_path / "whole/log").iterdir())) == 2
    [all_four], [two_left] = whole["results"], cut["results"]
    assert all_four["accuracy"]["wer"] == two_left["accuracy"]["wer"] == 0
    assert two_left["accuracy"]["reference_words"] * 2 == all_four["accuracy"]["reference_words"]
    assert two_left["streams"]["failed"] == 0
    assert not cut["complete"] and "lost" in json.dumps(cut["harness"]) + str(
        cut["invalid_reasons"]
    )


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

"""What happens to a real run when our own side is stopped, killed or starved."""

import os
import random
import signal
import sys
import time

import pytest

from captionbench.harness.run.records import FREEZE_S
from tests.support.command import captionbench, running, scored, wait_until
from tests.support.disturbance import spoilt_by_a_stall, stall_of
from tests.support.planted import serve_planted, timed_dataset

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
# A soak ends the streams that a freeze has spoilt, and scores none of their words.
needs_no_freeze = spoilt_by_a_stall(over_s=FREEZE_S)


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    data = timed_dataset(tmp_path_factory.mktemp("data"), clips=10)
    with serve_planted(data) as url:
        yield ["--data", data, "--endpoint", f"deepgram:{url}", "--continuous", "--no-audio"]


def words_and_wer(summary):
    accuracy = summary["results"][0]["accuracy"]
    return accuracy["reference_words"], accuracy["wer"]


@pytest.mark.parametrize(
    ("number", "more"), [(signal.SIGINT, []), (signal.SIGTERM, ["--duration=forever"])]
)
@needs_no_freeze
def test_a_signal_to_the_whole_group_scores_what_was_played(tmp_path, arguments, number, more):
    with running(tmp_path / "run", *arguments, *more, start_new_session=True) as run:
        run.wait_for_ticks(7)
        os.killpg(run.process.pid, number)
        status, summary, _ = run.finish()
    words, wer = words_and_wer(summary)
    assert words > 0 and wer == 0
    assert not summary["complete"]
    assert status == (0 if summary["valid"] else 3)
    assert scored(run.out) == summary


@pytest.mark.parametrize("ticks", [0, 1, 7])
def test_after_kill_9_what_was_logged_scores_and_no_process_is_left(tmp_path, arguments, ticks):
    with running(tmp_path / "run", *arguments) as run:
        while not (run.out / "run.json").exists():
            time.sleep(0.01)
        run.wait_for_ticks(ticks)
        time.sleep(random.Random(ticks).random())
        run.process.kill()
        run.finish()
    summary = scored(run.out)
    assert not summary["complete"]
    if ticks == 7:
        words, wer = words_and_wer(summary)
        assert words > 0 and wer == 0


@needs_no_freeze
def test_a_dead_scorer_is_replaced_and_nothing_is_lost(tmp_path, arguments):
    with running(tmp_path / "run", *arguments, "--duration=3s") as run:
        run.wait_for_ticks(2)
        [scorer] = run.children
        scorer.kill()
        _, summary, _ = run.finish()
    assert summary["complete"] and words_and_wer(summary)[1] == 0
    assert scored(run.out) == summary


def test_a_suspended_harness_makes_the_run_invalid(tmp_path, arguments):
    with running(tmp_path / "run", *arguments, "--duration=3s") as run:
        run.wait_for_ticks(1)
        run.process.send_signal(signal.SIGSTOP)
        time.sleep(1)
        run.process.send_signal(signal.SIGCONT)
        status, summary, _ = run.finish()
    assert (status, summary["valid"]) == (3, False)
    assert stall_of(summary) > 0.9
    assert summary["results"][0]["streams"]["failed"] == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_log_that_cannot_grow_stops_the_run_and_says_so(tmp_path, arguments):
    import resource

    with running(tmp_path / "run", *arguments) as run:
        run.wait_for_ticks(7)
        room = len(run.log()) + 1_000
        resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (room, room))
        status, summary, _ = run.finish()
    assert (status, summary["valid"], summary["complete"]) == (3, False, False)
    assert "the log could not be written" in " ".join(summary["invalid_reasons"])
    assert words_and_wer(summary)[1] == 0
    assert scored(run.out) == summary


@needs_no_freeze
def test_a_jump_of_the_wall_clock_changes_nothing(tmp_path, arguments):
    (tmp_path / "sitecustomize.py").write_text(
        "import itertools, time\n"
        "days = itertools.cycle([86_400, -86_400])\n"
        "time.time = lambda real=time.time: real() + next(days)\n"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    out = tmp_path / "run"
    captionbench("run", *arguments, "--duration=2s", "--no-report", "--out", out, env=environment)
    [row] = scored(out)["results"]
    assert 300 <= row["latency_ms"]["settled"]["p50"] < 5_000
    assert row["accuracy"]["wer"] == 0


def players_and_scorers(run):
    """Of four streams, once all play. The oldest come first; process ids wrap, and cannot tell."""
    wait_until(lambda: run.log().count(b'"connected"') >= 4)
    run.wait_for_ticks(4)
    children = sorted(run.children, key=lambda child: child.create_time())
    players = [child for child in children if child.net_connections()]
    return players, [child for child in children if child not in players]


@needs_no_freeze
def test_a_killed_worker_process_costs_only_its_streams_and_is_our_fault(tmp_path, arguments):
    load = ["--streams=4", "--processes=2", "--duration=4s"]
    with running(tmp_path / "run", *arguments, *load) as run:
        players, _ = players_and_scorers(run)
        players[0].kill()
        _, summary, _ = run.finish()
    [row] = summary["results"]
    assert (row["streams"]["count"], row["streams"]["failed"]) == (4, 0)
    assert row["accuracy"]["wer"] == 0 and not summary["complete"]
    assert scored(run.out) == summary


@needs_no_freeze
def test_dead_scorers_of_workers_are_replaced_and_nothing_is_lost(tmp_path, arguments):
    load = ["--streams=4", "--processes=2", "--duration=4s"]
    with running(tmp_path / "run", *arguments, *load) as run:
        _, (scorer, of_a_worker, _) = players_and_scorers(run)
        scorer.kill()
        of_a_worker.kill()
        _, summary, _ = run.finish()
    assert summary["complete"] and summary["results"][0]["streams"]["count"] == 4
    assert scored(run.out) == summary

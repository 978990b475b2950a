"""The tutorial's commands are taken from the page, run in a shell, and held to its output."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from captionbench.harness.run.info import EndpointInfo, RunInfo
from captionbench.harness.run.records import Tick
from captionbench.scenarios.suites import load_suite
from tests.support.command import COMMAND, PATIENCE_S, wait_until
from tests.support.logs import write_run
from tests.support.planted import planted_endpoint
from tests.support.ports import free_port
from tests.support.virtual_time import play_virtual

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
LEFT_RUNNING = re.compile(r"captionbench serve|--duration")
JUDGES_THE_RUN = re.compile(r"captionbench (run|score) .*runs/first")
MEASURED = re.compile(r"\d+(\.\d+)?( m?s\b)?")
RESTS_ON_TIMING = re.compile(r"On time|% in 1 s|Delay|mean \d+ ms|Valid run|on_time")
needs_a_shell = pytest.mark.skipif(
    os.name != "posix" or not shutil.which("curl"), reason="needs sh and curl"
)


def steps():
    """Each command with the lines shown under it, moved to ports that are free."""
    page = PAGE
    for port in ("9000", "9464"):
        page = re.sub(rf"\b{port}\b", str(free_port()), page)
    for command, shown in re.findall(r"(?ms)^```console\n\$ (.*?)\n(.*?)^```", page):
        yield command, [line for line in shown.splitlines() if line != "..."]


def wording(line):
    """Without the numbers, which depend on the machine, and the padding, which follows them."""
    return " ".join(MEASURED.sub("#", line).split())


def missing(shown, printed):
    lines = set(map(wording, printed.splitlines()))
    return [line for line in shown if wording(line) not in lines]


@contextmanager
def started(command, output):
    line = "exec " + re.sub("^captionbench", lambda _: shlex.join(COMMAND), command)
    options = {"cwd": output.parent, "env": os.environ | {"COLUMNS": "100", "no_proxy": "*"}}
    # As in a terminal. A suite that was started in the background would pass on "ignore Ctrl-C".
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with (
        output.open("wb") as file,
        subprocess.Popen(line, shell=True, stdout=file, stderr=file, **options) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def read(output):
    return output.read_text(encoding="utf-8-sig")


def finished(command, output):
    with started(command, output) as process:
        return process.wait(PATIENCE_S), read(output)


def wait_for(shown, command, output):
    """The page asks the reader to wait for the soak's captions first."""

    def answered():
        time.sleep(0.5)  # each try starts three processes
        return not missing(shown, finished(command, output)[1])

    wait_until(answered)


def leave_running(terminals, command, shown, output):
    process = terminals.enter_context(started(command, output))
    wait_until(lambda: not missing(shown, read(output)) or process.poll() is not None)
    assert process.poll() is None, read(output)
    return process


def first_run(folder):
    return json.loads((folder / "runs/first/summary.json").read_bytes())


def expected(shown, is_valid):
    """The exit status and lines. A busy machine makes the run invalid, as the page warns."""
    if is_valid:
        return int(any(line.startswith("FAIL") for line in shown)), shown
    return 3, [
        *(line for line in shown if not RESTS_ON_TIMING.search(line)),
        "On time 94.6% not judged, since the run is invalid",
        "Invalid run: the harness fell short, so do not hold its delays against an endpoint.",
    ]


@needs_a_shell
@pytest.mark.parametrize("is_valid", [True, False], ids=["on time", "sent late"])
def test_the_summary_reads_as_shown_whether_or_not_the_machine_kept_time(tmp_path, is_valid):
    """On the virtual clock, since the real run below comes out only one way or the other."""
    clips = load_suite("demo").clips
    endpoints = {"deepgram": planted_endpoint(clips, delay="800ms", wrong="5%")}
    log = play_virtual(endpoints, clips, jobs=9)
    if not is_valid:
        log.insert(-1, Tick(log[-1].at, "0", {500: 200}))
    info = RunInfo((EndpointInfo("deepgram", "deepgram"),))
    write_run(tmp_path / "runs/first", [clip.reference for clip in clips], log, info)
    (_, of_run), (score, of_score) = (step for step in steps() if JUDGES_THE_RUN.match(step[0]))
    shown = [line for line in of_run if not line.startswith("The run is in")] + of_score
    wanted, lines = expected(shown, is_valid)
    status, printed = finished(score, tmp_path / "printed.txt")
    assert (status, missing(lines, printed)) == (wanted, []), printed


@needs_a_shell
def test_the_tutorial_does_what_it_says(tmp_path):
    assert len(list(steps())) == PAGE.count("\n$ ")
    with ExitStack() as terminals:
        running = []
        for number, (command, shown) in enumerate(steps()):
            output = tmp_path / f"{number}.txt"
            if LEFT_RUNNING.search(command):
                running.append((leave_running(terminals, command, shown, output), output))
            elif command.startswith("curl"):
                wait_for(shown, command, output)
            else:
                status, printed = finished(command, output)
                is_valid = not JUDGES_THE_RUN.match(command) or first_run(tmp_path)["valid"]
                wanted, lines = expected(shown, is_valid)
                assert (status, missing(lines, printed)) == (wanted, []), printed

        for process, output in reversed(running):
            process.send_signal(signal.SIGINT)
            process.wait(PATIENCE_S)
            assert "Traceback" not in read(output)
        assert "The run is in runs/" in read(running[-1][1])

    row = first_run(tmp_path)["results"][0]
    assert f"{row['accuracy']['wer']:.1%} WER" in PAGE
    assert row["latency_ms"]["settled"]["p50"] >= 800
    assert (tmp_path / "runs/first/report.html").is_file()

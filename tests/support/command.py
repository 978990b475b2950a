"""Running the real command, as a user would."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil

COMMAND = [sys.executable, "-m", "captionbench"]
# For what must happen sooner or later. Only a failing test waits that long.
PATIENCE_S = 200


def captionbench(*arguments, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def scored(folder):
    return json.loads(captionbench("score", folder, "--json").stdout)


def rows_by_endpoint(summary):
    return {row["endpoint"]: row for row in summary["results"] if row["subset"] is None}


def wait_until(condition, timeout_s=PATIENCE_S):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


class Running:
    """A `captionbench run` in the background."""

    def __init__(self, process, out):
        self.process, self.out = process, out
        self.children = []

    def log(self):
        return b"".join(part.read_bytes() for part in sorted(self.out.glob("log/*.jsonl")))

    def wait_for_ticks(self, count):
        wait_until(lambda: self.log().count(b'"tick"') >= count or self.process.poll() is not None)
        assert self.process.poll() is None, self.process.stderr.read()
        self.children = psutil.Process(self.process.pid).children(recursive=True)

    def finish(self):
        """Gives its exit status, summary and progress, having seen that it left no process."""
        printed, progress = self.process.communicate(timeout=PATIENCE_S)
        assert "Traceback" not in progress, progress
        wait_until(lambda: not any(map(is_alive, self.children)))
        return self.process.returncode, json.loads(printed or "null"), progress


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def running(out, *arguments, **options):
    command = [*COMMAND, "run", *map(str, arguments), "--out", str(out), "--json", "--no-report"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, encoding="utf-8", **pipes, **options) as process:
        try:
            yield Running(process, out)
        finally:
            process.kill()

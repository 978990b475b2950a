"""A real cluster whose three workers each have a network namespace, as separate machines would."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest

from tests.support.command import COMMAND, scored, wait_until
from tests.support.planted import timed_dataset
from tests.support.prometheus import Samples

pytest.importorskip("distributed")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(600),
    pytest.mark.skipif(not shutil.which("ip") or os.geteuid(), reason="needs iproute2, and root"),
]

HUB, WORKERS = "10.9.0.10", ("10.9.0.1", "10.9.0.2", "10.9.0.3")
SCHEDULER = f"tcp://{HUB}:8786"
DASK = [sys.executable, "-m", "dask"]
STREAMS_EACH = 20


def ip(words):
    return subprocess.check_output(["ip", *words.split()], encoding="utf-8")


class Machine:
    """A namespace. Its only link is to the hub's bridge, so nothing leaves the test."""

    def __init__(self, address, cleanup, hub=None):
        self.address, self._cleanup = address, cleanup
        self.name = f"captionbench-{os.getpid()}-{address}"
        ip(f"netns add {self.name}")
        cleanup.callback(ip, f"netns delete {self.name}")
        if hub:
            port = f"port{address[-1]}"
            ip(f"-n {self.name} link add net type veth peer name {port} netns {hub.name}")
            ip(f"-n {hub.name} link set {port} master net up")
        else:
            ip(f"-n {self.name} link add net type bridge")
        ip(f"-n {self.name} address add {address}/24 dev net")
        for link in ("lo", "net"):
            ip(f"-n {self.name} link set {link} up")

    def start(self, *command, **options):
        inside = ["ip", "netns", "exec", self.name, *map(str, command)]
        process = self._cleanup.enter_context(subprocess.Popen(inside, encoding="utf-8", **options))
        self._cleanup.callback(process.kill)
        return process

    def lose_power(self):
        """No connection is closed, so the others hear nothing at all."""
        ip(f"-n {self.name} link set net down")
        for pid in ip(f"netns pids {self.name}").split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)


def test_a_machine_that_loses_power_costs_only_its_own_streams(tmp_path):
    data, out = timed_dataset(tmp_path / "data", clips=10), tmp_path / "run"
    with ExitStack() as cleanup:
        hub = Machine(HUB, cleanup)
        machines = [Machine(address, cleanup, hub) for address in WORKERS]
        quiet = {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
        hub.start(*DASK, "scheduler", "--host", HUB, "--no-dashboard", **quiet)
        for each in machines:
            options = ["--host", each.address, "--no-nanny", "--no-dashboard", "--nthreads=1"]
            each.start(*DASK, "worker", SCHEDULER, *options, **quiet)
        wait = f"import distributed; distributed.Client({SCHEDULER!r}).wait_for_workers(3)"
        assert hub.start(sys.executable, "-c", wait, **quiet).wait(120) == 0
        serve = [*COMMAND, "serve", "planted", "--data", data, "--host", HUB, "--port=9000"]
        url = hub.start(*serve, stdout=subprocess.PIPE).stdout.readline().strip()
        run = hub.start(
            *(*COMMAND, "run", "--data", data, "--endpoint", f"deepgram:{url}", "--continuous"),
            *(f"--streams={3 * STREAMS_EACH}", "--option=frame_ms=100", "--duration=130s"),
            *("--cluster", SCHEDULER, "--metrics-port=9464", "--out", out, "--json", "--no-report"),
            stdout=subprocess.PIPE,
        )
        counted = []

        def streams_once_words_are_counted():
            assert run.poll() is None
            get = ["curl", "-s", "--noproxy", "*", "http://127.0.0.1:9464/metrics"]
            if page := hub.start(*get, stdout=subprocess.PIPE).communicate()[0]:
                counted.append(Samples(page)("timed_words_total"))
                return counted[-1] and Samples(page)("active_streams")

        wait_until(lambda: streams_once_words_are_counted() == 3 * STREAMS_EACH, 150)
        machines[1].lose_power()
        wait_until(lambda: streams_once_words_are_counted() == 2 * STREAMS_EACH)
        summary = json.loads(run.communicate(timeout=200)[0])

    assert counted == sorted(counted)
    assert summary == scored(out) and summary["harness"]["lost_workers"] == 1
    [row] = summary["results"]
    assert row["streams"]["count"] == 3 * STREAMS_EACH
    assert row["streams"]["lost_by_harness"] == STREAMS_EACH
    assert (row["streams"]["failed"], row["outages"]["count"], row["accuracy"]["wer"]) == (0, 0, 0)
    assert sorted(part.name[0] for part in (out / "log").iterdir()) == ["1", "2", "3"]

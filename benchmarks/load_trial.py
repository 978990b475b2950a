"""One trial of the load benchmark: one client, at one number of streams."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from benchmarks.plain_clients import STAGGER_S
from captionbench.scenarios.suites import suite_folder
from tests.support.ports import free_port
from tests.support.prometheus import Samples

OURS = "captionbench"
ON_TIME_P99_MS = 5
STARVED_P99_MS = 20
KEEPING_UP_S = 5
# CPU is read once verdicts have begun to close, a horizon after the last stream's start. A peer
# keeps nothing, so it is steady at once.
SETTLE_S, PEER_SETTLE_S, WINDOW_S = 32, 2, 15


@dataclass(frozen=True)
class Server:
    url: str
    ca_file: Path | None = None


@dataclass(frozen=True)
class Trial:
    client: str
    streams: int
    p99_ms: float  # of the whole run, ramp included
    us_by_process: list[float]  # of CPU for each frame; the pacing process is first
    memory_mb: float
    stolen_share: float  # of the machine's time, taken by its host
    scoring_behind_s: float = 0.0

    @property
    def us_per_frame(self):
        return sum(self.us_by_process)

    @property
    def on_time(self):
        return self.p99_ms < ON_TIME_P99_MS and self.scoring_behind_s < KEEPING_UP_S

    @property
    def is_starved(self):
        """Work that has piled up is done in batches, which costs less."""
        return self.p99_ms > STARVED_P99_MS or self.scoring_behind_s >= KEEPING_UP_S

    def __str__(self):
        ours = (
            f"  scoring {self.scoring_behind_s:.1f} s behind  pacing {self.us_by_process[0]:.1f} µs"
        )
        return (
            f"{self.client:12} {self.streams:4} streams  p99 {self.p99_ms:6.1f} ms  "
            f"{self.us_per_frame:5.1f} µs a frame  {self.memory_mb:3.0f} MB  "
            f"{self.stolen_share:.1%} stolen{ours if self.client == OURS else ''}"
        )


def trial(client, server, streams, frame_ms, code=None):
    """`code` is a checkout of another commit, whose captionbench is then the client."""
    environment = os.environ | ({"PYTHONPATH": str(code)} if code else {})
    settle_s = (SETTLE_S if client == OURS else PEER_SETTLE_S) + streams * STAGGER_S
    seconds = settle_s + WINDOW_S + 2
    with tempfile.TemporaryDirectory() as scratch:
        out, port = Path(scratch, "run"), free_port()
        if client == OURS:
            command = ["captionbench", "run", "demo", "--json", "--no-report", "--no-audio"]
            command += [f"--endpoint=deepgram:{server.url}", f"--option=frame_ms={frame_ms}"]
            command += [f"--streams={streams}", f"--duration={seconds}", f"--out={out}"]
            command += [f"--metrics-port={port}"]
            command += [f"--option=ca_file={server.ca_file}"] * bool(server.ca_file)
        else:
            command = ["benchmarks.plain_clients", client, server.url, suite_folder("demo")]
            command += [streams, frame_ms, seconds, *filter(None, [server.ca_file])]
        with subprocess.Popen(
            [sys.executable, "-m", *map(str, command)],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=code,
            env=environment,
        ) as process:
            if client == OURS:
                while not any(out.glob("log/*.jsonl")) and process.poll() is None:
                    time.sleep(0.05)
            else:
                process.stdout.readline()
            psutil.cpu_times_percent()
            time.sleep(settle_s)
            cpu_s, memory_mb = _usage(process.pid)
            stolen_share = getattr(psutil.cpu_times_percent(), "steal", 0) / 100
            behind_s = _scoring_behind_s(port) if client == OURS else 0.0
            printed = json.loads(process.stdout.read())
    if client == OURS:
        assert printed["results"][0]["accuracy"]["wer"] < 0.03, "captions were lost"
        printed = printed["harness"]["send_lateness_ms"]["p99"]
    frames = streams * WINDOW_S * 1000 / frame_ms
    us_by_process = [each_s / frames * 1e6 for each_s in cpu_s]
    return Trial(client, streams, printed, us_by_process, memory_mb, stolen_share, behind_s)


def _usage(pid):
    tree = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    before_s = {process: sum(process.cpu_times()[:2]) for process in tree}
    time.sleep(WINDOW_S)
    cpu_s = [sum(process.cpu_times()[:2]) - before_s[process] for process in tree]
    return cpu_s, sum(process.memory_info().rss for process in tree) / 1e6


def _scoring_behind_s(port):
    """A scorer that is starved would look cheap. The page itself may be three seconds old."""
    page = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False, timeout=30).text
    return time.time() - Samples(page)("scored_timestamp_seconds")

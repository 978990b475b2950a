"""Memory of a watched channel over many virtual hours, late against early.

python -m benchmarks.watch_memory DATASET real 2       # hours, with every word sought anew
python -m benchmarks.watch_memory DATASET replayed 24  # one lap's findings are given again

DATASET has word times. Its speech is the channel, lap after lap, with a gap in the captions in
each lap, a jump of the timestamps between laps, and a drop after every tenth. It takes the place
of the stream's reader. The rest is the real `watch`, with its log, its kept sound, its scorer's
process and its metrics page.
"""

import math
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from signal import SIGINT, raise_signal
from unittest.mock import patch

import httpx
import numpy as np
import psutil
from msgspec import Struct
from msgspec.structs import asdict, replace

import captionbench
from captionbench.harness.run.records import RowsShown
from captionbench.scenarios.datasets import load_dataset
from captionbench.scenarios.finding import WordFinder
from captionbench.streamers.feeds.media import events
from tests.support.on_air import RATE, OnAir
from tests.support.ports import free_port
from tests.support.prometheus import Samples

TARGET_GROWTH = 0.1
DELAY_S, LOST = 3.0, (100, 115)
_TIMES = {"at", "start", "end", "shown_at"}


class Laps:
    def __init__(self, dataset, hours, port):
        programme = OnAir.of(load_dataset(Path(dataset)).clips, tail_s=10)
        self.lap_s = math.floor(programme.length_s)
        self.seconds = np.split(programme.samples[: self.lap_s * RATE], self.lap_s)
        self.screens = defaultdict(list)
        for screen in programme.screens(DELAY_S, LOST):
            self.screens[math.floor(screen.at)].append(screen)
        self.memory_mb = {}
        self._client = httpx.Client(trust_env=False, timeout=60)
        self._hours, self._page = hours, f"http://127.0.0.1:{port}/metrics"

    def read_return(self, *_arguments, **_options):
        for lap in count():
            if lap and not lap % 10:
                yield events.Down("a planted drop")
            yield events.Began("planted", has_sound=True)
            for second, samples in enumerate(self.seconds):
                yield events.ReturnedSound(second, samples.copy(), None)
                yield from (events.ReturnedScreen(each, None) for each in self.screens[second])
                yield events.Reached(second + 1, None)
                played_s = lap * self.lap_s + second
                if played_s and played_s % 1800 == 0:
                    self._wait_until_scored(played_s - 200)
                    tree = [psutil.Process(), *psutil.Process().children()]
                    watching, scoring = (each.memory_info().rss / 1e6 for each in tree)
                    self.memory_mb[played_s / 3600] = watching + scoring
                    sizes = f"watching {watching:.1f} MB, scoring {scoring:.1f} MB"
                    print(f"hour {played_s / 3600:g}: {sizes}", flush=True)
                if played_s >= self._hours * 3600:
                    return raise_signal(SIGINT)

    def _wait_until_scored(self, played_s):
        # The page is refreshed only as records come, so it may stop short while we wait.
        examined_s, moved_at = 0, time.monotonic()
        while examined_s < played_s and time.monotonic() - moved_at < 10:
            time.sleep(0.2)
            now_s = Samples(self._client.get(self._page).text)("examined_seconds_total")
            if now_s != examined_s:
                examined_s, moved_at = now_s, time.monotonic()

    def findings(self):
        """What the real finder gives in each second of one lap."""
        finder, given = WordFinder("channel", "en"), {}
        for second, samples in enumerate(self.seconds):
            finder.hear(second, samples)
            for screen in self.screens[second]:
                finder.see(RowsShown(screen.at, "channel", screen.rows))
            given[second] = list(finder.advance(second + 1))
        given[self.lap_s - 1] += finder.finish(self.lap_s)
        return given


class ReplayedFinder:
    def __init__(self, findings):
        self._findings = findings

    def advance(self, now):
        laps, second = divmod(round(now) - 1, len(self._findings))
        return [later(each, laps * len(self._findings)) for each in self._findings[second]]

    def hear(self, _start, _samples): ...

    def see(self, _record): ...

    def finish(self, _now):
        return ()


def later(value, by_s):
    if isinstance(value, tuple):
        return tuple(later(each, by_s) for each in value)
    if not isinstance(value, Struct):
        return value
    fields = asdict(value).items()
    return replace(value, **{k: v + by_s if k in _TIMES else later(v, by_s) for k, v in fields})


def main(dataset, finder, hours):
    port, hours = free_port(), float(hours)
    laps = Laps(dataset, hours, port)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as patches:
        patches.enter_context(patch("captionbench.api.watching.live.read_return", laps.read_return))
        # An outage takes no time, so that the laps keep their places.
        patches.enter_context(patch("captionbench.api.watching.live.perf_counter", lambda: 0.0))
        if finder == "replayed":
            replayed = ReplayedFinder(laps.findings())
            patches.enter_context(
                patch("captionbench.api.watching.job.WordFinder", lambda *_, **__: replayed)
            )
        out = Path(scratch, "run")
        result = captionbench.watch("udp://127.0.0.1:9", metrics_port=port, out=out, report=False)
        sizes_mb = {
            name: sum(file.stat().st_size for file in (out / name).iterdir()) / 1e6
            for name in ("log", "audio")
        }
    row = result.summary["results"][0]
    print(f"{row['found']['words']:,} words found, {row['uncaptioned_speech']['count']} gaps")
    print(f"median delay {row['latency_ms']['settled']['p50']:.0f} ms of {DELAY_S * 1000:.0f}")
    print(f"log {sizes_mb['log']:.1f} MB, kept sound {sizes_mb['audio']:.2f} MB")
    reached = max(laps.memory_mb)
    first = 1 if reached > 2 else 0.5
    growth = laps.memory_mb[reached] / laps.memory_mb[first] - 1
    print(f"from hour {first:g} to hour {reached:g}: {growth:+.1%}")
    sys.exit(int(growth > TARGET_GROWTH or reached < hours))


if __name__ == "__main__":
    main(*sys.argv[1:])

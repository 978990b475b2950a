"""The real job of a service on a virtual clock, with its scorer and its closing in this process."""

import asyncio
import json
import math
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from unittest.mock import patch

import msgspec
from prometheus_client import generate_latest

from captionbench.api.running.following import Following
from captionbench.api.running.job import Job
from captionbench.api.service import closing
from captionbench.api.service.days import ServiceDays
from captionbench.harness.engine.clock import Clock
from captionbench.harness.errors import EndpointError
from captionbench.harness.run import records
from captionbench.harness.run.log import LogWriter
from captionbench.scenarios.suites import load_suite
from captionbench.streamers.network.credentials import credential
from captionbench.streamers.renewing import RenewingEndpoint
from tests.support.planted import planted_endpoint
from tests.support.prometheus import Samples
from tests.support.virtual_time import VirtualLoop

MIDNIGHT = datetime(2030, 1, 1, tzinfo=UTC).timestamp()
STOP_MARGIN_S = 5


class Killed(SystemExit):
    """As by kill -9: nothing more is written."""


class _NoThreads(VirtualLoop):
    def run_in_executor(self, _executor, function, *arguments):
        future = self.create_future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future


class WordLedger:
    """Counts the words that were played, from the schedule alone and with none of the scoring."""

    def __init__(self, clips):
        self.counts = Counter()
        self._ends = {clip.reference.id: [w.end for w in clip.reference.words] for clip in clips}
        self._open, self._now = {}, 0.0

    def see(self, record):
        self._now = record.at
        if isinstance(record, records.ClipScheduled):
            ends = [end for end in self._ends[record.clip] if end <= (record.cut_s or math.inf)]
            self._open.setdefault(record.stream, []).extend(record.start + end for end in ends)
        elif isinstance(record, records.StreamEnded):
            self._end(record.stream, record.outcome in ("refused", "stopped"))

    def crash(self):
        for stream in list(self._open):
            self._end(stream, True)

    def _end(self, stream, is_cut):
        for end in self._open.pop(stream, ()):
            if end <= self._now:
                is_left_out = is_cut and end > self._now - STOP_MARGIN_S
                self.counts["left out" if is_left_out else "to be scored"] += 1


class World:
    """Times are seconds since a midnight. Spells are pairs of them."""

    def __init__(self, folder, outages=(), refusals=(), tick_s=1.0, **options):
        self.out = folder / "runs"
        self.now = lambda: 0.0
        self.clips = load_suite("demo").clips
        self.ledger = WordLedger(self.clips)
        self.summaries = {}  # by folder, kept here since the budget may drop them
        self.said = []
        self.on_scrape = lambda _samples: None
        self.scrape_every_s = 5
        self._key_file = folder / "key"
        self._outages, self._refusals, self._tick_s = outages, refusals, tick_s
        self._options = {"service": True, "continuous": True, "report": False, **options}
        self._listeners = []
        self._is_dead = False

    def live(self, from_s, until_s, killed=False):
        """One process's life."""
        loop, self._is_dead = _NoThreads(), False
        self.now = lambda: from_s + loop.time()
        self._rotate()
        for start, end in (*self._outages, *self._refusals):
            if start > from_s:
                loop.call_at(start - from_s, self._hang_up)
            if end > from_s:
                loop.call_at(end - from_s + 0.001, self._rotate)
        if killed:
            loop.call_at(until_s - from_s, self._die)
        options = self._options | {
            "out": self.out,
            "endpoint": "keyed",
            "option": {"frame_ms": 100},
            "duration": None if killed else until_s - from_s,
        }
        with ExitStack() as patches, suppress(Killed):
            for each in self._patches(loop):
                patches.enter_context(each)
            Job.read("demo", options, self.said.append).run()
        self._keep_summaries()

    def rows(self):
        return [summary["results"][0] for summary in self.summaries.values()]

    def _patches(self, loop):
        write, decoder = LogWriter.write, msgspec.json.Decoder(records.Record)

        def write_while_alive(writer, lines):
            if not self._is_dead:
                write(writer, lines)
                for record in decoder.decode_lines(lines):
                    self.ledger.see(record)

        async def close_here(day):
            said = list(closing.close(day))
            self._keep_summaries()
            return said

        service = partial(ServiceDays, now=lambda: MIDNIGHT + self.now(), close=close_here)
        keyed = partial(RenewingEndpoint, create=lambda _spec: _Keyed(self))
        running, worker = "captionbench.api.running", "captionbench.harness.engine.worker"
        return [
            patch.dict("os.environ", VIRTUAL_KEY_FILE=str(self._key_file)),
            patch(f"{running}.job.new_pacing_loop", lambda: loop),
            patch(f"{running}.job.LiveScorer", partial(_ScorerHere, self)),
            patch(f"{running}.unattended.ServiceDays", service),
            patch(f"{running}.endpoints.RenewingEndpoint", keyed),
            patch(f"{worker}.Clock", lambda: Clock(loop.time)),
            patch(f"{worker}._FLUSH_S", self._tick_s),
            patch(f"{worker}._FLUSHES_PER_TICK", 1),
            # Rare ticks save most of the time, and must not be taken for freezes.
            patch("captionbench.harness.engine.freezes.FREEZE_S", math.inf),
            patch("captionbench.harness.scoring.rows.pacing.FREEZE_S", math.inf),
            patch.object(LogWriter, "write", write_while_alive),
        ]

    def _keep_summaries(self):
        for path in sorted(self.out.glob("*/summary.json")):
            if path.parent.name not in self.summaries:
                summary = json.loads(path.read_bytes())
                row = summary["results"][0]
                kept = ("timed_words", "words_never_captioned", "outages", "key_refused", "stalls")
                brief = {name: row[name] for name in kept}
                accuracy = {k: v for k, v in row["accuracy"].items() if isinstance(v, int)}
                self.summaries[path.parent.name] = {
                    "complete": summary["complete"],
                    "valid": summary["valid"],
                    "results": [brief | {"accuracy": accuracy}],
                }

    def _die(self):
        self._is_dead = True
        self.ledger.crash()
        raise Killed

    def _hang_up(self):
        while self._listeners:
            self._listeners.pop().ended(EndpointError("planted", "dropped"))

    def _rotate(self):
        """The user puts the new key in place only as a refusal ends."""
        number = sum(end <= self.now() for _, end in self._refusals)
        self._key_file.write_text(f"virtual-key-{number}\n", encoding="utf-8")

    def admit(self, key, listener):
        if any(start <= self.now() < end for start, end in self._outages):
            raise EndpointError("planted", "connect")
        if key != f"virtual-key-{sum(start <= self.now() for start, _ in self._refusals)}":
            raise EndpointError(f"{key} is not valid", "auth")
        self._listeners = [listener]


class _Keyed:
    def __init__(self, world):
        self._world, self._key = world, credential("VIRTUAL_KEY")
        planted = planted_endpoint(world.clips, delay="300ms")
        self.start, self.stop, self._connect = planted.start, planted.stop, planted.connect

    async def connect(self, listener):
        self._world.admit(self._key, listener)
        return await self._connect(listener)


class _ScorerHere:
    has_failed = False

    def __init__(self, world, folder, sinks):
        self._world = world
        self._following = Following([folder], {}, type(sinks)())
        self.follow = self._following.follow

    async def __aenter__(self):
        self._scraping = asyncio.create_task(self._keep_scraping())
        return self

    async def __aexit__(self, *_error):
        if self._scraping.done() and not self._scraping.cancelled():
            self._scraping.result()
        self._scraping.cancel()

    async def finish(self):
        scored, _ = self._following.finish()
        self._scrape()
        return scored

    async def _keep_scraping(self):
        while True:
            await asyncio.sleep(self._world.scrape_every_s)
            self._following.read()
            self._scrape()

    def _scrape(self):
        self._following.metrics.refresh()
        self._world.on_scrape(Samples(generate_latest(self._following.metrics).decode()))

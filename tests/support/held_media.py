"""A captioner that returns media, on the virtual clock, behind the real `MediaFeed`."""

import asyncio
from dataclasses import dataclass, field
from unittest import mock

import numpy as np

from captionbench.harness.audio import from_pcm
from captionbench.harness.display import Display, DisplayRow
from captionbench.harness.endpoint import Traits
from captionbench.harness.errors import EndpointError
from captionbench.harness.run import records
from captionbench.harness.run.info import CLEAN, EndpointInfo, RunInfo, ScoringSettings
from captionbench.harness.scoring.fold import Fold
from captionbench.streamers.feeds.feed import FeedTraits
from captionbench.streamers.feeds.media import events
from captionbench.streamers.feeds.returned import feed
from captionbench.streamers.feeds.returned.follower import News, ReturnFollower
from tests.support.logs import Scored
from tests.support.virtual_time import play_virtual

RATE = events.SOUND_RATE
FRAME_S = 0.1


def now():
    return asyncio.get_running_loop().time()


class InProcess:
    """Stands where the feed's child does."""

    def __init__(self):
        self._news = asyncio.Queue()
        self._news.put_nowait(News([]))
        self.follower = ReturnFollower(self._news.put_nowait)
        self.receive = self._news.get

    def send(self, order):
        self._news.put_nowait(None) if order == "stop" else self.follower.obey(order)

    async def close(self):
        pass


@dataclass
class Captioner:
    """Shows each word `delay_s` after its end, in roll-up, and holds it all for `hold_s`."""

    clips: list
    delay_s: float = 2.5
    hold_s: float = 0.0
    down: tuple = (0, 0)  # when the return is not there
    restamp_at: float = np.inf
    fail_at: float = np.inf
    sound: object = staticmethod(lambda samples: samples)  # or None, for no sound track
    log: list = field(default_factory=list)

    async def start(self, progress):
        self._child, self._rows, self._media_s, self._is_up = InProcess(), [""], 95_430.0, False
        self._words, self._read, self._restamp_s = [], 0, 0.0
        self.feed = feed.MediaFeed(None, FeedTraits(), now=now)
        with mock.patch.object(feed.Child, "start", mock.AsyncMock(return_value=self._child)):
            await self.feed.start(RATE, progress)
        return Traits(RATE, round(FRAME_S * 1000), returns_media=True)

    async def connect(self, listener):
        self._listener, self._began = listener, None
        await self.feed.attach(listener)
        return self

    def write(self, frame):
        self.feed.played(frame)
        loop = asyncio.get_running_loop()
        loop.call_later(self.hold_s + 0.01, self._give, from_pcm(frame), now() - FRAME_S)
        if now() >= self.fail_at:
            self.fail_at = np.inf
            self._listener.ended(EndpointError("the ingest dropped", "dropped"))
        return True

    def request_close(self):
        self._closing = asyncio.create_task(self.feed.caught_up())
        self._closing.add_done_callback(lambda _: self._listener.ended())

    def abort(self):
        self.feed.detach()

    async def stop(self):
        await self.feed.stop()
        return {}

    def _give(self, samples, due):
        screens = list(self._screens(due))
        take = self._child.follower.take
        if now() >= self.restamp_at:
            self.restamp_at, self._media_s, self._is_up = np.inf, -13.7, False
        if self.down[0] <= now() < self.down[1]:
            self._is_up = False
            take(events.Down("refused"))
        else:
            if not self._is_up:
                take(events.Began("H.264", self.sound is not None))
            self._is_up = True
            if self.sound:
                take(events.ReturnedSound(self._media_s, self.sound(samples), now()))
            for after_s, rows in screens:
                take(events.ReturnedScreen(Display(self._media_s + after_s, rows), now()))
            take(events.Reached(self._media_s + FRAME_S, now()))
        self._media_s += FRAME_S

    def _screens(self, due):
        references = {clip.reference.id: clip.reference for clip in self.clips}
        for record in self.log[self._read :]:
            if isinstance(record, records.ClipScheduled):
                said = references[record.clip].words
                self._words += [(record.start + w.end + self.delay_s, w.text) for w in said]
        self._read = len(self.log)
        while self._words and self._words[0][0] < due + FRAME_S:
            at, text = self._words.pop(0)
            if len(self._rows[-1]) > 24:
                self._rows = [self._rows[-1], ""]
            self._rows[-1] = f"{self._rows[-1]} {text}".strip()
            yield max(at - due, 0), tuple(DisplayRow(row) for row in self._rows)


def returned_fold(references, on_clip=None, **settings):
    info = RunInfo(
        (EndpointInfo("e", "test", returns_media=True),), scoring=ScoringSettings(**settings)
    )
    return Fold(info, {(CLEAN, each.id): each for each in references}, on_clip)


def score_returned(references, log, **settings):
    clips = []
    fold = returned_fold(references, clips.append, **settings)
    for record in log:
        fold.feed(record)
    fold.finish()
    return Scored(fold.summary(), clips)


def play_through(captioner, **playback):
    playback = {"continuous": True} | playback
    play_virtual({"e": captioner}, captioner.clips, on_record=captioner.log.append, **playback)
    return score_returned([clip.reference for clip in captioner.clips], captioner.log)

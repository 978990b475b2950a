"""A text feed beside a live channel: its captions, stamped on arrival, for as long as we watch."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from captionbench.harness.captions import Note
from captionbench.harness.endpoint import Connection, FeedListener, Listener, Traits
from captionbench.harness.engine.clock import Clock
from captionbench.harness.engine.link import Link
from captionbench.harness.engine.plan import TargetPlan
from captionbench.harness.progress import Progress
from captionbench.harness.run.records import CaptionsShown, Noted, Record
from captionbench.scenarios.finding import SAMPLE_RATE
from captionbench.streamers.feeds.feed import Feed

_RETRY_S = 2.0


class _FeedAlone:
    """An `Endpoint` and its `Connection` that take no sound, so that `Link` can check the feed."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    async def start(self, progress: Progress) -> Traits:
        traits = await self._feed.start(SAMPLE_RATE, progress)
        return Traits(settings=traits.settings, secrets=traits.secrets)

    async def connect(self, listener: Listener) -> Connection:
        assert isinstance(listener, FeedListener)
        await self._feed.attach(listener)
        return self

    async def stop(self) -> Mapping[str, float]:
        await self._feed.stop()
        return {}

    def write(self, frame: bytes) -> bool:
        return True

    def request_close(self) -> None: ...

    def abort(self) -> None:
        self._feed.detach()


class FollowedFeed:
    """`deliver` gets records whose `at` is `perf_counter`. A feed that breaks is opened again."""

    def __init__(self, label: str, feed: Feed, deliver: Callable[[Record], None]) -> None:
        self._label = label
        self._endpoint = _FeedAlone(feed)
        self._deliver = deliver
        self._clock = Clock()
        self._following: asyncio.Task[None] | None = None
        self._first_segment = self._next_segment = 0

    async def start(self, progress: Progress) -> Mapping[str, Any]:
        plan = TargetPlan(self._label, lambda: self._endpoint)
        self._target = await plan.start(self._endpoint, progress)
        self._following = asyncio.create_task(self._follow())
        return self._target.traits.settings

    async def stop(self) -> None:
        if self._following:
            self._following.cancel()
            await asyncio.wait([self._following])
        await self._endpoint.stop()

    async def _follow(self) -> None:
        last_cause = None
        while True:
            link = Link(self._target, self._label, self._clock, self._pass_on)
            link.attach(self._clock.now())
            try:
                await link.connect()
                await link.end.wait()
            finally:
                link.abort()
            # Each opening numbers its segments anew, but the channel's stream goes on.
            if str(link.error) != last_cause or self._first_segment < self._next_segment:
                last_cause = str(link.error)
                self._pass_on(Noted(0.0, self._label, Note("warning", last_cause)))
            self._first_segment = self._next_segment
            await asyncio.sleep(_RETRY_S)

    def _pass_on(self, record: Record) -> None:
        if isinstance(record, CaptionsShown):
            first = self._first_segment
            captions = tuple(replace(c, segment=first + c.segment) for c in record.captions)
            self._next_segment = max(self._next_segment, *(c.segment + 1 for c in captions))
            record = replace(record, captions=captions)
        self._deliver(replace(record, at=record.at + self._clock.origin))

"""Noticing that this process stood still, so that a soak or a batch leaves that time out."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from captionbench.harness.engine.clock import seconds_asleep
from captionbench.harness.run.records import (
    FREEZE_S,
    Failure,
    Record,
    StoodStill,
    StreamEnded,
    StreamOpened,
)


class FreezeGuard:
    """Stands before a soak's log, and ends the streams that a freeze has spoilt.

    Their endpoint met a silence and would now meet a flood, so nothing that it does next is a fair
    measure. In the log they end where we stopped, and their lanes go on with new streams.
    """

    def __init__(self, worker: str, now: float, log: Callable[[Record], None]) -> None:
        self._worker = worker
        self._log = log
        self._awake_at = now
        self.times_frozen = 0
        self._asleep_s = seconds_asleep()
        self._playing: dict[str, asyncio.Timeout] = {}
        self._opened: set[str] = set()
        self._spoilt: set[str] = set()

    def log(self, record: Record) -> None:
        """Any callback may be the first to run after a freeze, so each record is checked."""
        if record.at - self._awake_at > FREEZE_S or type(record) is Failure:
            self.beat(record.at)
        if self._spoilt and getattr(record, "stream", None) in self._spoilt:
            return
        if record.at > self._awake_at:
            self._awake_at = record.at
        if type(record) is StreamOpened:
            self._opened.add(record.stream)
        self._log(record)

    def beat(self, now: float) -> None:
        """Call it several times a second."""
        since, asleep_s = self._awake_at, seconds_asleep()
        slept_s = asleep_s - self._asleep_s
        self._awake_at, self._asleep_s = now, asleep_s
        if max(now - since, slept_s) <= FREEZE_S:
            return
        self.times_frozen += 1
        if not self._playing:
            return
        for stream, deadline in self._playing.items():
            if stream in self._opened:
                self._log(StreamEnded(since, stream, "frozen"))
            deadline.reschedule(asyncio.get_running_loop().time())
        self._log(StoodStill(since, self._worker, round(now - since, 6), round(max(slept_s, 0), 2)))
        self._spoilt.update(self._playing)
        self._playing.clear()

    @asynccontextmanager
    async def until_frozen(self, stream: str) -> AsyncIterator[asyncio.Timeout]:
        """A freeze cancels the body, and sets the deadline that this gives."""
        deadline = asyncio.timeout(None)
        try:
            async with deadline:
                self._playing[stream] = deadline
                yield deadline
        except TimeoutError:
            if not deadline.expired():
                raise
        finally:
            self._playing.pop(stream, None)
            self._opened.discard(stream)
            self._spoilt.discard(stream)

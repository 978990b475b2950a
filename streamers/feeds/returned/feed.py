"""A `Feed` whose captions come back with the media."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from threading import Event

from captionbench.harness.audio import PCM_SAMPLE_BYTES
from captionbench.harness.captions import Note
from captionbench.harness.endpoint import FeedListener, ReturnListener
from captionbench.harness.errors import CaptionbenchError, EndpointError
from captionbench.harness.limits import HOLD_S
from captionbench.harness.machine.child import Child
from captionbench.harness.progress import Progress
from captionbench.streamers.feeds.feed import FeedTraits
from captionbench.streamers.feeds.media.events import Down, ReturnEvent, Trouble
from captionbench.streamers.feeds.media.source import ReturnOptions, check_return
from captionbench.streamers.feeds.returned.follower import News, Playing, Read, follow
from captionbench.streamers.feeds.returned.placer import (
    HeldTooLong,
    Placed,
    PlacedScreen,
    PlacedSound,
)

_PATIENCE_S = 45
_QUIET_S = (2.0, 8.0)  # with nothing for so long, no more is coming; segments take the longer
_BACKLOG_S = 10  # media that is too late for longer is held, and not just catching up
_ALL_BUT_S = 0.3
_POLL_S = 0.05
_KEPT_CONNECTIONS = 32


@dataclass
class _Hearer:
    listener: FeedListener
    played_s: float = 0.0
    returned_s: float = 0.0
    has_media: bool = False
    is_closing: bool = False
    too_late_since: float | None = None


class MediaFeed:
    def __init__(
        self,
        read: Read,
        traits: FeedTraits,
        greeting: str = "",
        now: Callable[[], float] = time.perf_counter,
    ) -> None:
        self._read = read
        self._traits = traits
        self._greeting = greeting
        self._now = now
        self._sample_rate = 0
        self._child: Child | None = None
        self._following: asyncio.Task[None] | None = None
        self._waiting: asyncio.TimerHandle | None = None
        self._flushed = asyncio.Event()
        self._error: CaptionbenchError | None = None
        self._number = 0
        self._hearers: dict[int, _Hearer] = {}  # held media outlasts its connection
        self._hearer: _Hearer | None = None
        self._untold: dict[str, None] = {}
        self._down: str | None = None
        self._flowed_at = -math.inf
        self._longest_lull_s = 0.0

    async def start(self, sample_rate: int, progress: Progress) -> FeedTraits:
        self._sample_rate = sample_rate
        self._child = await Child.start("the return", follow, self._read, yielding=False)
        await self._child.receive()
        self._following = asyncio.create_task(self._follow(self._child))
        if self._greeting:
            progress(self._greeting)
        return self._traits

    async def attach(self, listener: FeedListener) -> None:
        if self._error:
            raise EndpointError(str(self._error))
        self._hearer = _Hearer(listener)
        self._waiting = asyncio.get_running_loop().call_later(_PATIENCE_S, self._say_if_nothing)
        for message in self._untold:
            listener.note(Note("warning", message))
        self._untold.clear()

    def played(self, frame: bytes) -> None:
        assert self._child
        if hearer := self._hearer:
            frame_s = len(frame) / PCM_SAMPLE_BYTES / self._sample_rate
            if not hearer.played_s:
                self._number += 1
                self._hearers[self._number] = hearer
                self._hearers.pop(self._number - _KEPT_CONNECTIONS, None)
                self._child.send(Playing(self._number, self._sample_rate, self._now() - frame_s))
            hearer.played_s += frame_s
            self._child.send(frame)

    async def caught_up(self) -> None:
        assert self._child
        if (hearer := self._hearer) is None or self._error:
            return
        hearer.is_closing, asked_at = True, self._now()
        self._child.send("close")
        while self._is_still_coming(hearer, asked_at):
            await asyncio.sleep(_POLL_S)
        self._flushed.clear()
        self._child.send("flush")
        await self._flushed.wait()
        if not hearer.has_media:
            hearer.listener.ended(EndpointError(f"nothing came back{self._why()}", "timeout"))

    def detach(self) -> None:
        self._hearer = None
        if self._waiting:
            self._waiting.cancel()

    async def stop(self) -> None:
        self.detach()
        child, self._child = self._child, None
        if child and self._following:
            # Asked first, so that it can end the programs that it started.
            child.send("stop")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._following, 2)
        if child:
            await child.close()

    def _is_still_coming(self, hearer: _Hearer, asked_at: float) -> bool:
        now, (shortest_s, longest_s) = self._now(), _QUIET_S
        quiet_s = min(max(2 * self._longest_lull_s, shortest_s), longest_s)
        return (
            not (self._error or self._down)
            and hearer.returned_s > 0
            and hearer.returned_s < hearer.played_s - _ALL_BUT_S
            and now - self._flowed_at < quiet_s
            and now - asked_at < HOLD_S
        )

    async def _follow(self, child: Child) -> None:
        try:
            while news := await child.receive():
                self._hear(news)
        except CaptionbenchError as error:
            self._error = error
            self._flushed.set()
            if self._hearer:
                self._hearer.listener.spoiled(f"the returned stream could not be read: {error}")
                self._hearer.listener.ended(EndpointError(str(error)))

    def _hear(self, news: News) -> None:
        if news.is_flowing:
            now = self._now()
            if not self._down and now - self._flowed_at < _QUIET_S[1]:
                self._longest_lull_s = max(self._longest_lull_s, now - self._flowed_at)
            self._flowed_at, self._down = now, None
            if self._hearer:
                self._hearer.has_media = True
        for placed in news.placed:
            self._pass_on(placed)
        if news.is_flushed:
            self._flushed.set()

    def _pass_on(self, placed: Placed) -> None:
        match placed:
            case PlacedSound() if hearer := self._hearers.get(placed.connection):
                hearer.too_late_since = None
                hearer.returned_s = max(hearer.returned_s, placed.end_s)
                if isinstance(hearer.listener, ReturnListener):
                    hearer.listener.returned(placed.start_s, placed.end_s, placed.arrivals)
            case PlacedScreen():
                self._show(placed)
            case HeldTooLong(held_s) if self._hearer:
                self._say_too_late(self._hearer, held_s)
            case Trouble(message) if self._hearer:
                self._hearer.listener.note(Note("warning", message))
            case Trouble(message):
                self._untold[message] = None
            case Down(reason):
                self._go_down(reason)

    def _show(self, screen: PlacedScreen) -> None:
        is_placed = screen.connection is not None
        hearer = self._hearers.get(screen.connection or 0) if is_placed else self._hearer
        if hearer is None:
            return
        if isinstance(hearer.listener, ReturnListener):
            hearer.listener.show_returned(screen.rows, screen.place_s, screen.arrived)
        else:
            hearer.listener.arrived()
            hearer.listener.show_rows(screen.rows)

    def _say_too_late(self, hearer: _Hearer, held_s: float) -> None:
        """Words are paired with captions only within the limit, so word errors are wrong too."""
        cause = f"the media came back {held_s:.0f} s late, and our limit is {HOLD_S} s"
        if hearer.too_late_since is None:
            hearer.too_late_since = self._now()
            hearer.listener.note(Note("warning", f"{cause}, so its delays are withheld"))
        elif self._now() - hearer.too_late_since > _BACKLOG_S:
            hearer.too_late_since = math.inf
            hearer.listener.spoiled(cause)

    def _go_down(self, reason: str) -> None:
        """A return is expected to be down until the programme has reached it, and after its end."""
        was_up, self._down, hearer = self._down is None, reason, self._hearer
        if hearer and was_up and hearer.returned_s and not hearer.is_closing:
            hearer.listener.note(Note("warning", f"the returned stream dropped ({reason})"))

    def _say_if_nothing(self) -> None:
        if self._hearer and not self._hearer.has_media:
            message = f"nothing had come back after {_PATIENCE_S} s{self._why()}"
            self._hearer.listener.note(Note("warning", message))

    def _why(self) -> str:
        return f" ({self._down})" if self._down else ""


def media_feed(source: str, options: ReturnOptions, label: str) -> MediaFeed:
    own = ReturnOptions(
        **{name: getattr(options, name) for name in ReturnOptions.__struct_fields__}
    )
    checked = check_return(source, own, f"{label}: captions")
    settings = {"captions_from": checked.shown, "captions_track": own.track}
    traits = FeedTraits(settings, checked.secrets, returns_media=True)
    greeting = f"Waiting for the return to be sent to {checked.shown}" * checked.listens
    return MediaFeed(partial(_read, source, own), traits, greeting)


def _read(source: str, options: ReturnOptions, stop: Event) -> Iterator[ReturnEvent]:
    # Only the child loads the codecs.
    from captionbench.streamers.feeds.media.reader import read_return

    return read_return(source, options, stop)

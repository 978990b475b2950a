"""The life of one stream: connect, play, reconnect if allowed, close."""

import asyncio
import math
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Literal

from captionbench.harness.captions import Note
from captionbench.harness.endpoint import Connection
from captionbench.harness.engine.link import Link
from captionbench.harness.engine.network import PlantedNetwork
from captionbench.harness.engine.pacer import next_beat
from captionbench.harness.engine.plan import TAIL_S, Round, Target
from captionbench.harness.engine.retry import Retries
from captionbench.harness.engine.sender import Sender
from captionbench.harness.engine.spool import SpoolReader
from captionbench.harness.engine.stage import Stage
from captionbench.harness.engine.timeline import Slot, Timeline
from captionbench.harness.engine.turns import Turns, growing_waits
from captionbench.harness.engine.waiting import either, first_of
from captionbench.harness.errors import EndpointError
from captionbench.harness.run.records import (
    ClipScheduled,
    CloseRequested,
    Connected,
    Disconnected,
    Failure,
    Noted,
    StreamEnded,
    StreamOpened,
)

_WAITED_FOR_A_TURN = Note("rate_limit", "waited for a turn to connect, outside the clock")
_LESS_LOAD = Note(
    "warning", "streams waited for connections_per_minute, so fewer than --streams played at once"
)
_LATE_RETURN = Note(
    "warning",
    "a reconnection waited for connections_per_minute, and the words said meanwhile count as "
    "dropped, which is no fault of the recogniser",
)


@dataclass(frozen=True)
class Seat:
    """What the streams of one lane share."""

    stage: Stage
    round: Round
    target: Target
    lane: int
    reader: SpoolReader
    retries: Retries
    turns: Turns


@dataclass(frozen=True)
class _Attempt:
    link: Link
    connection: Connection | None
    connect_s: float


class Stream:
    def __init__(self, seat: Seat, slots: Iterator[Slot], random: Random, language: str) -> None:
        self._language = language
        self._seat = seat
        self._stage = seat.stage
        self._now = seat.stage.clock.now
        self._log = seat.stage.log
        self._soak = seat.stage.playback.duration_s is not None
        self._timeline = Timeline(slots, seat.reader, self._announce)
        stress = seat.round.network
        self._network = PlantedNetwork(stress, random) if stress else None
        self._t0 = 0.0
        self._link: Link | None = None
        self._notes: list[Note] = []  # from before the stream is in the log
        self._id = seat.stage.new_stream_id()
        self.was_frozen = False
        self.refusal: EndpointError | None = None  # of a soak's key, which ends the stream

    async def play(self, opening_note: Note | None = None) -> None:
        if self._stage.freezes is None:
            return await self._play(opening_note)
        async with self._stage.freezes.until_frozen(self._id) as freeze:
            await self._play(opening_note)
        if freeze.when() is not None:
            self.was_frozen, self.refusal = True, None
            self._seat.retries.paused()

    async def _play(self, opening_note: Note | None) -> None:
        try:
            attempt = await self._first_attempt()
            if attempt and attempt.connection is None and self._is_key_refused(attempt.link):
                return
            sender = self._open()
            for note in filter(None, [opening_note, *self._notes]):
                self._log(Noted(self._now(), self._id, note))
            outcome: Literal["finished", "failed", "stopped", "refused"] = "stopped"
            try:
                outcome = "finished" if await self._play_through(sender, attempt) else "failed"
                if self.refusal:
                    outcome = "refused"
                elif outcome == "failed":
                    self._timeline.announce_the_rest()
            finally:
                sender.stop()
                self._log(StreamEnded(self._now(), self._id, outcome))
        finally:
            if self._link:
                self._link.abort()

    async def _first_attempt(self) -> _Attempt | None:
        retries = self._seat.retries
        if self._soak:
            # In an outage the programme goes on without waiting for us.
            return None if retries.in_outage else await self._attempt_in_turn()
        if retries.hopeless:
            link = self._stage.new_link(self._seat.target, self._id, self._language)
            link.ended(retries.hopeless)
            return _Attempt(link, None, 0.0)
        waits = growing_waits()
        while True:
            attempt = await self._attempt_in_turn()
            wait_s = self._seat.turns.wait_after(attempt.link.error, waits)
            # Under load, a refusal is the finding: waiting would only lighten the load.
            if wait_s is None or self._stage.playback.streams > 1:
                return attempt
            waited = f"waited, outside the clock, after a refusal: {attempt.link.error}"
            self._notes.append(Note("rate_limit", waited))
            attempt.link.abort()
            await asyncio.sleep(wait_s)

    async def _attempt_in_turn(self) -> _Attempt:
        if self._seat.turns.is_taken:
            self._notes.append(_WAITED_FOR_A_TURN)
            if self._stage.playback.streams > 1:
                self._notes.append(_LESS_LOAD)
        await self._seat.turns.wait()
        return await self._attempt()

    async def _attempt(self) -> _Attempt:
        self._link = link = self._stage.new_link(self._seat.target, self._id, self._language)
        link.take_turn = self._seat.turns.take_at_once
        await link.renew_keys()
        began = self._now()
        connection = await link.connect()
        return _Attempt(link, connection, round(self._now() - began, 6))

    def _open(self) -> Sender:
        seat, stage = self._seat, self._stage
        now, where = self._now(), (stage.worker, seat.target.label, seat.round.condition, seat.lane)
        self._log(StreamOpened(now, self._id, *where))
        self._t0 = next_beat(now, seat.target.frame_ms, stage.playback.lanes)
        self._timeline.begin()
        return Sender(self._timeline, seat.target, self._t0, stage, self._network)

    def _announce(self, slot: Slot) -> None:
        pace = self._network.pace if self._network else 1.0
        start = round(self._t0 + slot.start / self._seat.target.traits.sample_rate * pace, 6)
        self._log(ClipScheduled(self._now(), self._id, slot.clip.id, start, pace, slot.cut_s))

    async def _play_through(self, sender: Sender, attempt: _Attempt | None) -> bool:
        """True if the stream ended by a clean close."""
        may_reconnect = self._soak
        while True:
            if attempt:
                if await self._use(attempt, sender):
                    return True
                may_reconnect = self._soak or sender.planted_disconnect
            if not may_reconnect or sender.done.is_set() or self.refusal:
                return False
            attempt = await self._reconnect(sender)

    async def _use(self, attempt: _Attempt, sender: Sender) -> bool:
        link, retries = attempt.link, self._seat.retries
        if attempt.connection is None:
            assert link.error
            if self._is_key_refused(link):
                return False
            self._log_failure(link.error, planted=False)
            sender.planted_disconnect = False
            retries.refused(link.error, self._now())
            return False

        retries.connected()
        connected_at = self._now()
        self._log(Connected(connected_at, self._id, attempt.connect_s, sender.sent_until))
        link.attach(connected_at)
        sender.attach(link, attempt.connection)
        try:
            await either(link.end, sender.done)
            if all_sent := not link.end.is_set():
                traits = self._seat.target.traits
                drops_the_rest = not (traits.flushes or traits.returns_media)
                self._log(CloseRequested(self._now(), self._id, drops_the_rest))
                await link.close(self._seat.target.close_timeout_s)
            elif self._is_key_refused(link):
                return False
            if link.error:
                self._log_failure(link.error, sender.planted_disconnect)
            # A failure in closing cost the viewer nothing, so no wait may cost the next clip.
            if all_sent:
                retries.played_to_the_end()
            else:
                retries.dropped(self._now() - connected_at, self._now())
        finally:
            sender.detach()
            self._log(Disconnected(self._now(), self._id, sender.sent_until))
            link.abort()
        return link.error is None

    async def _reconnect(self, sender: Sender) -> _Attempt | None:
        """None if the audio ran out first, and that says nothing about the endpoint."""
        begins_at = max(self._seat.retries.not_before, self._now())

        async def attempt_after_waiting() -> _Attempt:
            nonlocal begins_at
            await asyncio.sleep(begins_at - self._now())
            begins_at = math.inf  # the wait for a turn is no silence of the endpoint's
            if self._seat.turns.is_taken:
                self._log(Noted(self._now(), self._id, _LATE_RETURN))
            await self._seat.turns.wait()
            begins_at = self._now()
            return await self._attempt()

        attempt = asyncio.create_task(attempt_after_waiting())
        await first_of(attempt, asyncio.create_task(sender.done.wait()))
        if not sender.done.is_set():
            return attempt.result()
        # Short clips end before the connect timeout, so a hung endpoint would never meet it.
        if self._link and self._now() - begins_at >= TAIL_S:
            self._link.ended(EndpointError("no answer to connecting by the clip's end", "timeout"))
            return _Attempt(self._link, None, 0.0)
        return None

    def _is_key_refused(self, link: Link) -> bool:
        if self._soak and link.error and link.error.kind == "auth":
            self.refusal = link.error
            self._seat.retries.refused(link.error, self._now())
        return self.refusal is not None

    def _log_failure(self, error: EndpointError, planted: bool) -> None:
        self._log(Failure(self._now(), self._id, error.kind, str(error), planted))

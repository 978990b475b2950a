"""Writes one stream's frames when they are due, and decides when the audio is over."""

import asyncio
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from captionbench.harness.captions import Caption
from captionbench.harness.endpoint import Connection, PackingConnection
from captionbench.harness.engine.link import Link
from captionbench.harness.engine.network import PlantedNetwork
from captionbench.harness.engine.plan import STILL_S, TAIL_S, UNFLUSHED_STILL_S, Target
from captionbench.harness.engine.returns import ReturnProgress
from captionbench.harness.engine.rota import Rota
from captionbench.harness.engine.stage import Stage
from captionbench.harness.engine.timeline import Timeline
from captionbench.harness.errors import EndpointError
from captionbench.harness.run.records import LATENESS_STEP_S

_LONGEST_SPELL = 250  # frames; a rota adds up their lengths, and with them their rounding


@dataclass(frozen=True, slots=True)
class _Packing:
    rota: Rota
    messages: Iterator[Any]
    send: Callable[[bytes], object]


class Sender:
    """Without a connection the timeline still runs, and its frames are lost.

    For spells in which there is nothing to decide, it leaves the writing to a rota.
    """

    def __init__(
        self,
        timeline: Timeline,
        target: Target,
        t0: float,
        stage: Stage,
        network: PlantedNetwork | None,
    ) -> None:
        self._timeline = timeline
        self._frames = timeline.frames(target.frame_samples)
        self._frame_samples = target.frame_samples
        self._frame_s = target.frame_samples / target.traits.sample_rate
        self._pace = network.pace if network else 1
        self._frame_s *= self._pace
        self._t0 = t0
        self._endpoint = target.label
        self._clock = stage.clock
        self._pacer = stage.pacer
        self._lateness = stage.pacer.lateness
        self._network = network
        self._horizon_s = stage.playback.horizon_s
        self._returns = ReturnProgress(self._horizon_s) if target.traits.returns_media else None
        self._flushes = target.traits.flushes
        self._soak = stage.playback.duration_s is not None
        self._link: Link | None = None
        self._write: Callable[[bytes], bool] | None = None
        self._packing: _Packing | None = None
        self._spell_ends_at: float | None = None
        self._sent = 0  # but for the frames of a spell that is going on
        self._released_at = t0
        self._writable_at = t0
        self._blocked: asyncio.TimerHandle | None = None
        self._tail_from: float | None = None
        self._tail_screen: dict[int, tuple[str, bool]] = {}
        self._changed_at = t0
        self._stopped = False
        self.done = asyncio.Event()
        self.planted_disconnect = False
        stage.pacer.add(self._next_release(), self._send)

    @property
    def sent_until(self) -> float:
        """Where the audio taken so far ends, in run time. Ask between connections."""
        return round(self._t0 + self._sent * self._frame_s, 6)

    def attach(self, link: Link, connection: Connection) -> None:
        self._link, self._write = link, connection.write
        if isinstance(connection, PackingConnection) and not self._network:
            rota = self._pacer.rota(self._endpoint, self._frame_s, connection.pack)
            self._packing = _Packing(
                rota, connection.messages(self._frames), connection.send_packet
            )
            connection.on_full = self._cut_spell_short
        self._writable_at = self._clock.now()
        self.planted_disconnect = False
        link.on_writable = self._resume
        if self._returns:
            link.follow_returns(self._returns, self.sent_until, self._pace)
        if self._tail_from is not None:
            link.on_captions = self._watch_screen

    def detach(self) -> None:
        self._cut_spell_short()
        self._link = self._write = self._packing = None
        self._resume()

    def stop(self) -> None:
        self._stopped = True
        if self._returns:
            self._returns.is_open = False
        self.detach()

    def _send(self, now: float) -> float | None:
        if self._stopped:
            return None
        if self._spell_ends_at is not None:
            # Its next frame is due half a frame on, so the rota need not search its whole queue.
            release = self._end_spell(due_after=self._spell_ends_at + 0.49 * self._frame_s)
            return self._spell_ends_at if self._begin_spell() else release
        frame = next(self._frames)
        if self._network:
            frame = self._through_network(frame, now)
        has_room = True
        if self._write:
            released_at, writable_at = self._released_at, self._writable_at
            late_s = now - (released_at if released_at > writable_at else writable_at)
            self._lateness[int(late_s / LATENESS_STEP_S + 0.5)] += 1
            try:
                has_room = self._write(frame)
            except (OSError, RuntimeError) as error:
                # uvloop raises on a socket that has broken, before it reports the break.
                self._drop(f"the connection could not be written to ({type(error).__name__})")
        self._sent += 1
        last = self._timeline.last
        if last and self._sent * self._frame_samples >= last.last_word_end and self._is_over(now):
            self.done.set()
            return None
        release = self._next_release()
        if has_room:
            # A rota counts lateness from the due time, so it takes no frame that had to wait.
            if release >= self._writable_at and self._begin_spell():
                return self._spell_ends_at
            return max(release, now)  # a stream with a backlog queues behind others that are due
        # Counted from now if we were late ourselves: that is not the endpoint's fault.
        behind_s = max(self._writable_at - release, 0)
        self._blocked = asyncio.get_running_loop().call_later(
            self._horizon_s - behind_s, self._give_up
        )
        return None

    def _begin_spell(self) -> bool:
        """Up to the first frame that could begin the tail, or end it."""
        packing, release = self._packing, self._released_at
        if packing is None or self._link is None or self._link.end.is_set():
            return False
        if self._tail_from is None:
            frames = (self._timeline.speech_until - 1) // self._frame_samples - self._sent
        else:
            frames = int((self._tail_from + min(TAIL_S, self._horizon_s) - release) / self._frame_s)
        if frames <= 0 or not packing.rota.join(release, packing.messages, packing.send):
            return False
        # Between two frames, so that rounding cannot decide which is the last.
        self._spell_ends_at = release + (min(frames, _LONGEST_SPELL) - 0.5) * self._frame_s
        return True

    def _end_spell(self, due_after: float = -math.inf) -> float:
        assert self._packing
        due = self._packing.rota.leave(self._packing.messages, due_after)
        self._sent = round((due - self._t0) / self._frame_s) - 1
        self._spell_ends_at = None
        return self._next_release()

    def _cut_spell_short(self) -> None:
        if self._spell_ends_at is not None:
            self._pacer.remove(self._spell_ends_at, self._send)
            self._pacer.add(self._end_spell(), self._send)

    def _next_release(self) -> float:
        due_s = (self._sent + 1) * self._frame_s
        self._released_at = self._t0 + (self._network.release_s(due_s) if self._network else due_s)
        return self._released_at

    def _through_network(self, frame: bytes, now: float) -> bytes:
        assert self._network
        if self._network.disconnects(now - self._t0) and self._link:
            self.planted_disconnect = not self._link.end.is_set()
            self._drop("disconnected by planted network stress")
        return bytes(len(frame)) if self._network.loses_frame() else frame

    def _drop(self, cause: str) -> None:
        assert self._link
        self._link.ended(EndpointError(cause, "dropped"))
        self._write = self._packing = None

    def _resume(self) -> None:
        if self._blocked:
            self._blocked.cancel()
            self._blocked = None
            self._writable_at = self._clock.now()
            self._pacer.add(self._released_at, self._send)

    def _give_up(self) -> None:
        assert self._link
        cause = f"the endpoint stopped reading, and fell {self._horizon_s:g} s behind"
        self._link.ended(EndpointError(cause, "blocked"))

    def _is_over(self, now: float) -> bool:
        """Asked at each frame after the last word."""
        if self._tail_from is None:
            self._tail_from = now
            if self._link:
                self._link.on_captions = self._watch_screen
        last = self._timeline.last
        assert last
        if self._sent * self._frame_samples < last.start + last.samples:
            return False
        if self._returns and self._link:
            return self._returns.is_past(self._tail_from, now)
        tail_s = now - self._tail_from
        still_s = now - self._changed_at
        if self._flushes or not self._link:
            still = tail_s >= TAIL_S and still_s >= STILL_S
        else:
            still = UNFLUSHED_STILL_S <= still_s <= tail_s
        # In a soak a lost clip takes as long as a heard one, or outages would lose too many words.
        return still or tail_s >= self._horizon_s or not (self._link or self._soak)

    def _watch_screen(self, captions: Sequence[Caption]) -> None:
        # Endpoints repeat themselves and send empty results in silence; neither is a change.
        for caption in captions:
            shown = (caption.text, caption.final and bool(caption.text))
            if self._tail_screen.get(caption.segment, ("", False)) != shown:
                self._tail_screen[caption.segment] = shown
                self._changed_at = self._clock.now()

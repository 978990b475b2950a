"""One stream carried by one connection after another, for endpoints whose sessions are short.

The engine rolls a soak over between clips. A programme that is longer than a session has to change
connection as it plays, and the viewer must see one screen throughout.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import Protocol

import msgspec
import numpy as np

from captionbench.harness.captions import Caption, CaptionWord, Note
from captionbench.harness.endpoint import Endpoint, Listener, RelayListener, Traits
from captionbench.harness.errors import EndpointError
from captionbench.harness.progress import Progress
from captionbench.streamers.protocols.conversation import Conversation
from captionbench.streamers.protocols.recent_audio import RecentAudio

# Shares of a session's limit.
_ENGINE_ROLLS_OVER = 0.9  # less the engine's own margin, which brings it before the next
_AT_A_FINAL = 0.83
_AT_A_QUIET_FRAME = 0.93
_AT_ONCE = 0.97

_QUIET = 0.2  # of the recent peak
_PEAK_DECAY = 0.99  # for each frame
_SHORTEST_SESSION_S = 1.0  # one that expires sooner would be opened again and again
_UNSHOWN_S = 2.0  # of speech that an endpoint may have heard without showing it
_SEGMENT_GAP = 1000  # left for the last captions of the connection before
_CONNECT_TIMEOUT_S = 30.0
_CLOSE_TIMEOUT_S = 120.0
_SPEAKERS_RESTART = (
    "the endpoint's session limit fell within a clip, and it names speakers afresh in each "
    "session, so the speaker figures of that clip are too low"
)


class SessionEndpoint(Endpoint, Protocol):
    async def connect(self, listener: Listener) -> Conversation: ...


class Relayed:
    """`limit_s` is the longest that a session may last, if that is known."""

    def __init__(self, endpoint: SessionEndpoint, limit_s: float = inf) -> None:
        self.endpoint = endpoint
        self.limit_s = limit_s

    async def start(self, progress: Progress) -> Traits:
        traits = await self.endpoint.start(progress)
        self._sample_rate = traits.sample_rate
        if self.limit_s == inf:
            return traits
        return replace(traits, session_limit_s=self.limit_s * _ENGINE_ROLLS_OVER)

    async def connect(self, listener: Listener) -> "Relay":
        relay = Relay(self.endpoint, self.limit_s, RecentAudio(self._sample_rate), listener)
        await relay.open()
        return relay

    async def stop(self) -> Mapping[str, float]:
        return await self.endpoint.stop()


class Relay:
    """The engine's `Connection`. The audio goes to one leg, while earlier legs may still answer."""

    def __init__(
        self, endpoint: SessionEndpoint, limit_s: float, audio: RecentAudio, listener: Listener
    ) -> None:
        self.endpoint = endpoint
        self.listener = listener
        self._limit_s = limit_s
        self._audio = audio
        self._leg = _Leg(self, start_s=0.0, first_segment=0)
        self._finishing: set[_Leg] = set()
        self._peak = 0.0
        self._closing = self._over = False

    async def open(self) -> None:
        await self._leg.connect()

    def write(self, frame: bytes) -> bool:
        if self._over:
            return True
        self._audio.add(frame)
        has_room = self._leg.write(frame)
        used = self._age_s / self._limit_s
        if used >= _AT_A_FINAL:
            quiet = self._is_quiet(frame)
            if used >= (_AT_A_QUIET_FRAME if quiet else _AT_ONCE):
                self._note_rollover()
                self.hand_over()
        return has_room

    def flush(self) -> None:
        self._leg.flush()

    def hand_over(self) -> None:
        """Close this leg, which asks for its last captions, and go on with the next."""
        if self._leg.begun and not (self._closing or self._over):
            leg = self._leg
            self._leg = _Leg(self, self._audio.end_s, leg.next_segment + _SEGMENT_GAP)
            self._finish(leg)

    def skip_to(self, start_s: float, at_least_s: float) -> None:
        """Take back the audio before `start_s`, if there is that much and it gave no caption."""
        leg = self._leg
        earliest_s = max(leg.start_s + at_least_s, self._audio.start_s)
        if start_s >= earliest_s and not (leg.has_shown or self._closing or self._over):
            self._resume_from(start_s, leg.next_segment)

    def skip_the_rest(self) -> None:
        self.skip_to(self._audio.end_s, at_least_s=0)

    def request_close(self) -> None:
        self._closing = True
        if self._leg.begun and not self._over:
            self._finish(self._leg)
        self._end_if_finished()

    def abort(self) -> None:
        self._over = True
        for leg in (self._leg, *self._finishing):
            leg.abort()

    # The legs' side.

    def shown(self, leg: "_Leg") -> None:
        """A final that leaves nothing open is a place where no word can be cut."""
        near_limit = leg is self._leg and self._age_s >= self._limit_s * _AT_A_FINAL
        if near_limit and not (leg.open_segments or self._closing):
            settled_s = leg.settled_s
            if settled_s > max(leg.start_s, self._audio.start_s):
                self._note_rollover()
                self._resume_from(settled_s, leg.next_segment)

    def ended(self, leg: "_Leg", error: EndpointError | None) -> None:
        if leg in self._finishing and not error:
            self._finishing.remove(leg)
            self._end_if_finished()
        elif error and error.kind == "expired" and self._may_resume(leg):
            self._note_rollover()
            self._resume_after_expiry(leg)
        else:
            self._end(error)

    @property
    def _age_s(self) -> float:
        return self._audio.end_s - self._leg.start_s

    def _may_resume(self, leg: "_Leg") -> bool:
        return leg is self._leg and not self._closing and leg.live_s >= _SHORTEST_SESSION_S

    def _resume_after_expiry(self, leg: "_Leg") -> None:
        if leg.settled_s >= self._audio.start_s:
            # The open words are heard again, and take the place of those on the screen.
            self._resume_from(leg.settled_s, min(leg.open_segments, default=leg.next_segment))
        else:
            unshown_s = 0 if leg.open_segments else _UNSHOWN_S
            self._resume_from(self._audio.end_s - unshown_s, leg.next_segment)

    def _resume_from(self, start_s: float, first_segment: int) -> None:
        self._leg.abort()
        self._leg = _Leg(self, min(start_s, self._audio.end_s), first_segment)
        for frame in self._audio.since(start_s):
            self._leg.write(frame)

    def _finish(self, leg: "_Leg") -> None:
        self._finishing.add(leg)
        leg.request_close()

    def _is_quiet(self, frame: bytes) -> bool:
        level = float(np.abs(np.frombuffer(frame, np.int16), dtype=np.int32).mean())
        self._peak = max(level, self._peak * _PEAK_DECAY)
        return level <= self._peak * _QUIET

    def _note_rollover(self) -> None:
        self.listener.note(Note("rollover"))
        if self._leg.names_speakers:
            self.listener.note(Note("warning", _SPEAKERS_RESTART))

    def _end_if_finished(self) -> None:
        if self._closing and not self._finishing:
            self._end(None)

    def _end(self, error: EndpointError | None) -> None:
        if not self._over:
            self.abort()
            self.listener.ended(error)

    @property
    def end_s(self) -> float:
        return self._audio.end_s


class _Leg:
    """One connection's `Listener`. It connects at its first frame, and holds frames meanwhile."""

    def __init__(self, relay: Relay, start_s: float, first_segment: int) -> None:
        self._relay = relay
        self._listener = relay.listener
        self._first_segment = self.next_segment = first_segment
        self._made_at_s = relay.end_s
        self._connection: Conversation | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._held: list[bytes] = []
        self._deadline: asyncio.TimerHandle | None = None
        self._over = False
        self.start_s = start_s  # in the stream
        self.open_segments: set[int] = set()
        self.has_shown = self.names_speakers = False

    @property
    def begun(self) -> bool:
        return bool(self._connection or self._connecting)

    @property
    def live_s(self) -> float:
        """The audio that it has taken, apart from what was sent again."""
        return self._relay.end_s - self._made_at_s

    @property
    def settled_s(self) -> float:
        return self.start_s + (self._connection.settled_s if self._connection else 0)

    async def connect(self) -> None:
        self._connection = await self._relay.endpoint.connect(self)

    def write(self, frame: bytes) -> bool:
        if self._connection:
            return self._connection.write(frame)
        self._held.append(frame)
        self._connecting = self._connecting or asyncio.create_task(self._connect_and_catch_up())
        return True

    def flush(self) -> None:
        if self._connection:
            self._connection.flush()

    def request_close(self) -> None:
        cause = f"a session was still open {_CLOSE_TIMEOUT_S:g} s after we asked it to close"
        self._deadline = asyncio.get_running_loop().call_later(
            _CLOSE_TIMEOUT_S, self.ended, EndpointError(cause, "timeout")
        )
        if self._connection:
            self._connection.request_close()

    def abort(self) -> None:
        self._over = True
        for waiting in (self._connecting, self._deadline):
            if waiting:
                waiting.cancel()
        if self._connection:
            self._connection.abort()

    async def _connect_and_catch_up(self) -> None:
        if isinstance(self._listener, RelayListener):
            self._listener.connecting_again()
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT_S):
                await self.connect()
        except TimeoutError:
            cause = f"no answer within {_CONNECT_TIMEOUT_S:g} s of connecting again"
            self.ended(EndpointError(cause, "timeout"))
        except EndpointError as error:
            self.ended(error)
        else:
            assert self._connection
            has_room = [self._connection.write(frame) for frame in self._held][-1]
            self._held.clear()
            if self._deadline:
                self._connection.request_close()
            if has_room or self._deadline:
                self._listener.writable()  # the engine may be waiting for the leg before

    # The connection's side.

    def arrived(self, message: str | bytes | None = None) -> None:
        self._listener.arrived(message)

    def show(self, captions: Sequence[Caption]) -> None:
        if self._first_segment or self.start_s:
            captions = [self._in_stream(caption) for caption in captions]
        for caption in captions:
            is_open = bool(caption.text) and not caption.final
            (self.open_segments.add if is_open else self.open_segments.discard)(caption.segment)
            self.next_segment = max(self.next_segment, caption.segment + 1)
            self.has_shown |= bool(caption.text)
            self.names_speakers |= bool(caption.speaker)
        self._listener.show(captions)
        if any(caption.final for caption in captions):
            self._relay.shown(self)

    def note(self, note: Note) -> None:
        self._listener.note(note)

    def writable(self) -> None:
        self._listener.writable()

    def ended(self, error: EndpointError | None = None) -> None:
        if not self._over:
            self.abort()
            self._relay.ended(self, error)

    def heard_late(self, shift_s: float) -> None: ...

    def spoiled(self, reason: str) -> None: ...

    def _in_stream(self, caption: Caption) -> Caption:
        words = tuple(
            CaptionWord(word.text, self._later(word.start), self._later(word.end), word.speaker)
            for word in caption.words
        )
        segment = self._first_segment + caption.segment
        return msgspec.structs.replace(caption, segment=segment, words=words)

    def _later(self, seconds: float | None) -> float | None:
        return None if seconds is None else round(seconds + self.start_s, 6)

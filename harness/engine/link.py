"""The engine's side of one connection: it stamps, checks and logs what the endpoint sends."""

import asyncio
import errno
import math
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from captionbench.harness import limits
from captionbench.harness.captions import Caption, Note
from captionbench.harness.display import DisplayRow
from captionbench.harness.endpoint import Connection
from captionbench.harness.engine.changes import Changes
from captionbench.harness.engine.clock import Clock
from captionbench.harness.engine.plan import Target
from captionbench.harness.engine.returns import ReturnProgress
from captionbench.harness.errors import EndpointError
from captionbench.harness.plain_text import one_line, shortened
from captionbench.harness.run.records import (
    CaptionsShown,
    Encoded,
    HeardLate,
    Invalidated,
    Noted,
    RawMessage,
    Record,
    Returned,
    RowsShown,
)

_OUR_OWN_LIMITS = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS)
_RATE_WINDOW_S = 10
_MESSAGE_CHARACTERS = 500
_SHORTEST_SECRET = 8  # a dummy key such as "test" must not blank that word in captions
_PAST_THE_CAP = Note(
    "warning",
    "connections_per_minute was passed: a stream that changes connection as it plays cannot wait "
    "for its turn, so play fewer at once",
)


class Link:
    """A `Listener`. What comes before `attach` is held, since its stream is not in the log yet."""

    def __init__(
        self,
        target: Target,
        stream: str,
        clock: Clock,
        log: Callable[[Record], None],
        keep_messages: bool = False,
        language: str = "",
    ) -> None:
        self.language = language
        self._target = target
        self._stream = stream
        self._clock = clock
        self._run_log = log
        self._held: list[Record] = []
        self._log: Callable[[Record], None] = self._held.append
        self._keep_messages = keep_messages
        self._secrets = [s for s in target.traits.secrets if len(s) >= _SHORTEST_SECRET]
        self._arrived_at = self._window_start = clock.now()
        self._messages = self._characters = 0
        self._changes = Changes()
        self._connection: Connection | None = None
        self._closing = False
        self._over = False
        self.is_aborted = False
        self._returns: ReturnProgress | None = None
        self._audio_from, self._pace = 0.0, 1.0
        self.end = asyncio.Event()
        self.error: EndpointError | None = None
        self.on_writable: Callable[[], None] | None = None
        self.on_captions: Callable[[Sequence[Caption]], None] | None = None
        self.take_turn: Callable[[], bool] | None = None

    async def renew_keys(self) -> None:
        """Before `connect`, and in none of its time."""
        if renew := self._target.traits.renew:
            renewal = await renew()
            secrets = {*self._secrets, *(s for s in renewal.secrets if len(s) >= _SHORTEST_SECRET)}
            self._secrets = sorted(secrets, key=len, reverse=True)
            if renewal.trouble:
                self.note(Note("warning", renewal.trouble))

    async def connect(self) -> Connection | None:
        """None if it failed, and `error` says why."""
        timeout_s = self._target.connect_timeout_s
        try:
            async with asyncio.timeout(timeout_s):
                self._connection = await self._target.endpoint.connect(self)
        except TimeoutError:
            advice = self._target.traits.connect_advice
            silence = f"no answer within {timeout_s:g} s of connecting{advice}"
            self.ended(EndpointError(silence, "timeout"))
        except EndpointError as error:
            cause = error.__cause__ or error.__context__
            if isinstance(cause, OSError) and cause.errno in _OUR_OWN_LIMITS:
                reason = f"this machine could not open another connection ({cause.strerror})"
                self._run_log(Invalidated(self._clock.now(), reason))
            self.ended(error)
        self.is_aborted |= self._connection is None
        return self._connection

    def attach(self, at: float) -> None:
        self._log = self._run_log
        for record in self._held:
            self._log(replace(record, at=at))
        self._held.clear()

    def follow_returns(self, returns: ReturnProgress, audio_from: float, pace: float) -> None:
        self._returns, self._audio_from, self._pace = returns, audio_from, pace

    async def close(self, timeout_s: float) -> None:
        """Media that is still coming back puts the deadline off, for as long as it may be held."""
        assert self._connection
        self._closing = True
        self._connection.request_close()
        asked_at = since = self._clock.now()
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(since + timeout_s - self._clock.now()):
                    await self.end.wait()
                    return
            moved_at = min(self._returns.moved_at, asked_at + limits.HOLD_S) if self._returns else 0
            if moved_at <= since:
                break
            since = moved_at
        waited_s = round(since - asked_at) + timeout_s
        self.ended(
            EndpointError(f"still open {waited_s:g} s after we asked it to close", "timeout")
        )

    def abort(self) -> None:
        self._over = self.is_aborted = True
        self.on_writable = self.on_captions = None
        if self._connection:
            self._connection.abort()
            self._connection = None

    def arrived(self, message: str | bytes | None = None) -> None:
        self._arrived_at = now = self._clock.now()
        if now - self._window_start > _RATE_WINDOW_S:
            self._window_start, self._messages, self._characters = now, 0, 0
        self._messages += 1
        if self._messages > limits.MESSAGES_PER_SECOND * _RATE_WINDOW_S:
            self._refuse(f"over {limits.MESSAGES_PER_SECOND:,} messages a second")
        if self._keep_messages and message is not None and self._fits(len(message)):
            text = message if isinstance(message, str) else message.decode(errors="replace")
            self._log(RawMessage(now, self._stream, self._blanked(text)))

    def show(self, captions: Sequence[Caption]) -> None:
        captions = self._changes.unrepeated(captions)
        for caption in captions:
            if len(caption.text) > limits.SEGMENT_WORDS:
                self._check_length(self._changes.new_text(caption))
        if not captions or self._over:
            return
        if self._secrets:
            captions = [self._without_secrets(caption) for caption in captions]
        captions = self._changes.in_pieces(captions)
        for caption in captions:
            if not self._fits(len(caption.text)):
                return
        try:
            self._log(CaptionsShown(self._arrived_at, self._stream, tuple(captions)))
        except UnicodeEncodeError:
            self.ended(EndpointError("a caption is not valid Unicode", "malformed"))
        if self.on_captions:
            self.on_captions(captions)

    def show_rows(self, rows: Sequence[DisplayRow]) -> None:
        if self._fits(sum(len(row.text) for row in rows)):
            self._log(RowsShown(self._arrived_at, self._stream, self._safe_rows(rows)))
            if self.on_captions and (text := "\n".join(row.text for row in rows)).strip():
                self.on_captions([Caption(0, text)])

    def returned(
        self, start_s: float, end_s: float, arrivals: Sequence[tuple[float, float]]
    ) -> None:
        if self._returns and self._returns.is_open:
            now, start, end = self._clock.now(), self._due(start_s), self._due(end_s)
            delays_s = tuple(self._delay_s(*arrival) for arrival in arrivals)
            self._log(Returned(now, self._stream, start, end, delays_s))
            self._returns.reach(end, now)

    def show_returned(
        self, rows: Sequence[DisplayRow], place_s: float | None, arrived: float | None
    ) -> None:
        if not (self._returns and self._returns.is_open):
            return
        self.arrived()
        self._fits(sum(len(row.text) for row in rows))
        if self.error and self.error.kind == "limit":
            return
        place = None if place_s is None else self._due(place_s)
        delay_s = None if place_s is None or arrived is None else self._delay_s(place_s, arrived)
        self._log(RowsShown(self._arrived_at, self._stream, self._safe_rows(rows), place, delay_s))
        self._returns.show(rows, place, self._arrived_at)

    def note(self, note: Note) -> None:
        if not self._over:
            values = {name: value for name, value in note.values.items() if math.isfinite(value)}
            safe = Note(note.kind, self._one_line(note.message), values)
            self._log(Noted(self._clock.now(), self._stream, safe))

    def connecting_again(self) -> None:
        if self.take_turn and not self.take_turn():
            self.note(_PAST_THE_CAP)

    def writable(self) -> None:
        if self.on_writable:
            self.on_writable()

    def heard_late(self, shift_s: float) -> None:
        if not self._over:
            self._log(HeardLate(self._clock.now(), self._stream, shift_s))

    def encoded(self, lateness: dict[int, int]) -> None:
        if not self._over:
            self._log(Encoded(self._clock.now(), self._stream, lateness))

    def spoiled(self, reason: str) -> None:
        if not self._over:
            self._log(Invalidated(self._clock.now(), self._one_line(reason)))

    def ended(self, error: EndpointError | None = None) -> None:
        if self._over:
            return
        self._over = True
        if error:
            self.error = EndpointError(self._one_line(str(error)), error.kind)
        elif not self._closing:
            self.error = EndpointError("the endpoint closed the stream early", "dropped")
        self.end.set()

    def _due(self, place_s: float) -> float:
        return round(self._audio_from + place_s * self._pace, 6)

    def _delay_s(self, place_s: float, arrived: float) -> float:
        return round(arrived - self._clock.origin - self._due(place_s), 4)

    def _safe_rows(self, rows: Sequence[DisplayRow]) -> tuple[DisplayRow, ...]:
        return tuple(replace(row, text=self._blanked(row.text)) for row in rows)

    def _check_length(self, text: str) -> None:
        if len(text.split()) > limits.SEGMENT_WORDS:
            self._refuse(f"a caption of over {limits.SEGMENT_WORDS:,} words at once")

    def _fits(self, characters: int) -> bool:
        self._characters += characters
        if self._characters > limits.CHARACTERS_PER_SECOND * _RATE_WINDOW_S:
            self._refuse(f"over {limits.CHARACTERS_PER_SECOND:,} characters a second")
        return not self._over

    def _refuse(self, excess: str) -> None:
        self.ended(EndpointError(f"the endpoint sent {excess}, which is our limit", "limit"))

    def _without_secrets(self, caption: Caption) -> Caption:
        text = self._blanked(caption.text)
        return caption if text == caption.text else replace(caption, text=text, words=())

    def _blanked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text

    def _one_line(self, text: str) -> str:
        return shortened(one_line(self._blanked(text)), _MESSAGE_CHARACTERS)

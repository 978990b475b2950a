"""Driving a protocol's `Session` over any transport that carries whole messages."""

import asyncio
from collections.abc import Sequence

import msgspec

from captionbench.harness.captions import Note
from captionbench.harness.endpoint import Listener
from captionbench.harness.errors import EndpointError
from captionbench.harness.limits import MESSAGE_BYTES
from captionbench.streamers.access import Access
from captionbench.streamers.protocols.session import NO_CAPTION, Message, Received, Session
from captionbench.streamers.protocols.unread import UnreadText


class Conversation:
    """A transport adds `write`, `abort` and `_send`, and calls the rest as things happen."""

    def __init__(self, session: Session, access: Access, listener: Listener) -> None:
        self._session = session
        self._access = access
        self._listener = listener
        self._unread = UnreadText()
        self._own_secrets = access.latest_secrets()  # the engine knows only those of the start
        self._opened = asyncio.Event()  # audio may flow, or never will
        self._failure_to_open: EndpointError | None = None
        self._closing = self._over = False
        self._lingering: asyncio.TimerHandle | None = None

    @property
    def settled_s(self) -> float:
        return self._session.settled_s

    def write(self, frame: bytes) -> bool:
        raise NotImplementedError

    def abort(self) -> None:
        raise NotImplementedError

    async def opened(self) -> None:
        await self._opened.wait()
        if self._failure_to_open:
            raise self._failure_to_open

    def flush(self) -> None:
        if not self._closing:
            self._send(self._session.flushing())

    def request_close(self) -> None:
        self._closing = True
        self._send(self._session.closing())
        self._finish_if_due()

    def _send(self, messages: Sequence[Message]) -> None:
        raise NotImplementedError

    def _say_goodbye(self) -> None:
        """Whatever the transport sends when the session is over."""

    def _begin(self) -> None:
        self._send(self._session.opening())
        if self._session.ready:
            self._opened.set()

    def _refuse_size(self) -> None:
        cause = f"sent a message over the limit of {MESSAGE_BYTES // 2**20} MiB, so we closed"
        self._end(self._access.failure(cause, "limit"))

    def _handle_message(self, message: bytes) -> None:
        kept = message
        for secret in self._own_secrets:
            kept = kept.replace(secret, b"***")
        self._listener.arrived(kept)
        session = self._session
        is_greeting = not session.ready
        try:
            received = session.receive(message)
            if not (received or received is NO_CAPTION or is_greeting):
                received = self._unread.examine(session.readable(message)) or ()
        except EndpointError as error:
            self._end(self._access.failure(str(error), error.kind))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            cause = f"sent a malformed message ({error}): {message.decode(errors='replace')}"
            self._end(self._access.failure(cause, "malformed"))
        else:
            self._deliver(received)
            if session.warning:
                self._deliver(Note("warning", session.warning))
                session.warning = None
            if session.replies:
                self._send(session.replies)
                session.replies = ()
            if is_greeting and session.ready:
                self._opened.set()
            if session.finished or self._lingering:
                self._finish_if_due()

    def _deliver(self, received: Received) -> None:
        if isinstance(received, Note):
            printable = self._access.printable(received.message)
            self._listener.note(msgspec.structs.replace(received, message=printable))
        elif received:
            self._listener.show(received)
            self._unread.shown(received)

    def _finish_if_due(self) -> None:
        if self._lingering:
            self._lingering.cancel()
            self._lingering = None
        if not self._session.finished:
            return
        if linger_s := self._session.linger_s:
            self._lingering = asyncio.get_running_loop().call_later(linger_s, self._finish)
        else:
            self._finish()

    def _finish(self) -> None:
        if self._over:
            return
        self._say_goodbye()
        if not self._closing:
            cause = "ended the session before the audio ended"
            self._end(self._access.failure(cause, self._session.early_end))
            return
        try:
            if last := self._session.closed():
                self._listener.arrived()
                self._listener.show(last)
        except EndpointError as error:
            self._end(self._access.failure(str(error), error.kind))
        else:
            self._end(None)

    def _end(self, failure: EndpointError | None) -> None:
        if self._over:
            return
        self._over = True
        if self._lingering and failure and failure.kind == "dropped":
            failure = None  # we were only waiting in case more came
        if self._opened.is_set():
            self._listener.ended(failure)
        else:
            self._failure_to_open = failure
            self._opened.set()

"""One TCP connection, driving a protocol's `Session`."""

import asyncio
import ssl
from collections.abc import Sequence

from captionbench.harness.endpoint import Listener
from captionbench.harness.errors import EndpointError
from captionbench.harness.limits import MESSAGE_BYTES
from captionbench.streamers.access import Access
from captionbench.streamers.protocols.session import Message, Session
from captionbench.streamers.protocols.socket_conversation import SocketConversation
from captionbench.streamers.tcp.framing import Framing


class TcpConnection(SocketConversation):
    def __init__(
        self, framing: Framing, session: Session, access: Access, listener: Listener
    ) -> None:
        super().__init__(session, access, listener)
        self._framing = framing

    # The engine's side.

    def write(self, frame: bytes) -> bool:
        self._send([self._session.audio(frame)])
        return not self._socket_full

    def request_close(self) -> None:
        self._closing = True
        if messages := self._session.closing():
            self._send(messages)
        elif not (self._over or self._access.secure):
            self._transport.write_eof()  # the only way left to say that the audio is over
        self._finish_if_due()

    # The socket's side.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._begin()

    def data_received(self, data: bytes) -> None:
        if self._over:
            return
        self._framing.unread += data
        try:
            while not self._over and (message := self._framing.take()) is not None:
                if len(message) > MESSAGE_BYTES:
                    self._refuse_size()
                else:
                    self._handle_message(message)
        except EndpointError as error:
            self._end(self._access.failure(str(error), error.kind))
        if len(self._framing.unread) > MESSAGE_BYTES:
            self._refuse_size()

    def connection_lost(self, error: Exception | None) -> None:
        if not (self._over or error) and (last := self._framing.take_last()):
            self._handle_message(last)
        if isinstance(error, ssl.SSLError):  # TLS 1.3 refuses a client after its handshake
            self._end(self._access.unreachable(error))
        elif self._closing and not error and not self._framing.unread:
            self._finish()
        else:
            self._end(self._dropped(error))

    def _send(self, messages: Sequence[Message]) -> None:
        if messages and not self._over:
            self._transport.write(b"".join(map(self._framing.pack, messages)))

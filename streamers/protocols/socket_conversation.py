"""What the transports share that keep a socket of their own: WebSocket, gRPC and TCP."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from captionbench.harness.endpoint import Traits
from captionbench.harness.errors import EndpointError
from captionbench.harness.limits import MESSAGE_BYTES
from captionbench.streamers.access import Access
from captionbench.streamers.network.secrets import without_secrets
from captionbench.streamers.network.sockets import open_socket
from captionbench.streamers.protocols.conversation import Conversation


class SocketConversation(Conversation, asyncio.Protocol):
    _transport: asyncio.Transport
    _made = _socket_full = False

    async def open(self, address: tuple[str, int] | None = None, alpn: str | None = None) -> None:
        """Returns once audio may flow."""
        try:
            await open_socket(self._access, self, address, alpn=alpn)
            await self.opened()
        except BaseException:
            self.abort()
            raise

    def abort(self) -> None:
        self._over = True
        if self._made:
            self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport  # type: ignore[assignment]  # aiofastnet's is no subclass
        self._made = True
        # Hold nothing back: a frame leaves when it is written, or the engine hears that it did not.
        self._transport.set_write_buffer_limits(high=1, low=0)

    def pause_writing(self) -> None:
        self._socket_full = True

    def resume_writing(self) -> None:
        self._socket_full = False
        if not self._over:
            self._listener.writable()

    def eof_received(self) -> None:
        """A half-close ends the connection too, since no caption can follow it."""
        self.connection_lost(None)

    def _dropped(self, error: Exception | None) -> EndpointError:
        cause = f" ({error})" if error else ""
        return self._access.failure(f"dropped the connection{cause}", "dropped")


def over_socket(
    traits: Traits, access: Access, settings: Mapping[str, Any], transport: Mapping[str, Any]
) -> Traits:
    """With the way to the endpoint among the settings, and its secrets out of them."""
    way = {**transport, "max_message_bytes": MESSAGE_BYTES, **access.settings}
    return replace(
        traits,
        settings=without_secrets({**settings, "transport": way}),
        secrets=access.secrets,
        connect_advice=access.proxy_advice,
    )

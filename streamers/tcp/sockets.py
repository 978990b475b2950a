"""Opening a socket to an endpoint."""

import asyncio

import aiofastnet

from captionbench.streamers.access import Access
from captionbench.streamers.websocket.resets import ResetWatch
from captionbench.streamers.websocket.tls import TlsLayer


async def open_socket(access: Access, inner: asyncio.Protocol) -> None:
    host, port = access.url.hostname or "", access.url.port or 443
    tls = TlsLayer(inner, access.tls, host) if access.secure else None
    protocol = ResetWatch(tls or inner)
    try:
        await aiofastnet.create_connection(
            asyncio.get_running_loop(), lambda: protocol, host, port, all_errors=True
        )
        if tls:
            await tls.secure()
    except ExceptionGroup as each_address:
        raise access.unreachable(first := each_address.exceptions[0]) from first
    except OSError as error:
        raise access.unreachable(error) from error

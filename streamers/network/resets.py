"""Noticing a reset that arrives together with data.

uvloop reads a broken socket once and then stops watching it. If that read gives data, nothing tells
of the reset until the next write, and none comes while a handshake or a last caption is awaited.
"""

import asyncio
import os
import socket


class ResetWatch(asyncio.Protocol):
    """Passes everything on to `inner`, which writes to the socket's transport itself."""

    _transport: asyncio.Transport
    _socket: socket.socket

    def __init__(self, inner: asyncio.Protocol) -> None:
        self._inner = inner

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport  # type: ignore[assignment]  # aiofastnet's is no subclass
        self._socket = transport.get_extra_info("socket")
        self._inner.connection_made(transport)

    def data_received(self, data: bytes) -> None:
        # Asked first: a reset that came later might have more data before it.
        code = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        self._inner.data_received(data)
        if code:
            self._transport.abort()
            self._inner.connection_lost(OSError(code, os.strerror(code)))

    def pause_writing(self) -> None:
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self._inner.resume_writing()

    def eof_received(self) -> None:
        self._inner.eof_received()

    def connection_lost(self, error: Exception | None) -> None:
        self._inner.connection_lost(error)

"""TLS whose handshake is worked out in a thread.

A handshake takes milliseconds of processor time. Event loops spend them on the loop, where they
would hold up every other stream's frames and the stamps of their captions.
"""

import asyncio
import os
import ssl
from concurrent.futures import ThreadPoolExecutor

from captionbench.harness.machine.child import leave_first_core

_RECORD_BYTES = 2**14
_THIS_THREAD = 0
_HANDSHAKES = ThreadPoolExecutor(
    max((os.cpu_count() or 1) - 1, 1), "tls", leave_first_core, (_THIS_THREAD,)
)


class TlsLayer(asyncio.Protocol, asyncio.Transport):
    """The protocol of a socket and, once `secure` has returned, the transport of `inner`.

    It holds nothing back, so it is full exactly when the socket is.
    """

    _socket: asyncio.Transport

    def __init__(self, inner: asyncio.Protocol, context: ssl.SSLContext, host: str) -> None:
        super().__init__()
        self._inner = inner
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host)
        # During the handshake `_incoming` is the thread's, so bytes wait here. Empty is the end.
        self._waiting: asyncio.Queue[bytes] | None = asyncio.Queue()

    async def secure(self) -> None:
        """If this fails or is cancelled, the socket is closed."""
        waiting, loop = self._waiting, asyncio.get_running_loop()
        assert waiting
        try:
            while not await loop.run_in_executor(_HANDSHAKES, self._step_handshake):
                self._flush()
                if data := await waiting.get():
                    self._incoming.write(data)
                else:
                    self._incoming.write_eof()
        except BaseException:
            self.abort()
            raise
        self._waiting = None
        self._flush()
        self._inner.connection_made(self)
        self._decrypt()
        while not waiting.empty():
            if data := waiting.get_nowait():
                self.data_received(data)
            else:
                self.connection_lost(None)

    def _step_handshake(self) -> bool:
        try:
            self._tls.do_handshake()
        except ssl.SSLWantReadError:
            return False
        return True

    def _flush(self) -> None:
        if self._outgoing.pending and not self.is_closing():
            self._socket.write(self._outgoing.read())

    def _decrypt(self) -> None:
        try:
            while data := self._tls.read(_RECORD_BYTES):
                self._inner.data_received(data)
        except ssl.SSLWantReadError:
            self._flush()
        except ssl.SSLError as error:
            self._end(error)
        else:
            self._end(None)

    def _end(self, error: Exception | None) -> None:
        self.abort()
        self._inner.connection_lost(error)

    # The inner protocol's side.

    def write(self, data: bytes) -> None:  # type: ignore[override]
        try:
            self._tls.write(data)
        except ssl.SSLError as error:
            self._end(error)
        else:
            self._socket.write(self._outgoing.read())

    def set_write_buffer_limits(self, high: int | None = None, low: int | None = None) -> None:
        self._socket.set_write_buffer_limits(high, low)

    def is_closing(self) -> bool:
        return self._socket.is_closing()

    def abort(self) -> None:
        self._socket.abort()

    # The socket's side.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = transport  # type: ignore[assignment]  # aiofastnet's is no subclass

    def data_received(self, data: bytes) -> None:
        if self._waiting:
            self._waiting.put_nowait(data)
        else:
            self._incoming.write(data)
            self._decrypt()

    def pause_writing(self) -> None:
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self._inner.resume_writing()

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, error: Exception | None) -> None:
        if self._waiting:
            self._waiting.put_nowait(b"")
        else:
            self._inner.connection_lost(error)

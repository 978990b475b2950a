"""A socket to an endpoint: directly or through a proxy's tunnel, and with TLS or without."""

import asyncio
import logging
import re

import aiofastnet

from captionbench.harness.errors import EndpointError
from captionbench.streamers.access import Access
from captionbench.streamers.network.addresses import host_and_port
from captionbench.streamers.network.resets import ResetWatch
from captionbench.streamers.network.tls import TlsLayer

_STATUS_LINE = re.compile(rb"HTTP/1\.[01] (\d{3}[^\r\n]*)")
_END_OF_HEADERS = re.compile(rb"\r?\n\r?\n")
_LONGEST_ANSWER_BYTES = 2**16

# It warns of writes to a broken socket, which the run reports in its own words.
logging.getLogger("aiofastnet").addHandler(logging.NullHandler())


async def open_socket(
    access: Access,
    protocol: asyncio.Protocol,
    address: tuple[str, int] | None = None,
    *,
    alpn: str | None = None,
) -> None:
    """Returns once `protocol` has its transport, or raises `EndpointError` with nothing open."""
    host, port = address or (access.url.hostname or "", access.url.port or 443)
    tls = TlsLayer(protocol, access.certificates.context(alpn), host) if access.secure else None
    try:
        if access.proxy:
            await _open_tunnel(access, tls or protocol, host, port)
        else:
            await _connect(tls or protocol, host, port)
        if tls:
            await tls.secure()
    except OSError as error:
        raise access.unreachable(error) from error


async def _connect(protocol: asyncio.Protocol, host: str, port: int) -> asyncio.BaseTransport:
    try:
        transport, _ = await aiofastnet.create_connection(
            asyncio.get_running_loop(), lambda: ResetWatch(protocol), host, port, all_errors=True
        )
    except ExceptionGroup as each_address:
        raise each_address.exceptions[0] from None
    return transport


async def _open_tunnel(access: Access, inner: asyncio.Protocol, host: str, port: int) -> None:
    proxy = access.proxy
    assert proxy
    target = host_and_port(host.encode("idna").decode(), port)
    lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}", "User-Agent: captionbench"]
    if proxy.basic_token:
        lines.append(f"Proxy-Authorization: Basic {proxy.basic_token}")
    tunnel = _Tunnel(inner, "\r\n".join([*lines, "", ""]).encode(), access)
    context = access.certificates.proxy_context() if proxy.secure else None
    tls = context and TlsLayer(tunnel, context, proxy.host)
    try:
        transport = await _connect(tls or tunnel, proxy.host, proxy.port)
        if tls:
            await tls.secure()
    except OSError as error:
        raise access.unreachable(error, at_proxy=True) from error
    try:
        await tunnel.answered.wait()
        if tunnel.refusal:
            raise tunnel.refusal
    except BaseException:
        transport.abort()  # type: ignore[attr-defined]
        raise


class _Tunnel(asyncio.Protocol):
    """Asks the proxy for a tunnel, and then passes everything on to `inner`."""

    _transport: asyncio.BaseTransport

    def __init__(self, inner: asyncio.Protocol, request: bytes, access: Access) -> None:
        self._inner = inner
        self._request = request
        self._access = access
        self._answer = b""
        self._is_open = False
        self.answered = asyncio.Event()
        self.refusal: EndpointError | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport
        transport.write(self._request)  # type: ignore[attr-defined]

    def data_received(self, data: bytes) -> None:
        if self._is_open:
            self._inner.data_received(data)
        elif not self.answered.is_set():
            self._answer += data
            if end := _END_OF_HEADERS.search(self._answer):
                self._take_answer(self._answer[end.end() :])
            elif len(self._answer) > _LONGEST_ANSWER_BYTES:
                self._refused(None)

    def _take_answer(self, rest: bytes) -> None:
        line = _STATUS_LINE.match(self._answer)
        status = line[1].decode("latin-1") if line else None
        if not (status and status.startswith("2")):
            self._refused(status)
            return
        self._is_open = True
        self.answered.set()
        self._inner.connection_made(self._transport)
        if rest:
            self._inner.data_received(rest)

    def _refused(self, status: str | None) -> None:
        if not self.answered.is_set():
            self.refusal = self._access.proxy_refusal(status)
            self.answered.set()

    def pause_writing(self) -> None:
        if self._is_open:
            self._inner.pause_writing()

    def resume_writing(self) -> None:
        if self._is_open:
            self._inner.resume_writing()

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, error: Exception | None) -> None:
        if self._is_open:
            self._inner.connection_lost(error)
        else:
            self._refused(None)

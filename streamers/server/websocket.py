"""Sessions over WebSocket, at Deepgram's path and with its query parameters."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus
from urllib.parse import parse_qsl

from picows import (
    WSCloseCode,
    WSFrame,
    WSListener,
    WSMsgType,
    WSTransport,
    WSUpgradeRequest,
    WSUpgradeResponse,
    WSUpgradeResponseWithListener,
    ws_create_server,
)

from captionbench.harness import limits
from captionbench.harness.errors import CaptionbenchError, EndpointError
from captionbench.streamers.network.addresses import bind, bound_at
from captionbench.streamers.server.session import PATH, ServedSession, Service

_CLOSE_WAIT_S = 2
_BINARY = WSMsgType.BINARY  # looked up once, not for every frame
_CLOSE_CODES = {
    "malformed": WSCloseCode.POLICY_VIOLATION,
    "limit": WSCloseCode.MESSAGE_TOO_BIG,
    "rate_limit": WSCloseCode.TRY_AGAIN_LATER,
}


@asynccontextmanager
async def listening(
    service: Service, host: str, port: int, tls: ssl.SSLContext | None = None
) -> AsyncIterator[str]:
    """Serve until the block ends. Gives the URL."""
    clients: set[_WebSocketCaller] = set()
    bound = bind(host, port)
    server = await ws_create_server(
        lambda request: _admit(request, service, clients),
        sock=bound,
        ssl=tls,
        backlog=socket.SOMAXCONN,
        max_frame_size=limits.MESSAGE_BYTES,
    )
    try:
        yield f"{'wss' if tls else 'ws'}://{bound_at(host, bound)}{PATH}"
    finally:
        server.close()
        for client in list(clients):
            client.drop()
        await asyncio.sleep(0)  # lets the transports report that they are gone


def _admit(
    request: WSUpgradeRequest, service: Service, clients: set["_WebSocketCaller"]
) -> WSListener | WSUpgradeResponseWithListener:
    path, _, query_text = request.path.decode("latin-1").partition("?")
    query = {key: value.lower() for key, value in parse_qsl(query_text)}
    rate = query.get("sample_rate", "")
    if path.rstrip("/") != PATH:
        return _refusal(HTTPStatus.NOT_FOUND, f"connect to {PATH}")
    if query.get("encoding") != "linear16" or query.get("channels", "1") != "1":
        return _refusal(HTTPStatus.BAD_REQUEST, "send mono audio, with encoding=linear16")
    if not (rate.isdecimal() and len(rate) <= 6 and int(rate) in limits.SAMPLE_RATES):
        return _refusal(HTTPStatus.BAD_REQUEST, "give a sample_rate from 8000 to 192000")
    return _WebSocketCaller(service, int(rate), query.get("interim_results") == "true", clients)


def _refusal(status: HTTPStatus, reason: str) -> WSUpgradeResponseWithListener:
    response = WSUpgradeResponse.create_error_response(
        status, reason.encode(), {"dg-error": reason}
    )
    return WSUpgradeResponseWithListener(response, None)


class _WebSocketCaller(WSListener):
    """A session's `Caller`."""

    def __init__(
        self, service: Service, sample_rate: int, interim: bool, clients: set["_WebSocketCaller"]
    ) -> None:
        super().__init__()
        self._start_session = partial(ServedSession, service, self, sample_rate, interim)
        self._clients = clients
        self._text: bytearray | None = None  # a text message that came in fragments so far
        self._holds: set[str] = set()

    def on_ws_connected(self, transport: WSTransport) -> None:
        self._transport = transport
        self._session = self._start_session()
        self._clients.add(self)

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
        kind = frame.msg_type
        if kind is _BINARY or (kind == WSMsgType.CONTINUATION and self._text is None):
            self._session.audio(frame.get_payload_as_bytes())
        elif kind in (WSMsgType.TEXT, WSMsgType.CONTINUATION):
            self._on_text(frame)
        elif kind == WSMsgType.CLOSE:
            self._session.abort()
            transport.send_close(WSCloseCode.OK)
            transport.disconnect()

    def _on_text(self, frame: WSFrame) -> None:
        text = self._text or bytearray()
        text += frame.get_payload_as_bytes()
        self._text = None if frame.fin else text
        if len(text) > limits.MESSAGE_BYTES:
            self._text = None
            self._session.abort()
            self.close(EndpointError("the message is too long", "limit"))
        elif frame.fin:
            self._session.control(bytes(text))

    def on_ws_disconnected(self, transport: WSTransport) -> None:
        self._clients.discard(self)
        self._session.abort()

    def pause_writing(self) -> None:
        self._hold("the client is not reading", True)

    def resume_writing(self) -> None:
        self._hold("the client is not reading", False)

    def send(self, message: bytes) -> None:
        self._transport.send(WSMsgType.TEXT, message)

    def hold_audio(self, held: bool) -> None:
        self._hold("the endpoint is busy", held)

    def close(self, error: CaptionbenchError | None) -> None:
        kind = error.kind if isinstance(error, EndpointError) else ""
        code = _CLOSE_CODES.get(kind, WSCloseCode.INTERNAL_ERROR) if error else WSCloseCode.OK
        self._transport.send_close(code)
        # Closing with audio unread would reset the connection, and lose the last messages.
        self.hold_audio(False)
        asyncio.get_running_loop().call_later(_CLOSE_WAIT_S, self.drop)

    def drop(self) -> None:
        self._transport.disconnect(graceful=False)

    def _hold(self, reason: str, held: bool) -> None:
        was_held = bool(self._holds)
        (self._holds.add if held else self._holds.discard)(reason)
        if bool(self._holds) != was_held and not self._transport.is_disconnected:
            stream = self._transport.underlying_transport
            if held:
                stream.pause_reading()
            else:
                stream.resume_reading()

"""A small HTTP server that hands each request over the moment that it is whole."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus
from typing import cast

import h11

from captionbench.harness import limits

_IDLE_S = 60
_CONNECTIONS = 64

# From a request's method, target and body (None if over the limit) to a status and a text.
Answer = Callable[[str, str, bytes | None], tuple[HTTPStatus, str]]


class PostConnection(asyncio.Protocol):
    """`others` holds the server's open connections, oldest first."""

    def __init__(self, answer: Answer, others: list["PostConnection"]) -> None:
        self._answer = answer
        self._others = others
        self._http = h11.Connection(h11.SERVER)
        self._request = "", ""
        self._body = bytearray()
        self._idle: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._others.append(self)
        if len(self._others) > _CONNECTIONS:
            self._others[0].close()
        self._await_request()

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()

    def pause_writing(self) -> None:
        self._transport.abort()  # it asks and does not read

    def close(self) -> None:
        if self._idle:
            self._idle.cancel()
        if self in self._others:
            self._others.remove(self)
        self._transport.close()

    def data_received(self, data: bytes) -> None:
        self._http.receive_data(data)
        try:
            while not self._transport.is_closing() and self._take(self._http.next_event()):
                pass
        except h11.RemoteProtocolError:
            self._reply(HTTPStatus.BAD_REQUEST, "This is plain HTTP.")

    def _take(self, event: object) -> bool:
        match event:
            case h11.Request(method=method, target=target):
                self._request = method.decode(), target.decode("latin-1")
                self._body.clear()
                if self._http.they_are_waiting_for_100_continue:
                    self._send(h11.InformationalResponse(status_code=100, headers=[]))
            case h11.Data(data=data):
                self._body += data
                if len(self._body) > limits.POST_BYTES:
                    self._reply(*self._answer(*self._request, None))
            case h11.EndOfMessage():
                self._reply(*self._answer(*self._request, bytes(self._body)))
            case _:
                return False
        return True

    def _reply(self, status: HTTPStatus, text: str) -> None:
        body = text.encode()
        headers = [("Content-Type", "text/plain"), ("Content-Length", str(len(body)))]
        self._send(h11.Response(status_code=status, headers=headers, reason=status.phrase))
        self._send(h11.Data(b"" if self._request[0] == "HEAD" else body))
        self._send(h11.EndOfMessage())
        if self._http.our_state is self._http.their_state is h11.DONE:
            self._http.start_next_cycle()
            self._await_request()
        else:
            self.close()

    def _send(self, event: h11.Event) -> None:
        self._transport.write(self._http.send(event) or b"")

    def _await_request(self) -> None:
        self._request = "", ""
        if self._idle:
            self._idle.cancel()
        self._idle = asyncio.get_running_loop().call_later(_IDLE_S, self.close)

"""One WebSocket connection, driving a protocol's `Session`.

`websockets` keeps the handshake, control frames, and whatever comes in pieces or is malformed.
Data frames are written straight to the socket, and whole short ones are read straight from it.
"""

import asyncio
import ssl
from collections.abc import Callable, Iterator, Sequence

from websockets.client import ClientProtocol
from websockets.exceptions import PayloadTooBig
from websockets.frames import Frame, Opcode
from websockets.http11 import Request, Response
from websockets.protocol import State

from captionbench.harness.endpoint import Listener
from captionbench.harness.errors import EndpointError
from captionbench.streamers.access import Access
from captionbench.streamers.network.redirects import REDIRECT_STATUSES
from captionbench.streamers.protocols.session import Message, Session
from captionbench.streamers.protocols.socket_conversation import SocketConversation
from captionbench.streamers.websocket.frames import data_frames, server_frame_bytes, whole_messages

_ORDERLY_CLOSE_CODES = (1000, 1001, 1005)  # normal, going away, no code given
_PONG = b"\x8a"
_END_OF_HEADERS = b"\r\n\r\n"


class Redirected(EndpointError):
    def __init__(self, location: str) -> None:
        super().__init__("was redirected", "connect")
        self.location = location


class WebSocketConnection(SocketConversation):
    def __init__(
        self,
        websocket: ClientProtocol,
        request: Request,
        session: Session,
        access: Access,
        listener: Listener,
    ) -> None:
        super().__init__(session, access, listener)
        self._websocket = websocket
        websocket.send_request(request)
        self._response: bytearray | None = bytearray()  # until the handshake is done
        self._unparsed = 0  # `websockets` holds at most this many bytes of an unfinished frame
        self._fragments: bytearray | None = None
        self.on_full: Callable[[], None] | None = None

    # The engine's side.

    pack = staticmethod(data_frames)

    def write(self, frame: bytes) -> bool:
        if not self._over:
            self._send([self._session.audio(frame)])
        return not self._socket_full

    def messages(self, frames: Iterator[bytes]) -> Iterator[Message]:
        as_they_are = type(self._session).audio is Session.audio
        return frames if as_they_are else map(self._session.audio, frames)

    def abort(self) -> None:
        self.on_full = None
        super().abort()

    # The socket's side.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.send_packet = self._transport.write
        self._send_control()

    def pause_writing(self) -> None:
        super().pause_writing()
        if self.on_full:
            self.on_full()

    def data_received(self, data: bytes) -> None:
        if self._over:
            return
        if self._response is not None:
            self._response += data
        elif not self._unparsed and self._fragments is None and (messages := whole_messages(data)):
            for message in messages:
                if not self._over:
                    self._handle_message(message)
            return
        self._unparsed += len(data)
        self._websocket.receive_data(data)
        self._handle_events()

    def connection_lost(self, error: Exception | None) -> None:
        if not self._over and self._websocket.state is State.CONNECTING:
            if isinstance(error, ssl.SSLError):  # TLS 1.3 refuses a client after its handshake
                self._end(self._access.unreachable(error))
            self._websocket.receive_eof()  # completes a refusal whose body has no stated length
            self._handle_events()
        self._end(self._dropped(error))

    def _handle_events(self) -> None:
        websocket = self._websocket
        events = websocket.events_received()
        self._send_control()
        for event in events:
            if self._over:
                return
            if isinstance(event, Frame):
                self._handle_frame(event)
            elif isinstance(event, Response):
                self._handle_response(event)
        if websocket.handshake_exc:
            cause = f"gave no WebSocket handshake ({websocket.handshake_exc}); check ws or wss"
            if not self._response:
                cause += self._access.hang_up_advice
            self._end(self._access.failure(cause, "connect"))
        elif isinstance(websocket.parser_exc, PayloadTooBig):
            self._refuse_size()
        elif websocket.parser_exc:
            cause = f"broke the WebSocket protocol ({websocket.parser_exc}), so we closed"
            self._end(self._access.failure(cause, "malformed"))

    def _handle_response(self, response: Response) -> None:
        if response.status_code != 101:
            body = response.body.decode(errors="replace") or response.reason_phrase
            headers = {name.lower(): value for name, value in response.headers.raw_items()}
            if response.status_code in REDIRECT_STATUSES and "location" in headers:
                self._end(Redirected(headers["location"]))
            else:
                self._end(self._access.refusal(response.status_code, body, headers=headers))
        elif not self._websocket.handshake_exc:
            assert self._response
            self._unparsed -= self._response.index(_END_OF_HEADERS) + len(_END_OF_HEADERS)
            self._response = None
            self._begin()

    def _handle_frame(self, frame: Frame) -> None:
        self._unparsed -= server_frame_bytes(len(frame.data))
        if frame.opcode is Opcode.CLOSE:
            self._handle_close()
        elif frame.opcode not in (Opcode.PING, Opcode.PONG):
            message = self._fragments or bytearray()
            message += frame.data
            self._fragments = None if frame.fin else message
            if frame.fin:
                self._handle_message(bytes(message))

    def _handle_close(self) -> None:
        close = self._websocket.close_rcvd
        assert close
        if self._closing and close.code in _ORDERLY_CLOSE_CODES:
            self._finish()
        else:
            kind = self._session.close_kind(close.code, close.reason)
            how = f"{close.code}: {close.reason}" if close.reason else close.code
            self._end(self._access.failure(f"closed the connection (code {how})", kind))

    def _send(self, messages: Sequence[Message]) -> None:
        for message in messages:
            if not self._over:
                self._transport.write(*data_frames([message]))

    def _send_control(self) -> None:
        for data in self._websocket.data_to_send():
            # An endpoint that pings and never reads must not fill our memory with pongs.
            needless = self._socket_full and data.startswith(_PONG)
            if data and not needless and not self._transport.is_closing():
                self._transport.write(data)

    def _end(self, failure: EndpointError | None) -> None:
        super()._end(failure)
        if self.on_full:
            self.on_full()

    def _say_goodbye(self) -> None:
        if self._websocket.state is State.OPEN:
            self._websocket.send_close(1000)
            self._send_control()

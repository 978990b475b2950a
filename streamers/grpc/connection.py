"""One streaming gRPC call on a connection of its own, driving a protocol's `Session`.

`h2` keeps HTTP/2, over our own socket. grpcio would write and read in threads of its own, where
we could neither time a frame nor tell that the endpoint had stopped reading.
"""

import asyncio
import ssl
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.exceptions import ProtocolError

from captionbench.harness.endpoint import Listener
from captionbench.harness.limits import MESSAGE_BYTES
from captionbench.streamers.access import Access
from captionbench.streamers.protocols.session import Message, Session
from captionbench.streamers.protocols.socket_conversation import SocketConversation

_STREAM = 1
_PREFIX_BYTES = 5  # whether a message is compressed, and its length
_STATUS_NAMES = """
    OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS
    PERMISSION_DENIED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED
    INTERNAL UNAVAILABLE DATA_LOSS UNAUTHENTICATED
"""
_STATUSES = {str(code): name for code, name in enumerate(_STATUS_NAMES.split())}


class GrpcConnection(SocketConversation):
    def __init__(
        self, request: Mapping[str, str], session: Session, access: Access, listener: Listener
    ) -> None:
        super().__init__(session, access, listener)
        self._request = request
        self._http = H2Connection(H2Configuration(header_encoding="latin-1"))
        self._unsent = bytearray()  # for want of the server's window
        self._received = bytearray()
        self._was_full = self._called = self._half_closed = False

    # The engine's side.

    def write(self, frame: bytes) -> bool:
        self._send([self._session.audio(frame)])
        self._was_full = self._is_full
        return not self._was_full

    # The socket's side.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._http.initiate_connection()
        self._write_out()

    def resume_writing(self) -> None:
        self._socket_full = False
        self._write_out()
        self._tell_of_room()

    def data_received(self, data: bytes) -> None:
        if self._over:
            return
        try:
            for event in self._http.receive_data(data):
                if not self._over:
                    self._handle_event(event)
            self._send(())
        except ProtocolError as error:
            if self._called:
                self._end(self._access.failure(f"broke HTTP/2 ({error!r})", "malformed"))
            else:
                self._refuse_handshake()
        if not self._called and data.startswith(b"HTTP/1"):
            self._refuse_handshake()
        self._tell_of_room()

    def connection_lost(self, error: Exception | None) -> None:
        if isinstance(error, ssl.SSLError):  # TLS 1.3 refuses a client after its handshake
            self._end(self._access.unreachable(error))
        elif not self._called:
            self._refuse_handshake(self._access.hang_up_advice)
        else:
            self._end(self._dropped(error))

    def _refuse_handshake(self, advice: str = "") -> None:
        cause = f"did not answer in HTTP/2; check the port, and grpc or grpcs{advice}"
        self._end(self._access.failure(cause, "connect"))

    def _handle_event(self, event: events.Event) -> None:
        match event:
            case events.DataReceived():
                self._received += event.data
                self._take_messages()
                if not self._over:
                    self._http.acknowledge_received_data(event.flow_controlled_length, _STREAM)
            case events.RemoteSettingsChanged() if not self._called:
                self._called = True
                self._http.send_headers(_STREAM, list(self._request.items()))
                self._begin()
            case events.ResponseReceived() | events.TrailersReceived():
                self._handle_headers({str(name): str(value) for name, value in event.headers})
            case events.StreamEnded():
                self._end(self._access.failure("ended the call with no status", "dropped"))
            case events.StreamReset():
                cause = f"reset the call (HTTP/2 error {int(event.error_code)})"
                self._end(self._access.failure(cause, "dropped"))
            case events.ConnectionTerminated():
                # With no error, this is how servers and balancers retire an old connection.
                why = (event.additional_data or b"").decode(errors="replace") or event.error_code
                cause = f"ended the connection ({why})"
                self._end(self._access.failure(cause, "dropped" if event.error_code else "expired"))

    def _handle_headers(self, headers: Mapping[str, str]) -> None:
        http_status, status = headers.get(":status", "200"), headers.get("grpc-status")
        if status == "0" and not self._received:
            self._finish()
        elif status == "0":
            self._end(self._access.failure("ended the call within a message", "malformed"))
        elif status is not None:
            name = _STATUSES.get(status, "UNKNOWN")
            cause = f"{name}: {unquote(headers.get('grpc-message', ''))}"
            kind = self._session.close_kind(int(status) if status in _STATUSES else 2, cause)
            self._end(self._access.failure(f"reported an error: {cause}", kind))
        elif http_status != "200":
            code = int(http_status) if http_status.isdecimal() and len(http_status) == 3 else 0
            self._end(self._access.refusal(code, "", headers=headers))

    def _take_messages(self) -> None:
        received = self._received
        while len(received) >= _PREFIX_BYTES and not self._over:
            end = _PREFIX_BYTES + int.from_bytes(received[1:_PREFIX_BYTES])
            if received[0]:
                cause = "sent what is no gRPC message, or is compressed though we did not ask"
                self._end(self._access.failure(cause, "malformed"))
            elif end > _PREFIX_BYTES + MESSAGE_BYTES:
                self._refuse_size()
            elif len(received) < end:
                return
            else:
                message = bytes(received[_PREFIX_BYTES:end])
                del received[:end]
                self._handle_message(message)

    def _send(self, messages: Sequence[Message]) -> None:
        """Also sends what was waiting, as far as the window allows. Closing ends our side."""
        if self._over:
            return
        http, unsent = self._http, self._unsent
        for message in messages:
            assert isinstance(message, bytes)
            unsent += len(message).to_bytes(_PREFIX_BYTES) + message
        while unsent and (room := http.local_flow_control_window(_STREAM)) > 0:
            size = min(room, http.max_outbound_frame_size)
            http.send_data(_STREAM, bytes(unsent[:size]))
            del unsent[:size]
        if self._closing and not (unsent or self._half_closed):
            self._half_closed = True
            http.end_stream(_STREAM)
        self._write_out()

    def _write_out(self) -> None:
        if not self._over and (data := self._http.data_to_send()):
            self._transport.write(data)

    @property
    def _is_full(self) -> bool:
        return self._socket_full or bool(self._unsent)

    def _tell_of_room(self) -> None:
        if self._was_full and not (self._is_full or self._over):
            self._was_full = False
            self._listener.writable()

"""Sessions over WebRTC: an offer is posted, and Deepgram's messages go on the data channel."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus

import av
import h11
from aiortc import MediaStreamTrack, RTCDataChannel
from aiortc.mediastreams import MediaStreamError

from captionbench.harness.audio import PCM_SAMPLE_BYTES
from captionbench.harness.errors import CaptionbenchError
from captionbench.streamers.network.addresses import bind, bound_at
from captionbench.streamers.server.session import PATH, ServedSession, Service
from captionbench.streamers.webrtc.peer import SAMPLE_RATE, Peer, is_loopback

_OFFER_BYTES = 2**16
_PATIENCE_S = 10  # for an offer to arrive, and then for its call to connect
_AUDIO_IN_FLIGHT_S = 0.1  # a message on the channel can overtake the audio before it
_LONGEST_GAP_SAMPLES = 5 * SAMPLE_RATE

Answer = Callable[[h11.Request, str], Awaitable[tuple[HTTPStatus, str]]]


@asynccontextmanager
async def listening(
    service: Service, host: str, port: int, tls: ssl.SSLContext | None = None
) -> AsyncIterator[str]:
    """Serve until the block ends. Gives the URL."""
    callers: dict[asyncio.Task[None], _Caller] = {}

    async def answer(_request: h11.Request, offer: str) -> tuple[HTTPStatus, str]:
        caller = _Caller(service, Peer(is_loopback(host)))
        attending = asyncio.create_task(caller.attend())
        callers[attending] = caller
        attending.add_done_callback(callers.pop)
        try:
            return HTTPStatus.CREATED, await caller.answer(offer)
        except ValueError as error:
            caller.drop()
            return HTTPStatus.BAD_REQUEST, f"post an SDP offer; this cannot be used: {error}"

    try:
        async with answering_posts(answer, host, port, tls) as url:
            yield url
    finally:
        for caller in callers.values():
            caller.drop()
        await asyncio.gather(*callers)


@asynccontextmanager
async def answering_posts(
    answer: Answer, host: str, port: int, tls: ssl.SSLContext | None = None
) -> AsyncIterator[str]:
    """One request on each connection, which is all that signalling needs."""

    async def respond(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        http = h11.Connection(h11.SERVER)
        with suppress(h11.ProtocolError, OSError):
            async with asyncio.timeout(_PATIENCE_S):
                status, text = await answer(*await _read_request(http, reader))
            body = text.encode()
            kind = "application/sdp" if text.startswith("v=") else "text/plain"
            headers = {
                "Content-Type": kind,
                "Content-Length": str(len(body)),
                "Connection": "close",
            }
            writer.write(http.send(h11.Response(status_code=status, headers=[*headers.items()])))
            writer.write(http.send(h11.Data(body)))
        writer.close()

    bound = bind(host, port)
    server = await asyncio.start_server(respond, sock=bound, ssl=tls)
    try:
        yield f"{'https' if tls else 'http'}://{bound_at(host, bound)}{PATH}"
    finally:
        server.close()


async def _read_request(
    http: h11.Connection, reader: asyncio.StreamReader
) -> tuple[h11.Request, str]:
    request: h11.Request | None = None
    body = b""
    while len(body) <= _OFFER_BYTES:
        match http.next_event():
            case h11.Request() as head:
                request = head
            case h11.Data(data=data):
                body += data
            case h11.EndOfMessage() if request:
                return request, body.decode(errors="replace")
            case h11.ConnectionClosed():
                break
            case _:
                http.receive_data(await reader.read(_OFFER_BYTES))
    raise h11.RemoteProtocolError("no whole request")


class _Caller:
    """A session's `Caller`."""

    def __init__(self, service: Service, peer: Peer) -> None:
        self._service = service
        self._peer = peer
        self._session: ServedSession | None = None
        self._channel: RTCDataChannel | None = None
        self._track: MediaStreamTrack | None = None
        self._connected = asyncio.Event()
        self._over = asyncio.Event()
        peer.connection.on("track", self._on_track)
        peer.connection.on("datachannel", self._on_channel)
        peer.connection.on("connectionstatechange", self._on_state)

    async def answer(self, offer: str) -> str:
        await self._peer.accept(offer, "offer")
        if self._track is None or self._peer.connection.sctp is None:
            raise ValueError("it needs an audio track and a data channel")
        return await self._peer.describe(await self._peer.connection.createAnswer())

    async def attend(self) -> None:
        hearing = asyncio.create_task(self._hear())
        await self._over.wait()
        hearing.cancel()
        if self._session:
            self._session.abort()
        await self._peer.connection.close()

    def send(self, message: bytes) -> None:
        if self._channel and self._channel.readyState == "open":
            self._channel.send(message.decode())

    def hold_audio(self, held: bool) -> None:
        """RTP cannot be held back; the session keeps a backlog."""

    def close(self, error: CaptionbenchError | None) -> None:
        if self._channel:
            self._channel.close()

    def drop(self) -> None:
        self._over.set()

    async def _hear(self) -> None:
        with suppress(MediaStreamError, TimeoutError):
            await asyncio.wait_for(self._connected.wait(), _PATIENCE_S)
            assert self._track and self._session
            to_mono = av.AudioResampler("s16", "mono", SAMPLE_RATE)
            expected = None
            while isinstance(frame := await self._track.recv(), av.AudioFrame):
                at = frame.pts or 0
                # Silence for lost packets, so that later words keep their place.
                if expected is not None and 0 < at - expected <= _LONGEST_GAP_SAMPLES:
                    self._session.audio(bytes((at - expected) * PCM_SAMPLE_BYTES))
                expected, frame.pts = at + frame.samples, None
                for mono in to_mono.resample(frame):
                    self._session.audio(mono.to_ndarray().tobytes())
        self.drop()

    def _on_track(self, track: MediaStreamTrack) -> None:
        if track.kind == "audio":
            self._track = track

    def _on_channel(self, channel: RTCDataChannel) -> None:
        if self._channel is None:
            self._channel = channel
            self._session = ServedSession(self._service, self, SAMPLE_RATE, interim=True)
            channel.on("message", self._on_message)
            self._connected.set()

    def _on_message(self, message: str | bytes) -> None:
        assert self._session
        control = message.encode() if isinstance(message, str) else message
        asyncio.get_running_loop().call_later(_AUDIO_IN_FLIGHT_S, self._session.control, control)

    def _on_state(self) -> None:
        if self._peer.connection.connectionState in ("failed", "closed"):
            self.drop()

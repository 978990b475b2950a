"""One client of `serve`, whatever carries its audio and messages."""

import asyncio
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import msgspec
import numpy as np
import soxr

from captionbench.harness.audio import PCM_SAMPLE_BYTES, from_pcm, to_pcm
from captionbench.harness.captions import Caption, Note
from captionbench.harness.endpoint import Connection, Endpoint
from captionbench.harness.errors import CaptionbenchError, EndpointError
from captionbench.streamers.server.results import ResultWriter, error_message

PATH = "/v1/listen"  # as at Deepgram
_Control = Literal["Finalize", "CloseStream"]


@dataclass(frozen=True)
class Service:
    """An endpoint that has been started."""

    endpoint: Endpoint
    name: str
    sample_rate: int
    ends_turns: bool = False


class Caller(Protocol):
    """The transport's side of a session."""

    def send(self, message: bytes) -> None:
        """A JSON text, in UTF-8."""

    def hold_audio(self, held: bool) -> None:
        """Stop or resume reading, if the transport can."""

    def close(self, error: CaptionbenchError | None) -> None: ...

    def drop(self) -> None:
        """End the connection without a word, as a broken network would."""


class _ControlMessage(msgspec.Struct):
    type: str


class ServedSession:
    """The transport calls `audio`, `control` and `abort`. To the endpoint it is a `Listener`."""

    def __init__(self, service: Service, peer: Caller, sample_rate: int, interim: bool) -> None:
        self._service = service
        self._peer = peer
        self._results = ResultWriter(service.name, interim, service.ends_turns)
        self._bytes_per_s = service.sample_rate * PCM_SAMPLE_BYTES
        self._resampler = (
            soxr.ResampleStream(sample_rate, service.sample_rate, 1, dtype="float32")
            if sample_rate != service.sample_rate
            else None
        )
        self._half_sample = b""
        self._written_bytes = 0
        self._backlog: deque[bytes | _Control] = deque()
        self._connection: Connection | None = None
        self._ready = False  # the connection takes audio
        self._closing: _Control | None = None
        self._over = False
        self._connecting = asyncio.create_task(self._connect())

    def audio(self, pcm: bytes) -> None:
        """Mono 16-bit PCM, cut anywhere."""
        self._results.heard(pcm)
        if self._half_sample or len(pcm) % PCM_SAMPLE_BYTES:
            pcm = self._half_sample + pcm
            whole = len(pcm) - len(pcm) % PCM_SAMPLE_BYTES
            pcm, self._half_sample = pcm[:whole], pcm[whole:]
        if self._resampler:
            pcm = to_pcm(self._resampler.resample_chunk(from_pcm(pcm)))
        if self._ready and pcm:
            self._write(pcm)
        else:
            self._take(pcm)

    def control(self, message: bytes) -> None:
        try:
            kind = msgspec.json.decode(message, type=_ControlMessage).type
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            self._fail(EndpointError('a text message must be JSON with a "type"', "malformed"))
            return
        if kind == "Finalize":
            self._take("Finalize")
        elif kind == "CloseStream":
            if self._resampler:
                self._take(to_pcm(self._resampler.resample_chunk(np.empty(0, np.float32), True)))
                self._resampler = None
            self._take("CloseStream")

    def abort(self) -> None:
        """The client has gone."""
        self._over = True
        self._connecting.cancel()
        self._backlog.clear()
        self._release()

    def arrived(self, message: str | bytes | None = None) -> None:
        pass

    def show(self, captions: Sequence[Caption]) -> None:
        if not self._over:
            finalizing = self._closing == "Finalize"
            for message in self._results.update(captions, self._heard_s, finalizing):
                self._peer.send(message)

    def note(self, note: Note) -> None:
        pass

    def heard_late(self, shift_s: float) -> None:
        pass

    def spoiled(self, reason: str) -> None:
        pass

    def writable(self) -> None:
        self._ready = self._connection is not None and self._closing is None
        while self._ready and self._backlog:
            self._pass_on(self._backlog.popleft())
        if self._ready:
            self._peer.hold_audio(False)

    def ended(self, error: EndpointError | None = None) -> None:
        if self._over or self._connection is None:
            return
        if error or self._closing is None:
            self._fail(error or EndpointError("the endpoint ended the stream"))
            return
        self._release()
        self._peer.send(self._results.flush(self._heard_s, self._closing == "Finalize"))
        if self._closing == "Finalize":
            # Closing is the only flush that every endpoint has.
            self._closing = None
            self._connecting = asyncio.create_task(self._connect())
        else:
            self._peer.send(self._results.metadata(self._heard_s))
            self.abort()
            self._peer.close(None)

    @property
    def _heard_s(self) -> float:
        return self._written_bytes / self._bytes_per_s

    async def _connect(self) -> None:
        try:
            self._connection = await self._service.endpoint.connect(self)
        except CaptionbenchError as error:
            self._fail(error)
        else:
            self.writable()

    def _take(self, item: bytes | _Control) -> None:
        if not item or self._over:
            return
        if self._ready:
            self._pass_on(item)
        else:
            self._backlog.append(item)
            self._peer.hold_audio(True)

    def _pass_on(self, item: bytes | _Control) -> None:
        if isinstance(item, bytes):
            self._write(item)
        elif self._connection:
            self._ready, self._closing = False, item
            self._connection.request_close()

    def _write(self, pcm: bytes) -> None:
        self._written_bytes += len(pcm)
        if self._connection and not self._connection.write(pcm):
            self._ready = False

    def _release(self) -> None:
        connection, self._connection, self._ready = self._connection, None, False
        if connection:
            connection.abort()

    def _fail(self, error: CaptionbenchError) -> None:
        self.abort()
        if isinstance(error, EndpointError) and error.kind == "dropped":
            self._peer.drop()
        else:
            self._peer.send(error_message(str(error)))
            self._peer.close(error)

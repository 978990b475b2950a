"""Wyoming, the protocol of Home Assistant's speech services.

A connection carries one request, whose final comes when we end its audio.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from rapidfuzz.distance import Levenshtein

from captionbench.harness.audio import PCM_SAMPLE_BYTES
from captionbench.harness.captions import Caption, Note
from captionbench.harness.endpoint import Endpoint, EndpointSpec, Traits
from captionbench.harness.errors import EndpointError
from captionbench.harness.limits import MESSAGE_BYTES
from captionbench.harness.options import read_options
from captionbench.harness.reference import bare_language
from captionbench.streamers.access import Access, Vendor
from captionbench.streamers.hosted.pauses import PauseOptions
from captionbench.streamers.network.addresses import read_url
from captionbench.streamers.protocols.commits import RequestPerUtterance
from captionbench.streamers.protocols.relay import Relayed
from captionbench.streamers.protocols.segments import CountedSegments
from captionbench.streamers.protocols.session import (
    NO_CAPTION,
    Message,
    Received,
    Session,
    reported,
)
from captionbench.streamers.protocols.settings import (
    ProtocolOptions,
    SampleRate,
    only_given,
    read_protocol_options,
    refuse_batch,
    with_extra,
)
from captionbench.streamers.tcp.endpoint import SCHEMES, TcpEndpoint
from captionbench.streamers.tcp.framing import Framing

_COMPARED_CHARACTERS = 2000
_CLEARLY_CLOSER = 1.5
_OWN_ENDPOINTING = (
    "the server ended an utterance before we did, and ignored the audio until its answer came; "
    "turn its endpointing off, or make it longer than pause_s"
)
_TERMS_MAY_BE_IGNORED = (
    "the vocabulary was sent, but a Wyoming server does not say whether it uses one, and "
    "wyoming-faster-whisper 3.8 does not"
)
_Length = Annotated[int, Meta(ge=0, le=MESSAGE_BYTES)] | None


class Options(ProtocolOptions, frozen=True, kw_only=True):
    model: str | None = None
    language: str | None = None  # in place of --language
    sample_rate: SampleRate = 16_000
    chunks: Literal["replace", "append"] = "replace"
    commit: Literal["pauses", "close"] = "pauses"
    pause_s: float | None = None
    max_utterance_s: float | None = None


class _Head(Struct, gc=False):
    type: str
    data: dict[str, Any] | None = None
    data_length: _Length = None
    payload_length: _Length = None


class _Text(Struct):
    text: str


class _Model(Struct):
    languages: list[str] | None = None


class _Program(Struct):
    models: list[_Model] = []


class _Info(Struct):
    asr: list[_Program] = []


_decode_head = msgspec.json.Decoder(_Head).decode


class WyomingEvents(Framing):
    """A line of JSON, and then as many bytes of data and of payload as it says."""

    _length = 0

    def take(self) -> bytes | None:
        if not self._length and (line := self._line_end()):
            self._length = line
            try:
                head = _decode_head(self.unread[:line])
                self._length += (head.data_length or 0) + (head.payload_length or 0)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                pass  # the session reports it, with the line
        if not self._length or len(self.unread) < self._length:
            return None
        length, self._length = self._length, 0
        return self._cut(length)


def _event(kind: str, data: Mapping[str, Any] | None = None, payload: bytes = b"") -> bytes:
    body = msgspec.json.encode(data) if data else b""
    lengths = {"data_length": len(body) or None, "payload_length": len(payload) or None}
    return msgspec.json.encode({"type": kind, **only_given(lengths)}) + b"\n" + body + payload


def _read(message: bytes) -> tuple[str, dict[str, Any]]:
    line, _, rest = message.partition(b"\n")
    head = _decode_head(line)
    more = rest[: head.data_length or 0] or b"{}"
    return head.type, (head.data or {}) | msgspec.json.decode(more, type=dict[str, Any])


def _distance(one: str, other: str) -> int:
    first, second = (text[:_COMPARED_CHARACTERS].strip().lower() for text in (one, other))
    return Levenshtein.distance(first, second)


class WyomingSession(Session):
    early_end = "expired"

    def __init__(self, request: Mapping[str, Any], sample_rate: int, appends: bool) -> None:
        self._request = request
        self._format = {"rate": sample_rate, "width": PCM_SAMPLE_BYTES, "channels": 1}
        self._appends = appends
        self._segments = CountedSegments()
        self._last_chunk = self._all_chunks = ""
        self._sent_bytes = 0
        self._stopped = False

    def opening(self) -> Sequence[Message]:
        request = _event("transcribe", self._request)
        return [_event("describe"), request, _event("audio-start", self._format)]

    def audio(self, frame: bytes) -> Message:
        self._sent_bytes += len(frame)
        return _event("audio-chunk", self._format, frame)

    def closing(self) -> Sequence[Message]:
        self._stopped = True
        return [_event("audio-stop")]

    def readable(self, message: bytes) -> bytes:
        kind, data = _read(message)
        return msgspec.json.encode({"type": kind, **data})

    def receive(self, message: bytes) -> Received:
        kind, data = _read(message)
        match kind:
            case "transcript-chunk":
                self._last_chunk = msgspec.convert(data, _Text).text
                if self._appends or len(self._all_chunks) < _COMPARED_CHARACTERS:
                    self._all_chunks += self._last_chunk
                text = self._all_chunks if self._appends else self._last_chunk
                return self._segments.partial(text.strip())
            case "transcript":
                return self._final(msgspec.convert(data, _Text).text.strip())
            case "info":
                return self._check(msgspec.convert(data, _Info))
            case "error":
                raise reported(data.get("text") or data.get("code"))
        return ()

    def closed(self) -> Sequence[Caption]:
        if not self.finished:
            raise EndpointError("closed the connection without a transcript", "dropped")
        return ()

    def _final(self, text: str) -> Sequence[Caption]:
        self.finished = True
        self.settled_s = self._sent_bytes / PCM_SAMPLE_BYTES / self._format["rate"]
        # Servers differ on this, and nothing that they send says which they do.
        readings = [_distance(each, text) for each in (self._last_chunk, self._all_chunks)]
        ours, the_other = readings[::-1] if self._appends else readings
        if not self._stopped:
            self.warning = _OWN_ENDPOINTING
        elif the_other * _CLEARLY_CLOSER < ours:
            other = "replace" if self._appends else "append"
            self.warning = (
                f"the server's partials seem to {other}, so first delay and flicker are wrong; "
                f"run again with --option chunks={other}"
            )
        return self._segments.final(text)

    def _check(self, info: _Info) -> Received:
        if not info.asr:
            raise EndpointError("offers no speech to text; is this the right port?")
        models = [model for program in info.asr for model in program.models]
        known = {bare_language(code) for model in models for code in model.languages or ()}
        language = self._request["language"]
        if known and bare_language(language) not in known:
            return Note("warning", f"the server lists no model for the language {language}")
        return (
            Note("warning", _TERMS_MAY_BE_IGNORED)
            if "transcript_terms" in self._request
            else NO_CAPTION
        )


def create(spec: EndpointSpec) -> Endpoint:
    refuse_batch(spec)
    url = read_url(spec.target or "tcp://127.0.0.1:10300", SCHEMES, spec.label)
    options = read_protocol_options(Options, spec.options, spec.label)
    asked = {
        "name": options.model,
        "language": options.language or bare_language(spec.language),
        "transcript_terms": spec.vocabulary,
    }
    request = with_extra(asked, options)
    settings = {**request, "chunks": options.chunks, "commit": options.commit}
    requests = Relayed(
        TcpEndpoint(
            Access(spec.label, url, Vendor(), options),
            lambda: WyomingSession(request, options.sample_rate, options.chunks == "append"),
            Traits(options.sample_rate, settings=settings),
            WyomingEvents,
        )
    )
    if options.commit == "close":
        return requests
    given = {"pause_s": options.pause_s, "max_utterance_s": options.max_utterance_s}
    pauses = read_options(PauseOptions, only_given(given), spec.label)
    return RequestPerUtterance(requests, spec, pauses)

"""Azure Speech, as its SDK speaks to it: messages with headers, and audio in turns."""

import re
import struct
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from math import inf
from typing import Any, Literal
from urllib.parse import SplitResult, parse_qsl
from uuid import uuid4

import msgspec
from msgspec import Struct

from captionbench.harness.audio import PCM_SAMPLE_BYTES
from captionbench.harness.captions import Caption, CaptionWord
from captionbench.harness.endpoint import EndpointSpec, Traits
from captionbench.harness.errors import EndpointError, FailureKind, InputError
from captionbench.streamers.access import Access, Vendor
from captionbench.streamers.network.addresses import read_url
from captionbench.streamers.network.secrets import environment
from captionbench.streamers.protocols.locales import locale_of
from captionbench.streamers.protocols.recent_audio import RecentAudio
from captionbench.streamers.protocols.relay import Relayed
from captionbench.streamers.protocols.segments import CountedSegments
from captionbench.streamers.protocols.session import (
    NO_CAPTION,
    Message,
    Received,
    Session,
    as_json,
    reported,
)
from captionbench.streamers.protocols.settings import (
    ProtocolOptions,
    only_given,
    read_protocol_options,
    refuse_batch,
    with_extra,
)
from captionbench.streamers.websocket.endpoint import WebSocketEndpoint

AZURE_SPEECH = Vendor(
    ("AZURE_SPEECH_KEY", "SPEECH_KEY"),
    (
        *("*.stt.speech.microsoft.com", "*.stt.speech.azure.us", "*.stt.speech.azure.cn"),
        *("*.cognitiveservices.azure.com", "*.cognitiveservices.azure.us"),
    ),
)
_PATH = "/stt/speech/universal/v2"
_CLOUDS = {"usgov": "azure.us", "china": "azure.cn"}
# The portal shows the second form as a resource's endpoint, but speech is not served there.
_region_in = re.compile(
    r"(?:https://)?([a-z0-9]+)(?:\.api\.cognitive\.microsoft\.com/?)?"
).fullmatch
_LIMIT_WITH_SPEAKERS_S = 4 * 3600
_TICKS_PER_S = 10**7
_NO_SPEAKER = "Unknown"
_ERROR_KINDS: dict[str, FailureKind] = {
    "Error": "endpoint",
    "BadRequest": "endpoint",
    "TooManyRequests": "rate_limit",
    "Forbidden": "rate_limit",  # a free subscription's quota is used up
}
_is_account_limit = re.compile("quota|throttl|too many|parallel requests", re.IGNORECASE).search


class Options(ProtocolOptions, frozen=True, kw_only=True):
    language: str | None = None  # in place of --language
    sample_rate: Literal[8_000, 16_000] = 16_000
    cid: str | None = None  # a custom model's endpoint id
    profanity: Literal["masked", "removed", "raw"] | None = None
    segmentation_silence_timeout_ms: int | None = None
    stable_partial_result_threshold: int | None = None
    speakers: bool = False


class _Word(Struct, rename="pascal", gc=False):
    word: str
    offset: int
    duration: int


class _Best(Struct, rename="pascal", gc=False):
    display: str = ""
    confidence: float | None = None
    words: tuple[_Word, ...] = ()


class _Result(Struct, rename="pascal", gc=False):
    recognition_status: str = "Success"
    text: str = ""
    display_text: str = ""
    offset: int = 0
    duration: int = 0
    speaker_id: str | None = None
    n_best: tuple[_Best, ...] = ()


_decode = msgspec.json.Decoder(_Result).decode


class AzureSession(Session):
    """The server may end a turn at any time, and then drops the audio after its last phrase."""

    def __init__(self, context: Mapping[str, Any], sample_rate: int) -> None:
        self._context = context
        self._sample_rate = sample_rate
        self._segments = CountedSegments()
        self._audio = RecentAudio(sample_rate)
        self._speakers_id = uuid4().hex
        self._request_id = ""
        self._turn_start_s = 0.0  # the server's times count from here
        self._closing = False

    def opening(self) -> Sequence[Message]:
        source = {"samplerate": str(self._sample_rate), "bitspersample": "16", "channelcount": "1"}
        client = {
            "system": {"name": "captionbench"},
            "audio": {"source": {"type": "Stream", **source}},
        }
        config = _head("speech.config", "Content-Type:application/json")
        return [f"{config}\r\n{as_json({'context': client})}", *self._new_turn()]

    def audio(self, frame: bytes) -> Message:
        self._audio.add(frame)
        return self._binary(frame)

    def closing(self) -> Sequence[Message]:
        self._closing = True
        return [self._binary(b"")]

    def close_kind(self, code: int, reason: str) -> FailureKind:
        if code == 4429 or _is_account_limit(reason):
            return "rate_limit"
        # It closes old connections in good order, and its SDK goes on with a new one.
        return "expired" if code == 1000 else "endpoint" if code == 1007 else "dropped"

    def readable(self, message: bytes) -> bytes:
        return message.partition(b"\r\n\r\n")[2]

    def receive(self, message: bytes) -> Received:
        head, _, body = message.partition(b"\r\n\r\n")
        lines = (line.partition(":") for line in head.decode().lower().splitlines())
        headers = {name.strip(): value.strip() for name, _, value in lines}
        if "path" not in headers:
            raise EndpointError(f"sent a message with no Path: {head.decode()}", "malformed")
        if headers.get("x-requestid", self._request_id) != self._request_id:
            return ()
        match headers["path"]:
            case "speech.hypothesis" | "speech.fragment":
                result = _decode(body)
                return _spoken_by(result, self._segments.partial(result.text))
            case "speech.phrase":
                return self._phrase(_decode(body))
            case "turn.end" if self._closing:
                self.finished = True
            case "turn.end":
                self.replies = self._next_turn()
        return ()

    def _phrase(self, result: _Result) -> Sequence[Caption]:
        status = result.recognition_status
        if status in _ERROR_KINDS:
            raise reported(status, _ERROR_KINDS[status])
        self.settled_s = max(self.settled_s, self._seconds(result.offset + result.duration))
        best = result.n_best[0] if result.n_best else _Best(result.display_text)
        if status == "EndOfDictation" and not best.display:
            return NO_CAPTION
        words = tuple(
            CaptionWord(w.word, self._seconds(w.offset), self._seconds(w.offset + w.duration))
            for w in best.words
        )
        return _spoken_by(result, self._segments.final(best.display, words, best.confidence))

    def _next_turn(self) -> Sequence[Message]:
        audio = self._audio
        # Audio that settled nothing once is not sent again, or the turns might never end.
        has_advanced = self.settled_s > self._turn_start_s
        start_s = max(self.settled_s, audio.start_s) if has_advanced else audio.end_s
        self._turn_start_s = self.settled_s = min(start_s, audio.end_s)
        return [*self._new_turn(), *map(self._binary, audio.since(start_s))]

    def _new_turn(self) -> Sequence[Message]:
        self._request_id = uuid4().hex
        context = dict(self._context)
        if speakers := context["phraseDetection"].get("speakerDiarization"):
            place = {
                "audioSessionId": self._speakers_id,
                "audioOffsetMS": round(self._turn_start_s * 1000),
            }
            context["phraseDetection"] = context["phraseDetection"] | {
                "speakerDiarization": speakers | place
            }
        head = _head("speech.context", f"X-RequestId:{self._request_id}")
        wave = self._binary(_wave_header(self._sample_rate), "Content-Type:audio/x-wav")
        return [f"{head}\r\n{as_json(context)}", wave]

    def _binary(self, data: bytes, *more: str) -> bytes:
        head = _head("audio", *more, f"X-RequestId:{self._request_id}", "X-StreamId:1").encode()
        return len(head).to_bytes(2) + head + data

    def _seconds(self, ticks: int) -> float:
        return round(self._turn_start_s + min(max(ticks, 0), 2**63) / _TICKS_PER_S, 7)


def _head(path: str, *more: str) -> str:
    # Every message must carry the time of day. Nothing is measured by it.
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return "\r\n".join([f"X-Timestamp:{now}", f"Path:{path}", *more, ""])


def _wave_header(rate: int) -> bytes:
    """With no lengths, as the audio has not happened yet."""
    pcm = (1, 1, rate, rate * PCM_SAMPLE_BYTES, PCM_SAMPLE_BYTES, 16)
    return struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", 0, b"WAVEfmt ", 16, *pcm, b"data", 0)


def _spoken_by(result: _Result, captions: Sequence[Caption]) -> Sequence[Caption]:
    if result.speaker_id in (None, _NO_SPEAKER):
        return captions
    return [msgspec.structs.replace(caption, speaker=result.speaker_id) for caption in captions]


def _address(spec: EndpointSpec) -> SplitResult:
    target = spec.target or environment("AZURE_SPEECH_REGION", "SPEECH_REGION")
    if not target:
        raise InputError(
            f"{spec.label}: name the resource's region or address, as in "
            f"{spec.name}:westeurope, or set AZURE_SPEECH_REGION"
        )
    if named := _region_in(target.lower().replace(" ", "")):
        target = f"wss://{named[1]}.stt.speech.{_CLOUDS.get(named[1][:5], 'microsoft.com')}"
    url = read_url(re.sub("^http", "ws", target), ("ws", "wss"), spec.label)
    return url if url.path.strip("/") else url._replace(path=_PATH)


def _context(spec: EndpointSpec, options: Options, language: str) -> dict[str, Any]:
    silence_ms = options.segmentation_silence_timeout_ms
    threshold = options.stable_partial_result_threshold
    segmentation = {"segmentationSilenceTimeoutMs": silence_ms, "mode": "Custom"}
    detection = {
        "mode": "CONVERSATION",
        "language": language,
        "enrichment": options.profanity and {"profanity": options.profanity},
        "CONVERSATION": {"segmentation": segmentation} if silence_ms else None,
        "speakerDiarization": {"mode": "Anonymous"} if options.speakers else None,
    }
    output = {
        "interimResults": {"stableThreshold": threshold} if threshold else None,
        "format": "Detailed",
        "detailed": {"options": ["WordTimings", "WordConfidence"]},
    }
    terms = [{"Text": term} for term in spec.vocabulary]
    context = {
        "phraseDetection": only_given(detection),
        "dgi": {"Groups": [{"Type": "Generic", "Items": terms}], "bias": 1.0} if terms else None,
        "audio": {"streams": {"1": None}},
        "phraseOutput": only_given(output),
    }
    return with_extra(context, options)


def create(spec: EndpointSpec) -> Relayed:
    refuse_batch(spec)
    url = _address(spec)
    in_url = {name: value for name, value in parse_qsl(url.query) if name == "language"}
    options = read_protocol_options(Options, {**in_url, **spec.options}, spec.label)
    language = options.language or locale_of(spec, {"no-NO": "nb-NO"})
    context = _context(spec, options, language)
    if not isinstance(context["phraseDetection"], dict):
        raise InputError(f"{spec.label}: extra: phraseDetection must be an object")
    # The older paths, which containers serve, read these from the query.
    query = {"language": language, "format": "detailed", "wordLevelTimestamps": True}
    endpoint = WebSocketEndpoint(
        Access(spec.label, url, AZURE_SPEECH, options),
        lambda: AzureSession(context, options.sample_rate),
        Traits(options.sample_rate, settings=context),
        query=query | only_given({"cid": options.cid, "profanity": options.profanity}),
        key_header=("Ocp-Apim-Subscription-Key", ""),
        subprotocols=("USP",),
        fresh_headers=lambda: {"X-ConnectionId": uuid4().hex},
    )
    return Relayed(endpoint, _LIMIT_WITH_SPEAKERS_S if options.speakers else inf)

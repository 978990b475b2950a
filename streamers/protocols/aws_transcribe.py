"""Amazon Transcribe's streaming, over its WebSocket."""

import re
from collections.abc import Callable, Sequence
from typing import Literal
from urllib.parse import SplitResult, parse_qsl

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from captionbench.harness.captions import Caption, CaptionWord
from captionbench.harness.endpoint import EndpointSpec, Traits
from captionbench.harness.errors import FailureKind, InputError
from captionbench.streamers.access import Access, Vendor
from captionbench.streamers.network.addresses import read_url
from captionbench.streamers.network.credentials import credential
from captionbench.streamers.network.secrets import environment, variable_name
from captionbench.streamers.protocols.aws_wire import (
    AwsSigner,
    event_headers,
    read_event,
    write_event,
)
from captionbench.streamers.protocols.locales import locale_of
from captionbench.streamers.protocols.relay import Relayed
from captionbench.streamers.protocols.segments import NamedSegments, sole_speaker, words_after
from captionbench.streamers.protocols.session import NO_CAPTION, Message, Session, reported
from captionbench.streamers.protocols.settings import (
    ProtocolOptions,
    SampleRate,
    read_protocol_options,
    refuse_batch,
    vendor_settings,
)
from captionbench.streamers.websocket.endpoint import WebSocketEndpoint

_SECRET_KEY = "AWS_SECRET_ACCESS_KEY"
AWS = Vendor(
    (_SECRET_KEY,),
    (
        "transcribestreaming.??-*-?.amazonaws.com",
        "transcribestreaming.cn-*-?.amazonaws.com.cn",
        "transcribestreaming-fips.??-*-?.amazonaws.com",
        "*.transcribestreaming.*.vpce.amazonaws.com",
    ),
)
_PATH = "/stream-transcription-websocket"
_SESSION_LIMIT_S = 4 * 3600
_REGION = re.compile(r"\b[a-z]{2}(-[a-z]+){1,2}-\d\b")
_AUDIO_EVENT = event_headers(
    {
        ":message-type": "event",
        ":event-type": "AudioEvent",
        ":content-type": "application/octet-stream",
    }
)
# One type of exception has several causes, so its words decide too. The first that fits holds.
_ERROR_KINDS: dict[str, FailureKind] = {
    "UnrecognizedClient|AccessDenied|SubscriptionRequired|ExpiredToken": "auth",
    "signature|security token|not authorized": "auth",
    r"(session|stream|audio).{0,30}(duration|length)|session.{0,30}expired": "expired",
    "LimitExceeded|Throttling": "rate_limit",
}


class Options(ProtocolOptions, frozen=True, kw_only=True):
    region: str | None = None
    key_id_env: str = "AWS_ACCESS_KEY_ID"
    session_token_env: str | None = None
    language_code: str | None = None  # in place of --language
    sample_rate: SampleRate = 16_000
    enable_partial_results_stabilization: bool | None = None
    partial_results_stability: Literal["low", "medium", "high"] | None = None
    show_speaker_label: bool | None = None
    vocabulary_name: str | None = None
    language_model_name: str | None = None


class _Item(Struct, rename="pascal", gc=False):
    content: str
    type: str = "pronunciation"
    start_time: float | None = None
    end_time: float | None = None
    speaker: str | None = None


class _Alternative(Struct, rename="pascal", gc=False):
    transcript: str
    items: tuple[_Item, ...] = ()


class _Result(Struct, rename="pascal", gc=False):
    result_id: str
    is_partial: bool
    end_time: float | None = None
    alternatives: tuple[_Alternative, ...] = ()


class _Transcript(Struct, rename="pascal", gc=False):
    results: tuple[_Result, ...] = ()


class _Event(Struct, rename="pascal", gc=False):
    transcript: _Transcript


_decode = msgspec.json.Decoder(_Event).decode


class TranscribeSession(Session):
    def __init__(self) -> None:
        self._segments = NamedSegments()
        self._newest = Caption(-1, "")
        self._carried: int | None = None  # a segment that we filled, and the server has not yet

    def audio(self, frame: bytes) -> Message:
        return write_event(_AUDIO_EVENT, frame)

    def closing(self) -> Sequence[Message]:
        return [self.audio(b"")]

    def readable(self, message: bytes) -> bytes:
        return read_event(message)[1]

    def receive(self, message: bytes) -> Sequence[Caption]:
        headers, payload = read_event(message)
        if headers.get(":message-type") in ("exception", "error"):
            name = headers.get(":exception-type") or headers.get(":error-code")
            cause = f"{name}: {headers.get(':error-message') or payload.decode(errors='replace')}"
            kinds = (kind for said, kind in _ERROR_KINDS.items() if re.search(said, cause, re.I))
            raise reported(cause, next(kinds, "endpoint"))
        if headers.get(":event-type") != "TranscriptEvent":
            return ()
        results = _decode(payload).transcript.results
        shown = {each.segment: each for result in results for each in self._captions(result)}
        return list(shown.values()) or NO_CAPTION

    def closed(self) -> Sequence[Caption]:
        return () if self._carried is None else [Caption(self._carried, "")]

    def _captions(self, result: _Result) -> Sequence[Caption]:
        best = result.alternatives[0] if result.alternatives else _Alternative("")
        number, words = self._segments.number(result.result_id), _words(best.items)
        caption = Caption(
            number, best.transcript, not result.is_partial, words, sole_speaker(words)
        )
        before = self._newest
        if number >= before.segment:
            self._newest = caption
        if number == self._carried:
            self._carried = None
        if result.is_partial or result.end_time is None:
            return [caption]
        self.settled_s = max(self.settled_s, result.end_time)
        # As in `CountedSegments`: words that a shorter final leaves out stay until they return.
        rest = words_after(before.words, result.end_time) if before.segment == number else ()
        if not rest:
            return [caption]
        self._carried = number + 1
        return [caption, Caption(self._carried, " ".join(word.text for word in rest), False, rest)]


def _words(items: Sequence[_Item]) -> tuple[CaptionWord, ...]:
    words: list[CaptionWord] = []
    for item in items:
        if item.type == "pronunciation":
            words.append(CaptionWord(item.content, item.start_time, item.end_time, item.speaker))
        elif item.type == "punctuation" and words:
            words[-1] = replace(words[-1], text=words[-1].text + item.content)
    return tuple(words)


def _locate(spec: EndpointSpec, options: Options) -> tuple[SplitResult, str]:
    """The address, and the region to sign for."""
    target = (spec.target or "").strip()
    url = None
    if target and not _REGION.fullmatch(target):
        url = read_url(target, ("ws", "wss"), spec.label)
    named = _REGION.search((url.hostname or "") if url else target)
    region = options.region or (
        named[0] if named else environment("AWS_REGION", "AWS_DEFAULT_REGION")
    )
    if url:
        return url if url.path.strip("/") else url._replace(path=_PATH), region or "us-east-1"
    if not (region and _REGION.fullmatch(region)):
        raise InputError(
            f"{spec.label}: name a region or an address, as in {spec.name}:eu-west-1, "
            "or set AWS_REGION"
        )
    domain = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
    address = f"wss://transcribestreaming.{region}.{domain}:8443{_PATH}"
    return read_url(address, ("wss",), spec.label), region


def _signing(
    spec: EndpointSpec, url: SplitResult, region: str, options: Options
) -> tuple[Access, Callable[[SplitResult], SplitResult]]:
    # The usual token belongs to the usual key, and to no other.
    is_usual = options.key_env in (None, _SECRET_KEY)
    token_variable = options.session_token_env or ("AWS_SESSION_TOKEN" if is_usual else "")
    key_id, token = credential(options.key_id_env), credential(token_variable)
    access = Access(spec.label, url, AWS, options, filter(None, (key_id, token)))
    if access.at_vendor or options.key_env:
        if not key_id:
            wanted = variable_name(options.key_id_env, "key_id_env")
            raise InputError(
                f"{spec.label}: set {wanted} and the secret key, or add them to .env; for a "
                "profile, `aws configure export-credentials --format env` prints them"
            )
        if options.session_token_env and not token:
            wanted = variable_name(options.session_token_env, "session_token_env")
            raise InputError(f"{spec.label}: set {wanted}, or add it to .env")

    def presigned(url: SplitResult) -> SplitResult:
        if not (key_id and access.key):
            return url
        return AwsSigner(region, "transcribe", key_id, access.key, token).presigned(url)

    return access, presigned


def create(spec: EndpointSpec) -> Relayed:
    refuse_batch(spec)
    options = read_protocol_options(Options, spec.options, spec.label)
    url, region = _locate(spec, options)
    in_url = dict(parse_qsl(url.query))
    if "X-Amz-Signature" in in_url:
        raise InputError(
            f"{spec.label}: a presigned address expires within minutes; give the region, and set "
            f"AWS_ACCESS_KEY_ID and {_SECRET_KEY}, so that each connection is signed afresh"
        )
    language = options.language_code or in_url.get("language-code")
    stabilise = options.enable_partial_results_stabilization
    settings = vendor_settings(
        options,
        language_code=language or locale_of(spec, {"nb-NO": "no-NO"}),
        media_encoding="pcm",
        enable_partial_results_stabilization=True
        if options.partial_results_stability
        else stabilise,
        **dict.fromkeys(("region", "key_id_env", "session_token_env")),
    )
    access, presigned = _signing(spec, url, region, options)
    endpoint = WebSocketEndpoint(
        access,
        TranscribeSession,
        Traits(options.sample_rate, settings={"region": region}),
        query={name.replace("_", "-"): value for name, value in settings.items()},
        key_header=None,
        # It takes only the name of a list that is stored with it.
        ignores_vocabulary=bool(spec.vocabulary),
        sign=presigned,
    )
    return Relayed(endpoint, _SESSION_LIMIT_S)

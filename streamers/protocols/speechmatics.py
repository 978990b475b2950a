"""Speechmatics' real-time protocol, with its speakers and sound events."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

from msgspec import Struct
from msgspec.structs import replace

from captionbench.harness.captions import Caption, CaptionWord, Note
from captionbench.harness.endpoint import EndpointSpec, Traits
from captionbench.harness.errors import FailureKind
from captionbench.harness.reference import bare_language
from captionbench.streamers.access import Access, Vendor
from captionbench.streamers.protocols.segments import CountedSegments
from captionbench.streamers.protocols.session import (
    NO_CAPTION,
    Message,
    Received,
    Session,
    TaggedMessages,
    as_json,
    reported,
)
from captionbench.streamers.protocols.settings import (
    ProtocolOptions,
    SampleRate,
    only_given,
    read_target,
    with_extra,
)
from captionbench.streamers.websocket.endpoint import WebSocketEndpoint

SPEECHMATICS = Vendor(("SPEECHMATICS_API_KEY",), ("*.rt.speechmatics.com",))
_NO_SPEAKER = "UU"
_OWN_LANGUAGE_CODES = {"zh": "cmn"}
_OUTPUT_LOCALES = {
    "en": {"gb": "en-GB", "us": "en-US", "au": "en-AU"},
    "cmn": {"hant": "cmn-Hant", "hans": "cmn-Hans"} | dict.fromkeys(("tw", "hk", "mo"), "cmn-Hant"),
}
_ERROR_KINDS: dict[str, FailureKind] = {
    "not_authorised": "auth",
    "quota_exceeded": "rate_limit",
    "timelimit_exceeded": "rate_limit",
    "session_timeout": "expired",
}


class Options(ProtocolOptions, frozen=True, kw_only=True):
    model: str = "enhanced"
    language: str | None = None  # in place of --language
    sample_rate: SampleRate = 16_000
    enable_partials: bool = True
    max_delay: float | None = None
    max_delay_mode: Literal["fixed", "flexible"] | None = None
    end_of_utterance_silence_trigger: float | None = None
    diarization: Literal["speaker", "none"] = "speaker"
    audio_events: bool = True


class _Message(Struct, tag_field="message", gc=False):
    pass


class _Alternative(Struct, gc=False):
    content: str
    speaker: str | None = None


class _Result(Struct, gc=False):
    type: str
    start_time: float
    end_time: float
    alternatives: tuple[_Alternative, ...] = ()


class _Metadata(Struct, gc=False):
    transcript: str
    end_time: float


class _Partial(_Message, tag="AddPartialTranscript"):
    metadata: _Metadata
    results: tuple[_Result, ...] = ()


class _Final(_Message, tag="AddTranscript"):
    metadata: _Metadata
    results: tuple[_Result, ...] = ()


class _Sound(Struct):
    type: str


class _SoundStarted(_Message, tag="AudioEventStarted"):
    event: _Sound


class _AudioAdded(_Message, tag="AudioAdded"):
    """Named only so that the commonest message is decoded once."""


class _Info(_Message, tag="Info"):
    pass


class _Started(_Message, tag="RecognitionStarted"):
    pass


class _EndOfUtterance(_Message, tag="EndOfUtterance"):
    pass


class _End(_Message, tag="EndOfTranscript"):
    pass


class _Warning(_Message, tag="Warning"):
    reason: str = ""


class _Error(_Message, tag="Error"):
    type: str = ""
    reason: str = ""


_MESSAGES = TaggedMessages(
    (_Partial | _Final | _EndOfUtterance | _SoundStarted)
    | (_AudioAdded | _Info | _Started | _End | _Warning | _Error)
)


class SpeechmaticsSession(Session):
    ready = False
    close_kinds: ClassVar[Mapping[int, FailureKind]] = {
        4001: "auth",
        4004: "endpoint",
        4005: "rate_limit",
        4006: "rate_limit",
    }

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._settings = settings
        self._segments = CountedSegments()
        self._frames_sent = 0

    def opening(self) -> Sequence[Message]:
        return [as_json({"message": "StartRecognition", **self._settings})]

    def audio(self, frame: bytes) -> Message:
        self._frames_sent += 1
        return frame

    def closing(self) -> Sequence[Message]:
        return [as_json({"message": "EndOfStream", "last_seq_no": self._frames_sent})]

    def receive(self, message: bytes) -> Received:
        match _MESSAGES.decode(message):
            case _Partial(metadata, results):
                return (
                    self._segments.partial(metadata.transcript.strip(), _words(results))
                    or NO_CAPTION
                )
            case _Final(metadata, results):
                text = metadata.transcript.strip()
                return self._segments.final(text, _words(results), until_s=metadata.end_time)
            case _EndOfUtterance():
                return self._segments.end_turn()
            case _SoundStarted(sound):
                return self._segments.sound(f"[{sound.type}]")
            case _AudioAdded() | _Info():
                return NO_CAPTION
            case _Started():
                self.ready = True
            case _End():
                self.finished = True
            case _Warning(reason):
                return Note("warning", reason)
            case _Error(kind, reason):
                raise reported(f"{kind}: {reason}", _ERROR_KINDS.get(kind, "endpoint"))
        return ()

    def closed(self) -> Sequence[Caption]:
        return self._segments.withdraw_carried()


def _words(results: Sequence[_Result]) -> tuple[CaptionWord, ...]:
    words: list[CaptionWord] = []
    for result in results:
        if not result.alternatives:
            continue
        best = result.alternatives[0]
        if result.type != "punctuation":
            speaker = None if best.speaker == _NO_SPEAKER else best.speaker
            words.append(CaptionWord(best.content, result.start_time, result.end_time, speaker))
        elif words:
            words[-1] = replace(words[-1], text=words[-1].text + best.content)
    return tuple(words)


def _output_locale(language: str, tag: str) -> str | None:
    """Without one, English spelling varies within a transcript, and Mandarin is simplified."""
    locales = _OUTPUT_LOCALES.get(language, {})
    _, *subtags = tag.lower().replace("_", "-").split("-")
    return next((locales[subtag] for subtag in subtags if subtag in locales), None)


def create(spec: EndpointSpec) -> WebSocketEndpoint:
    url, options = read_target(spec, Options, "wss://eu2.rt.speechmatics.com/v2")
    language = bare_language(spec.language)
    language = options.language or _OWN_LANGUAGE_CODES.get(language, language)
    silence_s = options.end_of_utterance_silence_trigger
    transcription = {
        "language": language,
        "output_locale": _output_locale(language, spec.language),
        "model": options.model,
        "enable_partials": options.enable_partials,
        "max_delay": options.max_delay,
        "max_delay_mode": options.max_delay_mode,
        "conversation_config": {"end_of_utterance_silence_trigger": silence_s}
        if silence_s
        else None,
        "diarization": options.diarization,
        "additional_vocab": [{"content": term} for term in spec.vocabulary],
    }
    start = {
        "audio_format": {
            "type": "raw",
            "encoding": "pcm_s16le",
            "sample_rate": options.sample_rate,
        },
        "transcription_config": only_given(transcription),
        "audio_events_config": {} if options.audio_events else None,
    }
    settings = with_extra(start, options)
    return WebSocketEndpoint(
        Access(spec.label, url, SPEECHMATICS, options),
        lambda: SpeechmaticsSession(settings),
        Traits(options.sample_rate, session_limit_s=48 * 3600, settings=settings),
    )

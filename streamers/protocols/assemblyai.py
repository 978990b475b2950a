"""AssemblyAI's streaming protocol, v3."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal
from urllib.parse import parse_qsl

from msgspec import Struct
from msgspec.structs import replace

from captionbench.harness.captions import Caption, CaptionWord, Note
from captionbench.harness.endpoint import EndpointSpec, Traits
from captionbench.harness.errors import FailureKind, InputError
from captionbench.harness.reference import bare_language
from captionbench.streamers.access import Access, Vendor
from captionbench.streamers.protocols.session import (
    NO_CAPTION,
    Message,
    Received,
    Session,
    TaggedMessages,
    as_json,
    reported,
    seconds,
)
from captionbench.streamers.protocols.settings import (
    ProtocolOptions,
    SampleRate,
    only_given,
    read_target,
    too_many_terms,
    vendor_settings,
)
from captionbench.streamers.websocket.endpoint import WebSocketEndpoint

ASSEMBLYAI = Vendor(
    ("ASSEMBLYAI_API_KEY",), ("streaming.assemblyai.com", "streaming.*.assemblyai.com")
)
_RELABELLED_TURNS = 30  # how far back a speaker can be changed; older verdicts have closed
_NO_SPEAKER = ("UNKNOWN", "PENDING")
_MOST_TERMS, _LONGEST_TERM = 100, 50
_ENGLISH, _PRO = "universal-streaming-english", "universal-3-6-pro"
_SIX = "en es fr de it pt"
_NINETEEN = f"{_SIX} ar ca da fi he hi ja nl no sv tr vi zh"
_LANGUAGES = {
    _ENGLISH: "en",
    "universal-streaming-multilingual": _SIX,
    "u3-rt-pro": _SIX,
    "universal-3-5-pro": _NINETEEN,
    _PRO: f"{_NINETEEN} af et fa gl ko mr nn ro ru ur xh yue zu",
}
_OWN_LANGUAGE_CODES = {"nb": "no", "cmn": "zh"}
_RELABELLED_LATE = Note(
    "warning",
    "it relabelled speakers after the audio had ended; no viewer saw that, so the figures are "
    "those of the live labels",
)


class Options(ProtocolOptions, frozen=True, kw_only=True):
    model: str | None = None  # by default, chosen for the language
    encoding: Literal["pcm_s16le"] = "pcm_s16le"
    sample_rate: SampleRate = 16_000
    min_turn_silence: int | None = None
    max_turn_silence: int | None = None
    end_of_turn_confidence_threshold: float | None = None
    format_turns: bool | None = None
    continuous_partials: bool | None = None
    mode: str | None = None
    speaker_labels: bool | None = None


class _Word(Struct, gc=False):
    text: str
    start: float | None = None
    end: float | None = None
    speaker: str | None = None


class _Turn(Struct, tag="Turn", gc=False):
    turn_order: int
    transcript: str
    end_of_turn: bool
    words: tuple[_Word, ...] = ()
    speaker_label: str | None = None


class _Relabelled(Struct):
    turn_order: int
    speaker_label: str | None = None
    words: tuple[_Word, ...] = ()


class _SpeakerRevision(Struct, tag="SpeakerRevision"):
    revisions: tuple[_Relabelled, ...] = ()


class _Begin(Struct, tag="Begin"):
    pass


class _Termination(Struct, tag="Termination"):
    pass


class _Warning(Struct, tag="Warning"):
    warning: str = ""


class _Error(Struct, tag="Error"):
    error: str = ""
    error_code: int | None = None


_MESSAGES = TaggedMessages(_Turn | _SpeakerRevision | _Begin | _Termination | _Warning | _Error)


class AssemblyAISession(Session):
    ready = False
    close_kinds: ClassVar[Mapping[int, FailureKind]] = {
        1008: "auth",
        3005: "endpoint",
        3006: "endpoint",
        3007: "endpoint",
        3008: "expired",
        3009: "rate_limit",
        4002: "rate_limit",
        4102: "rate_limit",
    }

    def __init__(self) -> None:
        self._labelled: deque[Caption] = deque(maxlen=_RELABELLED_TURNS)
        self._closing = False

    def closing(self) -> Sequence[Message]:
        self._closing = True
        return [as_json({"type": "Terminate"})]

    def receive(self, message: bytes) -> Received:
        match _MESSAGES.decode(message):
            case _Turn() as turn:
                return [self._caption(turn)]
            case _SpeakerRevision(revisions):
                if self._closing and revisions:
                    return _RELABELLED_LATE
                return self._relabelled(revisions) or NO_CAPTION
            case _Begin():
                self.ready = True
            case _Termination():
                self.finished = True
            case _Warning(warning):
                return Note("warning", warning)
            case _Error(error, code):
                raise reported(error, self.close_kinds.get(code or 0, "endpoint"))
        return ()

    def _caption(self, turn: _Turn) -> Caption:
        words = _words(turn.words)
        # Until the turn ends, `transcript` leaves out the word that is still being decided.
        from_words = bool(words) and not turn.end_of_turn
        text = " ".join(word.text for word in words) if from_words else turn.transcript
        speaker = _speaker(turn.speaker_label)
        caption = Caption(turn.turn_order, text, turn.end_of_turn, words, speaker)
        if not turn.end_of_turn:
            return caption
        # A formatted turn ends twice.
        is_first = all(ended.segment != caption.segment for ended in self._labelled)
        self._labelled.append(replace(caption, words=()))
        return replace(caption, end_of_turn=is_first)

    def _relabelled(self, revisions: Sequence[_Relabelled]) -> list[Caption]:
        turns = {caption.segment: caption for caption in self._labelled}
        return [
            replace(turn, speaker=_speaker(revision.speaker_label), words=_words(revision.words))
            for revision in revisions
            if (turn := turns.get(revision.turn_order))
        ]


def _words(words: Sequence[_Word]) -> tuple[CaptionWord, ...]:
    return tuple(
        CaptionWord(word.text, seconds(word.start), seconds(word.end), _speaker(word.speaker))
        for word in words
    )


def _speaker(label: str | None) -> str | None:
    return None if label in _NO_SPEAKER else label


def _check_model(model: str, language: str, options: Options, place: str) -> None:
    known = _LANGUAGES.get(model, language).split()
    if language not in known:
        other = _PRO if language in _LANGUAGES[_PRO].split() else "whisper-rt"
        raise InputError(
            f'{place}: {model} has no language "{language}", only {", ".join(sorted(known))}; '
            f"try --option model={other}"
        )
    if model.startswith("universal-streaming") and _wants_pro(options):
        raise InputError(f"{place}: {model} ignores mode and continuous_partials; {_PRO} has them")


def _wants_pro(options: Options) -> bool:
    return options.mode is not None or options.continuous_partials is not None


def create(spec: EndpointSpec) -> WebSocketEndpoint:
    url, options = read_target(spec, Options, "wss://streaming.assemblyai.com/v3/ws")
    language = bare_language(spec.language)
    language = _OWN_LANGUAGE_CODES.get(language, language)
    default = _ENGLISH if language == "en" and not _wants_pro(options) else _PRO
    in_url = dict(parse_qsl(url.query)).get("speech_model", default)
    model = str(options.extra.get("speech_model") or options.model or in_url)
    _check_model(model, language, options, spec.label)
    ignored = [term for term in spec.vocabulary if len(term) > _LONGEST_TERM]
    terms = [term for term in spec.vocabulary if len(term) <= _LONGEST_TERM]
    if len(terms) > _MOST_TERMS:
        raise too_many_terms(spec.label, f"{len(terms):,} terms", f"AssemblyAI takes {_MOST_TERMS}")
    settings = vendor_settings(
        options,
        model=None,
        speech_model=model,
        language_codes=[language] if "-pro" in model else None,
        keyterms_prompt=terms,
    )
    traits = Traits(
        options.sample_rate,
        60,
        frame_limits_ms=(50, 1000),
        session_limit_s=3 * 3600,
        settings=only_given({"ignored_terms": ignored}),
    )
    return WebSocketEndpoint(
        Access(spec.label, url, ASSEMBLYAI, options),
        AssemblyAISession,
        traits,
        notices=[
            f'AssemblyAI ignores "{term}", as it has over {_LONGEST_TERM} characters'
            for term in ignored
        ],
        query={
            name: as_json(value) if isinstance(value, list | dict) else value
            for name, value in settings.items()
        },
        headers={"AssemblyAI-Version": "2025-05-12"},
        key_header=("Authorization", ""),
    )

"""Deepgram Flux (v2), which reports whole turns."""

from collections.abc import Sequence
from typing import Literal
from urllib.parse import parse_qs

from msgspec import Struct

from captionbench.harness.captions import Caption, CaptionWord, Note
from captionbench.harness.endpoint import EndpointSpec, Traits
from captionbench.harness.errors import InputError
from captionbench.harness.reference import bare_language
from captionbench.streamers.access import Access
from captionbench.streamers.protocols.deepgram import DEEPGRAM, KEY_HEADER, check_terms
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
    read_target,
    vendor_settings,
)
from captionbench.streamers.websocket.endpoint import WebSocketEndpoint


class Options(ProtocolOptions, frozen=True, kw_only=True):
    model: str | None = None  # by default, chosen for the language
    encoding: Literal["linear16"] = "linear16"
    sample_rate: SampleRate = 16_000
    eot_threshold: float | None = None
    eager_eot_threshold: float | None = None
    eot_timeout_ms: int | None = None


class _Word(Struct, gc=False):
    word: str
    start: float | None = None
    end: float | None = None


class _TurnInfo(Struct, tag="TurnInfo", gc=False):
    event: str
    turn_index: int
    transcript: str
    words: tuple[_Word, ...] = ()
    trigger: str | None = None


class _Connected(Struct, tag="Connected"):
    pass


class _Warning(Struct, tag="Warning"):
    description: str = ""


class _Error(Struct, tag="Error"):
    code: str = ""
    description: str = ""


_MESSAGES = TaggedMessages(_TurnInfo | _Connected | _Warning | _Error)


class FluxSession(Session):
    ready = False

    def __init__(self) -> None:
        self._shown = (0, "")
        self._turn_is_open = False

    def closing(self) -> Sequence[Message]:
        # CloseStream alone leaves the last turn with no final.
        kinds = ["ForceEndTurn", "CloseStream"] if self._turn_is_open else ["CloseStream"]
        return [as_json({"type": kind}) for kind in kinds]

    def receive(self, message: bytes) -> Received:
        match _MESSAGES.decode(message):
            case _TurnInfo() as turn:
                return self._captions(turn) or NO_CAPTION
            case _Connected():
                self.ready = True
            case _Warning(description):
                return Note("warning", description)
            case _Error(code, description):
                raise reported(f"{code}: {description}")
        return ()

    def _captions(self, turn: _TurnInfo) -> list[Caption]:
        final = turn.event == "EndOfTurn"  # TurnResumed can undo an EagerEndOfTurn
        self._turn_is_open = not final and bool(turn.transcript)
        shown, self._shown = self._shown, (turn.turn_index, turn.transcript)
        if shown == self._shown and not final:  # updates come four times a second, news or not
            return []
        words = tuple(CaptionWord(word.word, word.start, word.end) for word in turn.words)
        ends_turn = final and turn.trigger != "manual"
        return [Caption(turn.turn_index, turn.transcript, final, words, end_of_turn=ends_turn)]


def create(spec: EndpointSpec) -> WebSocketEndpoint:
    url, options = read_target(spec, Options, "wss://api.deepgram.com/v2/listen")
    language = bare_language(spec.language)
    model = options.model or ("flux-general-en" if language == "en" else "flux-general-multi")
    if model.endswith("-en") and language != "en":
        raise InputError(f"{spec.label}: {model} has only English; try model=flux-general-multi")
    access = Access(spec.label, url, DEEPGRAM, options)
    terms = [*parse_qs(url.query).get("keyterm", ()), *spec.vocabulary]
    query = vendor_settings(
        options,
        model=model,
        language_hint=language if model.endswith("multi") else None,
        keyterm=terms,
    )
    return WebSocketEndpoint(
        access,
        FluxSession,
        Traits(sample_rate=options.sample_rate),
        query=query,
        key_header=KEY_HEADER,
        notices=check_terms(access, "keyterm", terms),
    )

"""Deepgram's v1 live protocol, which many other servers speak too."""

import re
from collections.abc import Mapping, Sequence
from math import inf
from typing import ClassVar, Literal
from urllib.parse import parse_qs

from msgspec import Struct

from captionbench.harness.captions import Caption, CaptionWord, Note
from captionbench.harness.endpoint import EndpointSpec, Traits
from captionbench.harness.errors import FailureKind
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
    read_target,
    too_many_terms,
    vendor_settings,
)
from captionbench.streamers.websocket.endpoint import WebSocketEndpoint

DEEPGRAM = Vendor(("DEEPGRAM_API_KEY",), ("api.deepgram.com", "api.*.deepgram.com"))
KEY_HEADER = ("Authorization", "Token ")
_takes_keywords = re.compile(r"nova(?!-[3-9])|enhanced|base").match
_MOST_KEYWORDS, _MOST_TOKENS = 100, 500
_CHARACTERS_PER_TOKEN = 4  # a guess, as Deepgram does not publish its tokenizer


class Options(ProtocolOptions, frozen=True, kw_only=True):
    model: str = "nova-3"
    language: str | None = None  # in place of --language, for codes such as "multi"
    encoding: Literal["linear16"] = "linear16"
    channels: Literal[1] = 1
    sample_rate: SampleRate = 16_000
    interim_results: bool = True
    endpointing: int | bool | None = None
    utterance_end_ms: int | None = None
    punctuate: bool | None = None
    smart_format: bool | None = None
    no_delay: bool | None = None
    diarize_model: str | None = None


class _Word(Struct, gc=False):
    word: str
    start: float | None = None
    end: float | None = None
    punctuated_word: str | None = None
    speaker: int | str | None = None


class _Alternative(Struct, gc=False):
    transcript: str
    confidence: float | None = None
    words: list[_Word] | None = None


class _Channel(Struct, gc=False):
    alternatives: list[_Alternative]


class _Results(Struct, tag="Results", gc=False):
    channel: _Channel
    start: float = 0
    duration: float = 0
    is_final: bool | None = None
    speech_final: bool | None = None
    from_finalize: bool | None = None


class _UtteranceEnd(Struct, tag="UtteranceEnd"):
    last_word_end: float | None = None


class _Error(Struct, tag="Error"):
    description: str | None = None
    message: str | None = None


class _Warning(Struct, tag="Warning"):
    """`serve` sends these."""

    description: str | None = None


_MESSAGES = TaggedMessages(_Results | _UtteranceEnd | _Warning | _Error)


class DeepgramSession(Session):
    close_kinds: ClassVar[Mapping[int, FailureKind]] = {1008: "endpoint"}

    def __init__(self) -> None:
        self._segments = CountedSegments()

    def closing(self) -> Sequence[Message]:
        return [as_json({"type": "CloseStream"})]

    def receive(self, message: bytes) -> Received:
        match _MESSAGES.decode(message):
            case _Results() as results if results.channel.alternatives:
                return self._captions(results) or NO_CAPTION
            case _UtteranceEnd(last_word_end):
                # It is -1 for words whose turn `speech_final` had ended, and then names no final.
                return self._segments.end_turn(last_word_end or inf)
            case _Warning(description) if description:
                return Note("warning", description)
            case _Error(description, detail):
                raise reported(description or detail or message.decode())
        return ()

    def closed(self) -> Sequence[Caption]:
        return self._segments.withdraw_carried()

    def _captions(self, results: _Results) -> list[Caption]:
        best = results.channel.alternatives[0]
        words = tuple(
            [
                CaptionWord(
                    word.punctuated_word or word.word,
                    word.start,
                    word.end,
                    None if word.speaker is None else str(word.speaker),
                )
                for word in best.words or ()
            ]
        )
        if not results.is_final:
            return self._segments.partial(best.transcript, words, best.confidence)
        until_s = results.start + results.duration if results.duration else inf
        captions = self._segments.final(best.transcript, words, best.confidence, until_s)
        if results.speech_final and not results.from_finalize:
            # An empty final ends the turn with the one before it.
            return self._segments.end_turn() + captions[bool(best.transcript) :]
        return captions


def check_terms(access: Access, parameter: str, terms: Sequence[str]) -> list[str]:
    """Refuses what Deepgram surely would. Gives a notice if it may, or if the host is another."""
    if parameter == "keywords":
        size, limit = f"{len(terms):,} terms", f"Deepgram takes {_MOST_KEYWORDS} for this model"
        may_be_over = is_over = len(terms) > _MOST_KEYWORDS
    else:
        words = sum(len(term.split()) for term in terms)
        size, limit = f"{words:,} words", f"Deepgram takes {_MOST_TOKENS} tokens"
        is_over = words > _MOST_TOKENS
        may_be_over = is_over or sum(map(len, terms)) > _MOST_TOKENS * _CHARACTERS_PER_TOKEN
    if is_over and access.at_vendor:
        raise too_many_terms(access.place, size, limit)
    return [f"the vocabulary has {size}, which may be refused: {limit}"] if may_be_over else []


def create(spec: EndpointSpec) -> WebSocketEndpoint:
    url, options = read_target(spec, Options, "wss://api.deepgram.com/v1/listen")
    access = Access(spec.label, url, DEEPGRAM, options)
    parameter = "keywords" if _takes_keywords(options.model) else "keyterm"
    takes_none = access.at_vendor and options.model.startswith("whisper")
    terms = [*parse_qs(url.query).get(parameter, ()), *(() if takes_none else spec.vocabulary)]
    query = vendor_settings(
        options, language=options.language or spec.language, **{parameter: terms}
    )
    return WebSocketEndpoint(
        access,
        DeepgramSession,
        Traits(sample_rate=options.sample_rate),
        query=query,
        key_header=KEY_HEADER,
        ignores_vocabulary=takes_none and bool(spec.vocabulary),
        notices=check_terms(access, parameter, terms),
    )

"""Soniox's real-time protocol, which sends pieces of words and finalises each by itself."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from captionbench.harness.captions import Caption, CaptionWord
from captionbench.harness.endpoint import EndpointSpec, Traits
from captionbench.harness.reference import bare_language
from captionbench.streamers.access import Access, Vendor
from captionbench.streamers.network.failures import kind_of_status
from captionbench.streamers.protocols.segments import ending_turn, sole_speaker
from captionbench.streamers.protocols.session import (
    NO_CAPTION,
    Message,
    Session,
    as_json,
    reported,
    seconds,
)
from captionbench.streamers.protocols.settings import (
    ProtocolOptions,
    SampleRate,
    read_target,
    vendor_settings,
)
from captionbench.streamers.websocket.endpoint import WebSocketEndpoint

SONIOX = Vendor(("SONIOX_API_KEY",), ("stt-rt.soniox.com", "stt-rt.*.soniox.com"))
_END_OF_TURN = "<end>"
_MARKERS = (_END_OF_TURN, "<fin>")
_STARTS_A_WORD = re.compile(r"[\s\u3040-\u30ff\u3400-\u9fff]")  # kana and Han have no spaces


class Options(ProtocolOptions, frozen=True, kw_only=True):
    model: str = "stt-rt-v5"
    sample_rate: SampleRate = 16_000
    enable_endpoint_detection: bool | None = None
    max_endpoint_delay_ms: int | None = None
    enable_speaker_diarization: bool | None = None


class _Token(msgspec.Struct, gc=False):
    text: str
    is_final: bool | None = None
    start_ms: float | None = None
    end_ms: float | None = None
    speaker: str | None = None
    translation_status: str | None = None


class _Event(msgspec.Struct, gc=False):
    tokens: tuple[_Token, ...] | None = None
    finished: bool = False
    error_code: int | None = None
    error_message: str | None = None


_Word = list[_Token]
_decode = msgspec.json.Decoder(_Event).decode


class SonioxSession(Session):
    """Final tokens come once, and each message replaces all the others.

    The newest final word is shown as final at once, but in a segment of its own: a later token may
    yet lengthen it, and waiting to find out would overstate its delay.
    """

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._settings = settings
        self._segment = 0  # the first that can still change
        self._newest: _Word = []
        self._changeable: dict[int, tuple[str, bool]] = {}
        self._unended: Caption | None = None  # the last whole words, until their turn is ended

    def opening(self) -> Sequence[Message]:
        return [as_json(self._settings)]

    def closing(self) -> Sequence[Message]:
        return [""]

    def receive(self, message: bytes) -> Sequence[Caption]:
        event = _decode(message)
        if event.error_code or event.error_message:
            kind = kind_of_status(event.error_code or 0, "endpoint")
            raise reported(f"{event.error_code}: {event.error_message}", kind)
        self.finished = event.finished
        # The closing message has no tokens, and takes none back.
        if event.tokens is None or (event.finished and not event.tokens):
            return ()
        spoken = [token for token in event.tokens if token.translation_status != "translation"]
        captions: list[Caption] = []
        start = 0
        for stop, token in enumerate(spoken, 1):
            if token.text == _END_OF_TURN and token.is_final:
                captions += self._captions([each for each in spoken[start:stop] if each.is_final])
                captions += [ending_turn(self._unended)] if self._unended else []
                start, self._unended = stop, None
        rest = [token for at, token in enumerate(spoken) if at >= start or not token.is_final]
        latest = {caption.segment: caption for caption in captions + self._captions(rest)}
        return list(latest.values()) or NO_CAPTION

    def _captions(self, tokens: Sequence[_Token]) -> list[Caption]:
        *whole, self._newest = _words([*self._newest, *(t for t in tokens if t.is_final)])
        rest = _words([*self._newest, *(t for t in tokens if not t.is_final)])
        # Punctuation that is still undecided does not hold a word back.
        is_final = all(token.is_final or not _is_spoken(token) for token in rest[0])
        newest = rest[:1] if self._newest and is_final else []
        parts = [(whole, True), (newest, True), (rest[len(newest) :], False)]

        captions: list[Caption] = []
        for words, final in parts:
            caption = _caption(self._segment + len(captions), words, final)
            if caption.text:
                captions.append(caption)
        if whole:
            self._unended = captions[0]
        before = self._changeable
        now = {caption.segment: (caption.text, caption.final) for caption in captions}
        self._segment += bool(whole)
        self._changeable = {n: shown for n, shown in now.items() if n >= self._segment}
        changed = [c for c in captions if before.get(c.segment) != now[c.segment]]
        return changed + [Caption(number, "") for number in before if number not in now]


def _words(tokens: Sequence[_Token]) -> list[_Word]:
    """The last is the word that more tokens could lengthen, and may be blank."""
    words: list[_Word] = [[]]
    begun = False  # the last word holds more than spaces
    for token in tokens:
        is_marker = token.text in _MARKERS
        text = " " if is_marker else token.text
        if begun and _STARTS_A_WORD.match(text):
            words.append([])
            begun = False
        if not begun:
            del words[-1][1:]  # a silence full of markers must not pile up
        words[-1].append(replace(token, text=text) if is_marker else token)
        begun = begun or bool(text.strip())
        if begun and text.endswith(" "):
            words.append([])
            begun = False
    return words


def _caption(segment: int, words: Sequence[_Word], final: bool) -> Caption:
    text = " ".join("".join(token.text for word in words for token in word).split())
    timed = tuple(filter(None, map(_timed, words)))
    return Caption(segment, text, final, timed, sole_speaker(timed))


def _timed(word: _Word) -> CaptionWord | None:
    text = "".join(token.text for token in word).strip()
    # Spaces and punctuation have times too, but were not spoken.
    spoken = [token for token in word if _is_spoken(token)]
    if not spoken:
        return None
    first, last = spoken[0], spoken[-1]
    return CaptionWord(text, seconds(first.start_ms), seconds(last.end_ms), first.speaker)


def _is_spoken(token: _Token) -> bool:
    return any(map(str.isalnum, token.text))


def create(spec: EndpointSpec) -> WebSocketEndpoint:
    url, options = read_target(spec, Options, "wss://stt-rt.soniox.com/transcribe-websocket")
    settings = vendor_settings(
        options,
        audio_format="pcm_s16le",
        num_channels=1,
        language_hints=[bare_language(spec.language)],
        context={"terms": list(spec.vocabulary)} if spec.vocabulary else None,
    )
    return WebSocketEndpoint(
        Access(spec.label, url, SONIOX, options),
        lambda: SonioxSession(settings),
        Traits(options.sample_rate, session_limit_s=5 * 3600, settings=settings),
    )

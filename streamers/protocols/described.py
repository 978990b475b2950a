"""A private protocol, driven by its description."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jmespath
import msgspec
from jmespath.exceptions import JMESPathError
from jmespath.parser import ParsedResult

from captionbench.harness.audio import from_pcm
from captionbench.harness.captions import Caption, CaptionWord, Note
from captionbench.harness.endpoint import EndpointSpec, Traits
from captionbench.harness.errors import EndpointError, InputError, unknown_choice
from captionbench.harness.options import read_options
from captionbench.streamers.access import Access, AccessOptions, Vendor, read_url
from captionbench.streamers.network.credentials import credential
from captionbench.streamers.network.secrets import secrets_in
from captionbench.streamers.protocols.description import (
    PLACEHOLDER,
    Description,
    Template,
    as_list,
    as_text,
    filled,
    option_values,
    read_description,
    recorded,
)
from captionbench.streamers.protocols.segments import CountedSegments, NamedSegments, ending_turn
from captionbench.streamers.protocols.session import (
    NO_CAPTION,
    Message,
    Received,
    Session,
    reported,
)
from captionbench.streamers.protocols.settings import refuse_batch
from captionbench.streamers.protocols.window import ScrollingWindow
from captionbench.streamers.utterance_failures import UtteranceFailures
from captionbench.streamers.websocket.endpoint import WebSocketEndpoint

_AUDIO = "${audio}"
_UNMATCHED_BEFORE_WARNING = 100


@dataclass
class Dialect:
    """A description made ready for use. An endpoint's sessions share one."""

    description: Description
    expressions: Mapping[str, ParsedResult]
    opening: Sequence[Message]
    audio: str | None
    closing: Sequence[Message]
    has_matched: bool = False


class DescribedSession(Session):
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._receive = dialect.description.receive
        self._counted = CountedSegments()
        self._named = NamedSegments(numbered=True)
        self._window = ScrollingWindow()
        self._failures = UtteranceFailures()
        self._latest: Caption | None = None  # that has text
        self._finals = 0
        self._unmatched = 0
        self._example = b""
        self.ready = self._receive.ready is None

    def opening(self) -> Sequence[Message]:
        return self._dialect.opening

    def audio(self, frame: bytes) -> Message:
        if self._dialect.description.send.encoding == "pcm_f32le":
            frame = from_pcm(frame).astype("<f4").tobytes()
        template = self._dialect.audio
        return template.replace(_AUDIO, b64encode(frame).decode()) if template else frame

    def closing(self) -> Sequence[Message]:
        self.finished = not self._dialect.closing  # with nothing to send, nothing will answer
        return self._dialect.closing

    def receive(self, message: bytes) -> Received:
        is_json = self._receive.format == "json"
        fields = msgspec.json.decode(message) if is_json else message.decode()
        if error := self._find("utterance_error", fields):
            return self._failures.failed(_reported(error, message))
        if error := self._find("error", fields):
            raise _reported(error, message)
        ready, done = self._find("ready", fields), self._find("done", fields)
        self.ready = self.ready or bool(ready)
        self.finished = bool(done)
        text = self._find("text", fields, str | None)
        ends_turn = self._find("end_of_turn", fields)
        if text is not None:
            self._dialect.has_matched = True
            self._failures.transcribed()
            captions = self._captions(text, fields)
            # What follows a final is the start of the next segment.
            worded = [caption for caption in captions if caption.text]
            finals = [caption for caption in worded if caption.final]
            if worded:
                self._latest = (finals or worded)[-1]
            elif self._latest and any(self._latest.segment == each.segment for each in captions):
                self._latest = None  # it was cleared
            captions = self._end_turn(captions) if ends_turn else captions
            return captions or (NO_CAPTION if text.strip() else ())
        if ends_turn:
            return self._end_turn([])
        if ready or done:
            return NO_CAPTION
        if not self._dialect.has_matched:
            self._unmatched += 1
            self._example = max(self._example, message, key=len)  # the likeliest to be a caption
            if self._unmatched == _UNMATCHED_BEFORE_WARNING:
                return Note("warning", f"the endpoint {self._mismatch()}")
        return ()

    def closed(self) -> Sequence[Caption]:
        self._failures.at_close()
        if self._unmatched and not self._dialect.has_matched:
            raise EndpointError(self._mismatch(), "malformed")
        return self._counted.withdraw_carried()

    def _end_turn(self, captions: list[Caption]) -> list[Caption]:
        if (latest := self._latest) is None:
            return captions
        return [ending_turn(latest), *(each for each in captions if each.segment != latest.segment)]

    def _captions(self, text: str, fields: Any) -> list[Caption]:
        final = bool(self._find("final", fields, bool | int | None))
        words = tuple(map(self._word, self._find("words", fields, list | None) or ()))
        confidence = self._find("confidence", fields, float | None)
        name = self._find("segment", fields, str | int | float | None)
        if self._receive.scrolls:
            window = Caption(0, text.strip(), final, words, None, confidence)
            captions = self._window.show(window, name)
        elif self._receive.segment or self._receive.append:
            append = bool(self._find("append", fields, bool | int | None))
            number, text = self._named.update(
                (self._finals,) if name is None else name, text, append=append
            )
            self._finals += final
            captions = [Caption(number, text, final, () if append else words, None, confidence)]
        elif final:
            until_s = words[-1].end if words else None
            captions = self._counted.final(text.strip(), words, confidence, until_s or float("inf"))
        else:
            captions = self._counted.partial(text.strip(), words, confidence)
        if captions and (speaker := self._label("speaker", fields)):
            captions[0] = msgspec.structs.replace(captions[0], speaker=speaker)
        return captions

    def _word(self, fields: Any) -> CaptionWord:
        per_s = 1000 if self._receive.time_unit == "ms" else 1
        times = [self._find(name, fields, float | None) for name in ("word_start", "word_end")]
        start, end = (None if time is None else time / per_s for time in times)
        text = self._find("word_text", fields, str)
        return CaptionWord(text, start, end, self._label("word_speaker", fields))

    def _label(self, name: str, fields: Any) -> str | None:
        label = self._find(name, fields, str | int | None)
        return None if label is None else str(label)

    def _find(self, name: str, fields: Any, kind: Any = Any) -> Any:
        expression = self._dialect.expressions.get(name)
        if expression is None:
            return None
        try:
            return msgspec.convert(expression.search(fields), kind, strict=False)
        except (JMESPathError, msgspec.ValidationError, TypeError) as error:
            cause = f"sent a message that receive.{name} does not fit ({error}): {as_text(fields)}"
            raise EndpointError(cause, "malformed") from error

    def _mismatch(self) -> str:
        return (
            f'sent messages, but receive.text = "{self._receive.text}" matched none; '
            f"one was: {self._example.decode(errors='replace')}"
        )


def _reported(error: Any, message: bytes) -> EndpointError:
    return reported(message.decode() if error is True else as_text(error))


class _Values:
    """What placeholders stand for. It remembers which were used, and which are secret."""

    def __init__(self, known: Mapping[str, Any], place: str) -> None:
        self._known = known
        self._place = place
        self.used: set[str] = set()
        self.secrets: list[str] = []

    def __call__(self, name: str) -> Any:
        self.used.add(name)
        if name.startswith("env."):
            variable = name.removeprefix("env.")
            if not (secret := credential(variable)):
                raise InputError(f"{self._place}: set {variable}, or add it to .env")
            self.secrets.append(secret)
            return secret
        if name not in self._known:
            choices = [*self._known, "env.NAME"]
            raise InputError(f"{self._place}: {unknown_choice('placeholder', name, choices)}")
        return self._known[name]

    def messages(self, templates: Template | list[Template]) -> list[Message]:
        return [as_text(filled(template, self)) for template in as_list(templates)]

    def url(self, template: str) -> str:
        base, mark, query = template.partition("?")
        escaped = PLACEHOLDER.sub(lambda found: quote(as_text(self(found[1])), ""), query)
        return as_text(filled(base, self)) + mark + escaped


def _dialect(description: Description, values: _Values, place: str) -> Dialect:
    expressions = {}
    for name, source in msgspec.structs.asdict(description.receive).items():
        if source is not None and name not in ("scrolls", "time_unit", "format"):
            try:
                expressions[name] = jmespath.compile(
                    source if isinstance(source, str) else f"`{as_text(source)}`"
                )
            except (JMESPathError, RecursionError) as error:
                raise InputError(f"{place}: receive.{name} is not JMESPath: {source!r}") from error
    send, audio = description.send, None
    if send.audio is not None:
        audio = as_text(
            filled(send.audio, lambda name: _AUDIO if name == "audio" else values(name))
        )
        if _AUDIO not in audio:
            raise InputError(f"{place}: send.audio must hold {_AUDIO}, where each frame goes")
    closing = values.messages(send.close) + ([b""] if send.close_with_empty_frame else [])
    return Dialect(description, expressions, values.messages(send.open), audio, closing)


def create(spec: EndpointSpec) -> WebSocketEndpoint:
    refuse_batch(spec)
    if not spec.target or "://" in spec.target:
        raise InputError(f"{spec.label}: name the protocol's description, as websocket:FILE.toml")
    place = spec.target
    description = read_description(Path(place))
    given = dict(spec.options)
    shared = given.keys() & (set(AccessOptions.__struct_fields__) - description.options.keys())
    way = read_options(AccessOptions, {name: given.pop(name) for name in shared}, spec.label)
    options = option_values(description.options, given, spec.label)
    ours = {
        "language": spec.language,
        "vocabulary": spec.vocabulary,
        "sample_rate": description.sample_rate,
    }
    values = _Values(ours | options, place)

    dialect = _dialect(description, values, place)
    url = read_url(values.url(description.url), ("ws", "wss"), place)
    headers = {name: as_text(filled(value, values)) for name, value in description.headers.items()}
    for name, value in headers.items():
        if not (name + value).isascii() or not (name + value).isprintable() or " " in name:
            raise InputError(f"{place}: header {name!r} must be one line of ASCII")
    settings = {"options": options, **recorded(description)}
    secrets = [*values.secrets, *secrets_in([headers, filled(settings, lambda _name: "")])]
    return WebSocketEndpoint(
        Access(spec.label, url, Vendor(), way, secrets),
        lambda: DescribedSession(dialect),
        Traits(
            description.sample_rate,
            description.frame_ms,
            session_limit_s=description.session_limit_s,
            settings=settings,
        ),
        headers=headers,
        ignores_vocabulary=bool(spec.vocabulary) and "vocabulary" not in values.used,
    )

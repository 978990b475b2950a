"""One connection of a described protocol."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from jmespath.exceptions import JMESPathError
from jmespath.parser import ParsedResult

from captionbench.harness.captions import Caption, CaptionWord, Note
from captionbench.harness.errors import EndpointError, FailureKind
from captionbench.streamers.described.description import (
    Description,
    as_text,
)
from captionbench.streamers.described.encodings import ENCODINGS
from captionbench.streamers.described.lists import ListedSegments, SettledItems, common_start
from captionbench.streamers.protocols.segments import (
    CountedSegments,
    NamedSegments,
    ending_turn,
    sole_speaker,
)
from captionbench.streamers.protocols.session import (
    NO_CAPTION,
    Message,
    Received,
    Session,
    reported,
)
from captionbench.streamers.protocols.window import ScrollingWindow
from captionbench.streamers.utterance_failures import UtteranceFailures

AUDIO = "${audio}"
_UNMATCHED_BEFORE_WARNING = 100
_REMEMBERED_ITEMS = 50_000  # a day's segments
_NEEDS_NAMES = (
    "its lists of segments do not hold the transcript from its start, so earlier words count as "
    "taken back. Say in receive.segment what tells one segment from another"
)


@dataclass
class Dialect:
    """A description made ready for use. An endpoint's sessions share one."""

    description: Description
    expressions: Mapping[str, ParsedResult]
    opening: Sequence[Message]
    audio: str | None
    closing: Sequence[Message]
    pattern: re.Pattern[str] | None = None
    has_matched: bool = False


class DescribedSession(Session):
    def __init__(self, dialect: Dialect, half_closes: bool = False) -> None:
        self._half_closes = half_closes
        self._dialect = dialect
        self._receive = dialect.description.receive
        self._counted = CountedSegments()
        self._named = NamedSegments(numbered=True)
        self._item_names = NamedSegments(numbered=True, remembered=_REMEMBERED_ITEMS)
        self._listed = ListedSegments(self._item, by_place=not self._receive.segment)
        self._settled = SettledItems(self._receive.segments or "")
        self._warned_of_names = False
        self._encode = ENCODINGS[dialect.description.send.encoding]
        self._given_words: list[Any] = []
        self._read_words: tuple[CaptionWord, ...] = ()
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
        frame = self._encode(frame)
        template = self._dialect.audio
        return template.replace(AUDIO, b64encode(frame).decode()) if template else frame

    def closing(self) -> Sequence[Message]:
        # With nothing to send, nothing will answer.
        self.finished = not (self._dialect.closing or self._half_closes)
        return self._dialect.closing

    def close_kind(self, code: int, reason: str) -> FailureKind:
        codes = self._dialect.description.close_codes
        return (
            "auth"
            if code in codes.auth
            else "rate_limit"
            if code in codes.rate_limit
            else "dropped"
        )

    def receive(self, message: bytes) -> Received:
        if (last := self._receive.done_text) and message.strip() == last.encode():
            self.finished = True
            return NO_CAPTION
        rest, skipped = self._settled.cut_from(message)
        fields = self._fields(rest)
        if error := self._find("utterance_error", fields):
            self._settled.forget()
            return self._failures.failed(_reported(error, message))
        if error := self._find("error", fields):
            raise _reported(error, message)
        ready, done = self._find("ready", fields), self._find("done", fields)
        self.ready = self.ready or bool(ready)
        self.finished = bool(done)
        ends_turn = self._find("end_of_turn", fields)
        if self._receive.segments:
            captions = self._from_list(fields, skipped)
        else:
            text = self._find("text", fields, str | None)
            captions = None if text is None else self._captions(text, fields)
            self._dialect.has_matched |= text is not None
            if captions == [] and not (text.strip() or ends_turn):
                self._failures.transcribed()
                return ()  # its words may be in another field
        if captions is not None:
            self._failures.transcribed()
            # What follows a final is the start of the next segment.
            worded = [caption for caption in captions if caption.text]
            finals = [caption for caption in worded if caption.final]
            if worded:
                self._latest = (finals or worded)[-1]
            elif self._latest and any(self._latest.segment == each.segment for each in captions):
                self._latest = None  # it was cleared
            captions = self._end_turn(captions) if ends_turn else captions
            return captions or NO_CAPTION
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

    def _fields(self, message: bytes) -> Any:
        if self._receive.format == "json":
            return msgspec.json.decode(message)
        if pattern := self._dialect.pattern:
            found = pattern.search(message.decode())
            return found.groupdict() if found else None
        return message.decode()

    def _from_list(self, fields: Any, skipped: int) -> list[Caption] | None:
        items = self._find("segments", fields, list | None)
        if items is None:
            return None
        pending = self._find("pending", fields, str | None) or ""
        has_no_text = items and all(self._find("text", item) is None for item in items)
        if has_no_text and not (skipped or pending.strip()):
            self._settled.forget()
            return None
        self._dialect.has_matched = True
        captions = self._listed.update(items, skipped, pending.strip())
        if self._listed.seems_to_need_names and not self._warned_of_names:
            self.warning, self._warned_of_names = _NEEDS_NAMES, True
        return captions

    def _item(self, fields: Any, place: int) -> Caption:
        if self._receive.segment:
            place = self._item_names.number(self._find("segment", fields, str | int | float))
        words = self._words(fields)
        return Caption(
            place,
            (self._find("text", fields, str | None) or "").strip(),
            bool(self._find("final", fields, bool | int | None)),
            words,
            self._label("speaker", fields) or sole_speaker(words),
            self._find("confidence", fields, float | None),
        )

    def _end_turn(self, captions: list[Caption]) -> list[Caption]:
        if (latest := self._latest) is None:
            return captions
        return [ending_turn(latest), *(each for each in captions if each.segment != latest.segment)]

    def _captions(self, text: str, fields: Any) -> list[Caption]:
        final = bool(self._find("final", fields, bool | int | None))
        words = self._words(fields)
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

    def _words(self, fields: Any) -> tuple[CaptionWord, ...]:
        """Each message repeats most words of the last, and expressions are slow."""
        given = self._find("words", fields, list | None) or []
        kept = common_start(self._given_words, given)
        self._read_words = (*self._read_words[:kept], *map(self._word, given[kept:]))
        self._given_words = given
        return self._read_words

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
        within = f' in receive.segments = "{listed}"' if (listed := self._receive.segments) else ""
        return (
            f'sent messages, but receive.text = "{self._receive.text}"{within} matched none; '
            f"one was: {self._example.decode(errors='replace')}"
        )


def _reported(error: Any, message: bytes) -> EndpointError:
    return reported(message.decode() if error is True else as_text(error))

"""Finding text in a message from which a protocol took no caption.

Vendors add kinds of message. If one carries the partials, every delay is overstated and nothing
fails, so the only defence is to notice that words went by.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import msgspec

from captionbench.harness.captions import Caption, Note
from captionbench.harness.plain_text import shortened

_REMEMBERED_MESSAGES = 32  # at least, and at most twice as many
_MOST_WARNINGS = 3  # of one connection
_MOST_TEXTS = 100  # of one message
_NAME_CHARACTERS = 70
_TYPE_FIELDS = ("type", "message_type", "event", "object", "message")
# Under such a name, one word is text. Under any other it takes a phrase, as ids are strings too.
_holds_captions = re.compile(
    r"(?<!con)text$|transcript(ion)?$|^(delta|partial|intermediate|content|words?|tokens)$"
    r"|(caption|hypothesis|utterance|sentence)$",
    re.IGNORECASE,
).search
_is_phrase = re.compile(r"[^\W\d]\W? [^\W\d]+\W? [^\W\d]|[\u0e00-\u0e7f\u3040-\u9fff]{3}").search
_lists_no_words = re.compile(
    r"(type|(^|_)id|lang|language|code|locale|model|speaker|label|term|feature)s?$", re.IGNORECASE
).search
_is_name = re.compile(r"[A-Za-z_.:-]+").fullmatch
_OUR_OWN_WORDS = ("prompt", "instructions", "keywords")  # settings, when they are echoed
_NOT_LETTERS = re.compile(r"<\w+>|[\W_]+")  # a marker such as <end> is no text


class UnreadText:
    """One connection's. Text that only repeats what was lately shown is no loss."""

    def __init__(self) -> None:
        # By segment. Only the last text is kept: to keep whole messages would crowd the caches.
        self._recent: dict[int, str] = {}
        self._earlier: dict[int, str] = {}
        self._messages = 0
        self._last = b""
        self._warnings: set[str] = set()

    def shown(self, captions: Sequence[Caption]) -> None:
        if self._messages == _REMEMBERED_MESSAGES:
            self._earlier, self._recent, self._messages = self._recent, {}, 0
        self._messages += 1
        for caption in captions:
            self._recent[caption.segment] = caption.text

    def examine(self, message: bytes) -> Note | None:
        """A warning, once for each kind of message. It has no text, so that warnings add up."""
        if message == self._last or len(self._warnings) == _MOST_WARNINGS:
            return None
        self._last = message
        try:
            fields = msgspec.json.decode(message)
        except (msgspec.DecodeError, UnicodeDecodeError):
            fields = message.decode(errors="replace")
        name = self._field_with_news(list(islice(_texts(fields, ""), _MOST_TEXTS)))
        if name is None or (where := _where(fields, name)) in self._warnings:
            return None
        self._warnings.add(where)
        return Note(
            "warning",
            f"it sent text that was not understood ({where}), so delays and errors may read too "
            "high; see the messages with --keep-messages",
        )

    def _field_with_news(self, texts: Sequence[tuple[str, str]]) -> str | None:
        if all(text in self._recent.values() for _, text in texts):
            return None
        segments = self._earlier | self._recent
        screen = _letters("".join(segments[number] for number in sorted(segments)))
        return next((name for name, text in texts if _letters(text) not in screen), None)


def _texts(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            if key not in _OUR_OWN_WORDS:
                yield from _texts(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, name)
        yield from _spelt_out(value, name)
    elif isinstance(value, str) and value and (_holds_captions(name) or _is_phrase(value)):
        yield name, value


def _spelt_out(items: list[Any], name: str) -> Iterator[tuple[str, str]]:
    """Phrases that come a word to an item."""
    columns: dict[str, list[str]] = {}
    for item in items:
        for key, value in item.items() if isinstance(item, dict) else [(name, item)]:
            if isinstance(value, str) and not _lists_no_words(key):
                columns.setdefault(key, []).append(value.strip())
    for key, words in columns.items():
        if len(set(words)) > 2 and _is_phrase(phrase := " ".join(filter(None, words))):
            yield key, phrase


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text).casefold()


def _where(fields: Any, name: str) -> str:
    if not isinstance(fields, dict):
        return "a message with no named fields"
    kinds = (fields.get(field) for field in _TYPE_FIELDS)
    kind = next((kind for kind in kinds if isinstance(kind, str) and _is_name(kind)), None)
    field = f'the field "{shortened(name, _NAME_CHARACTERS)}"'
    return f'{field} of "{shortened(kind, _NAME_CHARACTERS)}"' if kind else field

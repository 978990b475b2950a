"""How text is cut into written words, and read as spoken tokens."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import astuple

from captionbench.harness.reference import Reference, Word
from captionbench.harness.scoring.remembered import remembered
from captionbench.harness.scoring.text.labels import labels_in
from captionbench.harness.scoring.text.spoken import Wording, spoken_tokens
from captionbench.harness.scoring.text.words import is_unspaced, loose_words, written_words

# Stands first in the token of a label or a lone mark, which nothing that was said can equal.
UNSPOKEN = "\0"
_LONGEST_PHRASE = 64
_LONGEST_WORD = 200
# A growing partial is read again and again, and a load test shows it on every stream.
_REMEMBERED_PHRASES, _LONGEST_REMEMBERED = 2**11, 12
# In an untimed clip, how far a word may be from where an even pace would put it.
_UNTIMED_SLACK_S = 15.0

_is_label = re.compile(r"\[[^\[\]]*\]").fullmatch

SpokenToken = tuple[str, int, int]  # a token, with the start and stop of its written words


class Joined(str):
    """A word with no space before it, as in Chinese."""

    __slots__ = ()


def split_words(text: str) -> list[str]:
    """Written words, with each bracketed label as one."""
    is_plain = "[" not in text and (text.isascii() or not is_unspaced(text))
    words = text.split() if is_plain else _words_and_labels(text)
    if len(text) > _LONGEST_WORD and max(map(len, words), default=0) > _LONGEST_WORD:
        # Words are remembered, so one that is no word at all is cut up.
        return [
            Joined(word[at : at + _LONGEST_WORD]) if at else type(word)(word[:_LONGEST_WORD])
            for word in words
            for at in range(0, len(word), _LONGEST_WORD)
        ]
    return words


def _words_and_labels(text: str) -> list[str]:
    words: list[str] = []
    rest = 0
    for label in [*labels_in(text), ""]:
        stop = text.index(label, rest) if label else len(text)
        for word in written_words(text[rest:stop]):
            start = text.index(word, rest)
            words.append(Joined(word) if 0 < start == rest else word)
            rest = start + len(word)
        if label:
            words.append(label)
            rest = stop + len(label)
    return words


def join_words(words: Iterable[str]) -> str:
    return "".join([word if type(word) is Joined else f" {word}" for word in words]).lstrip()


def end_of_words(text: str, start: int, words: Iterable[str]) -> int:
    """Where `words`, which stand in `text` from `start` on, end."""
    for word in words:
        start = text.index(word, start) + len(word)
    return start


@remembered
def plain(word: str) -> tuple[str, ...]:
    """Without case and punctuation."""
    return tuple(loose_words(word))


class Reader:
    """Reads captions in the references' wording, going back no further than context reaches."""

    def __init__(self, texts: Iterable[str], language: str) -> None:
        self._wording = Wording(texts, language)
        self._remembered = lru_cache(_REMEMBERED_PHRASES)(self._in_context)
        self._fixed = remembered(self._tokens_if_fixed)
        self._usual = remembered(self._token_if_usual)

    def reach(self, words: Sequence[str], changed: int) -> int:
        """The first word that may read differently once those from `changed` on have changed."""
        start = changed
        while start and changed - start < _LONGEST_PHRASE and self._fixed(words[start - 1]) is None:
            start -= 1
        return start

    def usual_tokens(
        self, words: Sequence[str], start: int, offset: int
    ) -> list[SpokenToken] | None:
        """As `tokens`, if no word has a bearing on another. That is so of nearly all captions."""
        tokens, before, place = [], "", offset + start
        for word in words[start:]:
            if not (before := self.usual_token(word, before)):
                return None
            tokens.append((before, place, place + 1))
            place += 1
        return tokens

    def usual_token(self, word: str, before: str) -> str:
        """Its one token, after the usual token `before`. Empty if it may not be so simple."""
        token = self._usual(word)
        return "" if (before, token) in self._wording.beginnings else token

    def tokens(self, words: Sequence[str], start: int, offset: int) -> list[SpokenToken]:
        """Of `words[start:]`, at least one for each word. Places are counted from `offset`."""
        tokens: list[SpokenToken] = []
        place = offset + start
        for word in words[start:]:
            fixed = self._fixed(word)
            if fixed is None:
                context = max(place - offset - 1, 0)
                rest, shift = tuple(words[context:]), offset + context
                read = self._remembered if len(rest) <= _LONGEST_REMEMBERED else self._in_context
                for text, first, stop in read(rest, place - shift):
                    tokens.append((text, first + shift, stop + shift))
                break
            for token in fixed:
                tokens.append((token, place, place + 1))
            place += 1
        return tokens

    def _tokens_if_fixed(self, word: str) -> tuple[str, ...] | None:
        return (UNSPOKEN + word,) if _is_label(word) else self._wording.fixed(word)

    def _token_if_usual(self, word: str) -> str:
        return self._wording.usual(word) if "[" not in word and split_words(word) == [word] else ""

    def _in_context(self, words: tuple[str, ...], start: int) -> list[SpokenToken]:
        """Of `words[start:]`. The word before those is their context."""
        tokens: list[SpokenToken] = []

        def cover(first: int, stop: int) -> None:
            for at in range(first, stop):
                tokens.append((UNSPOKEN + words[at], at, at + 1))

        covered = start
        for token in self._wording.tokens(["" if _is_label(word) else word for word in words]):
            first, stop = max(token.start, start), token.stop
            if stop > start:
                if first > covered:
                    cover(covered, first)
                tokens.append((token.text, first, stop))
                covered = max(covered, stop)
        cover(covered, len(words))
        return tokens


class Phrase(Struct, frozen=True, gc=False):
    """Reference words that are right or wrong together: nearly always one, but "$4 million"."""

    tokens: tuple[str, ...]
    words: range  # of the reference's `words`; empty in an untimed clip
    start: float
    end: float
    is_timed: bool  # or its times only say about where it stands


def phrases_of(reference: Reference, as_captions: Reader | None = None) -> list[Phrase]:
    """Words that were taken from the captions must be read as those are, or "25" is not "25"."""
    if reference.words is None:
        return _evenly_spread(reference)
    words = reference.words
    numbers, parts = _written_parts(words)
    read = (
        as_captions.tokens(parts, 0, 0)
        if as_captions
        else map(astuple, spoken_tokens(parts, reference.language))
    )
    phrases: list[Phrase] = []
    stop = 0
    for text, begins, stops in read:
        first, last = numbers[begins], numbers[stops - 1]
        tokens: tuple[str, ...] = (text,)
        if first < stop:
            begun = phrases.pop()
            tokens, first, last = begun.tokens + tokens, begun.words.start, max(last, stop - 1)
        stop = last + 1
        is_timed = words[first].is_timed and (
            first == last or all(w.is_timed for w in words[first:stop])
        )
        phrases.append(
            Phrase(tokens, range(first, stop), words[first].start, words[last].end, is_timed)
        )
    return phrases


def _written_parts(words: Sequence[Word]) -> tuple[Sequence[int], list[str]]:
    """The written words of what was spoken, and for each the number of the word that holds it."""
    texts = [word.text for word in words if word.basis != "unspoken"]
    if len(texts) == len(words) and written_words(" ".join(texts)) == texts:
        return range(len(texts)), texts
    said = ((at, word) for at, word in enumerate(words) if word.basis != "unspoken")
    written = [(at, part) for at, word in said for part in written_words(word.text)]
    return [at for at, _ in written], [part for _, part in written]


def _evenly_spread(reference: Reference) -> list[Phrase]:
    """Rough times, which only tell which clip a shown word belongs to."""
    tokens = spoken_tokens(written_words(reference.text), reference.language)
    duration_s = reference.duration_s or 0.0
    phrases = []
    for at, token in enumerate(tokens):
        about_s = duration_s * (at + 0.5) / len(tokens)
        start, end = max(about_s - _UNTIMED_SLACK_S, 0), min(about_s + _UNTIMED_SLACK_S, duration_s)
        phrases.append(Phrase((token.text,), range(0), start, end, False))
    return phrases

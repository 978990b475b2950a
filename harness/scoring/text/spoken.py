"""Written words as spoken tokens, so that formatting never makes a word wrong or late.

"4815" may have been said in several ways, and "two thirty" may be 2:30 or 230, so no one spelling
fits all. Instead words stay words, a reference's digits are read in the likeliest way, and
captions are read *in the reference's wording* wherever that is a way to say what they show.
"""

import re
import string
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat

from captionbench.harness.reference import bare_language
from captionbench.harness.scoring.text import lexicon
from captionbench.harness.scoring.text.closest import closest_reading, with_ranges_as_said
from captionbench.harness.scoring.text.context import AFTER_A_NUMBER, comparable_forms, placed_forms
from captionbench.harness.scoring.text.forms import SHORT_FORMS, Form, Pronunciation, pronounce
from captionbench.harness.scoring.text.wording import LINKING_SIGN, SpokenToken, Wording
from captionbench.harness.scoring.text.words import written_words

__all__ = [
    "SpokenToken",
    "Wording",
    "is_beginning",
    "is_plain",
    "pronounce",
    "spoken_pair",
    "spoken_tokens",
]

_SHORT_FORMS = frozenset(SHORT_FORMS)
_SHORT_OR_LETTERS = _SHORT_FORMS | {*string.ascii_lowercase, "ı"}
_READ_OUT = b"0123456789%&+@=_/"
_LONE_LETTERS = re.compile(r" [A-Za-z] [A-Za-z]\b")
_INNER_DOT = re.compile(r"\.\w")
# Anything read out or folded, or beyond Latin and Cyrillic letters, quotes and dashes.
_UNUSUAL = re.compile(rf"[{_READ_OUT.decode()}ёЁ]|[^\0-\x7fÀ-ʯЀ-ԯ‐-‟…]")


def spoken_tokens(words: Sequence[str], language: str = "en") -> list[SpokenToken]:
    """A reference's tokens. `words` are as `written_words` gives them."""
    return [
        SpokenToken(text, start, stop)
        for part, start, stop in placed_forms(words, bare_language(language))
        for text in part.readings[0]
    ]


def is_beginning(shown: Sequence[str], said: Sequence[str], language: str) -> bool:
    """Whether `said` may begin as `shown` does: "forty" begins 4815, but "five" not fifty."""
    rests = {tuple(token.text for token in spoken_tokens(shown, language))}
    rests.add(tuple(token.text for token in Wording([" ".join(said)], language).tokens(shown)))
    for part, _, _ in placed_forms(said, bare_language(language)):
        readings = part.readings[:1] if len(part.value) == 2 else part.readings
        if any(reading[: len(rest)] == rest for reading in readings for rest in rests):
            return True
        rests = {
            rest[len(reading) :]
            for reading in readings
            for rest in rests
            if rest[: len(reading)] == reading
        }
    return False


def is_plain(text: str, words: Sequence[str]) -> bool:
    """A quick, sure sign that the spoken tokens of `text` are its `words` under `basic`."""
    if "-" in text or ("." in text[:-1] and _INNER_DOT.search(text)):
        return False
    if not _SHORT_OR_LETTERS.isdisjoint(words) and (
        not _SHORT_FORMS.isdisjoint(words) or _may_be_parted(text)
    ):
        return False
    if text.isascii():
        return len(text.encode().translate(None, _READ_OUT)) == len(text)
    return not _UNUSUAL.search(text)


def _may_be_parted(text: str) -> bool:
    return "-" in text or _LONE_LETTERS.search(f" {text}") is not None


def spoken_pair(reference: str, prediction: str, language: str) -> tuple[list[str], list[str]]:
    """The texts of both sides' tokens."""
    said_words, shown_words = written_words(reference), written_words(prediction)
    said, said_forms = _likeliest(said_words, language)
    shown, shown_forms = _likeliest(shown_words, language)
    if said == shown and said_forms == shown_forms:
        return said, shown
    both = f"{reference} {prediction}"
    # With the same numbers and short forms on both sides, there is nothing to reword.
    if said_forms != shown_forms or LINKING_SIGN.search(both) or _may_be_parted(both):
        shown = closest_reading(said, Wording([reference], language).choices(shown_words))
    if said != shown and (said_forms or shown_forms):
        shown = with_ranges_as_said(said, shown)
    return said, shown


def _likeliest(words: Sequence[str], language: str) -> tuple[list[str], list[Form]]:
    """The texts of `spoken_tokens`, and the forms among them that may be read in other ways."""
    texts: list[str] = []
    open_forms: list[Form] = []
    language = bare_language(language)
    for reading, forms in map(_read_alone, words, repeat(language)):
        texts += reading
        if forms:
            open_forms += forms
    # A number may take several words: "$4 million", or "12 000".
    if any(language != "en" or part.value[:1] in lexicon.CURRENCIES for part in open_forms):
        placed = [part for part, _, _ in placed_forms(words, language)]
        texts = [text for part in placed for text in part.readings[0]]
        open_forms += (part for part in placed if part.value)
    return texts, open_forms


@lru_cache(maxsize=2**16)
def _read_alone(word: str, language: str) -> tuple[Pronunciation, tuple[Form, ...]]:
    forms = comparable_forms(word, language)
    reading = tuple(text for part in forms for text in part.readings[0])
    return reading, tuple(
        part
        for part in forms
        if part.value or len(part.readings) > 1 or part.readings[0][0] in AFTER_A_NUMBER
    )

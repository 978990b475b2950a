"""The forms of a run of written words, where one word changes how its neighbour is said."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec.structs import replace

from captionbench.harness.scoring.text import lexicon, numerals
from captionbench.harness.scoring.text.forms import SHORT_FORMS, Form, Pronunciation, form, forms_of
from captionbench.harness.scoring.text.world_forms import number_runs

Placed = tuple[Form, int, int]  # with the start and stop of its words

_MONTHS = {(month,) for month in lexicon.MONTHS}
# How else a short form may be said when it follows a number.
AFTER_A_NUMBER = {
    short: [unit, unit.removesuffix("s")] for short, unit in lexicon.UNITS_AFTER_A_NUMBER.items()
} | {
    "ft": ["feet", "foot"],
    "m": ["meters", "meter", "million"],
    "k": ["thousand"],
    "x": ["times", "by"],
    "p": ["pence"],
}
DEPENDS_ON_A_NUMBER = {
    *lexicon.SCALES,
    *AFTER_A_NUMBER,
    *lexicon.MONTHS,
    *lexicon.CURRENCY_NAMES,
    "no",
}
# Where one spelling has a word that another has in parts: "Wi-Fi", "b b c".
_COMPOUND = re.compile(r"\b[A-Za-z]+(?:-[A-Za-z]+)+|(?<!\S)[A-Za-z](?: [A-Za-z](?![\w'’]))+")
_ACRONYM = re.compile(r"[A-Z](?<![A-Za-z].)[A-Z]{1,5}(?![A-Za-z])")


def placed_forms(words: Sequence[str], language: str) -> list[Placed]:
    if language != "en":
        return [
            (part, start, stop)
            for text, start, stop in number_runs(words)
            for part in comparable_forms(text, language)
        ]
    placed: list[Placed] = []
    for at, word in enumerate(words):
        for part in comparable_forms(word, language):
            if placed and (part.value or part.readings[0][0] in DEPENDS_ON_A_NUMBER):
                _place_in_context(placed, part, words, at)
            else:
                placed.append((part, at, at + 1))
    return placed


def _place_in_context(placed: list[Placed], part: Form, words: Sequence[str], at: int) -> None:
    previous, start, stop = placed[-1]
    word = part.readings[0][0]
    if word in lexicon.SCALES and previous.value[:1] in lexicon.CURRENCIES and start == at - 1:
        joined = comparable_forms(f"{words[start]} {word}", "en")[-1]
        if joined.value:  # "$4 million" is said "four million dollars"
            placed[-1] = (joined, start, at + 1)
            return
    # So is "$4 million dollars", unless a mark parts the two.
    is_named_twice = lexicon.CURRENCY_NAMES.get(word) == previous.value[:1]
    if is_named_twice and stop == at and words[at - 1][-1].isalnum():
        placed[-1] = (previous, start, at + 1)
        return
    if word in AFTER_A_NUMBER and previous.value:
        part = form([word, *AFTER_A_NUMBER[word]])
    elif part.value and words[start].lower() == "no.":
        placed[-1] = (form(["no", "number"]), start, stop)
    elif _may_be_a_day(part) and _MONTHS.intersection(previous.readings):
        part = _as_a_day(part, "{}", "the {}")
    elif _may_be_a_day(previous) and _MONTHS.intersection(part.readings):
        placed[-1] = (_as_a_day(previous, "the {} of", "{} of", "{}"), start, stop)
    placed.append((part, at, at + 1))


def respellings(text: str) -> Iterator[tuple[Pronunciation, Pronunciation]]:
    """Words of `text` as it has them, and as they are when joined or parted."""
    for compound in _COMPOUND.findall(text):
        parts = tuple(re.split("[- ]", compound.lower()))
        yield parts, ("".join(parts),)
    for acronym in () if text.isupper() else _ACRONYM.findall(text):
        yield (acronym.lower(),), tuple(acronym.lower())


def _may_be_a_day(part: Form) -> bool:
    return len(part.value) <= 2 and part.value.isdigit()


def _as_a_day(part: Form, *patterns: str) -> Form:
    nth = numerals.ordinal(part.value)[0]
    readings = [*map(" ".join, part.readings), *(pattern.format(nth) for pattern in patterns)]
    return form(readings, part.value, f"{part.value}th")


@lru_cache(maxsize=2**16)
def comparable_forms(word: str, language: str) -> tuple[Form, ...]:
    letters = word.rstrip(",.?!").lower()
    if language == "en" and word.isascii() and letters.isalpha() and letters not in SHORT_FORMS:
        return (Form(((letters,),)),)  # as most words are
    return tuple(
        replace(part, readings=tuple(map(_without_apostrophes, part.readings)))
        for part in forms_of(word, language)
    )


def _without_apostrophes(reading: Pronunciation) -> Pronunciation:
    return tuple(word.replace("'", "") for word in reading)

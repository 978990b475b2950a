"""Reading a caption as the references put it, wherever that is a way to say what it shows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from msgspec import Struct

from captionbench.harness.reference import bare_language
from captionbench.harness.scoring.text.closest import RANGE_DASH, Choice, reworded_ranges
from captionbench.harness.scoring.text.context import (
    DEPENDS_ON_A_NUMBER,
    Placed,
    comparable_forms,
    placed_forms,
    respellings,
)
from captionbench.harness.scoring.text.forms import Form, Pronunciation
from captionbench.harness.scoring.text.lexicon import CURRENCIES, CURRENCY_NAMES
from captionbench.harness.scoring.text.words import written_words

_REMEMBERED_CHOICES = 2**14
# A sign inside a written word may stand for a spoken one: "5-10", "mg/kg", "120/80".
LINKING_SIGN = re.compile(r"[-–/](?:(?<=[\d%][-–])(?=\W?\d)|(?<=\w/)(?=\w))")
_LINKS = {"/": ("per", "a", "an", "over", "or", "slash")} | dict.fromkeys("-–", ("to", "through"))
_LEAST_REGROUPED_DIGITS = 7  # fewer are as likely to be two numbers: "2 50 mg tablets"


@lru_cache(maxsize=64)  # asked once for each part of a word, however many it has
def _linking_sign(word: str) -> str | None:
    return sign[0] if (sign := LINKING_SIGN.search(word)) else None


def _link_choice(word: str) -> Choice:
    """The dash of "3-2" may be silent, but that of "$5-10" never is."""
    links: list[Pronunciation] = [(link,) for link in _LINKS.get(_linking_sign(word) or "", ())]
    ways = [*links, ()] if word[0] in CURRENCIES else [(), *links]
    return ways[0], ways


class SpokenToken(Struct, frozen=True, gc=False):
    """It came from `words[start:stop]`. A word may give several tokens, or none."""

    text: str
    start: int
    stop: int


class Wording:
    """How the references put things, which decides how captions are read."""

    def __init__(self, texts: Iterable[str], language: str = "en") -> None:
        self._language = bare_language(language)
        self._numbers: dict[str, Pronunciation] = {}  # those in digits, by value
        self._read_from_digits: set[Pronunciation] = set()
        self._rewordings: dict[Pronunciation, list[Pronunciation]] = {}
        self.beginnings: set[Pronunciation] = set()  # of the phrases that may be reworded
        self._changeable = set(DEPENDS_ON_A_NUMBER)
        self._vocabulary: set[str] = set()
        self._text = " \n" + "\n".join(map(self._learn, texts))
        self._has = lru_cache(_REMEMBERED_CHOICES)(self._text.__contains__)
        self._choices: dict[tuple[tuple[Pronunciation, ...], str], Pronunciation | None] = {}

    def tokens(self, words: Sequence[str]) -> list[SpokenToken]:
        """A caption's tokens. Words that the references have as words are left as they are."""
        return [
            SpokenToken(text, start, stop)
            for reading, start, stop, _ in self._readings(words)
            for text in reading
        ]

    def choices(self, words: Sequence[str]) -> list[Choice]:
        """The same tokens, with each way to say them in words wherever there is a choice."""
        choices: list[Choice] = []
        unlinked = -1  # the word of the last choice
        for reading, start, _, forms in self._readings(words):
            ways: tuple[Pronunciation, ...] = ()
            if forms and forms[0][0].value and start == unlinked:
                choices.append(_link_choice(words[start]))
            unlinked = start if forms else -1
            if forms:
                written = tuple(text for part, _, _ in forms for text in part.readings[0])
                part = forms[0][0]
                ways = self._candidates(part) if len(forms) == 1 else (written,)
                if len(forms) > 1 or not part.value:
                    ways += tuple(self._rewordings.get(written, ()))
                if reading != (part.value,):
                    ways = (reading, *ways)
            choices.append((ways[0] if ways else reading, ways))
        return choices

    def _readings(
        self, words: Sequence[str]
    ) -> Iterator[tuple[Pronunciation, int, int, Sequence[Placed]]]:
        """Each with the start and stop of its words, and its forms if they left a choice."""
        forms = placed_forms(list(map(self._closed_up, words)), self._language)
        before = "\n"
        at = 0
        while at < len(forms):
            part, start, stop = forms[at]
            reading = part.readings[0]
            if at and forms[at - 1][1] == start and (sign := _linking_sign(words[start])):
                for link in self._link(sign, before, forms, at):
                    yield (before := link,), start, stop, ()
            if part.value or len(part.readings) > 1 or reading in self.beginnings:
                is_dashed = _linking_sign(words[start]) in ("-", "–")
                reading, taken = self._read(forms, at, before, is_dashed)
                yield reading, start, forms[at + taken - 1][2], forms[at : at + taken]
                at += taken
            else:
                yield reading, start, stop, ()
                at += 1
            before = reading[-1] if reading else before

    def fixed(self, word: str) -> Pronunciation | None:
        """The word's tokens, if they and those of all earlier words stand whatever follows.

        So a caption may be read again from its last fixed word, that word included.
        """
        if LINKING_SIGN.search(word):
            return None
        tokens: Pronunciation = ()
        for part in comparable_forms(self._closed_up(word), self._language):
            if part.value or len(part.readings) > 1:
                return None
            tokens += part.readings[0]
        return tokens if tokens and self._changeable.isdisjoint(tokens) else None

    def usual(self, word: str) -> str:
        """The word's one token, if only a number or a rewording could change it. Otherwise ""."""
        if LINKING_SIGN.search(word):
            return ""
        match comparable_forms(self._closed_up(word), self._language):
            case [Form(readings=[[token]], value="")] if (token,) not in self._rewordings:
                return token
        return ""

    def _learn(self, text: str) -> str:
        tokens: list[str] = []
        words = written_words(text)
        placed = placed_forms(words, self._language)
        forms = [part for part, _, _ in placed]
        for part in forms:
            likeliest = part.readings[0]
            tokens += likeliest
            if part.value:
                self._read_from_digits.add(likeliest)
                for value in filter(None, (part.value, part.other_value)):
                    self._numbers.setdefault(value, likeliest)
            for other in part.readings[1:]:
                self._learn_rewording(likeliest, other)
                if part.value and len(other) > 1 and other[-1] == likeliest[-1] in CURRENCY_NAMES:
                    self._learn_rewording(likeliest[:-1], other[:-1])  # with "dollars" left out
        if self._language == "en" and LINKING_SIGN.search(text):
            self._learn_links(words, placed)
        for written, other in (*respellings(text), *reworded_ranges(tokens)):
            self._learn_rewording(written, other)
        if self._numbers:
            self._learn_groups(forms)
        self._vocabulary.update(tokens)
        return f" {' '.join(tokens)} "

    def _learn_rewording(self, likeliest: Pronunciation, other: Pronunciation) -> None:
        known = self._rewordings.setdefault(other, [])
        if likeliest not in known:
            known.append(likeliest)
            self._changeable.update(other)
            self.beginnings.update(other[: n + 1] for n in range(min(len(other), 64)))

    def _learn_links(self, words: Sequence[str], placed: list[Placed]) -> None:
        """So that "five to ten" is read as "5-10" was."""
        for (one, start, _), (other, other_start, _) in pairwise(placed):
            if start == other_start and (sign := _linking_sign(words[start])):
                said = (*one.readings[0], *other.readings[0])
                for link in _LINKS[sign] if sign == "/" or (one.value and other.value) else ():
                    self._learn_rewording(said, (*one.readings[0], link, *other.readings[0]))

    def _learn_groups(self, forms: list[Form]) -> None:
        """So that "5551234567" is read as "(555) 123-4567" was."""
        for are_digits, run in groupby(forms, lambda part: part.value.isdigit()):
            groups = list(run) if are_digits else []
            if len(digits := "".join(part.value for part in groups)) >= _LEAST_REGROUPED_DIGITS:
                said = tuple(text for part in groups for text in part.readings[0])
                self._numbers.setdefault(digits, said)

    def _closed_up(self, word: str) -> str:
        """Without its hyphen, if the references have "email" and no "e-mail"."""
        if "-" not in word:
            return word
        parts = [
            text for part in comparable_forms(word, self._language) for text in part.readings[0]
        ]
        is_closed = "".join(parts) in self._vocabulary and not self._has(f" {' '.join(parts)} ")
        return word.replace("-", "") if is_closed else word

    def _link(self, sign: str, before: str, forms: list[Placed], at: int) -> Pronunciation:
        """The word, if any, that a reference has where the caption has `sign` before `at`."""
        for link in filter(self._vocabulary.__contains__, _LINKS[sign]):
            if self._has(f" {before} {link} {self._read(forms, at, link)[0][0]} "):
                return (link,)
        return ()

    def _read(
        self, forms: list[Placed], at: int, before: str, is_dashed: bool = False
    ) -> tuple[Pronunciation, int]:
        """The reading of the forms from `at` on, and how many of them it takes up."""
        part = forms[at][0]
        phrase: Pronunciation = ()
        phrases = []
        for end in range(at, len(forms)):
            if is_dashed and end == at + 1 and forms[end][1] == forms[at][1]:
                phrase += (RANGE_DASH,) * ((*phrase, RANGE_DASH) in self.beginnings)
            phrase += forms[end][0].readings[0]
            if phrase not in self.beginnings:
                break
            if phrase in self._rewordings and (end > at or not part.value):
                phrases.append((phrase, end - at + 1))
        if phrases:
            phrase, taken = phrases[-1]
            chosen = self._choose((phrase, *self._rewordings[phrase]), before)
            if chosen and chosen != phrase:
                return chosen, taken
        # A number that no reference has stays in one piece, or "25" would pass for "five".
        unknown = (part.value,) if part.value else part.readings[0]
        return self._choose(self._candidates(part), before) or unknown, 1

    def _candidates(self, part: Form) -> tuple[Pronunciation, ...]:
        likeliest, *others = part.readings
        # 230 and 2:30 may sound alike, but where both are in digits they are plainly different.
        if part.value:
            others = [said for said in others if said not in self._read_from_digits]
            others += filter(None, map(self._numbers.get, (part.value, part.other_value)))
        longer = [said for said in others if said[: len(likeliest)] == likeliest]
        return (*longer, likeliest, *others)

    def _choose(self, readings: tuple[Pronunciation, ...], before: str) -> Pronunciation | None:
        """The first that a reference has after the token `before`, or else has at all."""
        if (readings, before) not in self._choices:
            if len(self._choices) >= _REMEMBERED_CHOICES:
                self._choices.clear()
            self._choices[readings, before] = self._first_in_text(readings, before)
        return self._choices[readings, before]

    def _first_in_text(
        self, readings: tuple[Pronunciation, ...], before: str
    ) -> Pronunciation | None:
        possible = [said for said in readings if self._vocabulary.issuperset(said)]
        for context in (f" {before} ", " "):
            for said in possible:
                if f"{context}{' '.join(said)} " in self._text:
                    return said
        return None

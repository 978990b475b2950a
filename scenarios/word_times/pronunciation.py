"""The ways in which a written word may have been said."""

from functools import cache, lru_cache
from itertools import chain, count, islice, product, takewhile

from pocketsphinx import Decoder

from captionbench.harness.scoring.text.forms import forms_of
from captionbench.scenarios.word_times.letter_sounds import ANY_SOUND, guessed_phones

Phones = tuple[str, ...]
Ways = tuple[Phones, ...]  # the likeliest first

_MOST_READINGS = 6
_MOST_WAYS_OF_A_READING = 4
_MOST_PARTS = 40
_LONGEST_ACRONYM = 6


@lru_cache(maxsize=2**15)
def ways_to_say(word: str, language: str) -> tuple[Ways, ...]:
    """For each part of a word: "1851" has one, which may be a year or a count; "B-52" has two."""
    parts = []
    for form in forms_of(word, language)[:_MOST_PARTS]:
        ways: list[Phones] = []
        for reading in form.readings[:_MOST_READINGS]:
            each = product(*(_ways(said, language) for said in reading[:_MOST_PARTS]))
            ways += (tuple(chain(*way)) for way in islice(each, _MOST_WAYS_OF_A_READING))
        parts.append(tuple(dict.fromkeys(filter(None, ways))))
    return tuple(filter(None, parts)) or (((ANY_SOUND,),),)


def is_english(word: str) -> bool:
    return bool(_in_dictionary(word))


def _ways(said: str, language: str) -> list[Phones]:
    if language != "en":
        return [guessed_phones(said, language)]
    if known := _in_dictionary(said) or _in_dictionary(said.replace("'", "")):
        return known
    ways = [(*stem, "Z") for stem in _in_dictionary(said.removesuffix("s").removesuffix("'"))[:1]]
    ways += [guessed_phones(said, language), guessed_phones(said.removesuffix("e"), language)]
    if len(said) <= _LONGEST_ACRONYM and said.isascii() and said.isalpha():
        ways.append(tuple(chain(*(_in_dictionary(letter)[-1] for letter in said))))
    return list(dict.fromkeys(ways))


def _in_dictionary(said: str) -> list[Phones]:
    names = (f"{said}({number})" if number > 1 else said for number in count(1))
    return [tuple(way.split()) for way in takewhile(bool, map(_dictionary().lookup_word, names))]


@cache
def _dictionary() -> Decoder:
    return Decoder(lm=None, loglevel="FATAL")

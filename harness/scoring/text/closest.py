"""Reading a whole transcript so that its formatting neither costs nor saves it an error.

Timing keeps a wrong number in one piece, and picks a wording without an alignment. For a count of
errors that would be unfair: "$47.84" has one wrong word, just as it has when written in words.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from rapidfuzz.distance import Levenshtein

from captionbench.harness.scoring.text import lexicon, long_texts, numerals
from captionbench.harness.scoring.text.forms import Pronunciation

# A caption's tokens for some written words, and all the ways to say those words.
Choice = tuple[Pronunciation, Sequence[Pronunciation]]

_CONTEXT_TOKENS = 6
_MOST_TOKENS = 200  # of the reference, that one choice is held against

RANGE_DASH = "-"  # in a rewording, the dash of "10-20 mg"; it is never a token of a text
_RANGE_TOKENS = 16  # on either side of its link
_LINKS = ("to", "and")
_NUMBER_WORDS = {numerals.whole(str(n))[0] for n in (*range(20), *range(20, 100, 10))}
_NUMBER_WORDS |= {"hundred", "point"}
_NUMBER = rf"(?:(?:{'|'.join(sorted(_NUMBER_WORDS))}) ){{1,12}}"
_LINK = f"(?:{'|'.join(_LINKS)}) "
_SCALE = "(?:thousand|million|billion|trillion) "
_NAMES = ["percent", "per cent", *(names[1] for names, _ in lexicon.CURRENCIES.values())]
_UNIT = f"(?:{'|'.join(dict.fromkeys([*_NAMES, *lexicon.UNITS.values()]))}) "
_RANGE = re.compile(
    rf"(?<= )({_NUMBER})({_SCALE})?({_UNIT})?({_LINK}{_NUMBER})({_SCALE})?({_UNIT})?"
)


def closest_reading(said: list[str], choices: Sequence[Choice]) -> list[str]:
    """Each choice made so that it differs least from what was said at its place."""
    shown = [token for chosen, _ in choices for token in chosen]
    if shown == said:
        return shown
    blocks = long_texts.editops(shown, said, 64).as_opcodes().as_list()
    starts = [block[1] for block in blocks]

    def in_said(at: int) -> int:
        _, start, _, said_start, said_end = blocks[bisect_right(starts, at) - 1]
        return len(said) if at >= len(shown) else min(said_start + at - start, said_end)

    read: list[str] = []
    end = 0
    for chosen, others in choices:
        start, end = end, end + len(chosen)
        if others:
            first, last = max(start - _CONTEXT_TOKENS, 0), end + _CONTEXT_TOKENS
            there = said[in_said(first) if first else 0 : in_said(last)][:_MOST_TOKENS]
            before, after = shown[first:start], shown[end:last]
            if there != shown[first:last]:
                edits = [Levenshtein.distance([*before, *way, *after], there) for way in others]
                chosen = others[edits.index(min(edits))]
        read += chosen
    return read


def with_ranges_as_said(said: list[str], shown: list[str]) -> list[str]:
    """Vendors write "five to ten million dollars" as "$5 million to $10 million"."""
    ranges = {_meaning(found): found[0] for found in _ranges(said)}
    if not ranges:
        return shown
    text = _RANGE.sub(lambda found: ranges.get(_meaning(found), found[0]), f" {' '.join(shown)} ")
    if (reworded := text.split()) == shown:
        return shown
    return min(shown, reworded, key=lambda one: long_texts.distance(said, one))


def reworded_ranges(said: list[str]) -> Iterator[tuple[Pronunciation, Pronunciation]]:
    """Each range, with each other way to name its scale and unit once or twice."""
    for found in _ranges(said):
        low, low_scale, low_unit, high, scale, unit = found.groups("")
        is_one_number = low.endswith("hundred ") and high.startswith("and ")
        is_repeated = low_scale == scale and low_unit in (unit, "")
        if (is_repeated or not (low_scale or low_unit)) and not is_one_number:
            ends = [f"{high}{scale}{unit}"]
            dashed = f"{RANGE_DASH} {high.removeprefix('to ')}{scale}"
            ends += [dashed + unit] * high.startswith("to ")
            others = [low + kept + end for kept in ("", scale, unit, scale + unit) for end in ends]
            if unit.strip() in lexicon.CURRENCY_NAMES and high.startswith("to "):
                others.append(low + unit + dashed)  # "$5-10 million"
            for other in dict.fromkeys(others):
                if other != found[0]:
                    yield tuple(found[0].split()), tuple(other.split())


def _ranges(tokens: list[str]) -> Iterator[re.Match[str]]:
    """The pattern is slow, so it is tried only where a number follows a link."""
    for at, token in enumerate(tokens[:-1]):
        if token in _LINKS and tokens[at + 1] in _NUMBER_WORDS:
            near = tokens[max(at - _RANGE_TOKENS, 0) : at + _RANGE_TOKENS]
            yield from _RANGE.finditer(f" {' '.join(near)} ")


def _meaning(found: re.Match[str]) -> tuple[str | None, ...]:
    low, low_scale, low_unit, high, scale, unit = found.groups()
    return low, low_scale or scale, low_unit or unit, high, scale, unit or low_unit

"""A clip's written words, said beside shown. Two ways to write the same speech do not differ.

The texts are compared, and not the verdicts on timed words, since a word without a time is graded
like any other.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from operator import eq
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from captionbench.harness.scoring.display.matching import SENTENCE_ENDS
from captionbench.harness.scoring.markup.resolving import resolved
from captionbench.harness.scoring.passages import spoken_part, transcribed_part
from captionbench.harness.scoring.scorers.word_map import WordMap, bare
from captionbench.harness.scoring.text.spoken import (
    SpokenToken,
    Wording,
    spoken_pair,
    spoken_tokens,
)
from captionbench.harness.scoring.timing.tokens import join_words, split_words
from captionbench.harness.scoring.verdicts import Captioned

# A dropped passage loses several ideas, so it has a row for each sentence or so many words.
_LONGEST_ROW = 20
_AROUND_IN_A_RANGE = 1, 3  # words
_INNER_APOSTROPHE = re.compile(r"\w['’ʼ]\w")


class Pair(NamedTuple):
    said: range
    shown: range
    differs: bool
    at_s: float | None  # into the clip: when it was said or, if that is unknown, shown


class PairedText:
    """Without the passages that the transcript or the recording lacks."""

    def __init__(self, clip: Captioned, literal: bool) -> None:
        chosen = resolved(clip, literal)
        self._language = clip.reference.language
        self.said = split_words(spoken_part(chosen.reference).text)
        self.shown = split_words(transcribed_part(chosen))
        # Resolving adds the optional words that were left out, which no viewer read.
        read = [word for word in split_words(transcribed_part(clip)) if bare(word)]
        places = WordMap(read, self.shown)
        self._read_at = [min(places[at], len(self.shown) - 1) for at in range(len(read))]
        said_s, shown_s = _said_times(self.said, clip), _shown_times(self.shown, clip)
        self.pairs = [
            Pair(said, shown, differs, _time(said, shown, said_s, shown_s))
            for said, shown, differs in _aligned(self.said, self.shown, self._language)
        ]

    def words_read(self, pairs: Sequence[Pair]) -> int:
        return sum(
            bisect_left(self._read_at, pair.shown.stop)
            - bisect_left(self._read_at, pair.shown.start)
            for pair in pairs
        )

    def differences(self, pairs: Sequence[Pair]) -> list[Pair]:
        """Neighbours that differ, as one."""
        rows: list[Pair] = []
        for pair in (each for each in pairs if each.differs):
            if rows and self._goes_on(rows[-1], pair):
                rows[-1] = rows[-1]._replace(
                    said=range(rows[-1].said.start, pair.said.stop),
                    shown=range(rows[-1].shown.start, pair.shown.stop),
                )
            else:
                rows.append(pair)
        return [row for row in rows if not self._sounds_alike(row)]

    def _goes_on(self, row: Pair, pair: Pair) -> bool:
        ends_sentence = len(row.said) > 2 and self.said[row.said[-1]].endswith(SENTENCE_ENDS)
        is_full = ends_sentence or max(len(row.said), len(row.shown)) >= _LONGEST_ROW
        return not is_full and (row.said.stop, row.shown.stop) == (
            pair.said.start,
            pair.shown.start,
        )

    def _sounds_alike(self, row: Pair) -> bool:
        """Alone, or among its neighbours: "10 to 20 mg" is right for "10 mg to 20 mg"."""
        for before, after in ((0, 0), _AROUND_IN_A_RANGE):
            said = text_of(self.said, range(row.said.start - before, row.said.stop + after))
            shown = text_of(self.shown, range(row.shown.start - before, row.shown.stop + after))
            if eq(*spoken_pair(said, shown, self._language)):
                return not _differ_by_an_apostrophe(said, shown)
        return False


def text_of(words: Sequence[str], part: range) -> str:
    return join_words(words[max(part.start, 0) : part.stop])


def _aligned(
    said: Sequence[str], shown: Sequence[str], language: str
) -> Iterator[tuple[range, range, bool]]:
    """Aligned as spoken tokens, and cut wherever a written word begins on both sides."""
    sides = spoken_tokens(said, language), Wording([join_words(said)], language).tokens(shown)
    one, other = ([token.text for token in side] for side in sides)
    said_at, shown_at = _beginnings(sides[0], len(said)), _beginnings(sides[1], len(shown))
    path = [
        (
            block.src_start + n * (block.tag != "insert"),
            block.dest_start + n * (block.tag != "delete"),
        )
        for block in Levenshtein.opcodes(one, other, score_hint=64)
        for n in range(max(block.src_end - block.src_start, block.dest_end - block.dest_start))
    ]
    cuts = [(a, b) for a, b in [*path, (len(one), len(other))] if a in said_at and b in shown_at]
    for (a, b), (next_a, next_b) in pairwise(cuts):
        ours, theirs = range(said_at[a], said_at[next_a]), range(shown_at[b], shown_at[next_b])
        is_misspelt = _differ_by_an_apostrophe(text_of(said, ours), text_of(shown, theirs))
        yield ours, theirs, is_misspelt or one[a:next_a] != other[b:next_b]


def _differ_by_an_apostrophe(said: str, shown: str) -> bool:
    """Our word errors pass over "were" for "we're", but a reader does not."""
    counts = (len(_INNER_APOSTROPHE.findall(text)) for text in (said, shown))
    return not eq(*counts) and bare(said) == bare(shown)


def _beginnings(tokens: Sequence[SpokenToken], words: int) -> dict[int, int]:
    """For each token that begins a written word, that word."""
    reached = accumulate((token.stop for token in tokens), max, initial=0)
    begun = zip(tokens, reached, strict=False)
    starts = {at: token.start for at, (token, stop) in enumerate(begun) if token.start >= stop}
    return starts | {len(tokens): words}


def _said_times(words: Sequence[str], clip: Captioned) -> list[float]:
    spoken = (word for word in clip.reference.words or () if word.basis != "unspoken")
    return _times(words, [(word.text, word.start) for word in spoken])


def _shown_times(words: Sequence[str], clip: Captioned) -> list[float]:
    if (showing := clip.showing) is None:
        return []
    return _times(words, [(w.text, max(w.shown_at - showing.start, 0)) for w in showing.words])


def _times(words: Sequence[str], timed: Sequence[tuple[str, float]]) -> list[float]:
    places = WordMap(words, [text for text, _ in timed])
    return [timed[min(places[at], len(timed) - 1)][1] for at in range(len(words)) if timed]


def _time(
    said: range, shown: range, said_s: Sequence[float], shown_s: Sequence[float]
) -> float | None:
    """Words that nobody said stand where they were shown, but not after the speech that follows."""
    times = list(said_s[said.start : said.start + 1])
    if not (said and times):
        times += shown_s[shown.start : shown.start + 1] or shown_s[-1:]
    return min(times, default=said_s[-1] if said_s else None)

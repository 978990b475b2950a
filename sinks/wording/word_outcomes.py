"""What became of each spoken word, with the word that stood in its place."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import Literal, NamedTuple

from captionbench.harness.scoring.text.words import basic_words
from captionbench.harness.scoring.timing.tokens import join_words
from captionbench.harness.scoring.verdicts import ClipVerdict, ShownWord, WordVerdict

# `flushed` is right, but only after the request to close. `extra` was shown and never said.
# Only the replay has `reworded`: missed as a word, but part of a critical value that is right.
# With no transcript, a shown word is `found` in the sound or `unfound`, and nothing more is known.
OutcomeKind = Literal[
    "right", "flushed", "wrong", "dropped", "extra", "reworded", "found", "unfound"
]


class WordOutcome(NamedTuple):
    kind: OutcomeKind
    said: WordVerdict | None
    shown: str = ""  # unless it is right
    shown_at: float | None = None

    @property
    def settled_s(self) -> float | None:
        return self.said.settled_s if self.said else None

    @property
    def start(self) -> float:
        return self.said.start if self.said else self.shown_at or 0.0


def word_outcomes(clip: ClipVerdict) -> list[WordOutcome]:
    """In spoken order, by the timing alignment. An untimed clip has none."""
    if clip.sought and clip.captioned.showing:
        return list(_as_shown(clip.captioned.showing.words, clip.words))
    if clip.captioned.showing is None or not clip.words:
        return []
    matched: dict[int, ShownWord] = {}
    unmatched: defaultdict[int, list[ShownWord]] = defaultdict(list)  # by the match before them
    before = -1
    for word in clip.captioned.showing.words:
        if word.set_aside:
            continue
        if word.reference_word is not None:
            before = word.reference_word
            matched[before] = word
        elif basic_words(word.text):
            unmatched[before].append(word)

    anchors = [-1, *sorted(matched)]
    gaps: dict[int, list[WordVerdict]] = {anchor: [] for anchor in anchors}
    for said in sorted(clip.words, key=lambda word: word.index):
        gaps[anchors[bisect_left(anchors, said.index + 1) - 1]].append(said)
    return [
        outcome
        for anchor, words in gaps.items()
        for outcome in _gap(words, unmatched[anchor], matched)
    ]


def _as_shown(shown: Sequence[ShownWord], found: Sequence[WordVerdict]) -> Iterator[WordOutcome]:
    """Words in a row that were not found make one outcome."""
    verdicts = {word.index: word for word in found}
    for is_found, together in groupby(shown, key=lambda word: word.reference_word in verdicts):
        words = list(together)
        if not is_found:
            text = join_words(word.text for word in words)
            yield WordOutcome("unfound", None, text, words[0].shown_at)
            continue
        for index in dict.fromkeys(word.reference_word or 0 for word in words):
            said = verdicts[index]
            yield WordOutcome("found", said, shown_at=said.end + (said.settled_s or 0))


def _gap(
    words: Sequence[WordVerdict], shown: Sequence[ShownWord], matched: dict[int, ShownWord]
) -> Iterator[WordOutcome]:
    """From one matched word to the next, unmatched shown words stand in for the missed in turn."""
    missed = [word.index for word in words if word.settled_s is None and not word.flushed]
    stand_ins = dict(zip_longest(missed, shown[: len(missed)]))
    for word in words:
        found = stand_ins.get(word.index) or matched.get(word.index)
        if word.settled_s is not None:
            yield WordOutcome("right", word, shown_at=word.end + word.settled_s)
        elif word.flushed:
            yield WordOutcome("flushed", word, shown_at=found.shown_at if found else None)
        elif found:
            yield WordOutcome("wrong", word, found.text, found.shown_at)
        else:
            yield WordOutcome("dropped", word)
    if extra := shown[len(missed) :]:
        yield WordOutcome("extra", None, join_words(word.text for word in extra), extra[0].shown_at)

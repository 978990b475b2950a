"""Finding the same spot in two texts that say about the same."""

from bisect import bisect_right
from collections.abc import Sequence

from captionbench.harness.reference import Word
from captionbench.harness.scoring.remembered import remembered
from captionbench.harness.scoring.text import long_texts
from captionbench.harness.scoring.text.words import loose_words


@remembered
def bare(word: str) -> str:
    """Without case or punctuation."""
    return word.lower() if word.isascii() and word.isalpha() else "".join(loose_words(word))


class WordMap:
    def __init__(self, source: Sequence[str], target: Sequence[str]) -> None:
        self._size = len(source), len(target)
        blocks = long_texts.editops(
            list(map(bare, source)), list(map(bare, target)), 64
        ).as_opcodes()
        self._blocks = [block for block in blocks if block.tag != "insert"]

    def __getitem__(self, at: int) -> int:
        """The target's word for the source's word `at`, or the next one if it has none."""
        if at >= self._size[0]:
            return self._size[1]
        block = self._blocks[bisect_right(self._blocks, at, key=lambda one: one.src_start) - 1]
        return min(block.dest_start + at - block.src_start, block.dest_end)


class TimedText:
    """The times of a reference's text, which its `words` may cut up differently."""

    def __init__(self, written: Sequence[str], words: Sequence[Word]) -> None:
        self._words = words
        self._map = WordMap(written, [word.text for word in self._words])

    def first_and_last(self, start: int, end: int) -> tuple[Word, Word]:
        """The timed words for the written words from `start` to `end`."""
        first = min(self._map[start], len(self._words) - 1)
        return self._words[first], self._words[max(self._map[end] - 1, first)]

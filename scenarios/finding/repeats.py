"""Phrases that captions show again, as they do for an advert or a programme on a loop.

Such words fit the sound in several places. A delay that rests on no others may be whole laps out.
"""

from collections import deque
from collections.abc import Mapping, Sequence

from captionbench.harness.findings import FoundWord
from captionbench.harness.scoring.timing.tokens import plain
from captionbench.scenarios.finding.beyond_chance import EARLIEST_S, LATEST_S
from captionbench.scenarios.finding.open_words import SoughtWord

_LONGEST_LAP_S = LATEST_S - EARLIEST_S
_MOST_PHRASES = 1_000
_PHRASE_WORDS = 3
_PINNING_WORDS = 20  # in a row, none of which come again
_LEAST_WORDS, _LEAST_SHARE = 6, 1 / 4  # of a piece; one wrong word spoils three phrases

_Phrase = tuple[tuple[str, ...], ...]


class Repeats:
    def __init__(self) -> None:
        self._last_words: deque[tuple[str, ...]] = deque(maxlen=_PHRASE_WORDS)
        self._count = 0
        self._latest: dict[_Phrase, tuple[int, float]] = {}  # its last word's number, and time
        self._repeated_through = -_PINNING_WORDS  # all words since the delay was new, up to this

    def came_before(self, words: Sequence[SoughtWord], found: Mapping[int, FoundWord]) -> bool:
        """Whether earlier captions held most of these."""
        phrases = (words[max(at + 1 - _PHRASE_WORDS, 0) : at + 1] for at in found)
        known = sum(tuple(plain(word.text) for word in each) in self._latest for each in phrases)
        return 2 * known > len(found)

    def close(
        self, words: Sequence[SoughtWord], found: Mapping[int, FoundWord], is_new_delay: bool
    ) -> bool:
        """Whether these repeat a lap that was all there was to set the delay by."""
        if is_new_delay:
            self._repeated_through = self._count + min(found)
        repeated = 0
        for at, word in enumerate(words):
            earlier = self._remember(word)
            if earlier is not None and earlier < self._repeated_through + _PINNING_WORDS:
                self._repeated_through = max(self._repeated_through, earlier)
                repeated += at in found
        return repeated >= max(_LEAST_WORDS, _LEAST_SHARE * len(found))

    def _remember(self, word: SoughtWord) -> int | None:
        """Gives the number of the word that last ended the same phrase, within a lap."""
        self._last_words.append(plain(word.text))
        phrase = tuple(self._last_words)
        earlier = self._latest.pop(phrase, None)
        self._latest[phrase] = self._count, word.shown_at
        self._count += 1
        if len(self._latest) > _MOST_PHRASES:
            del self._latest[next(iter(self._latest))]
        return earlier[0] if earlier and word.shown_at - earlier[1] <= _LONGEST_LAP_S else None

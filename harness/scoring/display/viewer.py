"""One viewer of one stream, who reads on from clip to clip."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import attrgetter, itemgetter
from typing import Any

from captionbench.harness.display import Display
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.display.delivered import DisplayWord, DisplayWords, Message
from captionbench.harness.scoring.display.layout import RollUp, width_of
from captionbench.harness.scoring.remembered import remembered
from captionbench.harness.scoring.text.words import is_unspaced
from captionbench.harness.scoring.timing.segment import Writing
from captionbench.harness.scoring.timing.tokens import split_words
from captionbench.harness.scoring.verdicts import Showing, Viewing

DELIVERED = "delivered"
BURST_S = 5
QUARTERS = 4  # of a word, in which the work of reading is counted
_ROUNDING_S = 1e-6

_Stay = tuple[float, float | None, int]  # when a word settled and left, and its quarters
_shown_at, _size = itemgetter(0), itemgetter(2)


class Viewer:
    def __init__(self, settings: ScoringSettings) -> None:
        self.layout = RollUp(settings.screen)
        self.delivered = DisplayWords()
        self._settings = settings
        self._displays: list[Display] = []
        self._reading_until = self._up_until = -math.inf
        self._recent: list[_Stay] = []  # the words of the last `BURST_S`
        self._last_words: list[tuple[Writing, float]] = []  # and when each settled

    def see(self, display: Display) -> list[Message]:
        self._displays.append(display)
        return self.delivered.show(display)

    def view(self, showing: Showing, writings: Sequence[Writing]) -> Viewing:
        """Takes the clips in order. `writings` are those of `showing.words`."""
        places = self._as_delivered(writings) if self._displays else writings
        stays: list[_Stay] = []
        counts: Counter[Any] = Counter()
        moves = 0
        for word, place in zip(showing.words, places, strict=True):
            if not word.flushed and (quarters := _quarters(word.text)):
                stays.append((word.shown_at, place.left_at, quarters))
                moves += place.moves
        if stays:
            counts.update([("shown", _shown_ms(a, b)) for a, b, _ in stays if b is not None])
            counts["words"], counts["moves"] = len(stays), moves
            counts["unread"] = self._unread(stays)
            stays.sort(key=_shown_at)
            counts["quarters"] = sum(map(_size, stays))
            counts["up_ms"] = round(self._seconds_up(stays, showing.end or 0.0) * 1000)
            counts["in_bursts"] = self._in_bursts(stays)
        if self._displays:
            before = bisect_right(self._displays, showing.start, key=attrgetter("at"))
            del self._displays[: max(before - 1, 0)]
            return Viewing(DELIVERED, counts, displays=tuple(self._displays))
        return Viewing(self._settings.screen, counts, self._lead_in(showing, writings))

    def _unread(self, stays: list[_Stay]) -> int:
        quarter_s = 60 / self._settings.reading_speed / QUARTERS
        unread, now = 0, self._reading_until
        for shown_at, left_at, quarters in stays:
            done = (now if now > shown_at else shown_at) + quarters * quarter_s
            if left_at is None or done <= left_at + _ROUNDING_S:
                now = done
            else:
                unread += 1
        self._reading_until = now
        return unread

    def _seconds_up(self, stays: list[_Stay], end: float) -> float:
        total, until = 0.0, self._up_until
        for shown_at, left_at, _ in stays:
            if (left := end if left_at is None else left_at) > until and left > shown_at:
                total += left - (until if until > shown_at else shown_at)
                until = left
        self._up_until = until
        return total

    def _in_bursts(self, stays: list[_Stay]) -> int:
        """How many lie in some `BURST_S` that brings more than can be read in it."""
        earlier = self._recent[: bisect_right(self._recent, stays[0][0], key=_shown_at)]
        words = earlier + stays
        times, before = list(map(_shown_at, words)), [0, *accumulate(map(_size, words))]
        most = self._settings.reading_speed / 60 * BURST_S * QUARTERS
        count, counted_until = 0, len(earlier)
        for first, at in enumerate(times[: bisect_left(before, before[-1] - most)]):
            stop = bisect_left(times, at + BURST_S - _ROUNDING_S, first)
            if stop > counted_until and before[stop] - before[first] > most:
                count += stop - max(first, counted_until)
                counted_until = stop
        self._recent = words[bisect_left(times, times[-1] - BURST_S) :]
        return count

    def _lead_in(
        self, showing: Showing, writings: Sequence[Writing]
    ) -> tuple[tuple[str, float], ...]:
        lead_in = tuple([(word.text, at) for word, at in self._last_words])
        # A word that came far too late for its place was never laid out.
        own = zip(writings, showing.words, strict=True)
        words = self._last_words + [(each, word.shown_at) for each, word in own if each.end_cell]
        if words:
            top = self.layout.top_above(words[-1][0].end_cell)
            self._last_words = [each for each in words if each[0].cell >= top]
        return lead_in

    def _as_delivered(self, writings: Sequence[Writing]) -> Iterator[DisplayWord | Writing]:
        """The word on the rows with which each begins: a label there may be several."""
        passages, number = self.delivered.passages, -1
        firsts: list[DisplayWord] = []
        for writing in writings:
            (_, segment), index = writing.position
            if segment != number:
                number, firsts = segment, []
                if passage := passages.get(number):
                    ends = list(accumulate(len(word.text) for word in passage.words))
                    sizes = [len(word.replace(" ", "")) for word in split_words(passage.text())]
                    starts = accumulate(sizes[:-1], initial=0) if sizes else ()
                    firsts = [passage.words[bisect_right(ends, start)] for start in starts]
            yield firsts[index] if index < len(firsts) else writing
        for old in [each for each in passages if each < number]:
            del passages[old]


@remembered
def _quarters(word: str) -> int:
    """A Chinese or Japanese character is read as half a word, and a Thai letter as a quarter."""
    letter = next(filter(str.isalnum, word), "")
    if letter and is_unspaced(letter) and not word.startswith("["):
        return width_of(letter)
    return QUARTERS if letter else 0


def _shown_ms(shown_at: float, left_at: float) -> int:
    """In steps, so that a soak's counts stay few."""
    seconds = left_at - shown_at
    if seconds < 10:
        return round(seconds * 100) * 10 if seconds > 0 else 0
    return round(float(f"{seconds:.3g}") * 1000)

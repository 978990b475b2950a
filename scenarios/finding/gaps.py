"""Where people spoke, and no captions came for it.

A caption word that was not found may be a wrong or another word for what was said, so it stands for
a word's worth of the speech where its delay puts it. What is left over after that is a gap, unless
words that had no speech there are enough to be for it, as they are when a captioner catches up.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from captionbench.harness.findings import Span
from captionbench.scenarios.finding.beyond_chance import EARLIEST_S, LATEST_S, SAME_DELAY_S
from captionbench.scenarios.finding.open_words import SoughtWord
from captionbench.scenarios.finding.sound import Flags, spans_of
from captionbench.scenarios.word_times.hearing import FRAMES_PER_S

_FRAMES_A_BYTE = 7  # of UTF-8, so that a Chinese character lasts as long as three letters
_LEAST_DOUBT_S, _MOST_DOUBT_S = 0.3, 8.0  # as far as a word of a long caption lies from its middle
_LATE_S, _EARLY_S = 8.0, 2.0  # as far as a spare word may be from its speech
_HOLE_S, _MOST_NUDGE_S = 4.0, 0.6  # a longer nudge loses more gaps than it finds
_ENOUGH_SPARE = 0.6  # of the speech; a few are only words that were said fast or faintly
_LONGEST_PAUSE_S = 3.5  # so that any 5 s with the least speech are one gap, wherever it lies
# Between captioned words, from first speech to last, and of speech: either three make a gap.
# Words left out by chance seldom leave over 3.3 s between the rest, and a loss of 5 s leaves 4.
_LEAST_S = ((3.0, 3.0, 2.5), (4.0, 2.5, 1.5))


@dataclass(slots=True)
class UnfoundWord:
    word: SoughtWord
    room: Span  # between the words that were found on either side
    about_s: float | None  # when it would have ended, if the delay is known
    doubt_s: float = math.inf  # in that, either way
    fits_nothing: bool = False


class _Cover:
    """Which frames have a caption word."""

    def __init__(self, speech: Flags, first_frame: int) -> None:
        self._speech = speech
        self._first_frame = first_frame
        self._is_covered = np.zeros_like(speech)
        self._spare: list[tuple[Span, float]] = []  # where words may be from, and their length

    def add(self, start_s: float, end_s: float) -> None:
        self._is_covered[self._frames(start_s, end_s)] = True

    def add_unfound(self, each: UnfoundWord, end_s: float | None) -> None:
        room = each.room
        if end_s is None:
            self.add(each.word.shown_at - LATEST_S, each.word.shown_at - EARLIEST_S)
            return
        length = _FRAMES_A_BYTE * len(each.word.text.encode())
        doubt_s = min(_LEAST_DOUBT_S + each.doubt_s, _MOST_DOUBT_S)
        start_s = end_s - length / FRAMES_PER_S
        near = self._frames(max(start_s - doubt_s, room.start), min(end_s + doubt_s, room.end))
        left = near.start + np.flatnonzero(self._speech[near] & ~self._is_covered[near])
        away = np.abs(left + self._first_frame - (start_s + end_s) / 2 * FRAMES_PER_S)
        self._is_covered[left[np.argsort(away)[:length]]] = True
        if length > len(left):
            far = Span(max(end_s - _LATE_S, room.start), min(end_s + _EARLY_S, room.end))
            # A delay that moves shifts all the words, so the hole may be far from the spare ones.
            far = room if each.doubt_s >= SAME_DELAY_S else far
            self._spare.append((far, (length - len(left)) / FRAMES_PER_S))

    def bare_stretches(self) -> Iterator[tuple[float, list[Span]]]:
        """The speech between captioned words, cut at long pauses, with the time between them."""
        for bare in spans_of(~self._is_covered, self._first_frame):
            frames = self._frames(bare.start, bare.end)
            spans: list[Span] = []
            for span in spans_of(self._speech[frames], self._first_frame + frames.start):
                if spans and span.start - spans[-1].end > _LONGEST_PAUSE_S:
                    yield bare.end - bare.start, spans
                    spans = []
                spans.append(span)
            if spans:
                yield bare.end - bare.start, spans

    def spare_s(self, gap: Span) -> float:
        return sum(s for far, s in self._spare if far.start < gap.end and gap.start < far.end)

    def _frames(self, start_s: float, end_s: float) -> slice:
        edges = (s * FRAMES_PER_S - self._first_frame for s in (start_s, end_s))
        return slice(*(round(min(max(edge, 0), len(self._speech))) for edge in edges))


def _likely_ends(words: Sequence[UnfoundWord]) -> Iterator[float | None]:
    """A word beside a hole in the captions is likelier to lie by its neighbours than in it."""
    ends_s = [None, *(each.about_s for each in words), None]
    for each, before_s, after_s in zip(words, ends_s, ends_s[2:], strict=False):
        end_s, room = each.about_s, each.room
        if end_s is not None:
            follows_a_hole = end_s - max(room.start, before_s or room.start) > _HOLE_S
            begins_a_hole = min(room.end, after_s or room.end) - end_s > _HOLE_S
            nudge_s = min(_LEAST_DOUBT_S + each.doubt_s, _MOST_NUDGE_S)
            end_s += (follows_a_hole - begins_a_hole) * nudge_s
            end_s = min(max(end_s, room.start), room.end)
        yield end_s


def gaps_in(
    speech: Flags, first_frame: int, found: Iterable[Span], unfound: Sequence[UnfoundWord]
) -> Iterator[Span]:
    cover = _Cover(speech, first_frame)
    for span in found:
        cover.add(span.start, span.end)
    for each, end_s in zip(unfound, _likely_ends(unfound), strict=True):
        if not each.fits_nothing:
            cover.add_unfound(each, end_s)
    for bare_s, spans in cover.bare_stretches():
        gap = Span(spans[0].start, spans[-1].end)
        speech_s = sum(span.end - span.start for span in spans)
        is_long = any(
            bare_s >= least_bare_s and gap.end - gap.start >= long_s and speech_s >= least_s
            for least_bare_s, long_s, least_s in _LEAST_S
        )
        if is_long and cover.spare_s(gap) < _ENOUGH_SPARE * speech_s:
            yield gap

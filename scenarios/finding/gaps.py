"""Where people spoke, and no captions came for it.

A caption word that was not found may be a wrong or another word for what was said, so it stands for
a word's worth of the speech nearest to it. Only what is left over after that is a gap.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from captionbench.harness.findings import Span
from captionbench.scenarios.finding.beyond_chance import EARLIEST_S, LATEST_S
from captionbench.scenarios.finding.open_words import SoughtWord
from captionbench.scenarios.finding.sound import Flags, spans_of
from captionbench.scenarios.word_times.hearing import FRAMES_PER_S

_FRAMES_A_BYTE = 7  # of UTF-8, so that a Chinese character lasts as long as three letters
_LEAST_REACH_S, _MOST_REACH_S = 3.0, 8.0  # as far as a word of a long caption lies from its middle
_LONGEST_PAUSE_S = 3.5  # so that any 5 s with the least speech are one gap, wherever it lies
_LEAST_S = ((3.0, 2.0), (4.0, 1.5))  # either length, with that much speech in it


@dataclass(slots=True)
class UnfoundWord:
    word: SoughtWord
    room: Span  # between the words that were found on either side
    about_s: float | None  # when it would have been said, if the delay is known
    spread_s: float = math.inf  # of the delays before it, and so the doubt in `about_s`
    fits_nothing: bool = False


def gaps_in(
    speech: Flags, first_frame: int, found: Iterable[Span], unfound: Iterable[UnfoundWord]
) -> Iterator[Span]:
    def frames(start_s: float, end_s: float) -> slice:
        edges = (s * FRAMES_PER_S - first_frame for s in (start_s, end_s))
        return slice(*(round(min(max(edge, 0), len(speech))) for edge in edges))

    captioned = np.zeros_like(speech)
    for span in found:
        captioned[frames(span.start, span.end)] = True
    for each in (each for each in unfound if not each.fits_nothing):
        if each.about_s is None:
            shown_at = each.word.shown_at
            captioned[frames(shown_at - LATEST_S, shown_at - EARLIEST_S)] = True
        else:
            room = frames(each.room.start, each.room.end)
            left = room.start + np.flatnonzero(speech[room] & ~captioned[room])
            away = np.abs(left + first_frame - each.about_s * FRAMES_PER_S)
            nearest = np.argsort(away)[: _FRAMES_A_BYTE * len(each.word.text.encode())]
            reach = min(_LEAST_REACH_S + each.spread_s, _MOST_REACH_S) * FRAMES_PER_S
            captioned[left[nearest[away[nearest] < reach]]] = True

    groups: list[list[Span]] = []
    last_s = -math.inf
    for span in spans_of(speech & ~captioned, first_frame):
        if span.start - last_s > _LONGEST_PAUSE_S or captioned[frames(last_s, span.start)].any():
            groups.append([])
        groups[-1].append(span)
        last_s = span.end
    for spans in groups:
        gap = Span(spans[0].start, spans[-1].end)
        speech_s = sum(span.end - span.start for span in spans)
        if any(gap.end - gap.start >= long_s and speech_s >= s for long_s, s in _LEAST_S):
            yield gap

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

_WORD_FRAMES = 30
_REACH_FRAMES = 800  # as far as a word of a long caption lies from its middle
_LONGEST_PAUSE_S = 2.0
_SHORTEST_S, _LEAST_SPEECH_S = 3.0, 2.0


@dataclass(slots=True)
class UnfoundWord:
    word: SoughtWord
    about_s: float | None  # when it would have been said, if the delay is known
    fits_nothing: bool = False


def gaps_in(
    speech: Flags, first_frame: int, found: Iterable[Span], unfound: Iterable[UnfoundWord]
) -> Iterator[Span]:
    def frames(start_s: float, end_s: float) -> slice:
        return slice(*(max(round(s * FRAMES_PER_S) - first_frame, 0) for s in (start_s, end_s)))

    captioned = np.zeros_like(speech)
    for span in found:
        captioned[frames(span.start, span.end)] = True
    for each in (each for each in unfound if not each.fits_nothing):
        if each.about_s is None:
            shown_at = each.word.shown_at
            captioned[frames(shown_at - LATEST_S, shown_at - EARLIEST_S)] = True
        else:
            left = np.flatnonzero(speech & ~captioned)
            away = np.abs(left + first_frame - each.about_s * FRAMES_PER_S)
            nearest = np.argsort(away)[:_WORD_FRAMES]
            captioned[left[nearest[away[nearest] < _REACH_FRAMES]]] = True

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
        if gap.end - gap.start >= _SHORTEST_S and speech_s >= _LEAST_SPEECH_S:
            yield gap

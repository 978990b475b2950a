"""End of turn: how long after the speaker stopped the endpoint said so, and how often too soon.

A signal is held against the words that it ends, and not against whatever is being said when it
arrives. So one that comes after the next speaker has begun is slow, and not in mid-speech.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from captionbench.harness.reference import Reference, Word
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.distribution import Distribution
from captionbench.harness.scoring.figures import Figure, Figures, delay
from captionbench.harness.scoring.metric import counter, histogram
from captionbench.harness.scoring.scorers.counts import (
    Metrics,
    Score,
    Total,
    count_delay,
    count_of,
    share,
)
from captionbench.harness.scoring.verdicts import Captioned, Showing

STOP_S = 1.0  # a speaker who goes on sooner than this had not stopped
_WORD_END_ERROR_S = 0.1


def score(clip: Captioned, _settings: ScoringSettings) -> Score | None:
    showing, words = clip.showing, clip.reference.words
    if showing is None or not words:
        return None
    counts: Counter[Any] = Counter()
    ended: set[int] = set()
    for at_s, last in sorted(_signals(showing, words)):
        if last in ended or not _is_known(clip.reference, showing, last, at_s):
            continue
        counts["signals"] += 1
        delay_s = at_s - words[last].end
        if _stops_after(words, last) and delay_s >= -_WORD_END_ERROR_S:
            count_delay(counts, "delay", delay_s * showing.pace)
        else:
            counts["mid_speech"] += 1
        ended.add(last)
    # Sitting through a pause is no fault, so only a clip's end must be signalled.
    last = len(words) - 1
    if last not in ended and _is_known(clip.reference, showing, last, words[last].end):
        count_delay(counts, "delay", None)
    return Score(counts)


def _signals(showing: Showing, words: Sequence[Word]) -> Iterator[tuple[float, int]]:
    """When each came, in seconds into the clip, and the reference word that it ends."""
    shown = showing.words
    matched = [at for at, word in enumerate(shown) if word.reference_word is not None]
    said = [word.reference_word for word in shown if word.reference_word is not None]
    said = [-1, *said, len(words)]
    for place, word in enumerate(shown):
        if word.turn_ended_at is None:
            continue
        at_s = (word.turn_ended_at - showing.start) / showing.pace
        # A turn's last words may be wrong or dropped, so any that went unmatched could end it.
        so_far = bisect_right(matched, place)
        last, following = said[so_far : so_far + 2]
        between = range(max(last, 0), max(following, last + 1))
        begun = [at for at in between if words[at].start < at_s]
        if stops := [at for at in begun if _stops_after(words, at)]:
            yield at_s, stops[-1 if word.reference_word is None else 0]
        elif begun:
            yield at_s, begun[-1]


def _stops_after(words: Sequence[Word], at: int) -> bool:
    if at + 1 == len(words):
        return True
    word, following = words[at], words[at + 1]
    speakers = {word.speaker, following.speaker} - {None}
    return len(speakers) == 2 or following.start - word.end >= STOP_S


def _is_known(reference: Reference, showing: Showing, at: int, until_s: float) -> bool:
    """Whether the reference tells when that word ended, and what was said just after it."""
    pair = (reference.words or ())[at : at + 2]
    start_s, end_s = pair[0].start - STOP_S, max(pair[0].end + STOP_S, until_s)
    return (
        all(word.is_timed for word in pair)
        and not (showing.is_cut and len(pair) == 1)
        and not any(each.start < end_s and each.end > start_s for each in reference.stretches)
    )


def figures(total: Total) -> Figures:
    signals, mid_speech = total.counts["signals"], total.counts["mid_speech"]
    delays = total.distribution("delay")
    return {
        # An endpoint that has no such signal misses none.
        "delay_ms": (delays if signals else Distribution()).figures(),
        "missed_share": share(delays.missed, delays.count + delays.missed) if signals else None,
        "signals": signals,
        "mid_speech": mid_speech if signals else None,
        "mid_speech_share": share(mid_speech, signals),
    }


FIGURES = (
    *delay(
        "delay_ms",
        "a turn is ended",
        "From a speaker's stopping until the endpoint signalled the end of the turn",
        Figure("p50", "ms", "median, after the speaker stopped", "End of turn", better="lower"),
        Figure("p95", "ms", "", aside="95% within {}"),
        exported=True,
    ),
    Figure(
        "missed_share",
        "share",
        "The turns that were never ended, and so have no delay",
        aside="{} of turns never ended",
        by_the_clock=True,
    ),
    Figure(
        "mid_speech_share",
        "share",
        "The ends of turns that were signalled though the speaker had not stopped",
        label="Cut off",
        by_the_clock=True,
        words="of the ends of turns came in mid-speech",
        better="lower",
        exported=True,
    ),
    Figure("mid_speech", "number", "Their number"),
    Figure("signals", "number", "Ends of turns that were signalled", exported=True),
)
METRICS: Metrics = {
    histogram("end_of_turn", "From a speaker's stopping until the endpoint ended the turn."): (
        lambda total: total.distribution("delay")
    ),
    counter("turn_ends", "Ends of turns that the endpoint signalled."): count_of("signals"),
    counter("mid_speech_turn_ends", "Those that came in mid-speech."): count_of("mid_speech"),
}

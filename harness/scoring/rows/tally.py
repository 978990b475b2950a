"""The counts that a result row is made from."""

from collections import Counter
from collections.abc import Sequence
from copy import copy

from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.distribution import Distribution
from captionbench.harness.scoring.figures import Figure, Figures
from captionbench.harness.scoring.rows.adding import add_numbers
from captionbench.harness.scoring.rows.drift import RowDrift
from captionbench.harness.scoring.rows.timing import (
    clip_counts,
    clip_delays,
    on_time_counts,
    timing_figures,
)
from captionbench.harness.scoring.rows.word_times import WordTimeTally
from captionbench.harness.scoring.scorers.counts import Score, share
from captionbench.harness.scoring.scorers.registry import SCORERS, Tally
from captionbench.harness.scoring.verdicts import ClipVerdict, WordVerdict

_CURVE_S = [step / 4 for step in range(21)] + [6, 7, 8, 9, 10, 15, 20, 30]

FIGURES = (
    Figure("clips.count", "number", "Playings of clips", exported=True),
    Figure("clips.failed", "number", "Those whose connection or request failed", exported=True),
    Figure("streams.count", "number", "Streams", exported=True),
    Figure("streams.failed", "number", "Those that ended on a failure", exported=True),
    Figure("late_revisions", "number", "Messages that changed a word after its horizon"),
    Figure(
        "real_time_factor",
        "number",
        "Seconds to transcribe a second of audio, of whole clips",
        exported=True,
    ),
)


class RowTally:
    """Words are added apart from their clips, as a word's verdict may close hours sooner."""

    def __init__(self) -> None:
        self.first = Distribution()
        self.settled = Distribution()
        self.final = Distribution()
        self.clip_delays = {"first_text": Distribution(), "finalisation": Distribution()}
        self.counts: Counter[str] = Counter()  # of words, for `timing_figures`
        self.scores = Tally()
        self.drift = RowDrift()
        self.clips = 0
        self.failed_clips = 0
        self.streams = 0
        self.failed_streams = 0
        self.late_revisions = 0
        self._request_ms = 0
        self._requested_audio_ms = 0
        self._word_times = WordTimeTally()

    def add_words(self, words: Sequence[WordVerdict]) -> None:
        self.first.extend([word.first_s for word in words])
        self.settled.extend([word.settled_s for word in words])
        self.final.extend([word.final_s for word in words])
        for word in words:
            if word.lost:
                self.counts["words_never_captioned"] += 1

    def add_clip(self, clip: ClipVerdict) -> None:
        self.clips += 1
        self.failed_clips += clip.failure is not None
        self.scores.add(clip.scores)
        reference, request_ms = clip.captioned.reference, clip.captioned.prediction.latency_ms
        if request_ms is not None and reference.duration_s:
            self._request_ms += round(request_ms)
            self._requested_audio_ms += round(reference.duration_s * 1000)
        if clip.captioned.showing is None:
            return
        for name, delays_s in clip_delays(clip).items():
            for delay_s in delays_s:
                self.clip_delays[name].add(delay_s)
        self.counts.update(clip_counts(clip))
        if clip.sought is None:
            self._word_times.add_clip(clip)

    def merge(self, other: "RowTally") -> None:
        for name in ("first", "settled", "final", "scores", "drift", "_word_times"):
            getattr(self, name).merge(getattr(other, name))
        for name, delays in other.clip_delays.items():
            self.clip_delays[name].merge(delays)
        self.counts.update(other.counts)
        add_numbers(self, other)

    def without_lists(self) -> "RowTally":
        """For the live figures, which name no word and no clip. It shares its counts with this."""
        brief = copy(self)
        brief.scores, brief._word_times = Tally(), WordTimeTally()
        for name in SCORERS:
            total = self.scores.total(name)
            brief.scores.add({name: Score(total.counts, peaks=total.peaks)})
        return brief

    def figures(self, settings: ScoringSettings, has_transcript: bool = True) -> Figures:
        counts = {**self.counts, **on_time_counts(self.settled, settings)}
        timing = timing_figures(counts, has_transcript)
        has_curve = has_transcript and timing["timed_words"]
        delays = {"first": self.first, "settled": self.settled, "final": self.final}
        curve = zip(_CURVE_S, self.settled.shares_within(_CURVE_S), strict=True)
        return {
            "streams": {"count": self.streams, "failed": self.failed_streams},
            "clips": {"count": self.clips, "failed": self.failed_clips},
            **timing,
            "late_revisions": self.late_revisions,
            "on_time_curve": [list(point) for point in curve] if has_curve else [],
            "latency_ms": {
                name: each.figures() for name, each in (delays | self.clip_delays).items()
            },
            "drift": self.drift.figures(),
            **self.scores.figures(),
            "real_time_factor": share(self._request_ms, self._requested_audio_ms),
            "word_times": self._word_times.figures(),
        }

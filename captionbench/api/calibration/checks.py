"""Planted beside measured, and whether they agree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Literal

import numpy as np
from msgspec import Struct

from captionbench.api.calibration.truth import TrueWord, Truth, WordKey
from captionbench.harness.scoring.summary import Row
from captionbench.harness.scoring.verdicts import WordVerdict
from captionbench.streamers.server.planted.behaviour import Behaviour

_EARLIEST_MS = -0.01  # the log's rounding; audio can never truly be early
_AUDIO_MEDIAN_MS = 5.0
_SLIP_MS = 1.0
_DRIFT_MS_PER_MIN = 1.0
_DRIFT_OVER_S = 600

AgreementUnit = Literal["ms", "ms/min", "share", "words", "ratio"]


@dataclass(frozen=True)
class Limits:
    """Of a word's measured delay from the true one."""

    median_ms: float
    p99_ms: float


IDLE = Limits(1, 5)
LOADED = Limits(2, 20)


@dataclass(frozen=True)
class Trial:
    """One planted endpoint, and what the harness made of it."""

    behaviour: Behaviour
    truth: Truth
    verdicts: Mapping[WordKey, WordVerdict]  # of every reference word
    row: Row

    def timed(self) -> Iterator[tuple[TrueWord, float]]:
        """Words that both sides have right, with their measured delay."""
        for key, word in self.truth.words.items():
            if (verdict := self.verdicts.get(key)) and verdict.settled_s is not None:
                yield word, verdict.settled_s


class Agreement(Struct, frozen=True):
    name: str
    title: str
    unit: AgreementUnit
    planted: float
    measured: float | None
    tolerance: float
    passed: bool


def delay_parts_ms(trial: Trial) -> dict[str, float]:
    """Means, since those add up."""
    parts = [
        (
            word.planted_s,
            word.frame_wait_s,
            word.audio_late_s,
            measured_s - word.delay_s,
            measured_s,
        )
        for word, measured_s in trial.timed()
    ]
    names = ("planted", "frame_wait", "audio_way_in", "caption_way_back", "measured")
    columns = zip(names, zip(*parts, strict=True), strict=False)
    return {name: round(fmean(column) * 1000, 3) for name, column in columns}


def checks(steady: Trial, stalled: Trial, limits: Limits, duration_s: float) -> list[Agreement]:
    both = (steady, stalled)
    return [
        *_delays(both, limits),
        *_schedule(steady, duration_s),
        *_drifts(steady, duration_s),
        *_counts(both, limits),
        _stall(stalled),
    ]


def agreement(
    name: str,
    title: str,
    unit: AgreementUnit,
    planted: float,
    measured: float | None,
    tolerance: float = 0,
) -> Agreement:
    passed = measured is not None and abs(measured - planted) <= tolerance + 1e-9
    measured = None if measured is None else round(measured, 6)
    return Agreement(name, title, unit, round(planted, 6), measured, round(tolerance, 6), passed)


def rank(values: Sequence[float], percent: int) -> float | None:
    return float(np.percentile(values, percent, method="inverted_cdf")) if values else None


def _delays(trials: Sequence[Trial], limits: Limits) -> Iterator[Agreement]:
    errors_ms, words, agreed = [], 0, 0
    for trial in trials:
        words += len(trial.verdicts.keys() | trial.truth.words.keys())
        for key, verdict in trial.verdicts.items():
            word = trial.truth.words.get(key)
            shown_s = word.delay_s if word else None
            final_s = trial.truth.final_s.get(key) if word else None
            pairs = (
                (shown_s, verdict.first_s),
                (shown_s, verdict.settled_s),
                (final_s, verdict.final_s),
            )
            errors_ms += [abs(a - b) * 1000 for a, b in pairs if a is not None and b is not None]
            agreed += all((a is None) == (b is None) for a, b in pairs)
    yield agreement("words", "Words judged as planted", "words", words, agreed)
    for name, percent, limit_ms in (("median", 50, limits.median_ms), ("p99", 99, limits.p99_ms)):
        title = f"Error in a word's delay, {name}"
        yield agreement(f"delay_error_{name}", title, "ms", 0, rank(errors_ms, percent), limit_ms)


def _schedule(trial: Trial, duration_s: float) -> Iterator[Agreement]:
    """As the endpoint saw it, so the harness's own account of its lateness is not relied on."""
    late_ms = [(word.end_s, word.audio_late_s * 1000) for word in trial.truth.words.values()]
    all_ms = [ms for _, ms in late_ms]
    early = sum(ms < _EARLIEST_MS for ms in all_ms)
    yield agreement("audio_early", "Words whose audio came early", "words", 0, early)
    title = "Audio behind schedule, median"
    yield agreement("audio_late", title, "ms", 0, rank(all_ms, 50), _AUDIO_MEDIAN_MS)
    span_s = min(60, duration_s / 3)
    first = [ms for end_s, ms in late_ms if end_s <= span_s]
    last = [ms for end_s, ms in late_ms if end_s > duration_s - span_s]
    slip_ms = median(last) - median(first) if first and last else None
    title = f"The same, last {span_s:.0f} s less first"
    yield agreement("audio_slip", title, "ms", 0, slip_ms, _SLIP_MS)


def _drifts(trial: Trial, duration_s: float) -> Iterator[Agreement]:
    planted, measured = trial.behaviour, trial.row["drift"]
    # The frame wait scatters each delay over 20 ms, which a short run cannot average out.
    tolerance = _DRIFT_MS_PER_MIN * max(_DRIFT_OVER_S / duration_s, 1)
    delay = planted.drift * 1000, measured["latency_ms_per_min"]
    yield agreement("delay_drift", "Delay drift", "ms/min", *delay, tolerance)
    stamps = planted.timestamp_drift * 1000, measured["timestamp_ms_per_min"]
    yield agreement("timestamp_drift", "Timestamp drift", "ms/min", *stamps, _DRIFT_MS_PER_MIN)


def _counts(trials: Sequence[Trial], limits: Limits) -> Iterator[Agreement]:
    def pooled(shares: Sequence[float | None], wholes: Sequence[int]) -> float | None:
        if None in shares or not sum(wholes):
            return None
        return sum((a or 0) * b for a, b in zip(shares, wholes, strict=True)) / sum(wholes)

    said = [len(trial.verdicts) for trial in trials]
    shown = [len(trial.truth.final_s) for trial in trials]
    delays_s = [word.delay_s for trial in trials for word in trial.truth.words.values()]
    erased = sum(trial.truth.erased_words for trial in trials)
    words = max(sum(said), 1)

    wer = pooled([trial.row["accuracy"]["wer"] for trial in trials], said)
    yield agreement("wer", "Word error rate", "share", 1 - len(delays_s) / words, wer)
    erasure = pooled([trial.row["stability"]["erasure"] for trial in trials], shown)
    yield agreement("erasure", "Erasure", "ratio", erased / max(sum(shown), 1), erasure)
    for within in trials[0].row["on_time"]:
        on_time = sum(delay_s <= float(within) for delay_s in delays_s)
        # A word sent within the allowed error of the threshold may fall on either side of it.
        unsure = sum(abs(delay_s - float(within)) * 1000 <= limits.p99_ms for delay_s in delays_s)
        measured = pooled([trial.row["on_time"][within] for trial in trials], said)
        title = f"On time within {within} s"
        yield agreement(
            f"on_time_{within}", title, "share", on_time / words, measured, unsure / words
        )


def _stall(trial: Trial) -> Agreement:
    start_s = trial.behaviour.stall_at
    end_s = start_s + trial.behaviour.stall
    spoken = sum(start_s <= word.end_s < end_s for word in trial.truth.words.values())
    charged = sum(
        start_s <= word.end_s < end_s and (word.end_s + measured_s - end_s) * 1000 >= _EARLIEST_MS
        for word, measured_s in trial.timed()
    )
    title = f"Words charged for a {trial.behaviour.stall:g} s stall"
    return agreement("stall", title, "words", spoken, charged)

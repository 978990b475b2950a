"""The figures of one run that a history follows, each with how sure it is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import variance

import numpy as np

from captionbench.harness.scoring.caveats import unwatched
from captionbench.harness.scoring.declared import COMPARED, FIGURES, unit_of
from captionbench.harness.scoring.differences.paired import Side, interval_of, resampled, student
from captionbench.harness.scoring.differences.steps import RunFigure
from captionbench.harness.scoring.row_paths import figures
from captionbench.harness.scoring.scorers.accuracy import LEADING_WER
from captionbench.harness.scoring.summary import Row

_OF_THE_SOUND = {"uncaptioned_speech.share": "Uncaptioned", "misfit.share": "Misfit"}
FOLLOWED = [
    *COMPARED,
    *(
        replace(f, label=_OF_THE_SOUND[f.path], better="lower")
        for f in FIGURES
        if f.path in _OF_THE_SOUND
    ),
]
LEAST_WINDOWS = 6

_FRAME_VARIANCE = 10.0**2  # two runs of one endpoint may differ by a frame of 20 ms in every word
# How many things a rate is of, by its group. Other groups have a `total`.
_COUNTS = {
    "on_time": "timed_words",
    "accuracy": "accuracy.reference_words",
    "stability": "stability.shown_words",
    "end_of_turn": "end_of_turn.signals",
    "speakers": "speakers.words",
    "screen": "screen.words",
    "hallucination": "hallucination.silence_s",
    "uncaptioned_speech": "uncaptioned_speech.speech_s",
    "misfit": "misfit.examined_s",
}


def estimates(row: Row, clips: Side, seed: int) -> dict[str, RunFigure]:
    """By path. The intervals come from the `clips`, or with none, from the row's windows."""
    values = figures(row)
    found = {
        each.path: value
        for each in FOLLOWED
        if (value := values.get(each.path)) is not None and not unwatched(each.path, row)
    }
    drawn = resampled(clips, seed, list(found))
    windows = [figures(window) for window in row.get("windows", ()) if window["valid"]]
    estimated = {}
    for path, value in found.items():
        is_delay = unit_of(path) == "ms"
        if path in drawn:
            shifts, count = drawn[path]
            draws = value + shifts
            estimated[path] = RunFigure(
                value, interval_of(draws, count), _FRAME_VARIANCE * is_delay, draws, count - 1
            )
        else:
            least = _FRAME_VARIANCE if is_delay else _of_counting(path, value, values)
            estimated[path] = _by_windows(path, value, least, windows)
    return estimated


def _of_counting(path: str, rate: float, values: Mapping[str, float | None]) -> float:
    """The variance of a rate if each thing went wrong by itself, and at least one might."""
    group = path.partition(".")[0]
    count = values.get(_COUNTS.get(group, f"{group}.total")) or 1
    if path.endswith("_per_min"):
        count /= 60
    rare = min(rate, abs(1 - rate)) if unit_of(path) == "share" else rate
    return max(rare, 1 / count) / count


def _by_windows(
    path: str, value: float, least: float, windows: Sequence[Mapping[str, float | None]]
) -> RunFigure:
    # A window has only one error rate, which varies as the others do.
    own = "accuracy.wer" if path == LEADING_WER else path
    seen = [each for window in windows if (each := window.get(own)) is not None]
    if len(seen) < LEAST_WINDOWS:
        return RunFigure(value, None, least)
    # Neighbours are alike when the load wanders, so they are taken together.
    means = [float(part.mean()) for part in np.array_split(np.array(seen), LEAST_WINDOWS)]
    spread = variance(means) / LEAST_WINDOWS
    margin = student(LEAST_WINDOWS - 1) * spread**0.5
    low, high = value - margin, value + margin
    if unit_of(path) != "ms":
        low = max(low, 0)
    if unit_of(path) == "share" and not path.startswith("accuracy."):
        high = min(high, 1)
    return RunFigure(value, (low, high), max(spread, least))

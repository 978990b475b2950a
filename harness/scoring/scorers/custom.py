"""Users' own scorers: one function each, registered under an entry point."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.figures import Figure, Figures
from captionbench.harness.scoring.metric import gauge
from captionbench.harness.scoring.scorers.counts import WHOLE, Metrics, Score, Total, share
from captionbench.harness.scoring.verdicts import Captioned

GROUP = "captionbench.scorers"

# By name: a number, averaged over clips, or a part and a whole, each summed before dividing.
OwnScorer = Callable[[Captioned], Mapping[str, float | tuple[float, float]] | None]

_LONGEST_ERROR = 200
_MOST_SERIES = 50  # of one scorer, so that Prometheus's labels stay bounded


@cache
def installed() -> dict[str, EntryPoint]:
    return {point.name: point for point in sorted(entry_points(group=GROUP), key=lambda p: p.name)}


@cache
def _loaded(point: EntryPoint) -> OwnScorer:
    function: OwnScorer = point.load()
    return function


def score(clip: Captioned, settings: ScoringSettings) -> Score | None:
    if not installed():
        return None
    counts: Counter[Any] = Counter()
    errors = {}
    for name, point in installed().items():
        try:
            for figure, value in (_loaded(point)(clip) or {}).items():
                part, whole = value if isinstance(value, tuple) else (value, 1)
                counts["part", (name, str(figure))] += round(float(part) * WHOLE)
                counts["whole", (name, str(figure))] += round(float(whole) * WHOLE)
        except Exception as error:  # Someone else's code must not cost a run its other figures.
            counts["failed", name] = 1
            errors[name] = (
                f"{clip.reference.id}: {type(error).__name__}: {error}"[:_LONGEST_ERROR],
            )
    return Score(counts, peaks=errors)


def figures(total: Total) -> Figures:
    """A scorer that failed on any clip has no figures, since they would cover only the rest."""
    found: dict[str, Figures] = {name: {} for name in installed()}
    failed = total.grouped("failed")
    for (name, figure), whole in total.grouped("whole").items():
        value = share(total.counts["part", (name, figure)], whole)
        found[name][figure] = None if name in failed else value
    for name, clips in failed.items():
        found[name] |= {"failed_clips": clips, "error": total.peaks[name][0]}
    return found


FIGURES = (Figure("*.*", None, "A figure of your own scorer, by the scorer's name and its own"),)


def _numbers(total: Total) -> dict[tuple[str, str], float | None]:
    return {
        (scorer, name): found[name]
        for scorer, found in figures(total).items()
        for name in sorted(name for name in found if not isinstance(found[name], str))[
            :_MOST_SERIES
        ]
    }


METRICS: Metrics = {
    gauge("custom_score", "A figure of your own scorer.", "scorer", "figure"): _numbers
}

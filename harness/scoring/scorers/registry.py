"""Every scorer. A new one is a file in this package, and a line here."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pkgutil import resolve_name
from typing import Protocol

from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.figures import Figure, Figures
from captionbench.harness.scoring.markup.resolving import resolved
from captionbench.harness.scoring.scorers.counts import Metrics, Score, Scores, Total
from captionbench.harness.scoring.verdicts import Captioned

# The key of its group in a row, and its module or an object in it.
_HOMES = {
    "accuracy": "accuracy",
    "critical": "critical",
    "end_of_turn": "turns",
    "terms": "terms",
    "vocabulary": "vocabulary",
    "keyword": "commands:KEYWORD",
    "intent": "commands:INTENT",
    "sounds": "sounds",
    "speakers": "speakers",
    "hallucination": "hallucination",
    "reading_speed": "reading_speed",
    "screen": "screen",
    "reported": "reported",
    "custom": "custom",
}
_OF_LABELS = ("keyword", "intent", "sounds", "reported")
OF_THE_SCREEN = ("reading_speed", "screen")  # these need no transcript
_OF_A_SHOWING = (*OF_THE_SCREEN, "end_of_turn")


class Scorer(Protocol):
    FIGURES: Sequence[Figure]  # every number that `figures` gives
    METRICS: Metrics

    def score(self, clip: Captioned, settings: ScoringSettings) -> Score | None: ...

    def figures(self, total: Total) -> Figures: ...


SCORERS: Mapping[str, Scorer] = {
    name: resolve_name(f"{__package__}.{home}") for name, home in _HOMES.items()
}


def score_clip(clip: Captioned, settings: ScoringSettings) -> Scores:
    clip, scores = resolved(clip, settings.literal), {}
    for name, score_of in _fitting(clip.reference.has_text, clip.showing is not None):
        if (score := score_of(clip, settings)) is not None:
            scores[name] = score
    return scores


@cache
def _fitting(
    has_text: bool, is_shown: bool
) -> list[tuple[str, Callable[[Captioned, ScoringSettings], Score | None]]]:
    return [
        (name, scorer.score)
        for name, scorer in SCORERS.items()
        if (has_text or name in _OF_LABELS) and (is_shown or name not in _OF_A_SHOWING)
    ]


def clip_detail(scores: Scores) -> dict[str, Figures]:
    """One clip's figures, with the words and values behind them, as JSON would hold them."""
    return {
        name: figures_of(name, score) | (score.detail() if score.detail else {})
        for name, score in scores.items()
    }


def figures_of(name: str, score: Score) -> Figures:
    """What the scorer `name` makes of one score alone."""
    total = Total()
    total.add(score)
    return SCORERS[name].figures(total)


class Tally:
    """The sum of clips' scores."""

    def __init__(self) -> None:
        self._totals: defaultdict[str, Total] = defaultdict(Total)

    def add(self, scores: Scores) -> None:
        for name, score in scores.items():
            self._totals[name].add(score)

    def merge(self, other: "Tally") -> None:
        for name, total in other._totals.items():
            self._totals[name].merge(total)

    def total(self, name: str) -> Total:
        """One scorer's counts so far."""
        return self._totals[name]

    def figures(self) -> Figures:
        """Every scorer's keys, with null or 0 where nothing was measured."""
        return {name: scorer.figures(self._totals[name]) for name, scorer in SCORERS.items()}

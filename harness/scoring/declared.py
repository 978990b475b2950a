"""Every figure of a row, gathered from where each is declared."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from captionbench.harness.scoring.figures import Figure, Unit, within
from captionbench.harness.scoring.rows import (
    drift,
    health,
    incidents,
    sound,
    table,
    tally,
    timing,
    word_times,
)
from captionbench.harness.scoring.scorers.registry import SCORERS

FIGURES = (
    *timing.FIGURES,
    *(figure for name, scorer in SCORERS.items() for figure in within(name, scorer.FIGURES)),
    *sound.FIGURES,
    *word_times.FIGURES,
    *drift.FIGURES,
    *tally.FIGURES,
    *health.FIGURES,
    *incidents.FIGURES,
    *table.FIGURES,
)
HEADLINES = [figure for figure in FIGURES if figure.headline]
COMPARED = [figure for figure in FIGURES if figure.label and figure.better]

_SHARE_NAME = re.compile(r"[._](wer|cer|recall|accuracy|share|attribution)(_spoken|_macro)?$")


def declaration(path: str, among: Sequence[Figure] = FIGURES) -> Figure | None:
    """One that spells the path out stands before one with a `*`."""
    matching = (figure for figure in among if _pattern(figure.path, figure.names).fullmatch(path))
    return min(matching, key=lambda figure: "*" in figure.path, default=None)


def rests_on_timing(path: str) -> bool:
    figure = declaration(path)
    return bool(figure and figure.rests_on_timing) or unit_of(path) in ("ms", "ms/min")


@lru_cache(maxsize=2**12)
def unit_of(path: str) -> Unit:
    figure = declaration(path)
    return (figure and figure.unit) or _unit_in_name(path)


@cache
def _pattern(path: str, names: str) -> re.Pattern[str]:
    return re.compile(f"(?:{names or '.+'})".join(map(re.escape, path.split("*"))), re.DOTALL)


def _unit_in_name(path: str) -> Unit:
    """For the figures that a user's scorer or an endpoint names."""
    if path.endswith((".count", ".missed")):
        return "number"
    if path.endswith("_ms_per_min"):
        return "ms/min"
    if "_ms." in f"{path}.":
        return "ms"
    if path.endswith("_s"):
        return "s"
    return "share" if _SHARE_NAME.search(path) else "number"

"""Ranks that the evidence supports: endpoints that do not clearly differ share one."""

from collections.abc import Callable, Sequence
from itertools import combinations

from captionbench.harness.scoring.differences.paired import (
    Difference,
    Side,
    deciding_difference,
)
from captionbench.harness.scoring.row_paths import setting_of
from captionbench.harness.scoring.rows.timing import ON_TIME
from captionbench.harness.scoring.scorers.accuracy import LEADING_WER
from captionbench.harness.scoring.summary import Margin, Ranked, Row

RANKED_BY = (ON_TIME, LEADING_WER, "latency_ms.settled.p50", "latency_ms.final.p50")


def ranked_by(rows: Sequence[Row]) -> tuple[str, ...]:
    """Delays on different timelines do not compare."""
    return RANKED_BY if len({row["timeline"] for row in rows}) < 2 else (LEADING_WER,)


def _ranked(rows: Sequence[Row], sides: Sequence[Side], seed: int) -> list[Ranked]:
    """A rank is one more than the number of others that are clearly better.

    Between two, the first figure in which they clearly differ decides.
    """
    beaten = [0] * len(rows)
    against: list[dict[str, Margin]] = [{} for _ in rows]
    for one, other in combinations(range(len(rows)), 2):
        if decided := deciding_difference(sides[one], sides[other], seed, ranked_by(rows)):
            path, found = decided
            against[one][rows[other]["endpoint"]] = _margin(path, found)
            against[other][rows[one]["endpoint"]] = _margin(path, found.reversed())
            if lead := found.lead(path):
                beaten[other if lead > 0 else one] += 1
    return [
        Ranked(
            endpoint=row["endpoint"],
            condition=row["condition"],
            speech=row["speech"],
            rank=1 + count - min(beaten),
            against=margins,
        )
        for row, count, margins in zip(rows, beaten, against, strict=True)
    ]


def _margin(path: str, found: Difference) -> Margin:
    return Margin(
        figure=path,
        this=found.left,
        other=found.right,
        difference=found.difference,
        low=found.low,
        high=found.high,
    )


def ranking(rows: Sequence[Row], side_of: Callable[[Row], Side], seed: int) -> list[Ranked]:
    """Of endpoints that have a rival, within each condition and kind of speech."""
    rivals: dict[tuple[str, str], list[Row]] = {}
    for row in (row for row in rows if row["subset"] is None):
        rivals.setdefault(setting_of(row), []).append(row)
    return [
        each
        for group in rivals.values()
        if len(group) > 1
        for each in _ranked(group, list(map(side_of, group)), seed)
    ]

"""Ranks that the evidence supports: endpoints that do not clearly differ share one."""

from collections.abc import Sequence
from itertools import combinations

from captionbench.harness.scoring.differences.paired import PairedClips, Side, first_clear_lead
from captionbench.harness.scoring.row_paths import setting_of
from captionbench.harness.scoring.rows.timing import ON_TIME
from captionbench.harness.scoring.scorers.accuracy import LEADING_WER
from captionbench.harness.scoring.summary import Ranked, Row

RANKED_BY = (ON_TIME, LEADING_WER, "latency_ms.settled.p50", "latency_ms.final.p50")


def ranked_by(rows: Sequence[Row]) -> tuple[str, ...]:
    """Delays on different timelines do not compare."""
    return RANKED_BY if len({row["timeline"] for row in rows}) < 2 else (LEADING_WER,)


def ranks(sides: Sequence[Side], seed: int, by: tuple[str, ...] = RANKED_BY) -> list[int]:
    """One more than the number of others that are clearly better.

    Between two, the first figure in which they clearly differ decides.
    """
    beaten = [0] * len(sides)
    for one, other in combinations(range(len(sides)), 2):
        if lead := first_clear_lead(sides[one], sides[other], seed, by):
            beaten[other if lead > 0 else one] += 1
    return [1 + count - min(beaten) for count in beaten]


def ranking(rows: Sequence[Row], clips: PairedClips, seed: int) -> list[Ranked]:
    """Of a run's endpoints, within each condition and kind of speech."""
    rivals: dict[tuple[str, str], list[Row]] = {}
    for row in (row for row in rows if row["subset"] is None):
        rivals.setdefault(setting_of(row), []).append(row)
    return [
        Ranked(
            endpoint=row["endpoint"], condition=row["condition"], speech=row["speech"], rank=rank
        )
        for group in rivals.values()
        if len(group) > 1
        for row, rank in zip(
            group, ranks(list(map(clips.side, group)), seed, ranked_by(group)), strict=True
        )
    ]

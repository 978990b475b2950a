"""The order in which endpoints are listed, and what their ranks mean."""

from dataclasses import replace

from captionbench.harness.run.info import CLEAN
from captionbench.harness.scoring.declared import declaration
from captionbench.harness.scoring.differences.paired import LEAST_CLIPS
from captionbench.harness.scoring.differences.ranking import RANKED_BY
from captionbench.harness.scoring.row_paths import figures, has_transcript, identity, overall_rows
from captionbench.harness.scoring.summary import Ranked, Row, Summary
from captionbench.sinks.wording.table import Table


def with_how_ranked(ranking: Table) -> Table:
    is_timed = "On time" in ranking.header
    by = "on-time share, then spoken WER, delay and final delay" if is_timed else "spoken WER"
    note = (
        f"Ranked by {by}. Endpoints that do not clearly differ share a rank, "
        f"and under {LEAST_CLIPS} clips no difference is clear."
    )
    return replace(ranking, note=note)


def place_of(row: Row, summary: Summary) -> Ranked | None:
    named = identity(row).items()
    return next((each for each in summary["ranking"] if named <= each.items()), None)


def rank_of(row: Row, summary: Summary) -> int | None:
    place = place_of(row, summary)
    return place["rank"] if place else None


def leading_rows(summary: Summary) -> list[Row]:
    """Each endpoint on clean audio, the best first."""
    rows = in_order(summary)
    return [row for row in rows if row["condition"] == CLEAN] or rows


def in_order(summary: Summary) -> list[Row]:
    """By condition and rank. Endpoints that cannot be ranked keep the order in which they came."""
    rows = overall_rows(summary)
    conditions = list(dict.fromkeys(row["condition"] for row in rows))

    def place(row: Row) -> tuple[object, ...]:
        merit = (
            (rank_of(row, summary) or 0, standing(row))
            if summary["valid"] and has_transcript(row)
            else ()
        )
        return conditions.index(row["condition"]), row["speech"], merit

    return sorted(rows, key=place)


def standing(row: Row) -> tuple[float, ...]:
    """Orders those that share a rank, by the same figures. Lower is better."""
    values = figures(row)
    return tuple(_badness(path, values.get(path)) for path in RANKED_BY)


def _badness(path: str, value: float | None) -> float:
    figure = declaration(path)
    if value is None or figure is None:
        return float("inf")
    return -value if figure.better == "higher" else value

"""A comparison as tables, and as the files of a leaderboard."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from msgspec.structs import asdict

from captionbench.harness.plain_text import shortened
from captionbench.harness.run.folder import to_json
from captionbench.harness.scoring.declared import COMPARED
from captionbench.harness.scoring.row_paths import figures, has_transcript, setting_of
from captionbench.harness.scoring.scorers.accuracy import LEADING_WER
from captionbench.harness.scoring.summary import Row
from captionbench.sinks.comparison.findings_page import write_findings
from captionbench.sinks.comparison.model import Comparison, Contrast
from captionbench.sinks.html.chart import Chart, axis, chart, label, series
from captionbench.sinks.html.summary_charts import on_time_curve
from captionbench.sinks.wording import summary_tables
from captionbench.sinks.wording.difference_tables import difference_cells
from captionbench.sinks.wording.standings import HOW_RANKED
from captionbench.sinks.wording.table import Table

# In turn, since neighbours in rank lie close together.
_LABEL_SIDES = ("top center", "bottom center", "middle left", "middle right")


def ranking_table(comparison: Comparison) -> Table:
    name = summary_tables.namer([entry.row for entry in comparison.entries])
    if not has_transcript(comparison.entries[0].row):
        unranked = (
            (
                {"Run": entry.name, "Timing": "" if entry.valid else "not judged"}
                | name(entry.row),
                entry.row,
            )
            for entry in comparison.entries
        )
        return summary_tables.headline_table("Side by side, not ranked", unranked).without(
            "Endpoint"
        )
    rows = (
        ({"#": str(rank or "not judged")} | name(entry.row), entry.row)
        for rank, entry in comparison.ranking()
    )
    return replace(summary_tables.headline_table("Ranking", rows), note=HOW_RANKED)


def contrast_table(contrast: Contrast) -> Table:
    paired, row = contrast.paired, contrast.candidate.row
    rows = [
        (
            {"Figure": figure.label, "Verdict": contrast.verdict(figure.path)},
            difference_cells(
                figure.path,
                asdict(found),
                {"Baseline": "right", "This": "left"},
                valid=contrast.is_valid,
                heading="Change",  # short, so that a verdict stays on one line of 80 columns
            ),
        )
        for figure in COMPARED
        if (found := paired.figures.get(figure.path))
    ]
    clips = f"{paired.clips:,} clips" if has_transcript(row) else "no transcript"
    title = (
        f"{contrast.candidate.name} minus the baseline {contrast.baseline.name} "
        f"({row['condition']}, {row['speech']} speech, {clips})"
    )
    note = f"Delays are of the {paired.words:,} words that both had right." * bool(paired.words)
    if contrast.verdict("accuracy.wer") != contrast.verdict(LEADING_WER):
        note += " WER counts how numbers and the like are written, so go by spoken WER."
    return Table.of(title, rows, note.strip())


def write_leaderboard(comparison: Comparison, out: Path) -> list[Path]:
    stem = out / "leaderboard"
    stem.with_suffix(".json").write_bytes(to_json(comparison.as_json()))
    first = comparison.entries[0].row
    leading = [
        entry.row
        for _, entry in comparison.ranking()
        if entry.valid and setting_of(entry.row) == setting_of(first)
    ]
    pages = write_findings(
        stem,
        title="Leaderboard",
        headline=_headline(comparison),
        introduction="; ".join(
            f"{key}: {shortened(value, 40)}" for key, value in comparison.shared.items()
        ),
        charts=[*_delay_against_accuracy(leading), *on_time_curve(leading)],
        tables=[
            ranking_table(comparison),
            summary_tables.requirements(comparison.checks),
            *map(contrast_table, comparison.contrasts),
        ],
        notes=[*comparison.problems, *comparison.notes],
    )
    return [*pages, stem.with_suffix(".json")]


def _headline(comparison: Comparison) -> str:
    count = len({entry.name for entry in comparison.entries})
    if not has_transcript(comparison.entries[0].row):
        return f"{count} sets of captions, measured with no transcript"
    return f"{count} endpoints on the same audio"


def _delay_against_accuracy(rows: list[Row]) -> Iterator[Chart]:
    live = any(row["route"] != "batch" for row in rows)
    path = "latency_ms.settled.p50" if live else "reported.latency_ms.p50"
    points = [
        (row["endpoint"], delay_ms, found[LEADING_WER])
        for row in rows
        if (delay_ms := (found := figures(row))[path]) is not None and has_transcript(row)
    ]
    if not points:
        return
    traces = [
        series(
            number,
            name,
            [delay_ms / 1000],
            [wer],
            "markers+text",
            marker={"size": 13},
            text=[label(name)],
            textposition=_LABEL_SIDES[number % len(_LABEL_SIDES)],
            cliponaxis=False,
        )
        for number, (name, delay_ms, wer) in enumerate(points)
    ]
    delays_s, rates = [p[1] / 1000 for p in points], [p[2] or 0 for p in points]
    yield chart(
        "Delay against accuracy",
        f"Condition: {rows[0]['condition']}. Lower left is better; the table has the figures.",
        traces,
        axis(
            f"Median {'delay' if live else 'time per clip'} (s)",
            range=[min(0, *delays_s) * 1.2, max(0.1, *delays_s) * 1.2],
        ),
        axis("Spoken word error rate", tickformat=".1~%", range=[0, max(0.01, *rates) * 1.25]),
    )

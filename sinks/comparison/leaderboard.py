"""A comparison as tables, and as the files of a leaderboard."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from captionbench.harness.plain_text import shortened
from captionbench.harness.run.folder import file_name, to_json
from captionbench.harness.scoring.declared import COMPARED
from captionbench.harness.scoring.row_paths import figures, has_transcript, setting_of
from captionbench.harness.scoring.scorers.accuracy import LEADING_WER
from captionbench.harness.scoring.summary import Row
from captionbench.sinks.comparison.change_tables import change_tables
from captionbench.sinks.comparison.changes_section import changes_section
from captionbench.sinks.comparison.findings_page import write_findings
from captionbench.sinks.comparison.model import Comparison, Contender, Contrast
from captionbench.sinks.html.chart import Chart, axis, chart, label, series
from captionbench.sinks.html.links import NO_REPORT, link_to
from captionbench.sinks.html.page import Heading
from captionbench.sinks.html.page_audio import PageAudio
from captionbench.sinks.html.summary_charts import on_time_curve
from captionbench.sinks.wording import summary_tables
from captionbench.sinks.wording.difference_tables import difference_cells
from captionbench.sinks.wording.glossary import Glossary
from captionbench.sinks.wording.outcome import Rival, contest, failing_endpoints, gate_badges
from captionbench.sinks.wording.run_facts import date_in_words, tags_in_words
from captionbench.sinks.wording.standings import with_how_ranked
from captionbench.sinks.wording.table import Table

# In turn, since neighbours in rank lie close together.
_LABEL_SIDES = ("top center", "bottom center", "middle left", "middle right")


def ranking_table(comparison: Comparison, *, dated: bool = False) -> Table:
    """A terminal has no room for it to be `dated`."""
    namer = summary_tables.namer([entry.row for entry in comparison.entries])

    def name(entry: Contender) -> dict[str, str]:
        facts = {"Started (UTC)": date_in_words(entry.started), "Tags": tags_in_words(entry.tags)}
        return namer(entry.row) | (facts if dated else {})

    if not has_transcript(comparison.entries[0].row):
        unranked = (
            (
                {"Run": entry.name, "Timing": "" if entry.valid else "not judged"} | name(entry),
                entry.row,
            )
            for entry in comparison.entries
        )
        return summary_tables.headline_table("Side by side, not ranked", unranked).without(
            "Endpoint"
        )
    rows = (
        ({"#": str(rank or "not judged")} | name(entry), entry.row)
        for rank, entry in comparison.ranking()
    )
    return with_how_ranked(summary_tables.headline_table("Ranking", rows))


def contrast_table(contrast: Contrast) -> Table:
    paired, row = contrast.paired, contrast.candidate.row
    rows = [
        (
            {"Figure": figure.label, "Verdict": contrast.verdict(figure.path)},
            difference_cells(
                figure.path,
                found,
                {"Baseline": "right", "This": "left"},
                valid=contrast.is_valid,
            ),
        )
        for figure in COMPARED
        if (found := paired.figures.get(figure.path))
    ]
    clips = f"{paired.clips:,} clips" if has_transcript(row) else "no transcript"
    speech = f"{row['speech']} speech, " * _knows_speech(row)
    title = (
        f"{contrast.candidate.name} minus the baseline {contrast.baseline.name} "
        f"({row['condition']}, {speech}{clips})"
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
        entry
        for _, entry in comparison.ranking()
        if entry.valid and setting_of(entry.row) == setting_of(first)
    ]
    page = stem.with_suffix(".html")
    contenders = {each.name: each for each in comparison.entries}
    links = {
        name: link_to(_report(each, out), page, "leaderboard") for name, each in contenders.items()
    }
    rows = [entry.row for entry in leading]
    audio = PageAudio()
    sections = [changes_section(each, contrast_table(each), audio) for each in comparison.contrasts]
    pages = write_findings(
        stem,
        title="Leaderboard",
        heading=_heading(comparison, leading),
        glossary=Glossary(comparison.conditions, comparison.shared.get("normaliser", "")),
        charts=[*_delay_against_accuracy(rows, links), *on_time_curve(rows)],
        tables=[
            _linked(ranking_table(comparison, dated=True), links),
            summary_tables.requirements(comparison.checks),
        ],
        tables_above=2,
        notes=[*comparison.problems, *comparison.notes],
        template="leaderboard.html",
        tables_below=[
            table
            for each in comparison.contrasts
            for table in (contrast_table(each), *change_tables(each))
        ],
        sections=sections,
        audio=audio.urls,
    )
    return [*pages, stem.with_suffix(".json")]


def _knows_speech(row: Row) -> bool:
    """Of predictions from a file, "human" only means that nothing said otherwise."""
    return row["speech"] != "human" or row["route"] not in ("offline", "logged")


def _report(entry: Contender, out: Path) -> Path | None:
    if entry.write_report:
        return entry.write_report(out / "reports" / file_name(entry.name))
    return entry.report


def _linked(ranking: Table, links: dict[str, str]) -> Table:
    column = "Run" if "Run" in ranking.header else "Endpoint"
    own = [links.get(name, "") for name in ranking.column(column)]
    note = f"{ranking.note} {NO_REPORT * (not all(own))}".strip()
    return replace(ranking, links={column: own}, note=note)


def _heading(comparison: Comparison, leading: list[Contender]) -> Heading:
    rows = [entry.row for _, entry in comparison.ranking()]
    count = len({entry.name for entry in comparison.entries})
    headline, evidence = f"{count} endpoints on the same audio", ""
    rivals = [Rival(each.row, each.rank, each.against) for each in leading if each.rank]
    if not has_transcript(rows[0]):
        headline = f"{count} sets of captions, measured with no transcript"
    elif len(rivals) > 1:
        headline, evidence = contest(rivals, failing_endpoints(rows, comparison.checks))
    known = comparison.shared | ({} if any(map(_knows_speech, rows)) else {"speech source": ""})
    shared = (f"{key}: {shortened(value, 20)}" for key, value in known.items() if value)
    badges = gate_badges(rows, comparison.checks, sound=not comparison.problems)
    return Heading(headline, evidence, " · ".join(shared), list(badges))


def _delay_against_accuracy(rows: list[Row], links: dict[str, str]) -> Iterator[Chart]:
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
            customdata=[links[name]],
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

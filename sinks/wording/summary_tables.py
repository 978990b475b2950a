"""The tables that every report draws from a summary. An empty one is false."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from captionbench.harness.scoring.caveats import words_lost_elsewhere
from captionbench.harness.scoring.declared import (
    FIGURES,
    HEADLINES,
    declaration,
    rests_on_timing,
    unit_of,
)
from captionbench.harness.scoring.figures import DELAY_PARTS
from captionbench.harness.scoring.requirements import Check
from captionbench.harness.scoring.row_paths import figures, has_transcript, overall_rows, written
from captionbench.harness.scoring.scorers.accuracy import LEADING_WER
from captionbench.harness.scoring.scorers.registry import SCORERS
from captionbench.harness.scoring.summary import Row, Summary
from captionbench.sinks.wording.doubts import doubtful_stretches, passages
from captionbench.sinks.wording.found import spell_tables
from captionbench.sinks.wording.remarks import NOT_JUDGED
from captionbench.sinks.wording.scorecard import Written
from captionbench.sinks.wording.standings import in_order, rank_of, with_how_ranked
from captionbench.sinks.wording.table import Table

Cells = dict[str, str]
Named = Mapping[str, Any]  # a row, or anything else with its endpoint, condition and speech

_HEADLINE_MEANINGS = {figure.label: figure.words for figure in HEADLINES if figure.words}
_WER_COLUMN = next(figure.label for figure in HEADLINES if figure.path == LEADING_WER)
_OF_THE_SOUND = {
    "Found": ("found.share", "of the shown words, in the sound; the delays are of these"),
    "Uncaptioned": ("uncaptioned_speech.share", "of the speech"),
    "Misfit": ("misfit.share", "of the time, the captions were not of the sound"),
}
_DELAYS = {figure.path.rpartition(".")[0]: figure.until for figure in FIGURES if figure.until}


def namer(rows: Sequence[Named], at_least: Sequence[str] = ()) -> Callable[[Named], Cells]:
    """Gives the cells that tell a row from the others, or else those of `at_least`."""
    keys = [key for key in ("endpoint", "condition", "speech") if len({r[key] for r in rows}) > 1]
    return lambda row: {key.capitalize(): row[key] for key in keys or at_least}


def series_names(rows: Sequence[Named]) -> list[str]:
    name = namer(rows, ["endpoint"])
    return [", ".join(name(row).values()) for row in rows]


def headline_cells(row: Named) -> Cells:
    text, streams = Written(row), row["streams"]
    failed = f"{streams['failed']:,}/{streams['count']:,}" if streams["failed"] else ""
    cells = {figure.label: text[figure.path] for figure in HEADLINES}
    if not has_transcript(row):
        cells |= {label: text[path] for label, (path, _) in _OF_THE_SOUND.items()}
    return cells | {"Failed": failed}


def headline_table(title: str, rows: Iterable[tuple[Cells, Named]]) -> Table:
    """From each row's names, and the row."""
    named = list(rows)
    title += _label(row for _, row in named)
    table = Table.of(title, ((names, headline_cells(row) if row else {}) for names, row in named))
    meanings = {label: meaning for label, (_, meaning) in _OF_THE_SOUND.items()}
    if not all(has_transcript(row) for _, row in named):
        meanings |= {
            name: text.replace("right", "found") for name, text in _HEADLINE_MEANINGS.items()
        }
    meanings = _HEADLINE_MEANINGS | meanings | {"Failed": "the streams that ended on a failure"}
    meanings[_WER_COLUMN] = "; ".join([meanings[_WER_COLUMN], *_lost_words(named)])
    return replace(table, meanings=meanings)


def _lost_words(named: Iterable[tuple[Cells, Named]]) -> Iterator[str]:
    names_by_clause: dict[str, list[str]] = {}
    for names, row in named:
        name = " ".join(cell for column, cell in names.items() if cell and column != "#")
        for clause in words_lost_elsewhere(cast(Row, row)):
            names_by_clause.setdefault(clause, []).append(name)
    for clause, listed in names_by_clause.items():
        yield f"for {', '.join(listed)} it {clause}, as On time does"


def _label(rows: Iterable[Named]) -> str:
    """For the title of a table of figures. No run or comparison mixes these kinds of row."""
    first = next(filter(None, rows), {})
    if not has_transcript(first):
        return " (no transcript)"
    return " (timed by your client)" * (first.get("route") == "logged")


def overview(summary: Summary) -> Table:
    rows = in_order(summary)
    name = namer(rows, ["endpoint"])
    named = (({"#": str(rank_of(row, summary) or "")} | name(row), row) for row in rows)
    if not summary["valid"]:
        return headline_table("Results, not judged since the run is invalid", named)
    if not summary["ranking"]:
        return headline_table("Results", named)
    return with_how_ranked(headline_table("Endpoints, the best first", named))


def vocabulary(summary: Summary) -> Table:
    """Side by side, for an A/B run. It shows too when none of the terms was said."""
    rows = overall_rows(summary)
    name = namer(rows, ["endpoint"])
    columns = {"Recall": "recall", "Shown": "hits", "Said": "total", "Not said": "false_alarms"}
    cells = (
        (name(row), {column: Written(row)[f"vocabulary.{key}"] for column, key in columns.items()})
        for row in rows
        if row["vocabulary"]["false_alarms"] is not None
    )
    meanings = {"Not said": "times that a term was shown, and had not been said"}
    return replace(Table.of("Terms of the vocabulary", cells), meanings=meanings)


def details(summary: Summary) -> list[Table]:
    tables = (
        *spell_tables(summary),
        doubtful_stretches(summary),
        critical_failures(summary),
        critical_failures(summary, rewritten=True),
        critical_types(summary),
        error_kinds(summary),
        common_errors(summary),
        delays(summary),
        subsets(summary),
        *further_figures(summary),
    )
    return list(filter(None, tables))


def subsets(summary: Summary) -> Table:
    name = namer(summary["results"])

    def cells(row: Row) -> tuple[Cells, Cells]:
        text = Written(row)
        terms = {"Terms": text["terms.recall"]}
        numbers = {"Clips": text["clips.count"]} | headline_cells(row) | terms
        return name(row) | {"Subset": str(row["subset"])}, numbers

    note = "" if summary["valid"] else f"On time and delay are {NOT_JUDGED}."
    rows = (cells(row) for row in summary["results"] if row["subset"] is not None)
    return Table.of("By subset" + _label(summary["results"]), rows, note)


def requirements(checks: Sequence[Check]) -> Table:
    rows = (
        (
            {
                "Result": c.outcome,
                "Requirement": c.requirement,
                "In": c.subject,
            },
            {"Measured": c.finding},
        )
        for c in checks
    )
    return Table.of("Requirements", rows)


def delays(summary: Summary) -> Table:
    def cells(row: Row) -> Iterator[tuple[Cells, Cells]]:
        text = Written(row)
        for path, words in _DELAYS.items():
            if text.values[f"{path}.count"] or text.values[f"{path}.missed"]:
                yield {"Until": words}, {key: text[f"{path}.{key}"] for key in DELAY_PARTS}

    note = "Delays are of right words only, and the rest are missed. Read them beside on time."
    if not all(map(has_transcript, summary["results"])):
        note = "Delays are of the shown words that were found in the sound."
    title = ("Delay" if summary["valid"] else f"Delay, {NOT_JUDGED}") + _label(summary["results"])
    return _by_row(title, summary, cells, note)


def error_kinds(summary: Summary) -> Table:
    columns = {
        "Words": "reference_words",
        "Substituted": "substitutions",
        "Deleted": "deletions",
        "Inserted": "insertions",
        "WER": "wer",
        "WER as spoken": "wer_spoken",
        "Without passages": "wer_spoken_without_passages",
        "CER": "cer",
        "Case": "case_accuracy",
        "Punctuation": "punctuation_accuracy",
        "Longest drop": "longest_dropped.words",
    }

    def cells(row: Row) -> Iterator[tuple[Cells, Cells]]:
        text = Written(row)
        cells = {name: text[f"accuracy.{key}"] for name, key in columns.items()}
        if has_transcript(row):
            yield {}, cells if passages(row) else cells | {"Without passages": ""}

    return _by_row("Kinds of error", summary, cells, f"Normaliser: {summary['normaliser']}.")


def common_errors(summary: Summary) -> Table:
    def cells(row: Row) -> Iterator[tuple[Cells, Cells]]:
        for entry in row["accuracy"]["common_errors"]:
            said, shown = (entry[side] or "(nothing)" for side in ("reference", "shown"))
            yield {"Said": said, "Shown": shown}, {"Times": f"{entry['times']:,}"}

    counts = [row["accuracy"] for row in overall_rows(summary)]
    listed = sum(entry["times"] for each in counts for entry in each["common_errors"])
    total = sum(each["substitutions"] + each["deletions"] + each["insertions"] for each in counts)
    note = f"These account for {listed:,} of the {total:,} word errors." * (listed < total)
    return _by_row("Commonest errors", summary, cells, note)


def critical_types(summary: Summary) -> Table:
    def cells(row: Row) -> Iterator[tuple[Cells, Cells]]:
        for name, counts in row["critical"]["by_type"].items():
            views = {
                "Values": counts["total"],
                "Strict": counts["strict"],
                "Canonical": counts["canonical"],
            }
            if counts["total"]:
                yield {"Type": name}, {column: f"{count:,}" for column, count in views.items()}

    note = "Strict: as written in the reference. Canonical: that, or a harmless rewrite."
    return _by_row("Critical values right, by type", summary, cells, note)


def critical_failures(summary: Summary, *, rewritten: bool = False) -> Table:
    def cells(row: Row) -> Iterator[tuple[Cells, Cells]]:
        for entry in row["critical"]["rewritten" if rewritten else "failures"]:
            words = {"Clip": entry["clip"], "Type": entry["type"], "Said": entry["value"]}
            times = f"{entry['times']:,}" if entry["times"] > 1 else ""
            yield words | {"Shown": entry["shown"] or "(nothing)"}, {"Times": times}

    title = "Critical values rewritten (strict failures only)" if rewritten else "Critical failures"
    return _by_row(title, summary, cells)


def further_figures(summary: Summary) -> Iterator[Table]:
    """All that each further scorer found, and each list that it keeps."""
    rows: Sequence[Named] = overall_rows(summary)
    for group in (*SCORERS, "usage", "transport", "cost"):
        if group not in ("accuracy", "critical"):
            title = _in_words(group).capitalize()
            yield _by_row(title, summary, partial(_figure_cells, group, summary["valid"]))
            for key in (
                key for row in rows[:1] for key, v in row[group].items() if type(v) is list
            ):
                yield _by_row(f"{title}: {key}", summary, partial(_list_cells, group, key))


def _figure_cells(group: str, valid: bool, row: Named) -> Iterator[tuple[Cells, Cells]]:
    found = figures({group: row[group]})
    declared = {path: declaration(path) for path in found if any(found.values())}
    # In the order of their declarations, where one meaning may go on from the last.
    places = {path: FIGURES.index(each) if each else 0 for path, each in declared.items()}
    for path, figure in sorted(declared.items(), key=lambda item: places[item[0]]):
        if (value := found[path]) is not None and path.rpartition(".")[0] not in _DELAYS:
            name = ", ".join(map(_in_words, path.split(".")[1:]))
            is_judged = valid or not rests_on_timing(path)
            text = written(value, unit_of(path)) if is_judged else "not judged"
            meaning = figure.meaning.replace("`", "") if figure and "*" not in figure.path else ""
            yield {"Figure": name, "Meaning": meaning}, {"Value": text}


def _list_cells(group: str, key: str, row: Named) -> Iterator[tuple[Cells, Cells]]:
    for entry in row[group][key]:
        yield {_in_words(name).capitalize(): str(value or "") for name, value in entry.items()}, {}


def _in_words(key: str) -> str:
    """Without the unit, which the value shows."""
    return key.removesuffix("_ms").removesuffix("_s").replace("_", " ")


def _by_row(
    title: str,
    summary: Summary,
    cells: Callable[[Row], Iterator[tuple[Cells, Cells]]],
    note: str = "",
) -> Table:
    rows = overall_rows(summary)
    name = namer(rows)
    body = ((name(row) | words, numbers) for row in rows for words, numbers in cells(row))
    return Table.of(title, body, note)

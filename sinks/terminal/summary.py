"""The summary that is printed after a run. It is plain ASCII but for what users wrote."""

from collections.abc import Iterable, Sequence

from rich import box
from rich import table as rich_table
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.padding import Padding
from rich.text import Text

from captionbench.harness.plain_text import one_line
from captionbench.harness.scoring.requirements import Check, subject_of
from captionbench.harness.scoring.row_paths import figures, overall_rows
from captionbench.harness.scoring.summary import Row, Summary
from captionbench.sinks.wording import remarks, summary_tables
from captionbench.sinks.wording.difference_tables import stress_in_brief
from captionbench.sinks.wording.doubts import doubtful_stretches
from captionbench.sinks.wording.found import spell_tables
from captionbench.sinks.wording.incidents import incident_table, longest_incidents
from captionbench.sinks.wording.scorecard import extent, further_readings, readings
from captionbench.sinks.wording.standings import leading_rows, standing
from captionbench.sinks.wording.table import Table

_ROWS_IN_FULL = 3
_UNCAPTIONED = "uncaptioned_speech.share"
_LISTED_FAILURES = 8
_NOT_IN_SPELL_TABLES = ("outage", "stall", "harness_frozen")
_LISTED_ROWS = 48
_LESSER_COLUMNS = ("Flicker", "p95", "Words", "Final")
_COLOURS = {"PASS": "green", "FAIL": "red", "NOT JUDGED": "yellow"}
_FULL_LIST = "the JSON summary"


def print_summary(console: Console, summary: Summary, checks: Sequence[Check] = ()) -> None:
    rows = overall_rows(summary)
    _print_in_full(console, summary)
    if len(rows) > 1:
        print_table(console, summary_tables.overview(summary))
    for table in (*stress_in_brief(summary), summary_tables.vocabulary(summary)):
        print_table(console, table.first(_LISTED_ROWS, _FULL_LIST))
    print_table(console, summary_tables.subsets(summary).first(_LISTED_ROWS, _FULL_LIST))
    failures = summary_tables.critical_failures(summary).without("Type")
    print_table(console, failures.first(_LISTED_FAILURES, _FULL_LIST))
    incidents = longest_incidents(summary, _LISTED_FAILURES, _NOT_IN_SPELL_TABLES)
    print_table(console, incident_table(summary, incidents))
    for table in spell_tables(summary):
        print_table(console, table.first(_LISTED_FAILURES, _FULL_LIST))
    print_table(console, doubtful_stretches(summary).first(_LISTED_ROWS, _FULL_LIST))
    print_lines(console, remarks.notes(summary), "dim")
    print_lines(console, [remarks.validity(summary)], "green" if summary["valid"] else "bold red")
    print_lines(console, remarks.warnings(summary), "yellow")
    print_checks(console, checks)


def print_checks(console: Console, checks: Sequence[Check]) -> None:
    if checks:
        console.print()
    for check in checks:
        outcome = check.outcome, f"bold {_COLOURS[check.outcome]}"
        line = one_line(f"{check.requirement}: {check.finding} ({check.subject})")
        console.print(Text.assemble(outcome, " ", line), soft_wrap=True)


def print_lines(console: Console, lines: Iterable[str], style: str = "") -> None:
    """Each stays one line, for logs and for grep."""
    if text := "\n".join(map(one_line, lines)):
        console.print()
        console.print(Text(text, style), soft_wrap=True)


def print_table(console: Console, table: Table) -> None:
    if not table:
        return
    table = _fitted(table, console.width)
    drawn = rich_table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
    )
    for column, name in enumerate(table.header):
        number = table.is_number(column)
        justify: JustifyMethod = "right" if number else "left"
        drawn.add_column(Text(name), justify=justify, no_wrap=number, overflow="fold")
    for row in table.rows:
        # A figure's interval goes below it.
        cells = (c.replace(" (", "\n(") if table.is_number(at) else c for at, c in enumerate(row))
        drawn.add_row(*map(Text, cells))
    print_lines(console, [table.title], "bold")
    console.print(Padding.indent(drawn, 2))
    if table.footnote:
        console.print(Padding.indent(Text(table.footnote, "dim"), 2))


def _fitted(table: Table, width: int) -> Table:
    """Lesser figures give way before a name is broken over several lines."""
    for name in _LESSER_COLUMNS:
        columns = zip(table.header, *table.rows, strict=True)
        if sum(max(map(cell_len, cells)) + 2 for cells in columns) > width:
            table = table.without(name)
    return table


def _print_in_full(console: Console, summary: Summary) -> None:
    """Of many, the best is the choice, and the worst need looking into."""
    rows = [row for row in leading_rows(summary) if row["clips"]["count"]]
    if len(rows) > _ROWS_IN_FULL:
        print_lines(console, [f"In full: the best and the two worst of {len(rows)}."], "dim")
        # Channels, and the rows of an invalid run, have no rank and stand as they came.
        rows.sort(key=lambda row: (figures(row).get(_UNCAPTIONED) or 0, standing(row)))
        rows = [rows[0], *rows[-2:]]
    for row in rows:
        _print_row(console, row, summary)


def _print_row(console: Console, row: Row, summary: Summary) -> None:
    console.print()
    console.print(Text.assemble((one_line(subject_of(row)), "bold"), f" ({extent(row)})"))
    grid = rich_table.Table.grid(padding=(0, 2))
    grid.add_column(max_width=24, overflow="fold")
    grid.add_column(justify="right", style="bold cyan", no_wrap=True)
    grid.add_column(overflow="fold")
    for name, value, meaning, detail in (*readings(row, summary), *further_readings(row, summary)):
        said = Text.assemble(one_line(meaning), (f"\n{detail}" if detail else "", "dim"))
        grid.add_row(Text(one_line(name)), Text(value), said)
    console.print(Padding.indent(grid, 2))

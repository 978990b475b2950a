"""Printing a result, and why its exit status is not 0."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NoReturn

import typer

from captionbench.cli.console import messages, print_json, progress, results

if TYPE_CHECKING:
    from captionbench.api.search.bisection import SearchOutcome
    from captionbench.api.stored.result import Result
    from captionbench.harness.scoring.requirements import Check


def show_result(result: "Result", as_json: bool) -> None:
    from captionbench.sinks.terminal.summary import print_summary

    if as_json:
        print_json(result.summary)
        explain_status(result.problems, result.checks)
    else:
        print_summary(results, result.summary, result.checks)


def end_with(result: "Result", as_json: bool) -> NoReturn:
    """Of a command that has made a run folder."""
    show_result(result, as_json)
    progress(f"The run is in {result.folder}")
    raise typer.Exit(result.exit_status)


def end_with_curve(outcome: "SearchOutcome", as_json: bool) -> NoReturn:
    from captionbench.api.stored.report import varied_in
    from captionbench.sinks.comparison.curve_report import curve_table
    from captionbench.sinks.terminal.summary import print_table

    if as_json:
        print_json(outcome.curve)
    else:
        table = curve_table(outcome.curve, varied_in(outcome.curve).title)
        print_table(results, table.without("Run"))
        results.print(f"\n{outcome.curve.conclusion}")
    progress(f"The runs are in {outcome.folder}")
    raise typer.Exit(outcome.exit_status)


def explain_status(problems: Iterable[str], checks: Iterable["Check"]) -> None:
    """On standard error, for when standard output is JSON that nobody may read."""
    from captionbench.sinks.terminal.summary import print_checks, print_lines

    print_lines(messages, problems, "yellow")
    print_checks(messages, [check for check in checks if not check.passed])

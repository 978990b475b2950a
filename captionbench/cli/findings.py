"""Prints what `capacity` or `sweep` found."""

from typing import TYPE_CHECKING

import typer

from captionbench.cli.console import print_json, progress, results

if TYPE_CHECKING:
    from captionbench.api.search.bisection import SearchOutcome


def show_finding(finding: "SearchOutcome", as_json: bool) -> None:
    from captionbench.api.stored.report import varied_in
    from captionbench.sinks.comparison.curve_report import curve_table
    from captionbench.sinks.terminal.summary import print_table

    if as_json:
        print_json(finding.curve)
    else:
        table = curve_table(finding.curve, varied_in(finding.curve).title)
        print_table(results, table.without("Run"))
        results.print(f"\n{finding.curve.conclusion}")
    progress(f"The runs are in {finding.folder}")
    raise typer.Exit(finding.exit_status)

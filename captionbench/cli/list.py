from pathlib import Path
from typing import Annotated, Any

import typer

from captionbench.cli.console import print_line, results
from captionbench.cli.run_flags import flags_named, with_flags
from captionbench.harness.plain_text import printable


@with_flags(flags_named("track", "channel"))
def command(
    data: Annotated[
        str | None, typer.Option(metavar="PATH", help="Show what this dataset holds instead.")
    ] = None,
    audio_source: Annotated[
        str, typer.Option(metavar="SOURCE", help="For DeafBench: auto, human or synthetic.")
    ] = "auto",
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="If the dataset does not say.")
    ] = None,
    **sound: Any,
) -> None:
    """Show the endpoints, models, suites and kinds of stress, or what a dataset holds."""
    if data is None:
        _print_catalogue()
    else:
        _print_dataset(data, audio_source=audio_source, language=language, **sound)


def _print_catalogue() -> None:
    from rich.table import Table

    from captionbench.api.catalogue import catalogue

    for section in catalogue():
        table = Table(box=None, header_style="dim")
        for column in section.columns:
            table.add_column(column, overflow="fold")
        for row in section.rows:
            table.add_row(*map(printable, row))
        results.print(section.title, style="bold")
        results.print(table, "")


def _print_dataset(data: str, **options: Any) -> None:
    from captionbench.scenarios.datasets import list_contents
    from captionbench.scenarios.suites import names_a_suite, suite_folder

    path = suite_folder(data) if names_a_suite(data) else Path(data)
    contents = list_contents(path, **options)
    for clip in contents.clips:
        reference = clip.reference
        line = f"{reference.id}  {reference.duration_s or 0:.1f} s  {reference.text[:200]}"
        results.print(printable(line), no_wrap=True, overflow="ellipsis")
    results.print()
    for label, text in contents.overview():
        print_line(f"{label}: {text}")
    raise typer.Exit(2 if contents.problems else 0)

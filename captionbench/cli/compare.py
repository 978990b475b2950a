from pathlib import Path
from typing import Annotated, Any

import typer

from captionbench.cli.console import print_json, progress, results
from captionbench.cli.outcome import explain_status
from captionbench.cli.run_flags import AsJson, JunitFile, Texts
from captionbench.cli.score_flags import with_comparing_flags


@with_comparing_flags
def command(
    runs: Annotated[
        list[Path],
        typer.Argument(
            metavar="RUN_DIR...", help="The first is the baseline. With --references, files too."
        ),
    ],
    require: Annotated[
        Texts,
        typer.Option(metavar="EXPR", help='Exit 1 unless it holds: "wer <= baseline + 1%".'),
    ] = None,
    junit: JunitFile = None,
    normaliser: Annotated[
        str | None, typer.Option(metavar="NAME", help="Score every run under this one.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Write a leaderboard here. Default, from three runs: leaderboard."
        ),
    ] = None,
    as_json: AsJson = False,
    references: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Compare transcripts or caption files against these."),
    ] = None,
    **flags: Any,
) -> None:
    """Compare runs or files of the same clips: what got worse, a ranking, and gates."""
    from captionbench.api.stored.compare import compare
    from captionbench.api.stored.report import writing_into
    from captionbench.sinks.comparison import leaderboard
    from captionbench.sinks.comparison.change_tables import change_tables
    from captionbench.sinks.comparison.model import FEW_CONTRASTS
    from captionbench.sinks.terminal.summary import print_checks, print_lines, print_table

    found = compare(
        *runs,
        require=require or (),
        normaliser=normaliser,
        junit=junit,
        progress=progress,
        references=references,
        **flags,
    )
    if as_json:
        print_json(found.as_json())
        explain_status(found.problems, found.checks)
    else:
        print_table(results, leaderboard.ranking_table(found))
        # Of many, those of the first condition are gone into, if they are few.
        conditions = [each.candidate.row["condition"] for each in found.contrasts]
        for contrast, condition in zip(found.contrasts, conditions, strict=True):
            print_table(results, leaderboard.contrast_table(contrast))
            rivals = conditions.count(condition) if condition == conditions[0] else len(conditions)
            for table in change_tables(contrast) if rivals <= FEW_CONTRASTS else ():
                print_table(results, table)
        print_lines(results, [*found.notes, *found.problems], "yellow")
        print_checks(results, found.checks)
    if out or len(runs) > 2:
        with writing_into(out or Path("leaderboard")) as folder:
            progress(f"The leaderboard is in {leaderboard.write_leaderboard(found, folder)[0]}")
    elif not as_json and any(each.changes and each.changes.clips for each in found.contrasts):
        progress("For a page of what changed, add --out DIR")
    raise typer.Exit(found.exit_status)

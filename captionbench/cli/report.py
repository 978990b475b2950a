from pathlib import Path
from typing import Annotated, Any

import typer

from captionbench.cli.console import print_line, progress
from captionbench.cli.run_flags import Texts
from captionbench.cli.score_flags import with_rescoring_flags


@with_rescoring_flags
def command(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="RUN_DIR | REFERENCES PREDICTIONS",
            help="What `score` takes, a sweep, a capacity search, or a folder of runs.",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Default: the run's folder, or PREDICTIONS-report."),
    ] = None,
    require: Annotated[
        Texts, typer.Option(metavar="EXPR", help="Show these requirements, and not the run's own.")
    ] = None,
    every_stream: Annotated[
        bool,
        typer.Option("--every-stream", help="Go through all of a long soak, word by word."),
    ] = False,
    **flags: Any,
) -> None:
    """Write a run's reports again, or the history of a folder of runs."""
    from captionbench.api.stored.open import Rescoring
    from captionbench.api.stored.report import rebuild_reports
    from captionbench.harness.options import read_keywords

    written = rebuild_reports(
        *paths,
        out=out,
        rescoring=read_keywords(Rescoring, **flags),
        require=require or (),
        every_stream=every_stream,
        progress=progress,
    )
    for path in written:
        print_line(str(path))

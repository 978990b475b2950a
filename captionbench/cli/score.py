import atexit
import gc
from pathlib import Path
from typing import Annotated, Any

import typer

from captionbench.cli.console import progress
from captionbench.cli.outcome import show_result
from captionbench.cli.run_flags import AsJson, JunitFile, Texts
from captionbench.cli.score_flags import with_rescoring_flags


@with_rescoring_flags
def command(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="RUN_DIR... | REFERENCES PREDICTIONS",
            help="Run folders, merged if several; or references, then transcripts or captions.",
        ),
    ],
    require: Annotated[
        Texts, typer.Option(metavar="EXPR", help='Exit 1 unless it holds: "wer < 8%".')
    ] = None,
    junit: JunitFile = None,
    clips: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write each clip's figures and errors as JSON Lines."),
    ] = None,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Score a stored run again, or score transcripts or caption files against references."""
    from captionbench.harness.machine.child import collect_seldom

    collect_seldom()
    atexit.register(gc.freeze)  # nor is the search for cycles at exit worth its time
    from captionbench.api.stored.score import score

    given = {name: value for name, value in flags.items() if value is not None}
    result = score(
        *paths, require=require or (), junit=junit, clips=clips, report=progress, **given
    )
    show_result(result, as_json)
    raise typer.Exit(result.exit_status)

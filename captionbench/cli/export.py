from pathlib import Path
from typing import Annotated

import typer

from captionbench.cli.console import print_line, progress


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN_DIR")],
    key: Annotated[Path, typer.Option(metavar="FILE", help="A private key from `keygen`.")],
    attestation: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Any document to bind to the export, by its hash alone."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: export.json in the run folder.")
    ] = None,
) -> None:
    """Write a signed file of a run's aggregates, with no audio, transcript, path or URL."""
    from captionbench.api.stored.audit import export

    print_line(str(export(run, key, out, attestation)))
    progress(
        "It is plain JSON: read it before you send it. Its only words of yours are the labels."
    )

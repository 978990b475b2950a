from pathlib import Path
from typing import Annotated

import typer

from captionbench.cli.console import print_line, progress


def command(
    script: Annotated[
        Path, typer.Argument(help="A TOML file of voices and clips, or a references.jsonl.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="The dataset's folder; by default, beside the script.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="For sounds and ambience; by default the script's, or 42.")
    ] = None,
    voice: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="For references: a Piper voice. Speakers take turns."),
    ] = None,
) -> None:
    """Build a dataset from text: synthetic voices, ambience and sounds at known times."""
    from captionbench.api.data.scene import scene
    from captionbench.harness.plain_text import counted

    built = scene(script, out=out, seed=seed, voices=voice or (), progress=progress)
    state = "already built" if built.reused else "built"
    print_line(f"{built.folder}: {counted(built.clips, 'clip')}, {state}")

from pathlib import Path
from typing import Annotated, Any

import typer

from captionbench.cli.console import print_line, progress
from captionbench.cli.run_flags import flags_named, with_flags


@with_flags(flags_named("track", "channel"))
def command(
    out: Annotated[Path, typer.Option(help="A new folder, which gets a dataset per condition.")],
    scenario: Annotated[
        str | None, typer.Argument(help="A built-in suite or a scenario file.")
    ] = None,
    data: Annotated[list[str] | None, typer.Option(help="A dataset folder or manifest.")] = None,
    stress: Annotated[
        list[str] | None, typer.Option(help="Such as noise:street,snr=5; + chains them.")
    ] = None,
    clip: Annotated[list[str] | None, typer.Option(help="Only this clip.")] = None,
    subset: Annotated[list[str] | None, typer.Option(help="Only this subset.")] = None,
    language: Annotated[str | None, typer.Option(help="The speech's language code.")] = None,
    seed: Annotated[int | None, typer.Option(help="For random choices; 42 by default.")] = None,
    **sound: Any,
) -> None:
    """Write stressed audio, with its references and hashes, to hear it or to use it elsewhere."""
    from captionbench.api.data.render import render
    from captionbench.harness.plain_text import counted

    flags = {"data": data, "stress": stress, "clip": clip, "subset": subset, **sound}
    for made in render(scenario, out=out, progress=progress, language=language, seed=seed, **flags):
        line = f"{made.folder}: {counted(made.clips, 'clip')}, {made.condition}"
        print_line(line)

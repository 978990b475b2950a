from pathlib import Path
from typing import Annotated

import typer

from captionbench.cli.console import print_line


def command(
    data: Annotated[Path, typer.Argument(help="A dataset's folder or manifest.")],
    update: Annotated[
        bool, typer.Option("--update", help="Accept what changed since it was frozen.")
    ] = False,
) -> None:
    """Record the hash of every file in a dataset, so that a changed file is refused."""
    from captionbench.api.data.freeze import freeze

    frozen = freeze(data, update=update)
    for name in frozen.changed:
        print_line(f"accepted: {name}")
    print_line(f"{frozen.lock}: {frozen.files} files frozen")

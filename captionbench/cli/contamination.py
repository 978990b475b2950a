from pathlib import Path
from typing import Annotated

import typer

from captionbench.cli.console import print_json, print_line, results

_SHARED = {"id": "same id as", "text": "same text as", "passage": "its text is inside"}


def command(
    test: Annotated[Path, typer.Argument(help="The test set's folder or manifest.")],
    training: Annotated[list[Path], typer.Argument(help="Training manifests or folders.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Find test clips whose id or text is also in a training set. Exits 1 if there are any."""
    from captionbench.api.data.contamination import check_contamination

    found = check_contamination(test, *training)
    if as_json:
        print_json(found)
    else:
        for overlap in found.overlaps:
            line = f"{overlap.clip}: {_SHARED[overlap.shared]} {overlap.training}"
            print_line(line)
        results.print(
            f"{found.contaminated_clips:,} of {found.test_clips:,} test clips overlap with "
            f"{found.training_clips:,} training clips"
        )
    raise typer.Exit(1 if found.overlaps else 0)

"""Results go to standard output, and progress to standard error."""

import sys

from rich.console import Console
from rich.control import Control
from rich.progress_bar import ProgressBar

from captionbench.harness.plain_text import printable
from captionbench.harness.progress import PartDone

# No markup: file names and captions are text.
results = Console(markup=False, highlight=False, emoji=False)
messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress(step: str) -> None:
    if isinstance(step, PartDone) and messages.is_terminal and not messages.is_dumb_terminal:
        messages.control(Control.move_to_column(0))
        messages.print(ProgressBar(1, step.share, width=messages.width // 2), end="")
        messages.print(f" {step}", style="dim", end="" if step.share < 1 else "\n")
    else:
        messages.print(printable(step), style="dim")


def print_line(line: str, style: str | None = None) -> None:
    """It may hold names or captions, and is never wrapped."""
    results.print(printable(line), style=style, soft_wrap=True)


def print_json(value: object) -> None:
    from captionbench.harness.run.folder import to_json

    sys.stdout.buffer.write(to_json(value))

"""Measure what a viewer of live captions saw, and when."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

# Git on Windows checks the links out as text files; look beside this folder instead.
if not (Path(__file__).parent / "harness").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

if TYPE_CHECKING:
    from captionbench.api.running.job import run
    from captionbench.api.running.run_options import RunOptions
    from captionbench.api.stored.compare import compare
    from captionbench.api.stored.result import Result
    from captionbench.api.stored.score import score
    from captionbench.api.watching.job import watch
    from captionbench.harness.captions import Caption, CaptionWord
    from captionbench.harness.errors import CaptionbenchError
    from captionbench.harness.scoring.summary import Row, Summary
    from captionbench.harness.streamer import Streamer

__all__ = [
    "Caption",
    "CaptionWord",
    "CaptionbenchError",
    "Result",
    "Row",
    "RunOptions",
    "Streamer",
    "Summary",
    "compare",
    "run",
    "score",
    "watch",
]

# Imported on first use, so that `--help` and every child process start quickly.
_HOMES = {
    "Caption": "harness.captions",
    "CaptionWord": "harness.captions",
    "CaptionbenchError": "harness.errors",
    "Result": "api.stored.result",
    "Row": "harness.scoring.summary",
    "RunOptions": "api.running.run_options",
    "Streamer": "harness.streamer",
    "Summary": "harness.scoring.summary",
    "compare": "api.stored.compare",
    "run": "api.running.job",
    "score": "api.stored.score",
    "watch": "api.watching.job",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'captionbench' has no attribute {name!r}")
    return getattr(import_module(f"captionbench.{_HOMES[name]}"), name)

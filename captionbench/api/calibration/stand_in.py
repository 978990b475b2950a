"""A real run against a stand-in that serves from another process."""

import asyncio
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from captionbench.api.calibration.audio import write_dataset
from captionbench.api.running.job import run
from captionbench.api.stored.open import open_source
from captionbench.harness.clip import Clip
from captionbench.harness.machine.child import Child, leave_first_core
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.records import Record
from captionbench.harness.scoring.summary import Summary
from captionbench.harness.scoring.verdicts import ClipVerdict


@contextmanager
def play_to_stand_in(
    clips: list[Clip],
    serve: Callable[..., object],
    plant: object,
    options_for: Callable[[Any], dict[str, Any]],
) -> Iterator[tuple[Any, Iterator[Record], list[ClipVerdict], Summary]]:
    """Gives what was really sent, and the run's records, verdicts and summary.

    `serve(parent, plant)` sends its addresses, and returns what it sent once it is told to stop.
    """
    with tempfile.TemporaryDirectory(prefix="captionbench-") as scratch, asyncio.Runner() as runner:
        data, out = write_dataset(clips, Path(scratch, "data")), Path(scratch, "run")
        child = runner.run(Child.start("the planted endpoint", serve, plant, yielding=False))
        leave_first_core(child.pid)
        try:
            options = options_for(runner.run(child.receive()))
            result = run(data=data, continuous=True, out=out, audio=False, report=False, **options)
            if not result.summary["complete"]:
                raise KeyboardInterrupt
            child.send("stop")
            sent = runner.run(child.receive())
        finally:
            runner.run(child.close())
        verdicts: list[ClipVerdict] = []
        open_source(out).fold(verdicts.append)
        yield sent, RunFolder(out).records(), verdicts, result.summary

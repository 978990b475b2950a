from typing import Annotated, Any

import typer

from captionbench.cli.console import progress
from captionbench.cli.outcome import end_with_curve
from captionbench.cli.run_flags import UNATTENDED, AsJson, ScenarioArgument, with_run_flags


@with_run_flags(
    *("streams", "jobs", "stress", "batch", "junit", "no-audio", "monitor", "group-by", "window"),
    "no-transcript",
    *UNATTENDED,
)
def command(
    scenario: ScenarioArgument = None,
    fewest: Annotated[int, typer.Option("--from", help="The fewest streams to try.")] = 1,
    most: Annotated[int, typer.Option("--to", help="The most streams to try.")] = 1024,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Find the most streams at which a --require still holds.

    It doubles the streams and then bisects, holding each number for --duration (30s).
    """
    from captionbench.api.running.job import Job
    from captionbench.api.search.capacity import find_capacity

    end_with_curve(find_capacity(Job.read(scenario, flags, progress), fewest, most), as_json)

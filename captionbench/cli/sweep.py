from typing import Annotated, Any

import typer

from captionbench.cli.console import progress
from captionbench.cli.outcome import end_with_curve
from captionbench.cli.run_flags import UNATTENDED, AsJson, ScenarioArgument, with_run_flags


@with_run_flags("junit", "monitor", "max-audio-hours", "no-transcript", *UNATTENDED)
def command(
    scenario: ScenarioArgument = None,
    *,
    vary: Annotated[
        str, typer.Option(metavar="KEY=V,V,...", help="A setting of --stress, mildest value first.")
    ],
    refine: Annotated[int, typer.Option(min=0, help="Further runs, to bisect the break.")] = 2,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Vary one setting of a stress, and find where a --require stops holding.

    For example: --stress noise:street --vary snr=20,10,5,0 --require "wer < 20%"
    """
    from captionbench.api.running.job import Job
    from captionbench.api.search.sweep import sweep

    end_with_curve(sweep(Job.read(scenario, flags, progress), vary, refine), as_json)

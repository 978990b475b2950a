from typing import Any

from captionbench.cli.console import progress
from captionbench.cli.outcome import end_with
from captionbench.cli.run_flags import AsJson, ScenarioArgument, with_run_flags


@with_run_flags()
def command(
    scenario: ScenarioArgument = None,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Play speech to endpoints in real time, and score the captions.

    With no arguments, it plays the built-in demo to Whisper on this machine.
    """
    from captionbench.api.running.job import Job

    end_with(Job.read(scenario, flags, progress).run(), as_json)

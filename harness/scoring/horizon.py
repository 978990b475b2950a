"""The option that says how long after a word its caption may still come."""

from captionbench.harness.errors import InputError
from captionbench.harness.limits import HORIZON_S
from captionbench.harness.options import read_seconds
from captionbench.harness.run.info import ScoringSettings


def read_horizon(given: str | float | None, settings: ScoringSettings) -> float:
    """It must hold every limit of being on time, or those shares would be cut short."""
    if given is None:
        return settings.horizon_s
    seconds, least_s = read_seconds(given, "--horizon"), max(settings.on_time_s)
    if seconds != settings.horizon_s and not least_s <= seconds <= HORIZON_S:
        raise InputError(f"--horizon is {seconds:g} s, but it takes {least_s:g} to {HORIZON_S} s")
    return float(seconds)

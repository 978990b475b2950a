"""The options of a run that is left alone: --service, --disk-budget, --probe and --label."""

import math
import re
from pathlib import Path

from captionbench.api.running.scenario import Scenario
from captionbench.api.service.days import ServiceDays
from captionbench.harness.engine.plan import TAIL_S, Probing
from captionbench.harness.errors import InputError
from captionbench.harness.limits import LEAST_DISK_BUDGET_BYTES
from captionbench.harness.options import read_bytes, read_seconds
from captionbench.harness.progress import Progress
from captionbench.sinks.prometheus.metrics import ALL

_OUT, _DISK_BUDGET = "runs/service", "10GB"
_SHORTEST_PROBE_S = 2
_TAKEN_LABELS = {"job", "instance", "le", "quantile", "alertname", "alertstate", "severity"}


def service_of(
    scenario: Scenario, duration_s: float | None, progress: Progress
) -> ServiceDays | None:
    if not scenario.service:
        if scenario.disk_budget is not None:
            raise InputError("--disk-budget drops a service's old days; add --service")
        return None
    if scenario.max_audio_hours:
        raise InputError(
            "--max-audio-hours would count afresh at each restart of a service; use --probe"
        )
    given = _DISK_BUDGET if scenario.disk_budget is None else scenario.disk_budget
    if (budget_bytes := read_bytes(given, "--disk-budget")) < LEAST_DISK_BUDGET_BYTES:
        raise InputError(f"--disk-budget must be {LEAST_DISK_BUDGET_BYTES / 1e6:g}MB at least")
    return ServiceDays(Path(scenario.out or _OUT), budget_bytes, duration_s or math.inf, progress)


def probe_of(scenario: Scenario) -> Probing | None:
    if scenario.probe is None:
        return None
    length, slash, every = scenario.probe.partition("/")
    if not slash:
        raise InputError("--probe is a length and how often it comes; write it as 1m/10m")
    probe = Probing(read_seconds(length, "--probe"), read_seconds(every, "--probe"))
    if not _SHORTEST_PROBE_S <= probe.length_s < probe.every_s - TAIL_S:
        raise InputError(
            f"--probe must play for {_SHORTEST_PROBE_S} s at least, and leave over {TAIL_S:g} s "
            "for the last captions before the next, as 1m/10m does"
        )
    return probe


def check_labels(scenario: Scenario) -> None:
    taken = _TAKEN_LABELS | {label for metric in ALL for label in metric.labels}
    for name, value in scenario.label.items():
        if not re.fullmatch(r"(?!__)[A-Za-z_][A-Za-z0-9_]*", name) or value == "":
            raise InputError(
                f'--label "{name}": write NAME=VALUE, with a name of letters, digits and _'
            )
        if name in taken:
            raise InputError(f'--label "{name}": the metrics have that label; choose another name')

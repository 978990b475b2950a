"""From a scenario to the settings of the engine and of scoring."""

import math
from collections.abc import Sequence
from itertools import chain

from captionbench.api.running.endpoints import plan_endpoints, vocabularies
from captionbench.api.running.scenario import Scenario
from captionbench.api.running.unattended import check_labels, probe_of
from captionbench.harness import limits
from captionbench.harness.clip import Dataset
from captionbench.harness.engine.plan import Playback
from captionbench.harness.engine.turns import gap_s
from captionbench.harness.errors import InputError
from captionbench.harness.options import read_seconds
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.display.settings import with_screen
from captionbench.harness.scoring.found.waiting import HORIZON_S
from captionbench.harness.scoring.horizon import read_horizon
from captionbench.harness.scoring.rows.groups import known_fields
from captionbench.harness.scoring.text.normalisers import known_normaliser
from captionbench.scenarios.vocabulary import read_vocabulary

_STAGGER_S = 0.01  # between lanes, unless --ramp says otherwise
_WINDOWS_S = (10, 60, 300, 900, 3600)
_WINDOWS_WANTED = 48


def playback_of(scenario: Scenario, datasets: Sequence[Dataset]) -> Playback:
    lanes = scenario.jobs * scenario.streams
    if lanes > limits.STREAMS:
        raise InputError(f"{lanes:,} streams at once is over the limit of {limits.STREAMS:,}")
    check_labels(scenario)
    probe = probe_of(scenario)
    duration_s = duration_of(scenario)
    ramp_s = ramp_of(scenario, lanes)
    if duration_s is not None and ramp_s >= duration_s:
        raise InputError(f"the streams take {ramp_s:g} s to start; give a longer --duration")
    if scenario.batch and (scenario.service or probe):
        raise InputError("--batch sends each clip whole and once: drop --service and --probe")
    if scenario.batch and (duration_s or scenario.continuous):
        raise InputError("--batch sends each clip whole and once: drop --continuous and --duration")
    if scenario.batch and not scenario.transcript:
        raise InputError("--batch gives only accuracy, and --no-transcript none; drop one of them")
    # With no transcript, captions are awaited for as long as they can be found.
    usual = ScoringSettings() if scenario.transcript else ScoringSettings(horizon_s=HORIZON_S)
    continuous = scenario.continuous
    if continuous is None:
        continuous = not scenario.batch and all(dataset.continuous for dataset in datasets)
    return Playback(
        continuous,
        scenario.jobs,
        scenario.streams,
        duration_s,
        ramp_s,
        read_horizon(scenario.horizon, usual),
        scenario.batch,
        scenario.keep_messages,
        scenario.seed,
        probe,
    )


def ramp_of(scenario: Scenario, lanes: int) -> float:
    ramp_s = _STAGGER_S * (lanes - 1)
    if scenario.ramp is not None:
        ramp_s = read_seconds(scenario.ramp, "--ramp")
    if lanes == scenario.jobs:
        return ramp_s
    # A load is not reached until every stream has had its turn to connect.
    gaps_s = (gap_s(plan.connections_per_minute) for plan in plan_endpoints(scenario, "en"))
    return max(ramp_s, max(gaps_s) * (lanes - 1))


def duration_of(scenario: Scenario) -> float | None:
    if (given := scenario.duration) is None:
        return math.inf if scenario.service or scenario.probe else None
    return math.inf if str(given).lower() in ("forever", "inf") else _positive(given, "--duration")


def _positive(given: str | float, flag: str) -> float:
    seconds = read_seconds(given, flag)
    if not seconds:
        raise InputError(f"{flag} must be longer than 0")
    return seconds


def scoring_of(
    scenario: Scenario, datasets: Sequence[Dataset], playback: Playback
) -> ScoringSettings:
    references = [clip.reference for dataset in datasets for clip in dataset.clips]
    default = ScoringSettings()
    terms = chain(read_vocabulary(scenario.vocabulary), *vocabularies(scenario).values())
    settings = ScoringSettings(
        normaliser=known_normaliser(scenario.normaliser or default.normaliser),
        horizon_s=playback.horizon_s,
        stall_s=default.stall_s if scenario.stall is None else _positive(scenario.stall, "--stall"),
        window_s=_window_s(scenario.window, playback.duration_s),
        find_critical=scenario.find_critical,
        literal=scenario.literal,
        group_by=known_fields(scenario.group_by, references),
        keywords=scenario.keywords or {k: v for d in datasets for k, v in d.keywords.items()},
        intents=scenario.intents or {k: v for d in datasets for k, v in d.intents.items()},
        seed=scenario.seed,
        vocabulary=tuple(dict.fromkeys(terms)),
    )
    return with_screen(settings, scenario.screen, scenario.reading_speed)


def _window_s(given: str | float | None, duration_s: float | None) -> float | None:
    if given is not None:
        return max(_positive(given, "--window"), 1.0)
    if duration_s is None:
        return None
    fitting = (window_s for window_s in _WINDOWS_S if duration_s <= window_s * _WINDOWS_WANTED)
    return next(fitting, _WINDOWS_S[-1])

"""`captionbench capacity`: the most streams at which the requirements still hold."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec

from captionbench.api.running.endpoints import plan_endpoints
from captionbench.api.running.job import Job, new_folder_path
from captionbench.api.running.settings import ramp_of
from captionbench.api.search.bisection import Interrupted, Search, SearchOutcome, judge
from captionbench.api.stored.report import write_reports
from captionbench.harness import limits
from captionbench.harness.engine.plan import TAIL_S
from captionbench.harness.errors import InputError
from captionbench.harness.options import read_seconds
from captionbench.harness.plain_text import counted
from captionbench.harness.run.curve import Curve, CurvePoint
from captionbench.harness.scoring.row_paths import failed_streams

_HOLD_S = 30.0
_CLOSE_ENOUGH = 0.05
_MOST_STREAMS_REPORTED = 64  # but for the edge, since a large run is slow to read again


def find_capacity(job: Job, fewest: int, most: int) -> SearchOutcome:
    scenario = job.scenario
    if scenario.service or scenario.probe:
        raise InputError("`capacity` makes short runs; take service and probe out of the scenario")
    if not scenario.require:
        raise InputError('capacity needs a requirement, such as --require "on_time.2 >= 90%"')
    if not 1 <= fewest <= most <= limits.STREAMS:
        raise InputError(f"--from and --to must rise, between 1 and {limits.STREAMS:,}")
    if (
        len(plan_endpoints(scenario, "en")) > 1
        or scenario.batch
        or job.stresses
        or scenario.jobs > 1
    ):
        raise InputError("capacity takes one live endpoint, and no --stress or --jobs")
    folder = new_folder_path(scenario.out)
    search = Search(harshness=float)
    trials = _Trials(job, folder)
    interruption = None
    try:
        for streams in _streams_to_try(search, fewest, most):
            search.points.append(trials.point(streams))
    except Interrupted as error:
        interruption = str(error)

    holding, failing = search.edge()
    ours = bool(failing and failing.harness_limited)
    curve = Curve(
        kind="capacity",
        setting="streams",
        requirements=scenario.require,
        points=tuple(search.in_order()),
        last_holding=holding.value if holding else None,
        first_failing=failing.value if failing and not ours else None,
        conclusion=_conclusion(holding, failing, interruption),
    )
    for point in search.points if scenario.report else ():
        if point.value <= _MOST_STREAMS_REPORTED or point in (holding, failing):
            write_reports(folder / point.run)
    outcome = SearchOutcome(curve, folder, conclusive=not ours and not interruption)
    outcome.save(scenario.report)
    return outcome


def _streams_to_try(search: Search, fewest: int, most: int) -> Iterator[int]:
    """Double until it fails, then bisect."""
    streams = fewest
    yield streams
    while search.points[-1].holds and streams < most:
        streams = min(streams * 2, most)
        yield streams
    yield from map(int, search.values_to_narrow(_middle))


def _middle(holding: float, failing: float) -> float | None:
    return (holding + failing) // 2 if failing - holding > max(holding * _CLOSE_ENOUGH, 1) else None


class _Trials:
    def __init__(self, job: Job, folder: Path) -> None:
        self._job = job
        self._folder = folder
        self._hold_s = read_seconds(job.scenario.duration or _HOLD_S, "--duration")
        self._hours_left = job.scenario.max_audio_hours

    def point(self, streams: int) -> CurvePoint:
        scenario = self._job.scenario
        duration_s = self._hold_s + ramp_of(scenario, streams)
        self._spend(streams * (duration_s + TAIL_S) / 3600)
        trial = msgspec.structs.replace(
            scenario,
            streams=streams,
            duration=duration_s,
            # With a stream per clip, fewer than all would be open at any moment.
            continuous=scenario.continuous is not False,
            out=str(self._folder / f"streams-{streams}"),
            max_audio_hours=None,
            audio=False,
            report=False,
        )
        point = judge(streams, replace(self._job, scenario=trial).run(), None, scenario.require)
        if self._job.progress:
            found = "not judged" if point.harness_limited else "holds" if point.holds else "fails"
            self._job.progress(f"{counted(streams, 'stream')}: {found}")
        return point

    def _spend(self, hours: float) -> None:
        if self._hours_left is not None:
            self._hours_left -= hours
            if self._hours_left < 0:
                raise Interrupted("the next run would pass --max-audio-hours")


def _conclusion(
    holding: CurvePoint | None, failing: CurvePoint | None, interruption: str | None
) -> str:
    sentences = []
    if holding:
        sentences.append(f"The requirements hold at {counted(int(holding.value), 'stream')}.")
        sentences += holding.caveats
    if failing and failing.harness_limited:
        sentences.append(
            f"At {failing.value:,.0f} the harness was the limit, not the endpoint: the run was "
            "invalid. Add --processes, a --cluster or longer frames."
        )
    elif failing:
        lost = failed_streams(failing.rows)
        why = (
            f"the endpoint failed {counted(lost, 'stream')}" if lost else "the endpoint misses them"
        )
        sentences.append(f"At {failing.value:,.0f}, {why}.")
    elif not interruption:
        sentences.append("That is the most tried; raise --to to go on.")
    if interruption:
        sentences.append(f"The search is unfinished: {interruption}.")
    return " ".join(sentences)

"""`captionbench sweep`: vary one setting of a stress, and find where captions break."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from captionbench.api.running.job import Job, new_folder_path
from captionbench.api.search.bisection import Interrupted, Search, SearchOutcome, judge
from captionbench.harness.errors import InputError
from captionbench.harness.run.curve import Curve, CurvePoint
from captionbench.harness.scoring.row_paths import failed_streams
from captionbench.sinks.comparison.curve_report import Varied

_MOST_VALUES = 50


def sweep(job: Job, vary: str, refine: int) -> SearchOutcome:
    """`vary` is `KEY=V1,V2,...`, mildest first. `refine` further runs bisect the breaking point."""
    scenario = job.scenario
    if scenario.service or scenario.probe:
        raise InputError("`sweep` makes short runs; take service and probe out of the scenario")
    if len(job.stresses) != 1:
        raise InputError("sweep takes one --stress, whose setting it varies")
    setting, values = _read_values(job, vary)
    folder = new_folder_path(scenario.out)
    direction = 1 if values[0] < values[-1] else -1
    search = Search(harshness=lambda value: value * direction)
    interruption = None
    try:
        # One run for all the given values, so that they share one clean playing.
        search.points += _points(job, setting, values, folder / "values")
        narrowing = search.values_to_narrow(lambda low, high: _middle(job, setting, low, high))
        for step, value in enumerate(itertools.islice(narrowing, refine), start=1):
            if not scenario.require or _doubt(search.points):
                break
            search.points += _points(job, setting, [value], folder / f"refined-{step}")
    except Interrupted as error:
        interruption = str(error)

    doubt = interruption or _doubt(search.points)
    holding, failing = search.edge() if scenario.require and not doubt else (None, None)
    number = job.stresses[0].number(setting)
    curve = Curve(
        kind="sweep",
        setting=setting,
        requirements=scenario.require,
        points=tuple(search.in_order()),
        last_holding=holding.value if holding else None,
        first_failing=failing.value if failing else None,
        conclusion=f"No breaking point can be given: {doubt}."
        if doubt
        else _conclusion(Varied(number.name, number.unit), holding, failing, search.in_order()),
    )
    outcome = SearchOutcome(curve, folder, conclusive=not doubt)
    outcome.save(scenario.report)
    return outcome


def _read_values(job: Job, vary: str) -> tuple[str, list[float]]:
    setting, _, listed = (part.strip() for part in vary.partition("="))
    number = job.stresses[0].number(setting)
    try:
        values = [number.read(text.strip(), Path()) for text in listed.split(",") if text.strip()]
    except InputError as error:
        raise InputError(f"--vary: {setting} {error}") from error
    in_order = sorted(set(values)) in (values, values[::-1])
    if not 2 <= len(values) <= _MOST_VALUES or not in_order:
        raise InputError(
            f"--vary takes 2 to {_MOST_VALUES} values from mildest to harshest, as in snr=20,10,0"
        )
    return setting, values


def _middle(job: Job, setting: str, holding: float, failing: float) -> float | None:
    """The nearest to halfway that the setting takes: MP3, say, has only some bit rates."""
    halfway = round((holding + failing) / 2, 3)
    for value in (halfway, float(round(halfway))):
        try:
            job.stresses[0].with_setting(setting, value)
        except InputError:
            continue
        return value if min(holding, failing) < value < max(holding, failing) else None
    return None


def _points(job: Job, setting: str, values: Sequence[float], out: Path) -> list[CurvePoint]:
    stresses = [job.stresses[0].with_setting(setting, value) for value in values]
    names = tuple(stress.name for stress in stresses)
    scenario = msgspec.structs.replace(job.scenario, out=str(out), stress=names)
    result = replace(job, scenario=scenario, stresses=stresses).run()
    return [
        judge(value, result, name, scenario.require)
        for value, name in zip(values, names, strict=True)
    ]


def _doubt(points: Sequence[CurvePoint]) -> str | None:
    if any(point.harness_limited for point in points):
        return "a run was invalid, which is the harness's fault"
    if any(failed_streams(point.rows) for point in points):
        return "streams failed, so the figures show more than the stress"
    return None


def _conclusion(
    varied: Varied,
    holding: CurvePoint | None,
    failing: CurvePoint | None,
    points: Sequence[CurvePoint],
) -> str:
    if holding and failing:
        found = f"hold to {varied.at(holding.value)} and fail at {varied.at(failing.value)}"
    elif holding:
        found = f"hold all the way to {varied.at(holding.value)}"
    elif failing:
        found = f"already fail at {varied.at(failing.value)}"
    else:
        return "Add --require to find the value at which it stops holding."
    sentences = [f"{varied.name.capitalize()}: the requirements {found}."]
    if failing and any(point.holds for point in points[points.index(failing) :]):
        sentences.append("They hold again further on, so use more clips.")
    if holding and holding.caveats:
        sentences += [f"Take care at {varied.at(holding.value)}.", *holding.caveats]
    return " ".join(sentences)

"""The search that `capacity` and `sweep` share: where does a requirement stop holding?"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from captionbench.api.stored.report import write_reports
from captionbench.api.stored.result import Result
from captionbench.harness.run.curve import CURVE_FILE, Curve, CurvePoint
from captionbench.harness.run.folder import to_json
from captionbench.harness.scoring.requirements import check_rows, parse_requirements, small_print
from captionbench.harness.scoring.row_paths import failed_streams, overall_rows


class Interrupted(Exception):
    """The search cannot go on. What it has found still stands."""


@dataclass
class Search:
    """Points, of which a larger `harshness` is the harder on the endpoint."""

    harshness: Callable[[float], float]
    points: list[CurvePoint] = field(default_factory=list)

    def in_order(self) -> list[CurvePoint]:
        return sorted(self.points, key=lambda point: self.harshness(point.value))

    def edge(self) -> tuple[CurvePoint | None, CurvePoint | None]:
        """The mildest point that does not hold, and the point before it: (holding, failing)."""
        holding = None
        for point in self.in_order():
            if not point.holds:
                return holding, point
            holding = point
        return holding, None

    def values_to_narrow(self, middle: Callable[[float, float], float | None]) -> Iterator[float]:
        """Bisection. Add a point for each value; `middle` gives None once two are close enough."""
        while True:
            holding, failing = self.edge()
            value = middle(holding.value, failing.value) if holding and failing else None
            if value is None:
                return
            yield value


def judge(
    value: float, result: Result, condition: str | None, require: Iterable[str]
) -> CurvePoint:
    """A point holds only if the run is valid, no stream failed, and every requirement is met."""
    assert result.folder
    if not result.summary["complete"] and result.summary["valid"]:
        raise Interrupted("a run was stopped before its end")
    everything = overall_rows(result.summary)
    rows = [row for row in everything if condition in (None, row["condition"])]
    valid = bool(result.summary["valid"])
    # Survivors look fast, so a good percentile must not hide the streams that were lost.
    holds = valid and bool(rows) and not failed_streams(rows)
    doubts: dict[str, str] = {}
    if holds:
        conditions = [row["condition"] for row in everything]
        requirements = parse_requirements(require, rows[0], conditions)
        # A requirement for another condition, such as `clean: ...`, is judged there.
        holds = all(
            check.passed
            for each in requirements
            for check in check_rows(each, everything if each.condition else rows)
        )
        doubts = {
            each.text: found.removeprefix("; ")
            for each in requirements
            for row in filter(each.covers, rows)
            if (found := small_print(each, row, complete=True))
        }
    told = tuple(f'For "{text}": {doubt}.' for text, doubt in doubts.items())
    return CurvePoint(value, result.folder.name, holds, not valid, tuple(map(dict, rows)), told)


@dataclass(frozen=True)
class SearchOutcome:
    curve: Curve
    folder: Path
    conclusive: bool  # false if the harness was the limit, or the search was cut short

    @property
    def exit_status(self) -> int:
        if not self.conclusive:
            return 3
        return int(bool(self.curve.requirements) and self.curve.last_holding is None)

    def save(self, with_report: bool) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / CURVE_FILE).write_bytes(to_json(self.curve))
        if with_report and self.curve.points:
            write_reports(self.folder)

"""The report of a sweep or a capacity search: figures against the setting that was varied."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

from captionbench.harness.errors import InputError
from captionbench.harness.run.curve import Curve, CurvePoint
from captionbench.harness.run.info import CLEAN
from captionbench.harness.scoring.declared import declaration, unit_of
from captionbench.harness.scoring.figures import Figures
from captionbench.harness.scoring.requirements import Requirement, parse_requirements
from captionbench.harness.scoring.row_paths import figures, written
from captionbench.harness.scoring.rows.timing import HEADLINE_S, ON_TIME
from captionbench.harness.scoring.scorers.accuracy import LEADING_WER
from captionbench.harness.scoring.summary import Row
from captionbench.sinks.comparison.findings_page import write_findings
from captionbench.sinks.html.chart import Axis, Chart, axis, chart, limit, rule, series
from captionbench.sinks.html.links import NO_REPORT, REPORT_FILE, link_to
from captionbench.sinks.html.page import Heading
from captionbench.sinks.wording import remarks
from captionbench.sinks.wording.glossary import Glossary
from captionbench.sinks.wording.summary_tables import headline_table, namer
from captionbench.sinks.wording.table import Table

_PLOTTED = {
    ON_TIME: f"On time within {HEADLINE_S} s",
    LEADING_WER: "Spoken word error rate",
    "latency_ms.settled.p50": "Median delay",
    "latency_ms.settled.p95": "95th percentile of delay",
    "uncaptioned_speech.share": "Uncaptioned speech, with no transcript",
    "found.share": "Shown words found in the sound",
}


@dataclass(frozen=True)
class Varied:
    """A curve's setting in words."""

    name: str
    unit: str = ""
    stress: Mapping[str, str] = field(default_factory=dict)  # the first condition, and its meaning

    @property
    def title(self) -> str:
        return self.name.capitalize() + f" ({self.unit})" * bool(self.unit)

    def at(self, value: float) -> str:
        return f"{value:,g}{' ' * (self.unit not in '%x')}{self.unit}"


def write_curve_report(curve: Curve, varied: Varied, runs: Path, out: Path) -> list[Path]:
    """`runs` holds the points' run folders."""
    name, section = ("sweep", "stress") if curve.kind == "sweep" else ("capacity search", "")
    links = {
        point.run: link_to(runs / point.run / REPORT_FILE, out / REPORT_FILE, name, section)
        for point in curve.points
    }
    table = curve_table(curve, varied.title)
    linked = [links.get(run, "") for run in table.column("Run")]
    return write_findings(
        out / "report",
        title=f"{name.capitalize()}: {varied.name}",
        heading=_heading(curve, varied),
        glossary=Glossary({}),
        charts=list(_charts(curve, varied, links)),
        tables=[
            replace(
                table,
                links={varied.title: linked, "Run": linked},
                note=NO_REPORT * (not all(linked)),
            )
        ],
        notes=[remarks.STRESS_CAVEAT] * (curve.kind == "sweep"),
    )


def _heading(curve: Curve, varied: Varied) -> Heading:
    headline, _, rest = curve.conclusion.partition(". ")
    holding, failing = curve.last_holding, curve.first_failing
    if curve.kind == "sweep" and (holding, failing) != (None, None):
        ends = (("hold to", holding), ("fail at", failing))
        found = " and ".join(f"{verb} {varied.at(at)}" for verb, at in ends if at is not None)
        headline = f"{varied.name.capitalize()}: the requirements {found}"
    elif curve.kind == "sweep" and not curve.requirements:
        headline, rest = f"How captions change with {varied.name}", curve.conclusion
    stress = "".join(f"The mildest stress is {n}. {text}. " for n, text in varied.stress.items())
    endpoints = dict.fromkeys(row["endpoint"] for point in curve.points for row in point.rows)
    asked = f" · required: {'; '.join(curve.requirements)}" * bool(curve.requirements)
    return Heading(
        headline.removesuffix(".") or varied.title,
        f"{rest} {stress}".strip(),
        ", ".join(endpoints) + asked,
    )


def curve_table(curve: Curve, heading: str) -> Table:
    name = namer([_unconditioned(curve, row) for point in curve.points for row in point.rows])
    rows = (
        (
            {
                heading: f"{point.value:,g}",
                "Result": _result(curve, point),
                "Run": point.run,
            }
            | (name(_unconditioned(curve, row)) if row else {}),
            row,
        )
        for point in sorted(curve.points, key=lambda point: point.value)
        for row in point.rows or ({},)
    )
    return headline_table("Points", rows)


def _unconditioned(curve: Curve, row: Figures) -> Figures:
    """In a sweep the condition's name changes with the setting, yet the series is the same."""
    return row | {"condition": ""} if curve.kind == "sweep" else row


def _result(curve: Curve, point: CurvePoint) -> str:
    if point.harness_limited:
        return "not judged: the harness was the limit"
    return "fails" if not point.holds else "holds" if curve.requirements else ""


def _charts(curve: Curve, varied: Varied, links: Mapping[str, str]) -> Iterator[Chart]:
    # An invalid run says nothing about the endpoint, so it is in the table only.
    points = sorted((p for p in curve.points if not p.harness_limited), key=lambda p: p.value)
    name = namer(
        [_unconditioned(curve, row) for point in points for row in point.rows], ["endpoint"]
    )
    lines: defaultdict[str, list[tuple[CurvePoint, Figures]]] = defaultdict(list)
    for point in points:
        for row in point.rows:
            lines[", ".join(name(_unconditioned(curve, row)).values())].append((point, row))
    required = _requirements(curve)
    edge = curve.first_failing
    x = axis(varied.title, zeroline=False)
    if curve.kind == "sweep":
        # A sweep's points are stored from the mildest to the harshest.
        falls = bool(points) and curve.points[0].value > curve.points[-1].value
        x = axis(
            f"{varied.title}, harsher →", zeroline=False, autorange="reversed" if falls else True
        )
    for path in dict.fromkeys([*(each.path for each in required), *_PLOTTED]):
        traces = [
            series(
                number,
                label,
                [point.value for point, _ in line],
                [figures(row).get(path) for _, row in line],
                customdata=[links[point.run] for point, _ in line],
                marker={"size": 9},
                cliponaxis=False,
            )
            for number, (label, line) in enumerate(lines.items())
        ]
        if values := [value for trace in traces for value in trace["y"] if value is not None]:
            own = [each for each in required if each.path == path]
            shapes = list(map(_limit, own))
            notes = [f"The dashed line is the limit of {each.text}." for each in own]
            if edge is not None:
                shapes.append(rule("x", edge, ""))
                notes.append(f"The dotted line, at {varied.at(edge)}, is the first failure.")
            if any(links.values()):
                notes.append("Choose a point for its report.")
            y = _y_axis(path, [*values, *(each.bound for each in own)])
            description = " ".join(notes) or "The table below has the figures."
            yield chart(_title(path), description, traces, x, y, shapes=shapes)


def _title(path: str) -> str:
    figure = declaration(path)
    return _PLOTTED.get(path) or (figure and figure.label) or path


def _limit(requirement: Requirement) -> dict[str, Any]:
    bound, sign = written(requirement.bound, unit_of(requirement.path)), requirement.comparison
    return limit(requirement.bound, f"required: {sign} {bound}", is_floor=">" in sign)


def _y_axis(path: str, values: list[float]) -> Axis:
    unit, ends = unit_of(path), [min(0, *values) * 1.1, max(0.01, *values) * 1.12]
    title = _title(path) + f" ({unit})" * (unit in ("ms", "ms/min", "s"))
    return axis(title, tickformat=".1~%" if unit == "share" else ",", range=ends)


def _requirements(curve: Curve) -> list[Requirement]:
    """Those that the points were held to. One for the clean audio alone is no limit here."""
    rows = [cast(Row, row) for point in curve.points for row in point.rows]
    conditions = [CLEAN, *(row["condition"] for row in rows)]
    found: list[Requirement] = []
    for text in curve.requirements if rows else ():
        with suppress(InputError):  # the stored rows lack its figure
            found += parse_requirements([text], rows[0], conditions)
    return [each for each in found if all(map(each.covers, rows))]

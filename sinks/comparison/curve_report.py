"""The report of a sweep or a capacity search: figures against the setting that was varied."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from captionbench.harness.run.curve import Curve, CurvePoint
from captionbench.harness.scoring.figures import Figures
from captionbench.harness.scoring.row_paths import figures
from captionbench.harness.scoring.rows.timing import HEADLINE_S, ON_TIME
from captionbench.harness.scoring.scorers.accuracy import LEADING_WER
from captionbench.sinks.comparison.findings_page import write_findings
from captionbench.sinks.html.chart import Chart, axis, chart, rule, series
from captionbench.sinks.wording import remarks
from captionbench.sinks.wording.summary_tables import headline_table, namer
from captionbench.sinks.wording.table import Table

_PLOTTED = (
    (f"On time within {HEADLINE_S} s", ON_TIME, ".0%"),
    ("Spoken word error rate", LEADING_WER, ".0%"),
    ("Median delay (ms)", "latency_ms.settled.p50", ","),
    ("95th percentile of delay (ms)", "latency_ms.settled.p95", ","),
    ("Uncaptioned speech, with no transcript", "uncaptioned_speech.share", ".0%"),
    ("Shown words found in the sound", "found.share", ".0%"),
)


def write_curve_report(curve: Curve, out: Path) -> list[Path]:
    asked = f"Required: {'; '.join(curve.requirements)}. " * bool(curve.requirements)
    return write_findings(
        out / "report",
        title=f"{curve.kind.capitalize()} over {curve.setting}",
        headline=curve.conclusion,
        introduction=f"{asked}The table names the run folder of each point.",
        charts=list(_charts(curve)),
        tables=[curve_table(curve)],
        notes=[remarks.STRESS_CAVEAT] * (curve.kind == "sweep"),
    )


def curve_table(curve: Curve) -> Table:
    name = namer([_unconditioned(curve, row) for point in curve.points for row in point.rows])
    rows = (
        (
            {curve.setting: f"{point.value:g}", "Result": _result(curve, point), "Run": point.run}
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


def _charts(curve: Curve) -> Iterator[Chart]:
    # An invalid run says nothing about the endpoint, so it is in the table only.
    points = sorted((p for p in curve.points if not p.harness_limited), key=lambda p: p.value)
    name = namer(
        [_unconditioned(curve, row) for point in points for row in point.rows], ["endpoint"]
    )
    lines: defaultdict[str, list[tuple[CurvePoint, Figures]]] = defaultdict(list)
    for point in points:
        for row in point.rows:
            lines[", ".join(name(_unconditioned(curve, row)).values())].append((point, row))
    edge = curve.first_failing
    for title, path, tick_format in _PLOTTED:
        traces = [
            series(
                number, label, [p.value for p, _ in line], [figures(r).get(path) for _, r in line]
            )
            for number, (label, line) in enumerate(lines.items())
        ]
        if any(value is not None for trace in traces for value in trace["y"]):
            yield chart(
                title,
                "The table below has the figures."
                + ("" if edge is None else f" The dotted line, at {edge:g}, is the first failure."),
                traces,
                axis(curve.setting, zeroline=False),
                axis(title, tickformat=tick_format, rangemode="tozero"),
                shapes=[] if edge is None else [rule("x", edge, "")],
            )

"""The charts that a summary alone is enough for."""

from collections.abc import Iterator, Sequence

from captionbench.harness.scoring.row_paths import figures, has_transcript, overall_rows
from captionbench.harness.scoring.rows.timing import HEADLINE_S, ON_TIME
from captionbench.harness.scoring.scorers.accuracy import LEADING_WER
from captionbench.harness.scoring.summary import Row, Summary
from captionbench.sinks.html.chart import Chart, axis, bars, chart, rule, series, time_unit
from captionbench.sinks.html.incidents import SHADED, shades
from captionbench.sinks.wording.remarks import NOT_JUDGED
from captionbench.sinks.wording.scorecard import Written
from captionbench.sinks.wording.standings import leading_rows
from captionbench.sinks.wording.summary_tables import series_names

_CURVE_S = 10


def on_time_curve(rows: Sequence[Row]) -> Iterator[Chart]:
    named = [
        (number, name, row)
        for number, (name, row) in enumerate(zip(series_names(rows), rows, strict=True))
        if row["on_time_curve"]
    ]
    if not named:
        return
    slow = any((row["latency_ms"]["settled"]["p95"] or 0) > _CURVE_S * 1000 for row in rows)
    traces = [
        series(number, name, limits_s, shares, marker={"size": 5})
        for number, name, row in named
        for limits_s, shares in [zip(*row["on_time_curve"], strict=True)]
    ]
    listed = "; ".join(f"{name} {Written(row)[ON_TIME]}" for _, name, row in named)
    yield chart(
        "On-time curve",
        f"Within {HEADLINE_S} s: {listed}. What a curve never reaches is wrong or dropped words.",
        traces,
        axis("Seconds allowed after a word ends", range=[0, 30 if slow else _CURVE_S]),
        axis("Words right by then", tickformat=".0%", range=[0, 1.03]),
        shapes=[rule("x", HEADLINE_S, "")],
    )


def windows(rows: Sequence[Row]) -> Iterator[Chart]:
    """Only a soak has windows."""
    named = [pair for pair in zip(series_names(rows), rows, strict=True) if pair[1]["windows"][1:]]
    if not named:
        return
    unit, unit_s = time_unit(max(row["windows"][-1]["end_s"] for _, row in named))
    title, path = "On time", ON_TIME
    if not has_transcript(rows[0]):
        title, path = "Uncaptioned speech", "uncaptioned_speech.share"
    share = f"{title}, window by window", path, axis(title, tickformat=".0%", range=[0, 1.03])
    for title, path, y in (
        share,
        ("Delay, window by window", "latency_ms.settled.p95", axis("p95 (ms)", rangemode="tozero")),
        (
            "Stream delay, window by window",
            "stream_delay_ms.max",
            axis("The largest (ms)", rangemode="tozero"),
        ),
    ):
        if path.startswith("stream_") and not any(r["stream_delay_ms"]["count"] for _, r in named):
            continue
        traces = [
            series(
                number,
                name,
                [(window["start_s"] + window["end_s"]) / 2 / unit_s for window in row["windows"]],
                [figures(window).get(path) for window in row["windows"]],
                marker={"size": 5},
            )
            for number, (name, row) in enumerate(named)
        ]
        note = "Of every stream, over the whole run. A gap is a window with nothing to measure."
        marks, x = shades(rows, unit_s), axis(f"Time into the run ({unit})")
        yield chart(title, note + SHADED * bool(marks), traces, x, y, shapes=marks)


def stress_bars(summary: Summary) -> Iterator[Chart]:
    rows = overall_rows(summary)
    conditions = list(dict.fromkeys(row["condition"] for row in rows))
    if len(conditions) < 2:
        return
    # In the order of the other charts, so that an endpoint keeps its colour.
    sides: dict[tuple[str, str], dict[str, Row]] = {
        (row["endpoint"], row["speech"]): {} for row in leading_rows(summary)
    }
    for row in rows:
        sides.setdefault((row["endpoint"], row["speech"]), {})[row["condition"]] = row
    names = series_names([next(iter(s.values())) | {"condition": ""} for s in sides.values()])
    for title, path, sense in (
        (f"On time within {HEADLINE_S} s", ON_TIME, "Longer is better."),
        ("Spoken word error rate", LEADING_WER, "Shorter is better."),
    ):
        traces = [
            bars(number, name, list(side), [figures(row).get(path) for row in side.values()])
            for number, (name, side) in enumerate(zip(names, sides.values(), strict=True))
        ]
        if values := [value for trace in traces for value in trace["x"] if value is not None]:
            yield chart(
                title if summary["valid"] or path != ON_TIME else f"{title}: {NOT_JUDGED}",
                f"{sense} The tables below have the figures.",
                traces,
                axis(title, tickformat=".0%", range=[0, max(*values, 0.01) * 1.18]),
                axis("", type="category", autorange="reversed", ticksuffix=" "),
                height=110 + len(conditions) * (14 + 18 * len(sides)),
            )

"""One figure against time, with each run's interval and the runs at which it changed."""

from collections.abc import Mapping, Sequence

from captionbench.harness.plain_text import shortened
from captionbench.harness.scoring.declared import unit_of
from captionbench.harness.scoring.figures import Figure
from captionbench.harness.scoring.row_paths import written
from captionbench.sinks.comparison.history_model import Dot, FigureLine, PastRun
from captionbench.sinks.html.chart import Chart, Trace, axis, chart, label, rule, series
from captionbench.sinks.wording.run_facts import tags_in_words

_ENDPOINTS = 6
_NAMED_STEPS = 3  # the latest; more names would run into each other
_CROWDED_DOTS = 40
# So that a figure which hardly moved does not fill its chart, in the unit that is drawn.
_LEAST_SPAN = {"share": 0.04, "ms": 0.2}


def history_chart(
    figure: Figure,
    lines: Sequence[FigureLine],
    endpoints: Sequence[str],
    links: Mapping[str, str],
) -> Chart:
    """`endpoints` gives each its colour."""
    unit, drawn = unit_of(figure.path), lines[:_ENDPOINTS]
    scale = 0.001 if unit == "ms" else 1
    changed = {
        each.dots[s.at].run.started: each.dots[s.at].run for each in drawn for s in each.steps
    }
    names = {at: shortened(called(changed[at]), 24) for at in sorted(changed)[-_NAMED_STEPS:]}
    shapes = [rule("x", _time(run), names.get(at, "")) for at, run in changed.items()]
    for shape in shapes:
        shape["label"] |= {"textangle": 0, "xanchor": "center"}
    ends = [
        end * scale
        for each in drawn
        for _, found in each.dots
        for end in (found.value, *(found.interval or ()))
    ]
    room = max(_LEAST_SPAN.get(unit, 0.1) - (max(ends) - min(ends)), 0) / 2
    room += (max(ends) - min(ends)) * 0.08
    low, high = min(ends) - room, max(ends) + room
    if min(ends) >= 0:
        low = max(low, -0.05 * (high - low))
    if unit == "share" and max(ends) <= 1:
        high = min(high, 1 + 0.05 * (high - low))
    words = figure.words if figure.words and figure.headline else figure.meaning
    description = f"{words[:1].upper()}{words[1:]}. {str(figure.better).capitalize()} is better."
    description += " A dotted line marks a clear change." * bool(changed)
    if any(dot.estimate.interval is None for each in drawn for dot in each.dots):
        description += " A run with no bar has too few clips or windows for an interval."
    if len(lines) > len(drawn):
        description += f" The first {len(drawn)} of {len(lines)} endpoints are drawn."
    return chart(
        figure.label or figure.path,
        description,
        [_trace(endpoints.index(each.endpoint), each, scale, links) for each in drawn],
        axis("Start of the run (UTC)", type="date"),
        axis(
            f"{figure.label}{' (s)' * (unit == 'ms')}",
            range=[low, high],
            tickformat=".1~%" if unit == "share" else "",
        ),
        shapes=shapes,
        showlegend=len(endpoints) > 1,
        legend={"orientation": "h", "x": 0, "y": 1.1, "yanchor": "bottom"},
        height=300 if len(endpoints) > 1 else 260,
    )


def _trace(number: int, line: FigureLine, scale: float, links: Mapping[str, str]) -> Trace:
    found = [dot.estimate for dot in line.dots]
    is_crowded = len(found) > _CROWDED_DOTS
    return series(
        number,
        line.endpoint,
        [_time(dot.run) for dot in line.dots],
        [each.value * scale for each in found],
        marker={"size": 4 if is_crowded else 7},
        error_y={
            "array": [each.interval and (each.interval[1] - each.value) * scale for each in found],
            "arrayminus": [
                each.interval and (each.value - each.interval[0]) * scale for each in found
            ],
            "thickness": 0.5 if is_crowded else 1.2,
            "width": 0 if is_crowded else 3,
        },
        hovertext=[_hover(dot, line.path) for dot in line.dots],
        hoverinfo="text+name",
        customdata=[links[dot.run.name] for dot in line.dots],
    )


def _time(run: PastRun) -> str:
    return run.started[:19]


def called(run: PastRun) -> str:
    return tags_in_words(run.tags) or run.name


def _hover(dot: Dot, path: str) -> str:
    run, found = dot
    value = written(found.value, unit_of(path))
    if found.interval:
        value += f" ({' to '.join(written(end, unit_of(path)) for end in found.interval)})"
    return "<br>".join(map(label, filter(None, [value, run.name, tags_in_words(run.tags)])))

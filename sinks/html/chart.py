"""Plotly figures in one style. Series differ in dash and marker, never in colour alone."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from captionbench.harness.plain_text import one_line

Trace = dict[str, Any]
Axis = dict[str, Any]

_COLOURS = ("#0b5cad", "#c8500a", "#0d7f5a", "#a03d8f", "#6b5b00", "#3d4852", "#0a86a8")
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
_MARKERS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "cross", "star")
_HATCHES = ("", "/", ".", "x", "-", "\\")
_INK = "#4d5a68"
_BAD = "#b3201f"


@dataclass(frozen=True)
class Chart:
    title: str
    description: str  # what a reader who cannot see the chart needs to know
    figure: dict[str, Any]

    @property
    def texts(self) -> list[str]:
        """All its words, for a glossary."""
        traces, layout = self.figure["data"], self.figure["layout"]
        axes = (layout[name]["title"]["text"] for name in ("xaxis", "yaxis"))
        names = (trace.get("name", "") for trace in traces)
        bars = (name for trace in traces if trace.get("type") == "bar" for name in trace["y"])
        return [self.title, self.description, *axes, *names, *bars]


def chart(
    title: str, description: str, traces: Sequence[Trace], x: Axis, y: Axis, **layout: Any
) -> Chart:
    style = {
        "font": {"size": 12, "color": _INK},
        # Room for the usual labels, since Plotly draws a chart again to widen a margin.
        "margin": {"l": 72, "r": 16, "t": 44, "b": 56},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "showlegend": True,
        "dragmode": False,
        "hoverlabel": {"namelength": -1},
        "xaxis": x,
        "yaxis": y,
    }
    return Chart(title, description, {"data": traces, "layout": style | layout})


def axis(title: str, **settings: Any) -> Axis:
    style = {
        "gridcolor": "#e8ecf1",
        "zerolinecolor": "#b4bec9",
        "automargin": True,
        "ticklabelstandoff": 5,
    }
    return {"title": {"text": label(title), "standoff": 8}} | style | settings


def label(text: str) -> str:
    """Plotly reads tags and links in its labels."""
    return html.escape(one_line(text), quote=False)


def series(
    number: int,
    name: str,
    x: Sequence[float | str | None],
    y: Sequence[float | None],
    mode: str = "lines+markers",
    **settings: Any,
) -> Trace:
    colour = _nth(_COLOURS, number)
    marker = {"color": colour, "symbol": _nth(_MARKERS, number), "size": 7}
    line = {"color": colour, "dash": _nth(_DASHES, number), "width": 2}
    return settings | {
        "name": label(name),
        "x": x,
        "y": y,
        "mode": mode,
        "marker": marker | settings.get("marker", {}),
        "line": line | settings.get("line", {}),
    }


def bars(number: int, name: str, names: Sequence[str], values: Sequence[float | None]) -> Trace:
    hatch = {"shape": _nth(_HATCHES, number), "fillmode": "overlay", "fgcolor": "#fff"}
    return {
        "type": "bar",
        "orientation": "h",
        "name": label(name),
        "x": values,
        "y": [label(name) for name in names],
        "marker": {"color": _nth(_COLOURS, number), "pattern": hatch},
        "texttemplate": "%{x:.1%}",
        "textposition": "outside",
        "cliponaxis": False,
    }


def rule(direction: str, at: float | str, text: str) -> dict[str, Any]:
    """A labelled line across the chart, at a value of `x` or of `y`."""
    across = "y" if direction == "x" else "x"
    return {
        "type": "line",
        f"{direction}0": at,
        f"{direction}1": at,
        f"{across}ref": "paper",
        f"{across}0": 0,
        f"{across}1": 1,
        "line": {"color": _INK, "width": 1, "dash": "dot"},
        "label": {"text": label(text), "textposition": "end", "yanchor": "bottom"},
    }


def limit(at: float, text: str, *, is_floor: bool) -> dict[str, Any]:
    """The line that a requirement draws, labelled on the side where a good curve does not start."""
    shape = rule("y", at, text)
    shape["label"] |= {"font": {"color": _BAD}, "textposition": "start"}
    shape["label"]["yanchor"] = "top" if is_floor else "bottom"
    return shape | {"line": {"color": _BAD, "width": 1.5, "dash": "dash"}}


def _nth(choices: Sequence[str], number: int) -> str:
    return choices[number % len(choices)]


def time_unit(longest_s: float) -> tuple[str, int]:
    """A unit's name and its seconds."""
    return ("s", 1) if longest_s < 300 else ("min", 60) if longest_s < 3 * 3600 else ("h", 3600)

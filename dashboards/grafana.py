"""From plain descriptions of panels to Grafana's JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    dashboard,
    prometheus,
    stat,
    timeseries,
)
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model

from captionbench.sinks.prometheus.metrics import named

TAG = "captionbench"
SOURCE_NAME, SOURCE_UID = "Prometheus", f"{TAG}-prometheus"
_SOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")
_GRID_COLUMNS = 24
_HEIGHTS = {"lines": 8, "number": 6, "bars": 7, "states": 4}
# Grafana takes a query's least step for the pace of scraping, and makes $__rate_interval four
# of them or more. Verdicts close a clip at a time, so less than 2 minutes would often hold none.
_COUNTS_STEP = "30s"

PanelKind = Literal["lines", "number", "bars", "states"]
PanelUnit = Literal["s", "share", "rate", "count", "number", "ms/min"]
Queries = Mapping[str, str]  # by legend

# A share is read against 100%. A rate, such as WER, is best at 0 and is mostly small.
_UNITS = {"s": "s", "share": "percentunit", "rate": "percentunit", "ms/min": "suffix:ms/min"}


@dataclass(frozen=True)
class Panel:
    kind: PanelKind
    title: str
    description: str
    unit: PanelUnit
    queries: Queries
    when_empty: str = "No data"
    colours: Sequence[tuple[float | None, str]] = ()  # each from its value up; the first from None
    states: Sequence[tuple[str, str]] = ()  # the word and the colour of the values 0, 1, ...
    height: int | None = None  # in rows of the grid


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    shown_time: str
    refresh: str
    rows: Sequence[Sequence[Panel]]  # the panels of a row share its width


def board_json(board: Board) -> str:
    built = (
        dashboard.Dashboard(board.title)
        .uid(f"{TAG}-{board.name}")
        .tags([TAG])
        .refresh(board.refresh)
        .time(f"now-{board.shown_time}", "now")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(
            dashboard.DashboardLink("Dashboards")
            .type(model.DashboardLinkType.DASHBOARDS)
            .tags([TAG])
            .as_dropdown(True)
            .include_vars(True)
        )
        # Each id is the name: before version 11, Grafana stores by the one and seeks by the other.
        .with_variable(
            dashboard.DatasourceVariable("datasource")
            .id("datasource")
            .label("Data source")
            .type("prometheus")
            .current(model.VariableOption(text=SOURCE_NAME, value=SOURCE_UID))
        )
        .with_variable(_selector("endpoint"))
        .with_variable(_selector("condition"))
        .with_variable(
            dashboard.AdHocVariable("labels").id("labels").label("Labels").datasource(_SOURCE)
        )
    )
    placed = [(panel, row) for row in board.rows for panel in row]
    for number, (panel, row) in enumerate(placed, 1):
        built.with_panel(_panel(panel, number, row))
    return json.dumps(built.build(), cls=JSONEncoder, indent=2) + "\n"


def _selector(label: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .id(label)
        .label(label.capitalize())
        .datasource(_SOURCE)
        .query(f"label_values({named('active_streams').series}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".*")
        .current(model.VariableOption(text="All", value="$__all"))
    )


def _panel(panel: Panel, number: int, row: Sequence[Panel]) -> Builder[model.Panel]:
    built = _lines(panel) if panel.kind == "lines" else _readings(panel)
    built.id(number).title(panel.title).description(panel.description).datasource(_SOURCE)
    built.span(_GRID_COLUMNS // len(row)).height(
        max(each.height or _HEIGHTS[each.kind] for each in row)
    )
    built.unit(_UNITS.get(panel.unit, "short")).no_value(panel.when_empty)
    if panel.unit == "count":
        built.decimals(0)  # Prometheus extrapolates an increase
    # Always given, since Grafana's own call anything over 80 bad.
    steps = [model.Threshold(*step) for step in panel.colours or [(None, "blue")]]
    built.thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
    modes = model.FieldColorModeId
    mode = modes.PALETTE_CLASSIC if panel.kind == "lines" else modes.THRESHOLDS
    built.color_scheme(dashboard.FieldColor().mode(mode))
    for letter, (legend, expression) in enumerate(panel.queries.items(), ord("A")):
        query = prometheus.Dataquery().ref_id(chr(letter)).legend_format(legend)
        query.expr(_tidied(expression, panel))
        if "_over_time" not in expression and panel.kind == "lines":
            query.interval(_COUNTS_STEP)
        built.with_target(query.range() if panel.kind == "lines" else query.instant())
    return built


def _tidied(expression: str, panel: Panel) -> str:
    """The worst comes first, since a long list scrolls."""
    if panel.kind == "lines":
        return _known(expression)
    order = "sort" if panel.kind == "states" or panel.unit == "share" else "sort_desc"
    return f"{order}({_known(expression) if panel.kind == 'bars' else expression})"


def _known(query: str) -> str:
    """Without the NaN of what a dataset or an endpoint does not have."""
    return f"({query}) > -Inf"


def _lines(panel: Panel) -> timeseries.Panel:
    built = (
        timeseries.Panel()
        .line_width(2)
        .show_points(options.VisibilityMode.AUTO)
        .point_size(4)
        .legend(
            common.VizLegendOptions()
            .show_legend(True)
            .display_mode(options.LegendDisplayMode.LIST)
            .placement(options.LegendPlacement.BOTTOM)
        )
        .tooltip(common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI))
    )
    if panel.colours:
        dashed = options.GraphTresholdsStyleMode.DASHED
        built.thresholds_style(common.GraphThresholdsStyleConfig().mode(dashed))
    if panel.unit == "share":
        return built.min(0).max(1)
    # A line that lies at 0 would otherwise get an axis up to 100, or 10,000%.
    return built.axis_soft_min(0).axis_soft_max(0.1 if panel.unit in ("rate", "s") else 1)


def _readings(panel: Panel) -> stat.Panel | bargauge.Panel:
    built: stat.Panel | bargauge.Panel
    if panel.kind == "bars":
        built = bargauge.Panel().min(0).display_mode(options.BarGaugeDisplayMode.BASIC)
        built.value_mode(options.BarGaugeValueMode.TEXT).min_viz_height(16)
        built.show_unfilled(False)  # its track is longer than a bar of 100%
        if panel.unit in ("share", "rate"):
            built.max(1)  # or the largest would fill the bar, however small
    else:
        built = stat.Panel().graph_mode(options.BigValueGraphMode.NONE)
        built.text_mode(options.BigValueTextMode.VALUE_AND_NAME)
    if isinstance(built, stat.Panel) and panel.kind == "states":
        built.color_mode(options.BigValueColorMode.BACKGROUND_SOLID)
        built.justify_mode(options.BigValueJustifyMode.CENTER)
        built.text(common.VizTextDisplayOptions().title_size(16).value_size(28))
    else:
        built.orientation(options.VizOrientation.HORIZONTAL)
        built.text(common.VizTextDisplayOptions().title_size(13).value_size(18))
    unknown = model.DashboardSpecialValueMapOptions(
        model.SpecialValueMatch.NA_N, model.ValueMappingResult("n/a", "gray")
    )
    states = {str(at): model.ValueMappingResult(*state) for at, state in enumerate(panel.states)}
    built.mappings([model.SpecialValueMap(unknown), *([model.ValueMap(states)] if states else [])])
    # Not the last good value: that would freeze.
    return built.reduce_options(common.ReduceDataOptions().calcs(["last"]))

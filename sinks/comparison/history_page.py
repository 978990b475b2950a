"""history.html: how has each figure gone, and since which run?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from captionbench.harness.plain_text import counted, one_line, shortened
from captionbench.harness.run.folder import to_json
from captionbench.harness.scoring.declared import unit_of
from captionbench.harness.scoring.differences.estimates import FOLLOWED, LEAST_WINDOWS
from captionbench.harness.scoring.differences.paired import LEAST_CLIPS
from captionbench.harness.scoring.differences.steps import LEAST_RUNS, ClearChange
from captionbench.harness.scoring.figures import Figure
from captionbench.harness.scoring.row_paths import written
from captionbench.harness.scoring.scorers.accuracy import LEADING_WER
from captionbench.sinks.comparison.findings_page import write_findings
from captionbench.sinks.comparison.history_chart import called, history_chart
from captionbench.sinks.comparison.history_model import FigureLine, PastRun, RunHistory, RunSeries
from captionbench.sinks.html.chart import Chart
from captionbench.sinks.html.links import NO_REPORT, link_to
from captionbench.sinks.html.page import Heading
from captionbench.sinks.wording.glossary import Glossary
from captionbench.sinks.wording.outcome import Badge, listed
from captionbench.sinks.wording.run_facts import date_in_words, tags_in_words
from captionbench.sinks.wording.table import Table

_FIGURES = {figure.path: figure for figure in FOLLOWED}
_IN_THE_TABLE = ("Critical", "Uncaptioned", "Misfit")  # besides the headline figures
_CHARTED_SERIES = 4
_TABLE_ROWS = 400
_NOTES = (
    "A change is marked if it stands out both from the choice of clips and from the scatter "
    "between runs, allowing for every figure and run that was looked at. So of 20 histories in "
    "which nothing changed, at most about 1 shows a change.",
    f"That takes {LEAST_RUNS} runs, and with under 6 only a very large change shows. "
    "To judge any two runs by their clips alone, use captionbench compare.",
    "A slow slide may be marked as a step, or not at all, so look at the charts too.",
    f"A bar holds the true figure of its run 95 times in 100. It comes from resampling "
    f"{LEAST_CLIPS} clips or more, or in a soak or with no transcript, from "
    f"{LEAST_WINDOWS} windows or more.",
)


@dataclass(frozen=True)
class SeriesSection:
    title: str
    about: str
    charts: Sequence[Chart]
    table: Table


def write_history(history: RunHistory, out: Path) -> list[Path]:
    stem = out / "history"
    stem.with_suffix(".json").write_bytes(to_json(history.as_json()))
    page = stem.with_suffix(".html")
    links = {run.name: link_to(run.report, page, "history") for run in history.runs}
    sections = [
        _section(history, series, links, charted=number < _CHARTED_SERIES)
        for number, series in enumerate(history.series)
    ]
    normalisers = {series.aspects["normaliser"] for series in history.series}
    pages = write_findings(
        stem,
        title="History",
        heading=_heading(history),
        glossary=Glossary(history.conditions, normalisers.pop() if len(normalisers) == 1 else ""),
        charts=(),
        tables=[_changes(history, links), _left_out(history, links)],
        notes=[*_NOTES, *[NO_REPORT] * (not all(links.values()))],
        template="history.html",
        tables_below=[replace(each.table, title=each.title) for each in sections],
        sections=sections,
    )
    return [*pages, stem.with_suffix(".json")]


def _heading(history: RunHistory) -> Heading:
    dates = [run.started[:10] for run in history.runs if run.started]
    about = counted(len(history.runs), "run")
    about += f" · {' to '.join(dict.fromkeys([dates[0], dates[-1]]))}" if dates else ""
    badges = []
    if left_out := sum(bool(run.left_out) for run in history.runs):
        badges.append(Badge("warn", f"! {counted(left_out, 'run')} left out"))
    if (kinds := len({_kind(series) for series in history.series})) > 1:
        badges.append(Badge("warn", f"! {kinds} kinds of run, shown apart"))
    if changes := _latest_first(history):
        return Heading(*_latest_change(history, changes), about, badges)
    longest = max((len(c.dots) for each in history.series for c in each.lines), default=0)
    if longest < LEAST_RUNS:
        lead = f"It takes {LEAST_RUNS} of one endpoint that were measured in the same way."
        return Heading("Too few runs to tell a change from chance", lead, about, badges)
    return Heading(f"No clear change in {counted(longest, 'run')}", "", about, badges)


def _kind(series: RunSeries) -> tuple[str, ...]:
    """One run has a series for each condition and kind of speech."""
    return tuple(v for name, v in series.aspects.items() if name not in ("condition", "speech"))


def _latest_first(history: RunHistory) -> list[tuple[RunSeries, FigureLine, ClearChange]]:
    """Of one run's, those for the worse come first."""
    return sorted(
        (each for each in history.steps() if each[1].path in _shown(each[0])),
        key=lambda each: (each[1].dots[each[2].at].run.started, _verdict(*each[1:]) == "worse"),
        reverse=True,
    )


def _latest_change(
    history: RunHistory, changes: Sequence[tuple[RunSeries, FigureLine, ClearChange]]
) -> tuple[str, str]:
    series, line, step = changes[0]
    run, verdict, unit = line.dots[step.at].run, _verdict(line, step), unit_of(line.path)
    labels = [
        _FIGURES[other.path].label or ""
        for its_series, other, its_step in changes
        if its_series is series
        and (other.endpoint, other.dots[its_step.at].run) == (line.endpoint, run)
        and _verdict(other, its_step) == verdict
    ]
    which = f" ({name})" if (name := _name(history, series)) else ""
    return (
        f"{line.endpoint} got {verdict} with {shortened(called(run), 60)}",
        f"{listed(labels)} changed with the run of {date_in_words(run.started)} UTC{which}. "
        f"{labels[0]} went from {written(step.before, unit)} to {written(step.after, unit)}.",
    )


def _verdict(line: FigureLine, step: ClearChange) -> str:
    is_better = (step.after > step.before) == (_FIGURES[line.path].better == "higher")
    return "better" if is_better else "worse"


def _name(history: RunHistory, series: RunSeries) -> str:
    """By what tells it from the others."""
    return " · ".join(
        f"{aspect}: {shortened(value, 60) or 'none'}"
        for aspect, value in series.aspects.items()
        if any(other.aspects[aspect] != value for other in history.series)
    )


def _shown(series: RunSeries) -> dict[str, Figure]:
    """WER is left out where it only repeats spoken WER."""

    def values(path: str) -> list[float]:
        return [d.estimate.value for each in series.lines if each.path == path for d in each.dots]

    repeated = "accuracy.wer" if values("accuracy.wer") == values(LEADING_WER) else None
    return {path: each for path, each in _FIGURES.items() if path != repeated and values(path)}


def _named(run: PastRun) -> dict[str, str]:
    return {
        "Run": run.name,
        "Started (UTC)": date_in_words(run.started),
        "Tags": tags_in_words(run.tags),
    }


def _linked(table: Table, runs: Sequence[PastRun], links: Mapping[str, str]) -> Table:
    table = replace(table, links={"Run": [links[run.name] for run in runs]})
    return table.first(_TABLE_ROWS, "history.json")


def _changes(history: RunHistory, links: Mapping[str, str]) -> Table:
    several = len({each.endpoint for series in history.series for each in series.lines}) > 1
    runs, rows = [], []
    for series, line, step in _latest_first(history):
        runs.append(run := line.dots[step.at].run)
        unit = unit_of(line.path)
        words = _named(run) | {
            "Endpoint": line.endpoint * several,
            "In": _name(history, series),
            "Figure": _FIGURES[line.path].label or "",
            "Verdict": _verdict(line, step),
        }
        numbers = {"Before": written(step.before, unit), "Since": written(step.after, unit)}
        rows.append(
            (words, numbers | {"Change": written(step.after - step.before, unit, signed=True)})
        )
    note = "Each run is the first after its change. Before and Since are means over runs."
    return _linked(Table.of("Clear changes, the latest first", rows, note), runs, links)


def _left_out(history: RunHistory, links: Mapping[str, str]) -> Table:
    runs = [run for run in reversed(history.runs) if run.left_out]
    rows = (_named(run) | {"Why": run.left_out} for run in runs)
    return _linked(Table.of_words("Runs that are on no line", rows), runs, links)


def _section(
    history: RunHistory, series: RunSeries, links: Mapping[str, str], *, charted: bool
) -> SeriesSection:
    shown, name = _shown(series), _name(history, series)
    endpoints = list(dict.fromkeys(line.endpoint for line in series.lines))
    charts = [
        history_chart(figure, [c for c in series.lines if c.path == path], endpoints, links)
        for path, figure in shown.items()
        if charted and len(series.runs) > 1
    ]
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for line in series.lines:
        figure = shown.get(line.path)
        if figure and figure.label and (figure.headline or figure.label in _IN_THE_TABLE):
            for run, found in line.dots:
                own = cells.setdefault((run.name, line.endpoint), {})
                own[figure.label] = written(found.value, unit_of(line.path))
    rows = [
        (run, endpoint)
        for run in reversed(series.runs)
        for endpoint in endpoints
        if (run.name, endpoint) in cells
    ]
    table = Table.of(
        "Runs, the latest first",
        (
            (
                _named(run) | {"Endpoint": endpoint * (len(endpoints) > 1), "Note": run.remark},
                cells[run.name, endpoint],
            )
            for run, endpoint in rows
        ),
    )
    title = name[:1].upper() + name[1:] or "Each figure over time"
    about = " · ".join(f"{key}: {value}" for key, value in series.aspects.items() if value)
    table = _linked(table, [run for run, _ in rows], links)
    return SeriesSection(one_line(title), one_line(about), charts, table)

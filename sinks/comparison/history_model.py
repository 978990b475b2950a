"""A folder of runs in order of time, sorted into those that may stand on one line."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from captionbench.harness.scoring.differences.steps import ClearChange, RunFigure
from captionbench.harness.scoring.figures import Figures


@dataclass(frozen=True)
class PastRun:
    name: str
    started: str  # UTC, ISO 8601; empty if it is not known
    tags: Mapping[str, str] = field(default_factory=dict)
    report: Path | None = None
    left_out: str = ""  # why it is on no line
    remark: str = ""


class Dot(NamedTuple):
    run: PastRun
    estimate: RunFigure


@dataclass(frozen=True)
class FigureLine:
    """One figure of one endpoint."""

    endpoint: str
    path: str
    dots: Sequence[Dot]
    steps: Sequence[ClearChange] = ()


@dataclass(frozen=True)
class RunSeries:
    """Runs that measured the same thing in the same way."""

    aspects: Mapping[str, str]
    lines: Sequence[FigureLine]

    @property
    def runs(self) -> list[PastRun]:
        named = {dot.run.name: dot.run for line in self.lines for dot in line.dots}
        return sorted(named.values(), key=lambda run: (run.started, run.name))


@dataclass(frozen=True)
class RunHistory:
    runs: Sequence[PastRun]
    series: Sequence[RunSeries]  # the one to read first comes first
    conditions: Mapping[str, str]  # each stressed one, in words

    def steps(self) -> Iterator[tuple[RunSeries, FigureLine, ClearChange]]:
        for series in self.series:
            for line in series.lines:
                yield from ((series, line, step) for step in line.steps)

    def as_json(self) -> Figures:
        return {
            "format": 1,
            "runs": [
                {
                    "run": run.name,
                    "started": run.started or None,
                    "tags": run.tags,
                    "left_out": run.left_out or None,
                }
                for run in self.runs
            ],
            "series": [
                {"shared": each.aspects, "figures": list(map(_as_json, each.lines))}
                for each in self.series
            ],
        }


def _as_json(line: FigureLine) -> Figures:
    return {
        "endpoint": line.endpoint,
        "figure": line.path,
        "points": [
            {"run": run.name, "value": found.value, "low": low, "high": high}
            for run, found in line.dots
            for low, high in [found.interval or (None, None)]
        ],
        "changes": [
            {"run": line.dots[step.at].run.name, "before": step.before, "after": step.after}
            for step in line.steps
        ],
    }

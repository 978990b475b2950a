"""Writing the reports of a run, of a curve, of a folder of runs, or of predictions from a file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from captionbench.api.stored.cores import fold_on_all_cores
from captionbench.api.stored.history import read_history, runs_in
from captionbench.api.stored.open import AS_STORED, PathLike, Rescoring, open_source
from captionbench.api.stored.report_sample import LaneSample
from captionbench.api.stored.result import Result
from captionbench.api.stored.source import Source
from captionbench.harness.errors import HarnessError, InputError
from captionbench.harness.progress import Progress, silent
from captionbench.harness.run.curve import CURVE_FILE, Curve, read_curve
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.requirements import check_requirements
from captionbench.harness.scoring.summary import Summary
from captionbench.harness.scoring.verdicts import ClipVerdict
from captionbench.scenarios.stress.explanation import explain_conditions, varied_number
from captionbench.sinks.comparison.curve_report import Varied, write_curve_report
from captionbench.sinks.comparison.history_page import write_history
from captionbench.sinks.html.report import HtmlReport
from captionbench.sinks.registry import REPORTS
from captionbench.sinks.sink import Findings, ReportSink, ReportSource


def write_reports(folder: Path, result: Result | None = None) -> list[Path]:
    """Into a run's or a curve's own folder. With its `result`, the summary is not made again."""
    if result is None:
        return rebuild_reports(folder)
    with writing_into(folder):
        return _write(open_source(folder), folder, result.summary, ())


def rebuild_reports(
    *paths: PathLike,
    out: Path | None = None,
    rescoring: Rescoring = AS_STORED,
    require: Sequence[str] = (),
    every_stream: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """`paths` are what `score` takes, or a folder of runs, of a sweep or of a capacity search."""
    if len(paths) == 1 and Path(paths[0], CURVE_FILE).is_file():
        curve = read_curve(Path(paths[0]))
        with writing_into(out or Path(paths[0])) as folder:
            return write_curve_report(curve, varied_in(curve), Path(paths[0]), folder)
    root = Path(paths[0]) if len(paths) == 1 else None
    is_folder = root and root.is_dir() and not RunFolder(root).info_file.is_file()
    if root and is_folder and (runs := list(runs_in(root))):
        if require or every_stream:
            flag = "--require" if require else "--every-stream"
            raise InputError(f"{flag} is for the report of one run, and {root} holds {len(runs)}")
        rescoring.applied_to(ScoringSettings())  # refuses a misspelt flag once, not for each run
        history = read_history(root, runs, rescoring, progress)
        with writing_into(out or root) as folder:
            return write_history(history, folder)
    source = open_source(*paths, rescoring=rescoring, progress=progress)
    beside = Path(f"{Path(paths[-1]).resolve().stem}-report")
    with writing_into(out or source.folder or beside) as folder:
        return _write(source, folder, None, require, every_stream)


def write_page(source: Source, summary: Summary, out: Path) -> Path:
    """report.html alone."""
    with writing_into(out):
        return _write(source, out, summary, (), kinds=[HtmlReport])[0]


def varied_in(curve: Curve) -> Varied:
    conditions = [row["condition"] for point in curve.points for row in point.rows]
    if curve.kind == "capacity":
        return Varied("streams at once")
    number = varied_number(conditions[0], curve.setting) if conditions else None
    if number is None:
        return Varied(curve.setting)
    return Varied(number.name, number.unit, explain_conditions(conditions[:1]))


@contextmanager
def writing_into(folder: Path) -> Iterator[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
    except OSError as error:
        raise HarnessError(
            f"{error.filename or folder}: cannot write the report ({error.strerror})"
        ) from error


def _write(
    source: Source,
    out: Path,
    summary: Summary | None,
    require: Sequence[str],
    every_stream: bool = False,
    kinds: Sequence[type[ReportSink]] = REPORTS,
) -> list[Path]:
    requirements = source.requirements(require or source.info.options.get("require", ()))
    origin = ReportSource(
        source.info,
        RunFolder(source.folder) if source.folder else None,
        explain_conditions(source.info.conditions),
    )
    sinks = [kind(origin, out) for kind in kinds]

    def on_clip(clip: ClipVerdict) -> None:
        for sink in sinks:
            sink.add(clip)

    sample = LaneSample(source.info)
    sampled = source.fold(on_clip, None if every_stream else sample.of)
    if summary is None:
        summary = fold_on_all_cores(source) if sample.notes else sampled
    summary = summary | {"notes": [*summary["notes"], *sample.notes]}
    checks = check_requirements(requirements, summary)
    findings = Findings(summary, checks, Result(summary).problems)
    return [path for sink in sinks for path in sink.finish(findings)]

"""Reading a folder of runs as a history."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from captionbench.api.stored.open import AS_STORED, Rescoring, open_source
from captionbench.harness.errors import InputError
from captionbench.harness.plain_text import counted
from captionbench.harness.progress import Progress
from captionbench.harness.run.curve import CURVE_FILE
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.info import CLEAN, RunInfo
from captionbench.harness.scoring.differences.estimates import estimates
from captionbench.harness.scoring.differences.paired import PairedClips
from captionbench.harness.scoring.differences.steps import LEAST_RUNS, RISK, steps
from captionbench.harness.scoring.row_paths import failed_streams, overall_rows
from captionbench.harness.scoring.run_counts import SCORER
from captionbench.harness.scoring.summary import Row, Summary
from captionbench.scenarios.stress.explanation import explain_conditions
from captionbench.sinks.comparison.history_model import (
    Dot,
    FigureLine,
    PastRun,
    RunHistory,
    RunSeries,
)
from captionbench.sinks.html.links import REPORT_FILE
from captionbench.sinks.wording.run_facts import mode_of

_DEPTH = 3  # as in runs/2026-03/nightly-14/run
_FRAMES = "frame length"

_Aspects = tuple[tuple[str, str], ...]
_Dots = dict[tuple[str, str], list[Dot]]  # by endpoint and figure


def runs_in(folder: Path, depth: int = _DEPTH) -> Iterator[RunFolder]:
    """The runs of a sweep or a capacity search are no history, since each has another setting."""
    try:
        inside = sorted(path for path in folder.iterdir() if path.is_dir())
        for path in (path for path in inside if not path.name.startswith(".")):
            if RunFolder(path).info_file.is_file():
                yield RunFolder(path)
            elif depth > 1 and not (path / CURVE_FILE).is_file():
                yield from runs_in(path, depth - 1)
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error.strerror})") from error


def read_history(
    root: Path, folders: Sequence[RunFolder], rescoring: Rescoring, progress: Progress
) -> RunHistory:
    runs: list[PastRun] = []
    dots: dict[_Aspects, _Dots] = {}
    names_by_id: dict[str, str] = {}
    for folder in folders:
        run = PastRun(
            folder.path.relative_to(root).as_posix(), "", report=folder.path / REPORT_FILE
        )
        progress(f"Reading {run.name}")
        try:
            info = folder.read_info()
            run = replace(run, started=_in_utc(info.started), tags=info.tags)
            if info.id and names_by_id.setdefault(info.id, run.name) != run.name:
                raise InputError(f"a copy of {names_by_id[info.id]}")
            summary, clips = _scored(folder, info, rescoring)
            _check_sound(summary)
        except InputError as error:
            why = str(error).replace(f"{folder.path}: ", "").replace(str(folder.path), run.name)
            runs.append(replace(run, left_out=why))
            continue
        runs.append(run := replace(run, remark=_remark(folder, summary)))
        for row in filter(_has_clips, overall_rows(summary)):
            own = dots.setdefault(tuple(_aspects(info, summary, row).items()), {})
            for path, found in estimates(row, clips.side(row), seed=0).items():
                own.setdefault((row["endpoint"], path), []).append(Dot(run, found))
    conditions = dict.fromkeys(dict(aspects)["condition"] for aspects in dots)
    series = _series(_joined_if_frames_are_steady(dots))
    return RunHistory(sorted(runs, key=_when), series, explain_conditions(list(conditions)))


def _when(run: PastRun) -> tuple[str, str]:
    return run.started, run.name


def _in_utc(started: str) -> str:
    try:
        time = datetime.fromisoformat(started)
    except ValueError:
        raise InputError("its run.json does not say when it started") from None
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC).isoformat(timespec="seconds")


def _scored(folder: RunFolder, info: RunInfo, rescoring: Rescoring) -> tuple[Summary, PairedClips]:
    """Afresh, so that one scorer judges all. But a soak's log may be days long, or dropped."""
    has_log = not folder.dropped_file.exists() and any(folder.log.glob("*.jsonl*"))
    if folder.summary_file.is_file() and (info.soak or not has_log):
        summary = _stored_summary(folder)
        if not has_log or (summary["scorer"] == SCORER and rescoring == AS_STORED):
            return summary, PairedClips(info.scoring)
    elif info.options.get("service"):
        raise InputError("the service has not closed it yet")
    source = open_source(folder.path, rescoring=rescoring)
    clips = PairedClips(source.info.scoring)
    return source.fold(None if info.soak or info.no_transcript else clips.add), clips


def _stored_summary(folder: RunFolder) -> Summary:
    try:
        summary: Summary = msgspec.json.decode(folder.summary_file.read_bytes())
        msgspec.convert(summary, _Stored)
    except (OSError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{folder.summary_file}: cannot be read ({error})") from error
    return summary


class _Stored(msgspec.Struct):
    """What every release has put in a summary, of what is read here."""

    scorer: int
    normaliser: str
    invalid_reasons: list[str]
    incomplete_reasons: list[str]
    soak: bool
    settings: dict[str, object]
    results: list[dict[str, object]]


def _check_sound(summary: Summary) -> None:
    if reasons := summary["invalid_reasons"]:
        raise InputError(f"invalid: {reasons[0]}")
    # Being stopped is how a soak ends. Any other run then has fewer clips than the rest.
    if (reasons := summary["incomplete_reasons"]) and not summary["soak"]:
        raise InputError(reasons[0])
    if not any(map(_has_clips, overall_rows(summary))):
        raise InputError("nothing was measured")


def _has_clips(row: Row) -> bool:
    return bool(row["clips"]["count"])


def _remark(folder: RunFolder, summary: Summary) -> str:
    failed = failed_streams(overall_rows(summary))
    remarks = (
        f"{counted(failed, 'stream')} failed" * bool(failed),
        "log dropped" * folder.dropped_file.exists(),
    )
    return ", ".join(filter(None, remarks))


def _aspects(info: RunInfo, summary: Summary, row: Row) -> dict[str, str]:
    """Rows that differ in any of these would show a change that is not the endpoint's."""
    options, settings = info.options, summary["settings"]
    datasets = (
        f"{d.name} ({counted(d.clips, 'clip')}, {d.fingerprint[:8]})" for d in info.datasets
    )
    chosen = sorted([*options.get("clip", ()), *options.get("subset", ())])
    chosen += [f"{k} {options[k]}" for k in ("track", "channel") if options.get(k) is not None]
    returned = row.get("timeline") == "returned"
    frames = (each.frame_ms for each in info.endpoints if each.label == row["endpoint"])
    sources = row["word_times"]["clips_by_source"].keys() - {"untimed"}
    return {
        "condition": row["condition"],
        "speech": row["speech"],
        "dataset": ", ".join(sorted(datasets)) + f", only {', '.join(chosen)}" * bool(chosen),
        "mode": mode_of(info),
        "streams at once": str(options.get("streams", 1) * options.get("jobs", 1)),
        "timeline": "the returned stream's" if returned else "arrival",
        _FRAMES: "".join(f"{ms} ms" for ms in frames if ms),
        "word times": ", ".join(sorted(sources)),
        "normaliser": summary["normaliser"] + ", literal" * bool(settings.get("literal")),
        "scorer": f"version {summary['scorer']}",
        "horizon": f"{settings.get('horizon_s', info.scoring.horizon_s):g} s",
        "screen": "{screen} at {reading_speed:g} words a minute".format_map(
            msgspec.structs.asdict(info.scoring) | settings
        ),
        "search for critical values": "on" if settings.get("find_critical") else "off",
    }


def _joined_if_frames_are_steady(dots: dict[_Aspects, _Dots]) -> dict[_Aspects, _Dots]:
    """Endpoints that each keep a frame length of their own still share their charts."""
    frames = {(label, dict(aspects)[_FRAMES]) for aspects, own in dots.items() for label, _ in own}
    if len(frames) > len({label for label, _ in frames}):
        return dots
    joined: dict[_Aspects, _Dots] = {}
    for aspects, own in dots.items():
        joined.setdefault(tuple(each for each in aspects if each[0] != _FRAMES), {}).update(own)
    return joined


def _series(dots: dict[_Aspects, _Dots]) -> list[RunSeries]:
    def may_change(own: list[Dot]) -> bool:
        return len(own) >= LEAST_RUNS and len({dot.estimate.value for dot in own}) > 1

    tried = sum(may_change(own) for each in dots.values() for own in each.values())

    def line(endpoint: str, path: str, own: list[Dot]) -> FigureLine:
        own.sort(key=lambda dot: _when(dot.run))
        found = steps([dot.estimate for dot in own], RISK / tried) if may_change(own) else ()
        return FigureLine(endpoint, path, own, found)

    def interest(series: RunSeries) -> tuple[bool, bool, str]:
        runs = series.runs
        return len(runs) > 1, series.aspects["condition"] == CLEAN, runs[-1].started

    series = [
        RunSeries(dict(aspects), [line(*key, own) for key, own in each.items()])
        for aspects, each in dots.items()
        if each
    ]
    return sorted(series, key=interest, reverse=True)

"""Scoring what is already on disk."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from captionbench.api.stored.cores import fold_on_all_cores
from captionbench.api.stored.open import PathLike, Rescoring, open_source
from captionbench.api.stored.result import Gate, Result
from captionbench.harness.errors import InputError
from captionbench.harness.options import read_keywords
from captionbench.harness.progress import Progress, silent
from captionbench.harness.scoring.requirements import check_requirements
from captionbench.sinks.files.junit import write_junit


def score(
    *paths: PathLike,
    references: PathLike | None = None,
    normaliser: str | None = None,
    find_critical: bool = False,
    literal: bool = False,
    group_by: str | Sequence[str] = (),
    screen: str | None = None,
    reading_speed: float | None = None,
    horizon: str | float | None = None,
    language: str | None = None,
    track: str | int | None = None,
    channel: str | int | None = None,
    programme_start: str | float | None = None,
    require: str | Sequence[str] = (),
    junit: PathLike | None = None,
    clips: PathLike | None = None,
    report: Progress = silent,
) -> Result:
    """Score a stored run, several runs as one, or a file of predictions against references.

    `score("runs/first")`, `score("runs/first", "runs/restarted")`,
    `score("references.jsonl", "predictions.jsonl")` or `score("references.jsonl", "talk.srt")`.
    The keywords are the flags of `captionbench score`. Nothing in a run folder is changed.
    """
    gate = read_keywords(Gate, require=require, junit=junit)
    rescoring = read_keywords(
        Rescoring,
        references=references,
        normaliser=normaliser,
        find_critical=find_critical,
        literal=literal,
        group_by=group_by,
        screen=screen,
        reading_speed=reading_speed,
        horizon=horizon,
        language=language,
        track=track,
        channel=channel,
        programme_start=programme_start,
    )
    source = open_source(*paths, rescoring=rescoring, progress=report)
    requirements = source.requirements(gate.require)
    summary = fold_on_all_cores(source)
    result = Result(summary, source.folder, check_requirements(requirements, summary), source)
    if gate.junit:
        write_junit(Path(gate.junit), result.checks, result.problems)
    if clips:
        try:
            Path(clips).write_bytes(msgspec.json.Encoder().encode_lines(result.clips))
        except OSError as error:
            raise InputError(f"{clips}: cannot be written ({error.strerror})") from error
    return result

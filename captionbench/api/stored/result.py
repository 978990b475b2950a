"""What `run` and `score` give back."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypedDict, cast

from msgspec import Struct

from captionbench.api.stored.open import open_source
from captionbench.api.stored.source import Source
from captionbench.harness.scoring.requirements import Check, check_requirements, subject_of
from captionbench.harness.scoring.row_paths import has_transcript, overall_rows
from captionbench.harness.scoring.scorers.registry import clip_detail
from captionbench.harness.scoring.summary import Row, Summary
from captionbench.harness.scoring.verdicts import ClipVerdict


class Gate(Struct, frozen=True):
    """What `score` and `compare` require, and where the outcomes go."""

    require: tuple[str, ...] = ()
    junit: str | None = None


class WordRow(TypedDict):
    endpoint: str
    condition: str
    stream: str
    clip: str
    index: int
    text: str
    start: float
    end: float
    first_s: float | None
    settled_s: float | None
    final_s: float | None
    flushed: bool


class Result:
    """`summary` has the shape of summary.json. `clips` and `words` are the rows behind it."""

    def __init__(
        self,
        summary: Summary,
        folder: Path | None = None,
        checks: Sequence[Check] = (),
        source: Source | None = None,
    ) -> None:
        self.summary = summary
        self.folder = folder
        self.checks = list(checks)
        self._source = source

    @classmethod
    def of_run(cls, folder: Path, summary: Summary, require: Iterable[str] = ()) -> Self:
        source = open_source(folder)
        return cls(summary, folder, check_requirements(source.requirements(require), summary))

    def __repr__(self) -> str:
        return f"<Result of {self.folder or 'transcripts'}, exit status {self.exit_status}>"

    @property
    def exit_status(self) -> int:
        """3 if there are `problems`, 1 if a requirement failed, and otherwise 0."""
        return 3 if self.problems else 0 if all(check.passed for check in self.checks) else 1

    @property
    def problems(self) -> list[str]:
        """Why the figures are not to be taken as they stand."""
        summary, rows = self.summary, overall_rows(self.summary)
        problems = [f"the run is invalid: {reason}" for reason in summary["invalid_reasons"]]
        if lost := summary["harness"]["lost_workers"]:
            problems.append(f"{lost} of our workers died, which is no fault of the endpoint")
        for row in rows:
            if failed := _unplanned_failures(row, summary["soak"]):
                problems.append(f"{subject_of(row)}: {failed}{_commonest_cause(row)}")
        if not problems and not any(map(_measured, rows)):
            cause = next(filter(None, map(_commonest_cause, rows)), "")
            problems.append(f"nothing was measured{cause}")
        return problems

    @cached_property
    def clips(self) -> list[dict[str, Any]]:
        """A row for each playing of each clip. The log is scored again to make them."""
        return [
            _origin(clip)
            | {
                "reference": None if clip.sought else clip.captioned.reference.text,
                "shown": clip.captioned.prediction.text,
                "failure": clip.failure,
                **clip_detail(clip.scores),
            }
            for clip in self._verdicts
        ]

    @cached_property
    def words(self) -> list[WordRow]:
        """A row for each timed reference word, with its delays in seconds, or None if missed."""
        fields = ("index", "text", "start", "end", "first_s", "settled_s", "final_s", "flushed")
        return [
            cast(WordRow, _origin(clip) | {name: getattr(word, name) for name in fields})
            for clip in self._verdicts
            for word in clip.words
        ]

    @cached_property
    def _verdicts(self) -> list[ClipVerdict]:
        verdicts: list[ClipVerdict] = []
        if source := self._source or (self.folder and open_source(self.folder)):
            source.fold(verdicts.append)
        return verdicts


def _origin(clip: ClipVerdict) -> dict[str, Any]:
    return {
        "endpoint": clip.endpoint,
        "condition": clip.condition,
        "stream": clip.stream,
        "clip": clip.captioned.reference.id,
    }


def _unplanned_failures(row: Row, soak: bool) -> str | None:
    streams, clips = row["streams"], row["clips"]
    if soak:
        return None
    if not streams["count"] and clips["failed"]:
        return f"{clips['failed']} of {clips['count']} clips failed"
    failed = streams["failed"] - streams["failed_as_planted"]
    return f"{failed} of {streams['count']} streams failed" if failed else None


def _commonest_cause(row: Row) -> str:
    return next((f": {cause['message']}" for cause in row["failures"]["causes"]), "")


def _measured(row: Row) -> bool:
    reached = (
        row["connect_ms"]["count"]
        or not row["streams"]["count"]
        or row["route"] in ("offline", "logged")
    )
    is_examined = has_transcript(row) or row["misfit"]["examined_s"]
    return bool(row["clips"]["count"] and reached and is_examined)

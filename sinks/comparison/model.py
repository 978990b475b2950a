"""What `compare` found."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import to_builtins

from captionbench.harness.scoring.declared import declaration
from captionbench.harness.scoring.differences.changed import WhatChanged
from captionbench.harness.scoring.differences.paired import Difference, Paired, as_json
from captionbench.harness.scoring.figures import Figures
from captionbench.harness.scoring.requirements import Check
from captionbench.harness.scoring.row_paths import has_transcript, setting_of
from captionbench.harness.scoring.summary import Margin, Row
from captionbench.sinks.wording.difference_tables import VERDICTS
from captionbench.sinks.wording.standings import standing

FEW_CONTRASTS = 3  # past these, less is said of each


@dataclass(frozen=True)
class Contender:
    """One endpoint of one run, under one condition. Its row has `name` as its endpoint."""

    name: str
    row: Row
    valid: bool
    rank: int | None = None  # an invalid run has none
    complete: bool = True
    against: Mapping[str, Margin] = field(default_factory=dict)
    report: Path | None = None  # where its own report is, if one was written
    # A file has no folder for a report, so one is written into the folder that this is given.
    write_report: Callable[[Path], Path] | None = None
    started: str = ""  # files have no date
    tags: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Contrast:
    """`paired` is the candidate minus the baseline."""

    candidate: Contender
    baseline: Contender
    paired: Paired
    changes: WhatChanged | None = None  # None with no transcript
    audio: Mapping[str, Path] = field(default_factory=dict)  # by clip, where a run kept it

    def verdict(self, path: str) -> str:
        """Empty unless both measured the figure, and it is known which way is better."""
        figure = declaration(path)
        found: Difference | None = self.paired.figures.get(path)
        if found is None or figure is None or figure.better is None:
            return ""
        if figure.rests_on_timing and not self.is_valid:
            return "not judged"
        if not has_transcript(self.candidate.row):
            return "not paired"
        if found.low is None:
            return "too few clips"
        return VERDICTS[found.lead(path)]

    @property
    def is_valid(self) -> bool:
        return self.candidate.valid and self.baseline.valid

    @property
    def is_timed_apart(self) -> bool:
        """Only one of the two is timed on a returned stream's timeline."""
        return self.candidate.row["timeline"] != self.baseline.row["timeline"]


@dataclass(frozen=True)
class Comparison:
    entries: Sequence[Contender]
    contrasts: Sequence[Contrast]
    shared: dict[str, str]  # what all runs have in common, without which they are not ranked
    notes: Sequence[str]
    problems: Sequence[str]
    checks: Sequence[Check]
    conditions: Mapping[str, str] = field(default_factory=dict)  # each stressed one, in words

    @property
    def exit_status(self) -> int:
        return 3 if self.problems else int(not all(check.passed for check in self.checks))

    def ranking(self) -> list[tuple[int | None, Contender]]:
        """By condition and kind of speech, the best first."""
        settings = list(dict.fromkeys(setting_of(entry.row) for entry in self.entries))

        def place(entry: Contender) -> tuple[object, ...]:
            merit = (entry.rank, standing(entry.row)) if entry.rank else ()
            return settings.index(setting_of(entry.row)), not entry.valid, merit

        return [(entry.rank, entry) for entry in sorted(self.entries, key=place)]

    def as_json(self) -> Figures:
        return {
            "format": 1,
            "shared": self.shared,
            "leaderboard": [
                {
                    "rank": rank,
                    "valid": entry.valid,
                    "started": entry.started or None,
                    "tags": entry.tags,
                    **entry.row,
                }
                for rank, entry in self.ranking()
            ],
            "differences": [
                {
                    "candidate": each.candidate.name,
                    "baseline": each.baseline.name,
                    "condition": each.candidate.row["condition"],
                    "speech": each.candidate.row["speech"],
                    **as_json(each.paired, "candidate", "baseline"),
                    "changes": to_builtins(each.changes),
                }
                for each in self.contrasts
            ],
            "checks": self.checks,
            "notes": self.notes,
            "problems": self.problems,
        }

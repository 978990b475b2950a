"""What a report is made from, and what each kind of report has to offer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.info import RunInfo
from captionbench.harness.scoring.requirements import Check
from captionbench.harness.scoring.summary import Summary
from captionbench.harness.scoring.verdicts import ClipVerdict


@dataclass(frozen=True)
class ReportSource:
    info: RunInfo
    folder: RunFolder | None = None  # None for predictions from a file
    conditions: Mapping[str, str] = field(default_factory=dict)  # each stressed one, in words


@dataclass(frozen=True)
class Findings:
    summary: Summary
    checks: Sequence[Check] = ()
    problems: Sequence[str] = ()  # why the figures are not to be taken as they stand


class ReportSink(Protocol):
    """Is given each clip's verdict in turn, and keeps no more than the dataset's size allows."""

    def __init__(self, source: ReportSource, out: Path) -> None: ...

    def add(self, clip: ClipVerdict) -> None: ...

    def finish(self, findings: Findings) -> list[Path]:
        """Write what is left, and give the files or folders that were written."""

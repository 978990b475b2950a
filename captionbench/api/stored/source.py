"""What can be scored, as the fold takes it: references, and logs of what was shown."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from captionbench.harness.reference import Reference
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.info import RunInfo
from captionbench.harness.run.records import Record
from captionbench.harness.scoring.fold import Fold
from captionbench.harness.scoring.requirements import Requirement, parse_requirements
from captionbench.harness.scoring.run_counts import empty_row
from captionbench.harness.scoring.summary import SourceRemarks, Summary
from captionbench.harness.scoring.verdicts import ClipVerdict

Log = Callable[[], Iterable[Record]]


@dataclass(frozen=True)
class StoredLog:
    """A `Log` that other processes can read too."""

    folder: RunFolder

    def __call__(self) -> Iterable[Record]:
        return self.folder.records()


@dataclass(frozen=True)
class Source:
    info: RunInfo
    references: Mapping[tuple[str, str], Reference]
    # Each log, with how long after the first it began.
    logs: Sequence[tuple[float, Log]]
    folder: Path | None = None  # of the first run
    remarks: SourceRemarks = field(default_factory=SourceRemarks)

    def fold(
        self,
        on_clip: Callable[[ClipVerdict], None] | None = None,
        sample: Callable[[Iterable[Record]], Iterable[Record]] | None = None,
    ) -> Summary:
        """`sample` chooses which records of each log are scored."""
        fold = Fold(self.info, self.references, on_clip, live=False)
        for after_s, records in self.logs:
            fold.next_run(after_s)
            for record in sample(records()) if sample else records():
                fold.feed(record)
            fold.finish()
        return {**fold.summary(), **self.remarks}

    def requirements(self, texts: Iterable[str]) -> tuple[Requirement, ...]:
        return parse_requirements(texts, empty_row(self.info.scoring), self.info.conditions)

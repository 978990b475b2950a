"""All that a fold has counted. The counts of a log's parts add up to those of the whole log."""

from collections.abc import Mapping

import msgspec

from captionbench.harness.reference import Reference
from captionbench.harness.run.info import CLEAN, FORMAT, EndpointInfo, RunInfo, ScoringSettings
from captionbench.harness.scoring.differences.paired import PairedClips
from captionbench.harness.scoring.differences.ranking import ranking
from captionbench.harness.scoring.markup.summary import markup_notes
from captionbench.harness.scoring.rows.pacing import Pacing
from captionbench.harness.scoring.rows.table import Results
from captionbench.harness.scoring.setup_notes import setup_notes
from captionbench.harness.scoring.summary import Row, Summary

# Raised whenever a correction makes the same log score differently.
SCORER = 2


class RunCounts:
    """It holds no stream, no caption and no reference, so it is small enough to send."""

    def __init__(self, info: RunInfo, references: Mapping[tuple[str, str], Reference]) -> None:
        self._info = info
        self._notes = [*info.notes, *markup_notes(references.values())]
        self._notes += setup_notes(info, references.values())
        self.results = Results(info, references)
        self.pacing = Pacing(info.scoring)
        has_pairs = len(info.conditions) > 1 or len(info.endpoints) > 1
        self.paired = PairedClips(info.scoring) if has_pairs and not info.no_transcript else None
        self.incomplete: set[str] = set()
        self.is_finished = False

    def merge(self, other: "RunCounts") -> None:
        """`other` is of the same run, with other streams."""
        self.results.merge(other.results)
        self.pacing.merge(other.pacing)
        if self.paired and other.paired:
            self.paired.merge(other.paired)
        self.incomplete |= other.incomplete
        self.is_finished &= other.is_finished

    def summary(self) -> Summary:
        settings, reasons, paired = self._info.scoring, self.pacing.invalid_reasons(), self.paired
        rows = self.results.figures()
        return {
            "format": FORMAT,
            "scorer": SCORER,
            "normaliser": settings.normaliser,
            "valid": not reasons,
            "invalid_reasons": reasons,
            "complete": self.is_finished and not self.incomplete,
            "incomplete_reasons": sorted(self.incomplete),
            "soak": self._info.soak,
            "notes": list(self._notes),
            "settings": msgspec.json.decode(msgspec.json.encode(settings)),
            "harness": self.pacing.figures(self.results.windows),
            "results": rows,
            "differences": paired.differences(rows) if paired else [],
            "pooled_differences": paired.pooled(self._info.stressors) if paired else [],
            "ranking": ranking(rows, paired.side, settings.seed) if paired and not reasons else [],
        }


def empty_row(settings: ScoringSettings) -> Row:
    """A row with every key, for checking requirements before a run."""
    info = RunInfo((EndpointInfo("", ""),), scoring=msgspec.structs.replace(settings, group_by=()))
    return Results(info, {(CLEAN, ""): Reference("", "")}).figures()[0]

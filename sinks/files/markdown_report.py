"""report.md: the figures, and every clip's transcripts with the exact words that went wrong."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from captionbench.harness.scoring.row_paths import written
from captionbench.harness.scoring.rows.incidents import LISTED_INCIDENTS
from captionbench.harness.scoring.scorers.counts import share
from captionbench.harness.scoring.verdicts import ClipVerdict
from captionbench.sinks.files.markdown import blocks, escaped, grid, list_section, table_section
from captionbench.sinks.sink import Findings, ReportSource
from captionbench.sinks.wording import remarks
from captionbench.sinks.wording import summary_tables as tables
from captionbench.sinks.wording.difference_tables import stress_differences
from captionbench.sinks.wording.incidents import incident_table, longest_incidents
from captionbench.sinks.wording.run_facts import provenance

_EDITS = {"substitution": "Substituted", "deletion": "Deleted", "insertion": "Inserted"}
_LINES = ("Text", "WER", *_EDITS.values())


class MarkdownReport:
    """Of a clip that an endpoint was played more than once, it shows the least accurate playing."""

    def __init__(self, source: ReportSource, out: Path) -> None:
        self._info = source.info
        self._path = out / "report.md"
        self._references: dict[tuple[str, str], str] = {}
        # By condition and clip, then endpoint: the number of errors, and a cell for each line.
        self._columns: defaultdict[tuple[str, str], dict[str, tuple[int, list[str]]]]
        self._columns = defaultdict(dict)

    def add(self, clip: ClipVerdict) -> None:
        if clip.sought:
            return
        reference = clip.captioned.reference
        key = clip.condition, reference.id
        self._references[key] = max(self._references.get(key, ""), reference.text, key=len)
        errors = clip.scores["accuracy"].counts["errors"]
        if errors > self._columns[key].get(clip.endpoint, (-1,))[0]:
            self._columns[key][clip.endpoint] = errors, _column(clip)

    def finish(self, findings: Findings) -> list[Path]:
        summary = findings.summary
        contents = "some captions" if self._info.no_transcript else "transcripts"
        incidents = longest_incidents(summary, LISTED_INCIDENTS)
        text = blocks(
            "# captionbench report",
            f"{escaped(remarks.validity(summary))} This file contains {contents}.",
            list_section("What went wrong", remarks.warnings(summary)),
            table_section(tables.requirements(findings.checks)),
            table_section(tables.overview(summary)),
            table_section(incident_table(summary, incidents, self._info.started)),
            table_section(stress_differences(summary)),
            *map(table_section, tables.details(summary)),
            list_section("How to read these figures", remarks.notes(summary)),
            table_section(provenance(self._info, summary)),
            *self._transcripts(summary["normaliser"]),
            remarks.DISCLAIMER,
        )
        self._path.write_text(text + "\n", encoding="utf-8")
        return [self._path]

    def _transcripts(self, normaliser: str) -> Iterator[str]:
        if self._info.no_transcript:
            return
        yield "## Transcripts"
        yield (
            f"Edits are of the words under the `{normaliser}` normaliser. Of a clip "
            "that was played more than once, this is the playing with the most errors."
        )
        for (condition, clip), columns in self._columns.items():
            labels = [each.label for each in self._info.endpoints if each.label in columns]
            reference = [escaped(self._references[condition, clip])] + [""] * (len(_LINES) - 1)
            lines = zip(_LINES, reference, *(columns[label][1] for label in labels), strict=True)
            under = f" ({condition})" * (len(self._info.conditions) > 1)
            yield f"### {escaped(clip + under)}"
            yield grid(
                ["", "Reference", *map(escaped, labels)],
                (line for line in lines if any(line[1:])),
            )


def _column(clip: ClipVerdict) -> list[str]:
    score = clip.scores["accuracy"]
    edits: dict[str, list[str]] = {kind: [] for kind in _EDITS}
    for edit in score.detail()["edits"] if score.detail and score.counts["errors"] else ():
        edits[edit["kind"]].append(" → ".join(filter(None, (edit["reference"], edit["shown"]))))
    wer = written(share(score.counts["errors"], score.counts["reference_words"]), "share")
    cells = [clip.captioned.prediction.text, wer, *(", ".join(each) for each in edits.values())]
    return list(map(escaped, cells))

"""Comparing stored runs or files: against the first as the baseline, and all in one ranking."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from msgspec import structs

from captionbench.api.stored.baseline_gates import check_candidates
from captionbench.api.stored.compared import open_compared
from captionbench.api.stored.likeness import notes_on_differences, shared_aspects
from captionbench.api.stored.open import PathLike, Rescoring
from captionbench.api.stored.report import write_page
from captionbench.api.stored.result import Gate, Result
from captionbench.api.stored.source import Source
from captionbench.harness.options import read_keywords
from captionbench.harness.plain_text import counted
from captionbench.harness.progress import Progress, silent
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.info import CLEAN
from captionbench.harness.scoring.differences.changed import ClipTexts, changes
from captionbench.harness.scoring.differences.paired import (
    PairedClips,
    pair,
    side_by_side,
)
from captionbench.harness.scoring.differences.ranking import ranking
from captionbench.harness.scoring.requirements import (
    parse_requirements,
    subject_of,
)
from captionbench.harness.scoring.row_paths import has_transcript, overall_rows, setting_of
from captionbench.harness.scoring.rows.timing import ON_TIME
from captionbench.harness.scoring.run_counts import empty_row
from captionbench.harness.scoring.summary import Ranked, Row, Summary
from captionbench.harness.scoring.verdicts import ClipVerdict
from captionbench.scenarios.stress.explanation import explain_conditions
from captionbench.sinks.comparison.model import FEW_CONTRASTS, Comparison, Contender, Contrast
from captionbench.sinks.files.junit import write_junit
from captionbench.sinks.html.links import REPORT_FILE
from captionbench.sinks.wording.blind_spots import blind_spots
from captionbench.sinks.wording.remarks import STRESS_CAVEAT, route_notes
from captionbench.sinks.wording.stream_delay import timeline_notes

_LISTED, _LISTED_OF_MANY = 10, 4  # clips, words and values that got worse


@dataclass(frozen=True)
class _Run:
    name: str
    source: Source
    summary: Summary
    clips: PairedClips
    texts: ClipTexts

    @property
    def rows(self) -> list[Row]:
        return overall_rows(self.summary)

    def audio(self, condition: str) -> dict[str, Path]:
        """By clip, of those whose audio was kept."""
        if self.source.folder is None:
            return {}
        folder = RunFolder(self.source.folder)
        played = (clip for clip in folder.read_played() if clip.condition == condition)
        files = {clip.reference.id: folder.audio_file(clip) for clip in played}
        return {clip: file for clip, file in files.items() if file.is_file()}


def compare(
    *paths: PathLike,
    require: str | Sequence[str] = (),
    normaliser: str | None = None,
    junit: PathLike | None = None,
    progress: Progress = silent,
    references: PathLike | None = None,
    find_critical: bool = False,
    language: str | None = None,
    track: str | int | None = None,
    programme_start: str | float | None = None,
) -> Comparison:
    """Compare stored runs of the same clips: paired differences, a ranking, and gates.

    The first run is the baseline. Of one run alone, its first endpoint is. With `references`,
    the paths may be transcripts or caption files. The keywords are the flags of
    `captionbench compare`, such as `require="wer <= baseline + 1%"`.
    """
    gate = read_keywords(Gate, require=require, junit=junit)
    rescoring = read_keywords(
        Rescoring,
        references=references,
        normaliser=normaliser,
        find_critical=find_critical,
        language=language,
        track=track,
        programme_start=programme_start,
    )
    compared = open_compared([Path(path) for path in paths], rescoring, progress)
    sources = compared.sources
    first = next(iter(sources.values()))
    shared = shared_aspects(sources)
    conditions = list(dict.fromkeys(c for each in sources.values() for c in each.info.conditions))
    requirements = parse_requirements(
        gate.require, empty_row(first.info.scoring), conditions, baseline=True
    )

    runs = []
    for name, source in _with_every_vocabulary(sources).items():
        progress(f"Scoring {name}")
        runs.append(_scored(name, source))
    candidates = [
        (run, row)
        for run in runs[1:] or runs
        for row in run.rows
        if len(runs) > 1 or row["endpoint"] != run.rows[0]["endpoint"]
    ]
    listed = _LISTED if len(candidates) <= FEW_CONTRASTS else _LISTED_OF_MANY
    contrasts = [
        (_entry(run, row), _contrast(runs[0], run, row, listed)) for run, row in candidates
    ]
    problems = [f"{run.name}: {each}" for run in runs for each in Result(run.summary).problems]
    if requirements:  # or a candidate could pass by leaving out the clips that it failed on
        problems += [
            f"{name}: has no prediction for {counted(count, 'clip')} of the baseline's, "
            "so the requirements were judged without them"
            for name, count in compared.lacking.items()
        ]
    comparison = Comparison(
        entries=_ranked(runs, first.info.scoring.seed),
        contrasts=[contrast for _, contrast in contrasts if contrast],
        shared=shared,
        notes=[*compared.notes, *notes_on_differences(sources), *_notes(runs, conditions)],
        problems=problems,
        checks=[check for each in requirements for check in check_candidates(each, contrasts)],
        conditions=explain_conditions(conditions),
    )
    if gate.junit:
        write_junit(Path(gate.junit), comparison.checks, comparison.problems)
    return comparison


def _with_every_vocabulary(sources: dict[str, Source]) -> dict[str, Source]:
    """So that a run with no vocabulary shows what the same terms' recall is without one."""
    terms = {term: None for each in sources.values() for term in each.info.scoring.vocabulary}
    widened = {}
    for name, source in sources.items():
        scoring = structs.replace(source.info.scoring, vocabulary=tuple(terms))
        widened[name] = replace(source, info=structs.replace(source.info, scoring=scoring))
    return widened


def _scored(name: str, source: Source) -> _Run:
    clips, texts = PairedClips(source.info.scoring), ClipTexts()

    def add(clip: ClipVerdict) -> None:
        clips.add(clip)
        texts.add(clip)

    summary = source.fold(None if source.info.no_transcript else add)
    return _Run(name, source, summary, clips, texts)


def _notes(runs: list[_Run], conditions: list[str]) -> Iterator[str]:
    for run in runs:
        if not run.summary["complete"]:
            yield f"Take care: {run.name} was stopped early, and is ranked on what it played."
        rows = [_entry(run, row).row for row in run.rows]
        yield from route_notes(row for row in rows if row["route"] != "batch")
        yield from (f"{subject_of(row)}: {each}." for row in rows for each in blind_spots(row))
    yield from timeline_notes(_entry(run, row).row for run in runs for row in run.rows)
    if conditions != [CLEAN]:
        yield STRESS_CAVEAT


def _entry(run: _Run, row: Row) -> Contender:
    several = len({each["endpoint"] for each in run.rows}) > 1
    name = f"{run.name}/{row['endpoint']}" if several else run.name
    folder, info = run.source.folder, run.source.info
    return Contender(
        name,
        row | {"endpoint": name},
        run.summary["valid"],
        complete=run.summary["complete"],
        report=folder and folder / REPORT_FILE,
        write_report=None if folder else partial(write_page, run.source, run.summary),
        started=info.started,
        tags=info.tags,
    )


def _ranked(runs: Sequence[_Run], seed: int) -> list[Contender]:
    def key(row: Row | Ranked) -> tuple[str, str, str]:
        return row["endpoint"], row["condition"], row["speech"]

    entries = [(_entry(run, row), run.clips.side(row)) for run in runs for row in run.rows]
    sides = {key(entry.row): side for entry, side in entries}
    rivals = [entry.row for entry, _ in entries if entry.valid and has_transcript(entry.row)]
    places = {key(each): each for each in ranking(rivals, lambda row: sides[key(row)], seed)}
    return [
        replace(entry, rank=place["rank"], against=place["against"])
        if (place := places.get(key(entry.row)))
        else replace(entry, rank=1 if entry.row in rivals else None)
        for entry, _ in entries
    ]


def _contrast(baseline: _Run, run: _Run, row: Row, listed: int) -> Contrast | None:
    """Against the baseline's endpoint of the same label, or else its first."""
    alike = [
        each for each in baseline.rows if each is not row and setting_of(each) == setting_of(row)
    ]
    base = min(alike, key=lambda each: each["endpoint"] != row["endpoint"], default=None)
    if base and not has_transcript(row):
        return Contrast(_entry(run, row), _entry(baseline, base), side_by_side(row, base))
    scoring = baseline.source.info.scoring
    paired = base and pair(
        run.clips.side(row), baseline.clips.side(base), scoring.seed, (row, base)
    )
    if not (base and paired):
        return None
    contrast = Contrast(_entry(run, row), _entry(baseline, base), paired)
    timed = contrast.is_valid and not contrast.is_timed_apart and ON_TIME in paired.figures
    texts = baseline.texts.side(base), run.texts.side(row)
    return replace(
        contrast,
        changes=changes(*texts, scoring.normaliser, timed=timed, listed=listed),
        audio=baseline.audio(row["condition"]) | run.audio(row["condition"]),
    )

"""Comparing stored runs: against the first as the baseline, and all in one ranking."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from captionbench.api.stored.open import PathLike, Rescoring, open_source
from captionbench.api.stored.result import Gate, Result
from captionbench.api.stored.source import Source
from captionbench.harness.errors import InputError
from captionbench.harness.options import read_keywords
from captionbench.harness.progress import Progress, silent
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.info import CLEAN
from captionbench.harness.scoring.caveats import unwatched
from captionbench.harness.scoring.declared import rests_on_timing
from captionbench.harness.scoring.differences.paired import (
    Difference,
    PairedClips,
    pair,
    side_by_side,
)
from captionbench.harness.scoring.differences.ranking import ranked
from captionbench.harness.scoring.fold import empty_row
from captionbench.harness.scoring.requirements import (
    Check,
    Requirement,
    check_rows,
    not_judged,
    parse_requirements,
    small_print,
    subject_of,
    unmeasured,
)
from captionbench.harness.scoring.row_paths import has_transcript, overall_rows, setting_of
from captionbench.harness.scoring.summary import Row, Summary
from captionbench.scenarios.stress.explanation import explain_conditions
from captionbench.sinks.comparison.model import Comparison, Contender, Contrast
from captionbench.sinks.files.junit import write_junit
from captionbench.sinks.html.links import REPORT_FILE
from captionbench.sinks.wording.blind_spots import blind_spots
from captionbench.sinks.wording.found import NO_TRANSCRIPT
from captionbench.sinks.wording.remarks import STRESS_CAVEAT, route_notes
from captionbench.sinks.wording.run_facts import mode_of
from captionbench.sinks.wording.stream_delay import timeline_notes

Aspects = dict[str, Callable[[Source], str]]


def _distinct(values: Iterator[object]) -> str:
    return " and ".join(sorted({str(value) for value in values}))


# Runs that differ in one of these are not ranked.
_MUST_MATCH: Aspects = {
    "speech source": lambda s: _distinct(clip.speech for clip in s.references.values()),
    "dataset fingerprint": lambda s: _distinct(each.fingerprint for each in s.info.datasets),
    "number of clips": lambda s: str(len({clip for _, clip in s.references})),
    "normaliser": lambda s: s.info.scoring.normaliser,
    "reading of markup": lambda s: "--literal" if s.info.scoring.literal else "the default",
    "mode": lambda s: mode_of(s.info),
}
# A difference in one of these moves the figures, and is named.
_SHOULD_MATCH: Aspects = {
    "frame length": lambda s: _distinct(f"{e.frame_ms} ms" for e in s.info.endpoints if e.frame_ms),
    "number of streams at once": lambda s: "{streams} x {jobs}".format_map(
        {"streams": 1, "jobs": 1} | s.info.options
    ),
    "source of word times": lambda s: _distinct(c.word_times for c in s.references.values()),
    "set of conditions": lambda s: "; ".join(sorted(s.info.conditions)),
    "seed": lambda s: str(s.info.scoring.seed),
    "search for critical values": lambda s: "on" if s.info.scoring.find_critical else "off",
}


@dataclass(frozen=True)
class _Run:
    name: str
    summary: Summary
    clips: PairedClips
    folder: Path | None

    @property
    def rows(self) -> list[Row]:
        return overall_rows(self.summary)


def compare(
    *paths: PathLike,
    require: str | Sequence[str] = (),
    normaliser: str | None = None,
    junit: PathLike | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Compare stored runs of the same clips: paired differences, a ranking, and gates.

    The first run is the baseline. Of one run alone, its first endpoint is. The keywords are the
    flags of `captionbench compare`, such as `require="wer <= baseline + 1%"`.
    """
    if not paths:
        raise InputError("give the run folders to compare, the baseline first")
    folders = [Path(path) for path in paths]
    for folder in folders:
        RunFolder(folder).read_info()
    named = zip(_names(folders), folders, strict=True)
    gate = read_keywords(Gate, require=require, junit=junit)
    # Unread words compare only on one screen, and at one reading speed. So with the horizon.
    baseline = RunFolder(folders[0]).read_info().scoring
    rescoring = read_keywords(
        Rescoring,
        normaliser=normaliser,
        screen=baseline.screen,
        reading_speed=baseline.reading_speed,
        horizon=baseline.horizon_s,
    )
    sources = {name: open_source(folder, rescoring=rescoring) for name, folder in named}
    first = next(iter(sources.values()))
    if len(sources) == 1 and len(first.info.endpoints) == 1:
        raise InputError(f"{folders[0]}: has one endpoint; give a second run to compare it with")
    untold = [name for name, source in sources.items() if source.info.no_transcript]
    if 0 < len(untold) < len(sources):
        raise InputError(
            f"these runs cannot be ranked, since {untold[0]} had no transcript and others had one"
        )
    if unlike := "; ".join(_differences(sources, _MUST_MATCH)):
        raise InputError(f"these runs cannot be ranked, since {unlike}")
    conditions = list(dict.fromkeys(c for each in sources.values() for c in each.info.conditions))
    requirements = parse_requirements(
        gate.require, empty_row(first.info.scoring), conditions, baseline=True
    )

    runs = []
    for name, source in _with_every_vocabulary(sources).items():
        progress(f"Scoring {name}")
        clips = PairedClips(source.info.scoring)
        runs.append(_Run(name, source.fold(None if untold else clips.add), clips, source.folder))
    candidates = [
        (run, row)
        for run in runs[1:] or runs
        for row in run.rows
        if len(runs) > 1 or row["endpoint"] != run.rows[0]["endpoint"]
    ]
    contrasts = [
        (_entry(run, row), _contrast(runs[0], run, row, first.info.scoring.seed))
        for run, row in candidates
    ]
    comparison = Comparison(
        entries=_ranked(runs, first.info.scoring.seed),
        contrasts=[contrast for _, contrast in contrasts if contrast],
        shared={aspect: read(first) for aspect, read in _MUST_MATCH.items()},
        notes=list(_notes(sources, runs, conditions)),
        problems=[f"{run.name}: {each}" for run in runs for each in Result(run.summary).problems],
        checks=[check for each in requirements for check in _checks(each, contrasts)],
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


def _names(folders: Sequence[Path]) -> list[str]:
    """As little of each path as tells them apart."""
    paths = [folder.resolve().parts for folder in folders]
    for depth in range(1, max(map(len, paths)) + 1):
        if len(set(names := ["/".join(parts[-depth:]) for parts in paths])) == len(paths):
            return names
    return [f"{parts[-1]} ({number})" for number, parts in enumerate(paths, 1)]


def _differences(sources: dict[str, Source], aspects: Aspects) -> Iterator[str]:
    for aspect, read in aspects.items():
        values = {name: read(source) for name, source in sources.items()}
        if len(set(values.values())) > 1:
            listed = ", ".join(f"{name}: {value[:40] or 'none'}" for name, value in values.items())
            yield f"the {aspect} differs ({listed})"


def _notes(sources: dict[str, Source], runs: list[_Run], conditions: list[str]) -> Iterator[str]:
    yield from (f"Take care: {each}." for each in _differences(sources, _SHOULD_MATCH))
    for name, source in sources.items():
        if len({endpoint.frame_ms for endpoint in source.info.endpoints}) > 1:
            frames = ", ".join(f"{e.label}: {e.frame_ms} ms" for e in source.info.endpoints)
            yield f"Take care: the frame length differs within {name} ({frames})."
        for endpoint in source.info.endpoints if source.info.options.get("vocabulary") else ():
            if endpoint.settings.get("vocabulary_terms") == 0:
                yield f"Take care: {endpoint.label} in {name} takes no vocabulary, so it had none."
    if any(source.info.no_transcript for source in sources.values()):
        yield f"{NO_TRANSCRIPT} Each side has words of its own, so none is ranked."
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
    return Contender(
        name,
        row | {"endpoint": name},
        run.summary["valid"],
        complete=run.summary["complete"],
        report=run.folder and run.folder / REPORT_FILE,
    )


def _ranked(runs: Sequence[_Run], seed: int) -> list[Contender]:
    entries = [(_entry(run, row), run.clips.side(row)) for run in runs for row in run.rows]
    contenders = [entry for entry, _ in entries]
    rivals: dict[tuple[str, str], list[int]] = {}
    for at, entry in enumerate(contenders):
        if entry.valid and has_transcript(entry.row):
            rivals.setdefault(setting_of(entry.row), []).append(at)
    for places in rivals.values():
        rows, sides = [contenders[at].row for at in places], [entries[at][1] for at in places]
        for at, found in zip(places, ranked(rows, sides, seed), strict=True):
            contenders[at] = replace(contenders[at], rank=found["rank"], against=found["against"])
    return contenders


def _contrast(baseline: _Run, run: _Run, row: Row, seed: int) -> Contrast | None:
    """Against the baseline's endpoint of the same label, or else its first."""
    alike = [
        each for each in baseline.rows if each is not row and setting_of(each) == setting_of(row)
    ]
    base = min(alike, key=lambda each: each["endpoint"] != row["endpoint"], default=None)
    if base and not has_transcript(row):
        return Contrast(_entry(run, row), _entry(baseline, base), side_by_side(row, base))
    paired = base and pair(run.clips.side(row), baseline.clips.side(base), seed, (row, base))
    return Contrast(_entry(run, row), _entry(baseline, base), paired) if base and paired else None


def _checks(
    requirement: Requirement, contrasts: Sequence[tuple[Contender, Contrast | None]]
) -> list[Check]:
    checks = []
    for entry, contrast in contrasts:
        if not requirement.covers(entry.row):
            continue
        if not requirement.relative or unwatched(requirement.path, entry.row):
            checks += check_rows(
                requirement, [entry.row], valid=entry.valid, complete=entry.complete
            )
        elif contrast and not contrast.is_valid and rests_on_timing(requirement.path):
            checks.append(not_judged(requirement, entry.row))
        elif contrast and _timed_apart(contrast) and rests_on_timing(requirement.path):
            finding = "only one of the two runs is timed on a returned stream's timeline"
            checks.append(Check(requirement.text, subject_of(entry.row), None, False, finding))
        else:
            found = contrast.paired.figures.get(requirement.path) if contrast else None
            checks.append(_against_baseline(requirement, entry, found))
    return checks or [unmeasured(requirement)]


def _timed_apart(contrast: Contrast) -> bool:
    return contrast.candidate.row["timeline"] != contrast.baseline.row["timeline"]


def _against_baseline(
    requirement: Requirement, entry: Contender, found: Difference | None
) -> Check:
    row = entry.row
    if found is None:
        return Check(requirement.text, subject_of(row), None, False, "not measured in both runs")
    finding = f"{requirement.finding(found.difference)} from the baseline"
    if found.low is None or found.high is None:
        finding += ", with no interval to say how sure that is"
    elif requirement.holds(found.low) != requirement.holds(found.high):
        finding += ", but the bound lies inside its 95% interval"
    finding += small_print(requirement, row, entry.complete)
    passed = requirement.holds(found.difference)
    return Check(requirement.text, subject_of(row), found.difference, passed, finding)

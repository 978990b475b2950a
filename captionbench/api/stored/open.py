"""From the paths that a user gives to a source: stored runs, or references with predictions."""

import os
from datetime import datetime
from itertools import combinations
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from captionbench.api.stored.source import Source, StoredLog
from captionbench.harness.errors import InputError
from captionbench.harness.progress import Progress, silent
from captionbench.harness.reference import Reference
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.info import RunInfo, ScoringSettings
from captionbench.harness.scoring.display.settings import with_screen
from captionbench.harness.scoring.horizon import read_horizon
from captionbench.harness.scoring.text.normalisers import known_normaliser
from captionbench.scenarios.transcripts.reading import with_markup

PathLike = str | os.PathLike[str]


class Rescoring(Struct, frozen=True):
    """How to score what is stored. What is not given stays as the run had it."""

    references: str | None = None
    normaliser: str | None = None
    find_critical: bool = False
    literal: bool = False
    group_by: tuple[str, ...] = ()
    screen: str | None = None
    reading_speed: float | None = None
    language: str | None = None
    track: str | int | None = None
    channel: str | int | None = None
    programme_start: str | float | None = None
    horizon: str | float | None = None

    def applied_to(self, stored: ScoringSettings) -> ScoringSettings:
        return replace(
            with_screen(stored, self.screen, self.reading_speed),
            normaliser=known_normaliser(self.normaliser or stored.normaliser),
            find_critical=self.find_critical or stored.find_critical,
            horizon_s=read_horizon(self.horizon, stored),
            literal=self.literal or stored.literal,
            group_by=self.group_by or stored.group_by,
        )


AS_STORED = Rescoring()


def open_source(
    *paths: PathLike, rescoring: Rescoring = AS_STORED, progress: Progress = silent
) -> Source:
    """One or more run folders, or references and then predictions."""
    references, language = rescoring.references, rescoring.language
    track, channel, start = rescoring.track, rescoring.channel, rescoring.programme_start
    given = [Path(path) for path in paths]
    for path in given:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    runs = [RunFolder(path).info_file.is_file() for path in given]
    if len(given) == 2 and not any(runs):
        if references:
            raise InputError("--references is for a run folder; here the first path holds them")
        # Imported here, since reading datasets needs the audio libraries.
        from captionbench.api.stored.predictions import read_transcripts

        settings = rescoring.applied_to(ScoringSettings())
        return read_transcripts(
            given[0], given[1], settings, language, progress, track, channel, start
        )
    if len(given) == 2 and runs[1] and not runs[0]:
        raise InputError(
            f"{given[0]}: not a run folder; to score {given[1]} against it, pass it as --references"
        )
    if not given or not all(runs):
        place = f"{given[runs.index(False)]}: not a run folder, since it has no run.json; "
        raise InputError(f"{place * bool(given)}give RUN_DIR, or REFERENCES and PREDICTIONS")
    of_files = {"language": language or None, "track": track, "channel": channel}
    for flag, value in (of_files | {"programme-start": start}).items():
        if value is not None:
            raise InputError(f"--{flag} is for REFERENCES and PREDICTIONS; a run knows its own")

    source = _stored_runs([RunFolder(path) for path in given])
    info = replace(source.info, scoring=rescoring.applied_to(source.info.scoring))
    played, remarks = source.references, source.remarks.copy()
    if references and info.no_transcript:
        raise InputError(
            f"{given[0]}: was measured with no transcript, so --references has nothing to correct; "
            "run it again with the transcripts"
        )
    if references:
        from captionbench.api.stored.corrections import corrected

        played, notes = corrected(played, Path(references))
        info = replace(info, notes=(*info.notes, *notes))
        remarks["corrected_references"] = Path(references).name
    return Source(info, played, source.logs, source.folder, remarks)


def _stored_runs(folders: list[RunFolder]) -> Source:
    runs = sorted(((folder.read_info(), folder) for folder in folders), key=lambda r: r[0].started)
    (info, first), *later = runs
    references = _played(first)
    for (one, folder), (other, again) in combinations(runs, 2):
        if one == other and (one.id or folder.path.samefile(again.path)):
            raise InputError(f"{again.path}: is the same run as {folder.path}; give each run once")
    logs = [(0.0, StoredLog(first))]
    for other, folder in later:
        unlike = _unlike(info, other) or ("clips" if _played(folder) != references else "")
        if unlike:
            raise InputError(
                f"{folder.path}: its {unlike} differ from those of {first.path}, so the two cannot "
                "be merged; `captionbench compare` sets unlike runs side by side"
            )
        logs.append(((_started(other, folder) - _started(info, first)), StoredLog(folder)))
    if later:
        info = replace(
            info,
            soak=all(each.soak for each, _ in runs),
            notes=(
                *dict.fromkeys(note for each, _ in runs for note in each.notes),
                f"Merged from {len(runs)} runs; the time between them is in no figure.",
            ),
        )
    return Source(info, references, logs, first.path, {"merged_runs": len(runs)} if later else {})


def _played(folder: RunFolder) -> dict[tuple[str, str], Reference]:
    """A run may have stored its references as written, and must still compare with any other."""
    return {key: with_markup(reference) for key, reference in folder.read_references().items()}


def _unlike(one: RunInfo, other: RunInfo) -> str | None:
    """A restart may be given less time than the first run, and so other windows."""
    aspects = {
        "endpoints or their settings": (one.endpoints, other.endpoints),
        "transcripts": (one.no_transcript, other.no_transcript),
        "conditions": (one.conditions, other.conditions),
        "datasets": (one.datasets, other.datasets),
        "scoring settings": (one.scoring, replace(other.scoring, window_s=one.scoring.window_s)),
    }
    return next((name for name, (ours, theirs) in aspects.items() if ours != theirs), None)


def _started(info: RunInfo, folder: RunFolder) -> float:
    try:
        return datetime.fromisoformat(info.started).timestamp()
    except ValueError:
        raise InputError(f'{folder.info_file}: "started" is not a time in ISO 8601') from None

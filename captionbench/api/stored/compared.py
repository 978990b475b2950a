"""What `compare` is given, opened and named: runs, or files of predictions."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from msgspec import structs

from captionbench.api.stored.open import Rescoring, open_source
from captionbench.api.stored.source import Log, Source
from captionbench.harness.errors import InputError
from captionbench.harness.progress import Progress
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.records import Record, Transcribed


@dataclass(frozen=True)
class Compared:
    sources: dict[str, Source]  # by name, the baseline first
    notes: Sequence[str] = ()
    # By name, how many of the baseline's clips a file has no prediction for.
    lacking: dict[str, int] = field(default_factory=dict)


def open_compared(paths: Sequence[Path], rescoring: Rescoring, progress: Progress) -> Compared:
    if not paths:
        raise InputError("give the run folders to compare, the baseline first")
    files = [path for path in paths if not RunFolder(path).info_file.is_file()]
    if not files:
        return _runs(paths, rescoring)
    if missing := next((path for path in files if not path.exists()), None):
        raise InputError(f"{missing}: not a run folder, since there is no such file or folder")
    if not rescoring.references:
        raise InputError(
            f"{files[0]}: not a run folder, since it has no run.json; "
            "to compare transcripts or caption files, add --references"
        )
    if len(files) < len(paths):
        raise InputError(f"{files[0]}: is not a run folder, and others are; give runs, or files")
    if len(files) == 1:
        raise InputError(f"{files[0]}: give a second file to compare it with")
    references, rescoring = rescoring.references, structs.replace(rescoring, references=None)
    return _on_shared_clips(
        {
            name: open_source(references, path, rescoring=rescoring, progress=progress)
            for name, path in zip(_file_names(files), files, strict=True)
        }
    )


def _runs(folders: Sequence[Path], rescoring: Rescoring) -> Compared:
    # Unread words compare only on one screen, and at one reading speed. So with the horizon.
    baseline = RunFolder(folders[0]).read_info().scoring
    rescoring = structs.replace(
        rescoring,
        screen=baseline.screen,
        reading_speed=baseline.reading_speed,
        horizon=baseline.horizon_s,
    )
    named = zip(_names([folder.resolve().parts for folder in folders]), folders, strict=True)
    sources = {name: open_source(folder, rescoring=rescoring) for name, folder in named}
    if len(sources) == 1 and len(next(iter(sources.values())).info.endpoints) == 1:
        raise InputError(f"{folders[0]}: has one endpoint; give a second run to compare it with")
    return Compared(sources)


def _names(paths: Sequence[tuple[str, ...]]) -> list[str]:
    """As little of each path as tells them apart."""
    for depth in range(1, max(map(len, paths)) + 1):
        if len(set(names := ["/".join(parts[-depth:]) for parts in paths])) == len(paths):
            return names
    return [f"{parts[-1]} ({number})" for number, parts in enumerate(paths, 1)]


def _file_names(files: Sequence[Path]) -> list[str]:
    """Without what all end in, so that `whisper/test/predictions.jsonl` is `whisper`."""
    # Links are not followed, since a download cache names what they lead to by its hash.
    whole = [
        path.parent.resolve() / path.name if path.is_file() else path.resolve() for path in files
    ]
    if len({path.suffix for path in whole}) == 1 and all(map(Path.is_file, whole)):
        whole = [path.with_suffix("") for path in whole]
    paths = [path.parts for path in whole]
    while len(set(paths)) > 1 and len({parts[-1] for parts in paths}) == 1 < min(map(len, paths)):
        paths = [parts[:-1] for parts in paths]
    return _names(paths)


def _on_shared_clips(sources: dict[str, Source]) -> Compared:
    """`score` counts a clip with no prediction as deleted, which would pass for a difference."""
    missing = {name: each.remarks["missing_predictions"] for name, each in sources.items()}
    first = next(iter(sources))
    clips = {clip for _, clip in sources[first].references}
    shared = clips.difference(*missing.values())
    counts = ", ".join(f"{name} lacks {len(ids):,}" for name, ids in missing.items() if ids)
    if not shared:
        raise InputError(f"these files have no clip in common: of {len(clips):,}, {counts}")
    notes = [
        f"Take care: every figure is of the {len(shared):,} clips that all files have, "
        f"of {len(clips):,} ({counts}). `score` counts a missing clip as deleted."
    ] * bool(counts)
    # Clips pair only if their words are timed alike, and only caption files have them aligned.
    untimed = {
        key
        for key in sources[first].references
        if len({len(each.references[key].words or ()) for each in sources.values()}) > 1
    }
    notes += [
        f"Take care: the words of {len(untimed):,} clips could not be timed for every file, "
        "so they have no delays."
    ] * bool(untimed)
    narrowed = {name: _narrowed(each, shared, untimed, notes) for name, each in sources.items()}
    said: dict[str, list[str]] = {}
    for name, source in narrowed.items():
        for note in source.info.notes:
            said.setdefault(note, []).append(name)
    notes = [
        note if len(names) == len(sources) else f"{', '.join(names)}: {note}"
        for note, names in said.items()
    ]
    lacking = {name: len({*ids} - {*missing[first]}) for name, ids in missing.items()}
    return Compared(narrowed, notes, {name: count for name, count in lacking.items() if count})


def _narrowed(
    source: Source,
    clips: Collection[str],
    untimed: Collection[tuple[str, str]],
    notes: Sequence[str],
) -> Source:
    references = {
        key: structs.replace(each, words=None, word_times=None, stretches=())
        if key in untimed
        else each
        for key, each in source.references.items()
        if each.id in clips
    }
    logs = [(after_s, partial(_of_clips, log, clips)) for after_s, log in source.logs]
    own_notes = (note for note in source.info.notes if not note.startswith("No prediction, "))
    info = structs.replace(source.info, notes=(*notes, *own_notes))
    return replace(source, info=info, references=references, logs=logs)


def _of_clips(log: Log, clips: Collection[str]) -> Iterator[Record]:
    """In the log of a file, a stream and its worker are named for their clip."""
    for record in log():
        named = getattr(record, "stream", None) or getattr(record, "worker", None)
        if (record.prediction.id if isinstance(record, Transcribed) else named) in clips:
            yield record

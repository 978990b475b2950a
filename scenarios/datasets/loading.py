"""From a path to clips that are known to play."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import get_args

import msgspec
from msgspec.structs import replace

from captionbench.harness.clip import Clip, Dataset
from captionbench.harness.errors import InputError, unknown_choice
from captionbench.harness.machine.audio_files import content_key
from captionbench.harness.machine.cache import cache_folder
from captionbench.harness.plain_text import some_of
from captionbench.harness.reference import Reference
from captionbench.scenarios.datasets.audio_folders import AudioSource, exists
from captionbench.scenarios.datasets.cuts import Cuts
from captionbench.scenarios.datasets.found import Entry, Found
from captionbench.scenarios.datasets.frozen import check_frozen
from captionbench.scenarios.datasets.layouts import find
from captionbench.scenarios.datasets.manifests import language_code
from captionbench.scenarios.datasets.marked_up import unparsed
from captionbench.scenarios.datasets.recordings import Recordings
from captionbench.scenarios.datasets.selectors import Selectors


def load_dataset(
    path: Path | str,
    *,
    language: str | None = None,
    audio_source: str = "auto",
    clips: Sequence[str] = (),
    subsets: Sequence[str] = (),
    track: str | int | None = None,
    channel: str | int | None = None,
    with_text: bool = True,
) -> Dataset:
    """Every file is decoded once here, so that a bad one is refused before a run, not during it.

    `clips` and `subsets` only spare opening audio that `select` would drop: call that as well.
    """
    found = find_dataset(Path(path), language, audio_source, with_text)
    if not (with_text or found.entries):
        raise InputError(f"{path}: holds no recordings")
    check_not_empty(found, Path(path))
    selectors = Selectors(clips, subsets)
    entries = [e for e in found.entries if selectors.take(e.reference, e.audio)] or found.entries
    check_audio_exists(entries)
    check_frozen(found.root, files_of(found, entries), with_audio=True)
    name = dataset_name(Path(path))
    recordings = Recordings(name, found.entries, track, channel)
    loaded = [recordings.clip(entry) for entry in entries]
    unpaired = [f"left out: {some_of(found.unpaired)}"] if found.unpaired else []
    empty = empty_notes(entries) if with_text else []
    notes = [*found.notes, *unpaired, *empty, *recordings.notes()]
    return Dataset(
        name,
        loaded,
        fingerprint(loaded),
        tuple(f"{name}: {note}" for note in notes),
        keywords=found.keywords,
        intents=found.intents,
    )


def read_references(
    path: Path | str, *, language: str | None = None, as_played: bool = False
) -> list[Reference]:
    """The references alone. Their audio need not exist.

    With `as_played`, word times count from a clip's `start`, however they were written.
    """
    entries = find_references(Path(path), language).entries
    cuts = Cuts(entries if as_played else ())
    return [cuts.on_clip_clock(entry) for entry in entries]


def find_references(path: Path, language: str | None) -> Found:
    found = find(path, _language(language), None)
    check_not_empty(found, path)
    check_frozen(found.root, found.sources, with_audio=False)
    name = dataset_name(path)
    entries = [
        replace(entry, reference=replace(entry.reference, dataset=name)) for entry in found.entries
    ]
    notes = [f"{name}: {note}" for note in (*found.notes, *_label_notes(entries))]
    return replace(found, entries=entries, notes=notes)


def fingerprint(clips: Iterable[Clip]) -> str:
    """Of what is played and what it is scored against, whatever the files' names and order."""
    parts = sorted(
        msgspec.json.encode(
            [
                replace(unparsed(clip.reference), dataset="", duration_s=None),
                content_key(clip.audio),
                clip.stressors,
            ],
            order="sorted",
        )
        for clip in clips
    )
    return hashlib.sha256(b"\n".join(parts)).hexdigest()[:16]


def find_dataset(
    path: Path, language: str | None, audio_source: str, with_text: bool = True
) -> Found:
    for source in get_args(AudioSource):
        if source == audio_source.lower():
            return find(path, _language(language), source, with_text)
    raise unknown_choice("audio source", audio_source, get_args(AudioSource))


def dataset_name(path: Path) -> str:
    """The folder's name, with the manifest's if that says more."""
    path = path.absolute() if path.name not in ("", "..") else path.resolve()
    if path.is_dir():
        return path.name
    is_generic = path.stem.lower() in ("references", "metadata", "manifest", "validated")
    return path.parent.name if is_generic else f"{path.parent.name}/{path.stem}"


def files_of(found: Found, entries: Iterable[Entry]) -> list[Path]:
    """What a freeze covers. Audio unpacked from Parquet is covered by the table that held it."""
    unpacked = cache_folder("audio")
    audio = {entry.audio for entry in entries if entry.audio and entry.audio.parent != unpacked}
    return [*found.sources, *sorted(audio)]


def empty_notes(entries: Sequence[Entry]) -> list[str]:
    """An empty transcript may be meant, or be what a failed export left."""
    references = (entry.reference for entry in entries)
    empty = [r.id for r in references if r.has_text and not r.text and not r.sounds]
    notes = [f"no text, so taken to hold no speech: {some_of(empty)}"] if empty else []
    return notes + _label_notes(entries)


def _label_notes(entries: Iterable[Entry]) -> list[str]:
    references = (entry.reference for entry in entries)
    bare = [r.id for r in references if not r.has_text and (r.keyword or r.intent)]
    return [f"a label but no text, so only the label is scored: {some_of(bare)}"] if bare else []


def check_audio_exists(entries: Sequence[Entry]) -> None:
    if missing := [entry for entry in entries if not exists(entry.audio)]:
        first = missing[0]
        cause = f"the audio file {first.audio} is missing" if first.audio else 'it has no "audio"'
        others = f", like that of {len(missing) - 1} more clips" if len(missing) > 1 else ""
        raise InputError(f"{first.place}: {cause}{others}; paths are relative to the manifest")


def _language(given: str | None) -> str | None:
    if given is not None and language_code(given) is None:
        raise InputError(f'--language: "{given}" is not a code such as en or pt-BR')
    return given and language_code(given)


def check_not_empty(found: Found, path: Path) -> None:
    if not found.entries:
        seen = f" (unpaired: {some_of(found.unpaired)})" if found.unpaired else ""
        raise InputError(
            f"{path}: no clips found{seen}; give a manifest with a clip a line, or put x.txt "
            "beside each x.wav (`run --no-transcript` needs neither)"
        )

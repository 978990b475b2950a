"""Finding each entry's audio, in one kind of speech."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from captionbench.harness.errors import InputError
from captionbench.harness.machine.audio_files import AUDIO_SUFFIXES
from captionbench.harness.reference import Speech
from captionbench.scenarios.datasets.found import Entry, Found, composed

AudioSource = Literal["auto", "human", "synthetic"]

# Where audio named after its clip's id may lie. The first three are DeafBench's.
AUDIO_FOLDERS: dict[str, Speech] = {
    "audio": "human",
    "audio-clean": "human",
    "audio-synthetic": "synthetic",
    "clips": "human",
    "wavs": "human",
    ".": "human",
}


def with_audio_files(found: Found, files: Sequence[Path], source: AudioSource) -> Found:
    """An entry whose audio is missing keeps the path at which it was looked for."""
    audio = [path for path in files if path.suffix.lower() in AUDIO_SUFFIXES]
    if any(entry.audio for entry in found.entries):
        found = _as_written(found, audio)
    else:
        found = _by_id(found, audio, source)
    entries = [entry for entry in found.entries if source in ("auto", entry.reference.speech)]
    if found.entries and not entries:
        raise InputError(
            f"{found.root}: has no {source} speech, only {found.entries[0].reference.speech}; "
            "leave out --audio-source"
        )
    return replace(found, entries=entries)


def exists(path: Path | None) -> bool:
    try:
        return path is not None and path.is_file()
    except OSError:  # such as a name too long to be one
        return False


def _as_written(found: Found, audio: Sequence[Path]) -> Found:
    by_name = defaultdict(list)
    for path in audio:
        by_name[_loosely(path)].append(path)
    entries = [
        entry
        if entry.audio is None or exists(entry.audio)
        else replace(entry, audio=_moved(entry.audio, by_name) or entry.audio)
        for entry in found.entries
    ]
    return replace(found, entries=entries)


def _moved(written: Path, by_name: dict[Path, list[Path]]) -> Path | None:
    """The file under another spelling, or under clips/ as in Common Voice."""
    for folder in (written.parent, written.parent / "clips"):
        if len(matches := by_name.get(_loosely(folder / written.name), [])) == 1:
            return matches[0]
    return None


def _loosely(path: Path) -> Path:
    return Path(composed(str(path)).casefold())


def _by_id(found: Found, audio: Sequence[Path], source: AudioSource) -> Found:
    """The first folder that has every clip, else the fullest. Two folders are never mixed."""
    ids = {entry.reference.id for entry in found.entries}
    folders = {
        name: {composed(path.stem): path for path in audio if path.parent == found.root / name}
        for name in AUDIO_FOLDERS
    }
    # The manifest's own `speech` may say that a folder of any name is synthetic.
    allowed = [n for n, speech in AUDIO_FOLDERS.items() if source != "human" or speech == "human"]
    if source == "synthetic" and found.entries and found.entries[0].reference.speech == "human":
        allowed = ["audio-synthetic"]
    chosen = max(allowed, key=lambda name: len(ids & folders[name].keys()))
    entries = [_in_folder(entry, found.root, chosen, folders[chosen]) for entry in found.entries]
    notes = list(found.notes)
    if source == "auto" and chosen == "audio-synthetic" and (some := ids & folders["audio"].keys()):
        notes.append(
            f"audio/ has only {len(some)} of {len(ids)} clips, so the synthetic speech is used"
        )
    return replace(found, entries=entries, notes=notes)


def _in_folder(entry: Entry, root: Path, folder: str, files: dict[str, Path]) -> Entry:
    reference = entry.reference
    if AUDIO_FOLDERS[folder] == "synthetic":
        reference = replace(reference, speech="synthetic")
    audio = files.get(reference.id, root / folder / f"{reference.id}.wav")
    return replace(entry, reference=reference, audio=audio)

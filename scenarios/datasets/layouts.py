"""Recognising what kind of dataset a path is."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from captionbench.harness.errors import InputError
from captionbench.harness.machine.audio_files import AUDIO_SUFFIXES
from captionbench.harness.plain_text import some_of
from captionbench.scenarios.datasets import corpora, pairs
from captionbench.scenarios.datasets.audio_folders import (
    AUDIO_FOLDERS,
    AudioSource,
    with_audio_files,
)
from captionbench.scenarios.datasets.command_corpora import read_command_corpus
from captionbench.scenarios.datasets.found import Entry, Found, files_under
from captionbench.scenarios.datasets.id_lines import is_a_list, rows_with_ids
from captionbench.scenarios.datasets.manifests import entries_of, read_manifests
from captionbench.scenarios.datasets.marked_up import marked_up
from captionbench.scenarios.datasets.row_ids import check_unique
from captionbench.scenarios.datasets.time_files import with_time_files
from captionbench.scenarios.tables import TABLE_SUFFIXES, TableRow

_SPLIT = re.compile(r"(?<![a-z])(train|valid|dev|test)(?:ing|ation)?(?![a-z])")


@dataclass(frozen=True)
class _Layout:
    name: str
    file_name: str  # a pattern for the files that list its clips
    is_one_file: bool = False  # several of them are several datasets, not parts of one


# In a folder, the first that matches is taken. Failing all, it holds audio and transcripts.
_LAYOUTS = (
    _Layout("references.jsonl", r"references\.jsonl", is_one_file=True),
    _Layout("audiofolder", r"metadata\.(jsonl|csv|parquet)"),
    _Layout("Common Voice", r"test\.tsv"),
    _Layout("Common Voice", r"validated\.tsv"),
    _Layout("Parquet", r".*\.parquet"),
    _Layout("LibriSpeech", r".*\.trans\.txt"),
    _Layout("manifest", r"references\.(csv|tsv|json)", is_one_file=True),
    _Layout("manifest", r".*manifest.*\.(jsonl?|csv|tsv)"),
)


def find(
    path: Path, language: str | None, audio_source: AudioSource | None, with_text: bool = True
) -> Found:
    """What is at `path`. With no `audio_source`, audio need not be there."""
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise InputError(f"{path}: no such file or folder")
    if (path / "run.json").is_file():
        raise InputError(f"{path}: a run folder, not a dataset")
    read = _LayoutReader(language, audio_source is not None, with_text)
    found = read.folder(path) if path.is_dir() else read.file(path)
    check_unique([e.reference.id for e in found.entries], (e.place for e in found.entries))
    found = replace(found, entries=list(map(marked_up, found.entries)))
    files = files_under(path) if path.is_dir() else _files_near(found)
    # Only where its audio lies says that a DeafBench dataset is synthetic.
    if audio_source or (found.root / "audio-synthetic").is_dir():
        found = with_audio_files(found, files, audio_source or "auto")
    return with_time_files(found, files) if with_text else found


@dataclass(frozen=True)
class _LayoutReader:
    language: str | None
    with_audio: bool
    with_text: bool

    def folder(self, folder: Path) -> Found:
        files = files_under(folder)
        # What lies at the top of the folder counts before anything deeper in it.
        for candidates in ([path for path in files if path.parent == folder], files):
            for layout in _LAYOUTS:
                if listed := _matching(layout, candidates):
                    return self._parts(layout, folder, listed)
        if commands := read_command_corpus(folder, files, self.language or "en"):
            return commands
        found = self._pairs(folder, files)
        tables = [p for p in files if p.parent == folder and p.suffix.lower() in TABLE_SUFFIXES]
        # Subtitles beside a manifest are likelier to be some captioner's than the references.
        if not tables or any(p.suffix.lower() not in pairs.SUBTITLES for p in found.sources):
            return found
        try:
            if len(tables) > 1:
                raise InputError(f"{folder}: name the manifest to use: {some_of(tables)}")
            return self.file(tables[0])
        except InputError:
            if not found.entries:
                raise
            return replace(found, notes=[*found.notes, f"not used: {some_of(tables)}"])

    def file(self, path: Path) -> Found:
        name = path.name.lower()
        if path.suffix.lower() not in AUDIO_SUFFIXES and (
            commands := read_command_corpus(path, [path], self.language or "en")
        ):
            return commands
        if rows := _id_lines(path):
            notes = [f"{path.name} has a clip on each line, with its id"]
            entries = entries_of(rows, self.language)
            return Found("lines with ids", path.parent, entries, [path], notes=notes)
        if name.endswith((*TABLE_SUFFIXES, ".trans.txt")):
            layout = next((each.name for each in _LAYOUTS if _matching(each, [path])), "manifest")
            return self._listed(layout, [path])
        is_audio = path.suffix.lower() in AUDIO_SUFFIXES
        if not (is_audio or self.with_text):
            raise InputError(f"{path}: not a recording; give --data one, a folder or a manifest")
        if not is_audio and not name.endswith(pairs.TRANSCRIPT_ENDINGS):
            raise InputError(
                f"{path}: not a kind of file that holds references; use a manifest (.jsonl, .csv, "
                ".tsv, .parquet), a transcript (.txt, .srt, .vtt, .stm, .TextGrid, .ctm) or a "
                "folder"
            )
        beside = sorted(path.parent.iterdir())
        if is_audio:
            stem = pairs.stem_of(path)
            same = [p for p in beside if p.suffix.lower() not in AUDIO_SUFFIXES]
            own = [p for p in same if stem in (pairs.stem_of(p), pairs.without_language(p)[0])]
            return self._pairs(path.parent, [path, *own])
        audio = [p for p in beside if self.with_audio and p.suffix.lower() in AUDIO_SUFFIXES]
        found = self._pairs(path.parent, [path, *audio])
        return replace(found, unpaired=[u for u in found.unpaired if u.startswith(path.name)])

    def _parts(self, layout: _Layout, folder: Path, listed: Sequence[Path]) -> Found:
        if layout.is_one_file and len(listed) > 1:
            raise InputError(
                f"{folder}: holds {len(listed)} datasets ({some_of([p.parent for p in listed])}); "
                "name one, or repeat --data"
            )
        # Pooling a model's training split with its test split would flatter it.
        splits = {path: _split(path.relative_to(folder)) for path in listed}
        if len(set(splits.values())) > 1 and "test" not in splits.values():
            raise InputError(f"{folder}: holds several splits ({some_of(listed)}); name one")
        chosen = [path for path in listed if splits[path] == "test"] or listed
        found = self._listed(layout.name, chosen)
        left_out = [path.relative_to(folder) for path in listed if path not in chosen]
        notes = [f"only the test split is used, not {some_of(left_out)}"] if left_out else []
        return replace(found, notes=[*found.notes, *notes])

    def _listed(self, layout: str, paths: Sequence[Path]) -> Found:
        root = Path(os.path.commonpath([path.parent for path in paths]))
        entries: Iterable[Entry]
        notes: list[str] = []
        if layout == "LibriSpeech":
            entries = corpora.read_librispeech(paths, self.language or "en")
        elif len(paths) == 1 and corpora.is_ljspeech(paths[0]):
            layout, entries = "LJ Speech", corpora.read_ljspeech(paths[0], self.language or "en")
        else:
            entries = read_manifests(
                paths,
                self.language,
                with_audio=self.with_audio,
                with_text=self.with_text,
                note=notes.append,
            )
            if any(path.parent != root for path in paths):
                entries = _with_folders_as_subsets(entries, root)
        entries = list(entries)
        # With no text to go by, a keyword is its own phrase.
        bare = {e.reference.keyword for e in entries if not e.reference.has_text}
        keywords = {word: (word.replace("_", " "),) for word in sorted(filter(None, bare))}
        return Found(layout, root, entries, paths, notes=notes, keywords=keywords)

    def _pairs(self, folder: Path, files: Sequence[Path]) -> Found:
        if not self.with_text:
            return pairs.read_recordings(folder, files, self.language or "en")
        return pairs.read_pairs(folder, files, self.language, with_audio=self.with_audio)


def _id_lines(path: Path) -> list[TableRow] | None:
    """A text file that has no recording of its own may list clips."""
    is_text = path.suffix.lower() == ".txt" and not path.name.lower().endswith(".trans.txt")
    if is_text:
        stem = pairs.stem_of(path).casefold()
        beside = (p for p in _listing(path.parent) if p.suffix.lower() in AUDIO_SUFFIXES)
        is_text = all(pairs.stem_of(p).casefold() != stem for p in beside)
    return rows_with_ids(path) if is_text or is_a_list(path) else None


def _matching(layout: _Layout, files: Iterable[Path]) -> list[Path]:
    matches = re.compile(layout.file_name, re.IGNORECASE).fullmatch
    # DeafBench describes its synthetic audio in a manifest.jsonl that holds no references.
    return [p for p in files if matches(p.name) and p.parent.name != "audio-synthetic"]


def _split(relative: Path) -> str | None:
    names = _SPLIT.findall(relative.as_posix().lower())
    return str(names[-1]) if names else None


def _with_folders_as_subsets(entries: Iterable[Entry], root: Path) -> list[Entry]:
    """Tables in several folders, such as one for each language, stay apart in the results."""
    named = []
    for entry in entries:
        folder = Path(entry.place.rpartition(":")[0]).parent
        if folder != root and entry.reference.subset is None:
            subset = folder.relative_to(root).as_posix()
            entry = replace(entry, reference=replace(entry.reference, subset=subset))
        named.append(entry)
    return named


def _files_near(found: Found) -> list[Path]:
    """Only where a manifest's files would be, since it may lie at the top of a home folder."""
    folders = {found.root, *(entry.audio.parent for entry in found.entries if entry.audio)}
    near = {*AUDIO_FOLDERS, "alignments", "aligned", "textgrids", "ctm"}
    folders.update(path for path in _listing(found.root) if path.name.lower() in near)
    return sorted(path for folder in folders for path in _listing(folder))


def _listing(folder: Path) -> list[Path]:
    try:
        return [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError:
        return []

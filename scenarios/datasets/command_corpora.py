"""Corpora of voice commands: Speech Commands, and Fluent Speech Commands."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from captionbench.harness.errors import InputError
from captionbench.harness.machine.text_files import read_lines
from captionbench.harness.reference import Reference
from captionbench.scenarios.datasets.found import Entry, Found
from captionbench.scenarios.datasets.manifests import read_manifests
from captionbench.scenarios.datasets.row_ids import written_audio
from captionbench.scenarios.tables import TableRow, read_rows

SLOTS = ("action", "object", "location")
_WORD_FILE = re.compile(r"(?:.*_)?([^_]+)_nohash_\d+\.(?:wav|flac)", re.IGNORECASE)
_WORD_LISTS = ("testing_list.txt", "validation_list.txt")
_FLUENT_TABLES = ("test_data.csv", "valid_data.csv", "train_data.csv")


def read_command_corpus(path: Path, files: Sequence[Path], language: str) -> Found | None:
    """`files` are those under `path`, or that file alone. None if it is neither corpus."""
    tables = [file for file in files if file.name.lower() in _FLUENT_TABLES and _is_fluent(file)]
    if tables:
        return _fluent(min(tables, key=lambda t: _FLUENT_TABLES.index(t.name.lower())), language)
    if path.name.lower() in _WORD_LISTS:
        return _listed_words(path, language)
    if lists := [file for file in files if file.name.lower() == _WORD_LISTS[0]]:
        found = _listed_words(lists[0], language)
        return found and replace(found, notes=[f"only {lists[0].name} is used", *found.notes])
    recordings = [file for file in files if _WORD_FILE.fullmatch(file.name)]
    if not recordings or any(file.with_suffix(".txt").exists() for file in recordings[:10]):
        return None
    return _words(path, [(str(file), file) for file in recordings], [], language)


def intent_of(row: TableRow) -> str:
    """Such as activate_lights_kitchen."""
    return "_".join(row.text(slot) or "none" for slot in SLOTS).lower().replace(" ", "_")


def _listed_words(listing: Path, language: str) -> Found | None:
    lines = [(n, line.strip()) for n, line in enumerate(read_lines(listing), 1) if line.strip()]
    places = [(f"{listing}:{n}", listing.parent / line.replace("\\", "/")) for n, line in lines]
    strange = [place for place, file in places if not _WORD_FILE.fullmatch(file.name)]
    if len(strange) == len(places):
        return None
    if strange:
        raise InputError(f"{strange[0]}: expected a path such as yes/0a7c2a8d_nohash_0.wav")
    return _words(listing.parent, places, [listing], language)


def _words(
    root: Path, places: Sequence[tuple[str, Path]], sources: Sequence[Path], language: str
) -> Found:
    """Each folder is named after the word that is said in it."""
    entries = []
    for place, file in places:
        word, speaker = file.absolute().parent.name, _WORD_FILE.sub(r"\1", file.name)
        said = "" if word.startswith("_") else word
        reference = Reference(
            f"{word}/{file.stem}",
            said,
            language=language,
            speaker=speaker,
            keyword=said or None,
            has_text=word != "_unknown_",
        )
        entries.append(Entry(place, reference, file))
    notes = []
    if not all(entry.reference.has_text for entry in entries):
        notes.append("the clips in _unknown_ name no word, so they are not scored")
    keywords = {said: (said,) for entry in entries if (said := entry.reference.text)}
    return Found("Speech Commands", root, entries, sources, notes=notes, keywords=keywords)


def _is_fluent(table: Path) -> bool:
    try:
        first = next(read_rows(table, ["transcription"]), None)
    except InputError:
        return False
    return first is not None and {"path", *SLOTS} <= first.fields.keys()


def _fluent(table: Path, language: str) -> Found:
    """Its paths start at the folder above its tables'."""
    root = table.parent.parent if table.parent.name == "data" else table.parent
    if table.parent == Path() and Path.cwd().name == "data":
        root = Path("..")
    rows = list(read_rows(table, ["transcription"]))
    entries = []
    phrases: defaultdict[str, dict[str, None]] = defaultdict(dict)
    read = read_manifests([table], language, with_audio=False)
    for row, entry in zip(rows, read, strict=True):
        reference = replace(entry.reference, intent=intent_of(row), speaker=row.text("speakerid"))
        phrases[intent_of(row)][reference.text] = None
        entries.append(replace(entry, reference=reference, audio=root / (written_audio(row) or "")))
    notes = [
        f"only {table.name} is used; where no intent is given, it is that of the sentence of this "
        "table that the captions hold"
    ]
    intents = {intent: tuple(own) for intent, own in phrases.items()}
    return Found("Fluent Speech Commands", root, entries, [table], notes=notes, intents=intents)

"""Giving clips the word times of CTM and TextGrid files that lie with them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from captionbench.harness.errors import InputError
from captionbench.harness.plain_text import some_of
from captionbench.harness.reference import Reference, Word
from captionbench.harness.scoring.markup.references import as_written
from captionbench.scenarios.datasets.ctm import read_ctm
from captionbench.scenarios.datasets.found import Entry, Found, composed
from captionbench.scenarios.datasets.frozen import lock_key, read_lock
from captionbench.scenarios.datasets.supplied_times import likeness, with_supplied_words
from captionbench.scenarios.datasets.textgrid import read_textgrid

_Offers = dict[str, list[tuple[Path, list[Word]]]]


def with_time_files(found: Found, files: Sequence[Path]) -> Found:
    """Times are taken only if they are for exactly the text's words.

    A CTM file is as likely to be some recogniser's output, which must never time a reference.
    """
    files = [path for path in files if path.suffix.lower() in (".ctm", ".textgrid")]
    if not files:
        return found
    untimed = {name for entry in found.entries for name in _names(entry)}
    offered, notes = _offered(files if untimed else [], untimed)
    entries, used, refused = [], set(), []
    lock = read_lock(found.root)

    def fits(reference: Reference, path: Path, words: list[Word]) -> bool:
        if likeness(as_written(reference), words) == 1:
            return True
        # A frozen dataset gains no file.
        may_add = lock is None or lock_key(found.root, path) in lock
        return may_add and reference.markup is not None and likeness(reference, words) == 1

    for entry in found.entries:
        offers = [offer for name in _names(entry) for offer in offered.get(name, ())]
        fitting = [(path, words) for path, words in offers if fits(entry.reference, path, words)]
        if fitting:
            path, words = fitting[0]
            used.add(path)
            timed = with_supplied_words(entry.reference, words, "dataset", str(path))
            entry = replace(entry, reference=timed)
        elif offers:
            refused.append(f"{entry.reference.id} in {offers[0][0].name}")
        entries.append(entry)
    if refused:
        notes.append(f"word times not used, as their words are not the text's: {some_of(refused)}")
    sources = sorted({*found.sources, *used})
    return replace(found, entries=entries, sources=sources, notes=[*found.notes, *notes])


def _names(entry: Entry) -> list[str]:
    if entry.reference.words is not None:
        return []
    stems = [composed(entry.audio.stem)] if entry.audio and not entry.span_s else []
    return [entry.reference.id, *stems]


def _offered(files: Sequence[Path], names: set[str]) -> tuple[_Offers, list[str]]:
    """By clip, and a note on each file that cannot be read, since it may not be meant for us."""
    offered: _Offers = defaultdict(list)
    notes = []
    for path in files:
        try:
            for name, words in _words_by_clip(path, names).items():
                if words:
                    offered[composed(name)].append((path, words))
        except InputError as error:
            notes.append(f"word times not used: {error}")
    return offered, notes


def _words_by_clip(path: Path, names: set[str]) -> dict[str, list[Word]]:
    if path.suffix.lower() == ".ctm":
        return read_ctm(path)
    if composed(path.stem) in names:
        return {path.stem: read_textgrid(path).words}
    return {}

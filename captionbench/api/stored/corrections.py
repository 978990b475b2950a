"""A stored run's references, corrected after it was played."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from msgspec.structs import replace
from rapidfuzz.distance import Levenshtein

from captionbench.harness.errors import InputError
from captionbench.harness.plain_text import some_of
from captionbench.harness.reference import Reference, Stretch, Word, WordBasis
from captionbench.harness.run.info import CLEAN
from captionbench.harness.scoring.text.words import basic_words
from captionbench.scenarios.datasets import read_references
from captionbench.scenarios.spoken_words import spoken_words

References = Mapping[tuple[str, str], Reference]
Timed = TypeVar("Timed", Word, Stretch)

_NAMED = 10
_ADDED_WORD_S = 0.3  # how long a word is taken to last that has none to replace
_BOUNDED_S = 1.0  # in a longer span, nothing says when a new word was said


def corrected(played: References, path: Path) -> tuple[References, list[str]]:
    """With notes that say what was done. A clip that the file leaves out stays as it was."""
    corrections = {reference.id: reference for reference in read_references(path, as_played=True)}
    ids = list(dict.fromkeys(clip for _, clip in played))
    if corrections.keys().isdisjoint(ids):
        raise InputError(
            f"{path}: none of its ids ({some_of(list(corrections), 3)}) is that of a clip in the "
            f"run ({some_of(ids, 3)})"
        )
    references = {
        (condition, clip): _apply(corrections[clip], old, played.get((CLEAN, clip)))
        if clip in corrections
        else old
        for (condition, clip), old in played.items()
    }
    changed = {key[1] for key, new in references.items() if new != played[key]}
    notes = [
        f"Scored against the corrected references in {path.name}, not those that were played: "
        f"{len(changed)} of {len(ids)} clips differ."
    ]
    if kept := [clip for clip in ids if clip not in corrections]:
        notes.append(f"Not in {path.name}, so scored as played: {some_of(kept, _NAMED)}")
    if unknown := sorted(corrections.keys() - ids):
        notes.append(f"In {path.name}, but never played: {some_of(unknown, _NAMED)}")
    return references, notes


def _apply(new: Reference, old: Reference, clean: Reference | None) -> Reference:
    """What describes the audio stays; what describes the words is replaced."""
    words, source, note = old.words, old.word_times, old.timing_note
    if new.words is not None and old is clean:
        if new.words != old.words:
            words, source, note = new.words, "dataset", None
    elif new.words and old.words and clean and len(clean.words or ()) == len(old.words):
        if new.words != clean.words:
            words, source, note = _moved(new.words, clean.words or (), old.words), "dataset", None
    elif old.words is not None and new.text != old.text:
        words = _carried_over(old.words, spoken_words(new.text, old.language))
        if words is None:
            source, note = None, "the reference that was played had no words to take times from"
        elif [word.end for word in words] != [word.end for word in old.words]:
            note = "corrected words have times estimated from the words that they replace"
    return replace(
        old,
        text=new.text,
        has_text=new.has_text,
        markup=new.markup,
        stretches=_stretches(new, old, clean),
        words=words,
        word_times=source,
        timing_note=note,
        critical=new.critical,
        critical_types=new.critical_types,
        sounds=new.sounds,
        terms=new.terms,
        keyword=new.keyword,
        intent=new.intent,
        speaker=new.speaker or old.speaker,
        subset=new.subset or old.subset,
        columns=old.columns | new.columns,
    )


def _stretches(new: Reference, old: Reference, clean: Reference | None) -> tuple[Stretch, ...]:
    """What is ignored is the transcript's to say, if it says anything of that."""
    if new.stretches and old is not clean:
        played = old.words or ()
        if not played or not clean or len(clean.words or ()) != len(played):
            return old.stretches
        new = replace(new, stretches=_moved(new.stretches, clean.words or (), played))
    choices = new.markup.choices if new.markup else ()
    is_kept = not new.stretches and any(choice.kind == "ignored" for choice in choices)
    kept = (each for each in old.stretches if each.kind != "ignored" or is_kept)
    return tuple(sorted({*kept, *new.stretches}, key=lambda each: (each.start, each.end)))


def _moved(
    words: Sequence[Timed], clean: Sequence[Word], stressed: Sequence[Word]
) -> tuple[Timed, ...]:
    """Move times as the stress moved those of the words that were played."""
    before, after = (
        np.sort([time for word in side for time in (word.start, word.end)])
        for side in (clean, stressed)
    )

    def move(time: float) -> float:
        return time + float(np.interp(time, before, after - before))

    return tuple(replace(word, start=move(word.start), end=move(word.end)) for word in words)


def _carried_over(old: Sequence[Word], texts: list[str]) -> tuple[Word, ...] | None:
    """A word that stays keeps its time. New ones share the time of those that they replace."""
    if texts and not old:
        return None
    sides = ([" ".join(basic_words(t)) for t in side] for side in ([w.text for w in old], texts))
    edits = Levenshtein.opcodes(*sides)

    words: list[Word] = []
    old_at = new_at = 0
    for old_start, new_start, size in edits.as_matching_blocks():
        gone, added = old[old_at:old_start], texts[new_at:new_start]
        if len(gone) == len(added):
            words += (replace(word, text=text) for word, text in zip(gone, added, strict=True))
        elif added:
            start, end = _room(old, old_at, old_start, len(added))
            speaker = old[min(old_at, len(old) - 1)].speaker
            edges = np.linspace(start, end, len(added) + 1).tolist()
            is_bounded = end - start <= _BOUNDED_S and all(word.is_timed for word in gone)
            basis: WordBasis = "bounded" if is_bounded else "unplaced"
            words += (
                Word(text, edges[n], edges[n + 1], speaker, basis) for n, text in enumerate(added)
            )
        old_at, new_at = old_start + size, new_start + size
        kept = zip(old[old_start:old_at], texts[new_start:new_at], strict=True)
        words += (replace(word, text=text) for word, text in kept)
    return tuple(words)


def _room(old: Sequence[Word], first: int, stop: int, added: int) -> tuple[float, float]:
    if first < stop:
        return old[first].start, old[stop - 1].end
    if first == len(old):
        return old[-1].end, old[-1].end + added * _ADDED_WORD_S
    end = old[first].start
    start = old[first - 1].end if first else max(end - added * _ADDED_WORD_S, 0)
    return min(start, end), end

"""A dataset's references as a scene: each is voiced, and keeps its other fields."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import msgspec
from msgspec.structs import replace

from captionbench.harness.errors import InputError
from captionbench.harness.plain_text import some_of
from captionbench.harness.progress import Progress
from captionbench.harness.reference import Reference, Turn, bare_language
from captionbench.harness.scoring.text.labels import labels_in
from captionbench.scenarios.datasets.found import Entry
from captionbench.scenarios.datasets.loading import find_references
from captionbench.scenarios.scenes.reading_aloud import read_aloud
from captionbench.scenarios.scenes.sounds import SOUNDS
from captionbench.scenarios.scenes.staging import Item, Production, Sentence, Staged, sentences

_VOICES = tuple(f"en_US-{name}-medium" for name in ("ljspeech", "john", "kristin", "norman"))
_NAMES_LANGUAGE = re.compile(r"([a-z]{2,3})_[A-Z]{2}-")
_SENTENCE_WORDS = 80  # Piper's memory grows with the square of a sentence's length
_SILENT_CLIP_S = 2.0


def production_of(path: Path, voices: Sequence[str], seed: int, progress: Progress) -> Production:
    entries = find_references(path, None).entries
    cast = _Cast(voices or _VOICES)
    staged = [_staged(entry, cast) for entry in entries]
    given = {label for entry in entries for label in _labels(entry.reference)}
    if unmade := sorted(label for label in given if label.lower() not in SOUNDS):
        progress(f"These sounds cannot be made, so their labels are left out: {some_of(unmade)}")
    if len({*cast.voices.values()}) < len(cast.voices):
        progress("There are more speakers than voices, so some share one; give more with --voice")
    content = [[(s.reference, s.items, s.stressors) for s in staged], cast.voices, seed]
    return Production(
        staged, cast.voices, Path(), seed, hashlib.sha256(msgspec.json.encode(content)).hexdigest()
    )


class _Cast:
    """Speakers take the voices of their language in turn."""

    def __init__(self, offered: Sequence[str]) -> None:
        self._offered = offered
        self._turns: dict[str, int] = {}
        self.voices: dict[str, str] = {}

    def role(self, speaker: str | None, entry: Entry) -> str:
        language = bare_language(entry.reference.language)
        role = (speaker or "Narrator") + (f" ({language})" if language != "en" else "")
        if role not in self.voices:
            fitting = [voice for voice in self._offered if _language_of(voice) in (language, None)]
            if not fitting:
                raise InputError(
                    f'{entry.place}: there is no voice for "{language}"; name one of Piper\'s '
                    "with --voice, as in de_DE-thorsten-medium"
                )
            turn = self._turns[language] = self._turns.get(language, -1) + 1
            self.voices[role] = fitting[turn % len(fitting)]
        return role


def _language_of(voice: str) -> str | None:
    named = _NAMES_LANGUAGE.match(Path(voice).name)
    return named[1] if named else None


def _staged(entry: Entry, cast: _Cast) -> Staged:
    reference = entry.reference
    if not reference.has_text:
        if not reference.keyword:
            raise InputError(f'{entry.place}: it has nothing to say; give it a "text"')
        reference = replace(reference, text=reference.keyword.replace("_", " "), has_text=True)
    items = list(_items(reference, entry, cast))
    in_text = {label.lower() for label in labels_in(reference.text)}
    listed = (label.lower() for label in _labels(reference))
    items += [label for label in dict.fromkeys(listed) if label in SOUNDS.keys() - in_text]
    text = reference.text
    for label in labels_in(text):
        text = text if label.lower() in SOUNDS else " ".join(text.replace(label, " ").split())
    voiced = replace(
        reference,
        text=text,
        speech="synthetic",
        timing_note=None,
        stretches=(),
        lulls=(),
        markup=None,
    )
    roles = {item.speaker for item in items if isinstance(item, Sentence)}
    return Staged(voiced, items or [_SILENT_CLIP_S], {}, None, len(roles) > 1, entry.stressors)


def _labels(reference: Reference) -> list[str]:
    listed = [*reference.sounds, *(event.label for event in reference.sound_events)]
    return [*labels_in(reference.text), *(f"[{label.strip('[]')}]" for label in listed)]


def _items(reference: Reference, entry: Entry, cast: _Cast) -> Iterator[Item]:
    turns = [Turn(0), *(reference.markup.turns if reference.markup else ())]
    for turn, following in pairwise([*turns, Turn(len(reference.text))]):
        for part in re.split(r"(\[[^\[\]]*\])", reference.text[turn.at : following.at]):
            if part.lower() in SOUNDS:
                yield part.lower()
            elif words := read_aloud(part, reference):
                role = cast.role(turn.speaker or reference.speaker, entry)
                for sentence in sentences(role, words):
                    for first in range(0, len(sentence.words), _SENTENCE_WORDS):
                        yield Sentence(role, sentence.words[first : first + _SENTENCE_WORDS])

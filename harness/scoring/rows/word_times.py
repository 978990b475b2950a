"""How well a row's words are timed: where their times came from, and where they are in doubt."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import get_args

from captionbench.harness.plain_text import shortened
from captionbench.harness.reference import Reference, WordTimeSource
from captionbench.harness.scoring.figures import Figure
from captionbench.harness.scoring.scorers.counts import share
from captionbench.harness.scoring.summary import DoubtfulStretch, WordTimeFigures
from captionbench.harness.scoring.timing.tokens import join_words
from captionbench.harness.scoring.verdicts import ClipVerdict

_LISTED_CLIPS = 20
_LEAST_UNPLACED_WORDS = 3  # fewer are no stretch, though they lower the share
_SOURCES = "|".join([*get_args(WordTimeSource), "untimed"])

FIGURES = (
    Figure(
        "word_times.timed_share", "share", "The spoken words whose time is known", exported=True
    ),
    Figure(
        "word_times.bounded_words",
        "number",
        "Timed words that were not found, but lie between close ones that were",
    ),
    Figure("word_times.unspoken_words", "number", "Words of passages that the recording lacks"),
    Figure("word_times.untranscribed_s", "s", "The length of the speech that the transcript lacks"),
    Figure(
        "word_times.clips_by_source.*",
        "number",
        "Clips, by where their word times came from",
        exported=True,
        names=_SOURCES,
    ),
    Figure("word_times.clips_with_notes", "number", "Clips with a note on their word times"),
)


class WordTimeTally:
    def __init__(self) -> None:
        self._sources: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._notes: dict[str, str] = {}
        self._stretches: dict[str, list[DoubtfulStretch]] = {}  # by clip, of its longest playing

    def add_clip(self, clip: ClipVerdict) -> None:
        reference = clip.captioned.reference
        if clip.words or clip.untimed_words:
            self._sources[(reference.word_times or "dataset") if clip.words else "untimed"] += 1
        if reference.timing_note or (clip.untimed_words and reference.words is None):
            self._notes[reference.id] = reference.timing_note or "it has no word times"
        self._counts["timed"] += len(clip.words)
        self._counts["untimed"] += clip.untimed_words
        in_doubt = [word.basis for word in reference.words or () if word.basis != "measured"]
        if not (in_doubt or reference.stretches):
            return
        self._counts.update(in_doubt)
        if stretches := sorted(_doubtful(reference), key=lambda stretch: stretch["start_s"]):
            self._keep_longer(reference.id, stretches)
            self._counts["untranscribed_ms"] += sum(
                round((each.end - each.start) * 1000)
                for each in reference.stretches
                if each.kind == "untranscribed"
            )

    def merge(self, other: "WordTimeTally") -> None:
        self._sources.update(other._sources)
        self._counts.update(other._counts)
        self._notes |= other._notes
        for clip, stretches in other._stretches.items():
            self._keep_longer(clip, stretches)

    def _keep_longer(self, clip: str, stretches: list[DoubtfulStretch]) -> None:
        self._stretches[clip] = max(self._stretches.get(clip, []), stretches, key=_extent)

    def figures(self) -> WordTimeFigures:
        counts, notes = self._counts, sorted(self._notes.items())
        return {
            "timed_share": share(counts["timed"], counts["timed"] + counts["untimed"]),
            "bounded_words": counts["bounded"],
            "unspoken_words": counts["unspoken"],
            "untranscribed_s": counts["untranscribed_ms"] / 1000,
            "stretches": [each for _, own in sorted(self._stretches.items()) for each in own],
            "clips_by_source": dict(sorted(self._sources.items())),
            "clips_with_notes": len(notes),
            "notes": [{"clip": clip, "note": note} for clip, note in notes[:_LISTED_CLIPS]],
        }


def _extent(stretches: list[DoubtfulStretch]) -> list[tuple[float, int]]:
    return [(each["end_s"], each["words"]) for each in stretches]


def _doubtful(reference: Reference) -> Iterator[DoubtfulStretch]:
    def stretch(kind: str, start: float, end: float, words: list[str]) -> DoubtfulStretch:
        return {
            "clip": reference.id,
            "kind": kind,
            "start_s": round(start, 2),
            "end_s": round(end, 2),
            "words": len(words),
            "text": shortened(join_words(words)),
        }

    for each in reference.stretches:
        yield stretch(each.kind, each.start, each.end, [])
    for basis, group in groupby(reference.words or (), lambda word: word.basis):
        run = list(group)
        if basis == "unspoken" or (basis == "unplaced" and len(run) >= _LEAST_UNPLACED_WORDS):
            yield stretch(basis, run[0].start, run[-1].end, [word.text for word in run])

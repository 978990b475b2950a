"""One playing of one clip, gathering its words until its verdict can be given."""

from collections import Counter
from operator import attrgetter

from msgspec.structs import replace
from rapidfuzz.distance import Levenshtein

from captionbench.harness.limits import SEGMENT_WORDS
from captionbench.harness.reference import Prediction, Reference
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.run.records import ClipScheduled
from captionbench.harness.scoring.passages import with_less_text, with_stretches_set_aside
from captionbench.harness.scoring.timing.revisions import Revisions
from captionbench.harness.scoring.timing.segment import Writing
from captionbench.harness.scoring.timing.tokens import (
    Joined,
    Phrase,
    end_of_words,
    join_words,
    plain,
    split_words,
)
from captionbench.harness.scoring.verdicts import (
    Captioned,
    Showing,
    ShownWord,
    WordVerdict,
)

# A clip keeps this many shown words for each that was said, beyond `SEGMENT_WORDS`.
SHOWN_PER_WORD = 5
_HISTORY_PER_WORD = 50
_LABELS = 1_000

_born, _end = attrgetter("born"), attrgetter("end")


class ClipState:
    def __init__(
        self, number: int, scheduled: ClipScheduled, reference: Reference, phrases: list[Phrase]
    ) -> None:
        self.number = number  # in its stream
        self.start = scheduled.start
        self.pace = scheduled.pace
        self.reference = reference
        self.phrases = phrases
        self.admitted = 0
        self.failure: str | None = None
        self.verdicts: list[WordVerdict] = []
        self.shown: list[ShownWord] = []
        self.unscored_words = 0
        self.erased_words = 0
        self.unplaced_words = 0  # in returned media whose sound was not found
        self._unscored_characters = 0
        self._counted = len(phrases)
        self._played_s: float | None = None
        self._writings: list[Writing] = []
        # Before each shown word: how much history there was, so that a cut can drop what follows.
        self._marks: list[tuple[int, int]] = []
        self._labels: list[tuple[float, str, str]] = []
        self._most_shown = SEGMENT_WORDS + SHOWN_PER_WORD * len(phrases)
        self._most_history = SEGMENT_WORDS + _HISTORY_PER_WORD * len(phrases)
        if scheduled.cut_s is not None:
            self.cut(scheduled.cut_s)

    def cut(self, played_s: float) -> None:
        """Leave out the words that end later."""
        if self._played_s is None or played_s < self._played_s:
            self._played_s = played_s
            later = (at for at, phrase in enumerate(self.phrases) if phrase.end > played_s)
            self._counted = next(later, len(self.phrases))

    def counts(self, phrase: int) -> bool:
        """Whether that phrase's words are timed, and get verdicts."""
        return phrase < self._counted and self.phrases[phrase].is_timed

    @property
    def left_out(self) -> bool:
        """Nothing of it counts. Of an untimed clip that was cut, no one can say what was played."""
        if self._counted < len(self.phrases):
            return not self._counted or self.reference.words is None
        return self._played_s is not None and self._played_s <= 0

    def add_shown(self, word: ShownWord, writing: Writing) -> None:
        if len(self.shown) >= self._most_shown and word.reference_word is None:
            for part in plain(word.text):
                self.unscored_words += 1
                self._unscored_characters += len(part) + (type(word.text) is not Joined)
            return
        self._marks.append((len(self._writings), self.erased_words))
        self.shown.append(word)
        self._writings.append(writing)

    def add_history(self, writings: list[Writing]) -> None:
        if (room := self._most_history - len(self._writings)) > 0:
            self._writings += writings[:room]

    def add_label(self, at: float, kind: str, label: str) -> None:
        self._labels[_LABELS:] = [(at, kind, label)]

    def captioned(self, flushed_from: float, now: float, settings: ScoringSettings) -> Captioned:
        """Call once, when no more words can come."""
        reference = self.reference
        if self._counted < len(self.phrases):
            words = self.phrases[self._counted].words.start
            reference = _first_words(reference, words)
            self._drop_shown_after(words)
        if self._played_s is not None and self._played_s < (reference.duration_s or 0):
            reference = _first_seconds(reference, self._played_s)
        self._labels.sort()
        labels = {kind: label for _, kind, label in self._labels}
        speakers = [word.speaker for word in self.shown if word.speaker]
        prediction = Prediction(
            reference.id,
            join_words([word.text for word in self.shown]),
            speaker=Counter(speakers).most_common(1)[0][0] if speakers else None,
            keyword=labels.get("keyword"),
            intent=labels.get("intent"),
        )
        showing = Showing(
            self.start,
            with_stretches_set_aside(self.shown, reference, self.start, settings),
            Revisions(self._writings, flushed_from),
            tuple((at, label) for at, _, label in self._labels),
            min(flushed_from, now),
            self.unscored_words,
            self._unscored_characters,
            self.number,
            pace=self.pace,
            is_cut=self._counted < len(self.phrases),
        )
        return Captioned(reference, prediction, showing)

    def shown_writings(self) -> list[Writing]:
        return [self._writings[at] for at, _ in self._marks[: len(self.shown)]]

    def first_text_s(self) -> float | None:
        """Before the speech, only a right word counts, as in a cue that was prepared."""
        if not self.verdicts:
            return None
        start = self.verdicts[0].start
        times = [word.end + word.first_s for word in self.verdicts if word.first_s is not None]
        for word in sorted(self._writings, key=_born):
            if word.born >= start and not word.flushed and plain(word.text):
                times.append(word.born)
                break
        return min(times) - start if times else None

    def finalisation_s(self, settings: ScoringSettings) -> float | None:
        """A final that came before the speech was over counts only if it holds the ending."""
        final_at = next((word.final_at for word in reversed(self.shown) if plain(word.text)), None)
        if final_at is None or not self.verdicts:
            return None
        last = max(self.verdicts, key=_end)
        if final_at < last.end:
            shown = [word for word in self.shown if plain(word.text)]
            matched = [(at, w.reference_word) for at, w in enumerate(shown)]
            at, said = next(((at, n) for at, n in reversed(matched) if n is not None), (-1, -1))
            # Wrong words stand for as many that were said.
            is_short = len(shown) - at - 1 < sum(word.index > said for word in self.verdicts)
            if is_short or final_at < last.start - settings.early_s:
                return None
        return final_at - last.end if final_at - last.end <= settings.horizon_s else None

    def _drop_shown_after(self, words: int) -> None:
        """Keep what stands for the first `words` words of the reference."""
        keep = unshown = words
        for at, word in enumerate(self.shown):
            if word.reference_word is not None:
                if word.reference_word >= words:
                    keep = min(keep, at)
                    break
                unshown = words - word.reference_word - 1
                keep = at + 1 + unshown
        if keep < len(self.shown):
            history, self.erased_words = self._marks[keep]
            del self.shown[keep:], self._writings[history:]


def _first_words(reference: Reference, count: int) -> Reference:
    """`text` is cut at the same word as `words`, though it may be written differently."""
    assert reference.words is not None
    written = split_words(reference.text)
    parts = [(at, part) for at, word in enumerate(written) for part in plain(word)]
    timed = [part for word in reference.words for part in plain(word.text)]
    kept = sum(len(plain(word.text)) for word in reference.words[:count])
    stop = len(written)
    for edit in Levenshtein.opcodes(timed, [part for _, part in parts]):
        at = min(edit.dest_start + kept - edit.src_start, edit.dest_end)
        if edit.src_start <= kept < edit.src_end and at < len(parts):
            stop = parts[at][0]
    text = reference.text[: end_of_words(reference.text, 0, written[:stop])]
    cut = with_less_text(reference, text)
    return replace(cut, words=reference.words[:count], keyword=None, intent=None)


def _first_seconds(reference: Reference, played_s: float) -> Reference:
    events = tuple(event for event in reference.sound_events if event.end <= played_s)
    sounds = tuple(event.label for event in events if event.label in reference.sounds)
    stretches = tuple(
        replace(each, end=min(each.end, played_s))
        for each in reference.stretches
        if each.start < played_s
    )
    return replace(
        reference, duration_s=played_s, sound_events=events, sounds=sounds, stretches=stretches
    )

"""Which clips, words and critical values differ most between two playings of the same clips."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec import Struct

from captionbench.harness.reference import Reference
from captionbench.harness.scoring.differences.passage import Shown, SideBySide, passage
from captionbench.harness.scoring.rows.timing import HEADLINE_S
from captionbench.harness.scoring.summary import Row
from captionbench.harness.scoring.verdicts import ClipVerdict

T = TypeVar("T")

_KEPT_PLAYINGS = 16
_LEAST_CHANGE = 0.5  # in one playing: less is the chance of a clip that was played many times


class Counts(Struct, frozen=True):
    """For one playing of each clip, so that runs of unlike lengths compare."""

    baseline: float
    candidate: float

    @property
    def rise(self) -> float:
        return self.candidate - self.baseline


class ChangedClip(Struct, frozen=True):
    clip: str
    errors: Counts
    late: Counts | None  # right words that were not on time; None unless both are timed alike
    passage: SideBySide


class ChangedWord(Struct, frozen=True):
    word: str
    is_extra: bool  # shown and never said; or else said, and then wrong or dropped
    errors: Counts
    shown_as: str  # the commonest mistake on the side that has more; empty if dropped
    clip: str  # in which it changed most
    passage: SideBySide


class ChangedValue(Struct, frozen=True):
    clip: str
    value: str
    failures: Counts
    baseline: str | None  # what stood in its place; None if it was right
    candidate: str | None
    passage: SideBySide


class HowMany(Struct, frozen=True):
    """In all, whether listed or not."""

    worse: int = 0
    better: int = 0


class WhatChanged(Struct, frozen=True):
    """Each list has what got worse, the most first, and then what got better."""

    clips: list[ChangedClip]
    words: list[ChangedWord]
    critical: list[ChangedValue]
    clip_count: HowMany
    word_count: HowMany
    critical_count: HowMany


@dataclass(slots=True)
class _Playings:
    """All the playings of one clip by one endpoint."""

    reference: Reference
    count: int = 0
    errors: int = 0
    late: int = 0
    mistakes: Counter[tuple[str, ...]] = field(default_factory=Counter)  # said, shown
    failed: Counter[tuple[str, str]] = field(default_factory=Counter)  # value, shown
    shown: dict[int, Shown] = field(default_factory=dict)  # by errors and late words together

    @property
    def typical(self) -> Shown:
        mean = (self.errors + self.late) / self.count
        return self.shown[min(self.shown, key=lambda faults: abs(faults - mean))]

    def words(self) -> Counter[tuple[str, bool]]:
        found: Counter[tuple[str, bool]] = Counter()
        for (said, shown), times in self.mistakes.items():
            found[said or shown, not said] += times
        return found

    def failures(self, value: str) -> Counter[str]:
        return Counter({shown: n for (each, shown), n in self.failed.items() if each == value})


Texts = dict[tuple[str, str], _Playings]  # by id and text, as a clip that was cut short differs
_Pair = tuple[_Playings, _Playings]  # the baseline's, and the candidate's


class ClipTexts:
    """Keeps what each endpoint showed for each clip."""

    def __init__(self) -> None:
        self._sides: dict[tuple[str, str, str], Texts] = {}

    def add(self, clip: ClipVerdict) -> None:
        if (accuracy := clip.scores.get("accuracy")) is None:
            return
        reference = clip.captioned.reference
        side = self._sides.setdefault((clip.endpoint, clip.condition, reference.speech), {})
        own = side.setdefault((reference.id, reference.text), _Playings(reference))
        late = frozenset(
            word.index for word in clip.words if word.flushed or (word.settled_s or 0) > HEADLINE_S
        )
        own.count += 1
        own.errors += accuracy.counts["errors"]
        own.late += len(late)
        own.mistakes.update(accuracy.listed)
        if critical := clip.scores.get("critical"):
            own.failed.update((e[2], e[4]) for e in critical.listed if e[0] == "failed")
        if len(own.shown) < _KEPT_PLAYINGS:
            faults = accuracy.counts["errors"] + len(late)
            own.shown.setdefault(faults, Shown(clip.captioned.prediction.text, late))

    def side(self, row: Row) -> Texts:
        return self._sides.get((row["endpoint"], row["condition"], row["speech"]), {})


def changes(
    baseline: Texts, candidate: Texts, normaliser: str, *, timed: bool, listed: int
) -> WhatChanged:
    """Lateness counts only if both sides are `timed` alike.

    Each list has so many `listed` of what got worse, and half as many of what got better.
    """
    pairs = [(baseline[key], candidate[key]) for key in sorted(baseline.keys() & candidate.keys())]

    def passage_of(pair: _Pair, about: str = "") -> SideBySide:
        sides = [each.typical if timed else Shown(each.typical.text) for each in pair]
        return passage(pair[1].reference, sides[0], sides[1], normaliser, about)

    def counts(pair: _Pair) -> tuple[Counts, Counts | None]:
        late = _each(pair, [each.late for each in pair])
        return _each(pair, [each.errors for each in pair]), late if timed else None

    clips, clip_count = _most(
        [(sum(each.rise for each in counts(pair) if each), pair) for pair in pairs], listed
    )
    words, word_count = _most([(each[1].rise, each) for each in _words(pairs)], listed)
    values, value_count = _most([(each[1].rise, each) for each in _values(pairs)], listed)
    return WhatChanged(
        [ChangedClip(pair[1].reference.id, *counts(pair), passage_of(pair)) for pair in clips],
        [
            ChangedWord(
                word,
                is_extra,
                errors,
                "" if is_extra else _shown_as(word, [pair[errors.rise > 0] for pair in pairs]),
                most[1].reference.id,
                passage_of(most, word),
            )
            for (word, is_extra), errors, most in words
        ],
        [
            ChangedValue(
                pair[1].reference.id,
                value,
                failures,
                _commonest(pair[0].failures(value)),
                _commonest(pair[1].failures(value)),
                passage_of(pair, value),
            )
            for value, failures, pair in values
        ],
        clip_count,
        word_count,
        value_count,
    )


def _each(pair: _Pair, totals: Sequence[int]) -> Counts:
    return Counts(totals[0] / pair[0].count, totals[1] / pair[1].count)


def _most(risen: Sequence[tuple[float, T]], listed: int) -> tuple[list[T], HowMany]:
    largest_first = sorted(risen, key=lambda each: -abs(each[0]))
    worse = [item for rise, item in largest_first if rise >= _LEAST_CHANGE]
    better = [item for rise, item in largest_first if rise <= -_LEAST_CHANGE]
    return worse[:listed] + better[: listed // 2], HowMany(len(worse), len(better))


def _words(pairs: Sequence[_Pair]) -> Iterator[tuple[tuple[str, bool], Counts, _Pair]]:
    """Each with the clip in which it went furthest the way that it went in all."""
    found: dict[tuple[str, bool], list[tuple[Counts, _Pair]]] = {}
    for pair in pairs:
        before, after = (each.words() for each in pair)
        for word in before | after:
            found.setdefault(word, []).append((_each(pair, [before[word], after[word]]), pair))
    for word, places in sorted(found.items(), key=lambda each: each[0]):
        total = Counts(sum(c.baseline for c, _ in places), sum(c.candidate for c, _ in places))
        yield word, total, max(places, key=lambda place: place[0].rise * total.rise)[1]


def _values(pairs: Sequence[_Pair]) -> Iterator[tuple[str, Counts, _Pair]]:
    for pair in pairs:
        before, after = (Counter(value for value, _ in each.failed.elements()) for each in pair)
        for value in before | after:
            yield value, _each(pair, [before[value], after[value]]), pair


def _shown_as(word: str, clips: Sequence[_Playings]) -> str:
    found: Counter[str] = Counter()
    for clip in clips:
        for (said, shown), times in clip.mistakes.items():
            if said == word:
                found[shown] += times
    return _commonest(found) or ""


def _commonest(texts: Counter[str]) -> str | None:
    return texts.most_common(1)[0][0] if texts else None

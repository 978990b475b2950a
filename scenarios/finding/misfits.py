"""Captions that do not fit the sound, and in what way."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

from captionbench.harness.findings import Misfit, MisfitKind, Span
from captionbench.harness.run.records import RowsShown
from captionbench.harness.scoring.timing.tokens import plain
from captionbench.scenarios.finding.gaps import UnfoundWord
from captionbench.scenarios.word_times.pronunciation import is_english

_LEAST_WORDS = 40  # in a row, of which none was found
_LEAST_REPEATED = 15
_MOST_WORDS = 200  # that are judged together
_REMEMBERED_WORDS = 1_000
_REPEATED_SHARE = 0.8
_NOT_ENGLISH_SHARE, _ENGLISH_SHARE = 0.7, 0.9  # of words that the English dictionary has
_EXAMPLE_WORDS = 8
_GOES_ON_S = 10.0
_FROZEN_S = 10.0  # of a gap, under one screen
_STILL_SCREENS = 32


class UnfoundRun:
    """The caption words since the last that was found."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._words: list[tuple[UnfoundWord, bool]] = []  # and whether the sound was clear there
        self._texts: deque[tuple[str, ...]] = deque(maxlen=_REMEMBERED_WORDS)
        self._told_until = -math.inf
        self._found = 0
        self.fits_nothing = False  # its words are known to be of no speech here

    @property
    def is_misfit(self) -> bool:
        return self._told_until > -math.inf

    @property
    def _hears_the_language(self) -> bool:
        """Outside English, words that are not found may only be spelt unlike their sound."""
        return self._language == "en" or self._found >= _LEAST_WORDS

    def add(self, unfound: UnfoundWord, could_be_heard: bool) -> None:
        self._texts.append(plain(unfound.word.text))
        self._words = [*self._words[1 - _MOST_WORDS :], (unfound, could_be_heard)]

    def end(self, found_text: str) -> list[Misfit]:
        misfits = self.misfits()
        self._texts.append(plain(found_text))
        self._words, self._told_until, self.fits_nothing = [], -math.inf, False
        self._found += 1
        return misfits

    def misfits(self) -> list[Misfit]:
        """The part that has not been told yet."""
        new = [each for each, _ in self._words if each.word.shown_at > self._told_until]
        if not new or (kind := self._kind(len(new))) is None:
            return []
        times = [each.word.shown_at for each in new]
        start, end = min(times), max(times)
        self.fits_nothing = kind != "other_language"  # which may be a translation
        for each in new:
            each.fits_nothing = self.fits_nothing
        start = self._told_until if start - self._told_until < _GOES_ON_S else start
        self._told_until = end
        example = " ".join(each.word.text for each in new[:_EXAMPLE_WORDS])
        return [Misfit(kind, start, end, example)]

    def _kind(self, new: int) -> MisfitKind | None:
        judged = self._words[-max(new, _LEAST_WORDS) :]
        could_be_heard = sum(is_clear for _, is_clear in judged) >= 0.8 * len(judged)
        if len(judged) >= _LEAST_REPEATED and self._repeated_share(len(judged)) >= _REPEATED_SHARE:
            return "repeated" if could_be_heard or len(judged) >= _LEAST_WORDS else None
        if len(judged) < _LEAST_WORDS:
            return None
        # Each once, since a name may come again and again.
        parts = {part for each, _ in judged for part in plain(each.word.text) if part.isalpha()}
        english = sum(map(is_english, parts))
        if self._language == "en" and english < _NOT_ENGLISH_SHARE * len(parts):
            return "other_language"
        if self._language != "en" and english > _ENGLISH_SHARE * len(parts):
            return "other_language"
        return "other_programme" if could_be_heard and self._hears_the_language else None

    def _repeated_share(self, count: int) -> float:
        """Of the last `count` words, by whether the three that end with each came before."""
        texts = list(self._texts)
        triples = list(zip(texts, texts[1:], texts[2:], strict=False))
        first = {triple: at for at, triple in reversed(list(enumerate(triples)))}
        return sum(first[triple] < at for at, triple in list(enumerate(triples))[-count:]) / count


class StillScreens:
    """Rows that stood unchanged for long. Plain text always stays, so it is never frozen."""

    def __init__(self) -> None:
        self._text, self._since = "", 0.0
        self._past: deque[Misfit] = deque(maxlen=_STILL_SCREENS)

    def see(self, shown: RowsShown) -> None:
        text = " ".join(word for row in shown.rows for word in row.text.split())
        if text != self._text:
            if self._text and shown.at - self._since >= _FROZEN_S:
                self._past.append(Misfit("frozen", self._since, shown.at, self._text))
            self._text, self._since = text, shown.at

    def frozen(self, gaps: Sequence[Span], delay_s: float, now: float) -> Iterator[Misfit]:
        standing = [Misfit("frozen", self._since, now, self._text)] if self._text else []
        for still in [*self._past, *standing]:
            for gap in gaps:
                start, end = (
                    max(still.start, gap.start + delay_s),
                    min(still.end, gap.end + delay_s),
                )
                if end - start >= _FROZEN_S:
                    example = " ".join(still.text.split()[:_EXAMPLE_WORDS])
                    yield Misfit("frozen", start, end, example)

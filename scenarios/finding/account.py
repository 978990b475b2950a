"""What has become of a stream's caption words and of its speech, over the last two minutes."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from statistics import median

from captionbench.harness.findings import FoundWord, Misfit, Span
from captionbench.scenarios.finding.beyond_chance import LATEST_S
from captionbench.scenarios.finding.gaps import UnfoundWord, gaps_in
from captionbench.scenarios.finding.misfits import StillScreens, UnfoundRun
from captionbench.scenarios.finding.open_words import SoughtWord
from captionbench.scenarios.finding.sound import HeldSound, frame_at

REMEMBERED_S = 100.0
_RECENT_WORDS, _STRAYS = 20, 2  # at either end of their delays
_RECENT_HINTS = 32
_SURE_S = 2.0
_BREAK_S = 5.0
_LOST_AFTER_WORDS = 30  # none of which was found: then the last delay vouches for nothing
_UNDECIDED_S = 5.0  # after the last word found, which captions that are still open may be for


class Account:
    def __init__(self, sound: HeldSound, language: str) -> None:
        self.screens = StillScreens()
        self.delays_s: deque[float] = deque(maxlen=_RECENT_WORDS)
        self.hints: deque[Span] = deque(maxlen=_RECENT_HINTS)  # that words fit, though unfound
        self._sound = sound
        self._language = language
        self._found: list[Span] = []
        self._unfound: list[UnfoundWord] = []
        self._run = UnfoundRun(language)
        self._unfound_in_a_row = 0
        self._misfits: list[Misfit] = []
        self._last_gap = Span(-math.inf, -math.inf)
        self._absences: list[Span] = []

    @property
    def delay_s(self) -> float | None:
        return median(self.delays_s) if self.delays_s else None

    @property
    def vouching_delays_s(self) -> Sequence[float]:
        return self.delays_s if self._unfound_in_a_row < _LOST_AFTER_WORDS else ()

    @property
    def is_misfit(self) -> bool:
        return self._run.is_misfit

    def leave(self, at_s: float) -> None:
        """Any captions from now until `rejoin` go on without us."""
        recent = (span for span in self._absences if span.end > at_s - 2 * REMEMBERED_S)
        self._absences = [*recent, Span(at_s, math.inf)]

    def rejoin(self, at_s: float) -> None:
        self._absences = [Span(span.start, min(span.end, at_s)) for span in self._absences]

    def close(self, words: Sequence[SoughtWord], found: Mapping[int, FoundWord]) -> None:
        """These will be sought no more."""
        waiting: list[SoughtWord] = []
        for at, word in enumerate(words):
            if said := found.get(at):
                self._pass_over(waiting, said)
                self._misfits += self._run.end(word.text)
                self._found.append(Span(said.start, said.end))
                self.delays_s.append(said.shown_at - said.end)
                waiting, self._unfound_in_a_row = [], 0
            else:
                waiting.append(word)
        self._pass_over(waiting, None)

    def faults(
        self, until: float, still_open: Sequence[SoughtWord], now: float, *, is_last: bool
    ) -> tuple[list[Span], list[Misfit]]:
        """The gaps and misfits that are certain by now, and were not told before."""
        misfits, self._misfits = [*self._misfits, *self._run.misfits()], []
        since = until - REMEMBERED_S
        self._found = [*(span for span in self._found[:-1] if span.end > since), *self._found[-1:]]
        self._unfound = [each for each in self._unfound if each.word.shown_at > since - 15]
        unfound = [*self._unfound, *(self._unplaced(word, None) for word in still_open)]
        found_until = self._found[-1].end if self._found else since
        if self._run.fits_nothing:
            self._extend_misfit(unfound)
        decided = until if is_last else max(until - _UNDECIDED_S, found_until)
        # When a stream ends, the captions for its last speech are still to come.
        decided = min(decided, max(now - max(self.delays_s, default=0), found_until))

        first = frame_at(since + _UNDECIDED_S * 3)
        speech = self._sound.spoken(first, frame_at(until))
        whole, parts = [], []
        for gap in gaps_in(speech, first, [*self._found, *self._due_while_absent()], unfound):
            last, end = self._last_gap, min(gap.end, decided)
            # The first moments of one may be only the error in `decided`.
            if end > (last.end if gap.start <= last.end else gap.start + _SURE_S):
                parts.append(Span(max(gap.start, last.end), end))
                self._last_gap = Span(last.start if gap.start <= last.end else gap.start, end)
                whole.append(self._last_gap)
        misfits += self.screens.frozen(whole, self.delay_s or 0.0, now)
        return parts, misfits

    def _due_while_absent(self) -> list[Span]:
        """Nobody knows whether this speech had captions."""
        least_s, most_s = min(self.delays_s, default=0), max(self.delays_s, default=0)
        return [Span(span.start - most_s, span.end - least_s) for span in self._absences]

    def _extend_misfit(self, unfound: Sequence[UnfoundWord]) -> None:
        """Words beside a misfit that could not be judged, or not yet, excuse no speech either."""
        after_s = self._found[-1].end if self._found else -math.inf
        for each in unfound:
            each.fits_nothing |= each.room.start >= after_s and not each.word.may_be_sung

    def _pass_over(self, words: Sequence[SoughtWord], next_found: FoundWord | None) -> None:
        for word in words:
            unfound = self._unplaced(word, next_found)
            self._unfound.append(unfound)
            self._unfound_in_a_row += 1
            about_s = word.shown_at if unfound.about_s is None else unfound.about_s
            could_be = Span(about_s - (LATEST_S if unfound.about_s is None else 1), about_s)
            if not (word.may_be_sung or self._sound.may_lack(could_be) or self._is_at_break(word)):
                may_fit = any(hint.start - 1 < about_s < hint.end + 1 for hint in self.hints)
                self._run.add(unfound, self._sound.is_clear(about_s) and not may_fit)

    def _is_at_break(self, word: SoughtWord) -> bool:
        """Around a drop or a freeze, a server may give old captions again, or splice two rows."""
        at = word.shown_at
        return any(span.start - _BREAK_S <= at <= span.end + _BREAK_S for span in self._absences)

    def _unplaced(self, word: SoughtWord, next_found: FoundWord | None) -> UnfoundWord:
        by_s = next_found.start if next_found else math.inf
        room = Span(self._found[-1].end if self._found else -math.inf, by_s)
        next_s = [next_found.shown_at - next_found.end] if next_found else []
        if not (delays_s := sorted(self.delays_s) or next_s):
            return UnfoundWord(word, room, None)
        delay_s = median(delays_s)
        about_s = min(max(word.shown_at - delay_s, room.start), room.end)
        if len(delays_s) < _RECENT_WORDS:
            return UnfoundWord(word, room, about_s)
        # The words on either side tell whether the delay has wandered meanwhile.
        likely_s = delays_s[_STRAYS], delays_s[-1 - _STRAYS], self.delays_s[-1], *next_s
        return UnfoundWord(word, room, about_s, max(abs(each - delay_s) for each in likely_s))

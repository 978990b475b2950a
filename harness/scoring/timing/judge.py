"""Closing verdicts: one stream's screen, held against what was said on it.

The judge has two lists of open tokens: those that were *said*, which the programme holds, and those
that are *shown*, which the screen holds. An endpoint may still change a word for a horizon after it
was said. So every few seconds `Judge.close`

1. aligns the two lists,
2. finds how much of each is older than the horizon, and can no longer change,
3. gives a verdict on each said word of that part, and hands each shown word to its clip,
4. forgets that part, which keeps memory flat, and hands on the clips that are now complete.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from operator import attrgetter, itemgetter

from captionbench.harness.captions import Caption
from captionbench.harness.limits import SEGMENT_WORDS
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.timing.alignment import Matches, RunningAlignment
from captionbench.harness.scoring.timing.attribution import Attribution
from captionbench.harness.scoring.timing.clip_state import ClipState
from captionbench.harness.scoring.timing.lag import LagPoints
from captionbench.harness.scoring.timing.phrases import PhraseOutcome, first_shown, phrase_outcomes
from captionbench.harness.scoring.timing.programme import Programme, Said
from captionbench.harness.scoring.timing.screen import Screen
from captionbench.harness.scoring.timing.segment import LinkWatch, Token
from captionbench.harness.scoring.verdicts import WordVerdict

# Verdicts are given in batches, since each batch costs an alignment.
BATCH_S = 5.0
# Past this many open tokens, the older half close early.
OPEN_TOKENS = 2 * SEGMENT_WORDS
_MICRO = 1e6  # delays are rounded so, which is four times as fast as round(delay, 6)
_EVERYTHING = (math.inf, 0), ""  # at stake

_shown_at, _said_at = itemgetter(0), itemgetter(1)
_clip = attrgetter("last.clip")


class Judge:
    def __init__(
        self,
        settings: ScoringSettings,
        opened_at: float,
        screen: Screen,
        programme: Programme,
        points: LagPoints,
        *,
        is_lost: Callable[[Said, bool], bool],
        is_placed: Callable[[Said], bool],
        on_words: Callable[[ClipState, list[WordVerdict]], None],
        on_clip: Callable[[ClipState, float], None],
    ) -> None:
        self.points = points
        self.align: Callable[[list[Token], list[Said], ScoringSettings], Matches]
        self.align = RunningAlignment()
        self.attribution = Attribution(programme)
        self.next_batch = opened_at + settings.horizon_s
        self._settings = settings
        self._screen = screen
        self._programme = programme
        self._is_lost = is_lost
        self._is_placed = is_placed
        self._on_words = on_words
        self._on_clip = on_clip
        # A segment and its text so far. No verdict of the next batch rests on what follows that.
        self._at_stake: tuple[tuple[float, int], str] = _EVERYTHING

    def before_captions(self, at: float, link: LinkWatch, captions: Sequence[Caption]) -> None:
        """Close a batch early if the captions could change a word whose horizon has passed.

        So verdicts come out as if each had closed on its own, at its horizon.
        """
        if at >= self.next_batch or self._screen.open_tokens > OPEN_TOKENS:
            self.close(at)
            return
        last_key, text = self._at_stake
        for caption in captions:
            key = link.number, caption.segment
            if key <= last_key and not (key == last_key and caption.text.startswith(text)):
                said = self._programme.said
                if said and said[0].end + self._settings.horizon_s < at:
                    self.close(at)
                return

    def close(self, now: float, everything: bool = False) -> None:
        """The four steps above. `everything` closes what is still open too, as a stream ends."""
        programme, settings = self._programme, self._settings
        self.next_batch = now + BATCH_S
        if not programme.clips:
            return  # no word can be matched yet, nor be given to a clip
        oldest_open = math.inf if everything else now - settings.horizon_s
        programme.admit(math.inf if everything else now + settings.early_s)
        shown, said = self._screen.tokens(), programme.said

        matches = self.align(shown, said, settings)
        _note_what_was_right(shown, said, matches)
        shown_due, said_due = self._due(shown, matches, oldest_open)
        self._close_said(said[:said_due], shown, matches)
        self._close_shown(matches, shown_due)

        # The next batch rests on the screen only up to the first word that will outlast it.
        lasting = (
            shown[at] for at, said_at in matches if said[said_at].end >= oldest_open + BATCH_S
        )
        first_lasting = next(lasting, None)
        self._at_stake = (first_lasting and self._screen.text_through(first_lasting)) or _EVERYTHING

        del said[:said_due]
        self._screen.forget_closed_segments()
        self.points.close_captions(said[0].start - settings.early_s if said else oldest_open)
        history, attribution = self._screen.history, self.attribution
        attribution.give_history(history.forget(oldest_open, shown[shown_due:]))
        if everything:
            attribution.clip_playing(now).erased_words += history.end.erased
        for clip in attribution.finished_clips(oldest_open):
            self._on_clip(clip, now)

    def _due(self, shown: list[Token], matches: Matches, oldest_open: float) -> tuple[int, int]:
        """How many tokens close, of those shown and of those said."""
        said = self._programme.said
        said_due = next((at for at, word in enumerate(said) if word.end >= oldest_open), len(said))
        # Old shown words close too, up to the first one that shows an open said word.
        first_open = bisect_left(matches, said_due, key=_said_at)
        stop = matches[first_open][0] if first_open < len(matches) else len(shown)
        shown_due = next((at for at in range(stop, 0, -1) if shown[at - 1].since < oldest_open), 0)
        if len(shown) > OPEN_TOKENS:
            shown_due = max(shown_due, len(shown) - OPEN_TOKENS // 2)
        whole_words = self._screen.whole_words
        # Neither a written word, nor a phrase, nor a match may be cut in two.
        shown_due = whole_words(shown_due)
        both_due = min(first_open, bisect_left(matches, shown_due, key=_shown_at))
        for shown_at, said_at in matches[both_due:]:
            if said_at >= said_due and shown_at >= shown_due:
                break
            shown_due = whole_words(max(shown_due, shown_at + 1))
            said_due = max(said_due, said_at + 1)
            while not said[said_due - 1].ends_phrase:
                said_due += 1
        return shown_due, said_due

    def _close_said(self, due: list[Said], shown: list[Token], matches: Matches) -> None:
        all_outcomes = phrase_outcomes(due, shown, matches, self._settings.early_s)
        for clip, outcomes in groupby(all_outcomes, _clip):
            if verdicts := self._verdicts(clip, outcomes):
                clip.verdicts += verdicts
                self._on_words(clip, verdicts)

    def _verdicts(self, clip: ClipState, outcomes: Iterable[PhraseOutcome]) -> list[WordVerdict]:
        """One for each reference word. Those of a phrase all have the same delays."""
        verdicts, words, settings = [], clip.reference.words or (), self._settings
        for outcome in outcomes:
            said, token = outcome.last, outcome.shown
            if not clip.counts(said.phrase):
                continue
            start, end, numbers = said.start, said.end, clip.phrases[said.phrase].words
            if not self._is_placed(said):
                clip.unplaced_words += len(numbers)
                continue
            first_s = settled_s = final_s = None
            flushed = lost = False
            if token is None or end < token.link.joined_at:
                lost = self._is_lost(said, outcome.is_blank or token is not None)
            elif not (flushed := token.flushed):
                first = token.since
                first_s = settled_s = round((first - end) * _MICRO) / _MICRO
                if token.earlier:
                    first = first_shown(token, start - settings.early_s)
                    first_s = round((first - end) * _MICRO) / _MICRO
                if token.final_at is not None and token.final_at - end <= settings.horizon_s:
                    final_s = round((token.final_at - end) * _MICRO) / _MICRO
                self.points.add_word(token, first, end)
            for at in numbers:
                text = words[at].text
                verdicts.append(
                    WordVerdict(text, start, end, first_s, settled_s, final_s, flushed, at, lost)
                )
        return verdicts

    def _close_shown(self, matches: Matches, count: int) -> None:
        """Hand the first `count` shown tokens to their clips, a written word at a time."""
        said, attribution = self._programme.said, self.attribution
        # Words and matches are walked in step. The last pair stands for "no further match".
        following = iter([*matches, (math.inf, -1)])
        next_shown, next_said = next(following)
        closed = 0
        for word in self._screen.close(count):
            closed += len(word.tokens)
            if next_shown >= closed:
                if not word.tokens[0].late:
                    attribution.give_unmatched(word, said[next_said] if next_said >= 0 else None)
                continue
            while next_shown < closed:  # the last of its tokens that has a match counts
                match, is_at_its_end = said[next_said], next_shown == closed - 1
                next_shown, next_said = next(following)
            self._screen.settled_through = word.segment
            attribution.give_matched(word, match)
            if is_at_its_end and word.end_s is not None:
                self.points.add_timestamp(word.tokens[-1], word.end_s, match)


def _note_what_was_right(shown: list[Token], said: list[Said], matches: Matches) -> None:
    """The watch counts as lost only what a failed connection had not yet got right."""
    for shown_at, said_at in reversed(matches):
        if (end := said[said_at].end) > (link := shown[shown_at].link).right_until:
            link.right_until = end

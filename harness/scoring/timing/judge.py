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
from captionbench.harness.scoring.timing.segment import LinkWatch, SegmentKey, Token
from captionbench.harness.scoring.verdicts import WordVerdict

# Verdicts are given in batches, since each batch costs an alignment.
BATCH_S = 5.0
# Past this many open tokens, the older half close early.
OPEN_TOKENS = 2 * SEGMENT_WORDS

_shown_at, _said_at = itemgetter(0), itemgetter(1)
_end, _clip = attrgetter("end"), attrgetter("last.clip")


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
        self._at_stake: tuple[SegmentKey, str] | None = None

    def before_captions(self, at: float, link: LinkWatch, captions: Sequence[Caption]) -> None:
        """Close a batch early if the captions could change a word whose horizon has passed.

        So verdicts come out as if each had closed on its own, at its horizon.
        """
        said = self._programme.said
        has_overdue = said and said[0].end + self._settings.horizon_s < at
        if (
            at >= self.next_batch
            or self._screen.open_tokens > OPEN_TOKENS
            or (has_overdue and self._changes_what_is_at_stake(link, captions))
        ):
            self.close(at)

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
        self._at_stake = self._screen.text_through(first_lasting) if first_lasting else None

        del said[:said_due]
        self._screen.forget_closed_segments()
        self.points.close_captions(said[0].start - settings.early_s if said else oldest_open)
        history, attribution = self._screen.history, self.attribution
        attribution.give_history(history.forget(oldest_open, shown[shown_due:]))
        if everything:
            attribution.clip_playing(now).erased_words += history.end.erased
        for clip in attribution.finished_clips(oldest_open):
            self._on_clip(clip, now)

    def _changes_what_is_at_stake(self, link: LinkWatch, captions: Sequence[Caption]) -> bool:
        """Whether they do more than add to the text that `_at_stake` marks."""
        last_key, text = self._at_stake or ((math.inf, 0), "")
        for caption in captions:
            key = link.number, caption.segment
            if key < last_key or (key == last_key and not caption.text.startswith(text)):
                return True
        return False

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
        ends_word = self._screen.ends_of_words()

        def whole_words(count: int) -> int:
            """`count`, rounded up to the end of a written word: "25" is two tokens."""
            return ends_word.index(True, count - 1) + 1 if count else 0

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
                first_s = settled_s = round(first - end, 6)
                if token.earlier:
                    first = first_shown(token, start - settings.early_s)
                    first_s = round(first - end, 6)
                if token.final_at is not None and token.final_at - end <= settings.horizon_s:
                    final_s = round(token.final_at - end, 6)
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
    while matches:
        link = shown[matches[0][0]].link
        stop = bisect_left(matches, True, key=lambda pair: shown[pair[0]].link.number > link.number)
        words = map(said.__getitem__, map(_said_at, matches[:stop]))
        link.right_until = max(link.right_until, *map(_end, words))
        matches = matches[stop:]

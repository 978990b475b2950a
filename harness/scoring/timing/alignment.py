"""The timing alignment: as many words as possible, in order; ties go to delays nearer zero."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, TypeVar

from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.timing.programme import Said
from captionbench.harness.scoring.timing.segment import Token

Matches = list[tuple[int, int]]  # indices into the shown tokens and the said ones, in order

# A pair that is ahead of its word is worth less. Otherwise one doubled word would pair all
# the rest of a short loop with the next lap.
_AHEAD_COST = 0.1
_UNSETTLED_TOKENS = 16  # at the end of a partial: those that are likely to change
_MOST_CLOSED = 2_000  # then an alignment starts over, since its scores lose precision as they grow

_Places = dict[str, list[tuple[int, float, float]]]  # number, start and end; the latest first
_Item = TypeVar("_Item")
_since, _start = attrgetter("since"), attrgetter("start")


def align(shown: Sequence[Token], said: Sequence[Said], settings: ScoringSettings) -> Matches:
    stairs = _Staircase(len(said))
    stairs.add(shown, 0, _add_places({}, said, 0), settings)
    return stairs.best(0, 0) or []


class RunningAlignment:
    """Gives what `align` gives, for lists that lose their first tokens and gain further ones.

    A token is open for a horizon, which is many alignments. So this keeps the staircase as it was
    after the settled tokens, and goes on from there.
    """

    def __init__(self) -> None:
        self._start_over(0)

    def _start_over(self, said: int) -> None:
        self._stairs, self._most_said = _Staircase(said), 2 * said
        # What the staircase was built from, less what has closed, and how much that is.
        self._shown: Sequence[Token] = []
        self._said: Sequence[Said] = []
        self._first_shown = self._first_said = 0
        self._places: _Places = {}
        self._newest = -math.inf  # of those shown
        self._sent_until: float | None = None  # by the last one's connection

    def __call__(
        self, shown: Sequence[Token], said: Sequence[Said], settings: ScoringSettings
    ) -> Matches:
        if not self._catch_up(shown, said, settings):
            self._start_over(len(said))
        taken, first = len(self._shown), self._first_shown
        settled = len(shown)
        least = max(taken, settled - _UNSETTLED_TOKENS)
        while settled > least and shown[settled - 1].final_at is None:
            settled -= 1
        places = _add_places(
            self._places, said[len(self._said) :], self._first_said + len(self._said)
        )
        self._stairs.add(shown[taken:settled], first + taken, places, settings)
        self._newest = max([self._newest, *map(_since, shown[taken:settled])])
        self._shown, self._said = shown[:settled], said[:]
        self._sent_until = shown[settled - 1].link.audio_until if settled else None

        stairs = self._stairs.copy()
        stairs.add(shown[settled:], first + settled, places, settings)
        matches = stairs.best(first, self._first_said)
        if matches is None:
            self._start_over(len(said))
            return self(shown, said, settings)
        return matches

    def _catch_up(
        self, shown: Sequence[Token], said: Sequence[Said], settings: ScoringSettings
    ) -> bool:
        """Drop what has closed. False if anything else has changed that the staircase rests on."""
        shown_closed, said_closed = _dropped(self._shown, shown), _dropped(self._said, said)
        if shown_closed is None or said_closed is None:
            return False
        for word in self._said[:said_closed]:
            self._places[word.text].pop()
            if not self._places[word.text]:
                del self._places[word.text]
        self._shown, self._said = self._shown[shown_closed:], self._said[said_closed:]
        self._first_shown += shown_closed
        self._first_said += said_closed
        self._stairs.forget(self._first_said)
        newly_said = min(map(_start, said[len(self._said) :]), default=math.inf)
        return (
            self._newest < newly_said - settings.early_s
            and self._shown[-1].link.audio_until == self._sent_until
            and self._first_shown < _MOST_CLOSED
            and len(said) <= self._most_said
        )


def _dropped(old: Sequence[_Item], new: Sequence[_Item]) -> int | None:
    """How many of `old` are gone, if `new` begins with the others."""
    if not new or new[0] not in old:
        return None
    gone = old.index(new[0])
    return gone if old[gone:] == new[: len(old) - gone] else None


def _add_places(places: _Places, said: Sequence[Said], first: int) -> _Places:
    for number, word in enumerate(said, first):
        places.setdefault(word.text, []).insert(0, (number, word.start, word.end))
    return places


class _Staircase:
    """For each said token at which the best score rises, that score and its chain of pairs.

    Only equal words can pair, so it visits those alone (Hunt and Szymanski, weighted).
    """

    def __init__(self, said: int) -> None:
        self._worth = 1000.0 * (said + 1)  # of a pair: more than any sum of delays
        self._steps, self._scores = [-1], [0.0]
        self._chains: list[Any] = [None]  # a shown number, a said one, and the chain before

    def copy(self) -> "_Staircase":
        other = _Staircase(0)
        other._worth, other._steps = self._worth, self._steps[:]
        other._scores, other._chains = self._scores[:], self._chains[:]
        return other

    def add(
        self, shown: Sequence[Token], first: int, places: _Places, settings: ScoringSettings
    ) -> None:
        steps, scores, chains, worth = self._steps, self._scores, self._chains, self._worth
        horizon_s, early_s = settings.horizon_s, settings.early_s
        # By word, when it came and changed nothing. Nor will its like: a flood is skipped.
        futile: dict[str, float] = {}
        for number, token in enumerate(shown, first):
            text, at, link = token.text, token.since, token.link
            if text not in places or (futile and futile.get(text) == at):
                continue
            is_futile, latest_s = True, horizon_s + link.slack_s
            for index, start, end in places[text]:
                if at < start - early_s or at - end > latest_s or not link.was_sent(start, end):
                    continue
                step = stop = bisect_left(steps, index)
                score = scores[step - 1] + worth - abs(at - end)
                if at < start and link.captions_lead:
                    score -= _AHEAD_COST * worth
                if index > steps[-1]:
                    chains.append([number, index, chains[-1]])
                    steps.append(index)
                    scores.append(score)
                elif steps[step] != index or scores[step] < score:
                    while stop < len(steps) and scores[stop] <= score:
                        stop += 1
                    chains[step:stop] = [[number, index, chains[step - 1]]]
                    steps[step:stop], scores[step:stop] = [index], [score]
                else:
                    continue
                is_futile = False
            if is_futile:
                futile[text] = at
            elif futile:
                futile.clear()

    def forget(self, first_said: int) -> None:
        """Of the steps before that token, only the last can be built on."""
        gone = bisect_left(self._steps, first_said) - 1
        del self._steps[:gone], self._scores[:gone], self._chains[:gone]

    def best(self, first_shown: int, first_said: int) -> Matches | None:
        """Counted from those tokens on. None if it pairs one of them with an earlier one."""
        pairs = []
        chain = self._chains[-1]
        while chain:
            number, index, before = chain
            if number < first_shown or index < first_said:
                if number >= first_shown or index >= first_said:
                    return None
                chain[2] = None  # closed pairs are never read again
                break
            pairs.append((number - first_shown, index - first_said))
            chain = before
        return pairs[::-1]

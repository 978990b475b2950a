"""When each value became right on the screen, and how long a different one stood in its place."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from rapidfuzz.distance import Levenshtein

from captionbench.harness.scoring.scorers.critical.judge import Judgement
from captionbench.harness.scoring.scorers.critical.passage import Span
from captionbench.harness.scoring.scorers.critical.places import Place
from captionbench.harness.scoring.scorers.word_map import bare
from captionbench.harness.scoring.text.words import written_words
from captionbench.harness.scoring.verdicts import Revision, Showing

# After one of these, several more words can still change a value: "63 dollars" and 20 cents.
_MAY_GO_ON = {"", "and", "per", "point", "dot", "a", "p", "o"}
_REACH_WORDS = 4
# How much sooner than in the last text a value may stand, as the words before it are rewritten.
_LEAD_WORDS = 2
# A value may have been spelt out in more words than it ends up with.
_SPARE_WORDS = 12


@dataclass
class WrongValue:
    text: str
    since: float
    until: float | None = None


@dataclass
class ValueHistory:
    """Of one place. Times are run time."""

    place: Place
    at: int  # where the value, or what took its place, starts on the screen
    words_before: int
    words_after: int
    said: tuple[float, float] = (0, 0)
    earliest: float = 0  # before this nothing can have been shown for it
    right_since: float | None = None
    wrong: list[WrongValue] = field(default_factory=list)
    # Newest first: a revision's time, the words then around the place, and how many it had kept.
    _views: list[tuple[float, list[str], int]] = field(default_factory=list)

    def look(self, time: float, screen: list[str], kept: int) -> None:
        start = max(self.at - self.words_before, 0)
        end = self.at + self.words_after + _SPARE_WORDS
        words = screen[start:end] if self._may_have_come(screen) else []
        self._views.append((time, words, kept - start))

    def _may_have_come(self, screen: list[str]) -> bool:
        if not screen or len(screen) <= self.at - _LEAD_WORDS:
            return False
        said_before = self.place.passage.words[: self.place.words[0]][-_LEAD_WORDS:]
        return len(screen) > self.at or bare(screen[-1]) not in map(bare, said_before)

    def judge(self) -> None:
        settled_words = None  # no change after these can matter
        for time, words, kept in reversed(self._views):
            if settled_words is not None and kept >= settled_words:
                continue
            is_right, is_wrong, (start, end) = _state(self.place, tuple(words))
            goes_on = end >= len(words) or bare(words[end]) in _MAY_GO_ON
            settled_words = end + (_REACH_WORDS if goes_on else 1) if is_right or is_wrong else None
            if not is_right:
                self.right_since = None
            elif self.right_since is None:
                self.right_since = time
            if self.wrong and self.wrong[-1].until is None:
                self.wrong[-1].until = None if is_wrong else time
            elif is_wrong:
                self.wrong.append(WrongValue(" ".join(words[start:end]), time))
        self._views.clear()


@lru_cache(maxsize=2048)  # a soak shows much the same words on every lap and stream
def _state(place: Place, words: tuple[str, ...]) -> tuple[bool, bool, Span]:
    """Whether the value is right, whether a different one stands there, and where."""
    if not words:
        return False, False, (0, 0)
    judgement = Judgement(place, words)
    return judgement.outcome != "failed", judgement.is_a_different_value, judgement.standing


def replay(showing: Showing, histories: Sequence[ValueHistory]) -> None:
    """Places are known in the last text, so they are followed from there back in time."""
    screen: list[str] = []
    changes = list(_changes(showing.revisions, screen))
    followed = sorted(histories, key=lambda history: history.at)
    reach = max(history.words_after for history in histories) + _SPARE_WORDS
    for revision, kept, removed in reversed(changes):
        while followed and revision.at < followed[-1].earliest:
            followed.pop()
        shifts = None
        for history in reversed(followed):
            if history.at + reach <= kept:
                break
            if not revision.flushed:
                history.look(revision.at, screen, kept)
            if removed and history.at > kept:
                shifts = shifts or _shifts(screen[kept:], removed)
                history.at += shifts[min(history.at - kept, len(shifts) - 1)]
        screen[kept:] = removed
    for history in histories:
        history.judge()


def _changes(
    revisions: Iterable[Revision], screen: list[str]
) -> Iterator[tuple[Revision, int, list[str]]]:
    """Write each revision on `screen`, without labels. Gives the words that it kept and removed."""
    lengths = [0]  # of the screen, at each of a revision's words
    for revision in revisions:
        del lengths[revision.kept + 1 :]
        kept = lengths[-1]
        yield revision, kept, screen[kept:]
        del screen[kept:]
        for word in revision.words:
            screen += written_words(word)
            lengths.append(len(screen))


def _shifts(new: Sequence[str], old: Sequence[str]) -> list[int]:
    """For each place in `new`, how far along it was in `old`, going by the last word in common."""
    shifts = [0] * (len(new) + 1)
    blocks = Levenshtein.editops(list(map(bare, new)), list(map(bare, old))).as_matching_blocks()
    for block, following in pairwise(blocks):
        shifts[block.a + 1 : following.a + 1] = [block.b - block.a] * (following.a - block.a)
    return shifts

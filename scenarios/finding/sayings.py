"""Which saying captions are for, where an advert or a whole programme comes round again.

Where the captions of one saying were lost, those of the next would pass for late ones. So the
delay may jump only on words that do not fit the sound at their usual delay as well.
"""

from collections.abc import Callable, Sequence
from statistics import median

from captionbench.harness.findings import FoundWord, Span
from captionbench.scenarios.finding.account import Account
from captionbench.scenarios.finding.beyond_chance import SAME_DELAY_S, is_among
from captionbench.scenarios.finding.open_words import SoughtWord
from captionbench.scenarios.finding.repeats import Repeats
from captionbench.scenarios.finding.sound import HeldSound

_A_JUMP_WORDS = 6  # fewer may be late revisions
_FOLLOWING_WORDS = 8  # since a word or two cannot be found alone

Found = dict[int, FoundWord]


class Sayings:
    def __init__(
        self,
        sound: HeldSound,
        account: Account,
        find: Callable[[Span, Sequence[SoughtWord]], Found],
        is_played: bool,
    ) -> None:
        self._sound = sound
        self._account = account
        self._find = find
        self._is_played = is_played
        self._repeats = Repeats()

    def without_echoes(self, words: Sequence[SoughtWord], found: Found) -> Found:
        """Less those that would make the delay jump, if they may be of another saying."""
        usual_s, moved = self._account.delay_s, self._moved(found)
        if usual_s is None or not moved:
            return found
        due_s = [word.shown_at - usual_s for word in moved.values()]
        due = Span(min(due_s), max(due_s))
        is_heard = not self._sound.may_lack(due) and self._sound.is_clear(median(due_s))
        may_be_there = not is_heard and self._repeats.came_before(words, moved)
        if may_be_there or self._fit_again(words, moved, usual_s, usual_s):
            return {at: word for at, word in found.items() if at not in moved}
        return found

    def close(self, words: Sequence[SoughtWord], found: Found) -> bool:
        """Before the account has them. Whether their delay may be whole laps out."""
        if self._account.delays_s or not found:
            return self._repeats.close(words, found, len(self._moved(found)) >= _A_JUMP_WORDS)
        # The first delay has none to be held against, so any shorter one is its rival.
        delay_s = _delay_s(found)
        fits_twice = delay_s > 0 and self._fit_again(words, found, 0.0, delay_s)
        return self._repeats.close(words, found, fits_twice or not self._is_played) or fits_twice

    def _moved(self, found: Found) -> Found:
        """From most of the recent delays: a few words that strayed vouch for no others."""
        delays_s = sorted(self._account.delays_s)
        few = len(delays_s) // 4
        usual_s = delays_s[few : len(delays_s) - few]
        return {at: w for at, w in found.items() if not is_among(w.shown_at - w.end, usual_s)}

    def _fit_again(
        self, words: Sequence[SoughtWord], found: Found, least_s: float, most_s: float
    ) -> bool:
        """Whether they are also in other sound, at a delay from `least_s` to `most_s`."""
        first, last, delay_s = found[min(found)], found[max(found)], _delay_s(found)
        shift_s = delay_s - least_s
        if abs(shift_s) < SAME_DELAY_S:
            return False
        start_s = first.start + delay_s - most_s - SAME_DELAY_S
        end_s = last.end + shift_s + SAME_DELAY_S
        if shift_s > 0:
            other = Span(max(start_s, last.end), end_s)
        else:
            other = Span(start_s, min(end_s, first.start))
        there = [at for at, word in found.items() if other.start < word.end + shift_s < other.end]
        if not there:
            return False
        again = self._find(other, words[there[0] : there[-1] + 1 + _FOLLOWING_WORDS])
        return 2 * sum(at - there[0] in again for at in there) > len(there)


def _delay_s(found: Found) -> float:
    return median(word.shown_at - word.end for word in found.values())

"""Words that have come and gone: when each stood in its place, and what stood there before."""

from captionbench.harness.scoring.timing.segment import LinkWatch, Segment, Token, Writing

# Kept until their verdicts close. Past it, erasures are still counted but the words are not kept.
HISTORY_WORDS = 50_000
_UNCOUNTED_WORDS = 1_000  # until there may be so many, those that were let go are not taken off
_APPEARANCES = 32


class History:
    def __init__(self) -> None:
        # Stands after the last word, for what was taken off the end with nothing in its place.
        self.end = Token("", 0.0, LinkWatch(-1, 0.0), False)
        self._appearances: dict[tuple[str, int], tuple[float, ...]] = {}  # by token and place
        self._last_place = -1  # that any of them has had
        self._words = 0

    def retire(self, segment: Segment, kept: int, tokens: list[Token], at: float) -> None:
        """The written words after the first `kept` go. `tokens` cover them, and remember them."""
        words, closed, first = segment.words, segment.closed, kept
        for token in tokens:
            stop = token.stop - closed
            if stop > first and self._words < HISTORY_WORDS:
                gone = words[first:stop]
                for word in gone:
                    word.died = at
                token.rewritten = _extended(token.rewritten, gone) if token.rewritten else gone
                self._words += stop - first
                first = stop

    def come(self, new: list[Token], place: int, following: Token) -> None:
        """`new` comes between a token that stays at `place` and `following`.

        A word that comes back within one place of where it stood has stood there before.
        """
        gone = self._appearances
        for token in new:
            token.place = place = place + 1
            if place <= self._last_place + 1:
                text = token.text
                token.earlier = (
                    gone.pop((text, place), ())
                    or gone.pop((text, place - 1), ())
                    or gone.pop((text, place + 1), ())
                )
        if (following.displaced or following.erased) and new and following is self.end:
            _inherit(new[0], following)

    def swap(self, old: list[Token], new: list[Token], place: int, following: Token) -> None:
        """`new` comes, and takes the place of `old`."""
        if new:
            self.come(new, place, following)
            if old:
                new[-1].turn_ended_at = old[-1].turn_ended_at
        gone, heirs = self._appearances, iter(new)
        heir = following
        for token in old:
            place += 1
            if len(gone) < HISTORY_WORDS:
                times = _thinned((*token.earlier, token.since)) if token.earlier else (token.since,)
                gone[token.text, place] = times
            _inherit(heir := next(heirs, heir), token)
        if old and place > self._last_place:
            self._last_place = place

    def forget(self, before: float, tokens: list[Token]) -> list[Writing]:
        """Let go of what is older. Gives the words of that age that open `tokens` had displaced."""
        gone = self._appearances
        self._appearances = {key: times for key, times in gone.items() if times[-1] >= before}
        old: list[Writing] = []
        tokens = [*tokens, self.end]
        for token in tokens:
            if token.displaced and (aged := [w for w in token.displaced if w.born < before]):
                old += aged
                token.displaced = [word for word in token.displaced if word.born >= before]
        if self._words > _UNCOUNTED_WORDS:
            self._words = sum(
                len(each.displaced or ()) + len(each.rewritten or ()) for each in tokens
            )
        return old


def _inherit(heir: Token, token: Token) -> None:
    gone = _extended(token.displaced, token.rewritten) if token.displaced else token.rewritten
    heir.displaced = _extended(gone, heir.displaced) if heir.displaced else gone
    heir.erased += token.erased
    token.displaced = token.rewritten = None
    token.erased = 0


def _extended(words: list[Writing] | None, more: list[Writing] | None) -> list[Writing] | None:
    """In any order, so that a long list is never copied."""
    if not words or not more:
        return words or more
    longer, shorter = (words, more) if len(words) > len(more) else (more, words)
    longer += shorter
    return longer


def _thinned(times: tuple[float, ...]) -> tuple[float, ...]:
    return times if len(times) <= _APPEARANCES else times[:-1:2] + times[-1:]

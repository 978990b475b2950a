"""Words that have come and gone: when each stood in its place, and what stood there before."""

from operator import attrgetter

from captionbench.harness.scoring.timing.segment import LinkWatch, Segment, Token, Writing

# Kept until their verdicts close. Past it, erasures are still counted but the words are not kept.
HISTORY_WORDS = 50_000
_APPEARANCES = 32

_born, _displaced, _rewritten = map(attrgetter, ("born", "displaced", "rewritten"))


class History:
    def __init__(self) -> None:
        # Stands after the last word, for what was taken off the end with nothing in its place.
        self.end = Token("", 0.0, LinkWatch(-1, 0.0), False)
        self._appearances: dict[tuple[str, int], tuple[float, ...]] = {}  # by token and place
        self._words = 0

    def retire(self, segment: Segment, kept: int, tokens: list[Token], at: float) -> None:
        """The written words after the first `kept` go. `tokens` cover them, and remember them."""
        first = kept
        for token in tokens:
            stop = token.stop - segment.closed
            if stop > first and self._words < HISTORY_WORDS:
                gone = segment.words[first:stop]
                for word in gone:
                    word.died = at
                token.rewritten = _extended(token.rewritten, gone)
                self._words += stop - first
                first = stop

    def swap(self, old: list[Token], new: list[Token], place: int, following: Token) -> None:
        """`new` takes the place of `old`, between a token that stays at `place` and `following`.

        A word that comes back within one place of where it stood has stood there before.
        """
        gone = self._appearances
        for at, token in enumerate(new, place + 1):
            token.place = at
            if gone:
                text = token.text
                token.earlier = (
                    gone.pop((text, at), ())
                    or gone.pop((text, at - 1), ())
                    or gone.pop((text, at + 1), ())
                )
        if new and following is self.end and (following.displaced or following.erased):
            _inherit(new[0], following)
        if old and new:
            new[-1].turn_ended_at = old[-1].turn_ended_at
        for number, token in enumerate(old):
            if len(gone) < HISTORY_WORDS:
                gone[token.text, place + 1 + number] = _thinned((*token.earlier, token.since))
            _inherit(new[min(number, len(new) - 1)] if new else following, token)

    def forget(self, before: float, tokens: list[Token]) -> list[Writing]:
        """Let go of what is older. Gives the words of that age that open `tokens` had displaced."""
        gone = self._appearances
        self._appearances = {key: times for key, times in gone.items() if times[-1] >= before}
        old: list[Writing] = []
        tokens = [*tokens, self.end]
        for token in filter(_displaced, tokens):
            if token.displaced and min(map(_born, token.displaced)) < before:
                old += [word for word in token.displaced if word.born < before]
                token.displaced = [word for word in token.displaced if word.born >= before]
        kept = filter(None, [*map(_displaced, tokens), *map(_rewritten, tokens)])
        self._words = sum(map(len, kept))
        return old


def _inherit(heir: Token, token: Token) -> None:
    heir.displaced = _extended(_extended(token.displaced, token.rewritten), heir.displaced)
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

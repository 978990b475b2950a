"""What became of each phrase that was said, given the tokens that it was matched with."""

from msgspec import Struct

from captionbench.harness.scoring.timing.alignment import Matches
from captionbench.harness.scoring.timing.programme import Said
from captionbench.harness.scoring.timing.segment import Token, as_one


class PhraseOutcome(Struct, gc=False):
    last: Said  # the phrase's last token, which has its clip and its times
    shown: Token | None  # what shows it, if all of it ended up right
    is_blank: bool  # nothing stood in its place, not even a wrong word


def phrase_outcomes(
    said: list[Said], shown: list[Token], matches: Matches, early_s: float
) -> list[PhraseOutcome]:
    """`said` ends with a whole phrase, and `matches` may go on past it."""
    following = iter([*matches, (len(shown), -1)])
    next_shown, next_said = next(following)
    stand_ins = next_shown  # wrong words that stand where the next unmatched ones should
    outcomes, token = [], None
    is_right = is_blank = True
    for index, word in enumerate(said):
        if index == next_said:
            matched, is_blank = next_shown, False
            token = _both(token, shown[matched], word.start - early_s) if token else shown[matched]
            next_shown, next_said = next(following)
            stand_ins = next_shown - matched - 1
        else:
            is_right, is_blank = False, is_blank and stand_ins <= 0
            stand_ins -= 1
        if word.ends_phrase:
            outcomes.append(PhraseOutcome(word, token if is_right else None, is_blank))
            token, is_right, is_blank = None, True, True
    return outcomes


def first_shown(token: Token, earliest: float) -> float:
    """If it stood there before `earliest` it did so by chance, since it had not been said yet."""
    return next((at for at in token.earlier if at >= earliest), token.since)


def _both(one: Token, other: Token, earliest: float) -> Token:
    both = as_one(one, other)
    both.earlier = (max(first_shown(one, earliest), first_shown(other, earliest)),)
    return both

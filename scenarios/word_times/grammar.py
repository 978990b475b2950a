"""A text as chains of states, and what a path pays for straying from it."""

from collections.abc import Sequence
from itertools import product

from captionbench.scenarios.word_times.evidence import (
    ANY_PHONE,
    FINE,
    OTHER_SPEECH,
    PAUSE,
    STRAY_WORD,
    Grain,
)
from captionbench.scenarios.word_times.letter_sounds import ANY_SOUND
from captionbench.scenarios.word_times.phone_model import SILENCE, STATES_PER_PHONE, phone_model
from captionbench.scenarios.word_times.pronunciation import Phones, Ways
from captionbench.scenarios.word_times.search import Chain, Grammar

# Prices, in nats. Other speech is dear to enter, or words would be picked out of it by chance.
_PAUSE = 3.0
_STRAY_WORD = 15.0
_OTHER_SPEECH = 90.0
_ONE_PART = 30.0
_ANY_PARTS = 50.0


def grammar_of(parts: Sequence[Ways], grain: Grain) -> Grammar:
    chains = [chains_of(parts, at, ways, grain) for at, ways in enumerate(parts)]
    gaps = [
        Chain([PAUSE] * (STATES_PER_PHONE // grain.step), _PAUSE),
        Chain([STRAY_WORD], _STRAY_WORD),
        Chain([OTHER_SPEECH], _OTHER_SPEECH, opening_price=_STRAY_WORD),
    ]
    return Grammar(chains, gaps, _ONE_PART, _ANY_PARTS)


def chains_of(parts: Sequence[Ways], at: int, ways: Ways, grain: Grain) -> list[Chain]:
    """For `ways`, said in the place of part `at`."""
    before = [parts[at - 1][0][-1] if at else SILENCE]
    after = [parts[at + 1][0][0] if at + 1 < len(parts) else SILENCE]
    if grain is FINE:  # a word sounds otherwise beside a pause
        before, after = [*before, SILENCE], [*after, SILENCE]
    said = dict.fromkeys(_states(*way, grain) for way in product(before, ways, after))
    return [*map(Chain, said)]


def _states(before: str, phones: Phones, after: str, grain: Grain) -> tuple[int, ...]:
    known = [phone.replace(ANY_SOUND, "AH") for phone in (before, *phones, after)]
    senones = phone_model().senones(known[0], tuple(known[1:-1]), known[-1])
    return tuple(
        ANY_PHONE if phone == ANY_SOUND else senones[number * STATES_PER_PHONE + state]
        for number, phone in enumerate(phones)
        for state in grain.states
    )

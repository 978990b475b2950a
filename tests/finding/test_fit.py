"""The test of fit, on sightings that are made up."""

import numpy as np
import pytest

from captionbench.harness.findings import Span
from captionbench.scenarios.finding.account import Account
from captionbench.scenarios.finding.beyond_chance import (
    hints_of_fit,
    stretch_in_step,
    words_beyond_chance,
)
from captionbench.scenarios.finding.open_words import SoughtWord
from captionbench.scenarios.finding.sound import SAMPLE_RATE, HeldSound
from captionbench.scenarios.word_times.placement import Sighting

SURE, WEAK = 150, 70


def phrase(start, count, lead):
    return [Sighting(start + n * 0.3, start + (n + 1) * 0.3, 60, lead, 3) for n in range(count)]


def shown(sightings, delay_s=2):
    return [SoughtWord("word", each.end + delay_s, True, False, (), 0) for each in sightings]


def timed(sightings, speech):
    found = words_beyond_chance(dict(enumerate(sightings)), shown(sightings), speech, [2], False)
    return [sightings[at] for at in found]


@pytest.mark.parametrize("sides", [(0,), (8,), (0, 8)], ids=["before", "after", "both"])
def test_words_that_stray_into_uncaptioned_speech_are_not_timed(sides):
    sure = [each for start in sides for each in phrase(start, 10, SURE)]
    every = sorted(sure + phrase(5, 2, WEAK), key=lambda each: each.start)
    assert timed(every, [Span(0, 11)]) == sure


def test_weak_words_between_pauses_are_timed():
    every = phrase(0, 10, SURE) + phrase(5, 2, WEAK) + phrase(8, 10, SURE)
    assert timed(every, [Span(0, 3), Span(5, 5.6), Span(8, 11)]) == every


def test_a_sure_phrase_amid_uncaptioned_speech_is_timed():
    every = phrase(0, 10, SURE) + phrase(5, 3, SURE) + phrase(8, 10, SURE)
    assert timed(every, [Span(0, 11)]) == every


@pytest.mark.parametrize(("delay_s", "kinds"), [(2, []), (4.5, ["other_programme"])])
def test_a_faint_run_at_the_usual_delay_is_not_timed_but_bars_a_misfit(delay_s, kinds):
    sound = HeldSound(is_joined=False)
    sound.add(0, np.zeros(20 * SAMPLE_RATE, np.float32))
    account = Account(sound, "en")
    account.delays_s.append(2)
    faint = dict(enumerate(phrase(5, 5, WEAK)))
    words = shown(faint.values(), delay_s)
    assert not words_beyond_chance(faint, words, [Span(0, 20)], [2], False)
    account.hints.extend(hints_of_fit(faint, words, [2]))
    unfound = [
        SoughtWord(f"{number} words", word.shown_at, True, False, (), 0)
        for number, word in enumerate(shown(phrase(1, 45, 0)))
    ]
    account.close(unfound, {})
    assert [each.kind for each in account.faults(20, [], 25, is_last=True)[1]] == kinds


@pytest.mark.parametrize(
    ("placed", "delay_s", "is_in_step"), [(30, 2, True), (16, 2, False), (30, 4, False)]
)
def test_mumbled_words_fit_if_most_are_placed_at_the_usual_delay(placed, delay_s, is_in_step):
    mumbled = phrase(1, 40, 10)
    seen, words = dict(enumerate(mumbled[:placed])), shown(mumbled, delay_s)
    assert not list(hints_of_fit(seen, words, [2]))
    assert stretch_in_step(seen, words, Span(0, 20), 2) == (Span(1, 10) if is_in_step else None)

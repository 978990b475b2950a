"""What makes a gap, on speech and words that are made up."""

import numpy as np
import pytest

from captionbench.harness.findings import FoundWord, Span
from captionbench.scenarios.finding.account import Account
from captionbench.scenarios.finding.gaps import UnfoundWord, gaps_in
from captionbench.scenarios.finding.open_words import SoughtWord
from captionbench.scenarios.finding.sound import SAMPLE_RATE, HeldSound

WORD = "tremendous"  # which stands for 0.7 s


def shown(at, text=WORD):
    return SoughtWord(text, at, True, False, (), 0)


def speech_in(spans):
    speech = np.zeros(4000, bool)
    for start, end in spans:
        speech[round(start * 100) : round(end * 100)] = True
    return speech


def gaps(speech, found=(), unfound_s=(), doubt_s=0.2):
    unfound = [UnfoundWord(shown(0), Span(0, 40), at, doubt_s) for at in unfound_s]
    told = gaps_in(speech_in(speech), 0, [Span(*each) for each in found], unfound)
    return [(gap.start, gap.end) for gap in told]


def test_a_gap_goes_on_through_a_long_pause():
    speech = [(1, 2.6), (5.6, 6.1)]
    assert gaps(speech) == [(1, 6.1)]
    assert not gaps(speech, found=[(4, 4.2)])


def test_little_speech_is_a_gap_only_where_captions_stayed_away_for_long():
    speech = [(3, 4), (5, 6)]
    assert gaps(speech, found=[(1, 2), (7, 8)]) == [(3, 6)]
    assert not gaps(speech, found=[(2, 3), (6, 7)])
    assert gaps([(3, 6)], found=[(2, 3), (6, 7)]) == [(3, 6)]


def test_the_first_word_after_a_hole_takes_none_of_the_holes_last_speech():
    [(start, end)] = gaps([(5, 6.6), (9.6, 12)], unfound_s=[10, 11.3, 12], doubt_s=0.3)
    assert start == 5 and end > 9.6


def test_words_said_fast_beside_a_gap_take_none_of_it():
    assert gaps([(3, 6.2), (7.4, 8)], unfound_s=[8, 8, 8]) == [(3, 6.2)]


def test_words_that_come_all_at_once_after_a_stall_are_for_the_speech_before():
    assert not gaps([(3, 9)], unfound_s=[9] * 8)
    assert gaps([(3, 9)], unfound_s=[20] * 8) == [(3, 9)]


def test_an_unfound_word_reaches_as_far_as_the_delay_is_in_doubt():
    assert gaps([(7, 10.2)], unfound_s=[3, 3]) == [(7, 10.2)]
    assert not gaps([(7, 10.2)], unfound_s=[3, 3], doubt_s=6)


def account_of(speech):
    sound = HeldSound(is_joined=False)
    sound.add(0, np.zeros(40 * SAMPLE_RATE, np.float32))
    flags = np.pad(speech_in(speech), 10_000)
    sound.spoken = lambda start, stop: flags[10_000 + start : 10_000 + stop]
    account = Account(sound, "en")
    account.delays_s.extend([2] * 20)
    return account


@pytest.mark.parametrize(("next_delay_s", "count"), [(2, 1), (6, 0)])
def test_the_next_word_found_tells_that_the_delay_has_wandered(next_delay_s, count):
    account = account_of([(3, 20)])
    words = [shown(3 + 0.7 * number + 6) for number in range(1, 24)]
    last = FoundWord(WORD, 19.3, 20, 20 + next_delay_s)
    account.close([*words, shown(last.shown_at)], {len(words): last})
    assert len(account.faults(40, [], 50, is_last=True)[0]) == count


def test_a_name_that_comes_again_and_again_is_no_other_language():
    account = account_of([])
    english = [f"{a}{b}" for a in "bchmprs" for b in ("at", "it", "ay", "ill")]
    texts = [text for word in english for text in (word, "Wugley")]
    account.close([shown(5 + at / 2, text) for at, text in enumerate(texts)], {})
    kinds = [each.kind for each in account.faults(40, [], 50, is_last=True)[1]]
    assert kinds == ["other_programme"]

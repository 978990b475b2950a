"""Whether a delay rests on repeated words alone, on captions that are made up."""

import pytest

from captionbench.harness.findings import FoundWord
from captionbench.scenarios.finding.open_words import SoughtWord
from captionbench.scenarios.finding.repeats import Repeats

PIECE_WORDS = 40


def lap(words, name="loop"):
    return [f"{name}{'x' * number}" for number in range(words)]


def is_in_a_loop(texts, is_new_delay=True):
    """Two words a second, all of which are found."""
    words = [SoughtWord(text, at / 2, True, False, (), 0) for at, text in enumerate(texts)]
    repeats, marks = Repeats(), []
    for first in range(0, len(words), PIECE_WORDS):
        piece = words[first : first + PIECE_WORDS]
        found = {at: FoundWord(word.text, 0, 0, word.shown_at) for at, word in enumerate(piece)}
        marks.append(repeats.close(piece, found, is_new_delay and not first))
    return any(marks)


@pytest.mark.parametrize("words", [10, 60, 140])
def test_a_loop_within_the_range_of_delays_leaves_a_new_delay_in_doubt(words):
    assert is_in_a_loop(lap(words) * 3)
    assert not is_in_a_loop(lap(words) * 3, is_new_delay=False)


def test_a_loop_is_seen_through_wrong_words():
    assert is_in_a_loop([text if at % 7 else "wug" for at, text in enumerate(lap(60) * 4)])


def test_a_longer_loop_or_one_after_other_words_leaves_no_doubt():
    assert not is_in_a_loop(lap(170) * 3)
    assert not is_in_a_loop(lap(30, "news") + lap(60) * 3)


def test_a_stock_phrase_is_no_loop():
    assert not is_in_a_loop(lap(7) + lap(40, "news") + lap(7) + lap(40, "sport"))

"""Texts that are compared in pieces, at a scale where the exact answer is quick to get."""

import random

import pytest
from rapidfuzz.distance import Levenshtein

from captionbench.harness.scoring.text import long_texts

chance = random.Random(1)
SAID = [f"w{chance.randrange(900)}" for _ in range(3_000)]
HEARD = [word if chance.random() < 0.8 else "oops" for word in SAID]
INVENTED = [f"x{chance.randrange(900)}" for _ in range(9_000)]


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    for name, value in {"MOST_PAIRS": 10_000, "MOST_EDITS": 50, "_PIECE": 100}.items():
        monkeypatch.setattr(long_texts, name, value)


@pytest.mark.parametrize(
    "shown",
    [
        HEARD,
        HEARD[:1_000] + INVENTED + HEARD[1_000:],
        HEARD[:500] + HEARD[2_000:],
        HEARD[:1_500] + ["thank", "you"] * 4_000,
        INVENTED,
        INVENTED[:2_900] + SAID[:6] + INVENTED[:94],  # a phrase that is shared by chance
    ],
)
def test_pieces_give_the_fewest_edits(shown):
    edits = long_texts.editops(SAID, shown)
    assert len(edits) == long_texts.distance(SAID, shown) == Levenshtein.distance(SAID, shown)
    right = [(SAID[b.a :][: b.size], shown[b.b :][: b.size]) for b in edits.as_matching_blocks()]
    assert all(one == other for one, other in right)


def test_no_piece_of_two_unrelated_texts_is_long_on_both_sides(monkeypatch):
    sizes, exact = [], Levenshtein.editops

    def spy(one, other, **options):
        sizes.append(min(len(one), len(other)))
        return exact(one, other, **options)

    monkeypatch.setattr(Levenshtein, "editops", spy)
    long_texts.editops(SAID, INVENTED)
    assert max(sizes) <= 100

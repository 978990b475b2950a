"""An alignment that goes on from its last result, against one that is made afresh."""

import random

import pytest

from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.timing.alignment import RunningAlignment, align
from captionbench.harness.scoring.timing.programme import Said
from captionbench.harness.scoring.timing.segment import LinkWatch, Token

WORDS = ["cat", "dog", "hen", "owl", "ram"]


@pytest.mark.parametrize("seed", range(10))
def test_it_gives_the_same_pairs_however_the_lists_change(seed):
    chance, settings = random.Random(seed), ScoringSettings(horizon_s=6.0)
    running, link, shown, said, now = RunningAlignment(), LinkWatch(0, 0.0), [], [], 0.0
    for _ in range(150):
        for _ in range(chance.randrange(4)):
            now += chance.uniform(0.2, 0.6)
            said.append(Said(chance.choice(WORDS), now + 1, now + 1.2, None, 0, True))
            text = said[-4].text if len(said) > 3 and chance.random() < 0.8 else "owl"
            shown.append(Token(text, now, link, False, final_at=chance.choice([now, now, None])))
        action = chance.random()
        if action < 0.1 and shown:
            shown[chance.randrange(len(shown))] = Token("cat", now, shown[0].link, False)
            shown.sort(key=lambda token: token.link.number)
        elif action < 0.15:
            link.audio_until, link = now - 2, LinkWatch(link.number + 1, now)
        elif action < 0.2:
            said.append(Said("dog", now - 1, now - 0.5, None, 0, True))
        del shown[: -chance.randint(12, 25)], said[: -chance.randint(15, 25)]
        matches = running(shown, said, settings)
        expected = align(shown, said, settings)
        delays = [sum(abs(shown[a].since - said[b].end) for a, b in m) for m in (matches, expected)]
        assert (len(matches), delays[0]) == (len(expected), pytest.approx(delays[1]))

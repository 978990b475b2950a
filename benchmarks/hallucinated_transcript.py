"""How the time to score an invented transcript grows, when it is made four times as long.

python -m benchmarks.hallucinated_transcript
"""

import random
from functools import partial
from itertools import chain, cycle, islice

from benchmarks.scoring_speed import SENTENCE_WORDS, best_of, misheard, sentences
from captionbench.harness.reference import Prediction, Reference
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.scorers.registry import score_clip
from captionbench.harness.scoring.verdicts import Captioned
from tests.support.logs import final, spoken
from tests.support.logs import score_clip as score_live

SIZES = (75_000, 300_000)


def words_of(count, chance):
    return list(chain.from_iterable(sentences(count // SENTENCE_WORDS + 1, chance)))[:count]


def whole(said, shown):
    """As `score` and --batch have it."""
    clip = Captioned(Reference("a", " ".join(said) + "."), Prediction("a", " ".join(shown)))
    return partial(score_clip, clip, ScoringSettings())


def live(said, shown):
    each = 10 * len(shown) // len(said)
    starts = range(0, len(shown), each)
    captions = {4.0 * n + 4: final(" ".join(shown[a : a + each]), n) for n, a in enumerate(starts)}
    return partial(score_live, spoken(" ".join(said), word_s=0.4), captions)


def cases(size):
    chance = random.Random(3)
    words = words_of(size // 3 + size, chance)
    said, invented = words[: size // 3], words[size // 3 :]
    heard = misheard(said[: size // 6], chance)
    looped = list(islice(cycle(["Thank", "you."]), size - len(heard)))
    yield "for one sentence", whole(said[:15], invented)
    yield "for a third as many words", whole(said, invented)
    yield "right for half of them, and then a loop", whole(said, heard + looped)
    yield "live, for a third as many words", live(said, invented)


def main():
    print(f"processor time for {SIZES[0]:,} and {SIZES[1]:,} words; linear is 4 times, square 16")
    for (what, short), (_, long) in zip(*map(cases, SIZES), strict=True):
        short_s, long_s = (best_of(1, work)[0] for work in (short, long))
        print(f"  {what}: {short_s:.1f} s, {long_s:.1f} s, {long_s / short_s:.1f} times")


if __name__ == "__main__":
    main()

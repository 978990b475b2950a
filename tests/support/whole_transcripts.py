"""An endpoint that repeats all that it has heard, put through the engine's side of a connection."""

from itertools import accumulate
from random import Random
from types import SimpleNamespace

from captionbench.harness.endpoint import Traits
from captionbench.harness.engine.link import Link

_WORDS = [
    a + b + c for a in "bdgklmprv" for b in ("a", "ee", "ou") for c in ("", "sk", "lly", "ch")
]
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def speech(count, marks=True, seed=0):
    """No word comes twice close together, where it would be open which of the two was revised."""
    random, words = Random(seed), []
    while len(words) < count:
        if (word := random.choices(_WORDS, cum_weights=_WEIGHTS)[0]) not in words[-6:]:
            words.append(word)
    return [word + "." * (marks and random.random() < 0.08) for word in words]


def guesses(words, seed=0):
    """After each word: how many are settled, and the last few, of which some are misheard."""
    random = Random(seed)
    for count in range(1, len(words) + 1):
        settled = max(count - 4, 0) if count < len(words) else count
        last = [word if random.random() < 0.8 else f"x{word}" for word in words[settled:count]]
        if random.random() < 0.1 and last:
            last.insert(random.randrange(len(last)), "uh")
        yield settled, last


def new_link(log):
    """Gives the link, and a function that shows it captions at a time."""
    clock = SimpleNamespace(at=0.0)
    clock.now = lambda: clock.at
    link = Link(SimpleNamespace(traits=Traits(secrets=("a-key-to-look-for",))), "s", clock, log)
    link.attach(0.0)

    def show(at, captions):
        clock.at = at
        link.arrived()
        link.show(captions)

    return link, show

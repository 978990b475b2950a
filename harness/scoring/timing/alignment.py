"""The timing alignment: as many words as possible, in order; ties go to delays nearer zero."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.timing.programme import Said
from captionbench.harness.scoring.timing.segment import Token

Matches = list[tuple[int, int]]  # indices into the shown tokens and the said ones, in order

# A pair that is ahead of its word is worth less. Otherwise one doubled word would pair all
# the rest of a short loop with the next lap.
_AHEAD_COST = 0.1


def align(shown: Sequence[Token], said: Sequence[Said], settings: ScoringSettings) -> Matches:
    """Only equal words can pair, so this visits those alone (Hunt and Szymanski, weighted).

    It keeps a staircase: for each reference word at which the best score rises, that score and the
    chain of pairs behind it.
    """
    places: dict[str, list[int]] = {}
    for index in range(len(said) - 1, -1, -1):
        places.setdefault(said[index].text, []).append(index)
    horizon_s, early_s = settings.horizon_s, settings.early_s
    pair_worth = 1000.0 * (len(said) + 1)  # more than any sum of delays
    steps, scores = [-1], [0.0]
    chains: list[Any] = [None]
    # Words that came together and changed nothing will change nothing again: a flood is skipped.
    futile: set[str] = set()
    at = None

    for number, token in enumerate(shown):
        candidates = places.get(token.text)
        if candidates is None:
            continue
        if token.since != at:
            at = token.since
            futile.clear()
        elif token.text in futile:
            continue
        futile.add(token.text)
        link = token.link
        latest_s = horizon_s + link.slack_s
        for index in candidates:
            word = said[index]
            start, end = word.start, word.end
            if at < start - early_s or at - end > latest_s or not link.was_sent(start, end):
                continue
            step = stop = bisect_left(steps, index)
            score = scores[step - 1] + pair_worth - abs(at - end)
            if link.captions_lead and at < start:
                score -= _AHEAD_COST * pair_worth
            chain = (number, index, chains[step - 1])
            if step == len(steps):
                steps.append(index)
                scores.append(score)
                chains.append(chain)
            elif steps[step] != index or scores[step] < score:
                while stop < len(steps) and scores[stop] <= score:
                    stop += 1
                steps[step:stop], scores[step:stop], chains[step:stop] = [index], [score], [chain]
            else:
                continue
            futile.clear()

    pairs = []
    best = chains[-1]
    while best:
        number, index, best = best
        pairs.append((number, index))
    return pairs[::-1]

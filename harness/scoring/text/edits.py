"""The fewest edits that turn the words said into the words shown."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import cast

import kaldialign
from rapidfuzz.distance import Levenshtein

from captionbench.harness.scoring.text import long_texts

# "replace", "delete" or "insert", and the places in the said and the shown words.
Edit = tuple[str, int, int]

# kaldialign fills a table of every pair of words, so a long text is aligned in stretches.
_MOST_PAIRS = 4_000_000
_SAFE_CUT_WORDS = 6
_LONG_WORDS = 5000
# An edit distance costs the square of the length, so past two hours it is taken in stretches.
_WHOLE_WORDS = 20_000
_STRETCH_WORDS = 2000


def word_edits(said: Sequence[str], shown: Sequence[str]) -> list[Edit]:
    """As jiwer counts them."""
    if said == shown:
        return []
    sides: Sequence[Sequence[Hashable]] = said, shown
    if len(said) > _LONG_WORDS:
        # rapidfuzz is several times quicker on symbols below 256: the commonest words get those.
        commonest = Counter([*said, *shown]).most_common()
        ranks = {word: rank for rank, (word, _) in enumerate(commonest)}
        sides = [ranks[word] for word in said], [ranks[word] for word in shown]
    return cast("list[Edit]", long_texts.editops(sides[0], sides[1]).as_list())


def character_errors(
    said: Sequence[str], shown: Sequence[str], edits: Sequence[Edit], space: str
) -> int:
    """A long text is cut only amid right words, and that can never lower the count."""
    if len(said) * len(shown) <= _WHOLE_WORDS**2:
        hint = 6 * len(edits)  # keeps the comparison near the diagonal
        return Levenshtein.distance(space.join(said), space.join(shown), score_hint=hint)
    cuts, run = [(0, 0)], _SAFE_CUT_WORDS
    for _, one, other in edits:
        if (
            one - cuts[-1][0] > _STRETCH_WORDS
            and said[one - run : one] == shown[other - run : other]
        ):
            cuts.append((one - run // 2, other - run // 2))
    return sum(
        long_texts.distance(space.join(said[a:b]), space.join(shown[c:d]))
        for (a, c), (b, d) in pairwise([*cuts, (len(said), len(shown))])
    )


def edits_merging_compounds(said: Sequence[str], shown: Sequence[str]) -> list[Edit]:
    """As the Open ASR Leaderboard counts them: "note book" for "notebook" is free."""
    if not said:
        return []  # It leaves such clips out.
    cuts = [(0, 0), (len(said), len(shown))]
    if len(said) * len(shown) > _MOST_PAIRS:
        blocks = long_texts.editops(said, shown, 64).as_matching_blocks()
        half = _SAFE_CUT_WORDS // 2
        cuts[1:1] = [(run.a + half, run.b + half) for run in blocks if run.size >= _SAFE_CUT_WORDS]
    return [
        (kind, said_start + said_at, shown_start + shown_at)
        for (said_start, shown_start), (said_end, shown_end) in pairwise(cuts)
        for kind, said_at, shown_at in _merging(
            said[said_start:said_end], shown[shown_start:shown_end]
        )
    ]


def _merging(said: Sequence[str], shown: Sequence[str]) -> Iterator[Edit]:
    if len(said) * len(shown) > _MOST_PAIRS:
        yield from word_edits(said, shown)
        return
    said_at = shown_at = 0
    for one, other in kaldialign.align(said, shown, "", merge_compounds=True):
        if one.replace(" ", "") != other.replace(" ", ""):
            yield "replace" if one and other else "delete" if one else "insert", said_at, shown_at
        said_at += len(one.split())
        shown_at += len(other.split())


def longest_dropped(said: Sequence[str], edits: Sequence[Edit]) -> tuple[int, int]:
    """The start and end of the longest passage of deleted words.

    An alignment may as well match a "the" inside a dropped passage as the one beside it, which
    would cut the passage in two. Such halves are slid together again.
    """
    runs: list[tuple[int, int]] = []
    for kind, at, _ in edits:
        if kind == "delete":
            start = runs.pop()[0] if runs and runs[-1][1] == at else at
            runs.append((start, at + 1))
    joined: list[tuple[int, int]] = []
    for start, end in runs:
        while joined:
            earlier_start, earlier_end = joined[-1]
            between = said[earlier_end:start]
            if between == said[end - len(between) : end]:
                start, end = earlier_start, end - len(between)
            elif between == said[earlier_start : earlier_start + len(between)]:
                start = earlier_start + len(between)
            else:
                break
            joined.pop()
        joined.append((start, end))
    return max(joined, key=lambda run: run[1] - run[0], default=(0, 0))

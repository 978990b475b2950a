"""Flicker: the words that one message takes back from the viewer."""

from itertools import chain
from operator import attrgetter

from rapidfuzz.distance import Prefix

from captionbench.harness.scoring.timing.segment import Change
from captionbench.harness.scoring.timing.tokens import plain

_tokens = attrgetter("segment.tokens")


def count_erasure(changes: list[Change]) -> None:
    first, *others = changes
    old = first.segment.texts[first.kept_words :]
    if not others and (first.only_adds or not old):
        return
    new = first.texts[max(first.kept_words, first.late_words) :]
    for change in others:
        old += change.segment.texts
        new += change.texts
    old, new = [*chain(*map(plain, old))], [*chain(*map(plain, new))]
    kept = Prefix.similarity(old, new)
    # A word that only grows, as "fer" into "ferry", takes nothing back.
    while kept < min(len(old), len(new)) and new[kept].startswith(old[kept]):
        kept += 1
    if erased := len(old) - kept:
        last = next(filter(None, map(_tokens, reversed(changes))))
        last[-1].erased += erased

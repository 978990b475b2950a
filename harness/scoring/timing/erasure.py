"""Flicker: the words that one message takes back from the viewer."""

from rapidfuzz.distance import Prefix

from captionbench.harness.scoring.timing.segment import Change
from captionbench.harness.scoring.timing.tokens import plain


def count_erasure(changes: list[Change]) -> None:
    first = changes[0]
    if len(changes) == 1 and first.only_adds:
        return
    old = _parts(first.segment.texts[first.kept_words :])
    new = _parts(first.texts[max(first.kept_words, first.late_words) :])
    tokens = first.segment.tokens
    for change in changes[1:]:
        old += _parts(change.segment.texts)
        new += _parts(change.texts)
        tokens = change.segment.tokens or tokens
    kept = Prefix.similarity(old, new)
    # A word that only grows, as "fer" into "ferry", takes nothing back.
    while kept < len(old) and kept < len(new) and new[kept].startswith(old[kept]):
        kept += 1
    if kept < len(old):
        tokens[-1].erased += len(old) - kept


def _parts(words: list[str]) -> list[str]:
    parts: list[str] = []
    for word in words:
        parts += plain(word)
    return parts

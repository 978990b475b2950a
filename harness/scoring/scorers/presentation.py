"""Case and punctuation, judged on the words that are right, where the reference has any."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import filterfalse
from typing import Any

from captionbench.harness.scoring.scorers.word_map import bare
from captionbench.harness.scoring.text.edits import Edit, word_edits
from captionbench.harness.scoring.text.words import is_unspaced, same_shapes, written_words

Aligned = tuple[list[str], list[str], Sequence[Edit]]  # the words and edits behind WER
Pairs = list[tuple[str, str]]

_SAME_MARK = str.maketrans("。।、،؟؛", "..,,?;")
_FEW_EDITS = 100  # deleting each in turn is quickest, but moves all the words that follow it
_MARKS = ".,?!;:"
_HAS_MARK = re.compile(r"[.,?!;:。।、，？！；：،؟؛…]")
_LAST_MARK = re.compile(rf"([{_MARKS}])[^\w{_MARKS}]*$")
_SPACE_BEFORE_A_MARK = re.compile(rf"\s(?=[{_MARKS}])")


def count_case_and_punctuation(
    reference: str,
    prediction: str,
    counts: dict[Any, int],
    aligned: Aligned,
) -> None:
    is_cased = reference != reference.upper() and reference != reference.lower()
    is_punctuated = reference.endswith(".") or _HAS_MARK.search(reference) is not None
    if not is_cased and not is_punctuated:
        return
    right, unlike = _right_words(reference, prediction, aligned)
    marks = wrong_case = wrong_marks = 0
    for word in filterfalse(str.isalpha, right):
        marks += word[-1] in _MARKS or _look(word)[1] != ""
    for word, shown_word in unlike:
        (letters, mark), (shown_letters, shown_mark) = _look(word), _look(shown_word)
        wrong_case += letters != shown_letters
        if mark != shown_mark:
            wrong_marks += 1
            marks += not mark
    if is_cased:
        counts["cased"], counts["cased_right"] = len(right), len(right) - wrong_case
    if is_punctuated:
        counts["marks"], counts["marks_right"] = marks, marks - wrong_marks


def _right_words(reference: str, prediction: str, aligned: Aligned) -> tuple[list[str], Pairs]:
    """As the reference writes them, and both spellings of those that are shown in another way."""
    # WER's alignment mostly serves, which spares making another.
    said = reference.split()
    if len(said) == len(aligned[0]) and "[" not in reference and not is_unspaced(reference):
        if prediction == reference:
            return said, []
        if len(shown := prediction.split()) == len(aligned[1]):
            unlike = _drop(aligned[2], said, shown)
            if not unlike or all(bare(one) == bare(other) for one, other in unlike):
                return said, unlike
    (said, said_bare), (shown, shown_bare) = _words(reference), _words(prediction)
    return said, _drop(word_edits(said_bare, shown_bare), said, shown)


def _drop(edits: Sequence[Edit], said: list[str], shown: list[str]) -> Pairs:
    """Take the wrong words out of both lists. Gives the pairs that still differ."""
    if len(edits) <= _FEW_EDITS:
        for kind, one, other in reversed(edits):
            if kind != "insert":
                del said[one]
            if kind != "delete":
                del shown[other]
    else:
        for words, side, spared in ((said, 1, "insert"), (shown, 2, "delete")):
            wrong = {edit[side] for edit in edits if edit[0] != spared}
            words[:] = [word for at, word in enumerate(words) if at not in wrong]
    return [] if said == shown else [(a, b) for a, b in zip(said, shown, strict=True) if a != b]


def _words(text: str) -> tuple[list[str], list[str]]:
    """As written, and bare. French sets some marks off by a space."""
    words = written_words(text)
    bare_words = list(map(bare, words))
    if "" in bare_words:
        words = list(filter(bare, written_words(_SPACE_BEFORE_A_MARK.sub("", " ".join(words)))))
        bare_words = list(map(bare, words))
    return words, bare_words


@lru_cache(maxsize=2**16)
def _look(word: str) -> tuple[str, str]:
    """Which of its letters are capitals, and the mark that follows it."""
    word = same_shapes(word).translate(_SAME_MARK)
    mark = _LAST_MARK.search(word[-8:])
    capitals = "".join("A" if letter.isupper() else "a" for letter in word if letter.isalpha())
    return capitals.rstrip("a"), mark[1] if mark else ""

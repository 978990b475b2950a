"""Which column of a table is the reference, and which a recogniser's text."""

import re
from collections.abc import Sequence
from typing import TypeVar

from rapidfuzz.distance import Indel

from captionbench.scenarios.tables import TableRow

Row = TypeVar("Row")

_TRUTH = (
    "reference", "ref", "reference_text", "ref_text", "references", "ground_truth", "groundtruth",
    "truth", "gold", "target", "target_text", "expected",
)  # fmt: skip
# The first that a row has is its text.
TEXT_COLUMNS = (
    "text", "sentence", "transcription", "transcript", "reference", "normalized_text", "raw_text",
    *_TRUTH[1:7],
)  # fmt: skip
REFERENCE_COLUMNS = frozenset({*_TRUTH, "normalized_text", "raw_text", "raw_transcription"})
_SAMPLED_ROWS = 200
_SAMPLED_CHARACTERS = 2_000
_LEAST_LIKENESS = 0.6  # of letters; unrelated sentences share about 0.35


def reference_column(rows: Sequence[TableRow]) -> str | None:
    """In a table of results, `text` or `transcription` may be the recogniser's."""
    usual = next((name for name in TEXT_COLUMNS if rows and name in rows[0].fields), None)
    if usual is None or usual in _TRUTH:
        return None
    for name in filter(rows[0].fields.__contains__, _TRUTH):
        own, texts = sample(rows, name), sample(rows, usual)
        if own != texts and are_of_the_same_speech(own, texts):
            return name
    return None


def sample(rows: Sequence[TableRow], column: str) -> list[str]:
    values = (row.fields.get(column) for row in spread(rows))
    return [letters(value) if isinstance(value, str) else "" for value in values]


def spread(rows: Sequence[Row]) -> Sequence[Row]:
    return rows if len(rows) <= _SAMPLED_ROWS else rows[:: len(rows) // _SAMPLED_ROWS + 1]


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text[:_SAMPLED_CHARACTERS].casefold())


def are_of_the_same_speech(some: Sequence[str], others: Sequence[str]) -> bool:
    pairs = [(one, other) for one, other in zip(some, others, strict=True) if one and other]
    likeness = sum(Indel.normalized_similarity(*pair) for pair in pairs)
    return bool(pairs) and likeness >= _LEAST_LIKENESS * len(pairs)

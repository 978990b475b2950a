"""Which columns of a table hold its predictions. It may hold the references too."""

from collections.abc import Callable, Sequence

from captionbench.harness.errors import InputError
from captionbench.harness.reference import Reference
from captionbench.scenarios.datasets.row_ids import AUDIO_COLUMNS, ID_COLUMNS
from captionbench.scenarios.datasets.text_columns import (
    REFERENCE_COLUMNS,
    are_of_the_same_speech,
    letters,
    sample,
    spread,
)
from captionbench.scenarios.tables import TableRow, column_names

_PREDICTED = (
    "pred_text", "prediction", "hypothesis", "hyp", "pred", "predicted", "predictions",
    "predicted_text", "prediction_text", "hyp_text", "hypothesis_text", "asr_text", "asr_output",
)  # fmt: skip
# These come late: NeMo and the Open ASR Leaderboard keep the reference in "text", beside theirs.
_EITHER = ("text", "transcript", "transcription", "sentence")
PREDICTION_COLUMNS = (*_PREDICTED, *_EITHER)
LABEL_COLUMNS = {
    field: tuple(f"{p}{name}" for p in ("predicted_", "pred_", "") for name in (field, "label"))
    for field in ("keyword", "intent")
}
_NO_TRANSCRIPTS = {
    *(*ID_COLUMNS, *AUDIO_COLUMNS, *REFERENCE_COLUMNS),
    *(name for names in LABEL_COLUMNS.values() for name in names),
}
_OF_REFERENCES: Sequence[str] = ("keyword", "intent", "label", "speaker")
_COPIED_SHARE = 0.9


def text_column(
    rows: Sequence[TableRow],
    references: Sequence[Reference | None],
    note: Callable[[str], None],
) -> str | None:
    """`references` are the rows'. None if the table has no text."""
    names = column_names(rows)
    chosen = next((name for name in PREDICTION_COLUMNS if name in names), None)
    if chosen in _PREDICTED:
        return chosen
    pairs = spread([(row, each) for row, each in zip(rows, references, strict=True) if each])
    known = [TableRow(row.path, row.line, row.fields | {"": each.text}) for row, each in pairs]
    said, own = sample(known, ""), sample(known, chosen or "text")
    rivals = [
        name
        for name in names
        if name not in _NO_TRANSCRIPTS
        and (texts := sample(known, name)) not in (own, said)
        and are_of_the_same_speech(texts, said)
    ]
    if not rivals:
        if chosen and any(said) and own == said and (unread := _unread(rows, references, chosen)):
            note(
                f'Every prediction equals its reference. They were read from the column "{chosen}"'
                f', not from {_quoted(unread)}; if that is wrong, name the right one "prediction".'
            )
        return chosen
    listed = _quoted(rivals)
    if chosen is None:
        raise InputError(f'{rows[0].place}: no "text"; if that is {listed}, rename it to "text"')
    if sum(map(str.__eq__, own, said)) < _COPIED_SHARE * len(said):
        note(f'The predictions were read from the column "{chosen}", not from {listed}.')
        return chosen
    raise InputError(
        f'{rows[0].path}: the column "{chosen}" repeats the references, so the predictions may be '
        f'in {listed}; rename the right one to "prediction"'
    )


def _unread(
    rows: Sequence[TableRow], references: Sequence[Reference | None], chosen: str | None
) -> list[str]:
    """The columns of words that mean nothing to us."""
    known = {chosen, "speaker", "sounds", *_NO_TRANSCRIPTS, *Reference.__struct_fields__}
    known.update(name for each in references[:1] if each for name in each.columns)
    return [
        name
        for name in rows[0].fields
        if name not in known and any(map(str.isalpha, "".join(sample(rows, name))))
    ]


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def copied_labels(
    rows: Sequence[TableRow], references: Sequence[Reference | None], column: str | None
) -> list[str]:
    """The columns that hold the references' labels, in a table that is known to hold references."""
    names = column_names(rows)
    if not (labels := [name for name in _OF_REFERENCES if name in names]):
        return []
    pairs = [(row, each) for row, each in zip(rows, references, strict=True) if each]
    copied = [
        name
        for name in labels
        if (texts := [row.text(name) for row, _ in pairs])
        and any(texts)
        and texts == [getattr(each, "keyword" if name == "label" else name) for _, each in pairs]
    ]
    if not copied:
        return []
    if column is None:
        _check_no_other_labels(rows, references, copied[0])
        return []
    said = [letters(_written(each)) for _, each in pairs]
    has_both_texts = any(
        said == [letters(str(row.fields.get(name) or "")) for row, _ in pairs]
        for name in {*_EITHER, *REFERENCE_COLUMNS} & rows[0].fields.keys() - {column}
    )
    return copied if (has_both_texts if any(said) else column in _PREDICTED) else []


def _check_no_other_labels(
    rows: Sequence[TableRow], references: Sequence[Reference | None], copied: str
) -> None:
    if any(name.startswith("pred") for name in rows[0].fields):
        return
    labels = set(sample(rows, copied)) - {""}
    unread = _unread(rows, references, copied)
    if rivals := [name for name in unread if labels.intersection(sample(rows, name))]:
        raise InputError(
            f'{rows[0].path}: the column "{copied}" repeats the references, so the predictions may '
            f'be in {_quoted(rivals)}; rename the right one to "predicted_{copied}"'
        )


def check_not_own_reference(
    rows: Sequence[TableRow], column: str, references: Sequence[Reference | None]
) -> bool:
    """For a file that is on both sides. True if it has nothing else to be scored against."""
    pairs = zip(rows, references, strict=True)
    if any(ref and letters(row.text(column) or "") != letters(_written(ref)) for row, ref in pairs):
        return False
    for name in sorted(REFERENCE_COLUMNS & rows[0].fields.keys()):
        if sample(rows, name) != sample(rows, column) and column not in _PREDICTED:
            raise InputError(
                f'{rows[0].path}: "{column}" would be read on both sides, though it has "{name}"; '
                'name the columns "reference" and "prediction"'
            )
    return column not in _PREDICTED and not REFERENCE_COLUMNS & rows[0].fields.keys()


def _written(reference: Reference) -> str:
    return reference.markup.written if reference.markup else reference.text

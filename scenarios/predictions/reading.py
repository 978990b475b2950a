"""From a file or a folder to a prediction for each clip."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from captionbench.harness.errors import InputError
from captionbench.harness.reference import Prediction, Reference, Speech
from captionbench.scenarios.datasets import chunks
from captionbench.scenarios.datasets.command_corpora import SLOTS, intent_of
from captionbench.scenarios.datasets.found import Found, files_under
from captionbench.scenarios.datasets.id_lines import is_a_list
from captionbench.scenarios.datasets.row_ids import check_unique, line_id, row_ids, written_audio
from captionbench.scenarios.predictions import columns
from captionbench.scenarios.predictions.clip_names import ClipNames
from captionbench.scenarios.predictions.ctm_files import rows_of_ctm
from captionbench.scenarios.predictions.text_files import rows_of_files, rows_of_lines
from captionbench.scenarios.tables import Column, TableRow, column_names, read_columns, read_rows

_LABELS = (*(name for names in columns.LABEL_COLUMNS.values() for name in names), *SLOTS, "sounds")


@dataclass(frozen=True)
class PairedTexts:
    references: list[Reference]  # less what the predictions cannot be judged on
    predictions: list[Prediction]  # those with ids that no reference has are kept
    notes: list[str]


def read_paired(path: Path, found: Found) -> PairedTexts:
    """A table with a clip a row, a text or CTM file, or a folder of such files.

    Where either side has no ids, they pair by line.
    """
    references = [entry.reference for entry in found.entries]
    names = ClipNames(found.entries)
    notes: list[str] = []
    rows = _rows(path, names, notes.append)
    ids = _ids(path, rows, references, names)
    own = list(map({reference.id: reference for reference in references}.get, ids))
    column = columns.text_column(rows, own, notes.append)

    sources = {source.resolve() for source in found.sources}
    is_both_sides = bool(rows) and all(
        file.resolve() in sources for file, _ in groupby(row.path for row in rows)
    )
    predicts_labels = any(name.startswith("pred") for name in rows[0].fields) if rows else False
    if is_both_sides and (
        columns.check_not_own_reference(rows, column, own) if column else not predicts_labels
    ):
        notes.append("The references were scored against themselves.")
    elif is_both_sides or (copied := columns.copied_labels(rows, own, column)):
        # Its keyword, intent, speaker and sounds are the references'.
        theirs = {*_LABELS, "speaker"} if is_both_sides else {*copied}
        if not is_both_sides and (unread := sorted(theirs - {"speaker", "label"})):
            notes.append(
                f'The column "{unread[0]}" repeats the references, so it is no prediction; '
                f'if it is one, name it "predicted_{unread[0]}".'
            )
        kept = column_names(rows).keys() - theirs
        kept |= {name for name in _LABELS if name.startswith("pred")}
        rows = [
            TableRow(r.path, r.line, {k: r.fields[k] for k in kept & {*r.fields}}) for r in rows
        ]
        unpredicted = {
            field: None
            for field, phrases in (("keyword", found.keywords), ("intent", found.intents))
            if field in theirs
            and not phrases
            and not rows[0].name_of(*columns.LABEL_COLUMNS[field])
        }
        references = [replace(reference, **unpredicted) for reference in references]

    if rows and column is None:
        notes.append("The predictions have only labels, so no text is scored.")
        references = [replace(reference, has_text=False) for reference in references]
    predictions = [
        Prediction(name, _text(row, column), **fields)
        for row, name, fields in zip(rows, ids, read_columns(rows, _COLUMNS), strict=True)
    ]
    return PairedTexts(references, predictions, notes)


def as_heard(references: Sequence[Reference], path: Path) -> list[Reference]:
    """DeafBench files predictions by the speech that was played: runs/MODEL/synthetic/."""
    folder = (path if path.is_dir() else path.parent).resolve()
    if folder.name in get_args(Speech) and folder.parent.parent.name == "runs":
        return [replace(reference, speech=folder.name) for reference in references]
    return list(references)


def _rows(path: Path, names: ClipNames, note: Callable[[str], None]) -> list[TableRow]:
    if path.is_dir():
        if (path / "predictions.jsonl").is_file():
            return _rows(path / "predictions.jsonl", names, note)
        files = [f for f in files_under(path) if not f.name.lower().endswith("_reference.txt")]
        if texts := [file for file in files if file.suffix.lower() == ".txt"]:
            return rows_of_files(texts, path, names)
        if ctms := [file for file in files if file.suffix.lower() == ".ctm"]:
            return rows_of_ctm(ctms, names, note)
        raise InputError(f"{path}: holds no predictions.jsonl, and no .txt, .ctm or caption file")
    if path.suffix.lower() == ".ctm":
        return rows_of_ctm([path], names, note)
    if path.suffix.lower() == ".txt" or is_a_list(path):
        return rows_of_lines(path, names)
    rows = list(read_rows(path, columns.PREDICTION_COLUMNS, _LABELS))
    if chunks.are_chunks(rows) and any(map(names.id_of, sessions := chunks.sessions_of(rows))):
        return [_joined(name, own) for name, own in chunks.in_order(sessions, note).items()]
    return rows


def _joined(session: str, own: Sequence[TableRow]) -> TableRow:
    if (column := _own_column(own[0])) is None:
        raise own[0].without_text("caption")
    texts = [text for row in own if (text := row.text(column))]
    is_reference = column == "text" and len(texts) > 1 and len({*texts}) == 1
    return chunks.as_one(session, own, **{column: texts[0] if is_reference else " ".join(texts)})


def _ids(
    path: Path, rows: Sequence[TableRow], references: Sequence[Reference], names: ClipNames
) -> list[str]:
    ids = [
        name if name in names.ids else _id_of(row, name, names)
        for row, name in zip(rows, row_ids(rows), strict=True)
    ]
    are_strangers = bool(ids) and names.ids.isdisjoint(ids)
    if _are_lines(ids) or (are_strangers and _are_lines([r.id for r in references])):
        if len(ids) != len(references):
            raise InputError(
                f"{path}: {len(ids)} predictions for {len(references)} references; "
                'without an "id" on both sides they pair by line, so the counts must be equal'
            )
        return [reference.id for reference in references]
    check_unique(ids, (row.place for row in rows))
    return ids


def _id_of(row: TableRow, name: str, names: ClipNames) -> str:
    known = names.id_of(name)
    if known is None and (audio := written_audio(row)):
        known = names.id_of_audio(audio)
    return known or name


def _are_lines(ids: Sequence[str]) -> bool:
    return bool(ids) and all(name == line_id(position) for position, name in enumerate(ids, 1))


def _text(row: TableRow, column: str | None) -> str:
    if own := (column if column in row.fields else _own_column(row)):
        return row.text(own) or ""
    if row.fields.keys().isdisjoint(_LABELS):
        raise row.without_text("caption")
    return ""


def _own_column(row: TableRow) -> str | None:
    return next((name for name in columns.PREDICTION_COLUMNS if name in row.fields), None)


def _label(row: TableRow, *names: str) -> str | None:
    """Beside a text, a bare "label" is as likely to be the reference's, or no label at all."""
    has_text = _own_column(row) is not None
    return row.text(*(name for name in names if name != "label" or not has_text))


def _intent(row: TableRow) -> str | None:
    label = _label(row, *columns.LABEL_COLUMNS["intent"])
    is_in_slots = not label and _own_column(row) is None and row.name_of(*SLOTS)
    return intent_of(row) if is_in_slots else label


_COLUMNS = {
    "keyword": Column.of(_label, *columns.LABEL_COLUMNS["keyword"]),
    "intent": Column([*columns.LABEL_COLUMNS["intent"], *SLOTS], _intent),
    "sounds": Column.of(TableRow.texts, "sounds"),
    "speaker": Column.of(TableRow.text, "speaker"),
    "latency_ms": Column.of(TableRow.amount, "latency_ms"),
    "cost_usd": Column.of(TableRow.amount, "cost_usd"),
}

"""Tables with a clip a row: ours, DeafBench, audiofolder, Parquet, NeMo and Common Voice.

They differ in little but the names of their columns, so one reader takes them all.
"""

import hashlib
import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path, PurePath
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from captionbench.harness import limits
from captionbench.harness.errors import HarnessError, InputError, unknown_choice
from captionbench.harness.machine.cache import cache_folder
from captionbench.harness.reference import (
    Lull,
    Reference,
    SoundEvent,
    Speech,
    Stretch,
    Term,
    Word,
    WordBasis,
    WordTimeSource,
)
from captionbench.harness.scoring.scorers.critical import check_critical
from captionbench.scenarios.datasets import chunks
from captionbench.scenarios.datasets.found import Entry
from captionbench.scenarios.datasets.row_ids import AUDIO_COLUMNS, row_ids, written_audio
from captionbench.scenarios.datasets.row_parts import bounds_of, part_columns
from captionbench.scenarios.datasets.supplied_times import with_supplied_words
from captionbench.scenarios.datasets.text_columns import TEXT_COLUMNS, reference_column
from captionbench.scenarios.tables import (
    Column,
    TableRow,
    as_text,
    column_names,
    read_columns,
    read_rows,
)
from captionbench.scenarios.transcripts.writing import spelled_out

_LABEL_COLUMNS = ("keyword", "intent", "label")
_LANGUAGE_COLUMNS = ("language", "locale", "lang")
_ABOUT_THE_TEXT = {"words", "critical", "critical_types", "risk_categories"}  # checked against it
_UNPACKED = "unpacked audio"  # no column has a space in its name
_OUR_FIELDS = {*Reference.__struct_fields__, *AUDIO_COLUMNS, "stressors", "offset", _UNPACKED}
_OUR_FIELDS -= {"markup", "has_text"}  # read from the text, so such a column is the user's
_LANGUAGE_CODE = re.compile(r"([a-z]{2,3})((?:[-_][a-z0-9]{2,8})*)", re.IGNORECASE)


class _WrittenWord(msgspec.Struct):
    start: float
    end: float
    text: str | int | None = None
    word: str | int | None = None  # as Whisper and NeMo name it
    speaker: str | int | None = None
    basis: WordBasis = "measured"


def read_manifests(
    paths: Sequence[Path],
    language: str | None,
    *,
    with_audio: bool,
    with_text: bool = True,
    note: Callable[[str], None] = lambda _note: None,
) -> list[Entry]:
    rows = [
        _without_embedded_audio(row, with_audio) if "audio" in row.fields else row
        for path in paths
        for row in read_rows(path, TEXT_COLUMNS, _LABEL_COLUMNS)
    ]
    columns: Sequence[str] = TEXT_COLUMNS
    if not with_text:
        rows = [_without_text(row) for row in rows]
    elif column := reference_column(rows):
        note(f'the references are read from the column "{column}"')
        columns = [column, *columns]
    if with_text and chunks.are_chunks(rows):
        rows = _as_sessions(rows, columns, with_audio)
    return entries_of(rows, language, columns, note)


def _without_text(row: TableRow) -> TableRow:
    kept = {name: value for name, value in row.fields.items() if name not in _ABOUT_THE_TEXT}
    return replace(row, fields={**kept, "text": ""})


def entries_of(
    rows: Sequence[TableRow],
    language: str | None,
    text_columns: Sequence[str] = TEXT_COLUMNS,
    note: Callable[[str], None] = lambda _note: None,
) -> list[Entry]:
    ids, names = row_ids(rows, note), column_names(rows)
    of_references = {
        "keyword": Column.of(TableRow.text, "keyword"),
        "intent": Column.of(TableRow.text, "intent"),
        "timing_note": Column.of(TableRow.text, "timing_note"),
        "duration_s": Column.of(TableRow.amount, "duration_s"),
        "language": Column(_LANGUAGE_COLUMNS, partial(_language, default=language)),
        "speech": Column(["speech"], lambda row: _choice(row, "speech", Speech)),
        "subset": Column.of(TableRow.text, "subset"),
        "speaker": Column.of(TableRow.text, "speaker", "speaker_id", "client_id"),
        "critical": Column.of(TableRow.texts, "critical"),
        "critical_types": Column.of(_types, "risk_categories", "critical_types"),
        "sounds": Column.of(TableRow.texts, "sounds"),
        "sound_events": Column.of(_sound_events, "sound_events"),
        "terms": Column.of(_terms, "terms", "hebrew_terms"),
        "columns": Column(
            names.keys() - _OUR_FIELDS | {"columns"}, lambda row: _columns(row, text_columns)
        ),
        "stretches": Column.of_shape(tuple[Stretch, ...], "stretches"),
        "lulls": Column.of_shape(tuple[Lull, ...], "lulls"),
    }
    of_entries = {
        "stressors": Column.of_shape(tuple[dict[str, object], ...], "stressors"),
        "span_s": Column(["offset"], _span_s),
        "audio": Column([*AUDIO_COLUMNS, _UNPACKED], _audio),
        **part_columns(names),
    }
    defaults = {"language": language_code(language or "en") or language}
    entries, parts = [], read_columns(rows, of_entries)
    for row, name, fields in zip(rows, ids, read_columns(rows, of_references), strict=True):
        place = row.place
        reference = _reference(row, name, text_columns, {**defaults, **fields})
        check_critical(reference, place)
        if "words" in row.fields and (words := _words(row)):
            source: WordTimeSource = _choice(row, "word_times", WordTimeSource) or "dataset"
            reference = with_supplied_words(reference, words, source, place)
        entries.append(Entry(place, reference, **next(parts)))
    return entries


def _as_sessions(rows: list[TableRow], columns: Sequence[str], with_audio: bool) -> list[TableRow]:
    if not chunks.share_their_text(sessions := chunks.sessions_of(rows), columns):
        return rows
    if with_audio:
        raise InputError(
            f'{rows[0].path}: each row is a chunk with the text of its whole "parent_id", so it '
            "can be scored but not played; give each session one row and one audio file"
        )
    return [
        chunks.as_one(name, own, **{columns[0]: own[0].text(*columns) or ""})
        for name, own in chunks.in_order(sessions, lambda _note: None).items()
    ]


def manifest_line(
    reference: Reference, audio: str | None = None, stressors: Sequence[dict[str, object]] = ()
) -> bytes:
    """A line of references.jsonl that reads back whole. `audio` is relative to the manifest."""
    fields = {"id": reference.id, "audio": audio, **msgspec.to_builtins(spelled_out(reference))}
    fields["stressors"] = stressors or None
    if not fields.pop("has_text", True):
        del fields["text"]
    fields["dataset"] = None  # a dataset is named after where it lies
    written = {name: value for name, value in fields.items() if value is not None}
    return msgspec.json.format(msgspec.json.encode(written), indent=0) + b"\n"


@lru_cache(maxsize=256)
def language_code(written: str) -> str | None:
    """For "EN_us", "en-US". None if it is no code."""
    if not (code := _LANGUAGE_CODE.fullmatch(written.strip())):
        return None
    parts = [part.upper() if len(part) == 2 else part for part in re.split("[-_]", code[2])]
    return code[1].lower() + "-".join(parts)


def _reference(
    row: TableRow, name: str, text_columns: Sequence[str], fields: dict[str, Any]
) -> Reference:
    if column := _text_column(row, text_columns):
        return Reference(name, row.text(column) or "", **fields)
    if not fields.keys() & {"keyword", "intent"}:
        if (label := row.text("label")) is None:
            raise row.without_text("speech")
        fields["keyword"] = label
    return Reference(name, "", has_text=False, **fields)


def _text_column(row: TableRow, text_columns: Sequence[str]) -> str | None:
    for name in text_columns:
        if row.fields.get(name) is not None:
            return name
    return None


def _language(row: TableRow, default: str | None) -> str:
    written = row.text(*_LANGUAGE_COLUMNS) or default or "en"
    if (code := language_code(written) or default) is None:
        raise InputError(
            f'{row.place}: language "{written[:40]}" is not a code such as en or pt-BR; '
            "correct it, or give --language"
        )
    return code


def _choice(row: TableRow, name: str, literal: object) -> Any:
    given = (row.text(name) or "").lower()
    if given and given not in get_args(literal):
        raise InputError(f"{row.place}: {unknown_choice(name, given, get_args(literal))}")
    return given or None


def _types(row: TableRow, *names: str) -> dict[str, str]:
    # Parquet gives every row every key, with null where it does not apply.
    return {
        value.strip(): kind.strip().upper()
        for name in names
        for value, kind in (row.value(dict[str, str | None], name) or {}).items()
        if kind
    }


def _terms(row: TableRow, *names: str) -> tuple[Term, ...]:
    terms = row.value(list[Term | str], *names) or []
    return tuple(Term(term) if isinstance(term, str) else term for term in terms)


def _sound_events(row: TableRow, name: str) -> tuple[SoundEvent, ...]:
    events = row.value(tuple[SoundEvent, ...], name) or ()
    for event in events:
        if not 0 <= event.start <= event.end <= limits.CLIP_HOURS * 3600:
            raise InputError(
                f"{row.place}: {event.label} starts at {event.start:g} and ends at {event.end:g}; "
                "give seconds from the start of this clip"
            )
    return events


def _words(row: TableRow) -> list[Word]:
    words = []
    for word in row.value(list[_WrittenWord], "words") or []:
        if word.text is None and word.word is None:
            raise InputError(f'{row.place}: each of "words" needs "text", "start" and "end"')
        text = as_text(word.word if word.text is None else word.text) or ""
        words.append(Word(text, word.start, word.end, as_text(word.speaker) or None, word.basis))
    return words


def _columns(row: TableRow, text_columns: Sequence[str]) -> dict[str, str]:
    columns, text_column = {}, _text_column(row, text_columns)
    for name, value in row.fields.items():
        if name not in _OUR_FIELDS and name != text_column:
            items = [as_text(item) for item in (value if isinstance(value, list) else [value])]
            if text := ", ".join(filter(None, items)):
                columns[name] = text
    return columns | (row.value(dict[str, str], "columns") or {})


def _span_s(row: TableRow) -> tuple[float, float] | None:
    if not row.name_of("duration", "duration_s") and bounds_of(row):
        return None
    if (offset_s := row.value(float, "offset")) is None:
        return None
    duration_s = row.value(float, "duration", "duration_s")
    if duration_s is None and offset_s == 0:
        return None
    if duration_s is None or not (0 <= offset_s < offset_s + duration_s < math.inf):
        raise InputError(f'{row.place}: "offset" needs a "duration" above 0, both in seconds')
    return offset_s, offset_s + duration_s


def _audio(row: TableRow) -> Path | None:
    if isinstance(unpacked := row.fields.get(_UNPACKED), Path):
        return unpacked
    written = written_audio(row)
    return row.path.parent / written if written else None


def _without_embedded_audio(row: TableRow, keep: bool) -> TableRow:
    """Parquet holds the audio itself. It goes to the cache, so that it need not stay in memory."""
    audio = row.fields["audio"]
    embedded = audio if isinstance(audio, dict) else {"bytes": audio}
    if not isinstance(data := embedded.get("bytes"), bytes):
        return row
    unpacked = _unpack(data, written_audio(row) or Path()) if keep else None
    return replace(row, fields=row.fields | {"audio": embedded.get("path"), _UNPACKED: unpacked})


def _unpack(data: bytes, written: PurePath) -> Path:
    suffix = re.sub(r"[^.\w]", "", written.suffix)[:6]
    path = cache_folder("audio") / f"{hashlib.sha256(data).hexdigest()}{suffix}"
    try:
        if not path.is_file() or path.stat().st_size != len(data):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    except OSError as error:
        raise HarnessError(
            f"{path.parent}: cannot unpack audio ({error.strerror}); "
            "set CAPTIONBENCH_CACHE to a folder with room"
        ) from error
    return path

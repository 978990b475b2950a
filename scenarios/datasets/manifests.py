"""Tables with a clip a row: ours, DeafBench, audiofolder, Parquet, NeMo and Common Voice.

They differ in little but the names of their columns, so one reader takes them all.
"""

import dataclasses
import hashlib
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any, get_args

import msgspec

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
from captionbench.scenarios.datasets.row_parts import bounds_of, channel_of, track_of
from captionbench.scenarios.datasets.supplied_times import with_supplied_words
from captionbench.scenarios.datasets.text_columns import TEXT_COLUMNS, reference_column
from captionbench.scenarios.tables import TableRow, as_text, read_rows
from captionbench.scenarios.transcripts.writing import spelled_out

_LABEL_COLUMNS = ("keyword", "intent", "label")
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
        _without_embedded_audio(row, with_audio)
        for path in paths
        for row in read_rows(path, TEXT_COLUMNS, _LABEL_COLUMNS)
    ]
    columns: Sequence[str] = TEXT_COLUMNS
    if not with_text:
        rows = [dataclasses.replace(row, fields={**row.fields, "text": ""}) for row in rows]
    elif column := reference_column(rows):
        note(f'the references are read from the column "{column}"')
        columns = [column, *columns]
    if with_text and chunks.are_chunks(rows):
        rows = _as_sessions(rows, columns, with_audio)
    ids = row_ids(rows, note)
    return [_entry(row, name, language, columns) for row, name in zip(rows, ids, strict=True)]


def entries_of(rows: Sequence[TableRow], language: str | None) -> list[Entry]:
    ids = row_ids(rows)
    return [_entry(row, name, language, TEXT_COLUMNS) for row, name in zip(rows, ids, strict=True)]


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


def _entry(row: TableRow, name: str, language: str | None, columns: Sequence[str]) -> Entry:
    text_column = next((c for c in columns if row.fields.get(c) is not None), "")
    keyword, intent = row.text("keyword"), row.text("intent")
    if not text_column and not (keyword or intent):
        keyword = row.text("label")
    if not (text_column or keyword or intent):
        raise row.without_text("speech")
    reference = Reference(
        id=name,
        text=row.text(text_column or "text") or "",
        timing_note=row.text("timing_note"),
        duration_s=row.amount("duration_s"),
        language=_language(row, language),
        speech=_choice(row, "speech", Speech) or "human",
        subset=row.text("subset"),
        speaker=row.text("speaker", "speaker_id", "client_id"),
        critical=row.texts("critical"),
        critical_types=_types(row, "risk_categories") | _types(row, "critical_types"),
        sounds=row.texts("sounds"),
        sound_events=_sound_events(row),
        terms=_terms(row),
        keyword=keyword,
        intent=intent,
        has_text=bool(text_column),
        columns=_columns(row, text_column),
        stretches=row.value(tuple[Stretch, ...], "stretches") or (),
        lulls=row.value(tuple[Lull, ...], "lulls") or (),
    )
    check_critical(reference, row.place)
    if words := _words(row):
        source: WordTimeSource = _choice(row, "word_times", WordTimeSource) or "dataset"
        reference = with_supplied_words(reference, words, source, row.place)
    stressors = row.value(tuple[dict[str, object], ...], "stressors") or ()
    bounds = bounds_of(row)
    span_s = None if bounds and not row.name_of("duration", "duration_s") else _span_s(row)
    return Entry(
        row.place, reference, _audio(row), span_s, stressors, bounds, track_of(row), channel_of(row)
    )


def _language(row: TableRow, default: str | None) -> str:
    written = row.text("language", "locale", "lang") or default or "en"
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
    return given


def _types(row: TableRow, name: str) -> dict[str, str]:
    # Parquet gives every row every key, with null where it does not apply.
    types = row.value(dict[str, str | None], name) or {}
    return {value.strip(): kind.strip().upper() for value, kind in types.items() if kind}


def _terms(row: TableRow) -> tuple[Term, ...]:
    terms = row.value(list[Term | str], "terms", "hebrew_terms") or []
    return tuple(Term(term) if isinstance(term, str) else term for term in terms)


def _sound_events(row: TableRow) -> tuple[SoundEvent, ...]:
    events = row.value(tuple[SoundEvent, ...], "sound_events") or ()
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


def _columns(row: TableRow, text_column: str) -> dict[str, str]:
    columns = {}
    for name, value in row.fields.items():
        if name not in _OUR_FIELDS and name != text_column:
            items = [as_text(item) for item in (value if isinstance(value, list) else [value])]
            if text := ", ".join(filter(None, items)):
                columns[name] = text
    return columns | (row.value(dict[str, str], "columns") or {})


def _span_s(row: TableRow) -> tuple[float, float] | None:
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
    audio = row.fields.get("audio")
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

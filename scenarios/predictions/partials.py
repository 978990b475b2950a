"""Partials and finals as a user's own client logged them, each with the time at which it came."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from captionbench.harness import limits
from captionbench.harness.captions import Caption
from captionbench.harness.errors import InputError
from captionbench.harness.plain_text import counted
from captionbench.harness.scoring.text.words import basic_words
from captionbench.scenarios.datasets.found import Found
from captionbench.scenarios.datasets.row_ids import written_audio
from captionbench.scenarios.predictions.clip_names import ClipNames
from captionbench.scenarios.predictions.columns import PREDICTION_COLUMNS
from captionbench.scenarios.tables import TABLE_SUFFIXES, TableRow, read_rows

_CLIP = ("id", "clip", "clip_id", "utt_id", "utterance_id", "audio_id")
_AT = ("at", "at_s", "at_ms")
_SEGMENT = ("segment", "segment_id")
_FINAL = ("final", "is_final")
_YES, _NO = ("true", "1", "yes", "final"), ("false", "0", "no", "partial", "interim", "")
_UNIX_S = 1e9  # 2001
FROM_THE_START = 'give "at" in seconds from the start of each clip'


class LoggedMessage(NamedTuple):
    at: float  # into its clip
    captions: tuple[Caption, ...]


def holds_partials(path: Path) -> bool:
    """A table of whole predictions may have a time too, but it has one row for each clip."""
    if not path.is_file() or path.suffix.lower() not in TABLE_SUFFIXES:
        return False
    try:
        rows = read_rows(path, PREDICTION_COLUMNS)
        first = next(rows, None)
    except InputError:
        return False  # whoever reads it as predictions says what is wrong
    if first is None:
        return False
    is_timed, has_final = (bool(first.fields.keys() & {*names}) for names in (_AT, _FINAL))
    if is_timed and has_final:
        return True
    if not (is_timed or has_final) or first.name_of("start", "start_time", "offset"):
        return False
    ids = [row.text(*_CLIP) or written_audio(row) for row in (first, *rows)]
    return len(set(ids)) < len(ids) and (None not in ids or bool(first.name_of(*_SEGMENT)))


def read_partials(
    path: Path, found: Found, note: Callable[[str], None]
) -> dict[str, list[LoggedMessage]]:
    """By clip, in the file's order. A clip that no reference has keeps the name that it has."""
    names = ClipNames(found.entries)
    by_clip: defaultdict[str, list[tuple[float, TableRow]]] = defaultdict(list)
    for row in read_rows(path, PREDICTION_COLUMNS):
        by_clip[_clip_of(row, names)].append((_seconds(row), row))
    rows = [row for own in by_clip.values() for _, row in own]
    if not any(row.fields.keys() & {*_SEGMENT, *_FINAL} for row in rows):
        raise InputError(
            f'{path}: has several timed rows for a clip, but no "segment" or "final" to tell a '
            "partial that replaces the last from one that follows it; add them"
        )
    if not any(row.name_of(*_FINAL) for row in rows):
        note(f'No row of {path.name} has "final", so no word has a final delay.')
    if early := sum(b < a for own in by_clip.values() for (a, _), (b, _) in pairwise(own)):
        note(
            f'In {path.name}, "at" goes back at {counted(early, "row")}, so the rows were put in '
            "order of time. If a clip was played twice, keep the rows of one playing."
        )
    messages = {
        clip: list(_messages(sorted(own, key=lambda each: each[0])))
        for clip, own in by_clip.items()
    }
    if reused := sum(map(_reused_segments, messages.values())):
        note(
            f"In {path.name}, a final was replaced by other words {counted(reused, 'time')}, so "
            'its own count as dropped. If those were new utterances, give each its own "segment".'
        )
    return messages


def _clip_of(row: TableRow, names: ClipNames) -> str:
    if name := row.text(*_CLIP):
        return names.id_of(name) or name
    if audio := written_audio(row):
        return names.id_of_audio(audio) or audio.stem
    if len(names.ids) > 1:
        raise InputError(f'{row.place}: no "id"; with several clips, each row must name its own')
    return next(iter(names.ids))


def _seconds(row: TableRow) -> float:
    name = row.name_of(*_AT)
    if name is None:
        raise InputError(f'{row.place}: no "at"; {FROM_THE_START}')
    try:
        at = float(row.text(name) or "") / (1000 if name == "at_ms" else 1)
    except ValueError:
        at = math.nan
    if math.isnan(at):
        raise InputError(f'{row.place}: "{name}" is not a number such as 1.25; {FROM_THE_START}')
    if at >= _UNIX_S:
        raise InputError(
            f'{row.place}: "{name}" looks like a Unix time; subtract the time at which the '
            "clip began to play"
        )
    if at < 0:
        raise InputError(f'{row.place}: "{name}" is negative; {FROM_THE_START}')
    return at


def _messages(rows: Sequence[tuple[float, TableRow]]) -> Iterator[LoggedMessage]:
    """Rows with one time reach the viewer together."""
    numbers = _segment_numbers([row for _, row in rows])
    captions = ((at, _caption(row, n)) for (at, row), n in zip(rows, numbers, strict=True))
    for at, together in groupby(captions, key=lambda each: each[0]):
        yield LoggedMessage(at, tuple(caption for _, caption in together))


def _segment_numbers(rows: Sequence[TableRow]) -> list[int]:
    """Numbers give the order on the screen. Names stand in the order in which they first came."""
    names = [row.text(*_SEGMENT) for row in rows]
    if not any(names):
        finals = [_is(row, *_FINAL) for row in rows]
        return list(accumulate(finals[:-1], initial=0))
    if None in names:
        raise InputError(
            f'{rows[names.index(None)].place}: no "segment", though other rows have one'
        )
    in_order = list(dict.fromkeys(map(str, names)))
    with suppress(ValueError):
        in_order = sorted(in_order, key=float)
    places = {name: place for place, name in enumerate(in_order)}
    return [places[str(name)] for name in names]


def _caption(row: TableRow, segment: int) -> Caption:
    column = next((name for name in PREDICTION_COLUMNS if row.fields.get(name) is not None), None)
    if column is None:
        raise row.without_text("caption")
    text = row.text(column) or ""
    if len(text) > limits.SEGMENT_WORDS and len(text.split()) > limits.SEGMENT_WORDS:
        raise InputError(
            f"{row.place}: over the limit of {limits.SEGMENT_WORDS:,} words in one segment"
        )
    return Caption(
        segment,
        text,
        _is(row, *_FINAL),
        speaker=row.text("speaker"),
        end_of_turn=_is(row, "end_of_turn"),
    )


def _is(row: TableRow, *names: str) -> bool:
    written = (row.text(*names) or "").lower()
    if written not in (*_YES, *_NO):
        raise InputError(f'{row.place}: "{row.name_of(*names)}" must be true or false')
    return written in _YES


def _reused_segments(messages: Sequence[LoggedMessage]) -> int:
    """A final may be corrected. One that loses most of its words was more likely replaced."""
    finals: dict[int, list[str]] = {}
    count = 0
    for caption in (caption for message in messages for caption in message.captions):
        words, before = basic_words(caption.text), finals.pop(caption.segment, [])
        count += bool(before) and 2 * len({*before} & {*words}) < len({*before})
        if caption.final:
            finals[caption.segment] = words
    return count

"""The ids of a table's rows, by one rule for references and predictions."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath

from captionbench.harness.errors import InputError
from captionbench.scenarios.datasets.found import composed
from captionbench.scenarios.datasets.row_parts import bounds_of, channel_of, track_of
from captionbench.scenarios.tables import TableRow, column_names

ID_COLUMNS = ("id", "clip_id", "utt_id", "utterance_id", "segment_id", "audio_id")
AUDIO_COLUMNS = (
    "audio", "audio_filepath", "file_name", "audio_path", "audio_file", "path", "filename", "file",
    "wav", "wav_filename",
)  # fmt: skip


def line_id(position: int) -> str:
    """The id of a row that has neither an id nor audio, and so pairs by its position."""
    return f"line-{position}"


def written_audio(row: TableRow) -> PurePosixPath | None:
    for name in filter(row.fields.__contains__, AUDIO_COLUMNS):
        value = row.fields[name]
        written = value.get("path") if isinstance(value, dict) else value
        if isinstance(written, str) and written.strip():
            path = PurePosixPath(written.strip().replace("\\", "/"))
            if not path.name or "\0" in written:
                raise InputError(f'{row.place}: "{name}" is not the path of a file')
            return path
    return None


def row_ids(
    rows: Sequence[TableRow], note: Callable[[str], None] = lambda _note: None
) -> list[str]:
    """The row's own id; else its audio's stem, or path where stems repeat; else its position."""
    has_audio = not column_names(rows).keys().isdisjoint(AUDIO_COLUMNS)
    paths = list(map(written_audio, rows)) if has_audio else [None] * len(rows)
    given = [row.text(*ID_COLUMNS) for row in rows]
    if all(paths) and all(given) and len({*given}) < len({*paths}) == len(rows):
        # As in FLEURS, whose id numbers the sentence that several people read.
        note('"id" repeats, so each clip is named after its audio file')
        given = [None] * len(rows)
    if all(given):
        return list(map(composed, filter(None, given)))
    files_with_stem = Counter(path.stem for path in set(paths) if path)
    uses = Counter(
        (path, row.value(float, "offset"))
        for row, path in zip(rows, paths, strict=True)
        if path and not row.name_of(*ID_COLUMNS)
    )
    needed = '"id"' if any(given) else '"audio"' if any(paths) else None
    ids = []
    for position, (row, path, name) in enumerate(zip(rows, paths, given, strict=True), 1):
        if path and not name:
            stem = path.stem if files_with_stem[path.stem] == 1 else str(path.parent / path.stem)
            offset_s = row.value(float, "offset")
            name = f"{stem}@{offset_s:.10g}" if offset_s else stem
            if uses[path, offset_s] > 1:
                name += _part(row)
        if needed and not name:
            raise InputError(f"{row.place}: no {needed}, though other lines have one; add it")
        ids.append(composed(name or line_id(position)))
    return ids


def _part(row: TableRow) -> str:
    """What tells apart the rows of one file: "@2.5#1" starts at 2.5 s, on channel 1."""
    bounds = bounds_of(row)
    start = f"@{bounds.start_s:.10g}" if bounds and bounds.start_s else ""
    return start + "".join(f"#{n}" for n in (track_of(row), channel_of(row)) if n is not None)


def check_unique(ids: Sequence[str], places: Iterable[str]) -> None:
    if len({*ids}) == len(ids):
        return
    first_at: dict[str, str] = {}
    for name, place in zip(ids, places, strict=True):
        if name in first_at:
            file, _, line = first_at[name].rpartition(":")
            where = f"on line {line}" if place.startswith(f"{file}:") else f"by {first_at[name]}"
            raise InputError(
                f'{place}: id "{name}" is already used {where}; give each clip its own id'
            )
        first_at[name] = place

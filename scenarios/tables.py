"""Rows of named fields, from JSON Lines, CSV, TSV or Parquet."""

import csv
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, repeat
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import msgspec

from captionbench.harness import limits
from captionbench.harness.errors import InputError, needs_extra
from captionbench.harness.machine.text_files import read_lines

Shape = TypeVar("Shape")

TABLE_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
_SEPARATORS = "\t,;|"
_TITLE_LINES = 20
_MISSING = ("nan", "na", "n/a", "#n/a", "null", "none")
_LARGEST_AMOUNT = 1e9


class TableRow(msgspec.Struct, frozen=True, gc=False):
    """Fields by their `column_name`. Where several names are asked for, the first present wins."""

    path: Path
    line: int
    fields: dict[str, Any]

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    def name_of(self, *names: str) -> str | None:
        for name in names:
            if name in self.fields and self.fields[name] not in (None, ""):
                return name
        return None

    def text(self, *names: str) -> str | None:
        for name in names:
            if (value := self.fields.get(name)) is None or value == "":
                continue
            if (text := value.strip() if isinstance(value, str) else as_text(value)) is None:
                raise InputError(f'{self.place}: "{name}" must be text, not a list or an object')
            return text or None
        return None

    def value(self, shape: type[Shape], *names: str) -> Shape | None:
        if (name := self.name_of(*names)) is None:
            return None
        try:
            return msgspec.convert(_unpacked(self.fields[name]), shape, strict=False)
        except msgspec.ValidationError as error:
            hint = "; write a plain number such as 1640.5" if "`float`" in str(error) else ""
            cause = str(error).replace("`$", f"`{name}")
            raise InputError(f'{self.place}: "{name}" cannot be read: {cause}{hint}') from error

    def amount(self, name: str) -> float | None:
        """A length or a price. NaN is how pandas and R write a missing one."""
        if self.name_of(name) is None or str(self.fields[name]).strip().lower() in _MISSING:
            return None
        amount = self.value(float, name) or 0.0
        if not 0 <= amount <= _LARGEST_AMOUNT:
            raise InputError(
                f'{self.place}: "{name}" must be 0 or more, and at most {_LARGEST_AMOUNT:g}, '
                f"not {amount:g}"
            )
        return amount

    def texts(self, name: str) -> tuple[str, ...]:
        """A list of texts. A lone text is a list of one."""
        if name not in self.fields:
            return ()
        given = _unpacked(self.fields[name])
        items = [as_text(item) for item in (given if isinstance(given, list) else [given])]
        if None in items:
            raise InputError(f'{self.place}: "{name}" must be a list of texts')
        return tuple(filter(None, items))

    def without_text(self, of_what: str) -> InputError:
        found = ", ".join(list(self.fields)[:12]) or "no fields"
        cause = '"text" is null' if "text" in self.fields else f'no "text" (found {found})'
        return InputError(f'{self.place}: {cause}; write "" for no {of_what}')


class Column(NamedTuple):
    """One that most tables lack. `read` gives None for a row that has no value in it."""

    names: Collection[str]
    read: Callable[[TableRow], object]

    @classmethod
    def of(cls, read: Callable[..., object], *names: str) -> Self:
        """For a reader that is given the names, as the methods of `TableRow` are."""
        return cls(names, lambda row: read(row, *names))

    @classmethod
    def of_shape(cls, shape: type, name: str) -> Self:
        return cls([name], lambda row: row.value(shape, name))


def read_columns(
    rows: Sequence[TableRow], columns: Mapping[str, Column]
) -> Iterator[Mapping[str, Any]]:
    """Each row's values, under the keys of `columns`. What the table lacks costs a row nothing."""
    names = column_names(rows).keys()
    readers = [(key, each.read) for key, each in columns.items() if names & each.names]
    if not readers:
        return repeat({}, len(rows))
    return (
        {key: value for key, read in readers if (value := read(row)) is not None} for row in rows
    )


def column_names(rows: Iterable[TableRow]) -> dict[str, None]:
    """Of all the rows, in the order in which they first come."""
    return dict.fromkeys(chain.from_iterable([row.fields for row in rows]))


@lru_cache(maxsize=1024)
def column_name(written: str) -> str:
    """One name for "File Name" and "file_name"."""
    return re.sub(r"[\s-]+", "_", written.strip().lower())


def as_text(value: object) -> str | None:
    """A single value as text, with 7 and 7.0 alike. None for a list or an object."""
    match value:
        case str():
            return value.strip()
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if math.isnan(value):
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case list() | dict() | bytes():
            return None
    return str(value)


def read_rows(
    path: Path, text_columns: Collection[str], labels: Collection[str] = ()
) -> Iterator[TableRow]:
    """Every row that is not empty.

    The header of a CSV file is known by one of `text_columns`, or else by one of `labels`.
    """
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        records = _parquet_records(path)
    elif suffix in (".csv", ".tsv"):
        records = _delimited_records(path, text_columns, labels)
    else:
        records = _json_records(path)
    as_ours: set[str] = set()  # names that need no respelling
    for line, record in records:
        if not isinstance(record, dict):
            raise InputError(f'{path}:{line}: expected an object, such as {{"id": …, "text": …}}')
        if not as_ours.issuperset(record):
            own = {name: value for name, value in record.items() if name == column_name(name)}
            as_ours.update(own)
            # Of two names that differ only in spelling, the one spelt as ours wins.
            record = {column_name(name): value for name, value in record.items()} | own
        yield TableRow(path, line, record)


def _unpacked(value: Any) -> Any:
    """A cell of a spreadsheet holds a list or an object as JSON."""
    if isinstance(value, str) and re.match(r'\s*(\{|\[\s*["{\]])', value):
        try:
            return msgspec.json.decode(value)
        except (msgspec.DecodeError, RecursionError):
            return value
    return value


def _json_records(path: Path) -> Iterator[tuple[int, object]]:
    lines = read_lines(path)
    first = next(filter(None, map(str.strip, lines)), "")
    if first.startswith("[") or first == "{":
        whole = _decoded(path, 1, "\n".join(lines))
        yield from enumerate(whole if isinstance(whole, list) else [whole], 1)
        return
    for number, line in enumerate(map(str.strip, lines), 1):
        if line:
            yield number, _decoded(path, number, line)


def _decoded(path: Path, line: int, text: str) -> object:
    try:
        value = msgspec.json.decode(text)
    except RecursionError as error:
        raise _too_deep(path, line) from error
    except msgspec.DecodeError as error:
        cause = str(error).removeprefix("JSON is malformed: ")
        way_out = "write one object a line, in straight double quotes"
        if at := re.search(r"\(byte (\d+)\)", cause):
            line += text.encode().count(b"\n", 0, int(at[1]))
            # Python's json module writes these for a missing number.
            if text.encode().startswith((b"NaN", b"Infinity"), int(at[1])):
                way_out = "write null for NaN or Infinity"
        raise InputError(f"{path}:{line}: not valid JSON: {cause}; {way_out}") from error
    if ("[" in text or text.rfind("{") > 0) and _is_too_deep(text, value):
        raise _too_deep(path, line)
    return value


def _too_deep(path: Path, line: int) -> InputError:
    return InputError(f"{path}:{line}: nested deeper than the limit of {limits.NESTING} levels")


def _is_too_deep(text: str, value: object) -> bool:
    return text.count("[") + text.count("{") > limits.NESTING and _depth(value) > limits.NESTING


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, list | dict)]:
        level = [
            inner for item in level for inner in (item.values() if isinstance(item, dict) else item)
        ]
        depth += 1
    return depth


def _delimited_records(
    path: Path, text_columns: Collection[str], labels: Collection[str]
) -> Iterator[tuple[int, object]]:
    lines = read_lines(path)
    csv.field_size_limit(limits.LINE_BYTES)
    found = _header(path, lines, text_columns) or _header(path, lines, labels)
    if found is None:
        wanted = "text" if "text" in text_columns else min(text_columns, default="text")
        raise InputError(f'{path}: found no header row with a "{wanted}" column; add one')
    header_line, separator, header = found
    needed = max((n for n, name in enumerate(header, 1) if name in text_columns), default=1)
    for line, cells in _cells(path, lines, header_line, separator):
        if not any(cell.strip() for cell in cells) or list(map(column_name, cells)) == header:
            continue
        if len(cells) < needed or any(cell.strip() for cell in cells[len(header) :]):
            raise InputError(
                f"{path}:{line}: {len(cells)} cells under a header of {len(header)}; "
                f"put a text that holds {separator!r} or a line break in double quotes"
            )
        yield line, {name: cell for name, cell in zip(header, cells, strict=False) if name}


def _header(
    path: Path, lines: Sequence[str], text_columns: Collection[str]
) -> tuple[int, str, list[str]] | None:
    """The header's line, separator and names. Lines above it are a title."""
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        separator = max(_SEPARATORS, key=line.count)
        names = [column_name(cell.strip(' "')) for cell in line.split(separator)]
        if any(name in text_columns for name in names):
            if len(set(filter(None, names))) < len(list(filter(None, names))):
                raise InputError(f"{path}:{number}: two columns have one name; rename one")
            return number, separator, names
    return None


def _cells(
    path: Path, lines: Sequence[str], skipped: int, separator: str
) -> Iterable[tuple[int, list[str]]]:
    tabs = lines[skipped - 1].count("\t")
    if separator == "\t" and all(line.count("\t") == tabs for line in lines[skipped:] if line):
        # Common Voice has quoted cells in some releases, and bare, unpaired quotes in others.
        for number, line in enumerate(lines[skipped:], skipped + 1):
            yield number, [_unquoted(cell) for cell in line.split("\t")]
        return
    body = (line.rstrip(" ") + "\n" for line in lines[skipped:])
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    start = skipped + 1
    try:
        for cells in reader:
            yield start, cells
            start = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}:{start}: a quoted cell is not closed properly") from error


def _unquoted(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    inner = cell[1:-1]
    return inner.replace('""', '"') if is_quoted and '"' not in inner.replace('""', "") else cell


def _parquet_records(path: Path) -> Iterator[tuple[int, object]]:
    with needs_extra("parquet", f"reading {path}"):
        import pyarrow.parquet
    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            batches = file.iter_batches(batch_size=16, use_threads=False)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path}: cannot be read as Parquet ({cause})") from error

"""The append-only log: JSON Lines, in numbered parts, one series per worker.

A part is closed once the next exists. Only closed parts are compressed, so a crash can tear at
most the last line of the last part, and that line is ignored. Any other damage is refused. To show
a cut at a line's end, each later part opens with the number of lines in the one before.
"""

import gzip
import os
import shutil
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from heapq import merge
from io import BufferedReader
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO, Self

import msgspec

from captionbench.harness.errors import HarnessError, InputError
from captionbench.harness.limits import LINE_BYTES
from captionbench.harness.machine.durable import make_durable
from captionbench.harness.run.records import Invalidated, Record

# Series of the log. Each further worker has one too, under its number.
OWN_WORKER = "0"  # what the run's own process plays
HARNESS = "harness"  # a failure of ours
FINDER = "finder"  # the findings of a run with no transcript
PART_BYTES = 16 * 2**20
_PACKED = 10  # times smaller, roughly
_RESERVE_BYTES = 256 * 2**10

_decoder: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)


class _PartBegan(msgspec.Struct, tag="part_began", tag_field="type"):
    """About the files, and so no record. Older logs lack it."""

    lines_before: int


_PART_BEGAN = b'{"type":"part_began"'


def _part_path(folder: Path, worker: str, number: int) -> Path:
    return folder / f"{worker}-{number:06}.jsonl"


def _compressed(part: Path) -> Path:
    return part.with_suffix(".jsonl.gz")


def _exists(part: Path) -> bool:
    """In this order, since the plain part goes only once the compressed one is there."""
    return part.exists() or _compressed(part).exists()


class LogBuffer:
    """Encodes records as they happen, so the pacing process keeps no objects for them."""

    def __init__(self) -> None:
        self._encode = msgspec.json.Encoder().encode
        self._lines = bytearray()

    def append(self, record: Record) -> None:
        self._lines += self._encode(record) + b"\n"

    def take(self) -> bytes:
        lines = bytes(self._lines)
        self._lines.clear()
        return lines


class LogWriter:
    def __init__(self, folder: Path, worker: str, part_bytes: int = PART_BYTES) -> None:
        self._folder = folder
        self._worker = worker
        self._part_bytes = part_bytes
        self._part = 0
        self._written = self._lines = 0
        self._broken = False

    def write(self, lines: bytes) -> None:
        """Append whole lines. After one failure nothing more is written, to leave no gap."""
        if self._broken or not lines:
            return
        opening = b""
        if self._written >= self._part_bytes:
            opening = msgspec.json.encode(_PartBegan(self._lines)) + b"\n"
            self._part += 1
            self._written, self._lines = 0, 1
        self._written += len(lines)
        self._lines += lines.count(b"\n")
        path = _part_path(self._folder, self._worker, self._part)
        try:
            with path.open("ab") as file:
                file.write(opening + lines)
        except OSError as error:
            self._broken = True
            raise HarnessError(
                f"the log could not be written ({error.strerror}); what was logged is scored"
            ) from error


class Reserve:
    """Disk space held back, so that a run that fills the disk can still say so in its log."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / "reserve"

    def __enter__(self) -> Self:
        with suppress(OSError):
            self._path.write_bytes(os.urandom(_RESERVE_BYTES))
        return self

    def __exit__(self, *_error: object) -> None:
        self._path.unlink(missing_ok=True)

    def log_failure(self, reason: str) -> None:
        self._path.unlink(missing_ok=True)
        LogWriter(self._folder, HARNESS).write(msgspec.json.encode(Invalidated(0, reason)) + b"\n")


def series_sizes(folder: Path) -> dict[str, int]:
    """Each series of a log, with about how many bytes of records it holds."""
    sizes: Counter[str] = Counter()
    for path in sorted(folder.glob("[!.]*-*.jsonl*")):
        is_packed = path.suffix == ".gz"
        sizes[path.name.rpartition("-")[0]] += path.stat().st_size * (_PACKED if is_packed else 1)
    return sizes


class LogReader:
    """Reads a folder of logs, finished or still growing: every series, or `only` those."""

    def __init__(self, folder: Path, only: Collection[str] | None = None) -> None:
        self._folder = folder
        self._only = only
        self._workers: dict[str, _WorkerLog] = {}

    def new_records(self) -> Iterator[Record]:
        """Every whole record that has not been given before."""
        series = [log.new_records() for log in self._begun()]
        # Captions wait in memory for their findings, so those must not be read last.
        yield from (
            merge(*series, key=attrgetter("at")) if FINDER in self._workers else chain(*series)
        )

    def compress_closed_parts(self) -> None:
        """One process at a time may do so. Others may read meanwhile."""
        for log in self._begun():
            log.compress_closed_parts()

    def discard_read_parts(self) -> None:
        """Of a copy of the log, which only this reader needs."""
        for name, log in self._workers.items():
            for part in self._folder.glob(f"{name}-*.jsonl"):
                if part < _part_path(self._folder, name, log.part):
                    part.unlink()

    def _begun(self) -> Iterable["_WorkerLog"]:
        names = self._only
        if names is None:
            # Hidden files are not ours: macOS adds "._" twins to archives and foreign disks.
            first_parts = sorted(self._folder.glob("[!.]*-000000.jsonl*"))
            names = [part.name.rpartition("-")[0] for part in first_parts]
        for name in names:
            if name not in self._workers and _exists(_part_path(self._folder, name, 0)):
                self._workers[name] = _WorkerLog(self._folder, name)
        return self._workers.values()

    def check_nothing_is_missing(self) -> None:
        """After reading to the end, refuse a log with parts beyond a gap."""
        for path in sorted(self._folder.glob("[!.]*.jsonl*")):
            worker, _, rest = path.name.rpartition("-")
            number = rest.partition(".")[0]
            log = self._workers.get(worker)
            is_read = number.isdigit() and (self._only is None or worker in self._only)
            if is_read and (log is None or int(number) > log.part):
                missing = _part_path(self._folder, worker, log.part + 1 if log else 0)
                raise InputError(f"{missing}: this part of the log is missing; restore it")


class _WorkerLog:
    def __init__(self, folder: Path, worker: str) -> None:
        self._folder = folder
        self._worker = worker
        self._offset = 0
        self._line_number = self._lines_before = 0
        self.part = 0
        self._compressed_parts = 0

    def new_records(self) -> Iterator[Record]:
        while True:
            # Asked before reading, since the writer may move on meanwhile.
            closed = self._is_closed(self.part)
            yield from self._read(_part_path(self._folder, self._worker, self.part), closed)
            if not closed:
                return
            self.part += 1
            self._lines_before = self._line_number
            self._offset = self._line_number = 0

    def compress_closed_parts(self) -> None:
        while self._is_closed(self._compressed_parts):
            _compress(_part_path(self._folder, self._worker, self._compressed_parts))
            self._compressed_parts += 1

    def _is_closed(self, part: int) -> bool:
        return _exists(_part_path(self._folder, self._worker, part + 1))

    def _read(self, path: Path, closed: bool) -> Iterator[Record]:
        try:
            try:
                file: BinaryIO = path.open("rb")
            except FileNotFoundError:
                # Its own `readline` is written in Python.
                file = BufferedReader(gzip.open(path := _compressed(path)))  # noqa: SIM115
            with file:
                file.seek(self._offset)
                while (line := file.readline(LINE_BYTES)).endswith(b"\n"):
                    self._offset += len(line)
                    self._line_number += 1
                    if self._line_number == 1 and line.startswith(_PART_BEGAN):
                        self._check_part_before(msgspec.json.decode(line, type=_PartBegan))
                    elif not line.isspace():
                        yield _decoder.decode(line)
                if len(line) == LINE_BYTES:
                    raise InputError(f"{path}:{self._line_number + 1}: the line is too long")
                if closed and (line or not self._offset):
                    state = "ends in the middle of a line" if line else "is empty"
                    raise InputError(f"{path}: this part of the log {state}; restore it")
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"{path}:{self._line_number}: damaged record ({error})") from error
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{path}: cannot be read ({error})") from error

    def _check_part_before(self, began: _PartBegan) -> None:
        if began.lines_before != self._lines_before:
            path = _part_path(self._folder, self._worker, self.part - 1)
            raise InputError(
                f"{path if path.exists() else _compressed(path)}: this part of the log has "
                f"{self._lines_before:,} of its {began.lines_before:,} lines; restore it"
            )


def compress_log(folder: Path) -> None:
    """Its last parts too, once nothing writes there."""
    for part in folder.glob("[!.]*.jsonl"):
        _compress(part)


def _compress(part: Path) -> None:
    unfinished = part.with_suffix(".tmp")
    try:
        with part.open("rb") as plain, gzip.open(unfinished, "wb", compresslevel=4) as packed:
            shutil.copyfileobj(plain, packed)
        make_durable(unfinished)
        unfinished.replace(_compressed(part))
        make_durable(part.parent)
        part.unlink()
    except OSError:
        # No room to compress is no reason to stop: the plain part still holds everything.
        unfinished.unlink(missing_ok=True)

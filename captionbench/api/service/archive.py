"""A service's --out: its run folders, which of their files are ours, and the disk budget."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path

import msgspec
from msgspec.structs import replace

from captionbench.harness.machine.durable import write_durably
from captionbench.harness.run.folder import RunFolder, to_json
from captionbench.sinks.audit.checksums import CHECKSUMS_FILE

_LEDGER = "service.json"
_OF_THE_SUMMARY = ("run.json", "summary.json", "metrics.prom", CHECKSUMS_FILE, "log-dropped.txt")
# Reports come on top of these, and the ledger lists them.
_OF_THE_LOG = (
    *(
        "log/*-[0-9][0-9][0-9][0-9][0-9][0-9].jsonl",
        "log/*-[0-9][0-9][0-9][0-9][0-9][0-9].jsonl.gz",
    ),
    *("log/*-[0-9][0-9][0-9][0-9][0-9][0-9].tmp", "log/reserve", "played.jsonl"),
    *("predictions/*/*/predictions.jsonl", "audio/*.opus", "audio/moments.json"),
    *("subtitles/*/*/srt/*.srt", "subtitles/*/*/vtt/*.vtt"),
)
_DROPPED = "The service's --disk-budget dropped this run's log. summary.json keeps its figures.\n"


class Ledger(msgspec.Struct, frozen=True):
    """service.json. A folder that was renamed, or copied to another name, is the user's."""

    folder: str
    closed: bool = False
    reports: tuple[str, ...] = ()
    # Known once it is closed, so that keeping to the budget need not measure every old file.
    log_bytes: int = 0
    summary_bytes: int = 0


@dataclass
class Day:
    """One run folder of a service. A restart begins another on the same day."""

    folder: RunFolder
    ledger: Ledger

    def sizes(self) -> tuple[int, int]:
        """Of all that goes with the log, and of what stays with the summary."""
        if self.ledger.closed:
            return self.ledger.log_bytes, self.ledger.summary_bytes
        return size_of(self._log_files()), size_of(self._summary_files())

    def close(self, reports: Iterable[Path] = ()) -> None:
        names = tuple(path.relative_to(self.folder.path).as_posix() for path in reports)
        self.ledger = replace(self.ledger, reports=names)
        log_bytes, summary_bytes = self.sizes()
        self.save(closed=True, log_bytes=log_bytes, summary_bytes=summary_bytes)

    def save(self, **changes: object) -> None:
        self.ledger = replace(self.ledger, **changes)
        write_durably(self.folder.path / _LEDGER, to_json(self.ledger))

    def drop_log(self) -> None:
        """The notice comes first, so that half a log is never scored as a whole one."""
        self.folder.dropped_file.touch()  # which needs no room, on a disk that may be full
        self._delete(self._log_files())
        self.folder.dropped_file.write_text(_DROPPED, encoding="utf-8")
        self.save(reports=(), log_bytes=0, summary_bytes=size_of(self._summary_files()))

    def drop(self) -> None:
        self._delete([*self._log_files(), *self._summary_files()])

    def _log_files(self) -> list[Path]:
        root = self.folder.path
        named = (root / name for name in self.ledger.reports)
        return self._inside(chain(named, *map(root.glob, _OF_THE_LOG)))

    def _summary_files(self) -> list[Path]:
        return self._inside(self.folder.path / name for name in (*_OF_THE_SUMMARY, _LEDGER))

    def _inside(self, paths: Iterable[Path]) -> list[Path]:
        """What a link leads to is not ours."""
        root = self.folder.path.resolve()
        return [path for path in paths if path.resolve().is_relative_to(root) and path.is_file()]

    def _delete(self, files: list[Path]) -> None:
        root = self.folder.path
        for file in files:
            file.unlink(missing_ok=True)
        parents = {each for file in files for each in file.parents if each.is_relative_to(root)}
        for folder in sorted({*parents, self.folder.log, root}, reverse=True):
            with suppress(OSError):  # it holds something that is not ours
                folder.rmdir()


def size_of(files: Iterable[Path]) -> int:
    total = 0
    for file in files:
        with suppress(FileNotFoundError):  # a part of the log that has just been compressed
            total += file.stat().st_size
    return total


def begin_day(out: Path, at: float) -> RunFolder:
    stamp = datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%d_%H-%M-%S")
    names = chain([stamp], (f"{stamp}_{number}" for number in count(2)))
    name = next(name for name in names if not (out / name).exists())
    folder = RunFolder.create(out / name)
    Day(folder, Ledger(name)).save()
    return folder


def days_in(out: Path) -> Iterator[Day]:
    """The oldest first."""
    for path in sorted(out.glob(f"*/{_LEDGER}")):
        with suppress(OSError, msgspec.DecodeError, UnicodeError, RecursionError):
            ledger = msgspec.json.decode(path.read_bytes(), type=Ledger)
            if ledger.folder == path.parent.name and not path.parent.is_symlink():
                yield Day(RunFolder(path.parent), ledger)


def keep_within(out: Path, budget_bytes: int, in_use: Collection[RunFolder] = ()) -> list[str]:
    """Drops the oldest logs, and only then the oldest summaries. Says what it dropped."""
    days = list(days_in(out))
    sizes = {day.folder: day.sizes() for day in days}
    closed = [day for day in days if day.ledger.closed and day.folder not in in_use]
    excess, said = sum(map(sum, sizes.values())) - budget_bytes, []
    for day in closed:
        if excess > 0 and day.ledger.log_bytes:
            day.drop_log()
            excess -= sum(sizes[day.folder]) - sum(day.sizes())
            said.append(f"Dropped the log of {day.folder.path}, to keep within --disk-budget")
    # A log that cannot be dropped yet will go soon, and must not take the summaries with it.
    over_their_share = sum(day.ledger.summary_bytes for day in closed) - budget_bytes // 2
    excess = min(excess, over_their_share)
    for day in closed:
        if excess > 0:
            excess -= day.ledger.summary_bytes
            day.drop()
            said.append(f"Dropped {day.folder.path}, to keep within --disk-budget")
    return said

"""Where everything lies in a run folder."""

import hashlib
import re
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec

from captionbench.harness.errors import InputError
from captionbench.harness.reference import Reference
from captionbench.harness.run.info import FORMAT, RunInfo
from captionbench.harness.run.kept_sound import KeptSound
from captionbench.harness.run.log import LogReader
from captionbench.harness.run.records import Record


class PlayedClip(msgspec.Struct, frozen=True):
    """A line of played.jsonl: a reference as it was played under one condition."""

    condition: str
    reference: Reference
    audio_sha256: str = ""  # of the 16-bit samples, at the clip's own rate


class _Versioned(msgspec.Struct):
    format: int


def file_name(text: str) -> str:
    """A name that every file system takes. Different texts give different names."""
    safe = re.sub(r"[^a-z0-9_-]+", "_", text.lower())[:60]
    return safe if safe == text else f"{safe}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def stand_in_stem(clip_id: str) -> str:
    """For the caption file of a clip whose id cannot be a file's name."""
    return file_name(f"{clip_id}.")


def to_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def create(cls, path: Path) -> Self:
        folder = cls(path)
        folder.check_unused()
        try:
            folder.log.mkdir(parents=True)
        except OSError as error:
            raise InputError(f"{path}: cannot create the run folder ({error.strerror})") from error
        return folder

    def check_unused(self) -> None:
        if self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
            raise InputError(f"{self.path}: already exists, and is kept; choose another --out")

    def discard_if_unplayed(self) -> None:
        """So that the same --out can be given again after a run that could not start."""
        if self.log.is_dir() and not any(self.log.iterdir()):
            shutil.rmtree(self.path, ignore_errors=True)

    @property
    def info_file(self) -> Path:
        return self.path / "run.json"

    @property
    def played_file(self) -> Path:
        return self.path / "played.jsonl"

    @property
    def summary_file(self) -> Path:
        return self.path / "summary.json"

    @property
    def metrics_file(self) -> Path:
        return self.path / "metrics.prom"

    @property
    def log(self) -> Path:
        return self.path / "log"

    @property
    def dropped_file(self) -> Path:
        """There if a service has dropped the log, and all else but the summary."""
        return self.path / "log-dropped.txt"

    def audio_file(self, clip: PlayedClip) -> Path:
        """Absent under --no-audio, and past the run's first 30 minutes of distinct audio."""
        return self.path / "audio" / f"{file_name(clip.audio_sha256[:16])}.opus"

    @property
    def moments_file(self) -> Path:
        return self.path / "audio" / "moments.json"

    def read_kept_sound(self) -> list[KeptSound]:
        """Of the worst moments of watched channels. Other runs have none."""
        if not self.moments_file.is_file():
            return []
        try:
            kept = msgspec.json.decode(self.moments_file.read_bytes(), type=list[KeptSound])
        except (OSError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"{self.moments_file}: cannot be read ({error})") from error
        return [each for each in kept if (self.path / each.file).is_file()]

    def predictions_file(self, endpoint: str, condition: str) -> Path:
        folder = self.path / "predictions" / file_name(endpoint) / file_name(condition)
        return folder / "predictions.jsonl"

    def read_info(self) -> RunInfo:
        if not self.info_file.is_file():
            raise InputError(f"{self.path}: not a run folder, since it has no run.json")
        try:
            text = self.info_file.read_bytes()
            found = msgspec.json.decode(text, type=_Versioned).format
            if found > FORMAT:
                raise InputError(
                    f"{self.info_file}: format {found} is newer than this captionbench, "
                    f"which reads up to format {FORMAT}; upgrade it"
                )
            return msgspec.json.decode(text, type=RunInfo)
        except (OSError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"{self.info_file}: cannot be read ({error})") from error

    def check_has_log(self) -> None:
        if self.dropped_file.exists():
            raise InputError(
                f"{self.path}: its log was dropped to keep within --disk-budget, so it cannot be "
                f"scored or checked again; its figures are in {self.summary_file.name}"
            )

    def read_played(self) -> list[PlayedClip]:
        self.check_has_log()
        try:
            return msgspec.json.Decoder(PlayedClip).decode_lines(self.played_file.read_bytes())
        except (OSError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"{self.played_file}: cannot be read ({error})") from error

    def read_references(self) -> dict[tuple[str, str], Reference]:
        """By condition and clip id."""
        return {(clip.condition, clip.reference.id): clip.reference for clip in self.read_played()}

    def records(self, only: Collection[str] | None = None) -> Iterator[Record]:
        """Of every series of the log, or `only` of those."""
        reader = LogReader(self.log, only)
        yield from reader.new_records()
        reader.check_nothing_is_missing()

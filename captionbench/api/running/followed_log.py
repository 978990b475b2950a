"""A fold that follows a growing log on disk, so it sees just what `score` will see."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

import msgspec

from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.log import LogReader
from captionbench.harness.run.records import Record
from captionbench.harness.scoring.fold import Fold
from captionbench.harness.scoring.verdicts import ClipVerdict

POLL_S = 0.5  # records cost less in long batches
_BATCH_RECORDS = 5_000
_SNAPSHOT_S = (1.0, 3.0)
_SNAPSHOT_CPU_SHARE = 0.01


@dataclass(frozen=True)
class LiveSinks:
    show: bool = False
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = None


class FirstPlayings:
    """Each clip's first prediction, so that `score REFERENCES PREDICTIONS` reads it back."""

    def __init__(self) -> None:
        self._lines: dict[tuple[str, str], dict[str, bytes]] = {}

    def add(self, clip: ClipVerdict) -> None:
        lines = self._lines.setdefault((clip.endpoint, clip.condition), {})
        prediction = clip.captioned.prediction
        if prediction.id not in lines:
            lines[prediction.id] = msgspec.json.encode(prediction) + b"\n"

    def merge(self, other: "FirstPlayings") -> None:
        for pair, lines in other._lines.items():
            for clip, line in lines.items():
                self._lines.setdefault(pair, {}).setdefault(clip, line)

    def write(self, folder: RunFolder) -> None:
        for (endpoint, condition), lines in self._lines.items():
            path = folder.predictions_file(endpoint, condition)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"".join(lines.values()))


class FollowedLog:
    """Of the log's `series`. With no transcript it follows them all, since they go together."""

    def __init__(self, folder: RunFolder, series: Collection[str]) -> None:
        self.info = info = folder.read_info()
        self.reader = LogReader(folder.log, None if info.no_transcript else series)
        self.playings = FirstPlayings()
        is_watch = any(each.route == "watched" for each in info.endpoints)  # its clips never end
        self.fold = Fold(info, folder.read_references(), None if is_watch else self.playings.add)

    def batches(self, show: Callable[[Record], None] | None) -> Iterator[Record]:
        """Gives the last record of each, so that the sinks move even while there is a backlog."""
        records = self.reader.new_records()
        while True:
            record = None
            for record in islice(records, _BATCH_RECORDS):
                self.fold.feed(record)
                if show:
                    show(record)
            if record is None:
                return
            yield record


class Snapshots:
    """One looks at every stream, so with many streams they are taken less often."""

    def __init__(self) -> None:
        self._due_at = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    @contextmanager
    def taking(self) -> Iterator[None]:
        began_s = time.thread_time()
        yield
        wait_s = (time.thread_time() - began_s) / _SNAPSHOT_CPU_SHARE
        self._due_at = time.monotonic() + min(max(wait_s, _SNAPSHOT_S[0]), _SNAPSHOT_S[1])

"""A soak may hold years of stream time. Its reports go through a bounded part word by word."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from captionbench.harness.run.info import RunInfo
from captionbench.harness.run.records import Record, StreamEnded, StreamOpened

DETAILED_HOURS = 24


class LaneSample:
    """Keeps the first lanes of each endpoint, as many as fit the hours, and at least one."""

    def __init__(self, info: RunInfo) -> None:
        self._most_s = DETAILED_HOURS * 3600
        # Under --jobs each lane has other clips, so only lanes that repeat each other may go.
        repeats = info.soak or info.options.get("streams", 1) > 1
        lane_s = (info.planned_s or self._most_s) * len(info.endpoints)
        self._lanes_each = max(self._most_s // lane_s, 1) if repeats else float("inf")
        self._thinned = False
        self._keeps_all = info.no_transcript  # findings may stand anywhere in the log

    @property
    def notes(self) -> list[str]:
        return [
            "The figures are of the whole run. The replay, worst moments, delay chart, transcripts "
            f"and CSV files are of its first streams only, about {DETAILED_HOURS} hours of them; "
            "`captionbench report --every-stream` goes through all."
        ] * self._thinned

    def of(self, records: Iterable[Record]) -> Iterator[Record]:
        if self._keeps_all:
            yield from records
            return
        lane_ends: defaultdict[tuple[str, str], dict[tuple[str, int], float]] = defaultdict(dict)
        kept: dict[str, float] = {}  # open streams, with the time at which each is cut off
        for record in records:
            if isinstance(record, StreamOpened):
                lanes, lane = (
                    lane_ends[record.endpoint, record.condition],
                    (record.worker, record.lane),
                )
                if len(lanes) < self._lanes_each:
                    lanes.setdefault(lane, record.at + self._most_s)
                if record.at < lanes.get(lane, record.at):
                    kept[record.stream] = lanes[lane]
            stream = getattr(record, "stream", None)
            if stream is None:
                yield record
            elif stream not in kept:
                self._thinned |= isinstance(record, StreamOpened)
            elif record.at > kept[stream]:
                self._thinned = True
                yield StreamEnded(kept.pop(stream), stream, "stopped")
            else:
                yield record
                if isinstance(record, StreamEnded):
                    del kept[stream]

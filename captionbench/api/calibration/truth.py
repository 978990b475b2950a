"""What the planted endpoint really did, on the run's clock. Nothing here comes from scoring."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from captionbench.harness.errors import HarnessError
from captionbench.harness.run.records import (
    CaptionsShown,
    Connected,
    Record,
    StreamOpened,
    WorkerStarted,
)
from captionbench.streamers.server.planted.endpoint import Sent

WordKey = tuple[str, str, int]  # stream, clip, index


@dataclass(frozen=True, slots=True)
class TrueWord:
    """A word that was shown right. Its three parts of delay add up to when it was really sent."""

    end_s: float
    planted_s: float
    frame_wait_s: float
    audio_late_s: float  # from when that frame was due until the caption left

    @property
    def delay_s(self) -> float:
        return self.planted_s + self.frame_wait_s + self.audio_late_s


@dataclass
class Truth:
    """Of one endpoint, with one connection a stream."""

    words: dict[WordKey, TrueWord] = field(default_factory=dict)
    final_s: dict[WordKey, float] = field(default_factory=dict)  # of every word, right or wrong
    erased_words: int = 0


def stream_starts(records: Iterable[Record]) -> dict[str, dict[int, tuple[str, float]]]:
    """By endpoint and the number that it signed with: the stream, and its t0 on `perf_counter`."""
    clocks: dict[str, float] = {}
    unsigned: dict[str, StreamOpened] = {}
    audio_from: dict[str, float] = {}
    starts: dict[str, dict[int, tuple[str, float]]] = defaultdict(dict)
    for record in records:
        if isinstance(record, WorkerStarted):
            clocks[record.worker] = record.clock or 0.0
        elif isinstance(record, StreamOpened):
            unsigned[record.stream] = record
        elif isinstance(record, Connected):
            audio_from[record.stream] = record.audio_from
        elif isinstance(record, CaptionsShown) and record.stream in unsigned:
            for word in [word for caption in record.captions for word in caption.words][:1]:
                opened = unsigned.pop(record.stream)
                t0 = clocks[opened.worker] + audio_from[record.stream]
                starts[opened.endpoint][int(word.speaker or 0)] = record.stream, t0
    return starts


def read_truth(record: Iterable[Sent], starts: dict[int, tuple[str, float]]) -> Truth:
    truth = Truth()
    for sent in record:
        if sent.connection not in starts:
            raise HarnessError("the planted endpoint captioned a stream that the log does not show")
        stream, t0 = starts[sent.connection]
        truth.erased_words += sent.erased
        if word := sent.right:
            truth.words[stream, word.clip, word.index] = TrueWord(
                word.end_s,
                planted_s=sent.due_s - word.end_s,
                frame_wait_s=sent.heard_s - sent.due_s,
                audio_late_s=sent.at - t0 - sent.heard_s,
            )
        for word in sent.finalised:
            truth.final_s[stream, word.clip, word.index] = sent.at - t0 - word.end_s
    return truth

"""Dividing a channel's one endless log among a service's run folders.

The channel plays on, and only its records are dealt out. Sound and captions go by which side of the
seam they came on, and a found word goes with its caption. Words are found a while after they were
shown, so for some time both logs are written.
"""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from captionbench.harness.findings import Misfit, Span
from captionbench.harness.run import records
from captionbench.harness.run.log import LogBuffer
from captionbench.harness.run.records import Examined, Record
from captionbench.harness.scoring.display.leftover import Leftover
from captionbench.harness.scoring.found.waiting import EARLY_S, HORIZON_S

Output = Callable[[bytes], None]
Stretch = TypeVar("Stretch", Span, Misfit)

_LONGEST_SENTENCE_S = 30.0
_LONGEST_WAIT_S = 240.0
_decoder: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)


@dataclass
class _DayLog:
    """It has what came from `since` until `until`. `origin` is 0 on its own clock."""

    output: Output
    origin: float = 0.0
    since: float = -math.inf
    until: float = math.inf
    buffer: LogBuffer = field(default_factory=LogBuffer)

    def add(self, record: Record) -> None:
        times = {
            name: self._own(getattr(record, name))
            for name in ("at", "start", "end", "audio_from", "audio_until")
            if hasattr(record, name)
        }
        self.buffer.append(replace(record, **times))

    def add_its_part(self, piece: Examined, floor: float) -> None:
        """Of gaps and misfits, which are told of late, it takes all from `floor` on."""
        words = tuple(
            replace(
                w, start=self._own(w.start), end=self._own(w.end), shown_at=self._own(w.shown_at)
            )
            for w in piece.words
            if self.since <= w.shown_at < self.until
        )
        end = min(piece.end, self.until)
        part = replace(
            piece,
            at=min(piece.at, self.until),
            start=min(max(piece.start, self.since), end),
            end=end,
            words=words,
            speech=self._parts(piece.speech, self.since),
            gaps=self._parts(piece.gaps, floor),
            misfits=self._parts(piece.misfits, floor),
        )
        self.add(part)

    def flush(self) -> None:
        self.output(self.buffer.take())

    def _parts(self, spans: tuple[Stretch, ...], floor: float) -> tuple[Stretch, ...]:
        return tuple(
            replace(span, start=self._own(start), end=self._own(end))
            for span in spans
            if (start := max(span.start, floor)) < (end := min(span.end, self.until))
        )

    def _own(self, at: float) -> float:
        return round(at - self.origin, 6)


class Seam:
    """A channel's output. `move_on` may be called from another thread."""

    def __init__(self, output: Output) -> None:
        self.is_settled = threading.Event()  # no earlier log waits for anything
        self.is_settled.set()
        self._log = _DayLog(output)
        self._last: _DayLog | None = None
        self._ending: list[Record] = []
        self._next: tuple[Output, Callable[[float], None] | None] | None = None
        self._asked_at: float | None = None
        self._opened: records.StreamOpened | None = None
        self._state: records.Connected | records.Failure | None = None
        self._leftover = Leftover()
        self._in_a_sentence = self._has_ended = False
        self._lock = threading.Lock()

    def move_on(self, output: Output, moved: Callable[[float], None] | None = None) -> None:
        """`moved` is told where the new log's clock begins."""
        with self._lock:
            if not self._has_ended:
                self.is_settled.clear()
                self._next = output, moved

    def write(self, lines: bytes) -> None:
        with self._lock:
            for record in _decoder.decode_lines(lines):
                self._take(record)
            for log in filter(None, [self._last, self._log]):
                log.flush()

    def _take(self, record: Record) -> None:
        match record:
            case Examined():
                self._deal(record)
                return
            case records.StreamOpened():
                self._opened = record
            case records.Connected() | records.Failure():
                self._state = record
            case records.RowsShown():
                record = replace(record, rows=self._leftover.without(record.rows))
            case records.CaptionsShown() if record.captions:
                self._in_a_sentence = not record.captions[-1].final
            case records.Tick() if self._next:
                self._cut_between_sentences(record.at)
            case records.Tick() if self._last and record.at > self._last.until + _LONGEST_WAIT_S:
                self._end_last()
            case records.WorkerEnded():
                self._has_ended = True
                self._end_last()
        self._log.add(record)

    def _deal(self, piece: Examined) -> None:
        if self._last is None:
            self._log.add_its_part(piece, self._log.origin)
            return
        self._last.add_its_part(piece, self._last.origin)
        self._log.add_its_part(piece, self._log.since)
        if piece.end >= self._last.until + EARLY_S:
            self._end_last()

    def _cut_between_sentences(self, now: float) -> None:
        """A text feed restates a sentence until it is final, and the new log would count it too."""
        assert self._next and self._opened
        self._asked_at = self._asked_at or now
        if self._in_a_sentence and now < self._asked_at + _LONGEST_SENTENCE_S:
            return
        (output, moved), self._next, self._asked_at = self._next, None, None
        opened, state, stream = self._opened, self._state, self._opened.stream
        at = now + 0.000_001  # captions that came on the second have been logged
        origin = now - HORIZON_S  # room for words that were said before the seam, and shown after
        self._last, self._log = self._log, _DayLog(output, origin, since=at)
        self._last.until = at
        self._leftover.mark()

        self._log.add(records.WorkerStarted(origin, opened.worker))
        self._log.add(replace(opened, at=origin))
        self._ending = [
            records.StreamEnded(at, stream, "finished"),
            records.WorkerEnded(at, opened.worker, "finished"),
        ]
        if isinstance(state, records.Connected):
            self._log.add(replace(state, at=origin, audio_from=origin))
            # Its last captions may have come ahead of their sound.
            self._ending.insert(0, records.Disconnected(at, stream, at + EARLY_S))
        elif state:
            self._log.add(replace(state, at=now))
        if moved:
            moved(origin)

    def _end_last(self) -> None:
        if self._last:
            for record in self._ending:
                self._last.add(record)
            self._last.flush()
        self._last = None
        self.is_settled.set()

"""One channel's log: its sound and captions go in, and records come out in order of time."""

import math
from collections import deque
from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace

from captionbench.api.watching.second_recogniser import Sampler
from captionbench.api.watching.worst_moments import WorstMoments
from captionbench.harness.audio import Samples
from captionbench.harness.captions import Note
from captionbench.harness.errors import FailureKind
from captionbench.harness.plain_text import one_line
from captionbench.harness.run import records
from captionbench.harness.run.info import CLEAN
from captionbench.harness.run.log import LogBuffer
from captionbench.harness.run.records import Record
from captionbench.scenarios.finding import SAMPLE_RATE, WordFinder

Shown = records.CaptionsShown | records.RowsShown

_PIECE_SAMPLES = SAMPLE_RATE // 4  # so that the finder never hears far past the clock
_MOST_REASONS = 20
_JUST_S = 1e-6


class Channel:
    """A worker with one stream, on the stream's own clock. What is given waits for `pass_to`."""

    def __init__(
        self,
        label: str,
        worker: str,
        finder: WordFinder,
        output: Callable[[bytes], None],
        moments: WorstMoments | None = None,
        sampler: Sampler | None = None,
    ) -> None:
        self.label = label
        self.now = 0.0
        self.is_up = False
        self._worker = worker
        self._finder = finder
        self._output = output
        self._sampler = sampler
        self._followers: list[WordFinder | WorstMoments | Sampler]
        self._followers = [each for each in (finder, moments, sampler) if each is not None]
        self._buffer = LogBuffer()
        self._sound: deque[tuple[float, Samples]] = deque()
        self._shown: deque[Shown] = deque()
        self._reasons: deque[str] = deque(maxlen=_MOST_REASONS)  # of this outage
        self._stepped_out: deque[float] = deque(maxlen=_MOST_REASONS)
        self._log(records.WorkerStarted(0.0, worker))
        self._log(records.StreamOpened(0.0, label, worker, label, CLEAN))

    def hear(self, start: float, samples: Samples) -> None:
        for first in range(0, len(samples), _PIECE_SAMPLES):
            piece = samples[first : first + _PIECE_SAMPLES]
            self._sound.append((start + first / SAMPLE_RATE, piece))

    def show(self, shown: Shown) -> None:
        """What comes too late for its time is shown now."""
        self._shown.append(shown)

    def pass_to(self, at: float) -> None:
        """All the sound and captions before `at` have been given."""
        while (second := math.floor(self.now) + 1.0) <= at:
            self._play_until(second)
            for record in self._finder.advance(second):
                self._log(record)
            self._log_opinions(wait=False)
            self._log(records.Tick(second, self._worker))
            self._flush()
        self._play_until(round(at, 6))

    def show_after_sound(self, shown: Shown) -> None:
        """The sound is over for good, so the time that passes is not examined."""
        self.show(shown)
        self._play_until(round(shown.at, 6) + _JUST_S)

    def come_up(self, connect_s: float) -> None:
        self.is_up = True
        self._reasons.clear()
        self._log(records.Connected(self.now, self.label, round(connect_s, 6), self.now))
        self._flush()

    def go_down(self, reason: str) -> None:
        """An outage is one failure, however often the reader tries again."""
        while self._shown:
            self._log(replace(self._shown.popleft(), at=self.now))
        if not self._reasons:
            kind: FailureKind = "dropped" if self.is_up else "connect"
            self._log(records.Failure(self.now, self.label, kind, one_line(reason)))
            self._reasons.append(reason)
        elif reason not in self._reasons:
            self.warn(reason)
            self._reasons.append(reason)
        self._disconnect()
        self._flush()

    def freeze(self, length_s: float, asleep_s: float) -> None:
        self.add(records.StoodStill(self.now, self._worker, length_s, asleep_s, self.label))

    def step_out(self) -> None:
        """Leave the stream by our own fault, which is no outage."""
        self._shown.clear()  # they are ahead of the sound, which will not come
        self._stepped_out.append(self.now)
        self._disconnect()
        self._flush()

    def warn(self, message: str) -> None:
        self.add(records.Noted(self.now, self.label, Note("warning", one_line(message))))

    def add(self, record: Record) -> None:
        self._log(replace(record, at=self.now))
        self._flush()

    def end(self, outcome: Literal["finished", "stopped"] = "finished") -> None:
        for record in self._finder.finish(self.now):
            self._log(record)
        self._log_opinions(wait=True)
        self._disconnect()
        self._log(records.StreamEnded(self.now, self.label, "finished"))
        self._log(records.WorkerEnded(self.now, self._worker, outcome))
        self._flush()

    def _play_until(self, at: float) -> None:
        while self._sound and self._sound[0][0] < at:
            start, samples = self._sound.popleft()
            for follower in self._followers:
                follower.hear(start, samples)
        while self._shown and self._shown[0].at <= at:
            shown = self._shown.popleft()
            self.now = max(self.now, round(shown.at, 6))
            self._log(replace(shown, at=self.now))
        self.now = max(self.now, at)

    def _log_opinions(self, wait: bool) -> None:
        for record in self._sampler.answers(wait) if self._sampler else ():
            self.add(record)

    def _disconnect(self) -> None:
        if self.is_up:
            self.is_up = False
            self._log(records.Disconnected(self.now, self.label, self.now))

    def _log(self, record: Record) -> None:
        if isinstance(record, records.Examined) and (away := self._stepped_out):
            # The time that we were away would be part of such a word's delay.
            fair = (w for w in record.words if not any(w.end <= at < w.shown_at for at in away))
            record = replace(record, words=tuple(fair))
        self._buffer.append(record)
        for follower in self._followers:
            follower.see(record)

    def _flush(self) -> None:
        self._output(self._buffer.take())

"""Finding the words of a run's streams, whose sound is rebuilt from the log and the spools."""

import math
from collections import deque
from collections.abc import Iterator, Mapping

from captionbench.harness.audio import Samples, resample
from captionbench.harness.engine.spool import Spool, SpooledAudio, SpooledClip, SpoolSpan
from captionbench.harness.machine.speech_detector import SAMPLE_RATE
from captionbench.harness.run import records
from captionbench.harness.run.records import Record
from captionbench.scenarios.finding.finder import Finding, WordFinder


class PlayedStreams:
    def __init__(self, spools: Mapping[str, Spool]) -> None:
        """`spools` is by condition."""
        self._spools = spools
        self._clips = {(name, c.id): c for name, spool in spools.items() for c in spool.clips}
        self._streams: dict[str, _PlayedStream] = {}

    def see(self, record: Record) -> Iterator[Finding]:
        stream = self._streams.get(getattr(record, "stream", ""))
        match record:
            case records.StreamOpened():
                self._streams[record.stream] = _PlayedStream(record, self._spools[record.condition])
            case records.Tick():
                for each in self._streams.values():
                    if each.opened.worker == record.worker:
                        yield from each.advance(record.at)
            case records.StreamEnded():
                yield from self._streams.pop(record.stream).finish(record.at)
            case records.ClipScheduled() if stream:
                stream.schedule(record, self._clips[stream.opened.condition, record.clip])
            case _ if stream:
                stream.see(record)

    def finish(self) -> Iterator[Finding]:
        """Of the streams of a worker that was lost."""
        while self._streams:
            _, stream = self._streams.popitem()
            yield from stream.finish(stream.now)


class _PlayedStream:
    def __init__(self, opened: records.StreamOpened, spool: Spool) -> None:
        self.opened = opened
        self.now = opened.at
        self._spool = spool
        self._finder: WordFinder | None = None
        self._clips: deque[Iterator[tuple[float, Samples]]] = deque()
        self._heard_until = -math.inf
        self._shift_s = 0.0

    def schedule(self, scheduled: records.ClipScheduled, clip: SpooledClip) -> None:
        self._finder = self._finder or WordFinder(scheduled.stream, clip.language, is_played=True)
        self._clips.append(self._blocks(scheduled, clip))

    def see(self, record: Record) -> None:
        if isinstance(record, records.HeardLate):
            self._shift_s = record.shift_s
        elif self._finder:
            self._finder.see(record)

    def advance(self, now: float) -> list[Finding]:
        self._hear_until(now)
        return self._finder.advance(now) if self._finder else []

    def finish(self, now: float) -> list[Finding]:
        self._hear_until(now)
        return self._finder.finish(now) if self._finder else []

    def _hear_until(self, now: float) -> None:
        self.now = now
        while self._finder and self._clips and self._heard_until < now:
            if block := next(self._clips[0], None):
                start, samples = block
                self._finder.hear(start + self._shift_s, samples)
                self._heard_until = start + len(samples) / SAMPLE_RATE
            else:
                self._clips.popleft()

    def _blocks(
        self, scheduled: records.ClipScheduled, clip: SpooledClip
    ) -> Iterator[tuple[float, Samples]]:
        rate, left = self._spool.sample_rate, clip.audio.samples
        if scheduled.cut_s is not None:
            left = min(left, round(scheduled.cut_s * rate))
        audio = SpooledAudio(self._spool, SpoolSpan(clip.audio.offset, left))
        start = scheduled.start
        for samples in resample(audio.blocks(), rate / scheduled.pace, SAMPLE_RATE):
            yield start, samples
            start += len(samples) / SAMPLE_RATE

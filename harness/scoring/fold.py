"""Scoring as a fold over the run log: records in, verdicts and a summary out, in bounded memory.

Each worker's records are folded on that worker's clock, and all sums are of whole numbers. So the
summary is the same however the workers' logs are interleaved, or split among folds and merged.
"""

import zlib
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from captionbench.harness.errors import InputError
from captionbench.harness.reference import Reference
from captionbench.harness.run import records
from captionbench.harness.run.info import RunInfo
from captionbench.harness.run.records import Record
from captionbench.harness.scoring.deferred import Deferred
from captionbench.harness.scoring.found.streams import FoundStreams, for_no_transcript
from captionbench.harness.scoring.found.watch import FoundWatch
from captionbench.harness.scoring.markup.references import as_written, with_marked_words
from captionbench.harness.scoring.rows.contact import Contact
from captionbench.harness.scoring.rows.live_state import LiveState
from captionbench.harness.scoring.run_counts import RunCounts
from captionbench.harness.scoring.scorers.registry import score_clip
from captionbench.harness.scoring.standing import Pair, Standing
from captionbench.harness.scoring.summary import Summary
from captionbench.harness.scoring.timing.live import WorkerWatch, live_states
from captionbench.harness.scoring.timing.returned import ReturnedWatch
from captionbench.harness.scoring.timing.silence import Lane
from captionbench.harness.scoring.timing.tokens import Phrase, Reader, phrases_of
from captionbench.harness.scoring.timing.watch import StreamWatch
from captionbench.harness.scoring.verdicts import Captioned, ClipVerdict
from captionbench.harness.scoring.workers import Workers


class Hand(NamedTuple):
    """Several folds may read one log. Its lanes are dealt out to them in turn, like cards."""

    number: int = 0
    of: int = 1


EVERY_LANE = Hand()


class Fold:
    def __init__(
        self,
        info: RunInfo,
        references: Mapping[tuple[str, str], Reference],
        on_clip: Callable[[ClipVerdict], None] | None = None,
        hand: Hand = EVERY_LANE,
        live: bool = True,
    ) -> None:
        """Clips reach `on_clip` and `counts` in batches, and all of them by `finish`.

        A `live` fold ends a batch at each tick, and keeps the drift of the last few minutes.
        """
        if info.no_transcript:
            info, references = for_no_transcript(info, references)
        self._info = info
        mark = as_written if info.scoring.literal else with_marked_words
        self._references = references = {key: mark(each) for key, each in references.items()}
        self._on_clip = on_clip
        self._hand = hand
        self.counts = RunCounts(info, references)
        self._results = self.counts.results
        self._results.is_live = live
        self._deferred = Deferred()
        # Every hand reads what concerns a whole worker, and only the first one's count is kept.
        self._common = RunCounts(info, references) if hand.number else self.counts
        self._contact = Contact(self._common.results.health_of)
        self._workers = Workers(self._common)
        self._streams: dict[str, tuple[StreamWatch, WorkerWatch]] = {}
        self._has_whole_clips = False
        self._dealt: dict[Lane, int] = {}
        self._in_other_hands: dict[str, WorkerWatch] = {}  # open streams
        self._reader = cache(self._new_reader)
        self._phrases: dict[tuple[str, str], list[Phrase]] = {}
        self._found = (
            FoundStreams(info, self._results, self._feed, self._reference, self._reader)
            if info.no_transcript
            else None
        )

    def feed(self, record: Record) -> None:
        if type(record) in self._contact.wanted:
            self._contact.see(record)
        elif type(record) is records.StoodStill:
            self._workers.freeze(record)
        if self._found:
            self._found.take(record)
        elif not (self._in_other_hands and self._passes_by(record)):
            self._feed(record)

    def _passes_by(self, record: Record) -> bool:
        """Another hand's stream still tells how far its worker has got."""
        if not isinstance(record, _OfAStream) or record.stream not in self._in_other_hands:
            return False
        worker = self._in_other_hands[record.stream]
        worker.now = max(worker.now, record.at)
        if isinstance(record, records.StreamEnded):
            del self._in_other_hands[record.stream]
            worker.count_ending(record.outcome)
        return True

    def _feed(self, record: Record) -> None:
        """The commonest records come first, since cases are tried in turn."""
        match record:
            case records.CaptionsShown():
                self._stream(record).show(record)
            case records.Transcribed():
                self._transcribed(record)
            case records.RowsShown():
                self._stream(record).show_rows(record)
            case records.Returned():
                self._stream(record).returned(record)
            case records.Tick():
                self._tick(record)
            case records.ClipScheduled():
                self._schedule(record)
            case records.StreamOpened():
                self._open(record)
            case records.Connected():
                self._stream(record).connect(record)
            case records.CloseRequested():
                self._stream(record).request_close(record)
            case records.Disconnected():
                self._stream(record).disconnect(record)
            case records.StreamEnded():
                self._end(self._stream(record), record.at, record.outcome)
            case records.Failure():
                self._stream(record).fail(record)
            case records.HeardLate():
                self._stream(record).hear_late(record.at, record.shift_s)
            case records.Noted() if record.stream in self._streams:
                self._stream(record).health.add_note(record.note)
            case records.LanePaused():
                self._lane(record).pause(record.at, keeps_waiting=record.why == "rest")
                worker = self._workers[record.worker]
                worker.was_playing = bool(worker.open_streams)
            case records.StoodStill(stream=str(name)) if name in self._streams:
                self._streams[name][0].lane.leave_out(record.length_s)
            case records.WorkerStarted():
                worker = self._workers[record.worker]
                worker.now = worker.ticked_at = record.at
            case records.WorkerEnded():
                self._end_worker(self._workers[record.worker], record)
            case records.Encoded():
                self._common.pacing.add_encoded(record.lateness)
            case records.Invalidated():
                self._common.pacing.invalidate(record.reason)
            case records.EndpointUsage():
                self._common.results.usage[record.endpoint].append(record.values)

    def finish(self, is_whole: bool = True) -> None:
        """The log has no more records. Whatever is still open was cut short by us.

        Unless this fold was given the whole log, it is no fault that it was given nothing.
        """
        if self._found:
            self._found.finish()
        if is_whole and not (self._workers or self._has_whole_clips):
            self.counts.incomplete.add("the log is empty")
        for worker in self._workers.values():
            if not worker.ended:
                self._end_worker(worker, None)
        self._deferred.finish()
        self.counts.is_finished = True

    def next_run(self, after_s: float) -> None:
        """After `finish`, go on with the log of a run that began `after_s` after the first."""
        self._workers.clear()
        self._in_other_hands.clear()
        self._contact = Contact(self._common.results.health_of)
        self._results.begin_run(after_s)
        self.counts.is_finished = False

    def summary(self) -> Summary:
        self._deferred.finish()
        return self.counts.summary()

    def live(self) -> dict[Pair, LiveState]:
        """Reading it changes no verdict."""
        states = live_states(self._workers.values(), self._results)
        if self._found:
            self._found.live(states)
        self._contact.live(states)
        return states

    def standing(self) -> Standing:
        """It shares the counts, so read it or send it before the next record is fed."""
        self._deferred.finish()
        return Standing(
            {key: tally.without_lists() for key, tally in self._results.rows.items()},
            self._results.health,
            self.live(),
            self.counts.pacing,
            max((each.now for each in self._workers.values() if not each.ended), default=None),
            has_transcript=self._found is None,
        )

    def _stream(self, record: "_OfAStream") -> StreamWatch:
        try:
            stream, worker = self._streams[record.stream]
        except KeyError:
            raise InputError(f'the log is damaged: stream "{record.stream}" is not open') from None
        if record.at > worker.now:
            worker.now = record.at
        return stream

    def _reference(self, condition: str, clip: str) -> Reference:
        if (condition, clip) not in self._references:
            raise InputError(f'the log has the clip "{clip}", but the references do not')
        return self._references[condition, clip]

    def _new_reader(self, language: str) -> Reader:
        texts: dict[str, None] = {}
        for reference in self._references.values():
            if reference.language == language:
                timed = " ".join(word.text for word in reference.words or ())
                texts[timed or reference.text] = None
        return Reader(texts, language)

    def _lane(self, record: records.StreamOpened | records.LanePaused) -> Lane:
        lanes = self._workers[record.worker].lanes
        key = record.endpoint, record.condition, record.lane
        if key not in lanes:
            lanes[key] = Lane(self._results.health_of(record.endpoint, record.condition))
        return lanes[key]

    def _open(self, opened: records.StreamOpened) -> None:
        worker = self._workers[opened.worker]
        worker.now, worker.condition = opened.at, opened.condition
        lane = self._lane(opened)
        lane.resume(opened.at)
        worker.open_streams += 1
        if self._dealt.setdefault(lane, len(self._dealt) % self._hand.of) != self._hand.number:
            self._in_other_hands[opened.stream] = worker
            return
        kind = ReturnedWatch if self._results.returns_media(opened.endpoint) else StreamWatch
        kind = FoundWatch if self._found else kind
        stream = kind(
            opened, self._results, lane, self._reader(""), self._give_verdict, self._deferred
        )
        worker.streams[opened.stream] = stream
        self._streams[opened.stream] = stream, worker
        if self._found and isinstance(stream, FoundWatch):
            self._found.opened(stream)

    def _schedule(self, scheduled: records.ClipScheduled) -> None:
        stream = self._stream(scheduled)
        key = stream.opened.condition, scheduled.clip
        reference = self._reference(*key)
        if key not in self._phrases:
            self._phrases[key] = phrases_of(reference)
        stream.screen.reader = self._reader(reference.language)
        stream.schedule(scheduled, reference, self._phrases[key])

    def _tick(self, tick: records.Tick) -> None:
        self._workers.tick(tick)
        streams = self._workers[tick.worker].streams
        if self._found:
            self._found.advance(list(streams), tick.at)
        else:
            for stream in streams.values():
                stream.advance(tick.at)
        if self._results.is_live:
            self._deferred.finish()

    def _end(self, stream: StreamWatch, at: float, outcome: str) -> None:
        _, worker = self._streams.pop(stream.opened.stream)
        del worker.streams[stream.opened.stream]
        stream.end(at, outcome)
        worker.count_ending(outcome)

    def _end_worker(self, worker: WorkerWatch, ended: records.WorkerEnded | None) -> None:
        self._workers.end(worker, ended)
        # Nothing is known of the time after a worker's own last record.
        for stream in list(worker.streams.values()):
            stream.health.lost_streams += ended is not None and ended.outcome == "lost"
            self._end(stream, worker.now, "stopped")
        for lane in worker.lanes.values():
            lane.end()
        worker.lanes.clear()

    def _transcribed(self, record: records.Transcribed) -> None:
        self._has_whole_clips = True
        if zlib.crc32(record.prediction.id.encode()) % self._hand.of != self._hand.number:
            return
        health = self._results.health_of(record.endpoint, record.condition)
        for note in record.notes:
            health.add_note(note)
        if record.failure is not None:
            kind = record.failure_kind or "endpoint"
            health.add_failure(records.Failure(record.at, "", kind, record.failure))
        captioned = Captioned(
            self._reference(record.condition, record.prediction.id), record.prediction
        )
        scores = score_clip(captioned, self._info.scoring)
        verdict = ClipVerdict(
            record.endpoint, record.condition, captioned, scores, failure=record.failure
        )
        self._results.add_clip(verdict)
        self._give_verdict(verdict)

    def _give_verdict(self, verdict: ClipVerdict) -> None:
        if self.counts.paired:
            self.counts.paired.add(verdict)
        if self._on_clip:
            self._on_clip(verdict)


_OfAStream = (
    records.CaptionsShown
    | records.RowsShown
    | records.Returned
    | records.ClipScheduled
    | records.Connected
    | records.CloseRequested
    | records.Disconnected
    | records.StreamEnded
    | records.Failure
    | records.HeardLate
    | records.Noted
)

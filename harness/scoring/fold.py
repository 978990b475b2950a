"""Scoring as a fold over the run log: records in, verdicts and a summary out, in bounded memory.

Each worker's records are folded on that worker's clock, and all sums are of whole numbers, so the
summary is the same however the workers' logs are interleaved.
"""

from collections.abc import Callable, Mapping
from functools import cache

import msgspec

from captionbench.harness.errors import InputError
from captionbench.harness.reference import Reference
from captionbench.harness.run import records
from captionbench.harness.run.info import CLEAN, FORMAT, EndpointInfo, RunInfo, ScoringSettings
from captionbench.harness.run.records import Record
from captionbench.harness.scoring.differences.paired import PairedClips
from captionbench.harness.scoring.differences.ranking import ranking
from captionbench.harness.scoring.found.streams import FoundStreams, for_no_transcript
from captionbench.harness.scoring.found.watch import FoundWatch
from captionbench.harness.scoring.markup.references import as_written, with_marked_words
from captionbench.harness.scoring.markup.summary import markup_notes
from captionbench.harness.scoring.rows.contact import Contact
from captionbench.harness.scoring.rows.health import Health, LiveState
from captionbench.harness.scoring.rows.pacing import Pacing, freeze_before
from captionbench.harness.scoring.rows.table import Results
from captionbench.harness.scoring.scorers.registry import score_clip
from captionbench.harness.scoring.setup_notes import setup_notes
from captionbench.harness.scoring.summary import Row, Summary
from captionbench.harness.scoring.timing.live import WorkerWatch, live_states
from captionbench.harness.scoring.timing.returned import ReturnedWatch
from captionbench.harness.scoring.timing.silence import Lane
from captionbench.harness.scoring.timing.tokens import Phrase, Reader, phrases_of
from captionbench.harness.scoring.timing.watch import StreamWatch
from captionbench.harness.scoring.verdicts import Captioned, ClipVerdict

# Raised whenever a correction makes the same log score differently.
SCORER = 2

_THAWING_S = 1.5  # frames that a freeze held up are in the ticks up to this long after it


class Fold:
    """`rows`, `health`, `lateness` and `cpu_share` may be read at any time, and never written."""

    def __init__(
        self,
        info: RunInfo,
        references: Mapping[tuple[str, str], Reference],
        on_clip: Callable[[ClipVerdict], None] | None = None,
    ) -> None:
        if info.no_transcript:
            info, references = for_no_transcript(info, references)
        self._info = info
        mark = as_written if info.scoring.literal else with_marked_words
        self._references = references = {key: mark(each) for key, each in references.items()}
        self._notes = [*info.notes, *markup_notes(references.values())]
        self._notes += setup_notes(info, references.values())
        self._on_clip = on_clip
        self._results = Results(info, references)
        has_pairs = len(info.conditions) > 1 or len(info.endpoints) > 1
        self._paired = PairedClips(info.scoring) if has_pairs and not info.no_transcript else None
        self.rows = self._results.rows
        self.health = self._results.health
        for health in self.health.values():
            health.incidents.counts_words = not info.no_transcript
        self._pacing = Pacing(info.scoring, self._results.windows)
        self.lateness = self._pacing.lateness
        self.cpu_share = self._pacing.cpu_share
        self._contact = Contact(self._health)
        self._incomplete: set[str] = set()
        self._finished = False
        self._workers: dict[str, WorkerWatch] = {}
        self._streams: dict[str, tuple[StreamWatch, WorkerWatch]] = {}
        self._reader = cache(self._new_reader)
        self._phrases: dict[tuple[str, str], list[Phrase]] = {}
        self._found = (
            FoundStreams(info, self._results, self._feed, self._reference, self._reader)
            if info.no_transcript
            else None
        )

    @property
    def has_transcript(self) -> bool:
        return self._found is None

    @property
    def now(self) -> float:
        """The run time that the log has reached, of the workers that are still playing."""
        return max((each.now for each in self._workers.values() if not each.ended), default=0.0)

    @property
    def frozen_s(self) -> float:
        return self._pacing.frozen_ms / 1000

    @property
    def is_valid(self) -> bool:
        return not self._pacing.invalid_reasons()

    def feed(self, record: Record) -> None:
        if type(record) in self._contact.wanted:
            self._contact.see(record)
        elif type(record) is records.StoodStill:
            self._freeze(record)
        if self._found:
            self._found.take(record)
        else:
            self._feed(record)

    def _feed(self, record: Record) -> None:
        match record:
            case records.CaptionsShown():
                self._stream(record).show(record)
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
                worker = self._worker(record.worker)
                worker.was_playing = bool(worker.streams)
            case records.StoodStill(stream=str(name)) if name in self._streams:
                self._streams[name][0].lane.leave_out(record.length_s)
            case records.Transcribed():
                self._transcribed(record)
            case records.WorkerStarted():
                worker = self._worker(record.worker)
                worker.now = worker.ticked_at = record.at
            case records.WorkerEnded():
                self._end_worker(self._worker(record.worker), record)
            case records.Encoded():
                self._pacing.add_encoded(record.lateness)
            case records.Invalidated():
                self._pacing.invalidate(record.reason)
            case records.EndpointUsage():
                self._results.usage[record.endpoint].append(record.values)

    def finish(self) -> None:
        """The log has no more records. Whatever is still open was cut short by us."""
        if self._found:
            self._found.finish()
        if not self._workers and not any(row.clips for row in self.rows.values()):
            self._incomplete.add("the log is empty")
        for worker in self._workers.values():
            if not worker.ended:
                self._end_worker(worker, None)
        self._finished = True

    def next_run(self, after_s: float) -> None:
        """After `finish`, go on with the log of a run that began `after_s` after the first."""
        self._workers.clear()
        self._contact = Contact(self._health)
        self._results.windows.offset_s = after_s
        for health in self.health.values():
            health.incidents.offset_s = after_s
        self._finished = False

    def summary(self) -> Summary:
        settings, reasons = self._info.scoring, self._pacing.invalid_reasons()
        rows = self._results.figures()
        return {
            "format": FORMAT,
            "scorer": SCORER,
            "normaliser": settings.normaliser,
            "valid": not reasons,
            "invalid_reasons": reasons,
            "complete": self._finished and not self._incomplete,
            "incomplete_reasons": sorted(self._incomplete),
            "soak": self._info.soak,
            "notes": list(self._notes),
            "settings": msgspec.json.decode(msgspec.json.encode(settings)),
            "harness": self._pacing.figures(),
            "results": rows,
            "differences": self._paired.differences(rows) if self._paired else [],
            "pooled_differences": self._paired.pooled(self._info.stressors) if self._paired else [],
            "ranking": ranking(rows, self._paired.side, settings.seed)
            if self._paired and not reasons
            else [],
        }

    def live(self) -> dict[tuple[str, str], LiveState]:
        """By endpoint and condition. Reading it changes no verdict."""
        states = live_states(self._workers.values(), self._results)
        if self._found:
            self._found.live(states)
        self._contact.live(states)
        return states

    def _worker(self, name: str) -> WorkerWatch:
        return self._workers.setdefault(name, WorkerWatch(name))

    def _stream(self, record: "_OfAStream") -> StreamWatch:
        try:
            stream, worker = self._streams[record.stream]
        except KeyError:
            raise InputError(f'the log is damaged: stream "{record.stream}" is not open') from None
        worker.now = max(worker.now, record.at)
        return stream

    def _health(self, endpoint: str, condition: str) -> Health:
        if (endpoint, condition) not in self.health:
            raise InputError(f'the log has "{endpoint}" under "{condition}", but run.json does not')
        return self.health[endpoint, condition]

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
        lane = Lane(self._health(record.endpoint, record.condition))
        key = record.endpoint, record.condition, record.lane
        return self._worker(record.worker).lanes.setdefault(key, lane)

    def _open(self, opened: records.StreamOpened) -> None:
        worker = self._worker(opened.worker)
        worker.now, worker.condition = opened.at, opened.condition
        lane = self._lane(opened)
        lane.resume(opened.at)
        kind = ReturnedWatch if self._results.returns_media(opened.endpoint) else StreamWatch
        kind = FoundWatch if self._found else kind
        stream = kind(opened, self._results, lane, self._reader(""), self._give_verdict)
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
        worker = self._worker(tick.worker)
        worker.now = tick.at
        if not worker.has_frozen and (
            frozen := freeze_before(tick, worker.ticked_at, worker.was_playing)
        ):
            self._count_freeze(frozen, is_left_out=False)
        self._pacing.add_tick(tick, worker.ticked_at, tick.at < worker.thawed_at + _THAWING_S)
        worker.ticked_at, worker.was_playing = tick.at, bool(worker.streams)
        worker.has_frozen = False
        if self._found:
            self._found.advance(list(worker.streams), tick.at)
            return
        for stream in worker.streams.values():
            stream.advance(tick.at)

    def _freeze(self, frozen: records.StoodStill) -> None:
        worker = self._worker(frozen.worker)
        worker.has_frozen, worker.thawed_at = True, frozen.at + frozen.length_s
        self._count_freeze(frozen, is_left_out=True)
        if frozen.stream is None:
            for lane in worker.lanes.values():
                lane.pause(frozen.at, keeps_waiting=True)

    def _count_freeze(self, frozen: records.StoodStill, is_left_out: bool) -> None:
        self._pacing.add_freeze(frozen, is_left_out)
        what = "the machine was suspended" if frozen.asleep_s > 1 else "captionbench stood still"
        cause = f"{what}, so " + ("that time is left out" if is_left_out else "the run is invalid")
        worker = self._worker(frozen.worker)
        for endpoint, condition in {key[:2] for key in worker.lanes if key[1] == worker.condition}:
            incidents = self.health[endpoint, condition].incidents
            incident = incidents.begin("harness_frozen", frozen.at, frozen.stream, cause)
            incidents.lengthen(incident, round((frozen.length_s + frozen.asleep_s) * 1000))

    def _end(self, stream: StreamWatch, at: float, outcome: str) -> None:
        _, worker = self._streams.pop(stream.opened.stream)
        del worker.streams[stream.opened.stream]
        stream.end(at, outcome)
        worker.stopped_a_stream |= outcome == "stopped"

    def _end_worker(self, worker: WorkerWatch, ended: records.WorkerEnded | None) -> None:
        worker.ended = True
        self._pacing.run_s = max(self._pacing.run_s, self._results.windows.offset_s + worker.now)
        lost = ended is not None and ended.outcome == "lost"
        cause = f" ({ended.reason})" if ended and ended.reason else ""
        if lost:
            self._pacing.lost_workers += 1
            self._incomplete.add(f"worker {worker.name} was lost{cause}, with its streams")
        elif ended is None or (ended.outcome == "finished" and worker.streams):
            self._incomplete.add(f"the log of worker {worker.name} was cut short, as by a crash")
        elif ended.outcome == "stopped" or worker.stopped_a_stream:
            self._incomplete.add(f"the run was stopped before its end{cause}")
        # Nothing is known of the time after a worker's own last record.
        for stream in list(worker.streams.values()):
            stream.health.lost_streams += lost
            self._end(stream, worker.now, "stopped")
        for lane in worker.lanes.values():
            lane.end()
        worker.lanes.clear()

    def _transcribed(self, record: records.Transcribed) -> None:
        health = self._health(record.endpoint, record.condition)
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
        if self._paired:
            self._paired.add(verdict)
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


def empty_row(settings: ScoringSettings) -> Row:
    """A row with every key, for checking requirements before a run."""
    info = RunInfo((EndpointInfo("", ""),), scoring=msgspec.structs.replace(settings, group_by=()))
    return Results(info, {(CLEAN, ""): Reference("", "")}).figures()[0]

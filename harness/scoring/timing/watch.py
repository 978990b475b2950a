"""One stream's records, turned into verdicts and counts."""

import math
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from captionbench.harness.captions import Note
from captionbench.harness.display import Display
from captionbench.harness.reference import Reference
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.run.records import (
    CaptionsShown,
    ClipScheduled,
    CloseRequested,
    Connected,
    Disconnected,
    Failure,
    Returned,
    RowsShown,
    StreamOpened,
)
from captionbench.harness.scoring.deferred import Deferred
from captionbench.harness.scoring.display.delivered import Message
from captionbench.harness.scoring.display.viewer import Viewer
from captionbench.harness.scoring.rows.health import LAST_WORDS_LOST
from captionbench.harness.scoring.rows.table import Results, StreamRows
from captionbench.harness.scoring.scorers.counts import Scores
from captionbench.harness.scoring.scorers.registry import score_clip
from captionbench.harness.scoring.timing.backlog import Backlog
from captionbench.harness.scoring.timing.clip_state import ClipState
from captionbench.harness.scoring.timing.clip_verdict import as_viewed, clip_verdict, ends_early
from captionbench.harness.scoring.timing.judge import Judge
from captionbench.harness.scoring.timing.lag import LagPoints
from captionbench.harness.scoring.timing.programme import Programme, Said
from captionbench.harness.scoring.timing.screen import Screen
from captionbench.harness.scoring.timing.scrolling import SCROLLING
from captionbench.harness.scoring.timing.segment import LinkWatch
from captionbench.harness.scoring.timing.silence import Lane, Stalls
from captionbench.harness.scoring.timing.spill import SPILLED, Spill
from captionbench.harness.scoring.timing.stream_delay import StreamDelay
from captionbench.harness.scoring.timing.tokens import Phrase, Reader
from captionbench.harness.scoring.verdicts import Captioned, ClipVerdict, WordVerdict

ENDED_BY_US = ("stopped", "refused", "frozen")
_ROUNDING_S = 0.001


class StreamWatch:
    def __init__(
        self,
        opened: StreamOpened,
        results: Results,
        lane: Lane,
        reader: Reader,
        on_clip: Callable[[ClipVerdict], None],
        deferred: Deferred,
    ) -> None:
        self.opened = opened
        self.lane = lane
        self.health = results.health[opened.endpoint, opened.condition]
        self.health.streams += 1
        self._viewer = Viewer(results.settings)
        self.screen = Screen(reader, self._viewer.layout)
        self.programme = Programme()
        self._settings = settings = self._begin(results.settings)
        self._rows = StreamRows(results, opened.endpoint, opened.condition)
        self.judge = Judge(
            settings,
            opened.at,
            self.screen,
            self.programme,
            LagPoints(self.health.drift, results),
            is_lost=self._is_lost,
            on_words=self._add_words,
            is_placed=self._is_placed,
            on_clip=self._give_verdict,
        )
        self.backlog = Backlog(settings, self.screen, self.programme)
        self._on_clip = on_clip
        self._deferred = deferred
        self._stalls = Stalls(self.health, lane, opened.stream, settings.stall_s)
        self.stream_delay = StreamDelay(self.health.returns)
        self._spill = Spill()
        self._links: list[LinkWatch] = []
        self._link = LinkWatch(0, opened.at)  # a caption with no connection is taken as it comes
        self._listening = False  # connected, and not asked to close
        self._flushed_from = math.inf
        self._drops_the_rest = False
        self._captioned_at = opened.at
        self._failure: Failure | None = None  # unless a connection has been made since
        self._clips = 0
        self._labels: dict[str, tuple[int, str]] = {}

    def schedule(self, clip: ClipScheduled, reference: Reference, phrases: list[Phrase]) -> None:
        playing = ClipState(self._clips, clip, reference, phrases)
        self.programme.clips.append(playing)
        self._clips += 1

    def connect(self, connected: Connected) -> None:
        self._restart_screen(connected.audio_from)
        self._blame_failure(connected.audio_from)
        self.health.connect.add(connected.connect_s)
        self.lane.connected()
        self._link = LinkWatch(self._link.number + 1, connected.audio_from)
        self._links.append(self._link)
        self._listening, self._flushed_from, self._failure = True, math.inf, None

    def show(self, message: CaptionsShown) -> None:
        at, captions = message.at, message.captions
        if at - self._captioned_at >= self._settings.stall_s:
            self._watch_silence(at)
        self.judge.before_captions(self._clock_at(at), self._link, captions)
        changed, late = self.screen.show(at, self._link, captions, self._is_flushed(at))
        if late and self.programme.clips:
            self._rows.add_late_revision(self.programme.clips[0].reference)
        if changed:
            self.health.answered = True
            self._note_captions(at)
        for caption in captions:
            if caption.keyword:
                self._label(at, caption.segment, "keyword", caption.keyword)
            if caption.intent:
                self._label(at, caption.segment, "intent", caption.intent)

    def show_rows(self, shown: RowsShown) -> None:
        self.screen.layout = None
        self._show_all(self._viewer.see(Display(shown.at, self.lane.leftover.without(shown.rows))))

    def returned(self, span: Returned) -> None:
        self._rows.add_stream_delays(span.start, self.stream_delay.add(span))

    def hear_late(self, at: float, shift_s: float) -> None:
        self.programme.shift(at, shift_s)

    def behind(self, now: float) -> tuple[float | None, int]:
        return self.backlog.at(now)

    def request_close(self, request: CloseRequested) -> None:
        self._stop_listening(request.at)
        self._flushed_from = request.at
        self._drops_the_rest = request.drops_the_rest

    def fail(self, failure: Failure) -> None:
        self.health.add_failure(failure)
        self._meet_failure(failure)

    def _meet_failure(self, failure: Failure) -> None:
        self._failure = failure
        # Once all the audio is sent, a failure costs the viewer nothing that was live.
        if self._flushed_from == math.inf:
            self._link.failed = True
            if failure.kind != "expired":
                self.lane.failed(failure.at, failure.stream, failure.message)
        if failure.kind != "expired":
            self._rows.count_event("failures", failure.at)
        self._stop_listening(failure.at)

    def disconnect(self, disconnected: Disconnected) -> None:
        self._stop_listening(disconnected.at)
        self._link.audio_until = disconnected.audio_until

    def advance(self, now: float) -> None:
        if held := self._viewer.delivered.release(now):
            self._show_all(held)
        self._watch_silence(now)
        self.lane.advance(now)
        if now >= self.judge.next_batch:
            self.judge.close(now)
            said = self.programme.said
            self._forget(min(said[0].start, now) if said else now)

    def end(self, at: float, outcome: str) -> None:
        self._show_all(self._viewer.delivered.release())
        margin_s = self._settings.stop_margin_s
        if outcome == "frozen" and not (self.lane.in_outage or self._stalls.covers(at)):
            margin_s += max(self.backlog.at(at)[0] or 0, 0)  # those words were on their way
        if outcome == "refused" and self._failure is None:
            margin_s += at - self._captioned_at  # a whole utterance may have been in one request
        self._stop_listening(at)
        self.lane.advance(at)
        failed = outcome == "failed"
        if outcome in ENDED_BY_US:
            for clip in self.programme.clips:
                clip.cut((at - margin_s - clip.start) / clip.pace)
        self._blame_failure(math.inf)
        self.judge.close(at, everything=True)
        points = self.judge.points
        self.lane.last_lag_s = points.last_lag_s
        if self.screen.scrolling.noticed:
            self.health.add_note(Note("warning", SCROLLING))
        if self._spill.noticed:
            self.health.add_note(Note("warning", SPILLED))
        self.health.failed_streams += failed
        self.health.failed_as_planted += bool(failed and self._failure and self._failure.planted)
        courses = points.lag.close(), points.timestamp_error.close()
        self._deferred.add(partial(self._rows.end, failed, *courses))
        del self.judge  # it refers back to this, and so would keep the whole stream in memory

    def _show_all(self, messages: list[Message]) -> None:
        for at, captions in messages:
            self.show(CaptionsShown(at, self.opened.stream, captions))

    def _begin(self, settings: ScoringSettings) -> ScoringSettings:
        """This and the next three differ where media comes back."""
        return settings

    def _clock_at(self, at: float) -> float:
        return at

    def _is_flushed(self, at: float) -> bool:
        return at >= self._flushed_from

    def _is_placed(self, word: Said) -> bool:
        return True

    def _restart_screen(self, at: float) -> None:
        self._show_all(self._viewer.delivered.release())
        self._viewer.delivered.restart(at)
        self.lane.leftover.mark()

    def _note_captions(self, at: float) -> None:
        self._captioned_at = at
        self._stalls.end(at)
        self.lane.captioned(at)

    def _await_captions(self, now: float) -> None:
        self.programme.admit(now)
        if self.lane.unanswered_since is None:
            self.lane.unanswered_since = self.programme.speech_after(self._captioned_at)

    def _watch_silence(self, now: float) -> None:
        self._await_captions(now)
        if self._listening:
            speech_at = self.programme.speech_after(max(self._captioned_at, self._link.audio_from))
            if self._stalls.waiting(speech_at, now):
                self._rows.count_event("stalls", now)

    def _stop_listening(self, at: float) -> None:
        self._watch_silence(at)
        self._stalls.end(at)
        self._listening = False

    def _forget(self, before: float) -> None:
        self._stalls.forget(before)
        while len(self._links) > 1 and self._links[0].audio_until < before:
            del self._links[0]

    def _label(self, at: float, segment: int, kind: str, label: str) -> None:
        self.health.answered = True
        if self._labels.get(kind) != (segment, label):
            self._labels[kind] = segment, label
            token = self.screen.last_token_of((self._link.number, segment))
            self.judge.attribution.add_label(at, kind, label, token)

    def _blame_failure(self, until: float) -> None:
        """Name the failure in the clips that were playing from then until `until`."""
        if self._failure is None or not self.programme.clips:
            return
        first = self.programme.playing_at(min(self._failure.at, self._link.audio_until))
        for clip in self.programme.clips:
            if clip.number >= first and clip.start < until:
                clip.failure = clip.failure or self._failure.message

    def _is_lost(self, word: Said, nothing_in_its_place: bool) -> bool:
        for link in self._links:
            if link.was_sent(word.start, word.end):
                cut_off = link.failed and word.end > link.right_until
                cut_off |= word.start < link.audio_from - _ROUNDING_S  # only its end was sent
                return nothing_in_its_place and (cut_off or self._stalls.covers(word.end))
        # A caption file has no connection to lose.
        return bool(self._links or self._failure or self.lane.in_outage)

    def _add_words(self, clip: ClipState, words: list[WordVerdict]) -> None:
        self._rows.add_words(clip.reference, words)
        for word in words:
            if word.lost:
                self.lane.lose_word(word.end, self._settings.horizon_s)

    def _give_verdict(self, clip: ClipState, now: float) -> None:
        if not clip.left_out:
            verdict = self._verdict(clip, now)
            if self._drops_the_rest and clip.number == self._clips - 1 and ends_early(verdict):
                self.health.add_note(Note("warning", LAST_WORDS_LOST))
            self._deferred.add(partial(self._score, verdict), len(clip.shown) + len(clip.phrases))

    def _score(self, verdict: ClipVerdict) -> None:
        verdict = replace(verdict, scores=self._scores(verdict.captioned))
        self._rows.add_clip(verdict)
        self._on_clip(verdict)

    def _scores(self, clip: Captioned) -> Scores:
        return score_clip(clip, self._settings)

    def _verdict(self, clip: ClipState, now: float) -> ClipVerdict:
        self._spill.add(clip)
        self.health.returns.unplaced_words += clip.unplaced_words
        captioned = clip.captioned(self._flushed_from, now, self._settings)
        captioned = as_viewed(clip, captioned, self._viewer)
        end = clip.start + (captioned.reference.duration_s or math.inf) * clip.pace
        return replace(
            clip_verdict(self.opened, clip, captioned, self._settings),
            incidents=self.lane.take_marks(clip.start, end),
            stream_delays=self.stream_delay.take_spans(clip.start, end),
        )

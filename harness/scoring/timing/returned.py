"""A stream whose media comes back, watched on the timeline of that media.

A place on that timeline is the run time at which its sound was due from us. So the words stay where
they are, each screen is shown at its place, and the clock is how far the media has come. What
happened to our connection waits for that clock too, since that is when a viewer meets it.
"""

import math
from collections import deque
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from captionbench.harness.captions import Note
from captionbench.harness.limits import HOLD_S
from captionbench.harness.reference import Reference
from captionbench.harness.run.info import CUE_EARLY_S, ScoringSettings
from captionbench.harness.run.records import (
    ClipScheduled,
    CloseRequested,
    Connected,
    Disconnected,
    Failure,
    Returned,
    RowsShown,
)
from captionbench.harness.scoring.timing.programme import Said
from captionbench.harness.scoring.timing.segment import LinkWatch
from captionbench.harness.scoring.timing.tokens import Phrase
from captionbench.harness.scoring.timing.watch import ENDED_BY_US, StreamWatch

# The clock moves on by itself this far behind the run: a hold, and as long to tell its lap.
_AWAITED_S = 2 * HOLD_S + 30
_DROP_S = 1.0  # less than this missing from the media is no outage
_JOINING_S = 5.0  # nor is this at the start of a connection
_CAPTION_DUE_S = 5.0  # the captions of words this near a break may have been lost in it
_SHORT_LAP_S = 15
_SHORT_LAPS = (
    f"the clips come round again within {_SHORT_LAP_S} s, and a caption that is a whole lap late "
    "reads as one of the next lap; play more audio if its delay could be that long"
)


class ReturnedWatch(StreamWatch):
    def _begin(self, settings: ScoringSettings) -> ScoringSettings:
        self._now = self.opened.at
        self._waiting: deque[tuple[float, Callable[[], None]]] = deque()
        self._connections: deque[LinkWatch] = deque()
        self._returned_until = self._shown_at = self.opened.at
        self._allowed_gap_s = _JOINING_S
        self._is_down = False
        self._unplaced: deque[list[float]] = deque()  # spells, from and until
        self._is_unplaced = False
        self._joins: deque[tuple[float, float]] = deque()  # where media broke off, and went on
        self._has_looked_ahead = True
        self._has_short_laps = False
        self.lane.behind_s = HOLD_S
        return replace(settings, early_s=max(settings.early_s, CUE_EARLY_S))

    def schedule(self, clip: ClipScheduled, reference: Reference, phrases: list[Phrase]) -> None:
        laps = (
            clip.start - old.start for old in self.programme.clips if old.reference is reference
        )
        if not self._has_short_laps and min(laps, default=math.inf) < _SHORT_LAP_S:
            self._has_short_laps = True
            self.health.add_note(Note("warning", _SHORT_LAPS))
        super().schedule(clip, reference, phrases)

    def connect(self, connected: Connected) -> None:
        self._connections.append(LinkWatch(0, connected.audio_from))
        self._waiting.append((connected.audio_from, partial(self._meet_connection, connected)))

    def disconnect(self, disconnected: Disconnected) -> None:
        if self._connections:
            self._connections[-1].audio_until = disconnected.audio_until
        self._waiting.append((disconnected.at, partial(super().disconnect, disconnected)))

    def request_close(self, request: CloseRequested) -> None:
        self._waiting.append((request.at, partial(super().request_close, request)))

    def fail(self, failure: Failure) -> None:
        self.health.add_failure(failure)
        self._waiting.append((failure.at, partial(self._meet_failure, failure)))

    def hear_late(self, at: float, shift_s: float) -> None:
        """The sound is matched as it was played, so this moves only the stream delay."""
        self.stream_delay.heard_late_s = shift_s

    def returned(self, span: Returned) -> None:
        super().returned(span)
        self.lane.behind_s = self.stream_delay.behind_s
        self._meet_until(span.start)
        if self._is_unplaced:
            self._unplaced[-1][1], self._is_unplaced = span.start, False
            self._join(span.start)
        elif self._is_down or span.start - self._returned_until > self._allowed_gap_s:
            self._drop(span.start)
            self._join(span.start)
        self._returned_until = max(self._returned_until, span.end)
        self._allowed_gap_s = _DROP_S
        self._move_to(span.start)

    def show_rows(self, shown: RowsShown) -> None:
        if shown.place is None:
            self._show_unplaced(shown)
            return
        self.stream_delay.count_if_late(shown)
        self._meet_until(shown.place)
        self._shown_at = max(self._shown_at, shown.place)
        super().show_rows(replace(shown, at=self._shown_at))

    def advance(self, now: float) -> None:
        """`now` is the run's time, which moves the clock only once media is overdue."""
        if self._is_unplaced:
            self._show_all(self._viewer.delivered.release(now))
        else:
            self._await_captions(now - self.lane.behind_s)
            self.lane.last_active = now
        if (overdue := now - _AWAITED_S) > self._now:
            if not self._is_unplaced and overdue - self._returned_until > self._allowed_gap_s:
                self._drop(overdue)
            self._move_to(overdue)

    def behind(self, now: float) -> tuple[float | None, int]:
        if self._is_unplaced:
            return None, 0
        return super().behind(max(self._now, now - self.lane.behind_s))

    def end(self, at: float, outcome: str) -> None:
        self._show_all(self._viewer.delivered.release())
        self._meet_until(self._returned_until)
        if not self._is_unplaced:
            if outcome in ENDED_BY_US:
                at = max(self._returned_until, at - self.lane.behind_s)
            self._watch_silence(self._returned_until)
            if self._was_spoken_in(self._returned_until + self._allowed_gap_s, at):
                self._drop(at)
        self._stop_listening(self._returned_until)
        self._meet_until(math.inf)
        super().end(at, outcome)

    def _move_to(self, place: float) -> None:
        self._meet_until(place)
        self._now = max(self._now, place)
        super().advance(self._now)

    def _meet_until(self, place: float) -> None:
        # A sound's place is known to a millisecond or so, and its connection comes first.
        while self._waiting and self._waiting[0][0] <= place + 0.01:
            self._waiting.popleft()[1]()

    def _meet_connection(self, connected: Connected) -> None:
        super().connect(connected)
        self._lead_from(connected.audio_from)
        self._returned_until = max(self._returned_until, connected.audio_from)
        self._allowed_gap_s = _JOINING_S
        if self._is_unplaced:
            self._join_unplaced()
        self._listening = self._listening and not self._is_down

    def _meet_failure(self, failure: Failure) -> None:
        """The media that was being held may be lost with the connection."""
        if not self._is_unplaced and failure.at - self._returned_until > _JOINING_S:
            self._drop(failure.at)
        super()._meet_failure(failure)

    def _drop(self, until: float) -> None:
        """Nothing came back from `_returned_until` until then."""
        since = self._returned_until
        # While our own connection is down, that is the outage.
        if self._listening and (self._link.right_until > 0 or self._was_spoken_in(since, until)):
            self._show_all(self._viewer.delivered.release())
            self.lane.interrupted(since, self.opened.stream, "no media came back")
        if not self._is_down:
            self._link.failed = True
            self._stop_listening(since)
        self._is_down = True

    def _join(self, place: float) -> None:
        """What the media brings from there on is a screen of its own, as after a reconnection."""
        self._restart_screen(self._returned_until)
        self.lane.leftover.mark(even_if_cleared=self._is_down)
        self._link = LinkWatch(self._link.number + 1, place)
        self._links.append(self._link)
        self._lead_from(place)
        self._is_down = False
        self._listening = self._failure is None and self._flushed_from == math.inf

    def _lead_from(self, place: float) -> None:
        """Its first captions may be of earlier words, which pair, but get no delay."""
        link = self._link
        link.captions_lead, link.joined_at = True, place
        link.audio_from = place - self._settings.horizon_s
        self._joins.append((self._returned_until, place))
        self._captioned_at = max(self._captioned_at, place)

    def _show_unplaced(self, shown: RowsShown) -> None:
        if not self._is_unplaced:
            if not shown.rows:
                return
            self._meet_until(self._returned_until)
            self._unplaced.append([self._returned_until, math.inf])
            self._join_unplaced()
        self.programme.admit(shown.at)
        super().show_rows(shown)
        self.lane.unanswered_since = None

    def _join_unplaced(self) -> None:
        self._join(self._returned_until)
        self._link.slack_s = _AWAITED_S
        self._is_unplaced, self._listening = True, False
        self._stalls.end(self._returned_until)

    def _note_captions(self, at: float) -> None:
        if not self._is_unplaced:
            super()._note_captions(at)
            self._has_looked_ahead = False
        elif self.lane.in_outage:
            self.lane.captioned(self._now)

    def _is_flushed(self, at: float) -> bool:
        return self._is_unplaced or super()._is_flushed(at)

    def _clock_at(self, at: float) -> float:
        return self._now if self._is_unplaced else at

    def _await_captions(self, now: float) -> None:
        """Speech that the screen has shown ahead of its time is not awaited."""
        if not (self._has_looked_ahead or self._is_unplaced):
            self._captioned_at = max(self._captioned_at, self.backlog.shown_until(self._now))
            self._has_looked_ahead = True
        if not self._is_unplaced:
            super()._await_captions(now)

    def _was_spoken_in(self, start: float, end: float) -> bool:
        self.programme.admit(end)
        first = self.programme.speech_after(start)
        return first is not None and first < end

    def _is_placed(self, word: Said) -> bool:
        if not any(start <= word.end <= end for start, end in self._unplaced):
            return True
        return not any(each.was_sent(word.start, word.end) for each in self._connections)

    def _is_lost(self, word: Said, nothing_in_its_place: bool) -> bool:
        if word.start >= self._returned_until:
            return True
        for broke_off, went_on in self._joins:
            if broke_off - _CAPTION_DUE_S < word.end < went_on:
                return nothing_in_its_place or word.end > broke_off
        return super()._is_lost(word, nothing_in_its_place)

    def _forget(self, before: float) -> None:
        super()._forget(before)
        while self._unplaced and self._unplaced[0][1] < before:
            self._unplaced.popleft()
        while self._joins and self._joins[0][1] < before:
            self._joins.popleft()
        while self._connections and self._connections[0].audio_until < before:
            self._connections.popleft()

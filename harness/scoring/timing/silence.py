"""When the viewer had nothing: outages and stalls."""

import math
from collections import deque
from dataclasses import dataclass

from captionbench.harness.scoring.display.leftover import Leftover
from captionbench.harness.scoring.rows.health import Health
from captionbench.harness.scoring.rows.incidents import Incident, IncidentKind
from captionbench.harness.scoring.verdicts import IncidentMark

# A probe that ends on a shorter wait may only have had its last word dropped.
_LASTING_WAIT_S = 15.0
_SILENCES_KEPT = 256  # of a lane; only those within the last horizon can still lose words
_STALL = "the connection was open, and speech got no caption"


@dataclass
class Silence:
    """An outage or a stall, in run time."""

    incident: Incident
    start: float
    end: float = math.inf


class Lane:
    """Streams that follow each other, as one viewer gets them. An outage may span several."""

    def __init__(self, health: Health) -> None:
        self.unanswered_since: float | None = None  # speech that no caption has followed
        self.last_active = -math.inf
        self.last_lag_s: float | None = None  # of the stream before, until this one has its own
        self.behind_s = 0.0  # the run's time, where this viewer watches returned media
        self.leftover = Leftover()
        self.paused_at: float | None = None
        self._pauses: deque[tuple[float, float]] = deque()  # that the judge has yet to reach
        self._health = health
        self._outage_since: float | None = None
        self._outage: Silence | None = None
        self._silences: deque[Silence] = deque(maxlen=_SILENCES_KEPT)
        self._unmarked: list[tuple[float, Incident]] = []
        self._counted_ms = 0
        self._cut_off = False  # by a failure, with no connection since

    @property
    def in_outage(self) -> bool:
        return self._outage_since is not None

    def connected(self) -> None:
        self._health.reconnects += self._cut_off
        self._cut_off = False

    def failed(self, at: float, stream: str, cause: str) -> None:
        self._cut_off = True
        self.interrupted(at, stream, cause)

    def interrupted(self, at: float, stream: str, cause: str) -> None:
        if self._outage_since is None:
            self._outage_since, self._counted_ms = at, 0
            self._health.outages += 1
            self._outage = self.begin_silence("outage", at, stream, cause)

    def begin_silence(self, kind: IncidentKind, at: float, stream: str, cause: str) -> Silence:
        self._silences.append(Silence(self.begin_incident(kind, at, stream, cause), at))
        return self._silences[-1]

    def begin_incident(self, kind: IncidentKind, at: float, stream: str, cause: str) -> Incident:
        incident = self._health.incidents.begin(kind, at, stream, cause)
        self._unmarked[_SILENCES_KEPT:] = [(at, incident)]
        return incident

    def take_marks(self, clip_start: float, until: float) -> tuple[IncidentMark, ...]:
        """For the next clip that closes: the incidents that began before `until`."""
        if not self._unmarked:
            return ()
        due = [each for each in self._unmarked if each[0] < until]
        self._unmarked = [each for each in self._unmarked if each[0] >= until]
        return tuple(
            IncidentMark(
                i.kind, i.start_ms / 1000, i.stream, i.length_ms / 1000, max(at - clip_start, 0)
            )
            for at, i in due
        )

    def lose_word(self, end: float, horizon_s: float) -> None:
        """To the silence in which it ended, or else to the next, which cut its caption off."""
        silence = next((each for each in self._silences if each.end >= end), None)
        if silence and silence.start <= end + horizon_s and silence.incident.words_lost is not None:
            silence.incident.words_lost += 1

    def leave_out(self, length_s: float) -> None:
        """The time that comes next is no part of an outage that is going on."""
        if self._outage_since is not None:
            self._outage_since += length_s

    def pause(self, at: float, keeps_waiting: bool) -> None:
        """Its clock stands still, so an outage or a wait goes on afterwards and is no longer."""
        if self.paused_at is None:
            self.paused_at = at
        since = self.unanswered_since
        if since is not None and not (keeps_waiting and at - since >= _LASTING_WAIT_S):
            self.unanswered_since = None

    def resume(self, at: float) -> None:
        if self.paused_at is not None:
            self._pauses.append((self.paused_at, at))
            if self.unanswered_since is not None:
                self.unanswered_since += at - self.paused_at
            self.paused_at, self.last_active = None, at

    def advance(self, now: float) -> None:
        while self._pauses and self._pauses[0][1] <= now:
            start, end = self._pauses.popleft()
            if self._outage_since is not None and self._outage_since <= start:
                self._outage_since += end - start
        self.last_active = now
        if self._outage and self._outage_since is not None:
            lasted_ms = max(round((now - self._outage_since) * 1000), self._counted_ms)
            self._health.outage_ms += lasted_ms - self._counted_ms
            self._health.incidents.lengthen(self._outage.incident, lasted_ms - self._counted_ms)
            self._counted_ms = lasted_ms

    def captioned(self, at: float) -> None:
        self.unanswered_since = None
        if self._outage and self._outage_since is not None:
            self.advance(at)
            self._outage.end = at
            self._health.recovery.add(max(at - self._outage_since, 0))
            self._outage_since = None

    def end(self) -> None:
        if self._outage and self._outage_since is not None:
            self._outage.incident.unrecovered = True
            self._health.recovery.add(None)
            self._outage_since = None


class Stalls:
    """One stream's spells of speech with no caption, while its connection was open.

    One that comes within an outage loses words all the same, but its time is the outage's.
    """

    def __init__(self, health: Health, lane: Lane, stream: str, stall_s: float) -> None:
        self._lane, self._stream = lane, stream
        self._stall: Silence | None = None
        self._health = health
        self._stall_s = stall_s
        self._since: float | None = None  # the speech that began a stall, or may yet
        self._counted_ms = 0
        self._spans: list[tuple[float, float]] = []

    def waiting(self, speech_at: float | None, now: float) -> bool:
        """No caption has come since `speech_at`. True if that has just become a stall."""
        if self._since is None:
            self._since = speech_at
        if self._since is None or now - self._since < self._stall_s:
            return False
        health, began = self._health, not (self._counted_ms or self._lane.in_outage)
        lasted_ms = round((now - self._since) * 1000)
        if began:
            health.stalls += 1
            self._stall = self._lane.begin_silence("stall", self._since, self._stream, _STALL)
        if self._stall:
            health.stall_ms += lasted_ms - self._counted_ms
            health.incidents.lengthen(self._stall.incident, lasted_ms - self._counted_ms)
            health.longest_stall_ms = max(health.longest_stall_ms, lasted_ms)
        self._counted_ms = lasted_ms
        return began

    def end(self, at: float) -> None:
        if self._since is None:
            return
        if self._counted_ms:
            self._spans.append((self._since, at))
        if self._stall:
            self._stall.end = at
        self._since, self._counted_ms, self._stall = None, 0, None

    def covers(self, at: float) -> bool:
        if self._since is not None and self._counted_ms and at >= self._since:
            return True
        return any(start <= at <= end for start, end in self._spans)

    def forget(self, before: float) -> None:
        self._spans = [span for span in self._spans if span[1] >= before]

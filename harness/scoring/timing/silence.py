"""When the viewer had nothing: outages and stalls."""

import math
from collections import deque

from captionbench.harness.scoring.display.leftover import Leftover
from captionbench.harness.scoring.rows.health import Health

# A probe that ends on a shorter wait may only have had its last word dropped.
_LASTING_WAIT_S = 15.0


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
        self._counted_ms = 0
        self._cut_off = False  # by a failure, with no connection since

    @property
    def in_outage(self) -> bool:
        return self._outage_since is not None

    def connected(self) -> None:
        self._health.reconnects += self._cut_off
        self._cut_off = False

    def failed(self, at: float) -> None:
        self._cut_off = True
        self.interrupted(at)

    def interrupted(self, at: float) -> None:
        if self._outage_since is None:
            self._outage_since, self._counted_ms = at, 0
            self._health.outages += 1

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
        if self._outage_since is not None:
            lasted_ms = max(round((now - self._outage_since) * 1000), self._counted_ms)
            self._health.outage_ms += lasted_ms - self._counted_ms
            self._counted_ms = lasted_ms

    def captioned(self, at: float) -> None:
        self.unanswered_since = None
        if self._outage_since is not None:
            self.advance(at)
            self._health.recovery.add(max(at - self._outage_since, 0))
            self._outage_since = None

    def end(self) -> None:
        if self._outage_since is not None:
            self._health.recovery.add(None)
            self._outage_since = None


class Stalls:
    """One stream's spells of speech with no caption, while its connection was open."""

    def __init__(self, health: Health, stall_s: float) -> None:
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
        health, began = self._health, not self._counted_ms
        lasted_ms = round((now - self._since) * 1000)
        health.stalls += began
        health.stall_ms += lasted_ms - self._counted_ms
        health.longest_stall_ms = max(health.longest_stall_ms, lasted_ms)
        self._counted_ms = lasted_ms
        return began

    def end(self, at: float) -> None:
        if self._since is not None and self._counted_ms:
            self._spans.append((self._since, at))
        self._since, self._counted_ms = None, 0

    def covers(self, at: float) -> bool:
        if self._since is not None and self._counted_ms and at >= self._since:
            return True
        return any(start <= at <= end for start, end in self._spans)

    def forget(self, before: float) -> None:
        self._spans = [span for span in self._spans if span[1] >= before]

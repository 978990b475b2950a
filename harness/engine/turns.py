"""Keeping to an account's limit on new connections. A stream's clock starts only afterwards."""

import asyncio
import math
from collections import deque
from collections.abc import Callable, Iterator

from captionbench.harness.errors import EndpointError
from captionbench.harness.limits import RATE_LIMIT_WAIT_S

_MINUTE_S = 61  # with a second to spare, as connections do not take equally long to arrive
_NO_WAIT_S = 0.1
_FIRST_WAIT_S = 1.0
_LONGEST_WAIT_S = 15.0


def gap_s(per_minute: float | None) -> float:
    return _MINUTE_S / per_minute if per_minute else 0.0


class Turns:
    """One endpoint's, in one worker. They are evenly spaced, which suits every kind of limiter.

    Workers do not talk to each other. They start together, and each has every nth turn.
    """

    def __init__(
        self, per_minute: float | None, now: Callable[[], float], worker: int = 0, workers: int = 1
    ) -> None:
        self._now = now
        self._period_s = gap_s(per_minute) * workers
        self._is_shared = workers > 1
        self._next_at = now() + gap_s(per_minute) * worker
        self._queue = asyncio.Lock()
        self._patient = True
        self._latest: deque[float] = deque(maxlen=math.ceil((per_minute or 0) / workers) + 1)

    @property
    def is_taken(self) -> bool:
        """Whether `wait` would take a time worth mentioning."""
        now = self._now()
        return bool(self._period_s) and (
            self._queue.locked() or self._first_turn_from(now) > now + _NO_WAIT_S
        )

    async def wait(self) -> None:
        if self._period_s:
            async with self._queue:
                at = -math.inf
                while at < self._next_at:  # `take_at_once` may have moved it meanwhile
                    at = self._first_turn_from(self._now())
                    await asyncio.sleep(at - self._now())
                self._next_at = at + self._period_s
                self._latest.append(at)

    def take_at_once(self) -> bool:
        """For a connection within a stream, which cannot wait. False if it passes the cap."""
        if not self._period_s:
            return True
        now = self._now()
        if self._next_at - now < _MINUTE_S:  # no limiter remembers for longer
            self._next_at = self._first_turn_from(now) + self._period_s
        self._latest.append(now)
        return len(self._latest) != self._latest.maxlen or now - self._latest[0] >= _MINUTE_S - 1

    def _first_turn_from(self, now: float) -> float:
        if not self._is_shared:
            return max(now, self._next_at)
        # A turn that has only just begun is still good; the spare second covers that.
        late_s = now - self._next_at - min(0.25, self._period_s / 2)
        return self._next_at + max(0, math.ceil(late_s / self._period_s)) * self._period_s

    def wait_after(self, error: EndpointError | None, waits: Iterator[float]) -> float | None:
        """How long until another attempt, if `error` is a limit that may pass."""
        if error is None:
            self._patient = True
        if not (error and error.kind == "rate_limit" and self._patient):
            return None
        wait_s = next(waits, None)
        # An account with no credit is waited for once, and not for every clip.
        self._patient = wait_s is not None
        return wait_s


def growing_waits() -> Iterator[float]:
    """Together they outlast a limit that is counted by the minute."""
    wait_s, total_s = _FIRST_WAIT_S, 0.0
    while total_s < RATE_LIMIT_WAIT_S:
        yield wait_s
        total_s += wait_s
        wait_s = min(wait_s * 2, _LONGEST_WAIT_S)

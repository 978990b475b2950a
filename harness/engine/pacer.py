"""One timer for every stream of a process: a task and a sleep per frame cost several times more."""

import asyncio
import math
from bisect import insort
from collections import Counter, deque
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from captionbench.harness.engine.clock import Clock
from captionbench.harness.engine.rota import Rota

# Called with the time once its deadline has come. Gives its next deadline, or None to leave.
Paced = Callable[[float], float | None]

_LONGEST_PASS_S = 0.002  # then sockets are read, so that a burst does not delay captions' stamps
_ROUNDING_S = 1e-9
_DEADLINE = itemgetter(0)
_LONGEST_BEAT_MS = 5
_STREAMS_PER_BEAT = 40  # their frames take under half a millisecond to write
_ENOUGH_BEATS = 20  # more streams than fill these are shared among workers


def next_beat(now: float, frame_ms: int, streams: int) -> float:
    """When a stream that is ready now begins its audio.

    Many streams begin on a few beats of each frame, so those of one beat are written together.
    Else the process would wake each millisecond for a handful of frames.
    """
    groups = math.ceil(streams / _STREAMS_PER_BEAT)
    beats = max(math.ceil(frame_ms / _LONGEST_BEAT_MS), min(groups, _ENOUGH_BEATS))
    if groups == 1 or frame_ms <= beats:  # the timer is no finer than a millisecond
        return now
    beat_s = frame_ms / beats / 1000
    return round(math.ceil(now / beat_s) * beat_s, 6)


class Pacer:
    """Deadlines and the rotas' frames are served in order of time, however late we are."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._loop = asyncio.get_running_loop()
        # Sorted. Streams with one frame length take turns, so most deadlines go on the end.
        self._deadlines: deque[tuple[float, Paced]] = deque()
        self._rotas: dict[str, Rota] = {}
        self._wake: asyncio.Handle | None = None
        self.failure: Exception | None = None  # the loop would only log it, and every stream hang
        # Frames by lateness, in steps of LATENESS_STEP_S, since they were last taken.
        self.lateness: Counter[int] = Counter()

    def add(self, deadline: float, paced: Paced) -> None:
        insort(self._deadlines, (deadline, paced), key=_DEADLINE)
        if self._deadlines[0][0] == deadline:
            self._sleep()

    def remove(self, deadline: float, paced: Paced) -> None:
        self._deadlines.remove((deadline, paced))

    def rota(
        self, endpoint: str, frame_s: float, pack: Callable[[Sequence[Any]], Sequence[bytes]]
    ) -> Rota:
        """A stream joins it on its own turn, and keeps a deadline at which to leave."""
        if endpoint not in self._rotas:
            self._rotas[endpoint] = Rota(frame_s, pack, self._clock, self.lateness)
        return self._rotas[endpoint]

    def take_lateness(self) -> dict[int, int]:
        for rota in self._rotas.values():
            rota.count_lateness()
        taken = dict(self.lateness)
        self.lateness.clear()
        return taken

    def _sleep(self) -> None:
        if self._wake:
            self._wake.cancel()
        now, step_s = self._clock.source() - self._clock.origin, self._clock.resolution_s
        deadline = self._deadlines[0][0]
        rota_due = min(map(Rota.next_due, self._rotas.values()), default=math.inf)
        # A rota's frames that have only just fallen due wait a step: to chase each few of them
        # would keep a core busy.
        if min(deadline, rota_due + step_s / 2) <= now + _ROUNDING_S:
            self._wake = self._loop.call_soon(self._run_due)
        else:
            wait_s = min(deadline, rota_due) - now
            self._wake = self._loop.call_later(max(wait_s, step_s), self._run_due)

    def _run_due(self) -> None:
        deadlines, source, origin = self._deadlines, self._clock.source, self._clock.origin
        began = now = source() - origin
        try:
            while deadlines and now < began + _LONGEST_PASS_S:
                # The loop may wake early, so the clock decides what is due.
                is_due = deadlines[0][0] <= now + _ROUNDING_S
                until = deadlines[0][0] if is_due else began + _ROUNDING_S
                rota = min(self._rotas.values(), key=Rota.next_due, default=None)
                if rota and rota.next_due() <= until:
                    rota.send_batch(until)
                elif is_due:
                    self._give_turn(deadlines.popleft()[1], now)
                else:
                    break
                now = source() - origin
        except Exception as error:
            self.failure = error
            return
        if deadlines:
            self._sleep()

    def _give_turn(self, paced: Paced, now: float) -> None:
        following = paced(now)
        if following is None:
            return
        if self._deadlines and following < self._deadlines[-1][0]:
            insort(self._deadlines, (following, paced), key=_DEADLINE)
        else:
            self._deadlines.append((following, paced))

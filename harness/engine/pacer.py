"""One timer for every stream of a process: a task and a sleep per frame cost several times more."""

import asyncio
from bisect import insort
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import repeat
from operator import attrgetter, call

from captionbench.harness.endpoint import PackingConnection
from captionbench.harness.engine.clock import Clock
from captionbench.harness.records import LATENESS_STEP_S

_LONGEST_PASS_S = 0.002  # then sockets are read, so that a burst does not delay captions' stamps
_BATCH_FRAMES = 64
_ROUNDING_S = 1e-9
_TURN_AT = attrgetter("turn_at")


class Paced:
    """A stream, as the pacer sees it.

    About most frames there is nothing to decide, and the pacer sends those itself: the next
    `routine` of `frames`, `frame_s` apart. Any other turn is the stream's own to take.
    """

    # Under load these are all that is touched, so they stand together in memory.
    __slots__ = ("frame_s", "frames", "packer", "routine", "turn_at")

    turn_at: float
    routine: int
    frames: Iterator[bytes]
    frame_s: float
    packer: PackingConnection

    def take_turn(self, now: float) -> float | None:
        """Gives the time of its next turn, or None to leave."""
        raise NotImplementedError


class Pacer:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._loop = asyncio.get_running_loop()
        # Sorted. Streams with one frame length take turns, so most go back on the end.
        self._queue: deque[Paced] = deque()
        self._wake: asyncio.Handle | None = None
        self.failure: Exception | None = None  # the loop would only log it, and every stream hang
        # Frames by lateness, in steps of LATENESS_STEP_S, since the last tick.
        self.lateness: defaultdict[int, int] = defaultdict(int)

    def add(self, turn_at: float, paced: Paced) -> None:
        paced.turn_at = turn_at
        insort(self._queue, paced, key=_TURN_AT)
        if self._queue[0] is paced:
            self._sleep()

    def _now(self) -> float:
        return self._clock.source() - self._clock.origin

    def _sleep(self, patience_s: float = 0) -> None:
        if self._wake:
            self._wake.cancel()
        wait_s = self._queue[0].turn_at - self._now()
        if wait_s <= _ROUNDING_S - patience_s:
            self._wake = self._loop.call_soon(self._run_due)
        else:
            self._wake = self._loop.call_later(max(wait_s, self._clock.resolution_s), self._run_due)

    def _run_due(self) -> None:
        queue, now = self._queue, self._now()
        # The loop may wake early, so the clock decides what is due.
        due_by, give_way_at = now + _ROUNDING_S, now + _LONGEST_PASS_S
        try:
            while queue and queue[0].turn_at <= due_by and now < give_way_at:
                if not self._send_routine(due_by):
                    self._give_turn(queue.popleft(), now)
                now = self._now()
        except Exception as error:
            self.failure = error
            return
        if queue:
            # Chasing the few frames that fell due meanwhile would keep a core busy.
            self._sleep(patience_s=self._clock.resolution_s / 2)

    def _give_turn(self, paced: Paced, now: float) -> None:
        following = paced.take_turn(now)
        if following is not None:
            paced.turn_at = following
            if self._queue and following < self._queue[-1].turn_at:
                insort(self._queue, paced, key=_TURN_AT)
            else:
                self._queue.append(paced)

    def _send_routine(self, now: float) -> bool:
        """Send the routine frames at the head of the queue. False if there are none.

        All are packed first, then written back to back: a system call leaves the processor's
        caches cold, and Python that runs between two of them takes several times as long.
        """
        queue = self._queue
        latest = queue[-1].turn_at
        due: list[float] = []
        packets: list[bytes] = []
        sends: list[Callable[[bytes], object]] = []
        for _ in range(_BATCH_FRAMES):
            paced = queue[0]
            turn_at = paced.turn_at
            if turn_at > now or not paced.routine or not (packer := paced.packer).has_room:
                break
            due.append(turn_at)
            packets.append(packer.pack(next(paced.frames)))
            sends.append(packer.send_packet)
            paced.routine -= 1
            paced.turn_at = turn_at = turn_at + paced.frame_s
            if turn_at < latest:
                insort(queue, queue.popleft(), key=_TURN_AT)
            else:
                queue.rotate(-1)
                latest = turn_at
        stamps = map(call, repeat(self._clock.source))
        written = list(zip(due, stamps, map(call, sends, packets), strict=False))
        lateness, origin = self.lateness, self._clock.origin
        for due_at, stamp, _ in written:
            lateness[int((stamp - origin - due_at) / LATENESS_STEP_S + 0.5)] += 1
        return bool(written)

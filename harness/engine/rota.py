"""Routine frames, written many at a time.

Nearly every frame is routine: it is neither the last of its stream nor under planted stress, and
its socket has room. For a *spell* of such frames a `Sender` hands its stream to its endpoint's
rota, and takes it back when there is something to decide.

A rota is a queue of streams, in the order in which their next frames are due. All have one frame
length, so a stream that has just been written to is due last. `send_batch` therefore takes the
streams that are due off the front, puts them on the back, and writes a frame of each.

It uses `map` where a loop would be plainer. A system call leaves the processor's caches cold, and
Python that runs between two of them takes several times as long, so none runs for a single frame.
"""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from operator import add, call, itemgetter
from typing import Any

import numpy as np

from captionbench.harness.engine.clock import Clock
from captionbench.harness.run.records import LATENESS_STEP_S

_BATCH_FRAMES = 64
_UNCOUNTED_FRAMES = 1024
_STAMP = itemgetter(0)


class Rota:
    """Streams of one endpoint, which send a frame each in turn, round and round."""

    def __init__(
        self,
        frame_s: float,
        pack: Callable[[Sequence[Any]], Sequence[bytes]],
        clock: Clock,
        lateness: Counter[int],
    ) -> None:
        self._frame_s = frame_s
        self._pack = pack
        self._clock = clock
        self._lateness = lateness
        # The queue, with an entry for each stream in each list: when its next frame is due, where
        # its frames come from, and what writes one. Its ends are at most a frame apart.
        self._due: list[float] = []
        self._messages: list[Iterator[Any]] = []
        self._sends: list[Callable[[bytes], object]] = []
        # Of the frames whose lateness is still to be counted.
        self._written_at: list[float] = []
        self._were_due: list[float] = []

    def next_due(self) -> float:
        return self._due[0] if self._due else math.inf

    def join(self, due: float, messages: Iterator[Any], send: Callable[[bytes], object]) -> bool:
        """False if it is due over a frame from another stream, which would break the order."""
        if self._due and not self._due[-1] - self._frame_s <= due <= self._due[0] + self._frame_s:
            return False
        place = bisect_right(self._due, due)
        self._due.insert(place, due)
        self._messages.insert(place, messages)
        self._sends.insert(place, send)
        return True

    def leave(self, messages: Iterator[Any], due_after: float) -> float:
        """Gives the time at which the stream's next frame is due. A `send` may call this."""
        place = self._messages.index(messages, bisect_right(self._due, due_after))
        del self._messages[place], self._sends[place]
        return self._due.pop(place)

    def send_batch(self, until: float) -> None:
        """Write a frame of each stream that is due by `until`, up to a batch of them."""
        count = min(bisect_right(self._due, until), _BATCH_FRAMES)
        due, messages, sends = self._due[:count], self._messages[:count], self._sends[:count]
        # To the back of the queue before any write, since a write may make its stream leave.
        del self._due[:count], self._messages[:count], self._sends[:count]
        self._due += map(add, due, repeat(self._frame_s))
        self._messages += messages
        self._sends += sends

        packets = self._pack(list(map(next, messages)))
        # As: for send, packet in zip(sends, packets): written_at.append(clock()); send(packet)
        stamps = map(call, repeat(self._clock.source))
        writes = map(call, sends, packets)
        self._written_at += map(_STAMP, zip(stamps, writes, strict=False))
        self._were_due += due
        if len(self._were_due) > _UNCOUNTED_FRAMES:
            self.count_lateness()

    def count_lateness(self) -> None:
        """Add the frames written since the last count to the pacer's counts."""
        # The stamps are raw readings of the clock's source, so its origin is still in them.
        late_s = np.subtract(self._written_at, self._were_due) - self._clock.origin
        steps, frames = np.unique(np.rint(late_s / LATENESS_STEP_S).astype(int), return_counts=True)
        self._lateness.update(dict(zip(steps.tolist(), frames.tolist(), strict=True)))
        self._written_at, self._were_due = [], []

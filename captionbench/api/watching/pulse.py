"""Telling when the whole process stood still, and not just a thread that was busy."""

import threading
from time import perf_counter
from typing import NamedTuple

from captionbench.harness.engine.clock import seconds_asleep
from captionbench.harness.run.records import FREEZE_S

_BEAT_S = 0.2


class Freeze(NamedTuple):
    until: float  # by `perf_counter`
    length_s: float
    asleep_s: float


class Pulse:
    """Beats in a thread of its own until it is closed."""

    def __init__(self) -> None:
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._beat_at, self._asleep_s = perf_counter(), seconds_asleep()
        self._freezes: list[Freeze] = []
        threading.Thread(target=self._keep_beating, daemon=True).start()

    def take_freezes(self) -> list[Freeze]:
        """Even one that has ended so lately that the thread has yet to wake."""
        with self._lock:
            self._beat()
            taken, self._freezes = self._freezes, []
        return taken

    def close(self) -> None:
        self._closed.set()

    def _keep_beating(self) -> None:
        while not self._closed.wait(_BEAT_S):
            with self._lock:
                self._beat()

    def _beat(self) -> None:
        now, asleep_s = perf_counter(), seconds_asleep()
        length_s, slept_s = now - self._beat_at, max(asleep_s - self._asleep_s, 0)
        if max(length_s, slept_s) > FREEZE_S:
            self._freezes.append(Freeze(now, round(length_s, 3), round(slept_s, 2)))
        self._beat_at, self._asleep_s = now, asleep_s

"""Run time, and the event loop that keeps it."""

import asyncio
import sys
import time
from collections.abc import Callable


class Clock:
    """Seconds since it was made. Tests give it a virtual source."""

    def __init__(
        self, source: Callable[[], float] = time.perf_counter, resolution_s: float = 0.001
    ) -> None:
        self.source = source
        self.origin = source()
        # Event loops sleep in whole milliseconds; asking for less would spin.
        self.resolution_s = resolution_s

    def now(self) -> float:
        # Microseconds keep the log short, and are finer than any figure. `round(x, 6)` is slow.
        return round((self.source() - self.origin) * 1e6) / 1e6


def seconds_asleep() -> float:
    """Grows while the machine is suspended, which `perf_counter` does not see."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME) - time.perf_counter()
    elif sys.platform == "darwin":
        return time.clock_gettime(time.CLOCK_MONOTONIC) - time.perf_counter()
    else:
        return 0.0  # Windows counts through sleep, so it shows as lateness


def new_pacing_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.winmm.timeBeginPeriod(1)  # the default timer ticks every 15.6 ms
        return asyncio.new_event_loop()
    else:
        import uvloop

        return uvloop.new_event_loop()

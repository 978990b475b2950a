"""For the few tests whose subject is spoilt if the machine stands still for a moment."""

import functools
import json
import threading
import time
from contextlib import contextmanager

import pytest

TRIES = 3
_BEAT_S = 0.01


def stall_of(summary):
    """The longest that the run's own processes were held up, in seconds."""
    harness = summary["harness"]
    return max((harness["send_lateness_ms"]["max"] or 0) / 1000, harness["frozen_s"])


@contextmanager
def _oversleeping():
    """Gives a list of how late a thread of ours woke, for tests that make no run."""
    late_s, done = [0.0], threading.Event()

    def beat(woke_at):
        is_done = False
        while not is_done:
            is_done = done.wait(_BEAT_S)
            before, woke_at = woke_at, time.monotonic()
            late_s.append(woke_at - before - _BEAT_S)

    thread = threading.Thread(target=beat, args=(time.monotonic(),))
    thread.start()
    try:
        yield late_s
    finally:
        done.set()
        thread.join()


def spoilt_by_a_stall(*, over_s):
    """If the test fails and the machine stalled for that long, it is tried again, then skipped.

    A failure with no such stall stands. Each try has a `tmp_path` of its own, and the runs that it
    leaves there are asked how late they were.
    """

    def decorate(test):
        @functools.wraps(test)
        def tried(tmp_path, **fixtures):
            for number in range(TRIES):
                (folder := tmp_path / f"try-{number}").mkdir()
                try:
                    with _oversleeping() as late_s:
                        return test(tmp_path=folder, **fixtures)
                except Exception as error:
                    runs = (json.loads(path.read_bytes()) for path in folder.rglob("summary.json"))
                    stall_s = max([*late_s, *map(stall_of, runs)])
                    if stall_s <= over_s:
                        raise
                    failure = repr(error)[:200]
            pytest.skip(f"the machine stalled in each try, last for {stall_s:.2f} s: {failure}")

        return tried

    return decorate

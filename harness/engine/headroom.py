"""Readying a process for many sockets, so that opening them does not stop its loop."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SPARE_FILES = 256
_STREAMS_PER_COLLECTION = 4


def make_room_for_sockets(sockets: int) -> None:
    """The usual allowance of open files is 256 on macOS and 1,024 on Linux."""
    if sys.platform != "win32":
        import fcntl
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = sockets + _SPARE_FILES
        if most != resource.RLIM_INFINITY:
            wanted = min(wanted, most)
        with suppress(ValueError, OSError), open(os.devnull, "rb") as file:  # noqa: PTH123
            if 0 <= allowed < wanted:
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
            # Linux stops a process for some 15 ms whenever its table of files has to double.
            os.close(fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, wanted - 1))


@contextmanager
def short_collections(streams: int) -> Iterator[None]:
    """Keep the garbage collector's pauses to about a millisecond, as far as can be.

    What exists by now is never looked at again, and young objects are taken few at a time. A full
    collection takes 0.1 ms a stream, so it waits until streams have been replaced a few times.
    """
    young, middle, old = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(700, 1, max(old, streams // _STREAMS_PER_COLLECTION))
    try:
        yield
    finally:
        gc.set_threshold(young, middle, old)
        gc.unfreeze()

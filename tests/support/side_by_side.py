"""A pytest plugin that runs the whole suite on several workers, and keeps its quiet tests apart.

Much of the suite's time is spent waiting for audio to play, so there are more workers than cores.
A file stays on one worker, which therefore builds that file's fixtures once. The quiet tests have
a worker to themselves, which waits until the others only compute, at the lowest priority.
"""

import gc
import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from filelock import FileLock

WORKERS = 6
# Tests that play in real time or drive a browser. They start in this order, the longest first.
REAL_TIME = (
    "faults/test_harness_faults.py",
    "pages/",
    "commands/test_run.py",
    "manual/test_tutorial.py",
    "monitoring/test_real_prometheus.py",
    "calibration/test_calibrate.py",
    "commands/test_cluster.py",
    "faults/",
    "service/test_real_service.py",
    "soundcard/",
    "broadcast/test_way_out.py",
    "local/",
    "plugins/",
    "hosted/",
    "vendors/",
    "server/",
    "pitfalls/",
    "webrtc/",
)
_TESTS = Path(__file__).parents[1]
_HAS_PRIORITIES = hasattr(os, "nice")


def pytest_xdist_auto_num_workers(config):
    """Part of the suite runs in pytest's own process, where output and the debugger work."""
    paths = [(config.invocation_params.dir / path).resolve() for path in config.args]
    is_whole = paths in ([_TESTS], [_TESTS.parent]) and config.option.markexpr == "not slow"
    return WORKERS if is_whole and not config.option.keyword else 0


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        config.pluginmanager.register(Turns(config))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Every worker imports everything, and searching that for garbage is a waste of time."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def _is_quiet(item):
    return item.get_closest_marker("quiet") is not None


def _file_of(item):
    return Path(os.path.relpath(item.path, _TESTS)).as_posix()


def _group_of(item):
    """The tests of pages share one browser, and the pages that it opens."""
    if _is_quiet(item):
        return "quiet"
    return "pages" if _file_of(item).startswith("pages/") else _file_of(item)


def _rank(item):
    ranks = (rank for rank, start in enumerate(REAL_TIME) if _file_of(item).startswith(start))
    return next(ranks, len(REAL_TIME))


class Turns:
    """A worker holds a lock while its tests could disturb a quiet one, which takes every lock."""

    def __init__(self, config):
        self._folder = Path(config.option.basetemp).parent
        self._disturbing = FileLock(self._folder / f"{config.workerinput['workerid']}.lock")
        self._disturbing.acquire()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items):
        for item in items:
            item.add_marker(pytest.mark.xdist_group(_group_of(item)))
        # The quiet tests are dealt first, while every worker still has its priority.
        items.sort(key=lambda item: (not _is_quiet(item), _rank(item)))

    # Outermost, so that the wait does not count towards the test's timeout.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item):
        with ExitStack() as locks:
            if _is_quiet(item):
                self._disturbing.release()
                for path in sorted(self._folder.glob("gw*.lock")):
                    locks.enter_context(FileLock(path))
            elif _HAS_PRIORITIES:
                # This also keeps busy workers from starving a run's scorer and models, which
                # otherwise have a lower priority than their parent.
                os.nice(40)
                if _rank(item) == len(REAL_TIME):
                    self._disturbing.release()
            return (yield)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self):
        self._disturbing.release()

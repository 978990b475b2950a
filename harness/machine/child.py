"""Running a function in a spawned process, so that it cannot disturb pacing.

`multiprocessing` would import the user's script again, and would leave the child running after
`kill -9`. This child talks over its standard streams, and exits when they close.
"""

import asyncio
import gc
import os
import pickle
import queue
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO, Self

import cloudpickle
import psutil

from captionbench.harness.errors import CaptionbenchError, HarnessError
from captionbench.harness.machine.outputs import outlast_readers

_LENGTH_BYTES = 8
# The parent decides how a run stops, though a terminal signals the whole process group.
_BOOTSTRAP = """
import signal, sys
for name in {"SIGINT", "SIGTERM", "SIGHUP"} & vars(signal).keys():
    signal.signal(getattr(signal, name), signal.SIG_IGN)
sys.path[:] = sys.argv[1:]
from captionbench.harness.machine.child import serve_parent
serve_parent()
"""


def _framed(payload: bytes) -> bytes:
    return len(payload).to_bytes(_LENGTH_BYTES) + payload


class ChildDied(HarnessError):
    """The child's process ended while the parent still waited for it."""


class Child:
    """The parent's end."""

    def __init__(self, name: str, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._name = name
        self._process = process
        self._stdin = process.stdin
        self._stdout = process.stdout

    @classmethod
    async def start(
        cls, name: str, function: Callable[..., object], *arguments: object, yielding: bool = True
    ) -> Self:
        """Call `function(parent, *arguments)` there, at lower priority if `yielding`.

        What it returns is the last message, and an error that it raises is raised by `receive`.
        """
        process = await asyncio.create_subprocess_exec(
            # -P: a signal.py of the user's, in the current folder, is not Python's.
            *(sys.executable, "-P", "-c", _BOOTSTRAP, *sys.path),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
        )
        if yielding:
            _lower_priority(process.pid)
        child = cls(name, process)
        child.send(cloudpickle.dumps((function, arguments)))
        return child

    @property
    def pid(self) -> int:
        return self._process.pid

    def give_way(self) -> None:
        """To the pacer, from now on."""
        _lower_priority(self.pid)
        leave_first_core(self.pid)

    def send(self, message: object) -> None:
        """Never blocks. The child queues messages as they come, however busy it is."""
        if not self._stdin.is_closing():
            self._stdin.write(_framed(pickle.dumps(message)))

    async def receive(self) -> Any:
        try:
            length = int.from_bytes(await self._stdout.readexactly(_LENGTH_BYTES))
            message = pickle.loads(await self._stdout.readexactly(length))
        except asyncio.IncompleteReadError:
            status = await self._process.wait()
            raise ChildDied(f"the process of {self._name} died (exit status {status})") from None
        if isinstance(message, CaptionbenchError):
            raise message
        return message

    async def close(self) -> None:
        self._stdin.close()
        with suppress(ProcessLookupError):
            self._process.kill()
        await self._process.wait()


def usable_cores() -> int:
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else None
    return allowed or psutil.cpu_count() or 1


def collect_seldom() -> None:
    """For a process that folds: open streams hold many objects, and almost no cycles."""
    gc.set_threshold(20_000)


def leave_first_core(pid: int) -> None:
    """Keep a process off one core, so that the pacer always finds that one free.

    A low priority is not enough: Linux lets whatever is running finish a slice of 3 or 4 ms.
    """
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setaffinity(pid, sorted(os.sched_getaffinity(0))[1:])


def _lower_priority(pid: int) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if sys.platform == "win32":
            process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        else:
            process.nice(min(psutil.Process().nice() + 10, 19))


class Parent:
    """The child's end. Any thread may use it."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._outgoing = outgoing
        self._sending = threading.Lock()
        self._inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read, args=(incoming,), daemon=True).start()

    def _read(self, incoming: BinaryIO) -> None:
        while length := int.from_bytes(incoming.read(_LENGTH_BYTES)):
            self._inbox.put(incoming.read(length))
        os._exit(0)

    def receive(self, timeout_s: float | None = None) -> Any:
        """The next message, or None if there was none in time."""
        try:
            return pickle.loads(self._inbox.get(timeout=timeout_s))
        except queue.Empty:
            return None

    def send(self, message: object) -> None:
        with self._sending, suppress(BrokenPipeError):
            self._outgoing.write(_framed(pickle.dumps(message)))
            self._outgoing.flush()


def serve_parent() -> None:
    parent = Parent(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    # Keep libraries that print or prompt away from the pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    outlast_readers()
    try:
        function, arguments = pickle.loads(parent.receive())
        parent.send(function(parent, *arguments))
    except CaptionbenchError as error:
        parent.send(error)
    except Exception as error:
        if os.environ.get("CAPTIONBENCH_DEBUG"):
            raise
        parent.send(HarnessError(f"{type(error).__name__}: {error}"))
    sys.stdout.flush()
    os._exit(0)

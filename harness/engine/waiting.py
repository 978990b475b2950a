"""The first of several things to happen."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from typing import TypeVar

_Done = TypeVar("_Done")
# In a job on a free thread: done once the thread that waits for it has been interrupted.
_interrupt: ContextVar[Future[None]] = ContextVar("interrupt")


async def either(*events: asyncio.Event) -> None:
    await first_of(*(asyncio.create_task(event.wait()) for event in events))


async def first_of(*tasks: asyncio.Task[object]) -> None:
    """Cancels the others."""
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()


def first_cause(error: BaseException) -> BaseException:
    """What went wrong first in nested task groups."""
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


async def all_of(coroutines: Iterable[Coroutine[None, None, None]]) -> None:
    """Side by side. The first error ends the others, and is raised."""
    try:
        async with asyncio.TaskGroup() as tasks:
            for coroutine in coroutines:
                tasks.create_task(coroutine)
    except ExceptionGroup as group:
        raise first_cause(group) from None


def on_a_free_thread(job: Callable[[], _Done]) -> _Done:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # A notebook's thread already has a loop, and the job needs one to itself.
        return _on_another_thread(job)
    return job()


def _on_another_thread(job: Callable[[], _Done]) -> _Done:
    interrupt: Future[None] = Future()
    with ThreadPoolExecutor(1, initializer=_interrupt.set, initargs=(interrupt,)) as thread:
        outcome = thread.submit(job)
        try:
            return outcome.result()
        except KeyboardInterrupt:
            interrupt.set_result(None)
            with suppress(asyncio.CancelledError):
                return outcome.result()  # a run that is stopped still has one
            raise


def cancel_at_interrupt(task: asyncio.Task[object]) -> None:
    """For a job on a free thread, which Ctrl-C itself does not reach."""

    def cancel(_interrupt: Future[None]) -> None:
        with suppress(RuntimeError):  # its loop has closed
            task.get_loop().call_soon_threadsafe(task.cancel)

    if interrupt := _interrupt.get(None):
        interrupt.add_done_callback(cancel)

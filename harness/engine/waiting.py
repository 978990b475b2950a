"""The first of several things to happen."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Done = TypeVar("_Done")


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
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(job).result()
    return job()

"""A process kept ready, so that starting one is no part of connecting."""

import asyncio
from collections.abc import Callable
from functools import partial

from captionbench.harness.machine.child import Child


class Standby:
    """Each child serves one connection, and is killed to end it: a blocked write cannot be undone.

    `function` sends a message once it is ready.
    """

    def __init__(self, name: str, function: Callable[..., object], *arguments: object) -> None:
        self._start = partial(Child.start, name, function, *arguments, yielding=False)
        self._spare: asyncio.Task[Child] | None = None
        self._children: set[Child] = set()
        self._closing: set[asyncio.Task[None]] = set()
        self._stopped = False

    def prepare(self) -> "asyncio.Task[Child]":
        self._spare = self._spare or asyncio.create_task(self._ready_child())
        return self._spare

    async def take(self) -> Child:
        spare = self.prepare()
        await asyncio.wait([spare])  # cancelled, it leaves the child for the next to ask
        self._spare = None
        return spare.result()

    def discard(self, child: Child) -> None:
        if child in self._children:
            self._children.remove(child)
            closing = asyncio.create_task(child.close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
            if not self._stopped:
                self.prepare()

    async def stop(self) -> None:
        self._stopped = True
        if spare := self._spare:
            self._spare = None
            spare.cancel()
            await asyncio.gather(spare, return_exceptions=True)
        for child in list(self._children):
            self.discard(child)
        await asyncio.gather(*self._closing)

    async def _ready_child(self) -> Child:
        child = await self._start()
        self._children.add(child)
        await child.receive()
        return child

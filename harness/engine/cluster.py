"""Workers on a Dask cluster.

Each is an actor, because Dask silently runs a killed task again, which would replay streams. The
actor only relays: it paces in a process of its own, away from Dask's threads.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

import cloudpickle

from captionbench.harness.engine.spool import spool_folder
from captionbench.harness.engine.worker_process import (
    SILENCE_S,
    Assignment,
    DistantWorker,
    WorkerProcess,
)
from captionbench.harness.errors import CaptionbenchError, HarnessError, InputError, needs_extra

_CONNECT_TIMEOUT_S = 10
_CHUNK_BYTES = 8 * 2**20


class _Actor(WorkerProcess):
    """Lives on a Dask worker, with its own copy of the audio."""

    def __init__(self) -> None:
        super().__init__()
        self._cleanup = ExitStack()
        self._folder = self._cleanup.enter_context(spool_folder())
        self._abandonment: asyncio.Task[None] | None = None

    def take_audio(self, name: str, chunk: bytes) -> None:
        with (self._folder / name).open("ab") as file:
            file.write(chunk)

    async def prepare_here(self, pickled: bytes) -> None:
        assignment: Assignment = cloudpickle.loads(pickled)
        rounds = [
            replace(
                round_,
                spools={
                    label: replace(spool, path=self._folder / spool.path.name)
                    for label, spool in round_.spools.items()
                },
            )
            for round_ in assignment.rounds
        ]
        await self.prepare(replace(assignment, rounds=rounds))

    async def go(self) -> None:
        self._heard_from_run()
        await super().go()

    async def next_lines(self) -> bytes | None:
        self._heard_from_run()
        return await super().next_lines()

    async def close(self) -> None:
        if self._abandonment:
            self._abandonment.cancel()
        await super().close()
        self._cleanup.close()

    def _heard_from_run(self) -> None:
        """Dask leaves our process playing if the run is killed, and audio is billed."""

        async def close_after_silence() -> None:
            await asyncio.sleep(SILENCE_S)
            self._abandonment = None
            await self.close()

        if self._abandonment:
            self._abandonment.cancel()
        self._abandonment = asyncio.create_task(close_after_silence())


class _ClusterWorker:
    def __init__(self, actor: Any) -> None:
        self._actor = actor

    async def _call(self, method: str, *arguments: object) -> Any:
        try:
            return await getattr(self._actor, method)(*arguments)
        except CaptionbenchError:
            raise
        except Exception as error:
            # Dask tells of a dead worker in several ways, and names its address in them.
            raise HarnessError(f"its Dask worker was lost ({type(error).__name__})") from error

    async def prepare(self, assignment: Assignment) -> None:
        for path in {
            spool.path for round_ in assignment.rounds for spool in round_.spools.values()
        }:
            with path.open("rb") as file:
                while chunk := file.read(_CHUNK_BYTES):
                    await self._call("take_audio", path.name, chunk)
        await self._call("prepare_here", cloudpickle.dumps(assignment))

    async def go(self) -> None:
        await self._call("go")

    async def next_lines(self) -> bytes | None:
        lines: bytes | None = await self._call("next_lines")
        return lines

    async def stop(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._call("stop"), _CONNECT_TIMEOUT_S)

    async def close(self) -> None:
        with suppress(HarnessError, TimeoutError):
            await asyncio.wait_for(self._call("close"), _CONNECT_TIMEOUT_S)


@asynccontextmanager
async def cluster_workers(address: str, most: int) -> AsyncIterator[list[DistantWorker]]:
    """One for each worker of the scheduler at `address`, up to `most`."""
    with needs_extra("cluster", "--cluster"):
        from distributed import Client

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = await Client(address, asynchronous=True, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"--cluster: no Dask scheduler answers at {address}") from error
    try:
        addresses = sorted(await client.nthreads())[:most]
        if not addresses:
            raise InputError(f"--cluster: the scheduler at {address} has no workers")
        futures = [client.submit(_Actor, actor=True, workers=[at], pure=False) for at in addresses]
        try:
            actors = await asyncio.wait_for(client.gather(futures), 6 * _CONNECT_TIMEOUT_S)
        except Exception as error:
            raise HarnessError(
                f"--cluster: a worker cannot start ({type(error).__name__}); "
                "install this version of captionbench on every worker"
            ) from error
        yield [_ClusterWorker(actor) for actor in actors]
    finally:
        await client.close()

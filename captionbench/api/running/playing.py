"""Playing into a run folder: once, or as a service does, day after day."""

import asyncio
import gc
import shutil
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, replace

from captionbench.api.running.live_scoring import LiveScorer
from captionbench.api.running.workers import RunPlan, play, prepared_workers
from captionbench.harness.engine.worker_process import DistantWorker
from captionbench.harness.errors import HarnessError
from captionbench.harness.progress import Progress
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.log import Reserve


@dataclass
class RunPlayer:
    run_plan: RunPlan
    processes: int
    cluster: str | None
    finding: Callable[[RunFolder], AbstractAsyncContextManager[None]]
    store_inputs: Callable[[RunFolder], None]
    progress: Progress
    scorer: LiveScorer | None = None  # that merges the workers' counts
    _last: RunFolder | None = None

    def workers(self) -> AbstractAsyncContextManager[dict[str, DistantWorker]]:
        return prepared_workers(self.run_plan, self.processes, self.cluster, self.progress)

    async def into(
        self,
        folder: RunFolder,
        workers: Mapping[str, DistantWorker],
        cut_short: asyncio.Event | None = None,
    ) -> bool:
        """False if we failed, and the log says how."""
        with Reserve(folder.log) as reserve:
            try:
                async with self.finding(folder):
                    await play(self.run_plan, workers, folder, self.scorer, cut_short)
            except HarnessError as error:
                reserve.log_failure(str(error))
                return False
        return True

    async def play(self, folder: RunFolder, seconds: float, cut_short: asyncio.Event) -> bool:
        """A day ends as any soak does: at a word's end, and with a wait for the last captions."""
        playback = replace(self.run_plan.playback, duration_s=seconds)
        self.run_plan = replace(self.run_plan, playback=playback, keeps_endpoints=True)
        self._last = folder
        gc.collect()  # a worker freezes all that exists, and would keep yesterday's garbage
        async with self.workers() as workers:
            return await self.into(folder, workers, cut_short)

    async def move_on(self, folder: RunFolder, begun: Callable[[], None]) -> None:
        assert self._last
        with suppress(OSError):  # copying the audio only saves the time to encode it again
            shutil.copytree(self._last.path / "audio", folder.path / "audio")
        self.store_inputs(folder)
        begun()

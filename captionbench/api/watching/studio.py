"""All of a watch's channels at once. Each has a thread, since finding words takes its time."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Self

from captionbench.api.running.scenario import Scenario
from captionbench.api.watching.channel import Channel
from captionbench.api.watching.live import WatchedStream
from captionbench.api.watching.recording import WatchedRecording
from captionbench.api.watching.seam import Seam
from captionbench.api.watching.second_recogniser import Sampler, SecondRecogniser
from captionbench.api.watching.worst_moments import SoundShelf, WorstMoments
from captionbench.harness.engine.waiting import first_of
from captionbench.harness.errors import CaptionbenchError
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.log import LogWriter, Reserve
from captionbench.scenarios.finding import WordFinder

Watched = WatchedStream | WatchedRecording

_LOOK_EVERY_S = 0.5


class Studio:
    """They play from when it is entered until it is left, or all have ended, or one has failed."""

    def __init__(
        self,
        folder: RunFolder,
        channels: Sequence[tuple[Watched, WordFinder]],
        scenario: Scenario,
        second: SecondRecogniser | None,
        store_inputs: Callable[[RunFolder], None],
    ) -> None:
        self._channels = channels
        self._second = second
        self._store_inputs = store_inputs
        shelf = SoundShelf(folder)
        self._moments = [
            WorstMoments(watched.label, shelf) if scenario.audio else None
            for watched, _ in channels
        ]
        self._outputs = [LogWriter(folder.log, str(at)).write for at in range(len(channels))]
        self._seams = [Seam(output) for output in self._outputs] if scenario.service else []
        self._stopped = threading.Event()
        self._reserving = ExitStack()
        self._reserve = Reserve(folder.log)

    async def __aenter__(self) -> Self:
        loop, count = asyncio.get_running_loop(), len(self._channels)
        self._reserving.enter_context(self._reserve)
        self._threads = ThreadPoolExecutor(count)
        self._playing = [loop.run_in_executor(self._threads, self._play, at) for at in range(count)]
        self.ended = asyncio.create_task(
            asyncio.wait(self._playing, return_when=asyncio.FIRST_EXCEPTION)
        )
        return self

    async def __aexit__(self, *_error: object) -> None:
        self._stopped.set()
        with self._reserving, self._threads:
            await asyncio.wait(self._playing)
            try:
                await asyncio.gather(*self._playing)
            except CaptionbenchError as error:
                self._reserve.log_failure(str(error))

    async def play(self, folder: RunFolder, seconds: float, cut_short: asyncio.Event) -> bool:
        waits = asyncio.sleep(seconds), cut_short.wait(), asyncio.wait([self.ended])
        await first_of(*map(asyncio.create_task, waits))
        return not self.ended.done()

    async def move_on(self, folder: RunFolder, begun: Callable[[], None]) -> None:
        self._store_inputs(folder)
        self._reserving.close()
        self._reserve = self._reserving.enter_context(Reserve(folder.log))
        shelf = SoundShelf(folder)
        for number, (seam, moments) in enumerate(zip(self._seams, self._moments, strict=True)):
            moved = partial(moments.move_on, shelf) if moments else None
            seam.move_on(LogWriter(folder.log, str(number)).write, moved)
        begun()
        while not all(seam.is_settled.is_set() for seam in self._seams):
            if self.ended.done():
                self._stopped.set()  # a channel that ends settles its seam
                await asyncio.wait(self._playing)
                return
            await asyncio.sleep(_LOOK_EVERY_S)

    def stop(self) -> None:
        self._stopped.set()

    def _play(self, number: int) -> None:
        watched, finder = self._channels[number]
        is_recording = isinstance(watched, WatchedRecording)
        sampler = Sampler(self._second, may_wait=is_recording) if self._second else None
        output = self._seams[number].write if self._seams else self._outputs[number]
        channel = Channel(
            watched.label, str(number), finder, output, self._moments[number], sampler
        )
        is_whole = True  # what fails says so itself
        try:
            is_whole = watched.play(channel, self._stopped)
        finally:
            channel.end("finished" if is_whole else "stopped")

"""A service's life: one run folder after another, with the old ones closed and kept in bounds."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol, Self

from filelock import FileLock, Timeout

from captionbench.api.service import archive, closing
from captionbench.harness.engine.waiting import first_of
from captionbench.harness.errors import CaptionbenchError, InputError
from captionbench.harness.progress import Progress
from captionbench.harness.run.folder import RunFolder

DAY_S = 86_400.0
LOOK_EVERY_S = 60.0
_SHORTEST_SHARE = 1 / 144  # of a day: a folder that would end sooner goes on to the next midnight


class DayScorer(Protocol):
    @property
    def has_failed(self) -> bool: ...

    def follow(self, folder: RunFolder) -> None: ...

    async def finish(self) -> object: ...


class Daily(Protocol):
    """What a service runs."""

    async def play(self, folder: RunFolder, seconds: float, cut_short: asyncio.Event) -> bool:
        """For that long, or until told. False if it cannot go on afterwards."""

    async def move_on(self, folder: RunFolder, begun: Callable[[], None]) -> None:
        """Ready a new folder, call `begun`, and return once the last one's log is whole."""


class ServiceDays:
    """Entering it takes `out` for this process alone, until it ends in whatever way."""

    def __init__(
        self,
        out: Path,
        budget_bytes: int,
        duration_s: float,
        progress: Progress,
        now: Callable[[], float] = time.time,
        close: Callable[[archive.Day], Awaitable[list[str]]] = closing.close_apart,
    ) -> None:
        self._out = out
        self._budget_bytes = budget_bytes
        self._duration_s = duration_s
        self._progress = progress
        self._now = now
        self._close = close
        self._lock = FileLock(out / "service.lock", timeout=0)
        self._in_use: set[RunFolder] = set()
        self._has_work = asyncio.Event()

    def __enter__(self) -> Self:
        if RunFolder(self._out).info_file.exists():
            raise InputError(f"{self._out}: is a run folder; give a service an --out of its own")
        try:
            self._out.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise InputError(
                f"{self._out}: another service is writing there; stop it, or choose another --out"
            ) from None
        except OSError as error:
            raise InputError(f"{self._out}: cannot write there ({error.strerror})") from error
        self._say(archive.keep_within(self._out, self._budget_bytes))
        return self

    def __exit__(self, *_error: object) -> None:
        self._lock.release()

    def new_folder(self, not_before: float = 0) -> RunFolder:
        folder = archive.begin_day(self._out, max(self._now(), not_before))
        self._in_use.add(folder)
        self._progress(f"Writing to {folder.path}")
        return folder

    async def run(
        self, folder: RunFolder, daily: Daily, scorer: DayScorer, stopped: asyncio.Future[None]
    ) -> RunFolder:
        """Until its time is up, or `stopped` is done. Gives the last folder, still to be scored."""
        ends_at, played_until = self._now() + self._duration_s, 0.0
        tidying = asyncio.create_task(self._keep_tidy())
        try:
            while True:
                until = min(_next_midnight(max(self._now(), played_until)), ends_at)
                cut_short = asyncio.Event()
                watching = asyncio.create_task(
                    self._set_when_due(cut_short, folder, scorer, stopped)
                )
                try:
                    goes_on = await daily.play(folder, until - self._now(), cut_short)
                finally:
                    watching.cancel()
                played_until = self._now() if cut_short.is_set() else until
                if not goes_on or stopped.done() or scorer.has_failed or played_until >= ends_at:
                    return folder
                last, folder = folder, self.new_folder(played_until)
                await daily.move_on(folder, partial(scorer.follow, folder))
                await scorer.finish()
                self._in_use.discard(last)
                self._has_work.set()
        finally:
            tidying.cancel()
            await asyncio.wait([tidying])

    def close_down(self) -> None:
        """Once the last folder is scored. If this is cut short, the next start takes it up."""
        for day in archive.days_in(self._out):
            if not day.ledger.closed:
                self._say(list(closing.close(day)))
        self._say(archive.keep_within(self._out, self._budget_bytes, self._in_use))

    async def _set_when_due(
        self,
        cut_short: asyncio.Event,
        folder: RunFolder,
        scorer: DayScorer,
        stopped: asyncio.Future[None],
    ) -> None:
        """Only a closed log can be dropped, so one that takes half of the budget ends early."""
        while not (stopped.done() or scorer.has_failed):
            await asyncio.wait([stopped], timeout=LOOK_EVERY_S)
            log_bytes = await asyncio.to_thread(archive.size_of, folder.log.glob("*.jsonl*"))
            if log_bytes > self._budget_bytes / 2:
                self._progress(f"The log of {folder.path} has taken half of --disk-budget")
                break
        cut_short.set()

    async def _keep_tidy(self) -> None:
        tried: set[RunFolder] = set()
        while True:
            self._has_work.clear()
            with suppress(OSError):  # the next look may fare better, and playing goes on
                days = await asyncio.to_thread(lambda: [*archive.days_in(self._out)])
                left = [d for d in days if not d.ledger.closed and d.folder not in self._in_use]
                for day in left:
                    if day.folder not in tried:
                        await self._try_closing(day)
                tried = {day.folder for day in left}
                limits = self._out, self._budget_bytes, set(self._in_use)
                self._say(await asyncio.to_thread(archive.keep_within, *limits))
            waits = asyncio.sleep(LOOK_EVERY_S), self._has_work.wait()
            await first_of(*map(asyncio.create_task, waits))

    async def _try_closing(self, day: archive.Day) -> None:
        try:
            self._say(await self._close(day))
        except CaptionbenchError as error:
            self._progress(
                f"{day.folder.path} could not be closed ({error}); a restart tries again"
            )

    def _say(self, lines: list[str]) -> None:
        for line in lines:
            self._progress(line)


def _next_midnight(after: float) -> float:
    """In UTC, where every day is as long."""
    return (after / DAY_S + _SHORTEST_SHARE + 1) // 1 * DAY_S

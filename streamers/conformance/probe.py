"""One connection driven by hand, with all that the endpoint did on it kept."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from captionbench.harness.captions import Caption, Note
from captionbench.harness.display import Display, DisplayRow
from captionbench.harness.endpoint import Connection
from captionbench.harness.errors import EndpointError
from captionbench.harness.scoring.display.delivered import DisplayWords


class Broken(Exception):
    """The endpoint broke a rule. The message says how."""


class Probe:
    """A `FeedListener`."""

    connection: Connection

    def __init__(self, patience_s: float) -> None:
        self._patience_s = patience_s
        self._has_room = asyncio.Event()
        self._stamped = False
        self._rows = DisplayWords()
        self.end = asyncio.Event()
        self.error: EndpointError | None = None
        self.captions: list[Caption] = []
        self.notes: list[Note] = []
        self.unstamped = 0  # updates that `arrived` did not precede
        self.times_full = 0
        self.longest_write_s = 0.0

    @property
    def screen(self) -> str:
        segments = {caption.segment: caption.text for caption in self.captions}
        return " ".join(" ".join(segments[number] for number in sorted(segments)).split())

    async def send(self, frames: Sequence[bytes], frame_s: float) -> None:
        """Paced if `frame_s` is not 0. It stops early if the connection ends."""
        began = time.perf_counter()
        for count, frame in enumerate(frames, 1):
            await asyncio.sleep(max(0, began + count * frame_s - time.perf_counter()))
            if self.end.is_set():
                return
            self._has_room.clear()
            before = time.perf_counter()
            has_room = self.connection.write(frame)
            self.longest_write_s = max(self.longest_write_s, time.perf_counter() - before)
            if not has_room:
                self.times_full += 1
                await self._wait(self._has_room, "it was full, and still took no audio")

    async def close(self) -> None:
        """Raises the connection's error, if it ends in one."""
        if self.end.is_set():
            raise self.error or Broken("it ended before it was asked to")
        self.connection.request_close()
        await self._wait(self.end, "it was asked to close, and was still open")
        if self.error:
            raise self.error

    async def _wait(self, event: asyncio.Event, failing: str) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(event.wait(), self._patience_s)
        if not event.is_set():
            raise Broken(f"{failing} after {self._patience_s:g} s")

    def arrived(self, message: str | bytes | None = None) -> None:
        self._stamped = True

    def show(self, captions: Sequence[Caption]) -> None:
        if not self.end.is_set():
            self.unstamped += not self._stamped
            self._stamped = False
            self.captions += captions

    def show_rows(self, rows: Sequence[DisplayRow]) -> None:
        messages = self._rows.show(Display(time.perf_counter(), tuple(rows))) + self._rows.release()
        self.show([caption for _, captions in messages for caption in captions])

    def writable(self) -> None:
        self._has_room.set()

    def ended(self, error: EndpointError | None = None) -> None:
        if not self.end.is_set():
            self.error = error
            self.end.set()
            self._has_room.set()

    def note(self, note: Note) -> None:
        self.notes.append(note)

    def heard_late(self, shift_s: float) -> None: ...

    def spoiled(self, reason: str) -> None: ...

"""What all text feeds share: the connection that now gets their captions, and its warnings."""

import asyncio
from collections.abc import Sequence

from captionbench.harness.captions import Caption, Note
from captionbench.harness.endpoint import FeedListener
from captionbench.harness.progress import Progress, silent

PATIENCE_S = 45


class TextFeed:
    """The part of a `Feed` that does not depend on how text travels.

    Text that comes between two connections belongs to no programme, and is dropped.
    """

    def __init__(self) -> None:
        self._progress: Progress = silent
        self._listener: FeedListener | None = None
        self._waiting: asyncio.TimerHandle | None = None
        self._following: asyncio.Task[None] | None = None  # for a feed that fetches its text
        self._warned: set[str] = set()
        self._found = "nothing has come"  # instead of captions

    async def attach(self, listener: FeedListener) -> None:
        self.detach()
        self._listener = listener
        self._warned.clear()
        self._waiting = asyncio.get_running_loop().call_later(PATIENCE_S, self._tell_of_silence)

    def played(self, frame: bytes) -> None:
        pass

    async def caught_up(self) -> None:
        pass

    def detach(self) -> None:
        self._listener = None
        self._stop_waiting()

    async def stop(self) -> None:
        self.detach()
        if self._following:
            self._following.cancel()
            await asyncio.wait([self._following])

    def _arrived(self, message: str | bytes | None = None) -> None:
        if self._listener:
            self._listener.arrived(message)

    def _show(self, captions: Sequence[Caption]) -> None:
        if self._listener and captions:
            self._stop_waiting()
            self._listener.show(captions)

    def _warn(self, message: str) -> None:
        """Once for each connection, both at once and in the summary."""
        if self._listener and message not in self._warned:
            self._warned.add(message)
            self._progress(message)
            self._listener.note(Note("warning", message))

    def _stop_waiting(self) -> None:
        if self._waiting:
            self._waiting.cancel()
            self._waiting = None

    def _tell_of_silence(self) -> None:
        self._warn(f"no captions in the first {PATIENCE_S} s: {self._found}")

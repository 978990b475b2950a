"""What a way out (a sound card, or a broadcast) asks of the way by which captions come back.

All of this runs on the pacing loop, so nothing here may block or compute for long.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from captionbench.harness.endpoint import FeedListener
from captionbench.harness.progress import Progress


@dataclass(frozen=True)
class FeedTraits:
    settings: Mapping[str, Any] = field(default_factory=dict)  # for run.json, so never a secret
    secrets: tuple[str, ...] = field(default=(), repr=False)
    returns_media: bool = False  # so its captions are timed on the returned stream's timeline


class Feed(Protocol):
    async def start(self, sample_rate: int, progress: Progress) -> FeedTraits:
        """Before the clock starts. A feed that listens tells `progress` its address."""

    async def attach(self, listener: FeedListener) -> None:
        """A connection begins: tell `listener` of all that comes, until `detach`.

        It may raise `EndpointError`, but does not wait for a return, which may appear only once
        the programme flows.
        """

    def played(self, frame: bytes) -> None:
        """Each frame of the connection's mono 16-bit PCM, as it is written."""

    async def caught_up(self) -> None:
        """Returns once all that was played has come back, or never will."""

    def detach(self) -> None: ...

    async def stop(self) -> None:
        """It may be called twice, or after a `start` that failed."""

"""What all streams of one worker share."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from captionbench.harness.engine.clock import Clock
from captionbench.harness.engine.freezes import FreezeGuard
from captionbench.harness.engine.link import Link
from captionbench.harness.engine.pacer import Pacer
from captionbench.harness.engine.plan import Playback, Target
from captionbench.harness.run.records import Record


@dataclass(frozen=True)
class Stage:
    worker: str
    playback: Playback
    clock: Clock
    pacer: Pacer
    log: Callable[[Record], None]
    freezes: FreezeGuard | None = None  # in a soak or a batch
    _numbers: Iterator[int] = field(default_factory=itertools.count)

    def new_stream_id(self) -> str:
        return f"{self.worker}.{next(self._numbers)}"

    def new_link(self, target: Target, stream: str, language: str) -> Link:
        return Link(target, stream, self.clock, self.log, self.playback.keep_messages, language)

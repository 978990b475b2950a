"""The planted captioner as an `Endpoint`: behind `serve`, or in-process on a virtual clock."""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol, runtime_checkable

from msgspec import Struct, structs

from captionbench.harness.clip import Clip
from captionbench.harness.endpoint import Connection, Listener, Traits
from captionbench.harness.errors import EndpointError
from captionbench.harness.progress import Progress, silent
from captionbench.streamers.server.planted.behaviour import Behaviour
from captionbench.streamers.server.planted.captioner import Captioner, HeardWord, PlannedMessage
from captionbench.streamers.server.planted.script import KnownClips

_GUESSING = (
    "This audio matches no clip exactly, so the clips are taken to play once, in order and 1 s "
    "apart; the captions are right only with --continuous and one job."
)


class SentWord(Struct, frozen=True, gc=False):
    clip: str
    index: int  # among the clip's words and sound labels
    end_s: float


class Sent(Struct, frozen=True, omit_defaults=True, gc=False):
    """One message as it was really sent. Times but `at` are seconds of the connection's audio."""

    connection: int
    at: float  # on the endpoint's clock
    due_s: float  # where the planted behaviour puts it
    heard_s: float  # the end of the frame that set it off
    right: SentWord | None = None  # is shown right from now on
    finalised: tuple[SentWord, ...] = ()
    erased: int = 0
    flushed: bool = False


@runtime_checkable
class CarriedListener(Protocol):
    """Its audio came through a codec, and it puts captions back into that programme."""

    def due(self, audio_s: float) -> None:
        """Where in the connection's audio the next captions belong."""


class PlantedEndpoint:
    def __init__(
        self,
        clips: Sequence[Clip],
        behaviour: Behaviour,
        record: Callable[[Sent], object] | None = None,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self.behaviour = behaviour
        self.script = KnownClips(clips, behaviour.sample_rate)
        self.record = record
        self.clock = clock
        self.open: set[int] = set()
        self._connections = 0
        self._progress: Progress = silent

    async def start(self, progress: Progress) -> Traits:
        self._progress = progress
        settings = {"model": "planted", **structs.asdict(self.behaviour)}
        return Traits(sample_rate=self.behaviour.sample_rate, settings=settings, ends_turns=True)

    async def connect(self, listener: Listener) -> Connection:
        limit = self.behaviour.max_streams
        if limit is not None and len(self.open) >= limit:
            raise EndpointError(f"planted to take {limit} streams at most", "rate_limit")
        self._connections += 1
        return _PlantedConnection(self, self._connections, listener)

    async def stop(self) -> Mapping[str, float]:
        return {}

    def warn_once_of_guessing(self) -> None:
        if self.script.had_to_count:
            self._progress(_GUESSING)
            self._progress = silent


class _PlantedConnection:
    def __init__(self, endpoint: PlantedEndpoint, number: int, listener: Listener) -> None:
        behaviour = endpoint.behaviour
        self._endpoint = endpoint
        self._number = number
        self._listener = listener
        self._disconnect_at_s = behaviour.disconnect_at
        self._carried = listener if isinstance(listener, CarriedListener) else None
        speaker = str(number) if behaviour.sign else None
        self._captioner = Captioner(endpoint.script, behaviour, speaker, bool(self._carried))
        endpoint.open.add(number)

    def write(self, frame: bytes) -> bool:
        if self._number in self._endpoint.open:
            if messages := self._captioner.hear(frame):
                self._send(messages)
                self._endpoint.warn_once_of_guessing()
            drop_s = self._disconnect_at_s
            if drop_s is not None and self._captioner.heard_s >= drop_s:
                self._end(EndpointError("planted disconnect", "dropped"))
        return True

    def request_close(self) -> None:
        if self._number in self._endpoint.open:
            self._send(self._captioner.flush(), flushed=True)
            self._end(None)

    def abort(self) -> None:
        self._endpoint.open.discard(self._number)

    def _end(self, error: EndpointError | None) -> None:
        self.abort()
        asyncio.get_running_loop().call_soon(self._listener.ended, error)

    def _send(self, messages: Iterable[PlannedMessage], flushed: bool = False) -> None:
        record = self._endpoint.record
        for message in messages:
            at = self._endpoint.clock()
            if self._carried:
                self._carried.due(message.due_s)
            self._listener.arrived()
            self._listener.show(message.captions)
            if record:
                right = _sent_word(message.right) if message.right else None
                finalised = tuple(map(_sent_word, message.finalised))
                times = at, message.due_s, self._captioner.heard_s
                record(Sent(self._number, *times, right, finalised, message.erased, flushed))


def _sent_word(word: HeardWord) -> SentWord:
    return SentWord(word.clip, word.index, word.end)

"""An endpoint, offered as a captioning service."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager

import psutil

from captionbench.harness.audio import PCM_SAMPLE_BYTES
from captionbench.harness.captions import Caption, Note
from captionbench.harness.endpoint import Connection
from captionbench.harness.errors import CaptionbenchError, EndpointError
from captionbench.harness.progress import Progress
from captionbench.streamers.broadcast.ingest import Ingest
from captionbench.streamers.network.addresses import bind, host_and_port
from captionbench.streamers.server.broadcast.hold import CodedPacket, HeldProgramme, ReturnTiming
from captionbench.streamers.server.broadcast.intake import (
    Intake,
    PushBegan,
    PushedSound,
    PushEnded,
    PushEvent,
)
from captionbench.streamers.server.broadcast.way_back import Outgoing, WayBack
from captionbench.streamers.server.session import Service

_MOST_BEHIND_S = 120
_WAYS = ("in", "out")


class _CaptionedPush:
    """To the endpoint it is a `Listener`. It outlives the push for as long as the hold."""

    def __init__(
        self, began: PushBegan, service: Service, timing: ReturnTiming, tell: Progress
    ) -> None:
        self.outgoing = Outgoing(began.sample)
        self._drop = began.drop
        self._service = service
        self._tell = tell
        self._held = HeldProgramme(timing, began.length_size)
        self._timer: asyncio.TimerHandle | None = None
        self._backlog: deque[bytes] = deque()
        self._written_s = self._received_s = self._until_s = 0.0
        self._due_s: float | None = None
        self._connection: Connection | None = None
        self._has_room = self._is_finished = False
        self._connecting = asyncio.create_task(self._connect())

    def add(self, packet: CodedPacket) -> None:
        self._held.add(packet, time.perf_counter())
        self._release()

    def hear(self, sound: PushedSound) -> None:
        self._backlog.append(sound.pcm)
        self._received_s += self._seconds(sound.pcm)
        self._until_s = sound.until_s
        self._write()
        if self._received_s - self._written_s > _MOST_BEHIND_S:
            self._fail(f"the model fell {_MOST_BEHIND_S} s behind")
        self._held.captioned_s = sound.until_s
        self._release()

    def finish(self) -> None:
        self._is_finished = True
        self._leave_endpoint()
        self._held.finish()
        self._release()

    def due(self, audio_s: float) -> None:
        self._due_s = self._until_s - self._received_s + audio_s

    def show(self, captions: Sequence[Caption]) -> None:
        self._held.show(self._until_s if self._due_s is None else self._due_s, captions)

    def writable(self) -> None:
        self._has_room = True
        self._write()

    def ended(self, error: EndpointError | None = None) -> None:
        if self._connection:
            self._fail(str(error or "the endpoint ended the stream"))

    def arrived(self, message: str | bytes | None = None) -> None: ...

    def note(self, note: Note) -> None: ...

    def heard_late(self, shift_s: float) -> None: ...

    def spoiled(self, reason: str) -> None: ...

    async def _connect(self) -> None:
        try:
            self._connection = await self._service.endpoint.connect(self)
        except CaptionbenchError as error:
            self._fail(str(error))
        else:
            self.writable()

    def _write(self) -> None:
        while self._connection and self._has_room and self._backlog:
            pcm = self._backlog.popleft()
            self._written_s += self._seconds(pcm)
            self._has_room = self._connection.write(pcm)

    def _seconds(self, pcm: bytes) -> float:
        return len(pcm) / PCM_SAMPLE_BYTES / self._service.sample_rate

    def _release(self) -> None:
        now = time.perf_counter()
        self.outgoing.add(self._held.release(now))
        leaves_at = self._held.next_leaves_at
        if leaves_at is None and self._is_finished:
            self.outgoing.end()
        elif leaves_at is not None and leaves_at > now and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(leaves_at - now, self._on_time)

    def _on_time(self) -> None:
        self._timer = None
        self._release()

    def _fail(self, cause: str) -> None:
        self._tell(f"Dropping the programme: {cause}")
        self._leave_endpoint()
        self._drop()

    def _leave_endpoint(self) -> None:
        self._connecting.cancel()
        connection, self._connection = self._connection, None
        if connection:
            connection.abort()


@asynccontextmanager
async def captioning(
    service: Service,
    host: str,
    port: int,
    timing: ReturnTiming,
    push: Ingest | None,
    tell: Progress,
) -> AsyncIterator[list[str]]:
    """Takes one programme at a time on `port`. Unless pushed, the return is on the next port."""
    ports = _checked_ports(host, [port] if push else [port, port and port + 1])
    places = (host_and_port(host, each) for each in ports)
    urls = [f"rtmp://{place}/live/{way}" for place, way in zip(places, _WAYS, strict=False)]
    way_back = WayBack(push or Ingest.read(urls[1], "serve"), not push, tell)
    current: _CaptionedPush | None = None

    def take(event: PushEvent) -> None:
        nonlocal current
        match event:
            case PushBegan():
                current = _CaptionedPush(event, service, timing, tell)
                way_back.add(current.outgoing)
            case CodedPacket() if current:
                current.add(event)
            case PushedSound() if current:
                current.hear(event)
            case PushEnded(trouble):
                if trouble:
                    tell(f"Dropping the programme: {trouble}")
                if current:
                    current.finish()
                current = None

    loop = asyncio.get_running_loop()
    intake = Intake(
        urls[0], service.sample_rate, lambda event: loop.call_soon_threadsafe(take, event)
    )
    try:
        await way_back.ready()
        await _until_listening(ports[0])
        yield urls
    finally:
        await asyncio.to_thread(intake.stop, host, ports[0])
        take(PushEnded())
        await way_back.stop()


def _checked_ports(host: str, ports: Sequence[int]) -> list[int]:
    """PyAV neither picks a free port nor says when it has failed to listen."""
    with ExitStack() as servers:
        return [servers.enter_context(bind(host, port)).getsockname()[1] for port in ports]


async def _until_listening(port: int) -> None:
    for _ in range(100):
        if any(one.laddr.port == port for one in psutil.Process().net_connections("tcp")):
            return
        await asyncio.sleep(0.02)

"""Returning captioned programmes, one after another: pushed, or to one who pulls them."""

import asyncio
import io
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, dropwhile

import av

from captionbench.harness.errors import CaptionbenchError, EndpointError
from captionbench.harness.machine.child import Child, Parent
from captionbench.harness.progress import Progress
from captionbench.streamers.broadcast.ingest import Ingest
from captionbench.streamers.broadcast.outlet import Outlet
from captionbench.streamers.broadcast.standby import Standby
from captionbench.streamers.server.broadcast.hold import CodedPacket
from captionbench.streamers.server.broadcast.intake import to_packet

_KEPT_S = 6.0  # for a taker who comes late
_RETRY_S = 0.25
# PyAV holds the GIL while it listens, so only between spells can the child notice its parent's end.
_LISTENING = {"listen": "1", "timeout": "10"}


class Outgoing:
    """One programme's packets, from the hold until they are sent."""

    def __init__(self, sample: bytes) -> None:
        self.sample = sample
        self.changed = asyncio.Event()
        self.ended = asyncio.Event()
        self._packets: deque[tuple[float, CodedPacket]] = deque()

    def add(self, packets: Iterable[CodedPacket]) -> None:
        now = time.perf_counter()
        self._packets += [(now, packet) for packet in packets]
        while self._packets and self._packets[0][0] < now - _KEPT_S:
            self._packets.popleft()
        if self._packets:
            self.changed.set()

    def end(self) -> None:
        self.ended.set()
        self.changed.set()

    def take(self) -> list[CodedPacket]:
        packets = [packet for _, packet in self._packets]
        self._packets.clear()
        if not self.ended.is_set():
            self.changed.clear()
        return packets


class WayBack:
    def __init__(self, to: Ingest, listens: bool, progress: Progress) -> None:
        self._standby = Standby("the return", _send_back, to, listens)
        self._progress = progress
        self._programmes: asyncio.Queue[Outgoing] = asyncio.Queue()
        self._sending = asyncio.create_task(self._send_each())
        self._trouble = ""

    async def ready(self) -> None:
        await self._standby.prepare()

    def add(self, programme: Outgoing) -> None:
        self._programmes.put_nowait(programme)

    async def stop(self) -> None:
        self._sending.cancel()
        await asyncio.wait([self._sending])
        await self._standby.stop()

    async def _send_each(self) -> None:
        while True:
            programme = await self._programmes.get()
            await programme.changed.wait()
            sending = asyncio.create_task(self._send_until_sent(programme))
            try:
                await programme.ended.wait()
                await asyncio.wait([sending], timeout=1)
            finally:
                sending.cancel()

    async def _send_until_sent(self, programme: Outgoing) -> None:
        while True:
            try:
                return await self._send(programme, await self._standby.take())
            except CaptionbenchError as error:
                if str(error) != self._trouble:
                    self._trouble = str(error)
                    self._progress(f"The return: {error}")
            await asyncio.sleep(_RETRY_S)

    async def _send(self, programme: Outgoing, child: Child) -> None:
        async def pass_on() -> None:
            while not programme.ended.is_set():
                await programme.changed.wait()
                child.send(programme.take())
            child.send(programme.take())
            child.send(None)

        passing = None
        try:
            child.send(programme.sample)
            await child.receive()
            self._trouble = ""
            passing = asyncio.create_task(pass_on())
            await child.receive()
        finally:
            if passing:
                passing.cancel()
            self._standby.discard(child)


def _send_back(parent: Parent, to: Ingest, listens: bool) -> None:
    parent.send("ready")
    outlet = Outlet(to, **(_LISTENING if listens else {}))
    with av.open(io.BytesIO(parent.receive())) as sample:
        video = outlet.container.add_stream_from_template(sample.streams.video[0])
        audio = outlet.container.add_stream_from_template(sample.streams.audio[0])
    while not _has_connected(outlet, listens):
        pass
    parent.send("connected")
    coming = chain.from_iterable(iter(parent.receive, None))
    # One who is given sound with no picture for a while may never look for a picture again.
    for packet in dropwhile(lambda packet: not (packet.is_video and packet.is_key), coming):
        outlet.send([to_packet(packet, video if packet.is_video else audio)])
    with suppress(EndpointError):
        outlet.close()


def _has_connected(outlet: Outlet, listens: bool) -> bool:
    try:
        outlet.connect()
    except EndpointError as error:
        if listens and error.kind == "timeout":
            return False
        raise
    return True

import asyncio
from contextlib import asynccontextmanager

import numpy as np
import pytest

from captionbench.harness.captions import Caption
from captionbench.harness.endpoint import Traits
from captionbench.harness.limits import MESSAGE_BYTES
from captionbench.streamers.access import Access, AccessOptions, Vendor
from captionbench.streamers.network.addresses import read_url
from captionbench.streamers.protocols.session import Session
from captionbench.streamers.tcp.endpoint import SCHEMES, TcpEndpoint
from tests.support.hosted import Viewer, play, started


class EachLine(Session):
    last = ()

    def opening(self):
        return ["hello"]

    def closing(self):
        return self.last

    def receive(self, message):
        return [Caption(0, message.decode())]


class SaysDone(EachLine):
    last = ("done",)


@asynccontextmanager
async def served(handler, session=EachLine, tls=(None, None)):
    async def then_close(reader, writer):
        try:
            await handler(reader, writer)
        finally:
            writer.close()

    context, ca_file = tls
    async with await asyncio.start_server(then_close, "127.0.0.1", 0, ssl=context) as server:
        url = f"{'tls' if context else 'tcp'}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        access = Access(
            "it", read_url(url, SCHEMES, "it"), Vendor(), AccessOptions(ca_file=ca_file)
        )
        endpoint = TcpEndpoint(access, session, Traits())
        async with started(endpoint):
            yield endpoint


async def test_lines_are_messages_however_they_are_split_and_a_half_close_ends_the_audio():
    async def handler(reader, writer):
        assert await reader.read() == b"hello\n" + bytes(640)
        for piece in (b"one\r\n\nt", b"w", b"o\nthree"):
            writer.write(piece)
            await asyncio.sleep(0.005)

    async with served(handler) as endpoint:
        viewer = await play(endpoint, np.zeros(320))
    assert ([each.text for each in viewer.captions], viewer.error) == (
        ["one", "two", "three"],
        None,
    )


async def test_lines_travel_over_tls(private_tls):
    async def handler(reader, writer):
        await reader.readuntil(b"done\n")
        writer.write(b"heard\n")

    async with served(handler, SaysDone, private_tls) as endpoint:
        viewer = await play(endpoint, np.zeros(320))
    assert (viewer.text, viewer.error) == ("heard", None)


@pytest.mark.parametrize(
    ("sent", "kind"),
    [(b"", "dropped"), (b"x" * (MESSAGE_BYTES + 1), "limit")],
    ids=["none", "long"],
)
async def test_an_early_close_and_an_endless_line_are_failures(sent, kind):
    async def handler(reader, writer):
        await reader.readline()
        writer.write(sent)

    async with served(handler) as endpoint:
        connection = await endpoint.connect(viewer := Viewer())
        assert (await viewer.end).kind == kind
        connection.abort()

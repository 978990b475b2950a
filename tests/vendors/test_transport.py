"""The WebSocket transport against real sockets, on each event loop that it runs on."""

import asyncio
import socket
import struct
import sys
import tracemalloc
from contextlib import asynccontextmanager
from itertools import accumulate
from unittest.mock import MagicMock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.protocol import Protocol, Side
from websockets.server import ServerProtocol
from websockets.uri import parse_uri

from captionbench.harness.engine.clock import new_pacing_loop
from captionbench.harness.errors import EndpointError
from captionbench.harness.limits import MESSAGE_BYTES
from captionbench.streamers.protocols.session import Session
from captionbench.streamers.websocket.connection import WebSocketConnection
from captionbench.streamers.websocket.frames import data_frames
from tests.support.connecting import connected, refusal, results
from tests.support.hosted import Viewer, started
from tests.support.stand_ins import STAND_INS, endpoint_of, listening

FRAME = bytes(640)


async def ending(handler, *, close=False):
    async with listening(handler) as url, connected(url) as (connection, viewer):
        connection.write(FRAME)
        if close:
            connection.request_close()
        await viewer.end
    return viewer


@asynccontextmanager
async def raw_server(handler):
    async def serve(reader, writer):
        try:
            await handler(await reader.readuntil(b"\r\n\r\n"), reader, writer)
        finally:
            writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"


def upgrade(request):
    server = ServerProtocol()
    server.receive_data(request)
    return server.accept(server.events_received()[0]).serialize()


@given(st.sampled_from([0, 1, 125, 126, 640, 65_535, 65_536]), st.booleans())
def test_our_frames_read_back_through_websockets(length, as_text):
    payload = bytes(97 + index % 26 for index in range(length))
    server = Protocol(Side.SERVER)
    server.receive_data(*data_frames([payload.decode() if as_text else payload]))
    [frame] = server.events_received()
    assert (frame.data, frame.fin, frame.opcode) == (payload, True, 1 if as_text else 2)


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize("loop", ["asyncio", *(["uvloop"] if sys.platform != "win32" else [])])
def test_a_full_socket_says_so_and_loses_no_audio(loop, tls, private_tls):
    async def scenario():
        reading, heard = asyncio.Event(), []

        async def handler(socket):
            await reading.wait()
            async for message in socket:
                if isinstance(message, str):
                    return
                heard.append(message[0])

        context, ca_file = private_tls
        async with (
            listening(handler, max_queue=1, **({"ssl": context} if tls else {})) as url,
            connected(url, ca_file=ca_file) as (connection, viewer),
        ):
            sent, fills = 0, []
            connection.on_full = lambda: fills.append(sent)
            while connection.write(bytes([sent % 256]) * 32_000):
                sent += 1
                assert sent < 10_000
                await asyncio.sleep(0)
            reading.set()
            await viewer.has_room.wait()
            connection.request_close()
            assert await viewer.end is None
        assert sent > 1 and fills[0] == sent
        assert heard == [number % 256 for number in range(sent + 1)]

    __import__(loop).run(scenario())


def test_a_reset_that_comes_with_the_last_caption_ends_the_connection():
    async def caption_and_reset(request, reader, writer):
        writer.write(upgrade(request))
        await reader.read(1)
        with writer.get_extra_info("socket").dup() as last_copy:
            writer.close()
            await writer.wait_closed()
            last_copy.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            last_copy.send(Frame(Opcode.TEXT, results("hello").encode()).serialize(mask=False))

    async def scenario():
        async with raw_server(caption_and_reset) as url, connected(url) as (connection, viewer):
            connection.request_close()
            await asyncio.wait_for(viewer.end, 30)
        return viewer.text, viewer.error.kind

    with asyncio.Runner(loop_factory=new_pacing_loop) as runner:
        assert runner.run(scenario()) == ("hello", "dropped")


def test_each_frame_of_a_batch_has_its_own_mask():
    payloads = [bytes([number]) * 640 for number in range(20)]
    packets = data_frames(payloads)
    server = Protocol(Side.SERVER)
    server.receive_data(b"".join(packets))
    assert [frame.data for frame in server.events_received()] == payloads
    assert len({packet[4:8] for packet in packets}) == 20


# Looks like a whole frame, so a reader that loses its place would take it for one.
DECOY = b"\x81\x02{}"


@given(
    st.lists(
        st.tuples(
            st.sampled_from([b"", DECOY, DECOY * 40, DECOY * 17_000]),
            st.sampled_from(["whole", "fragments", "after a ping"]),
        ),
        max_size=6,
    ),
    st.lists(st.sampled_from([1, 2, 4, 6, 164, 68_010, "to a frame's end"]), max_size=30),
    st.booleans(),
)
def test_messages_read_the_same_however_the_bytes_are_cut(sent, cuts, with_handshake):
    class Collecting(Session):
        def receive(self, message):
            received.append(message)
            return ()

    received, frames = [], []
    for payload, manner in sent:
        if manner == "fragments":
            frames += [Frame(Opcode.BINARY, b"", fin=False), Frame(Opcode.CONT, payload)]
        else:
            frames += [Frame(Opcode.PING, DECOY)] * (manner != "whole")
            frames.append(Frame(Opcode.BINARY, payload))
    wire = [frame.serialize(mask=False) for frame in frames]
    client = ClientProtocol(parse_uri("ws://127.0.0.1"))
    request = client.connect()
    connection = WebSocketConnection(client, request, Collecting(), MagicMock(), MagicMock())
    connection.connection_made(MagicMock())
    handshake = upgrade(request.serialize())
    data, at = handshake + b"".join(wire), 0
    ends = list(accumulate(map(len, [handshake, *wire])))
    for cut in [len(handshake) + 2 * with_handshake, *cuts, len(data)]:
        stop = at + cut if isinstance(cut, int) else min([e for e in ends if e > at] or [at])
        if piece := data[at:stop]:
            connection.data_received(piece)
        at = stop
    assert received == [payload for payload, _ in sent]


async def test_a_message_is_stamped_before_it_is_parsed():
    class Stamping(Viewer):
        def arrived(self, message=None):
            self.notes.append(message)

    async def handler(socket):
        await socket.send("{not json")
        await socket.wait_closed()

    async with listening(handler) as url, connected(url, viewer=Stamping()) as (_, viewer):
        await viewer.end
    assert viewer.notes == [b"{not json"]


async def test_pings_are_answered_and_fragments_joined():
    async def handler(socket):
        await (await socket.ping())
        whole = results("né à Zürich").encode()
        await socket.send([whole[:30], whole[30:]], text=True)

    assert (await ending(handler)).text == "né à Zürich"


async def test_no_compression_is_offered_and_no_proxy_used(monkeypatch, unused_tcp_port):
    monkeypatch.setenv("ws_proxy", f"http://127.0.0.1:{unused_tcp_port}")

    async def handler(socket):
        await socket.send(results(socket.request.headers.get("Sec-WebSocket-Extensions", "none")))

    assert (await ending(handler)).text == "none"
    async with started(endpoint_of("deepgram", "ws://127.0.0.1:1")) as traits:
        assert traits.settings["transport"]["compression"] is None
        assert traits.settings["transport"]["max_message_bytes"] == MESSAGE_BYTES


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("{", "malformed"),
        ("[]", "malformed"),
        ('{"type": "Results"}', "malformed"),
        (b'{"type": "Error", "description": "\xff"}', "malformed"),
        ('{"type": "New", "x": ' + "[" * 100_000 + "]" * 100_000 + "}", "malformed"),
        ("x" * (MESSAGE_BYTES + 1), "limit"),
        (["x" * 2**20] * 5, "limit"),
        ('{"type": "Error", "description": "two\\nlines \\u001b[31m"}', "endpoint"),
    ],
    ids=["torn", "list", "no fields", "not UTF-8", "deep", "huge", "huge in pieces", "error"],
)
async def test_a_bad_message_ends_in_one_line_and_earlier_captions_stand(message, kind):
    async def handler(socket):
        await socket.send(results("so far"))
        await socket.send(message)
        await socket.wait_closed()

    viewer = await ending(handler)
    assert (viewer.text, viewer.error.kind) == ("so far", kind)
    assert str(viewer.error).isprintable() and len(str(viewer.error)) < 500


@pytest.mark.parametrize(
    ("asked", "code", "error"),
    [
        (True, 1000, None),
        (True, 1011, "closed the connection (code 1011: why)"),
        (False, 1000, "closed the connection (code 1000: why)"),
    ],
)
async def test_only_an_orderly_close_that_we_asked_for_is_clean(asked, code, error):
    async def handler(socket):
        await socket.recv()
        await socket.close(code, "why")

    viewer = await ending(handler, close=asked)
    assert (viewer.error and str(viewer.error).partition(" ")[2]) == error


@pytest.mark.parametrize(
    ("fault", "kind"), [("half-close", "dropped"), ("reset", "dropped"), ("garbage", "malformed")]
)
async def test_a_broken_socket_is_noticed_at_once(fault, kind):
    async def handler(request, reader, writer):
        writer.write(upgrade(request))
        await reader.read(1)
        if fault == "reset":
            writer.transport.abort()
            return
        writer.write_eof() if fault == "half-close" else writer.write(b"\xff\xff" * 20)
        await asyncio.gather(reader.read(), return_exceptions=True)

    async with raw_server(handler) as url, connected(url) as (connection, viewer):
        connection.write(FRAME)
        assert (await viewer.end).kind == kind
        assert connection.write(FRAME)


@pytest.mark.parametrize(
    ("response", "kind", "cause"),
    [
        (b"HTTP/1.1 401 No\r\nContent-Length: 3\r\n\r\nbad", "auth", "HTTP 401: bad; no key was"),
        (b"HTTP/1.1 429 Slow\r\n\r\nuntil the end", "rate_limit", "HTTP 429: until the end"),
        (b"HTTP/1.1 302 Go\r\nLocation: /b\r\nContent-Length: 0\r\n\r\n", "connect", "redirect"),
        (b"HTTP/1.1 101 OK\r\n\r\n", "connect", "no WebSocket handshake"),
        (b"SSH-2.0\r\n", "connect", "no WebSocket handshake"),
        (b"", "connect", "no WebSocket handshake"),
    ],
)
async def test_a_refused_handshake_gives_its_cause(response, kind, cause):
    async def handler(request, reader, writer):
        writer.write(response)

    async with raw_server(handler) as url:
        error = await refusal(url)
    assert error.kind == kind and cause in str(error)


@pytest.mark.parametrize("name", STAND_INS)
async def test_every_protocol_reports_a_malformed_message_and_a_drop(name):
    async def outcome(handler):
        try:
            options = {"commit": "server"} if name == "openai-realtime" else {}
            async with listening(handler) as url, connected(url, name, **options) as (_, viewer):
                return (await viewer.end).kind
        except EndpointError as error:
            return error.kind

    async def malformed(socket):
        await socket.send("<html>")
        await socket.wait_closed()

    async def drop(socket):
        await socket.close(1011)

    assert (await outcome(malformed), await outcome(drop)) == ("malformed", "dropped")


async def test_cancelling_a_connection_that_awaits_its_greeting_closes_the_socket():
    opened, closed = asyncio.Event(), asyncio.Event()

    async def handler(socket):
        opened.set()
        await socket.wait_closed()
        closed.set()

    async with listening(handler) as url, started(endpoint := endpoint_of("assemblyai", url)):
        connecting = asyncio.create_task(endpoint.connect(Viewer()))
        await opened.wait()
        assert not connecting.done()
        connecting.cancel()
        await closed.wait()


async def test_a_stream_and_its_server_side_together_hold_under_200_kb():
    async def handler(socket):
        await socket.send(results("hello"))
        await socket.wait_closed()

    async with listening(handler) as url, started(endpoint := endpoint_of("deepgram", url)):
        tracemalloc.start()
        connections = [await endpoint.connect(Viewer()) for _ in range(20)]
        held_bytes, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        for connection in connections:
            connection.abort()
    assert held_bytes / 20 < 200_000

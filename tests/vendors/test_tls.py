"""WebSockets over TLS, against real sockets."""

import asyncio
import os
import socket
import ssl
import threading
from contextlib import asynccontextmanager

import pytest
import trustme

from captionbench.harness.engine.clock import new_pacing_loop
from captionbench.streamers.websocket.connection import WebSocketConnection
from tests.support.connecting import connected, refusal, results
from tests.support.hosted import Viewer, started
from tests.support.stand_ins import endpoint_of, listening


@asynccontextmanager
async def without_tls(handler):
    async with await asyncio.start_server(handler, "127.0.0.1", 0) as server:
        yield f"wss://127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def test_tls_is_verified_and_a_private_authority_can_be_named(private_tls):
    context, ca_file = private_tls

    async def handler(socket):
        await socket.send(results("hello"))

    async with listening(handler, ssl=context) as url:
        assert "ca_file" in str(await refusal(url))
        async with connected(url, ca_file=ca_file) as (_, viewer):
            await viewer.end
    assert viewer.text == "hello"


async def test_a_certificate_for_another_host_is_refused(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("other.example").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    async with listening(lambda socket: socket.wait_closed(), ssl=context) as url:
        error = await refusal(url, ca_file=str(tmp_path / "ca.pem"))
    assert "certificate that was not accepted" in str(error) and "mismatch" in str(error)


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
async def test_messages_longer_than_a_record_go_both_ways(version, private_tls, monkeypatch):
    context, ca_file = private_tls
    monkeypatch.setattr(context, "maximum_version", version)

    async def handler(socket):
        await socket.send(results((await socket.recv()).decode()))

    async with (
        listening(handler, ssl=context) as url,
        connected(url, ca_file=ca_file) as (connection, viewer),
    ):
        connection.write(b"a" * 50_000)
        await viewer.end
    assert viewer.text == "a" * 50_000


async def test_the_loop_runs_on_while_a_handshake_is_worked_out(private_tls, monkeypatch):
    context, ca_file = private_tls
    loop, step, loop_ran = asyncio.get_running_loop(), ssl.SSLObject.do_handshake, []

    def step_once_the_loop_has_run(tls):
        if not tls.server_side:
            loop.call_soon_threadsafe((ran := threading.Event()).set)
            loop_ran.append(ran.wait(30))
        step(tls)

    monkeypatch.setattr(ssl.SSLObject, "do_handshake", step_once_the_loop_has_run)
    async with (
        listening(lambda socket: socket.wait_closed(), ssl=context) as url,
        connected(url, ca_file=ca_file),
    ):
        assert len(loop_ran) >= 2 and all(loop_ran)


@pytest.mark.parametrize("answer", [b"", b"\x16\x03\x03\x00", b"HTTP/1.1 400 Bad Request\r\n\r\n"])
async def test_a_handshake_that_goes_wrong_fails_with_nothing_logged(answer, caplog):
    async def hang_up(reader, writer):
        await reader.read(65_536)
        writer.write(answer)
        writer.close()

    async with without_tls(hang_up) as url:
        error = await refusal(url)
    assert error.kind == "connect" and "does it use TLS?" in str(error)
    assert not caplog.records


async def test_a_refusal_that_follows_a_tls_13_handshake_is_named(private_tls):
    context, ca_file = private_tls

    def demand_a_certificate(listener):
        plain, _ = listener.accept()
        with context.wrap_socket(plain, server_side=True, do_handshake_on_connect=False) as secured:
            with pytest.raises(ssl.SSLError):
                secured.do_handshake()
            refused.wait(30)

    refused = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.MonkeyPatch.context() as patch:
        patch.setattr(context, "verify_mode", ssl.CERT_REQUIRED)
        serving = asyncio.create_task(asyncio.to_thread(demand_a_certificate, listener))
        error = await refusal(f"wss://127.0.0.1:{listener.getsockname()[1]}", ca_file=ca_file)
        refused.set()
        await serving
    assert "CERTIFICATE_REQUIRED" in str(error)


async def test_a_connect_cancelled_in_its_handshake_closes_its_socket():
    closed = asyncio.Event()

    async def never_answer(reader, writer):
        await reader.read(1)
        connecting.cancel()
        await reader.read()
        writer.close()
        closed.set()

    async with without_tls(never_answer) as url, started(endpoint := endpoint_of("deepgram", url)):
        connecting = asyncio.create_task(endpoint.connect(Viewer()))
        await closed.wait()
    assert connecting.cancelled()


def test_a_tls_handshake_cut_short_fails_with_nothing_logged(caplog):
    async def hang_up(reader, writer):
        await reader.read(65_536)
        writer.close()

    async def scenario():
        async with without_tls(hang_up) as url:
            return await refusal(url)

    with asyncio.Runner(loop_factory=new_pacing_loop) as runner:
        assert runner.run(scenario()).kind == "connect"
    assert not caplog.records


async def test_a_connect_cancelled_as_tls_is_set_up_leaves_no_transport_behind(
    monkeypatch, private_tls
):
    made, lost = WebSocketConnection.connection_made, asyncio.Event()

    def cancel_when_made(connection, transport):
        made(connection, transport)
        connecting.cancel()

    monkeypatch.setattr(WebSocketConnection, "connection_made", cancel_when_made)
    monkeypatch.setattr(WebSocketConnection, "connection_lost", lambda *_: lost.set())
    context, ca_file = private_tls
    async with (
        listening(lambda socket: socket.wait_closed(), ssl=context) as url,
        started(endpoint := endpoint_of("deepgram", url, ca_file=ca_file)),
    ):
        connecting = asyncio.create_task(endpoint.connect(Viewer()))
        await asyncio.wait([connecting])
        await asyncio.sleep(0)
        assert connecting.cancelled() and lost.is_set()


def forge_a_record(transport):
    os.write(transport.get_extra_info("socket").fileno(), b"\x17\x03\x03\x00\x20" + bytes(32))


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        (forge_a_record, "BAD_RECORD_MAC"),
        (lambda transport: transport.close(), "dropped the connection"),
        (lambda transport: transport.abort(), "dropped the connection"),
    ],
)
async def test_however_tls_ends_the_captions_before_it_stand(end, cause, private_tls, caplog):
    context, ca_file = private_tls

    async def handler(socket):
        await socket.recv()
        await socket.send(results("hello"))
        end(socket.transport)
        await socket.wait_closed()

    async with (
        listening(handler, ssl=context) as url,
        connected(url, ca_file=ca_file) as (connection, viewer),
    ):
        connection.write(bytes(640))
        error = await viewer.end
        connection.send_packet(bytes(640))
    assert (viewer.text, error.kind) == ("hello", "dropped") and cause in str(error)
    assert not caplog.records

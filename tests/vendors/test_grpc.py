"""Our side of gRPC, against grpcio's server."""

import asyncio
import threading
from pathlib import Path

import grpc
import pytest
import trustme

from captionbench.harness.errors import EndpointError
from tests.support.company import proxying
from tests.support.doors import hearing
from tests.support.hearing_stand_ins import Google
from tests.support.hosted import Viewer, play, silence, started
from tests.support.stand_ins import endpoint_of, listening


async def test_tls_with_a_client_certificate_and_headers_goes_through_a_proxy():
    authority = trustme.CA()
    server, client = authority.issue_cert("127.0.0.1"), authority.issue_cert("client.example")
    authority.cert_pem.write_to_path(Path("ca.pem"))
    client.private_key_and_cert_chain_pem.write_to_path(Path("client.pem"))
    pair = (server.private_key_pem.bytes(), server.cert_chain_pems[0].bytes())
    tls = grpc.ssl_server_credentials([pair], authority.cert_pem.bytes(), require_client_auth=True)
    async with hearing(Google, tls) as (url, seen), proxying() as (port, asked):
        options = {"ca_file": "ca.pem", "headers": "X-Goog-User-Project: mine"}
        options["proxy"] = f"http://127.0.0.1:{port}"
        async with started(endpoint := endpoint_of("google", url, **options)):
            with pytest.raises(EndpointError, match="client certificate"):
                await endpoint.connect(Viewer())
        endpoint = endpoint_of("google", url, cert_file="client.pem", **options)
        async with started(endpoint):
            assert (await play(endpoint, silence(0.1))).error is None
    assert [(len(c.audio), c.headers["x-goog-user-project"]) for c in seen] == [(3200, "mine")]
    assert asked[-1].startswith(f"CONNECT {url.removeprefix('grpcs://')} ")


async def test_a_server_that_stops_reading_fills_the_connection_and_then_gets_everything():
    reading = threading.Event()

    class Stalled(Google):
        def hear(self, frame):
            reading.wait(30)
            self.audio += frame
            return ()

    async with hearing(Stalled) as (url, seen), started(endpoint := endpoint_of("google", url)):
        connection, frames = await endpoint.endpoint.connect(viewer := Viewer()), 1
        while connection.write(bytes(12_800)):
            frames += 1
        reading.set()
        await viewer.has_room.wait()
        connection.request_close()
        assert (await viewer.end, len(seen[0].audio)) == (None, frames * 12_800)
        connection.abort()


async def test_a_server_of_another_kind_is_named_as_that():
    async with listening(asyncio.sleep) as url:
        endpoint = endpoint_of("google", url.replace("ws", "grpc"))
        async with started(endpoint):
            with pytest.raises(EndpointError, match="did not answer in HTTP/2") as raised:
                await endpoint.connect(Viewer())
    assert raised.value.kind == "connect"

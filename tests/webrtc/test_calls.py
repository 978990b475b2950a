"""Real calls on loopback: our client against `serve --webrtc`, and an OpenAI stand-in."""

import asyncio
import json
from contextlib import asynccontextmanager
from http import HTTPStatus
from types import SimpleNamespace

import httpx
import pytest

from captionbench.api.serve import serving
from captionbench.harness.errors import EndpointError, InputError
from captionbench.scenarios.suites import load_suite
from tests.support.command import captionbench
from tests.support.hosted import Viewer
from tests.support.planted import planted_endpoint
from tests.support.stand_ins import OpenAIRealtime, checked, endpoint_of

pytest.importorskip("aiortc")

from captionbench.streamers.server.webrtc import answering_posts
from captionbench.streamers.webrtc.peer import Peer
from tests.support.hosted import failures, started


@pytest.fixture(scope="module")
def clip():
    return load_suite("demo").clips[-1]


@asynccontextmanager
async def openai_stand_in(words):
    """Its signalling and events are checked by the SDK's types. Gives its URL and requests."""
    from openai.types import realtime

    requests, peers, tasks = [], [], []

    async def take_call(offer):
        peers.append(peer := Peer(loopback=True))
        model, channels = OpenAIRealtime(SimpleNamespace(headers={}, path=""), words), []

        def send(events):
            for event in events:
                channels[0].send(json.dumps(event))

        @peer.connection.on("datachannel")
        def on_channel(channel):
            assert channel.label == "oai-events"
            channels.append(channel)
            channel.on("message", lambda message: send(model.text(message)))

        async def hear(track):
            while frame := await track.recv():
                send(model.audio(bytes(frame.samples)))  # 16-bit at 24 kHz, as it counts time

        peer.connection.on("track", lambda track: tasks.append(asyncio.create_task(hear(track))))
        await peer.accept(offer, "offer")
        return await peer.describe(await peer.connection.createAnswer())

    async def answer(request, body):
        requests.append((request.target.decode(), dict(request.headers).get(b"authorization")))
        if request.target.endswith(b"/calls"):
            return HTTPStatus.CREATED, await take_call(body)
        checked(realtime.RealtimeTranscriptionSessionCreateRequest, json.loads(body)["session"])
        secret = {
            "value": "ek_1",
            "expires_at": 1,
            "session": {"id": "s", "object": "o", "type": "transcription"},
        }
        return HTTPStatus.OK, json.dumps(checked(realtime.ClientSecretCreateResponse, secret))

    async with answering_posts(answer, "127.0.0.1", 0) as url:
        yield url.removesuffix("/listen"), requests
    await asyncio.gather(*(peer.connection.close() for peer in peers))
    await asyncio.gather(*tasks, return_exceptions=True)


async def test_a_call_to_serve_conforms(clip):
    async with serving(planted_endpoint([clip]), "planted", webrtc=True) as url:
        assert await failures(endpoint_of("webrtc", url), clip) == {}


async def test_openai_signalling_trades_the_key_for_a_secret_and_conforms(clip, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "sk-0123456789")
    async with openai_stand_in(clip.reference.words) as (url, requests):
        endpoint = endpoint_of("openai-webrtc", url, key_env="OWN_KEY", commit="interval")
        assert await failures(endpoint, clip) == {}
    assert requests[:2] == [
        ("/v1/realtime/client_secrets", b"Bearer sk-0123456789"),
        ("/v1/realtime/calls", b"Bearer ek_1"),
    ]


@pytest.mark.parametrize(
    ("status", "answer", "kind", "cause"),
    [
        (401, "no", "auth", "HTTP 401"),
        (201, "<html>", "malformed", "SDP answer"),
        (201, "v=0\r\nm=\r\na=candidate:1 1 udp 1 127.0.0.1 9 typ host\r\n", "malformed", "SDP"),
    ],
)
async def test_a_bad_answer_is_a_failure_and_the_offer_names_only_loopback(
    status, answer, kind, cause
):
    offers = []

    async def reply(request, offer):
        offers.append(offer)
        return HTTPStatus(status), answer

    async with (
        answering_posts(reply, "127.0.0.1", 0) as url,
        started(endpoint := endpoint_of("webrtc", url)),
    ):
        with pytest.raises(EndpointError, match=cause) as failure:
            await endpoint.connect(Viewer())
    assert failure.value.kind == kind
    candidates = [line.split() for line in offers[0].splitlines() if line.startswith("a=candidate")]
    assert {(fields[4], fields[7]) for fields in candidates} == {("127.0.0.1", "host")}


async def test_serve_refuses_what_is_no_offer(clip):
    async with (
        serving(planted_endpoint([clip]), "planted", webrtc=True) as url,
        httpx.AsyncClient(trust_env=False) as client,
    ):
        response = await client.post(url, content="hello")
    assert response.status_code == 400 and "SDP offer" in response.text


async def test_a_mistyped_ice_server_is_refused_before_any_call():
    with pytest.raises(InputError, match="stun:HOST:PORT"):
        await endpoint_of("webrtc", "http://127.0.0.1:9", ice_server="127.0.0.1").start(print)


@pytest.mark.slow
def test_calibration_shows_the_receivers_buffer_and_the_calls_statistics():
    cost = json.loads(captionbench("calibrate", "--webrtc", "--json").stdout)
    assert cost["added_ms"] >= 60  # aiortc holds four packets, however fast the machine is
    assert cost["statistics"].keys() == {"loss_share", "jitter_ms", "round_trip_ms"}

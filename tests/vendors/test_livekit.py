"""The bridge, with LiveKit's real plugins on loopback."""

import json
from base64 import b64decode

import numpy as np
import pytest

from captionbench.harness.audio import blocks_at, join
from captionbench.harness.errors import InputError
from captionbench.streamers.conformance.suite import check_conformance
from tests.support.company import Authority, proxying
from tests.support.hosted import Viewer, play, started
from tests.support.http_stand_in import Answer, answering
from tests.support.planted import serve_planted
from tests.support.stand_ins import endpoint_of, listening

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def plugin():
    pytest.importorskip("livekit.plugins.deepgram")


async def test_the_bridge_conforms(clip):
    with serve_planted("demo", delay="200ms") as url:
        endpoint = endpoint_of("livekit", "deepgram", base_url=url)
        findings = [finding async for finding in check_conformance(endpoint, clip)]
    assert [finding for finding in findings if not finding.passed] == []


@pytest.mark.parametrize(
    ("options", "key"), [({}, "none"), ({"key_env": "DEEPGRAM_API_KEY"}, "real-key")]
)
async def test_it_does_not_retry_and_another_host_gets_the_key_only_if_named(
    options, key, monkeypatch
):
    monkeypatch.setenv("DEEPGRAM_API_KEY", "real-key")
    requests = []

    async def handler(socket):
        requests.append(socket.request)
        await socket.close(1011, "real-key")

    async with listening(handler) as url:
        settings = {"base_url": url, "endpointing_ms": "300", **options}
        endpoint = endpoint_of(
            "livekit", "deepgram", language="de", vocabulary=("Tor",), **settings
        )
        async with started(endpoint) as traits:
            connection = await endpoint.connect(viewer := Viewer())
            error = await viewer.end
            connection.abort()
    [request] = requests
    assert request.headers["Authorization"] == f"Token {key}"
    assert all(part in request.path for part in ("language=de", "keyterm=Tor", "endpointing=300"))
    assert traits.route == "bridged"
    assert "real-key" not in f"{error} {traits.settings}"


async def test_a_plugin_takes_whole_clips_under_batch(clip):
    channel = {"alternatives": [{"transcript": "hello", "confidence": 1, "words": []}]}
    answer = Answer({"metadata": {"request_id": "r"}, "results": {"channels": [channel]}})
    with answering(answer) as (url, _):
        async with started(
            endpoint := endpoint_of("livekit", "deepgram", batch=True, base_url=url)
        ):
            viewer = await play(endpoint, join(blocks_at(clip.audio, 16_000)))
    assert (viewer.error, viewer.text) == (None, "hello")


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        ("absent", {}, "pip install livekit-plugins-absent"),
        ("deepgram:SST", {}, "unknown class"),
        ("deepgram", {"modle": "x"}, 'did you mean "model"'),
        ("deepgram", {}, "DEEPGRAM_API_KEY"),
    ],
)
async def test_bad_usage_names_its_cause(target, options, cause):
    with pytest.raises(InputError, match=cause):
        await endpoint_of("livekit", target, **options).start(print)


async def test_the_plugins_end_of_speech_ends_the_turn(clip):
    with serve_planted("demo", delay="200ms") as url:
        async with started(endpoint := endpoint_of("livekit", "deepgram", base_url=url)):
            viewer = await play(
                endpoint, join([*blocks_at(clip.audio, 16_000), np.zeros(16_000, "f4")])
            )
    [ended] = [caption for caption in viewer.captions if caption.end_of_turn]
    assert ended.final and ended.text.endswith(clip.reference.words[-1].text)


async def test_a_plugin_that_waits_to_be_flushed_and_never_ends_gives_its_finals(clip):
    pytest.importorskip("livekit.plugins.elevenlabs")
    paths, commits_s = [], []

    async def stay_open(socket):
        paths.append(socket.request.path)
        heard_s = 0
        async for message in socket:
            chunk = json.loads(message)
            heard_s += len(b64decode(chunk["audio_base_64"])) / 32_000
            if chunk["commit"]:
                commits_s.append(heard_s)
                final = {"message_type": "committed_transcript", "text": f"part{len(commits_s)}"}
                await socket.send(json.dumps(final))

    speech = join(blocks_at(clip.audio, 16_000))
    async with listening(stay_open) as url:
        options = {"base_url": url.replace("ws", "http"), "model": "scribe_v2_realtime"}
        endpoint = endpoint_of("livekit", "elevenlabs", language="de-AT", **options)
        async with started(endpoint) as traits:
            viewer = await play(endpoint, join([speech, np.zeros(48_000, "f4")]))
    assert viewer.error is None and viewer.text.startswith("part1 part2")
    assert commits_s[-2] == pytest.approx(clip.reference.words[-1].end + 0.5, abs=0.3)
    assert "language_code=de" in paths[0] and traits.settings["commit"] == "pauses"


@pytest.mark.parametrize(
    ("name", "options", "told"),
    [
        ("assemblyai", {}, "'language_codes': ['de']"),
        ("assemblyai", {"model": "universal-streaming-multilingual"}, "'language_sent': False"),
        ("soniox", {}, "'language_hints': ['de']"),
        ("soniox", {"params": '{"model": "other"}'}, "'model': 'other', 'language_hints': ['de']"),
        ("openai", {}, "'language': 'de'"),
    ],
)
async def test_each_plugin_is_told_the_language_or_we_say_that_it_is_not(name, options, told):
    pytest.importorskip(f"livekit.plugins.{name}")
    endpoint = endpoint_of("livekit", name, language="de", base_url="ws://127.0.0.1:1", **options)
    async with started(endpoint) as traits:
        assert told in str(traits.settings)


async def test_a_plugin_goes_through_the_companys_network(tmp_path, monkeypatch):
    monkeypatch.setenv("ENTRA", "t0ken-t0ken")
    authority, requests = Authority(tmp_path), []

    async def handler(socket):
        requests.append(socket.request)

    async with listening(handler, ssl=authority.server) as url, proxying() as (port, asked):
        way = {"proxy": f"http://ann:hush@127.0.0.1:{port}", "headers": "X-Gate: pass-4711"}
        options = {"base_url": url, "token_env": "ENTRA", **way, **authority.options}
        async with started(endpoint := endpoint_of("livekit", "deepgram", **options)) as traits:
            connection = await endpoint.connect(viewer := Viewer())
            await viewer.end
            connection.abort()
    headers = requests[0].headers
    assert (headers["Authorization"], headers["X-Gate"]) == ("Bearer t0ken-t0ken", "pass-4711")
    assert "Proxy-Authorization" in asked[0]
    assert not any(secret in str(traits.settings) for secret in ("hush", "4711", "t0ken"))

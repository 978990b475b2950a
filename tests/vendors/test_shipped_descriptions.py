"""The descriptions that have names of their own, against stand-ins and their makers' clients."""

import asyncio
import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from captionbench.harness.audio import blocks_at, join, to_pcm
from captionbench.harness.errors import EndpointError, InputError
from captionbench.streamers.described.shipped import FOLDER
from captionbench.streamers.registry import KINDS
from tests.support.coded_speech import coded_clip
from tests.support.described_stand_ins import SHIPPED, shipped
from tests.support.hosted import play, silence, started
from tests.support.replayed import replayed
from tests.support.screen import Screen
from tests.support.stand_ins import endpoint_of

KEY = "dummy/key+1"
TERMS = ("São João", "a&b")
CLIP = coded_clip(6)
SAMPLES = join([*blocks_at(CLIP.audio, 16_000), silence(0.5)])
PCM = to_pcm(SAMPLES)
FRAMES = [PCM[at : at + 3200] for at in range(0, len(PCM), 3200)]


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("MINE", KEY)


async def ours(name, url, **options):
    endpoint = endpoint_of(name, url, key_env="MINE", **options)
    async with started(endpoint) as traits:
        viewer = await play(endpoint, SAMPLES, 1600)
    assert (viewer.error, viewer.text, viewer.notes) == (None, CLIP.reference.text, [])
    assert "dummy" not in json.dumps(traits.settings)
    return viewer


def test_each_file_is_a_kind_of_endpoint_and_has_a_stand_in():
    names = {name for name, kind in KINDS.items() if kind.module == "described.shipped"}
    assert names == {path.stem for path in FOLDER.iterdir()} == set(SHIPPED)


@pytest.mark.parametrize("name", [name for name in SHIPPED if name != "whisper-live"])
async def test_each_word_is_heard_once(name):
    async with shipped(name) as (url, _, _):
        viewer = await ours(name, url)
    assert any(caption.final for caption in viewer.captions)


@pytest.mark.parametrize("name", ["whisper-live", "whisperlivekit"])
def test_a_list_of_segments_gives_each_word_its_own_delays(name):
    stand_in, session, messages = SHIPPED[name](), endpoint_of(name).new_session(), {}
    for number, at in enumerate(range(0, len(PCM), 320), 1):
        for order, reply in enumerate(stand_in.hear(PCM[at : at + 320])):
            messages[number / 100 + order / 1e6] = json.loads(reply)
    row = replayed(session, CLIP.reference, messages)
    words = CLIP.reference.words
    waits = [
        words[at - at % 4 + 3].end - word.end + 0.3
        for at, word in enumerate(words[: len(words) // 4 * 4])
    ]
    assert (row["accuracy"]["wer"], row["stability"]["erasure"], row["notes"]) == (0, 0, [])
    assert 300 <= row["latency_ms"]["first"]["mean"] <= 310
    assert 0 <= row["latency_ms"]["final"]["mean"] - sum(waits) / len(waits) * 1000 <= 10


@pytest.mark.parametrize(
    ("name", "message", "cause"),
    [
        ("whisperlivekit", {"type": "config", "useAudioWorklet": False}, "--pcm-input"),
        ("whisperlivekit", {"type": "error", "error": "no such language"}, "no such language"),
        ("whisper-live", {"status": "WAIT", "message": 9.5}, "all the clients"),
        ("whisper-live", {"status": "ERROR", "message": "Failed to load"}, "Failed to load"),
        ("whisper-live", {"message": "DISCONNECT"}, "max_connection_time"),
        ("vllm", {"type": "error", "error": "no such model", "code": "c"}, "no such model"),
        ("mistral", {"type": "error", "error": {"message": "too slow", "code": 1}}, "too slow"),
        ("gladia", {"type": "audio_chunk", "error": {"message": "bad audio"}}, "bad audio"),
    ],
)
def test_an_error_is_given_in_words(name, message, cause):
    with pytest.raises(EndpointError, match=cause):
        Screen(endpoint_of(name).new_session()).after(message)


def test_running_out_of_credit_at_rev_ai_is_a_limit_of_the_account():
    assert endpoint_of("rev-ai").new_session().close_kind(4003, "") == "rate_limit"


@pytest.mark.parametrize(
    ("name", "variable"),
    [
        ("gladia", "GLADIA_API_KEY"),
        ("rev-ai", "REVAI_ACCESS_TOKEN"),
        ("mistral", "MISTRAL_API_KEY"),
    ],
)
async def test_a_vendors_key_is_for_the_vendor_alone(name, variable, monkeypatch):
    monkeypatch.delenv(variable, raising=False)
    with pytest.raises(InputError, match=variable):
        endpoint_of(name).access.prepare()
    monkeypatch.setenv(variable, "hunter2")
    assert endpoint_of(name).access.key == "hunter2"
    async with shipped(name) as (url, connections, requests):
        endpoint = endpoint_of(name, url)
        async with started(endpoint):
            await play(endpoint, silence(0.1))
    sent = [connections[0].target, connections[0].headers, *(each.headers for each in requests)]
    assert "hunter2" not in " ".join(map(str, sent))


async def test_an_address_keeps_the_usual_path_and_its_parameters_count_as_options():
    async with shipped("mistral") as (url, connections, _):
        await ours("mistral", f"{url}?model=mine&target_streaming_delay_ms=480&x=1")
    [connection] = connections
    assert connection.target == "/v1/audio/transcriptions/realtime?model=mine&x=1"
    assert connection.controls[0]["session"] == {
        "audio_format": {"encoding": "pcm_s16le", "sample_rate": 16_000},
        "language": "en",
        "target_streaming_delay_ms": 480,
    }


def said(connection, header="Authorization", own=()):
    url = urlsplit(connection.target)
    query = sorted(pair for pair in parse_qsl(url.query) if pair[0] not in own)
    return url.path, query, connection.headers.get(header), connection.controls, connection.audio


@pytest.mark.slow
async def test_gladias_client_says_the_same():
    gladia = pytest.importorskip("gladiaio_sdk")
    async with shipped("gladia") as (url, connections, requests):
        await ours("gladia", url, vocabulary=TERMS, endpointing="0.3")
        body = json.loads(requests[0].body)
        settings = gladia.LiveV2InitRequest.from_dict(body)
        parts = (settings, settings.messages_config, settings.realtime_processing)
        assert not any(part._unknown_fields for part in parts)
        assert settings.realtime_processing.custom_vocabulary_config.vocabulary == list(TERMS)
        client = gladia.GladiaClient(api_key=KEY, api_url=url).live_v2_async()
        session, messages, ended = client.start_session(settings), [], asyncio.Event()
        session.on("message", messages.append)
        session.on(
            "connected", lambda _: [*map(session.send_audio, FRAMES), session.stop_recording()]
        )
        session.on("ended", lambda _: ended.set())
        await ended.wait()
    finals = [each.data for each in messages if each.type == "transcript" and each.data.is_final]
    assert "".join(each.utterance.text for each in finals).strip() == CLIP.reference.text
    assert said(connections[0], "x-gladia-key") == said(connections[1], "x-gladia-key")
    first, second = ((each.path, each.headers["x-gladia-key"]) for each in requests)
    assert first == second == ("/v2/live", KEY)
    body["messages_config"]["receive_acknowledgments"] = True  # it needs them to resume
    assert body == without_nulls(json.loads(requests[1].body))


def without_nulls(value):
    if not isinstance(value, dict):
        return value
    return {name: without_nulls(item) for name, item in value.items() if item is not None}


@pytest.mark.slow
async def test_rev_ais_client_says_the_same():
    pytest.importorskip("rev_ai")
    from rev_ai.models import MediaConfig
    from rev_ai.streamingclient import RevAiStreamingClient

    async with shipped("rev-ai") as (url, connections, _):
        await ours("rev-ai", url)
        audio = MediaConfig("audio/x-raw", "interleaved", 16_000, "S16LE", 1)
        client = RevAiStreamingClient(KEY, audio, url=url)
        results = await asyncio.to_thread(lambda: list(client.start(iter(FRAMES), language="en")))
        client.client.shutdown()
    assert len(results) > len(CLIP.reference.words)
    assert said(connections[0]) == said(connections[1], own=["user_agent"])


@pytest.mark.slow
async def test_mistrals_client_says_the_same():
    pytest.importorskip("mistralai")
    from mistralai.client import Mistral, models

    async def frames():
        for frame in FRAMES:
            yield frame

    async with shipped("mistral") as (url, connections, _):
        await ours("mistral", url, vocabulary=TERMS, target_streaming_delay_ms="480")
        client = Mistral(api_key=KEY, server_url=url.replace("ws", "http"))
        stream = client.audio.realtime.transcribe_stream(
            frames(),
            model="voxtral-mini-transcribe-realtime-3",
            audio_format=models.AudioFormat(encoding="pcm_s16le", sample_rate=16_000),
            target_streaming_delay_ms=480,
            context_bias=list(TERMS),
            language="en",
        )
        _, *deltas, done = [event async for event in stream]
    assert isinstance(done, models.TranscriptionStreamDone)
    assert "".join(delta.text for delta in deltas) == done.text == f" {CLIP.reference.text}"
    assert said(connections[0]) == said(connections[1])

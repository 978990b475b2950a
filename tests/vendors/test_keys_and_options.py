"""Nothing here connects to a vendor: `start` only works out what would be sent."""

import asyncio
import json
from pathlib import Path

import pytest

from captionbench.harness.audio import blocks_at, join, to_pcm
from captionbench.harness.errors import InputError
from tests.support.hosted import Viewer, play, started
from tests.support.stand_ins import STAND_INS, OpenAIRealtime, endpoint_of, listening, standing_in

KEY = "k3y-of/the+vendor"
VARIABLES = {
    "deepgram": "DEEPGRAM_API_KEY",
    "deepgram-flux": "DEEPGRAM_API_KEY",
    "assemblyai": "ASSEMBLYAI_API_KEY",
    "speechmatics": "SPEECHMATICS_API_KEY",
    "soniox": "SONIOX_API_KEY",
    "openai-realtime": "OPENAI_API_KEY",
}


def plain(name, target=None, **options):
    """Without the pause detector that OpenAI's protocol would be wrapped in."""
    policy = {"commit": "server"} if name == "openai-realtime" else {}
    return endpoint_of(name, target, **policy, **options)


async def sent(name, **options):
    """The stand-in's side of one connection."""
    async with (
        standing_in(STAND_INS[name]) as (url, connections),
        started(endpoint := plain(name, url, **options)),
    ):
        assert (await play(endpoint, [])).error is None
    return connections[0]


@pytest.mark.parametrize(("name", "variable"), VARIABLES.items())
async def test_a_vendors_own_host_needs_its_key_which_is_never_recorded(
    name, variable, monkeypatch
):
    with pytest.raises(InputError, match=f"set {variable}"):
        await plain(name).start(print)
    monkeypatch.setenv(variable, KEY)
    async with started(endpoint := plain(name)) as traits:
        assert endpoint.headers["Authorization"].endswith(KEY)
    assert KEY in traits.secrets
    assert KEY not in json.dumps(traits.settings) + repr(traits) + repr(endpoint)


@pytest.mark.parametrize(("name", "variable"), VARIABLES.items())
async def test_another_host_gets_the_key_only_if_it_is_named(name, variable, monkeypatch):
    monkeypatch.setenv(variable, KEY)
    assert "Authorization" not in (await sent(name)).headers
    assert (await sent(name, key_env=variable)).headers["Authorization"].endswith(KEY)


@pytest.mark.parametrize(
    "url",
    [
        "ws://api.deepgram.com/v1/listen",
        "wss://api.deepgram.com.example.invalid/v1/listen",
        "wss://api.deepgram.com:x@example.invalid/v1/listen",
        "wss://example.invalid/api.deepgram.com",
    ],
)
def test_a_host_that_only_looks_like_the_vendors_gets_no_key(url, monkeypatch):
    monkeypatch.setenv("DEEPGRAM_API_KEY", KEY)
    assert endpoint_of("deepgram", url).access.key is None


@pytest.mark.parametrize(
    "saved",
    [
        "DEEPGRAM_API_KEY=abc",
        '\ufeffDEEPGRAM_API_KEY="abc"\r\n',
        "export DEEPGRAM_API_KEY = abc # x",
    ],
)
def test_a_key_is_read_from_dotenv_unless_the_environment_has_one(saved, monkeypatch):
    Path(".env").write_bytes(saved.encode())
    assert endpoint_of("deepgram").access.key == "abc"
    monkeypatch.setenv("DEEPGRAM_API_KEY", "other\n")
    assert endpoint_of("deepgram").access.key == "other"


async def test_secrets_that_an_endpoint_echoes_are_blanked(monkeypatch):
    monkeypatch.setenv("MINE", KEY)

    async def handler(socket):
        request = socket.request
        echo = f"{request.path} {request.headers['Authorization']}"
        await socket.send(json.dumps({"type": "Error", "description": echo}))
        await socket.wait_closed()

    async with listening(handler) as url:
        url = url.replace("//", "//me:passw0rd@") + "/?access_token=t%2Fken&endpointing=300"
        async with started(endpoint := endpoint_of("deepgram", url, key_env="MINE")) as traits:
            error = (await play(endpoint, [])).error
    assert "access_token=***" in str(error) and "Token ***" in str(error)
    assert (traits.settings["access_token"], traits.settings["endpointing"]) == ("***", 300)


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        ("localhost:9000?key=hunter2", {}, "must have the form ws://"),
        ("ws://me:hunter2@host:port", {}, "must have the form ws://"),
        ("ws://hunter2@127.0.0.1", {}, "USER:PASSWORD@HOST"),
        ("ws://127.0.0.1?encoding=mulaw", {}, "mulaw"),
        ("ws://127.0.0.1", {"endpointng": "5"}, 'did you mean "endpointing"'),
        ("ws://127.0.0.1", {"extra": "numerals"}, "must be JSON"),
        ("ws://127.0.0.1", {"key_env": "hunter2"}, "set the key_env variable"),
        ("ws://127.0.0.1", {"batch": True}, "cannot run with --batch"),
        ("wss://127.0.0.1", {"ca_file": "none.pem"}, "none.pem is missing"),
    ],
)
async def test_bad_usage_names_its_cause_and_no_secret(target, options, cause):
    with pytest.raises(InputError, match=cause) as raised:
        await endpoint_of("deepgram", target, **options).start(print)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("deepgram", {}, ["language=pt-BR", "keyterm=S%C3%A3o+Jo%C3%A3o&keyterm=a%26b"]),
        ("deepgram", {"model": "nova-2"}, ["keywords=a%26b"]),
        ("deepgram-flux", {}, ["flux-general-multi", "language_hint=pt", "keyterm=a%26b"]),
        ("assemblyai", {}, ["3-6-pro", "language_codes=%5B%22pt%22%5D", "%2C%22a%26b%22%5D"]),
        ("speechmatics", {}, ["'language': 'pt'", "{'content': 'São João'}"]),
        ("soniox", {}, ["'language_hints': ['pt']", "'terms': ['São João', 'a&b']"]),
        ("openai-realtime", {}, ["'languages': ['pt']", "'keywords': ['São João', 'a&b']"]),
        (
            "openai-realtime",
            {"model": "whisper-1"},
            ["'language': 'pt'", "'prompt': 'São João, a&b'"],
        ),
    ],
)
async def test_language_and_vocabulary_reach_each_vendors_own_setting(name, options, expected):
    got = await sent(name, language="pt-BR", vocabulary=("São João", "a&b"), **options)
    assert [part for part in expected if part not in f"{got.url.query} {got.controls}"] == []


@pytest.mark.parametrize(
    ("name", "target", "options"),
    [
        ("vosk", "ws://127.0.0.1", {}),
        ("openai", "http://127.0.0.1", {"model": "gpt-4o-transcribe-diarize", "batch": True}),
    ],
)
async def test_an_endpoint_that_takes_no_vocabulary_says_so(name, target, options):
    steps, endpoint = [], endpoint_of(name, target, vocabulary=("x",), **options)
    traits = await endpoint.start(steps.append)
    await endpoint.stop()
    assert steps == ["it: the vocabulary is not sent, as this endpoint takes none"]
    assert traits.settings["vocabulary_terms"] == 0


async def test_partials_are_on_and_options_that_change_delay_are_recorded():
    extra = '{"transcription_config": {"domain": "medical"}}'
    async with started(
        endpoint_of("speechmatics", "ws://127.0.0.1", max_delay="1", extra=extra)
    ) as traits:
        config = traits.settings["transcription_config"]
    assert (config["enable_partials"], config["max_delay"], config["domain"]) == (
        True,
        1,
        "medical",
    )
    assert (await sent("deepgram")).query["interim_results"] == "true"


async def test_a_rate_in_the_url_is_the_rate_that_is_played():
    async with started(endpoint_of("deepgram", "ws://127.0.0.1?sample_rate=8000")) as traits:
        assert traits.sample_rate == 8000


async def test_azure_realtime_uses_its_endpoint_key_and_deployment(monkeypatch):
    async with standing_in(OpenAIRealtime) as (url, connections):
        monkeypatch.setenv("AZURE_ENDPOINT", url.replace("ws", "http").removesuffix("v1/realtime"))
        monkeypatch.setenv("AZURE_API_KEY", KEY)
        async with started(endpoint := plain("openai-realtime", "azure", deployment="mine")):
            await play(endpoint, [])
    [got] = connections
    assert got.url.geturl() == "/openai/v1/realtime?intent=transcription"
    assert (got.headers["api-key"], got.headers.get("Authorization")) == (KEY, None)
    assert got.controls[0]["session"]["audio"]["input"]["transcription"]["model"] == "mine"


async def test_commits_at_intervals_follow_the_audio(clip):
    speech = join(blocks_at(clip.audio, 24_000))[:60_000]
    async with standing_in(OpenAIRealtime) as (url, connections):
        endpoint = endpoint_of("openai-realtime", url, commit="interval", commit_interval_s="1")
        async with started(endpoint) as traits:
            await play(endpoint, speech, 480)
    assert connections[0].commits_s == pytest.approx([1, 2, 2.5])
    assert (traits.settings["commit"], traits.settings["commit_interval_s"]) == ("interval", 1)


async def test_a_pause_in_the_audio_brings_a_final_before_any_close(clip):
    speech = to_pcm(join(blocks_at(clip.audio, 24_000)))
    async with (
        standing_in(OpenAIRealtime, clip.reference.words) as (url, connections),
        started(endpoint := endpoint_of("openai-realtime", url)) as traits,
    ):
        connection = await endpoint.connect(viewer := Viewer())
        connection.write(speech + bytes(48_000))
        while not any(caption.final for caption in viewer.captions):
            await asyncio.sleep(0.01)
        connection.abort()
    assert (viewer.text, len(connections[0].commits_s)) == (clip.reference.text, 1)
    assert (traits.settings["commit"], traits.settings["pause_s"]) == ("pauses", 0.5)

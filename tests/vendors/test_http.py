import io
import json
import wave

import numpy as np
import openai
import pytest
from openai.types.audio import (
    TranscriptionTextDeltaEvent,
    TranscriptionTextDoneEvent,
    TranscriptionVerbose,
)

from captionbench.harness.captions import CaptionWord
from captionbench.harness.errors import EndpointError, InputError
from captionbench.harness.limits import MESSAGE_BYTES
from captionbench.streamers.access import Access, AccessOptions, Vendor
from captionbench.streamers.http import client, transcriptions
from captionbench.streamers.http.client import Client, RateLimit, retry_after_s
from captionbench.streamers.network.addresses import read_url
from tests.support.hosted import play, started
from tests.support.http_stand_in import Answer, answering
from tests.support.ports import free_port
from tests.support.stand_ins import endpoint_of

SECOND = np.zeros(16_000, np.float32)
HELLO = Answer({"text": " hello", "choices": [{"message": {"content": "hello\n"}}]})


async def transcribed(name, target, **options):
    async with started(endpoint := endpoint_of(name, target, batch=True, **options)) as traits:
        viewer = await play(endpoint, SECOND)
    assert traits.route == "batch"
    return viewer


class Clock:
    """Stands in for the `time` module."""

    now = 0.0

    def perf_counter(self):
        return self.now

    time = perf_counter

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(client, "time", clock := Clock())
    return clock


def posting(url, ca_file=None, requests_per_minute=None):
    """A function that posts once, adding to `notes`, and gives the body."""
    access = Access(
        "it", read_url(url, ["http", "https"], "it"), Vendor(), AccessOptions(ca_file=ca_file)
    )
    http = Client(access, url, {}, retries=2, requests_per_minute=requests_per_minute, timeout_s=30)

    def post(notes):
        def request():
            response = yield from http.post(content=b"x")
            bodies.append(b"".join(http.chunks(response)))

        bodies = []
        notes.extend(request())
        return bodies[0]

    return post


async def test_a_transcription_request_is_the_one_that_the_sdk_makes(monkeypatch):
    monkeypatch.setenv("MINE", "k3y")
    with answering(HELLO) as (url, requests):
        viewer = await transcribed(
            "openai", url, key_env="MINE", language="de-AT", vocabulary=("a", "b")
        )
        [wav] = requests[0].form["file"]
        openai.OpenAI(base_url=f"{url}/v1", api_key="k3y").audio.transcriptions.create(
            file=("audio.wav", wav),
            model="gpt-transcribe",
            languages=["de"],
            keywords=["a", "b"],
            response_format="json",
        )
    ours, theirs = ((r.path, r.headers["Authorization"], r.form) for r in requests)
    assert ours == theirs
    assert viewer.text == "hello"
    with wave.open(io.BytesIO(wav)) as audio:
        assert (audio.getframerate(), audio.getnframes()) == (16_000, 16_000)


async def test_an_azure_chat_request_is_the_one_that_the_sdk_makes(monkeypatch):
    with answering(HELLO) as (url, requests):
        monkeypatch.setenv("AZURE_ENDPOINT", url + "/")
        monkeypatch.setenv("AZURE_API_KEY", "k3y")
        options = {"deployment": "mine", "api_version": "2025-01-01", "prompt": "Write it."}
        viewer = await transcribed("openai-chat", "azure", **options)
        data = json.loads(requests[0].body)["messages"][0]["content"][1]["input_audio"]["data"]
        audio = {"type": "input_audio", "input_audio": {"data": data, "format": "wav"}}
        sdk = openai.AzureOpenAI(azure_endpoint=url, api_key="k3y", api_version="2025-01-01")
        sdk.chat.completions.create(
            model="mine",
            modalities=["text"],
            messages=[{"role": "user", "content": [{"type": "text", "text": "Write it."}, audio]}],
        )
    ours, theirs = ((r.path, r.headers["api-key"], json.loads(r.body)) for r in requests)
    assert ours == theirs
    assert viewer.text == "hello"


async def test_a_retry_is_logged_and_a_bad_answer_is_one_line_with_no_secret(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-this-host")
    busy = Answer(status=429, headers={"Retry-After": "0"})
    with answering(busy, Answer(b"<html>\nhunter2")) as (url, requests):
        viewer = await transcribed("openai", f"{url}/v1?key=hunter2")
    assert [note.kind for note in viewer.notes] == ["retry"]
    assert viewer.error.kind == "malformed" and str(viewer.error).endswith("<html> ***")
    assert requests[0].path == "/v1/audio/transcriptions?key=hunter2"
    assert "Authorization" not in requests[0].headers


@pytest.mark.parametrize(
    ("target", "url"),
    [
        (None, "https://api.openai.com/v1/audio/transcriptions"),
        ("gpt-4o-transcribe", "https://api.openai.com/v1/audio/transcriptions"),
        ("http://127.0.0.1/v1/", "http://127.0.0.1/v1/audio/transcriptions"),
        ("http://127.0.0.1/x/audio/transcriptions", "http://127.0.0.1/x/audio/transcriptions"),
        (
            "https://r.openai.azure.com",
            "https://r.openai.azure.com/openai/deployments/gpt-transcribe/audio/transcriptions",
        ),
        (
            "https://r.openai.azure.com/openai/v1",
            "https://r.openai.azure.com/openai/v1/audio/transcriptions",
        ),
    ],
)
def test_a_target_may_be_a_model_a_base_or_the_whole_address(target, url):
    assert endpoint_of("openai", target)._access.url.geturl() == url


def test_a_host_typed_without_a_scheme_is_not_taken_for_a_model_at_openai():
    with pytest.raises(InputError, match="must have the form"):
        endpoint_of("openai", "whisper.internal")


def test_retry_after_is_honoured_and_each_wait_is_noted(clock):
    answers = Answer(status=429, headers={"Retry-After": "7"}), Answer(status=503), Answer(b"ok")
    with answering(*answers) as (url, _):
        assert posting(url)(notes := []) == b"ok"
    assert [(note.kind, note.values["lost_s"]) for note in notes] == [("retry", 7), ("retry", 1)]
    assert clock.now == 8


def test_a_rate_limit_spaces_requests_and_says_what_that_cost(clock):
    with answering(Answer(b"ok")) as (url, _):
        post, notes = posting(url, requests_per_minute=3), []
        post(notes)
        clock.now += 5
        post(notes)
    assert [(note.kind, note.values["lost_s"]) for note in notes] == [("rate_limit", 15)]


def test_one_streams_retry_after_holds_back_the_others():
    (limit := RateLimit(None)).hold_until(10)
    assert limit.reserve(4) == 6


@pytest.mark.parametrize(
    ("headers", "wait_s"),
    [
        ({"retry-after": "2"}, 2),
        ({"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        ({"retry-after": "Thu, 01 Jan 1970 00:01:00 GMT"}, 50),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "nan"}, 0),
    ],
)
def test_retry_after_is_read_in_each_form(headers, wait_s):
    assert retry_after_s(headers, unix_time=10) == wait_s


@pytest.mark.parametrize(
    ("answer", "kind", "count"),
    [
        (Answer(status=401), "auth", 1),
        (Answer(status=404), "endpoint", 1),
        (Answer(status=307, headers={"Location": "http://127.0.0.1:1/"}), "endpoint", 1),
        (Answer(status=429), "rate_limit", 3),
        (Answer(status=429, headers={"Retry-After": "86400"}), "rate_limit", 1),
        (Answer(b"cut", headers={"Content-Length": "99"}), "dropped", 1),
        (Answer(bytes(MESSAGE_BYTES + 1)), "limit", 1),
    ],
)
def test_only_what_may_pass_is_retried(answer, kind, count, clock):
    with answering(answer) as (url, requests), pytest.raises(EndpointError) as raised:
        posting(url)([])
    assert (raised.value.kind, len(requests)) == (kind, count)


def test_tls_is_verified_and_a_private_authority_can_be_named(private_tls, clock):
    context, ca_file = private_tls
    with answering(Answer(b"ok"), tls=context) as (url, _):
        with pytest.raises(EndpointError, match="ca_file"):
            posting(url)([])
        assert posting(url, ca_file)([]) == b"ok"


def test_a_refused_connection_says_so(clock):
    with pytest.raises(EndpointError, match="refused the connection"):
        posting(f"http://127.0.0.1:{free_port()}")([])


def test_streamed_text_grows_however_the_bytes_are_divided():
    events = [
        TranscriptionTextDeltaEvent(type="transcript.text.delta", delta="Zü"),
        TranscriptionTextDeltaEvent(type="transcript.text.delta", delta="rich"),
        TranscriptionTextDoneEvent(type="transcript.text.done", text="Zürich."),
    ]
    body = "".join(f"data: {event.model_dump_json()}\r\n\r\n" for event in events).encode()

    def read(body):
        return list(transcriptions.read_answer((bytes([b]) for b in body), "text/event-stream"))

    shown = [(caption.text, caption.final) for caption in read(body + b"data: [DONE]\n\n")]
    assert shown == [("Zü", False), ("Zürich", False), ("Zürich.", True)]
    with pytest.raises(EndpointError, match="ended before"):
        read(body.partition(b"\n")[0])


def test_word_times_are_read_from_a_verbose_answer():
    words = [{"word": "hi", "start": 0.5, "end": 1}]
    body = TranscriptionVerbose(duration=1, language="en", text="hi", words=words).model_dump_json()
    [caption] = transcriptions.read_answer(iter([body.encode()]), "application/json")
    assert caption.words == (CaptionWord("hi", 0.5, 1),)

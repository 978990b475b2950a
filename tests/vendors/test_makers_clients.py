"""The heavier makers' clients and ours, against one loopback stand-in.

Both must say the same, and read the same words back. Every client is given its address and made-up
credentials, so that none looks for others. docs/testing.md has the command.
"""

import asyncio
import base64
import threading
from contextlib import asynccontextmanager
from datetime import datetime
from urllib.parse import parse_qsl, urlsplit

import pytest

from captionbench.harness.audio import blocks_at, join, to_pcm
from tests.support.coded_speech import coded_clip
from tests.support.doors import hearing
from tests.support.hearing_stand_ins import HEARING, Azure, Transcribe
from tests.support.hosted import play, started
from tests.support.stand_ins import checked, endpoint_of

pytestmark = pytest.mark.slow

KEY = "dummy/key+1"
TERMS = ("São João", "a&b")
CLIP = coded_clip(3)
SAMPLES = join(blocks_at(CLIP.audio, 16_000))
PCM = to_pcm(SAMPLES)
FRAMES = [PCM[at : at + 3200] for at in range(0, len(PCM), 3200)]


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("MINE", KEY)


async def ours(name, url, **options):
    endpoint = endpoint_of(name, url, **{"key_env": "MINE", "vocabulary": TERMS} | options)
    async with started(endpoint):
        viewer = await play(endpoint, SAMPLES, 1600)
    assert (viewer.error, viewer.text, viewer.notes) == (None, CLIP.reference.text, [])
    return viewer


def query_of(connection):
    return sorted(parse_qsl(urlsplit(connection.target).query))


async def test_elevenlabs():
    pytest.importorskip("elevenlabs")
    from elevenlabs import types
    from elevenlabs.realtime import AudioFormat, CommitStrategy, RealtimeEvents, ScribeRealtime

    async with hearing(HEARING["elevenlabs"]) as (url, connections):
        await ours("elevenlabs", url)
        scribe = ScribeRealtime(KEY, "ws://" + urlsplit(url).netloc)
        settings = {"model_id": "scribe_v2_realtime", "language_code": "en", "keyterms": TERMS}
        audio = {"audio_format": AudioFormat.PCM_16000, "sample_rate": 16_000}
        strategy = {"commit_strategy": CommitStrategy.VAD, "include_timestamps": True}
        client, finals = await scribe.connect(settings | audio | strategy), asyncio.Queue()
        client.on(RealtimeEvents.COMMITTED_TRANSCRIPT_WITH_TIMESTAMPS, finals.put_nowait)
        for frame in FRAMES:
            await client.send({"audio_base_64": base64.b64encode(frame).decode()})
        await client.commit()
        heard = []
        while " ".join(heard) != CLIP.reference.text:
            final = checked(types.CommittedTranscriptWithTimestampsPayload, await finals.get())
            heard.append(final["text"])
        await client.close()
    one, other = (
        (urlsplit(c.target).path, query_of(c), c.headers["xi-api-key"], c.controls, c.audio)
        for c in connections
    )
    assert one == other


def azure_client(url, speakers):
    from azure.cognitiveservices import speech

    config = speech.SpeechConfig(subscription=KEY, endpoint=url)
    config.speech_recognition_language = "en-US"
    config.request_word_level_timestamps()
    config.set_property_by_name("SPEECH-TelemetryDataEnabled", "false")
    config.set_profanity(speech.ProfanityOption.Raw)
    config.set_property(speech.PropertyId.Speech_SegmentationSilenceTimeoutMs, "300")
    config.set_property(speech.PropertyId.SpeechServiceResponse_StablePartialResultThreshold, "3")
    stream, over, finals = speech.audio.PushAudioInputStream(), threading.Event(), []
    kind = speech.transcription.ConversationTranscriber if speakers else speech.SpeechRecognizer
    client = kind(config, speech.audio.AudioConfig(stream=stream))
    terms = speech.PhraseListGrammar.from_recognizer(client)
    for term in TERMS:
        terms.addPhrase(term)
    client.session_stopped.connect(lambda _event: over.set())
    (client.transcribed if speakers else client.recognized).connect(
        lambda event: finals.append((event.result.text, event.result.offset / 1e7))
    )
    (
        client.start_transcribing_async if speakers else client.start_continuous_recognition_async
    )().get()
    for frame in FRAMES:
        stream.write(frame)
        over.wait(0.1)
    stream.close()
    assert over.wait(20)
    return [final for final in finals if final[0]]


def azure_said(connection):
    """Less what names a session, and what the SDK writes in two ways or leaves empty."""
    for context in connection.controls[::2]:
        context.pop("continuation", None)
        detection = context["phraseDetection"]
        detection["mode"] = detection["mode"].upper()
        for name in ("audioSessionId", "identityProvider"):
            detection.get("speakerDiarization", {}).pop(name, None)
    names = ("Ocp-Apim-Subscription-Key", "Sec-WebSocket-Protocol")
    headers = [connection.headers[name] for name in names]
    id_length = len(connection.headers["X-ConnectionId"])
    return (
        urlsplit(connection.target).path,
        headers,
        id_length,
        connection.controls,
        connection.audio,
    )


@pytest.mark.parametrize(("speakers", "limit_s"), [(False, 2), (True, 60)])
async def test_azure_speech_even_across_turns(speakers, limit_s):
    pytest.importorskip("azure.cognitiveservices.speech")
    async with hearing(Azure, limit_s=limit_s) as (url, connections):
        endpoint = endpoint_of(
            "azure-speech",
            url,
            **{"key_env": "MINE", "vocabulary": TERMS, "profanity": "raw", "speakers": speakers},
            segmentation_silence_timeout_ms=300,
            stable_partial_result_threshold=3,
        )
        async with started(endpoint):
            viewer = await play(endpoint, SAMPLES, 1600, frame_s=0.03)
        theirs = await asyncio.to_thread(azure_client, url, speakers)
    finals = [(c.text, pytest.approx(c.words[0].start)) for c in viewer.captions if c.final]
    assert (viewer.error, viewer.text, finals) == (None, CLIP.reference.text, theirs)
    assert len(connections[0].controls) == (2 if speakers else 4)
    assert azure_said(connections[0]) == azure_said(connections[1])


@asynccontextmanager
async def transcribe_over_http2(context, connections):
    """AWS's Python client has only this door. It wraps each event in a signed one."""
    from botocore.eventstream import EventStreamBuffer
    from h2 import config, connection, events

    async def handler(reader, writer):
        http = connection.H2Connection(config.H2Configuration(False, "utf-8"))
        http.initiate_connection()
        signed = EventStreamBuffer()
        while data := await reader.read(2**16):
            for event in http.receive_data(data):
                if isinstance(event, events.RequestReceived):
                    connections.append(stand_in := Transcribe(dict(event.headers)))
                    http.send_headers(event.stream_id, [(":status", "200")])
                elif isinstance(event, events.DataReceived):
                    http.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                    signed.add_data(event.data)
                    for inner in [each.payload for each in signed]:
                        for reply in stand_in.take(inner) if inner else stand_in.finish():
                            http.send_data(event.stream_id, reply)
                        if not inner:
                            http.end_stream(event.stream_id)
            writer.write(http.data_to_send())

    context.set_alpn_protocols(["h2"])
    server = await asyncio.start_server(handler, "127.0.0.1", 0, ssl=context)
    yield f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    server.close()
    context.set_alpn_protocols([])


async def aws_client(url, ca_file):
    from amazon_transcribe import auth, client, endpoints
    from awscrt import io

    service = client.TranscribeStreamingClient(
        region="eu-west-1",
        endpoint_resolver=endpoints.StaticEndpointResolver(url),
        credential_resolver=auth.StaticCredentialResolver("AKIDDUMMY", KEY),
    )
    trust = io.TlsContextOptions()
    trust.override_default_trust_store_from_path(ca_filepath=ca_file)
    service._session_manager._tls_ctx = io.ClientTlsContext(trust)
    stream = await service.start_stream_transcription(
        language_code="en-US",
        media_sample_rate_hz=16_000,
        media_encoding="pcm",
        vocabulary_name="terms",
        show_speaker_label=True,
        enable_partial_results_stabilization=True,
        partial_results_stability="high",
    )
    for frame in FRAMES:
        await stream.input_stream.send_audio_event(frame)
    await stream.input_stream.end_stream()
    results = [each async for event in stream.output_stream for each in event.transcript.results]
    return " ".join(each.alternatives[0].transcript for each in results if not each.is_partial)


def botocore_signature(url, token, monkeypatch):
    from botocore import auth, awsrequest, credentials

    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    signed_at = datetime.strptime(query["X-Amz-Date"], "%Y%m%dT%H%M%SZ")
    monkeypatch.setattr(auth, "get_current_datetime", lambda: signed_at)
    plain = {name: value for name, value in query.items() if not name.startswith("X-Amz-")}
    request = awsrequest.AWSRequest("GET", parts._replace(query="").geturl(), params=plain)
    static = credentials.Credentials("AKIDDUMMY", KEY, token)
    auth.SigV4QueryAuth(static, "transcribe", "eu-west-1", 300).add_auth(request)
    return sorted(parse_qsl(urlsplit(request.url).query))


@pytest.mark.parametrize("token", [None, "a/session+token=="])
async def test_aws_transcribe(token, private_tls, monkeypatch):
    pytest.importorskip("amazon_transcribe")
    from botocore.eventstream import EventStreamBuffer

    monkeypatch.setenv("ID", "AKIDDUMMY")
    monkeypatch.setenv("TOKEN", token or "")
    options = {"key_id_env": "ID", "session_token_env": token and "TOKEN", "region": "eu-west-1"}
    options |= {"vocabulary_name": "terms", "show_speaker_label": True}
    async with hearing(Transcribe) as (url, connections):
        await ours("aws-transcribe", url, partial_results_stability="high", **options)
    async with transcribe_over_http2(private_tls[0], connections) as their_url:
        assert await aws_client(their_url, private_tls[1]) == CLIP.reference.text
    one, other = connections
    signed = f"http://{one.headers['Host']}{one.target}"
    assert query_of(one) == botocore_signature(signed, token, monkeypatch)
    prefix = "x-amzn-transcribe-"
    assert {name: value for name, value in query_of(one) if not name.startswith("X-Amz-")} == {
        name.removeprefix(prefix): value.replace("True", "true")
        for name, value in other.headers.items()
        if name.startswith(prefix)
    }

    def events(connection):
        (buffer := EventStreamBuffer()).add_data(b"".join(connection.controls))
        return [(event.headers, event.payload) for event in buffer if event.payload]

    assert events(one) == events(other)


def google_client(address):
    import grpc
    from google.cloud import speech_v2 as speech
    from google.cloud.speech_v2.services.speech.transports import SpeechGrpcTransport

    phrases = speech.PhraseSet(phrases=[{"value": term} for term in TERMS])
    config = speech.RecognitionConfig(
        explicit_decoding_config=speech.ExplicitDecodingConfig(
            encoding="LINEAR16", sample_rate_hertz=16_000, audio_channel_count=1
        ),
        model="long",
        language_codes=["en-US"],
        features=speech.RecognitionFeatures(enable_word_time_offsets=True),
        adaptation=speech.SpeechAdaptation(phrase_sets=[{"inline_phrase_set": phrases}]),
    )
    first = speech.StreamingRecognizeRequest(
        recognizer=speech.SpeechClient.recognizer_path("mine", "global", "_"),
        streaming_config={"config": config, "streaming_features": {"interim_results": True}},
    )
    requests = [first, *(speech.StreamingRecognizeRequest(audio=frame) for frame in FRAMES)]
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        client = speech.SpeechClient(transport=SpeechGrpcTransport(channel=channel))
        bearer = [("authorization", f"Bearer {KEY}")]
        return list(client.streaming_recognize(iter(requests), metadata=bearer))


def riva_client(address):
    from riva import client

    config = client.RecognitionConfig(
        encoding=client.AudioEncoding.LINEAR_PCM,
        sample_rate_hertz=16_000,
        audio_channel_count=1,
        max_alternatives=1,
        language_code="en-US",
        enable_word_time_offsets=True,
    )
    streaming = client.StreamingRecognitionConfig(config=config, interim_results=True)
    client.add_word_boosting_to_config(streaming, TERMS, 20)
    client.add_speaker_diarization_to_config(streaming, True, 2)
    metadata = [["function-id", "f"], ["authorization", f"Bearer {KEY}"]]
    service = client.ASRService(client.Auth(uri=address, metadata_args=metadata))
    return list(service.streaming_response_generator(FRAMES, streaming))


RIVA_OPTIONS = {"function_id": "f", "enable_speaker_diarization": True, "max_speaker_count": 2}


@pytest.mark.parametrize(
    ("name", "client", "options"),
    [
        ("google", google_client, {"project": "mine", "key_env": None, "token_env": "MINE"}),
        ("riva", riva_client, RIVA_OPTIONS),
    ],
)
async def test_the_grpc_vendors(name, client, options):
    pytest.importorskip(name)
    async with hearing(HEARING[name]) as (url, connections):
        viewer = await ours(name, url, **options)
        responses = await asyncio.to_thread(client, urlsplit(url).netloc)
    shown = ["".join(r.alternatives[0].transcript for r in each.results) for each in responses]
    assert [caption.text for caption in viewer.captions] == [text.strip() for text in shown]
    one, other = (
        (c.headers["authorization"], c.headers.get("function-id"), c.controls, c.audio)
        for c in connections
    )
    assert one == other

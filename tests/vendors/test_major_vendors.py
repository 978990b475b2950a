"""ElevenLabs, Azure Speech, AWS Transcribe, Google and Riva: their messages, options and keys."""

import json
from importlib.util import find_spec
from itertools import product
from urllib.parse import parse_qsl, urlsplit

import msgspec
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from captionbench.harness.audio import blocks_at, join
from captionbench.harness.captions import Caption, Note
from captionbench.harness.errors import EndpointError, InputError, MissingExtra
from captionbench.harness.reference import Word
from captionbench.streamers import registry
from captionbench.streamers.conformance.suite import check_conformance
from captionbench.streamers.protocols import elevenlabs
from captionbench.streamers.protocols.unread import UnreadText
from tests.support.coded_speech import coded_clip
from tests.support.doors import hearing
from tests.support.hearing_stand_ins import (
    HEARING,
    Azure,
    Refusal,
    aws_error,
    aws_result,
    aws_results,
    google_response,
)
from tests.support.hosted import Viewer, play, silence, started
from tests.support.stand_ins import endpoint_of

NAMES = [name for name in HEARING if name != "riva" or find_spec("riva")]
WORDS = [Word(text, at, at + 0.5) for at, text in enumerate(["to", "be", "or", "not"])]
KEY = "s3cret/key+that-stays-out"


@pytest.fixture(autouse=True)
def short_linger(monkeypatch):
    monkeypatch.setattr(elevenlabs, "_LINGER_S", 0.1)


def made(name, target=None, **options):
    """The endpoint within the relay, at an address where nothing listens."""
    policy = {"commit": "close"} if name == "wyoming" else {}
    return endpoint_of(name, target or f"{HEARING[name].scheme}://127.0.0.1:1", **policy | options)


def session_of(name, **options):
    session = made(name, **options).endpoint.new_session()
    session.opening()
    return session


def screens(session, *messages):
    return [[(c.segment, c.text, c.final) for c in session.receive(each)] for each in messages]


def azure(path, **fields):
    return f"Path: {path}\r\n\r\n{json.dumps(fields)}".encode()


def scribe(kind, **fields):
    return json.dumps({"message_type": kind, **fields}).encode()


@pytest.mark.parametrize("name", NAMES)
async def test_each_conforms(name):
    async with hearing(HEARING[name]) as (url, _):
        endpoint = made(name, url)
        findings = check_conformance(endpoint, coded_clip(3), paced=False, patience_s=30)
        assert {each.check: each.detail async for each in findings if not each.passed} == {}


def test_googles_pieces_make_one_partial_which_may_follow_a_final_in_one_response():
    assert screens(
        session_of("google"),
        google_response((WORDS[:2], False), (WORDS[2:3], False)),
        google_response((WORDS[:2], True), (WORDS[2:3], False), (WORDS[3:], False)),
        google_response((WORDS[2:3], True)),
    ) == [
        [(0, "to be or", False)],
        [(0, "to be", True), (1, "or not", False)],
        [(1, "or", True), (2, "not", False)],
    ]


def test_text_in_a_field_that_googles_messages_lack_is_passed_on_to_be_flagged():
    session, message = session_of("google"), b"\xfa\x06\x0cto be or not"
    assert session.receive(message) == ()
    assert UnreadText().examine(session.readable(message)).kind == "warning"


def test_words_that_a_shorter_aws_final_leaves_out_stay_until_they_return():
    assert screens(
        session_of("aws-transcribe"),
        aws_results(aws_result("a", WORDS[:3], False)),
        aws_results(aws_result("a", WORDS[:2], True)),
        aws_results(aws_result("b", WORDS[2:], False)),
    ) == [[(0, "to be or", False)], [(0, "to be", True), (1, "or", False)], [(1, "or not", False)]]


def test_scribes_late_copies_give_times_and_speakers_to_their_own_final():
    session = session_of("elevenlabs")
    timed = [{"text": "yes", "start": 1, "end": 2, "type": "word"}]
    session.receive(scribe("committed_transcript", text="yes"))
    session.receive(scribe("partial_transcript", text="and"))
    session.receive(scribe("committed_transcript_with_timestamps", text="yes", words=timed))
    named = [timed[0] | {"speaker_id": "speaker_1"}]
    (copy,) = session.receive(scribe("diarized_transcript", text="yes", words=named))
    assert (copy.segment, copy.words[0].end, copy.speaker) == (0, 2, "speaker_1")
    assert copy.final and copy.end_of_turn


def test_scribe_is_never_asked_to_commit_too_little():
    session = session_of("elevenlabs")
    session.audio(bytes(3200))
    assert session.flushing() == ()
    assert [json.loads(each)["commit"] for each in session.closing()] == [False, True]


async def test_a_commit_of_ours_stays_on_scribes_connection():
    async with hearing(HEARING["elevenlabs"]) as (url, seen):
        endpoint = made("elevenlabs", url)
        async with started(endpoint):
            connection = await endpoint.connect(viewer := Viewer())
            for ask in (connection.flush, connection.request_close):
                connection.write(bytes(16_000))
                ask()
            assert await viewer.end is None
    assert [[each["commit"] for each in c.controls] for c in seen] == [[False, True] * 2]


def test_azure_names_speakers_and_no_match_takes_a_partial_down():
    session = session_of("azure-speech")
    assert session.receive(azure("speech.hypothesis", Text="uh", SpeakerId="Unknown")) == [
        Caption(0, "uh")
    ]
    assert session.receive(azure("speech.phrase", RecognitionStatus="NoMatch")) == [Caption(0, "")]
    (final,) = session.receive(azure("speech.phrase", DisplayText="Hi.", SpeakerId="Guest-1"))
    assert (final.text, final.final, final.speaker) == ("Hi.", True, "Guest-1")


@pytest.mark.parametrize(
    ("name", "refusal", "kind"),
    [
        ("elevenlabs", scribe("auth_error", error="no"), "auth"),
        ("elevenlabs", scribe("quota_exceeded", error="no"), "rate_limit"),
        ("elevenlabs", scribe("rate_limited", error="no"), "rate_limit"),
        ("elevenlabs", scribe("transcriber_error", error="no"), "endpoint"),
        ("azure-speech", azure("speech.phrase", RecognitionStatus="Forbidden"), "rate_limit"),
        ("azure-speech", azure("speech.phrase", RecognitionStatus="Error"), "endpoint"),
        ("azure-speech", Refusal(1007, "Quota exceeded. Cid: "), "rate_limit"),
        ("azure-speech", Refusal(1007, "Invalid language"), "endpoint"),
        ("azure-speech", Refusal(1011, "Internal error"), "dropped"),
        ("aws-transcribe", aws_error("BadRequestException", "The request signature we"), "auth"),
        ("aws-transcribe", aws_error("UnrecognizedClientException", "no"), "auth"),
        ("aws-transcribe", aws_error("LimitExceededException", "concurrent streams"), "rate_limit"),
        ("aws-transcribe", aws_error("BadRequestException", "no such vocabulary"), "endpoint"),
        ("aws-transcribe", b"{}", "malformed"),
        ("google", Refusal(16, "no"), "auth"),
        ("google", Refusal(7, "no"), "auth"),
        ("google", Refusal(8, "Quota exceeded"), "rate_limit"),
        ("google", Refusal(3, "no such model"), "endpoint"),
        ("google", Refusal(10, "Max duration of 5 minutes reached"), "expired"),
        ("google", b"\xff", "malformed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_refusal_has_its_kind(name, refusal, kind):
    class Refusing(HEARING[name]):
        def hear(self, frame):
            if isinstance(refusal, Refusal):
                raise refusal
            yield refusal

    async with hearing(Refusing) as (url, _), started(endpoint := made(name, url)):
        assert (await play(endpoint, silence(0.02))).error.kind == kind


@pytest.mark.parametrize("name", NAMES)
def test_a_damaged_message_never_crashes_a_protocol(name):
    stand_in = HEARING[name]()
    genuine = [*stand_in.result(WORDS, False), *stand_in.result(WORDS[:2], True)]
    genuine = [m.replace("X-RequestId", "X").encode() if isinstance(m, str) else m for m in genuine]
    new_session = made(name).endpoint.new_session

    for at, damage in product(range(0, 400, 7), [b"", b"\xff", b"null", b"9" * 400, b"-"]):
        session = new_session()
        for message in genuine:
            try:
                received = session.receive(message[:at] + damage + message[at + 1 :])
            except (EndpointError, msgspec.DecodeError, UnicodeDecodeError):
                continue
            msgspec.json.decode(msgspec.json.encode(received), type=list[Caption] | Note)


@pytest.mark.parametrize(
    ("name", "language", "sent"),
    [
        ("azure-speech", "de", "de-DE"),
        ("azure-speech", "en_gb", "en-GB"),
        ("aws-transcribe", "nb", "no-NO"),
        ("google", "zh", "cmn-Hans-CN"),
        ("elevenlabs", "pt-BR", "pt"),
    ],
)
async def test_the_language_is_sent_as_the_vendor_writes_it(name, language, sent):
    async with started(made(name, language=language)) as traits:
        assert f'"{sent}"' in json.dumps(traits.settings)


@pytest.mark.parametrize(
    ("name", "target", "options", "cause"),
    [
        ("azure-speech", None, {}, "AZURE_SPEECH_REGION"),
        ("azure-speech", "westeurope", {}, "set AZURE_SPEECH_KEY"),
        ("azure-speech", "westeurope", {"language": "yo"}, "needs a region"),
        ("aws-transcribe", None, {}, "AWS_REGION"),
        ("aws-transcribe", "eu-west-1", {}, "AWS_ACCESS_KEY_ID"),
        ("aws-transcribe", "ws://127.0.0.1:1/?X-Amz-Signature=a", {}, "presigned"),
        ("elevenlabs", None, {}, "ELEVENLABS_API_KEY"),
        ("elevenlabs", None, {"vocabulary": ("x" * 21,)}, "up to 20 characters"),
        ("elevenlabs", None, {"diarize": True}, "scribe_v3_live"),
        ("google", None, {}, "GOOGLE_APPLICATION_CREDENTIALS"),
        ("google", None, {"token_env": "MINE"}, "GOOGLE_CLOUD_PROJECT"),
        ("google", None, {"model": "chirp_3"}, "needs a location"),
        ("google", None, {"credentials_file": __file__}, "no service account's key"),
        ("google", "grpc://127.0.0.1:1", {"extra": '{"confg": 1}'}, 'no field named "confg"'),
        ("google", "127.0.0.1:1", {}, "grpc://HOST:PORT"),
        ("wyoming", "tcp://127.0.0.1", {}, "needs a port"),
    ],
)
async def test_what_cannot_work_is_refused_before_the_run(name, target, options, cause):
    with pytest.raises(InputError, match=cause):
        async with started(endpoint_of(name, target, **options)):
            pass


@pytest.mark.parametrize(
    ("name", "target", "host"),
    [
        ("azure-speech", "West Europe", "westeurope.stt.speech.microsoft.com"),
        (
            "azure-speech",
            "https://eastus.api.cognitive.microsoft.com/",
            "eastus.stt.speech.microsoft.com",
        ),
        (
            "azure-speech",
            "https://mine.cognitiveservices.azure.com/",
            "mine.cognitiveservices.azure.com",
        ),
        ("aws-transcribe", "us-gov-west-1", "transcribestreaming.us-gov-west-1.amazonaws.com:8443"),
    ],
)
def test_a_region_or_the_portals_address_finds_the_vendor(name, target, host, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "id")
    access = made(name, target).endpoint.access
    assert (access.host, access.at_vendor) == (host, True)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "wyoming"])
async def test_the_usual_variables_go_to_no_other_host(name, monkeypatch):
    for variable in (
        *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AZURE_SPEECH_KEY"),
        *("ELEVENLABS_API_KEY", "NVIDIA_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS"),
    ):
        monkeypatch.setenv(variable, "s3cret")
    async with hearing(HEARING[name]) as (url, seen), started(endpoint := made(name, url)):
        assert (await play(endpoint, silence(0.4))).error is None
    assert "s3cret" not in f"{dict(seen[0].headers)} {seen[0].target}"
    assert "Signature" not in seen[0].target


async def test_a_service_account_signs_its_own_token(tmp_path):
    from google.auth import jwt

    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    account = {"client_email": "a@mine.example", "private_key_id": "k1", "project_id": "mine"}
    (tmp_path / "key.json").write_text(json.dumps(account | {"private_key": private.decode()}))

    class Echoing(HEARING["google"]):
        def hear(self, frame):
            raise Refusal(16, self.headers["authorization"])

    async with hearing(Echoing) as (url, seen):
        endpoint = made("google", url, credentials_file="key.json")
        async with started(endpoint):
            error = (await play(endpoint, silence(0.02))).error
    claims = jwt.decode(seen[0].headers["authorization"].removeprefix("Bearer "), public)
    assert (claims["sub"], claims["exp"] - claims["iat"]) == ("a@mine.example", 3600)
    assert seen[0].controls[0].recognizer == "projects/mine/locations/global/recognizers/_"
    assert "UNAUTHENTICATED: Bearer ***; check the credentials" in str(error)


async def test_an_echoed_aws_request_leaves_no_secret_to_be_logged(monkeypatch):
    class Echoing(HEARING["aws-transcribe"]):
        def hear(self, frame):
            yield aws_error("BadRequestException", f"signature of {self.target[-330:]}")

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", KEY)
    monkeypatch.setenv("AWS_SESSION_TOKEN", "a/session+token==")
    monkeypatch.setattr(Viewer, "arrived", lambda self, message: self.notes.append(message))
    async with hearing(Echoing) as (url, seen):
        endpoint = made("aws-transcribe", url, key_env="AWS_SECRET_ACCESS_KEY")
        async with started(endpoint) as traits:
            viewer = await play(endpoint, silence(0.02))
    query = dict(parse_qsl(urlsplit(seen[0].target).query))
    assert query["X-Amz-Security-Token"] == "a/session+token=="
    assert KEY not in f"{dict(seen[0].headers)} {seen[0].target}"
    assert query["X-Amz-Signature"] not in f"{viewer.error} {viewer.notes} {traits.settings}"
    assert "signature of" in str(viewer.error) and "session%2B" not in str(viewer.error)
    assert {KEY, "AKIDEXAMPLE", "a%2Fsession%2Btoken%3D%3D"} <= set(traits.secrets)


async def test_azures_own_close_of_an_old_connection_loses_no_word():
    class Retiring(Azure):
        def expire(self):
            if self.ear.heard_s > 2:
                raise Refusal(1000, "")
            yield from super().expire()

    clip = coded_clip(3)
    async with hearing(Retiring, limit_s=2) as (url, seen):
        endpoint = made("azure-speech", url)
        async with started(endpoint):
            viewer = await play(endpoint, join(blocks_at(clip.audio, 16_000)), 1600, frame_s=0.02)
    assert (viewer.error, viewer.text, len(seen)) == (None, clip.reference.text, 2)


@pytest.mark.parametrize(("name", "extra"), [("google", "grpc"), ("riva", "riva")])
def test_a_missing_extra_is_named(name, extra, monkeypatch):
    monkeypatch.setattr(registry, "find_spec", lambda _module: None)
    with pytest.raises(MissingExtra, match=rf"\.\[{extra}\]"):
        made(name)


@pytest.mark.parametrize(("given", "sent"), [("", "/v1/speech-to-text/realtime"), ("/own", "/own")])
def test_scribes_address_gets_the_usual_path_if_it_has_none(given, sent):
    assert made("elevenlabs", f"ws://127.0.0.1:1{given}").endpoint.access.url.path == sent


def test_a_secret_that_holds_a_shorter_one_is_hidden_whole():
    access = made("google", headers={"x-api-key": "k1"}).endpoint.access
    access.hide("signed-k1-token")
    assert access.printable("refused signed-k1-token") == "refused ***"

"""Where the makers' docs and SDKs say what a client must do."""

import json

import pytest

from captionbench.harness.captions import Note
from captionbench.harness.errors import EndpointError, InputError
from captionbench.streamers.http.transcriptions import read_answer
from captionbench.streamers.protocols.assemblyai import AssemblyAISession
from captionbench.streamers.protocols.deepgram_flux import FluxSession
from captionbench.streamers.protocols.openai_realtime import RealtimeSession
from tests.support.connecting import refusal
from tests.support.screen import Screen
from tests.support.stand_ins import endpoint_of, listening

HERE = "ws://127.0.0.1:1"
MAI = "MAI-Transcribe-2-Streaming"
COMMITTED = {"type": "input_audio_buffer.committed"}


def event(kind, **fields):
    return {"type": f"conversation.item.input_audio_transcription.{kind}", **fields}


def terms(count):
    return tuple(f"term{number}" for number in range(count))


async def said_at_start(endpoint):
    lines = []
    return await endpoint.start(lines.append), " ".join(lines)


@pytest.mark.parametrize("names", [(None, None), ("item_1", "item_2"), ("item_1", "item_1")])
def test_azures_guess_follows_the_deltas_and_its_commits_need_no_names(names):
    screen = Screen(session := RealtimeSession({}))
    first, second = names

    def guess(text, name):
        return event("intermediate", intermediate=text, item_id=name)

    assert screen.after(event("delta", delta="Hello", item_id=first)) == "(Hello)"
    assert screen.after(guess(" world", first)) == "(Hello world)"
    assert screen.after(guess(" there now", first)) == "(Hello there now)"
    assert screen.after(event("delta", delta=" there", item_id=first)) == "(Hello there now)"
    assert screen.after(event("delta", delta="!", item_id=first)) == "(Hello there!)"
    session.flushing()
    assert screen.after(COMMITTED, event("completed", transcript="Hello there!")) == "Hello there!"
    session.closing()
    assert screen.after(COMMITTED, guess("By", second)) == "Hello there! (By)"
    assert not session.finished
    assert screen.after(event("completed", transcript="Bye.")) == "Hello there! Bye."
    assert session.finished


def test_a_final_with_no_name_is_the_oldest_open_items():
    screen = Screen(RealtimeSession({}))
    screen.after(event("delta", delta="one", item_id="a"), COMMITTED)
    screen.after(event("delta", delta="two", item_id="b"), COMMITTED)
    assert screen.after(event("completed", transcript="One.")) == "One. (two)"


def test_no_run_of_failed_items_ends_a_session_that_the_server_keeps_open():
    screen = Screen(RealtimeSession({}))
    screen.after({"type": "session.updated"})
    screen.after(*[COMMITTED, event("failed", error={"message": "no text"})] * 5)
    assert screen.after(COMMITTED, event("completed", transcript="Still here.")) == "Still here."


@pytest.mark.parametrize("path", ["", "/openai/v1/", "/mai/v1"])
@pytest.mark.parametrize(
    ("target", "options"), [(MAI, {}), ("azure", {"model": MAI}), (None, {"deployment": MAI})]
)
def test_microsofts_model_has_its_own_path(path, target, options, monkeypatch):
    monkeypatch.setenv("AZURE_ENDPOINT", f"https://mine.services.ai.azure.com{path}")
    endpoint = endpoint_of("openai-realtime", target, commit="interval", **options)._endpoint
    assert endpoint.access.url.geturl() == "wss://mine.services.ai.azure.com/mai/v1/realtime"
    assert endpoint.key_header == ("api-key", "")


def test_speakers_that_are_relabelled_after_the_close_keep_their_live_labels():
    screen = Screen(session := AssemblyAISession())
    turn = {"turn_order": 0, "transcript": "Hi.", "end_of_turn": True, "speaker_label": "A"}
    screen.after({"type": "Turn", **turn})
    session.closing()
    revision = {"type": "SpeakerRevision", "revisions": [{"turn_order": 0, "speaker_label": "B"}]}
    note = session.receive(json.dumps(revision).encode())
    assert isinstance(note, Note) and "live labels" in note.message


@pytest.mark.parametrize(
    ("name", "code", "reason", "kind"),
    [
        ("assemblyai", 1008, "Unauthorized Connection: Too many concurrent sessions", "rate_limit"),
        ("assemblyai", 1008, "Unauthorized Connection: Invalid API key", "auth"),
        ("assemblyai", 1008, "Your current account balance is negative", "rate_limit"),
        ("deepgram-flux", 1011, "Rate limit exceeded", "rate_limit"),
        ("deepgram-flux", 1011, "Disk quota exceeded", "dropped"),
    ],
)
async def test_a_limit_of_the_account_is_known_by_its_reason(name, code, reason, kind):
    async with listening(lambda socket: socket.close(code, reason)) as url:
        error = await refusal(url, name)
    assert error.kind == kind and ("key_env" in str(error)) == (kind == "auth")


@pytest.mark.parametrize(
    ("language", "options", "model", "codes"),
    [
        ("en-GB", {}, "universal-streaming-english", None),
        ("en", {"mode": "balanced"}, "universal-3-6-pro", '["en"]'),
        ("ja", {}, "universal-3-6-pro", '["ja"]'),
        ("nb-NO", {"model": "universal-3-5-pro"}, "universal-3-5-pro", '["no"]'),
        ("de", {"model": "universal-streaming-multilingual"}, None, None),
        ("pl", {"model": "whisper-rt"}, "whisper-rt", None),
    ],
)
def test_assemblyai_gets_a_model_that_has_the_language(language, options, model, codes):
    query = endpoint_of("assemblyai", HERE, language=language, **options).query
    assert (query["speech_model"], query.get("language_codes")) == (
        model or options["model"],
        codes,
    )


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("assemblyai", {"language": "pl"}, 'no language "pl".*model=whisper-rt'),
        ("assemblyai", {"language": "ja", "model": "universal-streaming-multilingual"}, "3-6-pro"),
        ("assemblyai", {"model": "universal-streaming-english", "mode": "x"}, "ignores mode"),
        ("assemblyai", {"vocabulary": terms(101)}, "101 terms, and AssemblyAI takes 100"),
        ("deepgram", {"vocabulary": terms(101), "model": "nova"}, "101 terms"),
        ("deepgram", {"vocabulary": terms(501)}, "500 tokens"),
        ("deepgram-flux", {"vocabulary": terms(501)}, "500 tokens"),
        ("deepgram-flux", {"language": "de", "model": "flux-general-en"}, "only English"),
        ("openai", {"word_times": True}, "gpt-transcribe gives no word times"),
    ],
)
def test_what_the_vendor_would_refuse_or_ignore_is_refused_before_the_run(name, settings, cause):
    with pytest.raises(InputError, match=cause):
        endpoint_of(name, **settings)


async def test_a_term_that_assemblyai_ignores_is_named():
    long = "very " * 11
    endpoint = endpoint_of("assemblyai", HERE, vocabulary=(*terms(100), long))
    traits, said = await said_at_start(endpoint)
    assert f'ignores "{long}"' in said and traits.settings["ignored_terms"] == [long]


async def test_another_server_of_deepgrams_protocol_may_take_more_terms():
    _, said = await said_at_start(endpoint_of("deepgram", HERE, vocabulary=terms(501)))
    assert "may be refused" in said


@pytest.mark.parametrize(
    ("model", "parameter"),
    [("nova", "keywords"), ("nova-phonecall", "keywords"), ("nova-3-medical", "keyterm")],
)
def test_only_nova_3_gets_key_terms(model, parameter):
    assert endpoint_of("deepgram", model=model, vocabulary=("a",)).query[parameter] == ["a"]


@pytest.mark.parametrize(
    ("language", "locale"),
    [
        ("en", None),
        ("en_gb", "en-GB"),
        ("en-IN", None),
        ("zh-TW", "cmn-Hant"),
        ("zh-Hans-HK", "cmn-Hans"),
        ("es-US", None),
    ],
)
def test_speechmatics_is_told_the_spelling(language, locale):
    settings = endpoint_of("speechmatics", language=language).traits.settings
    assert settings["transcription_config"].get("output_locale") == locale


@pytest.mark.parametrize("last", ["Update", "EndOfTurn"])
def test_flux_is_told_to_end_a_turn_that_is_open_at_the_close(last):
    from deepgram.listen.v2.types import ListenV2ForceEndTurn

    turn = {"type": "TurnInfo", "event": last, "turn_index": 0, "transcript": "and"}
    Screen(session := FluxSession()).after(turn)
    forcing = [ListenV2ForceEndTurn().model_dump()] * (last == "Update")
    assert list(map(json.loads, session.closing())) == [*forcing, {"type": "CloseStream"}]


async def test_deepgrams_refusal_shows_its_headers_and_suspects_the_model():
    def refuse(connection, _request):
        response = connection.respond(403, "")
        response.headers.update({"DG-Error": "No such model", "dg-request-id": "r-1"})
        return response

    async with listening(None, process_request=refuse) as url:
        error = str(await refusal(url, model="nova-33"))
    assert "dg-error: No such model; dg-request-id: r-1" in error and 'model "nova-33"' in error


def streamed(*events):
    lines = [each if each == "[DONE]" else json.dumps(each) for each in events]
    chunks = (f"data: {line}\n\n".encode() for line in lines)
    return list(read_answer(chunks, "text/event-stream"))


def chunk(content, finish_reason=None):
    choice = {"delta": {"content": content}, "finish_reason": finish_reason}
    return {"object": "transcription.chunk", "choices": [choice]}


def test_vllm_streams_chunks_and_finishes_each_part_of_a_long_clip():
    usage = {"object": "transcription.chunk", "choices": [], "usage": {"total_tokens": 9}}
    captions = streamed(chunk(" Gate"), chunk("", "stop"), chunk(" nine", "stop"), usage, "[DONE]")
    assert [(each.text, each.final) for each in captions][1:] == [
        ("Gate", False),
        ("Gate nine", False),
        ("Gate nine", True),
    ]


@pytest.mark.parametrize(
    ("ending", "cause"),
    [([], "ended before"), ([{"error": {"message": "no memory"}}, "[DONE]"], "no memory")],
)
def test_a_stream_of_chunks_that_breaks_off_is_no_transcript(ending, cause):
    with pytest.raises(EndpointError, match=cause):
        streamed(chunk("Gate"), *ending)


def test_text_in_an_unknown_event_of_an_answer_is_reported():
    segment = {"type": "transcript.text.segment", "text": "Gate"}
    note, _ = streamed(segment, {"type": "transcript.text.done", "text": "Gate"})
    assert '"text" of "transcript.text.segment"' in note.message

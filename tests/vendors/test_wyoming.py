import asyncio
import sys

import numpy as np
import pytest
from wyoming.asr import Transcribe, Transcript, TranscriptChunk
from wyoming.audio import AudioStart
from wyoming.error import Error
from wyoming.info import Info

import captionbench
from captionbench.harness.audio import blocks_at, join, to_pcm
from captionbench.harness.errors import EndpointError
from captionbench.harness.machine.whisper_checkpoint import whisper_checkpoint
from captionbench.streamers.protocols.wyoming import WyomingEvents, WyomingSession
from tests.support.doors import hearing
from tests.support.hearing_stand_ins import Wyoming, wyoming_bytes
from tests.support.hosted import Viewer, play, silence, started
from tests.support.ports import serving
from tests.support.stand_ins import endpoint_of


def session(appends=False):
    return WyomingSession({"language": "en"}, 16_000, appends)


def test_events_are_read_however_they_are_split_and_with_their_data_in_the_line():
    sent = (
        wyoming_bytes(TranscriptChunk("São")) + b'{"type":"transcript","data":{"text":"Paulo"}}\n'
    )
    framing, ours, shown = WyomingEvents(), session(), []
    for byte in sent:
        framing.unread.append(byte)
        if message := framing.take():
            shown += ours.receive(message)
    assert [(each.text, each.final) for each in shown] == [("São", False), ("Paulo", True)]


@pytest.mark.parametrize("server_appends", [False, True])
@pytest.mark.parametrize("appends", [False, True])
def test_the_wrong_reading_of_partials_is_flagged(server_appends, appends):
    ours = session(appends)
    for text in (
        ["have a", " safe", " trip"] if server_appends else ["have", "have a", "have a safe"]
    ):
        ours.receive(wyoming_bytes(TranscriptChunk(text)))
    ours.closing()
    ours.receive(wyoming_bytes(Transcript("Have a safe trip.")))
    assert bool(ours.warning) == (appends != server_appends)


@pytest.mark.parametrize(
    ("message", "cause"), [(Error("no model"), "no model"), (Info(), "no speech to text")]
)
def test_an_error_or_another_kind_of_server_is_named(message, cause):
    with pytest.raises(EndpointError, match=cause):
        session().receive(wyoming_bytes(message))


class Counting(Wyoming):
    """Gives only a final, as most servers do."""

    def hear(self, frame):
        self.audio += frame
        return ()

    def finish(self):
        yield wyoming_bytes(Transcript("heard"))


async def test_each_utterance_is_a_request_with_no_long_silence_around_it(clip):
    speech = join(blocks_at(clip.audio, 16_000))
    async with hearing(Counting) as (url, requests):
        endpoint = endpoint_of("wyoming", url, language="en-GB", vocabulary=("trip",))
        async with started(endpoint):
            connection = await endpoint.connect(viewer := Viewer())
            for count, wait_s in enumerate((0, 8), 1):
                for frame in np.array_split(join([silence(wait_s), speech, silence(1)]), 50):
                    connection.write(to_pcm(frame))
                while len(viewer.captions) < count:
                    await asyncio.sleep(0.01)
            connection.write(to_pcm(silence(5)))
            connection.request_close()
            assert (await viewer.end, viewer.text) == (None, "heard heard")
            connection.abort()
    answered = [each for each in requests if each.over]
    spoken = to_pcm(speech[round(clip.reference.words[0].start * 16_000) :])
    assert [spoken in each.audio for each in answered] == [True, True]
    assert all(len(each.audio) / 2 < len(speech) + 2 * 16_000 for each in answered)
    _, request, start, _ = answered[0].controls
    assert request == Transcribe(language="en", transcript_terms=["trip"]).event()
    assert AudioStart.from_event(start) == AudioStart(16_000, 2, 1)


async def test_a_close_with_no_transcript_is_a_failure():
    class Crashing(Wyoming):
        def result(self, words, final):
            return ()

    async with hearing(Crashing) as (url, _):
        endpoint = endpoint_of("wyoming", url, commit="close")
        async with started(endpoint):
            assert (await play(endpoint, silence(0.1))).error.kind == "dropped"


@pytest.fixture
def real_server(request, unused_tcp_port, tmp_path):
    pytest.importorskip("wyoming_faster_whisper")
    model = whisper_checkpoint("openai/whisper-tiny", print).folder
    url = f"tcp://127.0.0.1:{unused_tcp_port}"
    command = [
        *(sys.executable, "-m", "wyoming_faster_whisper", f"--uri={url}", f"--model={model}"),
        *(f"--data-dir={tmp_path}", "--local-files-only", "--stt-library=faster-whisper"),
        *("--language=en", "--cpu-threads=1", "--beam-size=1", *request.param),
    ]
    for _ in serving(command, unused_tcp_port):
        yield url


@pytest.mark.slow
@pytest.mark.parametrize(
    ("real_server", "commit"),
    [([], "pauses"), (["--vad-endpointing=0.7"], "close")],
    ids=["our-pauses", "its-own-endpointing"],
    indirect=["real_server"],
)
def test_wyoming_faster_whisper_captions_a_long_stream(real_server, commit, test_data, tmp_path):
    result = captionbench.run(
        data=[test_data / "speech" / "ljspeech"],
        clip=["LJ001-0002", "LJ001-0004", "LJ001-0006"],
        endpoint=[f"wyoming:{real_server}"],
        option={"close_timeout": "120s", "commit": commit},
        continuous=True,
        out=tmp_path / "run",
    )
    row = result.summary["results"][0]
    print(row["accuracy"]["wer"], row["latency_ms"]["final"], row["notes"])
    assert row["streams"]["failed"] == 0
    if commit == "pauses":
        assert row["accuracy"]["wer"] < 0.3
    else:
        assert any("ended an utterance before we did" in note["message"] for note in row["notes"])

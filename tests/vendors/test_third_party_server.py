"""Servers that we did not write, from end to end on recorded speech.

They need torch, so they live in an environment of their own. CAPTIONBENCH_WHISPERLIVEKIT is the
path of the `whisperlivekit-server` command, whose HTTP route needs ffmpeg on the PATH.
CAPTIONBENCH_WHISPER_LIVE is the path of a Python that has whisper-live.
"""

import json
import os

import pytest

import captionbench
from captionbench.harness.machine.whisper_checkpoint import whisper_checkpoint
from captionbench.harness.run.log import LogReader
from captionbench.harness.run.records import CaptionsShown, RawMessage
from tests.support.ports import serving

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def host(unused_tcp_port_factory):
    program = os.environ.get("CAPTIONBENCH_WHISPERLIVEKIT")
    if not program:
        pytest.skip("CAPTIONBENCH_WHISPERLIVEKIT is not set")
    port = unused_tcp_port_factory()
    model = whisper_checkpoint("openai/whisper-tiny", print).folder
    command = [
        *(program, "--host=127.0.0.1", f"--port={port}", f"--model_dir={model}", "--language=en"),
        *("--backend=faster-whisper", "--backend-policy=localagreement", "--min-chunk-size=1"),
        *("--pcm-input", "--warmup-file=", "--log-level=WARNING"),  # it would download a clip
    ]
    yield from serving(command, port)


@pytest.fixture
def whisper_live(unused_tcp_port):
    python = os.environ.get("CAPTIONBENCH_WHISPER_LIVE")
    if not python:
        pytest.skip("CAPTIONBENCH_WHISPER_LIVE is not set")
    model = str(whisper_checkpoint("openai/whisper-tiny", print).folder)
    program = (
        "from whisper_live.server import TranscriptionServer; TranscriptionServer().run("
        f"'127.0.0.1', {unused_tcp_port}, 'faster_whisper', {model!r})"
    )
    yield from serving([python, "-c", program], unused_tcp_port)


@pytest.mark.parametrize(
    ("endpoint", "batch"),
    [
        ("deepgram:ws://{}/v1/listen", False),
        ("whisperlivekit:ws://{}", False),
        ("openai:http://{}", False),
        ("openai:http://{}", True),
    ],
)
def test_its_captions_of_recorded_speech_are_scored(endpoint, batch, host, test_data, tmp_path):
    result = captionbench.run(
        data=[test_data / "speech" / "ljspeech"],
        clip=["LJ001-0002", "LJ001-0004", "LJ001-0006"],
        endpoint=[endpoint.format(host)],
        option={"close_timeout": "120s"},
        batch=batch,
        out=tmp_path / "run",
    )
    row = result.summary["results"][0]
    print(row["accuracy"]["wer"], row["latency_ms"], row["notes"])
    assert row["streams"]["failed"] == 0
    assert row["accuracy"]["wer"] < 0.3


def test_whisper_live_has_a_final_as_soon_as_it_completes_a_segment(
    whisper_live, test_data, tmp_path
):
    result = captionbench.run(
        data=[test_data / "speech" / "ljspeech"],
        clip=["LJ001-0002", "LJ001-0004", "LJ001-0006"],
        endpoint=[f"whisper-live:ws://{whisper_live}"],
        option={"connect_timeout": "60s"},
        continuous=True,
        keep_messages=True,
        out=tmp_path / "run",
    )
    row = result.summary["results"][0]
    print(row["accuracy"]["wer"], row["latency_ms"], row["notes"])
    assert (row["streams"]["failed"], row["notes"]) == (0, [])
    assert row["accuracy"]["wer"] < 0.3
    completed, finals = {}, {}
    for record in LogReader(tmp_path / "run" / "log").new_records():
        if isinstance(record, RawMessage):
            for segment in json.loads(record.text).get("segments", ()):
                if segment["completed"]:
                    completed.setdefault(segment["text"].strip(), record.at)
        elif isinstance(record, CaptionsShown):
            for caption in record.captions:
                if caption.final:
                    finals.setdefault(caption.text, record.at)
    assert finals == completed != {}

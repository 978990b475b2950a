"""Every remote streamer passes the suite, and the suite fails streamers that are wrong."""

import json
import subprocess
import sys

import pytest

from captionbench.harness.captions import Caption
from captionbench.harness.endpoint import Traits
from captionbench.harness.errors import EndpointError
from tests.support.hosted import failures
from tests.support.http_stand_in import Answer, answering
from tests.support.ports import free_port
from tests.support.stand_ins import STAND_INS, Vosk, endpoint_of, standing_in


@pytest.mark.parametrize("name", STAND_INS)
async def test_each_websocket_protocol_conforms(name, clip):
    async with standing_in(STAND_INS[name], clip.reference.words) as (url, _):
        assert await failures(endpoint_of(name, url), clip) == {}


async def test_a_described_protocol_conforms(clip, tmp_path):
    async with standing_in(Vosk, clip.reference.words) as (url, _):
        (tmp_path / "own.toml").write_text(
            f"""
            url = "{url}"
            send.open = {{ config = {{ sample_rate = "${{sample_rate}}" }} }}
            send.close = '{{"eof" : 1}}'
            receive.text = "not_null(text, partial)"
            receive.final = "text != null"
            """,
            encoding="utf-8",
        )
        assert await failures(endpoint_of("websocket", "own.toml"), clip) == {}


@pytest.mark.parametrize("name", ["openai", "openai-chat"])
async def test_each_http_model_conforms(name, clip):
    text = clip.reference.text
    with answering(Answer({"text": text, "choices": [{"message": {"content": text}}]})) as (url, _):
        assert await failures(endpoint_of(name, url), clip) == {}


@pytest.mark.slow
async def test_a_local_recogniser_conforms(clip):
    assert await failures(endpoint_of("pocketsphinx"), clip, patience_s=120) == {}


class Flawed:
    """An endpoint that knows the words, and passes them on with one flaw."""

    def __init__(self, clip, flaw):
        self.words, self.flaw = clip.reference.words, flaw
        self.left_over = []

    async def start(self, report):
        return Traits(secrets=("s3cr3t-key",))

    async def connect(self, listener):
        self.listener, self.heard_s, self.shown = listener, 0, []
        if self.flaw == "keeps state":
            self.shown = self.left_over
        return self

    async def stop(self):
        return {}

    def write(self, frame):
        self.heard_s += len(frame) / 32_000
        return self.flaw != "stays full" or self.heard_s < 30

    def request_close(self):
        held_s = 1 if self.flaw == "drops the tail" else 0
        for count, word in enumerate(self.words):
            if word.end + held_s <= self.heard_s:
                self.shown.append(word.text)
                text = " ".join(self.shown)
                self.listener.arrived()
                caption = {
                    "piles up": Caption(count, text),
                    "reverses": Caption(99 - count, word.text),
                }
                self.listener.show([caption.get(self.flaw, Caption(0, text))])
        self.left_over = []
        leaks = self.flaw == "leaks its key" and not self.heard_s
        self.listener.ended(EndpointError("refused s3cr3t-key") if leaks else None)
        self.heard_s = 0

    def abort(self):
        self.left_over = [word.text for word in self.words if word.end <= self.heard_s]


@pytest.mark.parametrize(
    ("flaw", "check"),
    [
        ("reverses", "order"),
        ("piles up", "revisions"),
        ("drops the tail", "tail"),
        ("keeps state", "cancellation"),
        ("stays full", "back-pressure"),
        ("leaks its key", "errors"),
    ],
)
async def test_each_check_catches_its_flaw(flaw, check, clip):
    assert await failures(Flawed(clip, None), clip) == {}
    found = await failures(Flawed(clip, flaw), clip, patience_s=0.05)
    assert next(iter(found)) == check
    assert "s3cr3t" not in json.dumps(found)


def test_the_command_names_each_failure_and_exits_1():
    command = ["conform", f"deepgram:ws://127.0.0.1:{free_port()}"]
    done = subprocess.run(
        [sys.executable, "-m", "captionbench", *command], capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 1
    assert done.stdout.count("FAIL") == done.stdout.count("refused the connection") == 6

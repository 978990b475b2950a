"""Each stream is sent the language of its own clips."""

import json
import math
import os
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest

import captionbench as api
from captionbench.harness.audio import MemoryAudio
from captionbench.harness.clip import Clip
from captionbench.harness.endpoint import EndpointSpec
from captionbench.harness.machine.audio_files import write_wav
from captionbench.harness.reference import Reference, Word
from captionbench.harness.run.records import ClipScheduled, Noted
from captionbench.streamers.languages import MultilingualEndpoint
from captionbench.streamers.registry import create_endpoint
from tests.support.files import jsonl
from tests.support.hosted import Viewer, started
from tests.support.http_stand_in import Answer, answering
from tests.support.probe import Probe
from tests.support.stand_ins import listening
from tests.support.virtual_time import play_virtual

LEVELS = {"en": 0.25, "de": 0.5}
ORDER = ["en", "de", "en", "de"]


def audio_in(language):
    return MemoryAudio(np.full(16_000, LEVELS[language], np.float32), 16_000)


def play(**playback):
    """The lines that each language's endpoint was opened on, and the log."""
    probes = {language: Probe(route="batch") for language in LEVELS}
    clips = [
        Clip(Reference(str(n), "a", (Word("a", 0, 1),), language=each), audio_in(each))
        for n, each in enumerate(ORDER)
    ]
    records = play_virtual({"it": MultilingualEndpoint(probes)}, clips, frame_ms=200, **playback)
    for language, probe in probes.items():
        assert all({*np.unique(line.samples)} - {0} == {LEVELS[language]} for line in probe.lines)
    return [probe.lines for probe in probes.values()], records


@pytest.mark.parametrize(
    ("playback", "streams"),
    [({}, 2), ({"batch": True}, 2), ({"jobs": 3}, 2), ({"continuous": True}, 1)],
)
def test_no_stream_hears_another_language_than_its_own(playback, streams):
    lines, records = play(**playback)
    assert list(map(len, lines)) == [streams, streams]
    assert not any(isinstance(record, Noted) for record in records)  # no rollover


def test_a_continuous_soak_gives_each_language_one_long_stream():
    ([english], [german]), _ = play(continuous=True, duration_s=200)
    assert [english.times[-1], german.times[-1]] == pytest.approx([105, 205], abs=2)


def test_a_soak_with_no_end_comes_to_every_language(monkeypatch):
    monkeypatch.setattr("captionbench.harness.engine.lane._ENDLESS_TURN_S", 30)
    lines, _ = play(continuous=True, duration_s=math.inf, stop_at_s=90)
    assert list(map(len, lines)) == [2, 1]


def test_a_soak_of_single_clips_keeps_their_order():
    _, records = play(duration_s=35)
    assert [r.clip for r in records if isinstance(r, ClipScheduled)][:5] == [*"01230"]


async def test_a_remote_endpoint_is_told_each_connections_language():
    told = []

    async def handler(socket):
        told.extend(parse_qs(urlsplit(socket.request.path).query)["language"])
        await socket.wait_closed()

    async with listening(handler) as url:
        languages = {"en": "en-GB", "de": "de"}
        endpoint = create_endpoint(EndpointSpec("it", "deepgram", url, languages=languages))
        async with started(endpoint) as traits:
            for language in ("de", "en"):
                (viewer := Viewer()).language = language
                (await endpoint.connect(viewer)).abort()
    assert told == ["de", "en-GB"]
    assert traits.settings["language"] == languages


@pytest.fixture
def data(tmp_path):
    """Each clip says the code of its language."""
    for language in LEVELS:
        with (tmp_path / f"{language}.wav").open("wb") as file:
            write_wav(audio_in(language), file)
    rows = [
        {"id": n, "audio": f"{each}.wav", "text": each, "language": each}
        for n, each in enumerate(ORDER)
    ]
    jsonl(tmp_path / "references.jsonl", *rows)
    return {"data": tmp_path, "batch": True, "out": tmp_path / "run", "report": False}


def test_a_local_model_serves_every_language_from_one_process(data):
    def told(audio, sample_rate, language):
        return f"{language} {os.getpid()}"

    def loaded_once(loads=[]):  # noqa: B006
        loads.append(1)
        return lambda audio, sample_rate: f"{len(loads)} {os.getpid()}"

    result = api.run(endpoint=[told, loaded_once], **data)
    texts = {
        name: [json.loads(line)["text"].split() for line in path.read_text().splitlines()]
        for name in ("told", "loaded_once")
        for path in result.folder.glob(f"predictions/*{name}*/**/*.jsonl")
    }
    assert [first for first, _ in texts["told"]] == ORDER
    assert [first for first, _ in texts["loaded_once"]] == ["1"] * 4
    assert len({process for _, process in texts["told"]}) == 1
    assert any("en (2), de (2)" in note for note in result.summary["notes"])


def test_the_option_refines_a_language_but_does_not_replace_one_of_several(data):
    with answering(Answer({"text": "a"})) as (url, requests):
        api.run(endpoint=f"openai:{url}", option={"model": "whisper-1"}, language="en-GB", **data)
    assert [request.form["language"] for request in requests] == [[each] for each in ORDER]

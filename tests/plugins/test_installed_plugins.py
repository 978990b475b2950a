import sys
from importlib.util import find_spec

import numpy as np
import pytest

from captionbench.api.catalogue import catalogue
from captionbench.harness.endpoint import EndpointSpec
from captionbench.harness.errors import InputError, MissingExtra
from captionbench.streamers import registry
from captionbench.streamers.plugins.audiobench import is_yes
from captionbench.streamers.registry import create_endpoint, endpoint_kinds
from tests.support.hosted import play, play_once, silence, started

pytestmark = pytest.mark.usefixtures("example_plugin")


def test_plugins_are_listed_without_being_imported_and_cannot_take_our_names():
    kinds = endpoint_kinds()
    assert kinds["stopwatch"].summary == "A plugin of captionbench-example-plugin 1.0"
    assert kinds["whisper"] == registry.KINDS["whisper"]
    assert "example_plugin" not in sys.modules


def test_a_misspelt_plugin_is_suggested():
    with pytest.raises(InputError, match='did you mean "stopwatch"'):
        create_endpoint(EndpointSpec("a", "stopwach"))


def test_a_missing_extra_is_named_before_anything_is_started(monkeypatch):
    monkeypatch.setattr(registry, "find_spec", lambda _name: None)
    assert endpoint_kinds()["nemo"].missing_extra == "nemo"
    with pytest.raises(MissingExtra, match=r"pip install .*\[nemo\]"):
        create_endpoint(EndpointSpec("a", "nemo"))


async def test_a_streamer_class_is_loaded_by_entry_point_with_its_target():
    traits, viewer = await play_once(EndpointSpec("a", "stopwatch", "tock"), silence(2))
    assert viewer.text == "tock tock"
    assert (traits.route, traits.settings["package"]) == ("live", "captionbench-example-plugin 1.0")
    assert "example_plugin" not in sys.modules


async def test_a_recogniser_function_gets_options_language_and_vocabulary():
    spec = EndpointSpec("a", "measure", None, {"decimals": "2"}, "de", ("Noor",), batch=True)
    traits, viewer = await play_once(spec, silence(1.5))
    assert (traits.route, viewer.text) == ("batch", "1.50 de Noor")


async def test_an_audiobench_recogniser_gets_its_seed_and_float32_at_16_khz():
    spec = EndpointSpec("a", "audiobench", "plain", {"seed": "7"}, batch=True)
    _, viewer = await play_once(spec, silence(1))
    assert viewer.text == "7 float32 16000"


async def test_an_audiobench_mapping_gives_text_and_cost():
    _, viewer = await play_once(EndpointSpec("a", "audiobench", "priced", batch=True), silence(1))
    assert (viewer.text, viewer.notes[0].values) == ("gate nine", {"cost_usd": 0.25})


async def test_an_audiobench_error_is_a_failure_and_not_an_empty_transcript():
    _, viewer = await play_once(EndpointSpec("a", "audiobench", "failing", batch=True), silence(1))
    assert str(viewer.error) == "failing reported: out of credit"


def test_an_unknown_adapter_is_refused_with_those_installed():
    with pytest.raises(InputError, match=r"choose from .*ear, failing"):
        create_endpoint(EndpointSpec("a", "audiobench", "eye"))


def listed_adapters():
    [section] = [each for each in catalogue() if each.title.startswith("audiobench")]
    return {name: rest for name, *rest in section.rows}


def test_adapters_are_listed_without_being_imported():
    listed = listed_adapters()
    assert listed["plain"] == ["speech", "captionbench-example-plugin 1.0"]
    assert listed["ear"][0] == "sounds" and "example_adapters" not in sys.modules


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("audiobench"), reason="needs audiobench")
async def test_audiobenchs_own_models_work_by_their_names():
    from audiobench.models import registry as theirs

    assert set(theirs._FACTORIES) | {"whisper-tiny", "null-sed"} <= set(listed_adapters())
    for name in ("heuristic-v0", "heuristic-weak", "null-sed"):
        traits, viewer = await play_once(EndpointSpec("a", "audiobench", name), bangs(3, [1]))
        assert viewer.error is None and traits.settings["package"].startswith("audiobench")
    with pytest.raises(InputError, match="all speech is English"):
        create_endpoint(EndpointSpec("a", "audiobench", "whisper-tiny", language="de"))


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("audiobench"), reason="needs audiobench")
async def test_audiobenchs_whisper_asks_for_its_size(tmp_path, monkeypatch):
    (tmp_path / "whisper.py").write_text(
        "class load_model(str):\n    def transcribe(self, audio, **_): return {'text': self}",
        encoding="utf-8",
    )
    monkeypatch.syspath_prepend(tmp_path)
    spec = EndpointSpec("a", "audiobench", "whisper-base.en", batch=True)
    assert (await play_once(spec, silence(1)))[1].text == "base.en"


def bangs(seconds, at_s, rate=16_000):
    samples = np.zeros(seconds * rate, np.float32)
    for time_s in at_s:
        samples[int(time_s * rate) :][:800] = 0.9
    return samples


@pytest.mark.parametrize(("adapter", "label"), [("ear", "[knock]"), ("spotter", "[siren]")])
async def test_a_detector_labels_each_sound_once_though_two_windows_hold_it(adapter, label):
    _, viewer = await play_once(EndpointSpec("a", "audiobench", adapter), bangs(8, [1.5, 7.5]))
    assert [(caption.text, caption.sounds) for caption in viewer.captions] == [
        (label, (label,))
    ] * 2


async def test_a_tagger_adds_labels_to_another_endpoints_words():
    endpoint = create_endpoint(EndpointSpec("a", "stopwatch", options={"tagger": "audiobench:ear"}))
    traits = await endpoint.start(lambda _line: None)
    try:
        viewer = await play(endpoint, bangs(3, [2.5]))
    finally:
        usage = await endpoint.stop()
    assert (sorted(viewer.text.split()), viewer.error) == (
        ["[knock]", "tick", "tick", "tick"],
        None,
    )
    assert traits.settings["tagger"]["adapter"] == "ear"
    assert usage["tagger_peak_memory_mb"] > 0


async def test_a_tagged_endpoint_fails_when_its_recogniser_does():
    options = {"tagger": "audiobench:ear", "fault": "crash"}
    endpoint = create_endpoint(EndpointSpec("a", "stopwatch", options=options))
    async with started(endpoint):
        viewer = await play(endpoint, silence(2))
    assert "exit status 7" in str(viewer.error)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("YEP", True),
        ("'1'", True),
        ("Present.", True),
        ("I would say yes.", True),
        ("No, though yes is tempting", False),
        ("Close your eyes", False),
        ("", False),
    ],
)
def test_the_first_word_of_an_answer_decides(answer, expected):
    assert is_yes(answer) is expected

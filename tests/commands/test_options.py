"""An option has one name and one meaning, whichever way it is given."""

import inspect

import msgspec
import pytest
from msgspec.structs import replace

import captionbench
from captionbench.api.running.clips import load_datasets
from captionbench.api.running.endpoints import plan_endpoints
from captionbench.api.running.scenario import Scenario, read_scenario
from captionbench.api.running.settings import playback_of, scoring_of
from captionbench.api.stored.open import Rescoring
from captionbench.api.stored.result import WordRow
from captionbench.cli import report
from captionbench.cli.run_flags import FLAGS
from captionbench.harness.errors import InputError
from tests.support.stored_runs import after, clips, stored_run


def test_the_keywords_the_flags_and_a_scenario_have_the_same_names():
    negated = {"no_audio", "no_report", "no_transcript"}
    scenario = set(Scenario.__struct_fields__)
    assert set(captionbench.RunOptions.__annotations__) == scenario | negated
    flags = {flag.partition("/")[0].replace("-", "_") for flag, *_ in FLAGS}
    assert flags - negated == scenario - {"audio", "report", "transcript", "keywords", "intents"}


def test_score_and_report_take_every_way_of_scoring_again():
    names = set(Rescoring.__struct_fields__)
    for function in (captionbench.score, report.command):
        assert names <= set(inspect.signature(function).parameters)


@pytest.fixture
def both(tmp_path):
    """The settings that `run` makes of some options, and those that `score` makes."""
    references = [replace(clip, keyword="go") for clip in clips(2)]
    stored = stored_run(tmp_path / "run", references, {"e": after(1)})

    def of_run(**options):
        scenario, _ = read_scenario("commands", options)
        datasets = load_datasets(scenario)
        return scoring_of(scenario, datasets, playback_of(scenario, datasets)).normaliser

    return of_run, lambda **options: captionbench.score(stored, **options).summary["normaliser"]


@pytest.mark.parametrize("field", ["Speaker", "keyword"])
def test_run_and_score_take_the_same_spellings(both, field):
    assert [job(normaliser="Whisper", group_by=field) for job in both] == ["whisper"] * 2


@pytest.mark.parametrize("options", [{"normaliser": "wisper"}, {"group_by": "speakr"}])
def test_run_and_score_refuse_the_same_ones(both, options):
    for job in both:
        with pytest.raises(InputError, match="did you mean"):
            job(**options)


@pytest.mark.parametrize(
    "options",
    [
        {"normaliser": ["basic"]},
        {"find_critical": "no"},
        {"literal": "no"},
        {"group_by": 5},
        {"language": 5},
        {"channel": 1.5},
        {"require": ["wer < 8%", None]},
        {"junit": 5},
    ],
)
def test_run_and_score_refuse_a_value_of_the_wrong_type(both, options):
    (name,) = options
    for job in both:
        with pytest.raises(InputError, match=name.replace("_", ".")):
            job(**options)


def test_score_refuses_a_misspelt_channel_though_it_opens_no_audio(tmp_path):
    for name in ("said.txt", "heard.txt"):
        (tmp_path / name).write_text("good morning")
    with pytest.raises(InputError, match='"middle" is not left, right'):
        captionbench.score(tmp_path / "said.txt", tmp_path / "heard.txt", channel="middle")


def test_run_refuses_a_folder_as_its_junit_file_before_it_plays(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        captionbench.run("demo", endpoint="pocketsphinx", junit=tmp_path, out=tmp_path / "run")
    assert not (tmp_path / "run" / "log").exists()


def test_an_empty_normaliser_is_the_default_for_both(both):
    assert [job(normaliser="") for job in both] == ["basic"] * 2


@pytest.mark.parametrize("spec", ["deepgram:", "asr=deepgram: ", {"asr": "openai:"}])
def test_an_empty_address_does_not_stand_for_the_vendors(spec):
    with pytest.raises(InputError, match="nothing after its colon"):
        plan_endpoints(Scenario(endpoint=spec), "en")  # which only plans, and connects to nothing


def test_a_words_columns_are_those_of_its_type(tmp_path):
    word = captionbench.score(stored_run(tmp_path / "run", clips(1), {"e": after(1)})).words[0]
    assert list(msgspec.convert(word, WordRow)) == list(word)


def test_compare_takes_one_requirement_or_several(tmp_path):
    runs = [stored_run(tmp_path / str(s), clips(2), {"e": after(s)}) for s in (1, 3)]
    assert captionbench.compare(*runs, require="settled.p50 <= baseline + 1s").exit_status == 1
    assert captionbench.compare(*runs, require=["wer <= baseline"]).exit_status == 0
    with pytest.raises(InputError, match="baseline first"):
        captionbench.compare()

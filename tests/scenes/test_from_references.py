"""A references.jsonl is voiced as it stands."""

import pytest

from captionbench.api.data.scene import scene
from captionbench.harness.errors import InputError
from captionbench.harness.reference import Reference
from captionbench.scenarios.datasets import load_dataset
from captionbench.scenarios.scenes.from_references import production_of
from captionbench.scenarios.scenes.reading_aloud import read_aloud
from captionbench.scenarios.scenes.staging import perform
from tests.scenes.test_scenes import Hum
from tests.support.files import jsonl

DOSE = {
    "id": "a1",
    "text": "Give Noor 5 mg at 6:40 PM.",
    "critical": ["Noor", "5 mg", "6:40 PM"],
    "critical_types": {"6:40 PM": "TIME"},
    "sounds": ["[knock]"],
    "speaker": "Speaker 1",
    "stressors": [{"kind": "rate", "factor": 1.5}],
    "accent": "none",
}


def written(folder, *rows):
    return jsonl(folder / "references.jsonl", *rows)


@pytest.mark.parametrize(
    ("text", "types", "said"),
    [
        ("Take 5 mg at 7:05 AM.", {}, "Take five milligrams at seven oh five eigh m."),
        ("Dr. Who paid $4.50 — twice", {}, "doctor Who paid four dollars and fifty cents twice"),
        ("$9 million, on Baker St.", {}, "nine million dollars, on Baker street"),
        ("Dial 481-5.", {"481-5": "DIGIT_SEQUENCE"}, "Dial four eight one five."),
        ("It is A7B.", {"A7B": "CODE"}, "It is eigh seven b."),
        ("I am r_moss.x2", {"r_moss.x2": "USERNAME"}, "I am r underscore moss dot x two"),
        ("Try BlueSky5!", {"BlueSky5": "PASSWORD"}, "Try blue sky five!"),
    ],
)
def test_numbers_and_codes_are_said_as_a_person_would(text, types, said):
    words = read_aloud(text, Reference("a", text, critical_types=types))
    assert " ".join(word.said for word in words) == said


def test_every_field_is_kept_and_sounds_are_made_where_they_stand(tmp_path):
    talk = {"id": "b", "text": "ANN: Come in. [alarm] [applause]\nBEN: Hello."}
    steps = []
    production = production_of(written(tmp_path, DOSE, talk), (), 42, steps.append)
    dose, talk = (perform(each, lambda _: Hum(), 42).reference for each in production.clips)
    assert (dose.text, dose.speaker, dose.speech) == (DOSE["text"], "Speaker 1", "synthetic")
    assert (dose.critical_types, dose.columns) == (DOSE["critical_types"], {"accent": "none"})
    assert [word.text for word in dose.words] == DOSE["text"].split()
    assert dose.sounds == ("[knock]",) and production.clips[0].stressors == (*DOSE["stressors"],)
    assert talk.text == "Come in. [alarm] Hello." and "[applause]" in steps[0]
    assert [word.speaker for word in talk.words] == ["ANN", "ANN", "BEN"]
    assert talk.words[1].end < talk.sound_events[0].start < talk.words[2].start
    assert len({*production.voices.values()}) == 3


def test_another_language_needs_its_voice_and_the_references_are_never_overwritten(tmp_path):
    path = written(tmp_path, {"id": "a", "text": "Hallo", "language": "de"})
    with pytest.raises(InputError, match='jsonl:1: there is no voice for "de"'):
        scene(path)
    voices = production_of(path, ["en_US-john-medium", "de_DE-x-low"], 42, print).voices
    assert [*voices.values()] == ["de_DE-x-low"]
    with pytest.raises(InputError, match="which is kept"):
        scene(path, out=tmp_path)


@pytest.mark.slow
def test_piper_voices_references_into_a_dataset_that_is_reused(tmp_path):
    pytest.importorskip("piper")
    built = scene(path := written(tmp_path, DOSE))
    [clip] = load_dataset(built.folder).clips
    assert (clip.reference.text, clip.reference.word_times) == (DOSE["text"], "synthesis")
    assert clip.stressors == (*DOSE["stressors"],) and scene(path).reused

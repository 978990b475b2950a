import json

import pytest

from captionbench.api.data.contamination import check_contamination
from captionbench.harness.errors import InputError
from tests.support.command import captionbench
from tests.support.files import jsonl

LONG = "the night ferry leaves from the north pier at ten"


@pytest.fixture
def test_set(tmp_path):
    texts = {"a": "Mind the gap.", "b": LONG, "c": "north pier", "d": "", "e": "all clear"}
    return jsonl(tmp_path / "test.jsonl", *({"id": k, "text": v} for k, v in texts.items()))


def test_shared_ids_texts_and_passages_are_each_named_with_their_line(test_set, tmp_path):
    training = jsonl(
        tmp_path / "train.json",
        {"audio_filepath": "/corpus/e.wav", "text": "something else"},
        {"audio_filepath": "/corpus/x.wav", "text": "MIND THE GAP"},
        {"audio_filepath": "/corpus/x.wav", "text": f"Attention, {LONG} tonight."},
        {"audio_filepath": "/corpus/y.wav", "text": ""},
    )
    found = check_contamination(test_set, training)
    assert [(one.clip, one.shared, one.training[-2:]) for one in found.overlaps] == [
        ("a", "text", ":2"),
        ("b", "passage", ":3"),
        ("e", "id", ":1"),
    ]
    assert (found.test_clips, found.training_clips, found.contaminated_clips) == (5, 4, 3)


def test_files_without_ids_do_not_overlap_by_position(tmp_path):
    test = jsonl(tmp_path / "test.jsonl", {"text": "one thing"})
    training = jsonl(tmp_path / "train.jsonl", {"text": "another"})
    assert check_contamination(test, training).overlaps == ()


def test_a_training_manifest_with_no_text_is_refused_rather_than_called_clean(test_set, tmp_path):
    training = jsonl(tmp_path / "train.jsonl", {"id": "x", "utterance": "mind the gap"})
    with pytest.raises(InputError, match='no row has a "text"'):
        check_contamination(test_set, training)


def test_the_exit_status_says_whether_the_test_set_is_clean(test_set, tmp_path):
    clean = jsonl(tmp_path / "train.jsonl", {"id": "z", "text": "unrelated"})
    assert captionbench("contamination", test_set, clean).returncode == 0
    done = captionbench("contamination", test_set, clean, test_set, "--json")
    assert (done.returncode, json.loads(done.stdout)["contaminated_clips"]) == (1, 5)
    assert captionbench("contamination", test_set, tmp_path / "absent.jsonl").returncode == 2

import pytest

from captionbench.harness.errors import InputError
from captionbench.harness.reference import Prediction, Reference
from captionbench.scenarios.datasets import read_references
from captionbench.scenarios.datasets.found import Entry, Found
from captionbench.scenarios.predictions import read_paired

REFERENCES = [Reference("1", "one"), Reference("b", "two")]


def read_predictions(path, references):
    entries = [Entry("", reference) for reference in references]
    return read_paired(path, Found("", path, entries, [])).predictions


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ids.jsonl", '{"id": "b", "text": null}\n{"id": 1, "text": "won", "model": "x"}\n'),
        ("no-ids.jsonl", '{"text": "won"}\n\n{"text": ""}\n'),
        ("file-names.csv", "ID;Hypothesis\n1.wav;won\nb.wav;\n"),
        ("floats.csv", "id,text\n1.0,won\nb,\n"),
        ("lines.txt", "won\n\n"),
        ("kaldi.txt", "b\n1 won\n"),
        (
            "nemo.json",
            '{"audio_filepath": "/x/1.wav", "text": "one", "pred_text": "won"}\n'
            '{"audio_filepath": "/x/b.wav", "text": "two", "pred_text": ""}\n',
        ),
    ],
)
def test_predictions_pair_with_their_references(folder, name, content):
    predictions = read_predictions(folder.write(name, content), REFERENCES)
    assert set(predictions) == {Prediction("1", "won"), Prediction("b", "")}


def test_a_folder_of_transcripts_pairs_by_stem_and_keeps_strangers(folder):
    folder.write("1.txt", "won\ntoo"), folder.write("stranger.txt", "x")
    expected = [Prediction("1", "won too"), Prediction("stranger", "x")]
    assert read_predictions(folder.path, REFERENCES) == expected


def test_references_without_ids_pair_by_line(folder):
    references = read_references(folder.jsonl("r.jsonl", {"text": "one"}, {"text": "two"}))
    path = folder.jsonl("p.jsonl", {"id": "x", "text": "won"}, {"id": "y", "text": "too"})
    assert [p.id for p in read_predictions(path, references)] == [r.id for r in references]


def test_a_predictions_own_fields_are_kept(folder):
    fields = {"speaker": "S", "keyword": "k", "intent": "i", "latency_ms": 640, "cost_usd": 0.01}
    path = folder.jsonl("p.jsonl", {"id": "b", "text": "x", "sounds": ["[knock]"]} | fields)
    assert read_predictions(path, REFERENCES) == [Prediction("b", "x", ("[knock]",), **fields)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"text": "won"}], "1 predictions for 2 references"),
        ([{"id": "b", "text": "x"}] * 2, ':2: id "b" is already used on line 1'),
        ([{"id": "b", "output": "x"}], ':1: no "text"'),
        ([{"id": "b", "text": "x", "latency_ms": "fast"}], '"latency_ms" cannot be read'),
        ([{"id": "b", "text": "x", "cost_usd": -1}], "must be 0 or more"),
    ],
)
def test_predictions_that_cannot_be_paired_or_read_are_refused(folder, rows, message):
    with pytest.raises(InputError, match=message):
        read_predictions(folder.jsonl("p.jsonl", *rows), REFERENCES)


def test_a_column_that_only_a_later_prediction_has_is_read(folder):
    rows = '{"id": 1, "text": "won"}\n{"id": "b", "text": "", "latency_ms": 0, "pred_intent": "go"}'
    assert read_predictions(folder.write("p.jsonl", rows), REFERENCES) == [
        Prediction("1", "won"),
        Prediction("b", "", intent="go", latency_ms=0),
    ]

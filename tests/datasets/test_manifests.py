import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from captionbench.harness import limits
from captionbench.harness.errors import InputError
from captionbench.harness.reference import Reference, SoundEvent, Term, Word
from captionbench.scenarios.datasets import load_dataset, manifest_line, read_references

CLEAN = [("1", 'Gate "four", café'), ("2", "")]
JSONL = '{"id": "1", "text": "Gate \\"four\\", café"}\n{"id": "2", "text": ""}\n'
CSV = 'id,text\n1,"Gate ""four"", café"\n2,\n'


def ids_and_texts(path):
    return [(reference.id, reference.text) for reference in read_references(path)]


def refusal(path):
    with pytest.raises(InputError) as caught:
        load_dataset(path)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom.jsonl", JSONL.encode("utf-8-sig")),
        ("utf16.jsonl", JSONL.encode("utf-16")),
        ("crlf.JSONL", JSONL.replace("\n", "\r\n")),
        ("blank rows.jsonl", "\n" + JSONL.replace("\n", "\n \n")),
        ("numeric-ids.jsonl", JSONL.replace('"1"', "1").replace('"2"', "2.0")),
        ("upper-keys.jsonl", JSONL.replace('"id"', '"ID"').replace('"text"', '"Text"')),
        ("array.json", json.dumps([json.loads(line) for line in JSONL.splitlines()], indent=2)),
        ("данные.csv", CSV),
        ("semicolons.CSV", 'ID;Text\r\n1;"Gate ""four"", café"\r\n;\r\n2;\r\n'),
        ("title.csv", f"My clips, March\n\n{CSV}"),
        ("excel-hint.csv", f"sep=,\n{CSV}"),
        ("spaces.csv", 'id, text\n1, "Gate ""four"", café" \n2, \n'),
        ("bare-quotes.tsv", 'id\tsentence\n1\tGate "four", café\n2\t\n'),
        ("quoted.tsv", 'id\tsentence\n1\t"Gate ""four"", café"\n2\t\n'),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(folder, name, content):
    assert ids_and_texts(folder.write(name, content)) == CLEAN


def test_a_quoted_tsv_cell_may_hold_a_tab_or_a_line_break(folder):
    path = folder.write("a.tsv", 'id\ttext\tage\n1\t"a\tb\nc"\t30\n')
    assert ids_and_texts(path) == [("1", "a\tb\nc")]


def test_an_empty_transcript_is_named(folder):
    folder.wav("a.wav"), folder.write("a.txt", "")
    assert load_dataset(folder.path).notes == ("set: no text, so taken to hold no speech: a",)


def test_an_unpaired_quote_in_a_tsv_does_not_swallow_the_next_rows(folder):
    path = folder.write("a.tsv", 'id\ttext\n1\t"Stop, he said\n2\tgo\n')
    assert ids_and_texts(path) == [("1", '"Stop, he said'), ("2", "go")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", JSONL.encode("cp1252"), "a.jsonl:1: not UTF-8"),
        ("a.jsonl", JSONL.encode("utf-16-le"), "a.jsonl:1: not UTF-8"),
        ("a.jsonl", JSONL + "{“id”: “3”}", "a.jsonl:3: not valid JSON"),
        ("a.jsonl", JSONL + '{"id": 1, "text": "x"}', ':3: id "1" is already used on line 1'),
        ("a.jsonl", JSONL + '{"text": "x"}', ':3: no "id"'),
        ("a.jsonl", '{"id": "1", "txt": "x"}', ':1: no "text" (found id, txt)'),
        ("a.jsonl", '{"text": null}', ':1: "text" is null'),
        ("a.jsonl", '{"text": "x", "duration": NaN}', "write null for NaN"),
        ("a.tsv", "path\tsentence\tvotes\na.mp3\tone\t2\n\t\t2\n", 'a.tsv:3: no "audio"'),
        ("a.jsonl", '{"text": ["x"]}', '"text" must be text'),
        ("a.jsonl", '{"text": "x", "speech": "robot"}', 'unknown speech "robot"'),
        ("a.jsonl", '{"text": "x", "language": "German"}', "give --language"),
        ("a.jsonl", '{"text": "x", "critical": ["5 mg"]}', "a.jsonl:1"),
        ("a.jsonl", '{"text": "x", "a": ' + "[" * 40 + "]" * 40 + "}", "nested deeper"),
        ("a.jsonl", '{"text": "x", "a": ' + "[" * 10**5, "nested deeper"),
        ("a.jsonl", "", "no clips found"),
        ("a.csv", "id,text\n1,one, two\n", "a.csv:2: 3 cells under a header of 2"),
        ("a.csv", 'id,text\n1,"one\n2,two\n', "a.csv:2: a quoted cell is not closed"),
        ("a.csv", "1,one\n", "no header row"),
        ("a.xlsx", "PK", "not a kind of file that holds references"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_bad_manifest_is_refused_with_its_line_and_cause(folder, name, content, message):
    assert message in refusal(folder.write(name, content))


def test_input_past_a_limit_is_refused(folder, monkeypatch):
    path = folder.write("a.jsonl", JSONL)
    monkeypatch.setattr(limits, "LINE_BYTES", 30)
    assert "a.jsonl:1: the line is over the limit" in refusal(path)
    monkeypatch.setattr(limits, "TEXT_FILE_BYTES", 30)
    assert "a.jsonl: over the limit" in refusal(path)


def test_a_clip_past_the_limit_of_length_is_refused(folder, monkeypatch):
    monkeypatch.setattr(limits, "CLIP_HOURS", 1 / 3600)
    folder.write("a.txt", "hello")
    assert "over the limit" in refusal(folder.wav("a.wav", 1.234))


def test_a_written_reference_reads_back_whole(folder):
    reference = Reference(
        id="a",
        text="Take 5 mg [knock]",
        words=(Word("Take", 0.0, 0.2, "A"), Word("5", 0.2, 0.4, "A"), Word("mg", 0.4, 0.9, "B")),
        word_times="synthesis",
        timing_note="doubtful",
        duration_s=1.0,
        language="pt-BR",
        speech="synthetic",
        dataset="set",
        subset="doses",
        speaker="A",
        critical=("5 mg",),
        critical_types={"5 mg": "DOSAGE"},
        sounds=("[knock]",),
        sound_events=(SoundEvent("[knock]", 0.9, 1.0),),
        terms=(Term("Take", ("tayk",), unseen=True),),
        keyword="take",
        intent="dose",
        columns={"accent": "Irish"},
    )
    stressors = ({"kind": "rate", "factor": 1.5},)
    folder.wav("x/a.wav")
    folder.write("references.jsonl", manifest_line(reference, "x/a.wav", stressors))
    [clip] = load_dataset(folder.path).clips
    assert (clip.reference, clip.stressors) == (reference, stressors)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")).map(str.strip))
def test_any_text_survives_a_manifest(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("any") / "a.jsonl"
    path.write_bytes(manifest_line(Reference("a", text)))
    assert [replace(r, dataset="") for r in read_references(path)] == [Reference("a", text)]


def test_critical_types_win_over_risk_categories(folder):
    row = {
        "text": "Noor at 6:40",
        "critical": ["Noor", "6:40"],
        "critical_types": {"6:40": "TIME", "Noor": None},
        "risk_categories": {"Noor": "proper_name", "6:40": "CODE"},
    }
    [reference] = read_references(folder.jsonl("a.jsonl", row))
    assert reference.critical_types == {"Noor": "PROPER_NAME", "6:40": "TIME"}


def test_a_spreadsheet_cell_holds_a_list_as_json_or_one_item(folder):
    path = folder.write("a.csv", 'text,critical,sounds\n5 mg at 6,"[""5 mg"", 6]",[knock]\n')
    [reference] = read_references(path)
    assert (reference.critical, reference.sounds) == (("5 mg", "6"), ("[knock]",))


def test_other_fields_become_columns(folder):
    row = {"text": "x", "Accent": "Irish", "age": 30, "tags": ["a", "b"], "turns": [{"a": 1}]}
    [reference] = read_references(folder.jsonl("a.jsonl", row))
    assert reference.columns == {"accent": "Irish", "age": "30", "tags": "a, b"}


def test_the_language_flag_serves_where_the_manifest_gives_no_code(folder):
    path = folder.jsonl(
        "a.jsonl", *({"text": "x", "language": given} for given in ("de", "English", ""))
    )
    assert [r.language for r in read_references(path, language="EN_gb")] == ["de", "en-GB", "en-GB"]


@pytest.mark.parametrize("written", ["sub\\café.wav", "sub/CAFÉ.WAV", "./sub/café.wav"])
def test_audio_is_found_as_windows_and_macos_would_find_it(folder, written):
    folder.wav(unicodedata.normalize("NFD", "sub/café.wav"))
    folder.jsonl("references.jsonl", {"id": "a", "audio": written, "text": "x"})
    assert load_dataset(folder.path).clips[0].reference.duration_s == 1


def test_missing_audio_is_refused_but_its_references_can_be_read(folder):
    path = folder.jsonl("references.jsonl", {"id": "a", "audio": "gone.wav", "text": "x"})
    assert "references.jsonl:1: the audio file" in refusal(path)
    assert ids_and_texts(path) == [("a", "x")]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([(0, 300), (300, 600), (600, 900)], "milliseconds"),
        ([(0, 0.3), (0.3, 0.6), (0.6, 0.3)], "not a duration"),
        ([(-1, 0.3), (0.3, 0.6), (0.6, 0.9)], "starts at -1"),
        ([(0, 0.3), (0.3, 0.6), (0.6, "nan")], "ends at nan"),
        ([(0, 0.3), (0.3, 0.6), (0.6, None)], "words[2].end"),
        ([(0, 0), (0, 0), (0, 0)], "every word ends at 0"),
        ([(5, 5.3), (5.3, 5.6), (5.6, 5.9)], "the audio ends at 1.00 s"),
    ],
)
def test_impossible_word_times_are_refused(folder, times, message):
    folder.wav("a.wav")
    words = [{"text": t, "start": s, "end": e} for t, (s, e) in zip("abc", times, strict=True)]
    path = folder.jsonl("references.jsonl", {"audio": "a.wav", "text": "a b c", "words": words})
    assert message in refusal(path)


@pytest.mark.parametrize(("said", "is_flagged"), [("at two thirty", False), ("a red door", True)])
def test_word_times_for_other_words_are_flagged(folder, said, is_flagged):
    words = [{"word": w, "start": i, "end": i + 1} for i, w in enumerate([*said.split(), "<unk>"])]
    [reference] = read_references(folder.jsonl("a.jsonl", {"text": "At 2:30.", "words": words}))
    assert [word.text for word in reference.words] == said.split()
    assert (reference.timing_note is not None) == is_flagged


def test_a_column_that_only_a_later_row_has_is_read(folder):
    later = {"id": "2", "text": "zwei", "Lang": "de", "speaker_id": 7, "room": "hall"}
    path = folder.write("m.jsonl", f'{{"id": "1", "text": "un"}}\n{json.dumps(later)}')
    first, second = read_references(path, language="fr")
    assert (first.language, first.speaker, first.columns) == ("fr", None, {})
    assert (second.language, second.speaker, second.columns["room"]) == ("de", "7", "hall")

import json
import re

import pytest

from captionbench.api.stored.compare import compare
from captionbench.harness.errors import InputError
from captionbench.harness.scoring.differences import paired
from captionbench.harness.scoring.differences.changed import Counts, HowMany
from captionbench.sinks.comparison.change_tables import clip_change, error_kinds
from tests.support.files import jsonl
from tests.support.logs import spoken
from tests.support.pages import DOSE
from tests.support.stored_runs import after, clips, stored_run

SAID = {f"c{n}": f"the quick brown fox number {'abcdefghijkl'[n]}" for n in range(12)}


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(paired, "RESAMPLES", 100)


@pytest.fixture
def table(tmp_path):
    def write(name, texts):
        return jsonl(tmp_path / name, *({"id": clip, "text": text} for clip, text in texts.items()))

    return write


def changes(tmp_path, references, old, new, **options):
    baseline = stored_run(tmp_path / "old", references, {"e": old})
    return compare(baseline, stored_run(tmp_path / "new", references, {"e": new}, **options))


def test_the_clips_words_and_values_that_changed_are_named_the_worst_first(tmp_path):
    played = [*clips(2), DOSE]
    found = changes(tmp_path, played, after(1, ["amber"]), after(1, ["fifty", "now"]))
    changed = found.as_json()["differences"][0]["changes"]
    assert [(c["clip"], c["errors"]["candidate"]) for c in changed["clips"]] == [
        ("dose", 2),
        ("c0", 0),
    ]
    assert [word["word"] for word in changed["words"]] == ["fifty", "now", "amber"]
    (value,) = changed["critical"]
    assert (value["value"], value["baseline"]) == ("fifty milligrams", None)
    assert "oops milligrams" in value["candidate"]


def test_a_clip_that_only_got_later_is_named(tmp_path):
    (clip,) = changes(tmp_path, clips(1), after(1), after(3)).contrasts[0].changes.clips
    assert (clip.errors, clip.late) == (Counts(0, 0), Counts(0, 4))
    assert clip_change(clip) == "words later than 2 s: 0 to 4"
    assert {word.mark for word in clip.passage.candidate} == {"late"}


def test_more_playings_of_a_clip_are_no_change(tmp_path):
    same = after(1, ["amber"])
    changed = changes(tmp_path, clips(2), same, same, lanes=3).contrasts[0].changes
    assert (changed.clip_count, changed.word_count) == (HowMany(), HowMany())


def test_of_a_long_clip_the_passage_that_changed_is_shown_with_its_time(tmp_path):
    lecture = spoken(
        " ".join(f"w{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(300)), "talk"
    )
    early, late = lecture.words[10], lecture.words[200]
    found = changes(tmp_path, [lecture], after(1, [early.text]), after(1, [early.text, late.text]))
    passage = found.contrasts[0].changes.clips[0].passage
    assert [word for word in passage.candidate if word.mark != "right"] == [("oops", "wrong")]
    assert late.start - 20 < passage.start_s < late.start < passage.end_s < late.start + 20


def test_files_of_one_name_are_ranked_under_the_names_of_their_folders(table, cli, tmp_path):
    worse = {clip: text.replace("quick ", "") for clip, text in SAID.items()}
    files = table("small/test/out.jsonl", worse), table("large-v3.1/test/out.jsonl", SAID)
    printed = cli("compare", "--references", table("refs.jsonl", SAID), *files, "--json").stdout
    board = json.loads(printed)["leaderboard"]
    assert [(each["rank"], each["endpoint"]) for each in board] == [(1, "large-v3.1"), (2, "small")]


def test_a_leaderboard_of_transcripts_claims_no_timing_and_no_kind_of_speech(table, cli, tmp_path):
    files = table("refs.jsonl", SAID), table("a.jsonl", SAID), table("b.jsonl", SAID)
    printed = cli("compare", "--references", *files, "--out", tmp_path / "board").stdout
    page = (tmp_path / "board" / "leaderboard.md").read_text("utf-8")
    assert "Ranked by spoken WER." in page
    assert "human" not in printed + page


def test_a_leaderboard_of_transcripts_links_to_reports_of_the_clips_it_ranks(table, cli, tmp_path):
    texts = SAID | {"c0": "the quick brown fox number z"}
    files = table("a.jsonl", SAID), table("b.jsonl", dict(list(texts.items())[:10]))
    cli("compare", "--references", table("refs.jsonl", SAID), *files, "--out", tmp_path / "board")
    page = (tmp_path / "board" / "leaderboard.html").read_text("utf-8")
    _, link = re.findall(r'<a href="([^"?]+)\?back=', page)
    report = (tmp_path / "board" / link).read_text("utf-8")
    assert "b had a spoken word error rate of 1.7%" in report  # 1 of 60 words
    assert "the 10 clips that all files have" in report and "No prediction" not in report


def test_wer_is_split_into_kinds_that_add_up(table, cli):
    worse = {clip: text.replace("quick ", "") + " um er" for clip, text in SAID.items()}
    files, references = (table("a.jsonl", SAID), table("b.jsonl", worse)), table("refs.jsonl", SAID)
    kinds = error_kinds(compare(*files, references=references).contrasts[0])
    assert kinds.column("Change") == ["+0.0 pt", "+16.7 pt", "+33.3 pt"]
    assert kinds.column("Verdict") == ["no clear difference", "worse", "worse"]
    assert "[-quick]" in cli("compare", "--references", references, *files).stdout


def test_files_that_cover_other_clips_are_compared_on_those_that_they_share(table):
    texts = SAID | {"c11": "all wrong"}
    files = table("a.jsonl", texts), table("b.jsonl", dict(list(texts.items())[:10]))
    found = compare(*files, references=table("refs.jsonl", SAID))
    assert [entry.row["accuracy"]["wer"] for entry in found.entries] == [0, 0]
    assert "the 10 clips that all files have, of 12 (b lacks 2)" in found.notes[0]
    assert found.exit_status == 0
    gated = compare(*files, references=table("refs.jsonl", SAID), require="wer <= baseline")
    assert gated.exit_status == 3


def test_caption_files_compare_with_each_other_and_with_a_transcript(table, tmp_path):
    for name, text in {"a": SAID["c0"], "b": SAID["c0"].replace("fox", "box")}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "c0.srt").write_text(f"1\n00:00:01,000 --> 00:00:03,000\n{text}\n")
    files = tmp_path / "a", tmp_path / "b", table("c.jsonl", SAID)
    found = compare(*files, references=table("refs.jsonl", SAID))
    assert [[(w.word, w.shown_as) for w in each.changes.words] for each in found.contrasts] == [
        [("fox", "box")],
        [],
    ]


def test_what_cannot_be_compared_is_refused_with_the_way_out(table):
    one, other = table("a.jsonl", {"c0": "the"}), table("b.jsonl", {"c1": "the"})
    with pytest.raises(InputError, match="add --references"):
        compare(one, other)
    with pytest.raises(InputError, match="no clip in common"):
        compare(one, other, references=table("refs.jsonl", SAID))

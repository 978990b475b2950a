"""`score`, on run folders and on files of predictions."""

import json

import pytest
from msgspec.structs import replace

import captionbench
from captionbench.harness.errors import InputError
from captionbench.harness.reference import Prediction
from captionbench.harness.run import records
from tests.support.command import captionbench as command
from tests.support.files import jsonl
from tests.support.logs import (
    final,
    run_info,
    score_clip,
    spoken,
    stream_log,
    worker_log,
    write_run,
)

CLIP = spoken("gate four is open")
SHOWN = {2.5: final("gate four"), 5.5: final("is shut", 1)}


def stored(path, *also, shown=SHOWN, info=None, outcome="finished"):
    stream = stream_log({0.0: "a"}, shown, *also, end=12.0, outcome=outcome)
    return write_run(path, [CLIP], worker_log(stream), info)


def rows_of(result):
    return {row["subset"]: row for row in result.summary["results"]}


def test_a_run_folder_gives_its_summary_with_the_rows_behind_it_and_is_left_as_it_was(tmp_path):
    run = stored(tmp_path / "run")
    before = {path: path.read_bytes() for path in run.rglob("*.*")}
    result = captionbench.score(run)
    assert rows_of(result)[None]["accuracy"]["wer"] == 0.25
    assert [word["settled_s"] for word in result.words] == [1.5, 0.5, 2.5, None]
    assert [(clip["shown"], clip["accuracy"]["wer"]) for clip in result.clips] == [
        ("gate four is shut", 0.25)
    ]
    assert {path: path.read_bytes() for path in run.rglob("*.*")} == before


def test_a_log_torn_by_a_crash_still_scores(tmp_path):
    (part,) = (stored(tmp_path / "run") / "log").iterdir()
    log = part.read_bytes()
    part.write_bytes(log[: log.index(b'"at":9.0')])
    result = captionbench.score(tmp_path / "run")
    assert (result.summary["complete"], result.exit_status) == (False, 0)
    assert [word["text"] for word in result.words] == ["gate", "four", "is"]


DROP = records.Failure(6.0, "s", "dropped", "the socket closed")


@pytest.mark.parametrize(
    ("also", "soak", "require", "status"),
    [
        ([], False, "wer <= 25%", 0),
        ([], False, "wer < 25%", 1),
        ([], False, "drift.latency_ms_per_min < 100", 1),
        ([DROP], False, "wer < 25%", 3),
        ([replace(DROP, planted=True)], False, "wer <= 25%", 0),
        ([DROP], True, "wer < 25%", 1),
        ([records.Invalidated(1.0, "an underrun")], True, "wer <= 25%", 3),
    ],
)
def test_the_exit_status_is_the_first_that_applies(tmp_path, also, soak, require, status):
    outcome = "failed" if any(isinstance(each, records.Failure) for each in also) else "finished"
    run = stored(tmp_path / "run", *also, info=run_info(soak), outcome=outcome)
    assert captionbench.score(run, require=require).exit_status == status


def test_a_failed_stream_is_named_with_its_cause(tmp_path):
    result = captionbench.score(stored(tmp_path / "run", DROP, outcome="failed"))
    assert result.problems == ["e, clean, human speech: 1 of 1 streams failed: the socket closed"]


def test_an_endpoint_that_closes_properly_but_never_captions_is_named_in_one_line(tmp_path):
    printed = command("score", stored(tmp_path / "run", shown={2.0: final("")})).stdout
    assert "e, clean, human speech: it took the audio and never sent a caption; check" in printed


@pytest.mark.parametrize(
    ("said", "shown", "outcome"),
    [
        (CLIP, {2.0: "um", 3.0: ""}, "finished"),
        (CLIP, {2.0: final("", keyword="gate")}, "finished"),
        (CLIP, {}, "failed"),
        (spoken("", duration_s=5), {}, "finished"),
    ],
)
def test_no_such_line_is_given_where_it_answered_failed_or_was_played_no_speech(
    said, shown, outcome
):
    assert score_clip(said, shown, outcome=outcome).row["notes"] == []


def test_a_run_in_which_nothing_was_measured_does_not_pass(tmp_path):
    result = captionbench.score(write_run(tmp_path / "run", [CLIP], []))
    assert (result.problems, result.summary["complete"]) == (["nothing was measured"], False)


def test_a_failed_request_of_a_batch_counts_as_deleted_and_as_a_failure(tmp_path):
    log = [records.Transcribed(1.0, "e", "clean", Prediction("a", ""), "HTTP 500")]
    result = captionbench.score(write_run(tmp_path / "run", [CLIP], log))
    assert rows_of(result)[None]["accuracy"]["deletions"] == 4
    assert result.problems == ["e, clean, human speech: 1 of 1 clips failed: HTTP 500"]


def soak_begun(minute, **settings):
    started = f"2026-01-01T00:{minute:02}:00+00:00"
    return replace(run_info(True, window_s=60, **settings), id=started, started=started)


def test_a_restarted_soak_merges_into_one_result_in_either_order(tmp_path):
    first = stored(tmp_path / "first", info=soak_begun(0))
    second = stored(tmp_path / "second", shown={4.5: CLIP.text}, info=soak_begun(2))
    result = captionbench.score(second, first)
    row = rows_of(result)[None]
    assert (row["accuracy"]["wer"], row["streams"]["count"]) == (0.125, 2)
    assert [(w["start_s"], w["accuracy"]["wer"]) for w in row["windows"]] == [(0, 0.25), (120, 0)]
    assert result.summary == captionbench.score(first, second).summary


def test_unlike_runs_and_the_same_run_twice_are_not_merged(tmp_path):
    first = stored(tmp_path / "first", info=soak_begun(0))
    other = stored(tmp_path / "other", info=soak_begun(2, horizon_s=10))
    with pytest.raises(InputError, match="its scoring settings differ"):
        captionbench.score(first, other)
    with pytest.raises(InputError, match="is the same run as"):
        captionbench.score(first, first)


def test_corrected_references_keep_the_times_that_were_played_and_say_so(tmp_path):
    corrections = jsonl(tmp_path / "fixed.jsonl", {"id": "a", "text": "Gate four is shut now."})
    result = captionbench.score(stored(tmp_path / "run"), references=corrections)
    assert [(word["text"], word["end"], word["settled_s"]) for word in result.words] == [
        ("Gate", 1, 1.5),
        ("four", 2, 0.5),
        ("is", 3, 2.5),
        ("shut", 3.5, 2.0),
        ("now.", 4, None),
    ]
    assert "corrected references in fixed.jsonl" in result.summary["notes"][0]


def test_a_stored_run_can_be_scored_under_another_normaliser(tmp_path):
    run = stored(tmp_path / "run", shown={4.5: "Gate 4 is open"})
    summary = captionbench.score(run, normaliser="spoken").summary
    assert (summary["normaliser"], summary["results"][0]["accuracy"]["wer"]) == ("spoken", 0)


def test_missing_and_extra_predictions_are_named_and_rates_are_pooled(tmp_path):
    references = jsonl(
        tmp_path / "references.jsonl", {"id": "one", "text": "no"}, {"id": "two", "text": "a " * 9}
    )
    predictions = jsonl(
        tmp_path / "model.jsonl", {"id": "two", "text": "a " * 9}, {"id": "odd", "text": "b"}
    )
    result = captionbench.score(references, predictions)
    row, summary = rows_of(result)[None], result.summary
    assert (row["endpoint"], row["accuracy"]["wer"], row["on_time"]["2"]) == ("model", 0.1, None)
    assert (summary["missing_predictions"], summary["extra_predictions"]) == (["one"], ["odd"])
    assert (summary["complete"], result.exit_status) == (True, 0)


def test_rows_per_subset_and_column_say_what_they_cover(tmp_path):
    terms = {"hebrew_terms": [{"term": "mazgan"}]}
    references = jsonl(
        tmp_path / "references.jsonl",
        {"id": "a", "text": "the mazgan", "subset": "clean", "accent": "us", **terms},
        {"id": "b", "text": "a mazgan", "subset": "desktop_mic", "accent": "uk", **terms},
        {"id": "c", "text": "it is very warm", "subset": "english_control", "accent": "us"},
    )
    texts = {"a": "the mazgan", "b": "a mask", "c": "it is very worn"}
    predictions = jsonl(tmp_path / "p.jsonl", *({"id": k, "text": v} for k, v in texts.items()))
    rows = rows_of(captionbench.score(references, predictions, group_by="Accent"))
    assert {name: row["accuracy"]["wer"] for name, row in rows.items()} == {
        None: 2 / 8,
        "clean": 0,
        "desktop_mic": 1 / 2,
        "english_control": 1 / 4,
        "all_code_switch": 1 / 4,
        "accent=uk": 1 / 2,
        "accent=us": 1 / 6,
    }
    assert rows["all_code_switch"]["covers"]["subsets"] == ["clean", "desktop_mic"]
    assert [rows[name]["terms"]["control_wer"] for name in (None, "clean")] == [0.25, 0.25]
    with pytest.raises(InputError, match='did you mean "accent"'):
        captionbench.score(references, predictions, group_by="acent")


def test_datasets_get_rows_and_kinds_of_speech_are_never_pooled(tmp_path):
    clips = [
        spoken("a b", "x", dataset="read"),
        spoken("c d e f", "y", dataset="calls"),
        spoken("g", "z", dataset="demo", speech="synthetic"),
    ]
    texts = {"x": "a", "y": "c d e f", "z": "g"}
    log = [records.Transcribed(0, "e", "clean", Prediction(*pair)) for pair in texts.items()]
    rows = captionbench.score(write_run(tmp_path / "run", clips, log)).summary["results"]
    assert [(row["speech"], row["subset"], row["accuracy"]["wer"]) for row in rows] == [
        ("human", None, 1 / 6),
        ("human", "dataset=calls", 0),
        ("human", "dataset=read", 0.5),
        ("synthetic", None, 0),
        ("synthetic", "dataset=demo", 0),
    ]


def timed_line(reference):
    words = [{"text": w.text, "start": w.start, "end": w.end} for w in reference.words]
    return {"id": reference.id, "text": reference.text, "words": words}


def test_caption_files_are_timed_by_their_cues_and_paired_by_stem(tmp_path):
    references = jsonl(tmp_path / "r.jsonl", timed_line(CLIP), timed_line(spoken("lost", "b")))
    (tmp_path / "captions").mkdir()
    (tmp_path / "captions" / "a.srt").write_text(
        "1\n00:00:00,000 --> 00:00:03,000\nGate 4 is\n\n2\n00:00:05,500 --> 00:00:07,000\nopen.\n",
        encoding="utf-8",
    )
    result = captionbench.score(references, tmp_path / "captions")
    assert [word["settled_s"] for word in result.words] == [-1, -2, -3, 1.5, None]
    row = rows_of(result)[None]
    assert (row["stalls"]["count"], row["words_never_captioned"]) == (0, 0)
    assert (result.summary["missing_predictions"], result.exit_status) == (["b"], 0)


def test_a_caption_file_without_word_times_is_scored_for_accuracy_and_says_why(tmp_path):
    references = jsonl(tmp_path / "r.jsonl", {"id": "a", "text": CLIP.text})
    captions = tmp_path / "talk.vtt"
    captions.write_text("WEBVTT\n\n00:01.000 --> 00:03.000\ngate four is shut\n", encoding="utf-8")
    row = rows_of(captionbench.score(references, captions))[None]
    assert (row["accuracy"]["wer"], row["untimed_words"], row["on_time"]["2"]) == (0.25, 4, None)
    assert "no word times" in row["word_times"]["notes"][0]["note"]


def test_paths_that_make_no_sense_together_are_refused_with_the_way_out(tmp_path):
    run = stored(tmp_path / "run")
    references = jsonl(tmp_path / "r.jsonl", {"id": "q", "text": "x"})
    for paths, options, message in [
        ([tmp_path / "nowhere"], {}, "no such file or folder"),
        ([references], {}, "give RUN_DIR, or REFERENCES and PREDICTIONS"),
        ([references, run], {}, "pass it as --references"),
        ([run], {"references": references}, "none of its ids"),
        ([run], {"normaliser": "basik"}, 'did you mean "basic"'),
        ([run], {"require": "werr < 1%"}, "unknown figure"),
    ]:
        with pytest.raises(InputError, match=message):
            captionbench.score(*paths, **options)


def test_the_command_prints_json_and_writes_junit_and_clips(tmp_path):
    run, junit, clips = stored(tmp_path / "run"), tmp_path / "junit.xml", tmp_path / "clips.jsonl"
    done = command("score", run, "--json", "--require=wer<8%", "--junit", junit, "--clips", clips)
    assert (done.returncode, json.loads(done.stdout)) == (1, captionbench.score(run).summary)
    assert "wer<8%" in done.stderr
    assert 'failures="1"' in junit.read_text(encoding="utf-8")
    assert json.loads(clips.read_bytes())["accuracy"]["wer"] == 0.25

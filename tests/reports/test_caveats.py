"""Where a figure would mislead, it is withheld or flagged where it is printed."""

import json
from xml.etree import ElementTree

import pytest

import captionbench
from captionbench.api.running.endpoints import plan_endpoints
from captionbench.api.running.job import Job
from captionbench.api.running.suite_notes import suite_notes
from captionbench.api.search.bisection import judge
from captionbench.api.stored.audit import export
from captionbench.api.stored.report import rebuild_reports
from captionbench.harness.reference import Word
from captionbench.harness.run import records
from captionbench.harness.scoring.caveats import caveats
from captionbench.harness.scoring.declared import FIGURES
from captionbench.harness.scoring.requirements import check_requirements, parse_requirements
from captionbench.harness.scoring.run_counts import empty_row
from captionbench.sinks.audit.signing import write_key_pair
from captionbench.sinks.prometheus.metrics import named, read_standing
from captionbench.sinks.wording import remarks
from tests.reports.test_summary_text import printed, words
from tests.support.logs import (
    final,
    new_fold,
    run_info,
    score_clip,
    score_log,
    spoken,
    stream_log,
    worker_log,
)
from tests.support.stored_runs import after, clips, stored_run

INVALID = [records.Invalidated(1, "records were lost")]
LONG = " ".join(f"{one}{other}" for one in ("ba", "de", "ki", "lo") for other in "bdfgklmnpr")


def check(summary, requirement):
    parsed = parse_requirements([requirement], empty_row(run_info().scoring), ["clean"])
    return check_requirements(parsed, summary)[0]


def said(summary):
    return " ".join([*remarks.warnings(summary), *remarks.notes(summary)])


def text_scored(folder, reference, prediction):
    paths = folder / "references.jsonl", folder / "predictions.jsonl"
    for path, text in zip(paths, (reference, prediction), strict=True):
        path.write_text(json.dumps({"id": "a", "text": text}))
    return captionbench.score(*paths).summary


def test_a_clean_run_has_no_caveat(tmp_path):
    summary = captionbench.score(stored_run(tmp_path / "r", clips(10), {"e": after(1)})).summary
    paths = {figure.path for figure in FIGURES} - {"usage.real_time_factor"}
    assert [path for path in paths if caveats(path, summary["results"][0])] == []
    assert remarks.warnings(summary) == [] and len(remarks.notes(summary)) == 1
    assert check(summary, "settled.p95 < 2s").finding == "1.00 s"


def test_a_gate_on_delay_says_how_many_words_it_leaves_out(tmp_path):
    old = stored_run(tmp_path / "old", clips(13), {"e": after(1)})
    new = stored_run(tmp_path / "new", clips(13), {"e": after(1, ["amber", "fern"])})
    result = captionbench.score(new, require="settled.p95 < 2s", junit=tmp_path / "junit.xml")
    finding = "1.00 s; leaves out 8 missed, of 52"
    assert (result.exit_status, result.checks[0].finding) == (0, finding)
    assert ElementTree.parse(tmp_path / "junit.xml").findtext(".//system-out") == finding
    [paired] = captionbench.compare(old, new, require="settled.p95 <= baseline").checks
    assert paired.passed and paired.finding.endswith("leaves out 8 missed, of 52")
    point = judge(4, result, None, ["settled.p95 < 2s"])
    assert point.holds and "leaves out 8 missed" in point.caveats[0]


def test_a_gate_on_wer_says_whether_it_counts_passages():
    heard = spoken("red green").words
    reference = spoken(
        "red green never said",
        words=(*heard, *(Word(w, 2, 2, basis="unspoken") for w in ("never", "said"))),
    )
    summary = score_clip(reference, {2.5: final("red green")}).summary
    assert check(summary, "wer < 8%").finding.startswith("50.0%; counts passages")
    without = check(summary, "accuracy.wer_without_passages < 8%")
    assert without.finding.startswith("0.0%; leaves out passages")


def test_a_gate_says_when_few_words_were_timed(tmp_path):
    references = [spoken("red green"), spoken("blue white", "b", words=None)]
    run = stored_run(tmp_path / "r", references, {"e": lambda clip, _: {2.5: final(clip.text)}})
    summary = captionbench.score(run).summary
    for requirement in ("on_time.2 >= 90%", "stalls.count == 0"):
        assert check(summary, requirement).finding.endswith("only 50.0% of the words were timed")
    assert "No stall or invented word is seen there" in said(summary)


@pytest.mark.parametrize(
    "path", ["stalls.count", "words_never_captioned", "hallucination.final_words"]
)
def test_a_gate_does_not_pass_on_a_count_that_nothing_could_raise(tmp_path, path):
    untimed = score_clip(spoken(LONG, words=None), {}).summary
    for summary in (untimed, text_scored(tmp_path, "red", "red")):
        found = check(summary, f"{path} == 0")
        assert not found.passed and found.finding.startswith("not measured, since")


def test_a_gate_says_that_the_run_was_stopped():
    summary = score_clip(LONG, {1.5: final("bab")}, end=6.5, outcome="stopped").summary
    assert check(summary, "wer < 8%").finding == "0.0%; the run was stopped before its end"


def test_messages_that_repeat_the_transcript_are_flagged_beside_a_perfect_on_time(tmp_path):
    def repeating(reference, _condition):
        texts = reference.text.split()
        return {n + 1.5: final(" ".join(texts[: n + 1]), n) for n in range(len(texts))}

    run = stored_run(tmp_path / "r", clips(10), {"good": after(1), "repeats": repeating})
    result = captionbench.score(run, require="on_time.2 >= 90%")
    assert [each.finding for each in result.checks] == [
        "100.0%",
        "100.0%; 60 extra words do not lower it",
    ]
    assert "repeats, clean, human speech: 60 extra words do not lower" in said(result.summary)
    assert "60 extra words" in captionbench.compare(run).notes[0]


def test_the_stalls_of_an_endpoint_that_sends_only_finals_are_explained():
    text = "red green blue white black pink"
    assert "sends only finals" in said(score_clip(text, {6.5: final(text)}).summary)
    stalled = said(score_clip(text, {6.5: text, 7: final(text)}).summary)
    assert "1 stall" in stalled and "finals" not in stalled


def test_a_long_run_of_errors_in_unaligned_text_is_flagged(tmp_path):
    assert "a has 40 dropped words in a row" in said(text_scored(tmp_path, f"{LONG} red", "red"))
    assert "a has 40 extra words in a row" in said(text_scored(tmp_path, "red", f"{LONG} red"))
    assert said(text_scored(tmp_path, LONG, LONG.replace("bab", "oops"))) == ""


def test_captions_that_come_before_the_speech_are_called_prepared(tmp_path):
    timed = [
        {"word": w.text, "start": w.start + 1, "end": w.end + 1} for w in spoken("red green").words
    ]
    references = tmp_path / "references.jsonl"
    references.write_text(json.dumps({"id": "a", "text": "red green", "words": timed}))
    summaries = []
    for second in (0, 4):
        (tmp_path / "a.srt").write_text(f"1\n00:00:0{second},500 --> 00:00:09,000\nred green\n")
        summaries.append(captionbench.score(references, tmp_path / "a.srt").summary)
    assert ["prepared or edited" in said(each) for each in summaries] == [True, False]
    delays = summaries[0]["results"][0]["latency_ms"]
    assert (delays["first_text"]["p50"], delays["finalisation"]["p50"]) == (-500, -2500)


def test_people_talking_at_once_are_noted():
    def notes(second_start):
        timed = Word("red", 0, 1, "Ann"), Word("green", second_start, 2, "Bo")
        return said(score_clip(spoken("red green", words=timed), {3: final("red green")}).summary)

    assert "People talk at once in 50% of the words" in notes(0.5)
    assert "at once" not in notes(0.95)


def test_frames_of_different_lengths_are_noted_in_the_run_itself(tmp_path):
    run = stored_run(tmp_path / "r", clips(1), {"a": after(1), "b": after(1)})
    info = json.loads((run / "run.json").read_text())
    info["endpoints"][1]["frame_ms"] = 60
    (run / "run.json").write_text(json.dumps(info))
    assert "frame length differs (a: 20 ms, b: 60 ms)" in said(captionbench.score(run).summary)


def test_wrong_words_that_land_in_the_next_clip_are_flagged():
    def warnings(first_at):
        shown = {first_at: final("oops"), 4.5: final("blue white", 1)}
        log = worker_log(stream_log({0.0: "a", 2.0: "b"}, shown))
        return said(score_log([spoken("red"), spoken("blue white", "b")], log).summary)

    assert "the clip after their own" in warnings(2.5)
    assert "the clip after their own" not in warnings(1.5)


def test_sound_labels_on_a_dataset_with_none_are_not_simply_called_false():
    summary = score_clip("red green", {2.5: final("red [cough] green")}).summary
    assert "the references label no sounds" in said(summary)


def test_a_live_real_time_factor_and_renumbered_speakers_are_flagged_on_their_lines():
    reference = spoken("red green", speaker="Ann")
    summary = score_clip(reference, {2.5: final("red green", speaker="1")}).summary
    assert "renumbered" not in printed(summary)
    summary["results"][0] |= {"usage": {"real_time_factor": 0.9}, "rollovers": 2}
    text = words(printed(summary))
    assert "compare models with --batch" in text and "at 2 reconnections" in text


@pytest.mark.parametrize(
    ("options", "noted"),
    [
        ({"stress": "overlap"}, ["built-in talkers"]),
        ({"endpoint": ["whisper", "pocketsphinx"]}, ["checked with Whisper"]),
        ({"stress": "noise:white"}, []),
        ({"stress": "overlap", "endpoint": ["whisper", "vosk"], "data": "mine"}, []),
    ],
)
def test_a_suite_says_where_it_is_unfair(options, noted):
    job = Job.read(None, options)
    notes = list(suite_notes(job.scenario, job.stresses, plan_endpoints(job.scenario, "en")))
    assert all(part in note for part, note in zip(noted, notes, strict=True))


def test_an_invalid_run_judges_no_timing_in_its_report_or_its_export(tmp_path):
    run = stored_run(tmp_path / "r", clips(3), {"e": after(6)}, ("clean", "noisy"), also=INVALID)
    rebuild_reports(run)
    page = (run / "report.html").read_text("utf-8")
    for what in (
        "On-time curve:",
        "Delay over time:",
        "within 2 s:",
        "Delay,",
        "marks are",
        "all;",
    ):
        assert f"{what} not judged" in page
    assert "words late" not in page
    write_key_pair(tmp_path / "key")
    row = json.loads(export(run, tmp_path / "key").read_text())["statement"]["results"][0]
    timing = row["on_time"]["2"], row["latency_ms"]["settled"]["p50"], row["stalls"]["count"]
    assert timing == (None, None, None) and row["accuracy"]["wer"] == 0


def test_the_metrics_say_when_the_run_is_invalid():
    fold = new_fold([spoken("red")])
    valid = []
    for record in (records.WorkerStarted(0.0, "w"), *INVALID):
        fold.feed(record)
        valid += [v for m, _, v in read_standing(fold.standing()) if m == named("run_valid")]
    assert valid == [1, 0]


def test_chinese_in_the_other_script_is_not_passed_off_as_misheard():
    def warned(shown):
        summary = score_clip(spoken("这 个 问 题 很 难", language="zh"), {7: final(shown)}).summary
        return "traditional" in " ".join(remarks.warnings(summary))

    assert warned("這個問題很難")
    assert not warned("那些文体狠男")

"""Transcripts that are nearly right. Only a measured time is scored."""

import pytest
from msgspec.structs import replace

import captionbench
from captionbench.harness.reference import Reference, Stretch, Term, Word
from captionbench.harness.scoring.scorers.accuracy import METRICS
from captionbench.harness.scoring.scorers.counts import Total
from captionbench.scenarios.datasets import manifest_line, read_references
from captionbench.sinks.wording.doubts import doubtful_stretches
from captionbench.sinks.wording.scorecard import readings
from tests.support.logs import final, score_clip
from tests.support.stored_runs import stored_run


def said(text, start):
    """A word a second."""
    return [Word(word, start + n, start + n + 1.0) for n, word in enumerate(text.split())]


def without_times(text, start, end, basis):
    return [Word(word, start, end, basis=basis) for word in text.split()]


def clip(words, duration_s, *stretches, **fields):
    text = " ".join(word.text for word in words)
    return Reference("a", text, tuple(words), duration_s=duration_s, stretches=stretches, **fields)


def a_second_late(words):
    return {word.end + 1: final(word.text, number) for number, word in enumerate(words)}


OPENING, CLOSING = said("good evening all", 0), said("and good night", 13)
MISSING = said("this was never typed up by anyone at the time", 3)
LACKING = clip(OPENING + CLOSING, 16, Stretch("untranscribed", 3, 13))
HEARD = a_second_late(OPENING + MISSING + CLOSING)


def test_speech_that_the_transcript_lacks_is_not_invented_and_is_only_in_the_whole_texts_wer():
    row = score_clip(LACKING, HEARD).row
    assert (row["on_time"]["1"], row["stalls"]["count"]) == (1, 0)
    assert (row["hallucination"]["silence_s"], row["hallucination"]["final_words"]) == (0, 0)
    accuracy = row["accuracy"]
    assert (accuracy["wer"], accuracy["wer_without_passages"]) == (10 / 6, 0)
    assert row["word_times"]["untranscribed_s"] == 10


def test_windows_and_counters_leave_the_passage_out_as_the_summary_does():
    scored = score_clip(LACKING, HEARD, window_s=60)
    assert scored.row["windows"][0]["accuracy"]["wer"] == 0
    total = Total()
    total.add(scored.clips[0].scores["accuracy"])
    counted = {metric.name: read(total) for metric, read in METRICS.items()}
    assert counted["captionbench_word_errors"] == {"substitution": 0, "deletion": 0, "insertion": 0}
    assert counted["captionbench_reference_words"] == 6
    assert counted["captionbench_character_errors"] == 0


def test_the_summary_leads_without_the_passage_says_so_and_lists_it():
    scored = score_clip(LACKING, HEARD)
    [errors] = (each for each in readings(scored.row, scored.summary) if each.name == "Word errors")
    assert errors.value == "0.0%" and "without 1 passage" in errors.meaning
    assert errors.detail.startswith("in the whole text, 166.7%")
    table = doubtful_stretches(scored.summary)
    assert table.rows == [["a", "0:03", "0:13", "speech that the transcript lacks"]]


@pytest.mark.parametrize("wrong", [2, 13], ids=["before", "after"])
def test_an_error_beside_such_a_passage_still_counts(wrong):
    heard = OPENING + MISSING + CLOSING
    heard[wrong] = replace(heard[wrong], text="oops")
    assert (
        score_clip(LACKING, a_second_late(heard)).row["accuracy"]["wer_without_passages"] == 1 / 6
    )


def test_a_passage_excuses_neither_a_flood_nor_words_in_the_music_after_it():
    flood = HEARD | {8.0: final("la " * 166, 6)}
    assert score_clip(LACKING, flood).row["accuracy"]["wer_without_passages"] > 100 / 6
    then_music = clip(OPENING, 73, Stretch("untranscribed", 3, 13))
    row = score_clip(then_music, a_second_late(OPENING + MISSING) | {40.0: final("thanks", 99)}).row
    assert (row["hallucination"]["final_words"], row["hallucination"]["silence_s"]) == (1, 60)


def test_a_clip_that_begins_with_such_a_passage_has_no_time_to_first_text():
    reference = clip(CLOSING, 16, Stretch("untranscribed", 3, 13))
    delays = score_clip(reference, a_second_late(MISSING + CLOSING)).row["latency_ms"]
    assert (delays["first_text"]["count"], delays["first_text"]["missed"]) == (0, 0)
    assert delays["finalisation"]["p50"] == 1000


def test_a_passage_that_the_recording_lacks_is_not_missed():
    cut = without_times("take 50 mg of warfarin", 3, 13, "unspoken")
    reference = clip(OPENING + cut + CLOSING, 16, critical=("50 mg",), terms=(Term("warfarin"),))
    row = score_clip(reference, a_second_late(OPENING + CLOSING)).row
    assert (row["on_time"]["1"], row["stalls"]["count"], row["word_times"]["timed_share"]) == (
        1,
        0,
        1,
    )
    assert (row["accuracy"]["wer"], row["accuracy"]["wer_without_passages"]) == (5 / 11, 0)
    assert (row["critical"]["total"], row["terms"]["total"]) == (0, 0)
    assert (row["hallucination"]["silence_s"], row["word_times"]["unspoken_words"]) == (10, 5)


def test_words_that_were_not_found_count_for_accuracy_alone():
    unplaced = without_times("take 50 mg", 3, 13, "unplaced")
    heard = a_second_late(OPENING + said("tick 50 mg", 10) + CLOSING)
    scored = score_clip(clip(OPENING + unplaced + CLOSING, 16, critical=("50 mg",)), heard)
    row = scored.row
    assert (row["timed_words"], row["untimed_words"], row["on_time"]["1"]) == (6, 3, 1)
    assert (row["stalls"]["count"], row["hallucination"]["silence_s"]) == (0, 0)
    assert (row["accuracy"]["wer_without_passages"], row["word_times"]["timed_share"]) == (
        1 / 9,
        6 / 9,
    )
    assert (row["critical"]["canonical"], row["critical"]["until_correct_ms"]["count"]) == (1, 0)
    assert "66.7% of the words were timed" in next(readings(row, scored.summary)).detail


def test_dropping_a_word_whose_time_is_bounded_does_not_flatter():
    words = said("take two tablets daily", 0)
    words[1] = replace(words[1], basis="bounded")
    row = score_clip(clip(words, 4), a_second_late([words[0], *words[2:]])).row
    assert (row["on_time"]["2"], row["word_times"]["bounded_words"]) == (0.75, 1)


def test_runs_that_timed_different_words_of_one_text_are_paired_word_by_word(tmp_path):
    words = said("one two three four", 0)
    fewer = [replace(words[0], basis="unplaced"), *words[1:]]
    runs = [
        stored_run(tmp_path / name, [clip(each, 4)], {"e": lambda *_: a_second_late(words)})
        for name, each in (("all", words), ("fewer", fewer))
    ]
    [contrast] = captionbench.compare(*runs).contrasts
    assert contrast.paired.words == 3


def test_a_written_manifest_keeps_what_is_not_known(tmp_path):
    words = OPENING + without_times("hm", 3, 13, "unplaced") + CLOSING
    reference = clip(words, 16, Stretch("untranscribed", 3, 13))
    (tmp_path / "references.jsonl").write_bytes(manifest_line(reference))
    [read] = read_references(tmp_path / "references.jsonl")
    assert (read.words, read.stretches) == (reference.words, reference.stretches)


def test_a_term_that_the_text_spells_differently_outlasts_such_a_passage():
    words = said("Ada's turn", 0) + without_times("cut from it", 2, 13, "unspoken") + CLOSING
    reference = clip(words, 16, terms=(Term("Ada"), Term("cut")))
    assert score_clip(reference, a_second_late(CLOSING)).row["terms"]["total"] == 1

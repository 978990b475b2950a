import io
import re

from rich.console import Console

import captionbench
from captionbench.harness.run import records
from captionbench.sinks.terminal.summary import print_summary
from tests.support.logs import final, score_clip, spoken
from tests.support.stored_runs import after, clips, stored_run


def printed(summary, checks=()):
    console = Console(file=io.StringIO(), width=80)
    print_summary(console, summary, checks)
    return console.file.getvalue()


def words(text):
    return " ".join(text.split())


def test_the_summary_leads_with_the_on_time_share_and_fits_80_columns():
    text = printed(score_clip("red green blue white", {4.5: final("red grin blue white")}).summary)
    lines = text.strip().splitlines()
    assert words(lines[1]) == "On time 50.0% of words were right on screen within 2 s"
    assert "Word errors 25.0% of the words as spoken" in words(text)
    assert "25.0% WER (basic): 1 wrong, 0 dropped, 0 extra" in words(text)
    assert "leaves out 1 missed word" in text
    assert "Word times came with the dataset" in text
    assert max(map(len, lines)) <= 80


def test_a_critical_failure_stands_beside_what_was_shown_as_text():
    reference = spoken("take fifty now", "[red]\x1b[2J", critical=("fifty",))
    text = printed(score_clip(reference, {3.5: final("take fifteen now")}).summary)
    assert "[red]\N{REPLACEMENT CHARACTER}[2J fifty fifteen" in words(text)


def test_a_failed_stream_is_given_with_its_cause():
    failure = records.Failure(0.5, "s", "auth", "the key was refused (401)")
    text = printed(score_clip("red green", {}, failure, outcome="failed").summary)
    assert "1 of 1 streams failed: the key was refused (401)" in text
    assert "On time 0.0%" in words(text)


def test_an_untimed_clip_is_named_with_the_reason():
    reference = spoken("red green", "odd", words=None, timing_note="the text does not fit")
    text = printed(score_clip(reference, {2.5: final("red green")}).summary)
    assert "odd: the text does not fit" in text
    assert "On time n/a" in words(text)


def test_an_invalid_run_says_so():
    text = printed(score_clip("red", {}, records.Invalidated(1, "records were lost")).summary)
    assert "Invalid: records were lost" in text
    assert "Valid run" not in text


def test_whole_clips_are_given_with_their_latency_and_real_time_factor(tmp_path):
    (tmp_path / "said.jsonl").write_text('{"id": "a", "text": "red", "duration_s": 4}', "utf-8")
    (tmp_path / "mine.jsonl").write_text('{"id": "a", "text": "red", "latency_ms": 800}', "utf-8")
    text = printed(captionbench.score(tmp_path / "said.jsonl", tmp_path / "mine.jsonl").summary)
    assert "Per clip 800 ms median" in words(text)
    assert "real-time factor 0.2;" in words(text)


def test_stress_is_set_against_clean_with_its_caveat(tmp_path):
    def slower_in_noise(reference, condition):
        return after(1 if condition == "clean" else 2.5)(reference, condition)

    conditions, note = ("clean", "noise:street,snr=5"), "The noise of it is synthetic."
    run = stored_run(tmp_path / "run", clips(10), {"a": slower_in_noise}, conditions, notes=(note,))
    result = captionbench.score(run, require="on_time.2 >= 90%")
    text = words(printed(result.summary, result.checks))
    assert "noise:street,snr=5 -100.0 pt worse +1.50 s worse +0.0 pt (-100.0 to -100.0)" in text
    assert "no claim about any group of speakers" in text
    assert note in text
    assert "FAIL on_time.2 >= 90%: 0.0% (a, noise:street,snr=5, human speech)" in text


def test_a_difference_in_delay_says_how_few_words_it_rests_on(tmp_path):
    def deaf_in_noise(reference, condition):
        lost = [] if condition == "clean" else ["amber", "birch", "cedar"]
        return after(1, lost)(reference, condition)

    run = stored_run(tmp_path / "run", clips(1), {"a": deaf_in_noise}, ("clean", "noisy"))
    text = words(printed(captionbench.score(run).summary))
    assert "noisy -75.0 pt +0 ms +75.0 pt 1 (seems worse) (seems worse) Words:" in text


def test_a_narrow_terminal_loses_lesser_figures_before_it_breaks_a_name(tmp_path):
    noisy = "noise:street,snr=5+codec:opus"
    endpoints = {"candidate": after(1), "baseline": after(1.5)}
    run = stored_run(tmp_path / "run", clips(1), endpoints, ("clean", noisy))
    table = printed(captionbench.score(run).summary).split("the best first")[1].split("Clean")[0]
    assert f"candidate {noisy} 100.0% 1.00 s" in words(table)
    assert "Flicker" not in table


def test_of_many_endpoints_the_best_and_the_two_worst_are_given_in_full(tmp_path):
    endpoints = {f"e{delay_s}": after(delay_s) for delay_s in (3, 5, 1, 4, 2)}
    text = printed(captionbench.score(stored_run(tmp_path / "run", clips(2), endpoints)).summary)
    assert "the best and the two worst of 5" in text
    assert re.findall(r"^(e\d).*\n +On time", text, re.MULTILINE) == ["e1", "e4", "e5"]


def test_words_that_a_burst_pushed_off_the_screen_are_said_to_be_gone_at_once():
    text = " ".join(f"word{letter}" for letter in "abcdefghijklmnopqrst")
    assert "were gone at once" in words(printed(score_clip(text, {20.5: final(text)}).summary))

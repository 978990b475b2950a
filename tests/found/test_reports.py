"""What a stored run with no transcript says, wherever it is printed."""

import csv

import pytest
from msgspec.structs import replace

import captionbench
from captionbench.api.stored.report import write_reports
from captionbench.harness.errors import InputError
from captionbench.harness.findings import FoundWord
from captionbench.harness.reference import Reference
from captionbench.harness.run import records
from captionbench.harness.scoring.fold import Fold
from captionbench.sinks.audit.statement import statement
from captionbench.sinks.comparison.leaderboard import write_leaderboard
from captionbench.sinks.html import replay
from captionbench.sinks.wording import remarks
from tests.support.channels import between, channel_log, score_channel, watch_info
from tests.support.logs import final, run_info, stream_log, worker_log, write_run
from tests.support.stored_runs import after, clips, stored_run


def watched(path, seconds=90, **behaviour):
    info = replace(watch_info(), id=path.name, started="2026-01-01T00:00:00+00:00")
    return write_run(path, [], channel_log(seconds, **behaviour), info)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return watched(tmp_path_factory.mktemp("found") / "run", lost=between(20, 29))


@pytest.mark.parametrize(
    ("requirement", "passed", "finding"),
    [
        ("settled.mean < 5s", True, "4.00 s; of the 100.0% of shown words that were found"),
        ("uncaptioned_speech.share < 5%", False, "10.0%"),
        ("misfit.by_kind.frozen == 0", True, "0.00 s"),
        ("disagreement.words >= 0", False, "not measured, since no second recogniser"),
        *(
            (each, False, "not measured, since there was no transcript")
            for each in ("wer < 5%", "on_time.2 > 0", "accuracy.deletions < 1", "stalls.count < 1")
        ),
    ],
)
def test_a_gate_passes_only_on_what_was_measured(run, requirement, passed, finding):
    (check,) = captionbench.score(run, require=requirement).checks
    assert (check.passed, check.subject) == (passed, "news, no transcript")
    assert check.finding.startswith(finding)


def test_a_delay_that_may_be_laps_out_says_so_in_the_warnings_and_beside_a_gate(tmp_path):
    log = (
        replace(each, in_a_loop=True) if isinstance(each, records.Examined) else each
        for each in channel_log(30)
    )
    run = write_run(tmp_path / "run", [], log, watch_info())
    result = captionbench.score(run, require="settled.mean < 5s")
    assert result.checks[0].finding.endswith("the delay may be out by whole laps")
    (warning,) = remarks.warnings(result.summary)
    assert warning.endswith("may be out by whole laps, and a gap may be in another lap")


def test_a_run_with_a_transcript_passes_no_gate_on_gaps(tmp_path):
    told = stored_run(tmp_path / "told", clips(1), {"a": after(1)})
    (check,) = captionbench.score(told, require="uncaptioned_speech.count == 0").checks
    assert not check.passed and "--no-transcript" in check.finding


def test_the_reports_are_labelled_list_the_gap_and_name_no_error_rate(run):
    write_reports(run)
    markdown = (run / "report.md").read_text(encoding="utf-8")
    assert "## Results (no transcript)" in markdown and "| 0:20 | 0:29 | 9.0 s |" in markdown
    assert "WER" not in markdown and "On time" not in markdown
    page = (run / "report.html").read_text(encoding="utf-8")
    assert "news had a median delay of 4.00 s, and no captions for 10.0% of its speech" in page
    with (run / "clips.csv").open(encoding="utf-8-sig") as file:
        cells = {(r["reference"], r["wer"], r["on_time_5s"]) for r in csv.DictReader(file)}
    assert cells == {("(no transcript)", "", "")}


def test_a_long_watch_replays_its_worst_moments_and_forgets_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(replay, "MOST_EXCERPTS", 1)
    write_reports(run := watched(tmp_path / "run", 180, lost=between(35, 45)))
    page = (run / "report.html").read_text(encoding="utf-8")
    assert "the worst 1 of 6 excerpts" in page and "news at 0:30</option>" in page


def test_a_delay_that_rests_on_few_words_is_flagged():
    summary = score_channel(channel_log(60, unfound=lambda at: at % 5 > 0)).summary
    assert [each for each in remarks.warnings(summary) if "only 9.8% of the shown words" in each]


def test_no_gap_and_no_misfit_are_flagged_where_no_word_was_found():
    summary = score_channel(channel_log(60, unfound=lambda at: True)).summary
    assert [each for each in remarks.warnings(summary) if "gaps and misfits may have been" in each]


def test_an_export_states_no_count_that_needs_a_transcript(run):
    (row,) = statement(watch_info(), captionbench.score(run).summary, ())["results"]
    assert (row["basis"], row["uncaptioned_speech"]["count"]) == ("no transcript", 1)
    assert not row.keys() & {"accuracy", "on_time", "stalls", "critical"}


def test_runs_with_and_without_a_transcript_are_neither_compared_nor_merged(run, tmp_path):
    told = stored_run(tmp_path / "told", clips(1), {"news": after(1)})
    with pytest.raises(InputError, match="run had no transcript and others had one"):
        captionbench.compare(told, run)
    with pytest.raises(InputError, match="cannot be merged"):
        captionbench.score(told, run)


def test_two_watches_stand_side_by_side_with_no_rank_and_can_be_gated(run, tmp_path):
    later = watched(tmp_path / "later", delay=lambda at: 6)
    comparison = captionbench.compare(run, later, require="settled.p50 <= baseline + 1s")
    assert [rank for rank, _ in comparison.ranking()] == [None, None]
    assert [(check.value, check.passed) for check in comparison.checks] == [(2000, False)]
    write_leaderboard(comparison, tmp_path)
    assert "not ranked (no transcript)" in (tmp_path / "leaderboard.md").read_text(encoding="utf-8")


def test_each_endpoint_of_a_run_is_replayed_with_its_own_words(tmp_path):
    log, labels = [], ("e", "f")
    for label, text in zip(labels, ("rain", "reign"), strict=True):
        opened, *rest = stream_log({0.0: "a"}, {2.0: final(text)}, stream=label, end=4)
        found = records.Examined(4, label, 0, 3, (FoundWord(text, 0, 1, 2),))
        log.append([replace(opened, endpoint=label), *rest, found])
    endpoints = tuple(replace(run_info().endpoints[0], label=label) for label in labels)
    info = replace(run_info(), endpoints=endpoints, no_transcript=True)
    clip = Reference("a", "", duration_s=3, has_text=False)
    write_reports(run := write_run(tmp_path / "run", [clip], worker_log(*log), info))
    page = (run / "report.html").read_text(encoding="utf-8")
    assert '"words":[["rain"' in page and '"words":[["reign"' in page
    assert "2 endpoints, measured with no transcript" in page
    assert "reign" in (run / "subtitles/f/clean/srt/a.srt").read_text(encoding="utf-8")


def test_captions_in_a_returned_stream_are_left_to_watch():
    endpoint = replace(run_info().endpoints[0], returns_media=True)
    with pytest.raises(InputError, match="captionbench watch"):
        Fold(replace(run_info(), endpoints=(endpoint,), no_transcript=True), {})

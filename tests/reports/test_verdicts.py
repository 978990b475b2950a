"""No verdict goes further than the evidence."""

from xml.etree import ElementTree

import pytest

import captionbench
from captionbench.api.stored.report import rebuild_reports
from captionbench.harness.run import records
from captionbench.harness.scoring.differences import paired
from tests.reports.test_summary_text import printed, words
from tests.support.logs import final, partial, spoken
from tests.support.stored_runs import after, clips, stored_run

INVALID = [records.Invalidated(1, "records were lost")]


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(paired, "RESAMPLES", 100)


def ranks(summary):
    return {each["endpoint"]: each["rank"] for each in summary["ranking"]}


def final_after(delay_s):
    """Shows each word a second late, and makes it final later."""

    def captions(reference, _condition):
        numbered = list(enumerate(reference.words))
        shown = {word.end + 1: partial(word.text, at) for at, word in numbered}
        return shown | {word.end + delay_s: final(word.text, at) for at, word in numbered}

    return captions


def test_later_finals_are_shown_judged_worse_and_ranked_lower(tmp_path):
    runs = [stored_run(tmp_path / str(s), clips(10), {"e": final_after(s)}) for s in (6.6, 2.1)]
    assert "Final 6.60 s median" in words(printed(captionbench.score(runs[0]).summary))
    comparison = captionbench.compare(*runs)
    assert comparison.contrasts[0].verdict("latency_ms.final.p50") == "better"
    assert [(rank, each.name) for rank, each in comparison.ranking()] == [(1, "2.1"), (2, "6.6")]


def test_endpoints_that_do_not_clearly_differ_share_a_rank(tmp_path):
    def one_slip(reference, condition):
        return after(1, ["amber"] * (reference.id == "c0"))(reference, condition)

    endpoints = {"slow": after(3), "slip": one_slip, "same": after(1.005), "good": after(1)}
    run = stored_run(tmp_path / "run", clips(10), endpoints)
    assert ranks(captionbench.score(run).summary) == {"good": 1, "same": 1, "slip": 1, "slow": 4}
    assert [rank for rank, _ in captionbench.compare(run).ranking()] == [1, 1, 1, 4]
    rebuild_reports(run)
    assert "good, same and slip share first place" in (run / "report.html").read_text("utf-8")


def test_a_right_amount_in_words_ranks_above_a_wrong_one_in_digits(tmp_path):
    references = [spoken("47 dollars and 83 cents", f"c{n}", words=None) for n in range(10)]
    shown = {
        "digits": "74 dollars and 38 cents",
        "words": "forty seven dollars and eighty three cents",
    }
    endpoints = {name: lambda *_, text=text: {6: final(text)} for name, text in shown.items()}
    summary = captionbench.score(stored_run(tmp_path / "run", references, endpoints)).summary
    digits, in_words = (row["accuracy"]["wer"] for row in summary["results"])
    assert digits < in_words and ranks(summary) == {"words": 1, "digits": 2}


def test_an_invalid_run_judges_its_accuracy_and_nothing_that_rests_on_timing(tmp_path):
    endpoints = {"slow": after(3), "quick": after(1)}
    run = stored_run(tmp_path / "run", clips(10), endpoints, ("clean", "noisy"), also=INVALID)
    timing = ["on_time.2 >= 90%", "settled.p95 < 2s", "stalls.count == 0"]
    result = captionbench.score(run, require=[*timing, "wer < 8%"], junit=tmp_path / "junit.xml")
    outcomes = {(check.requirement, check.outcome) for check in result.checks}
    assert outcomes == {*((each, "NOT JUDGED") for each in timing), ("wer < 8%", "PASS")}
    assert (result.exit_status, result.summary["ranking"]) == (3, [])
    suites = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert (suites.get("failures"), suites.get("skipped"), suites.get("errors")) == ("0", "12", "1")
    text = words(printed(result.summary, result.checks))
    assert "On time 0.0% not judged" in text and "slow noisy not judged not judged +0.0 pt" in text
    assert not any(verdict in text for verdict in ("FAIL", "the best first", "Drift"))
    rebuild_reports(run, require=timing)
    assert "3 of 3 requirements not judged" in (run / "report.html").read_text("utf-8")


def test_a_comparison_with_an_invalid_baseline_judges_only_accuracy(tmp_path):
    old = stored_run(tmp_path / "old", clips(10), {"e": after(3, ["amber", "fern"])}, also=INVALID)
    new = stored_run(tmp_path / "new", clips(10), {"e": after(1)})
    found = captionbench.compare(old, new, require=["settled.p50 <= baseline", "wer <= baseline"])
    assert [check.outcome for check in found.checks] == ["NOT JUDGED", "PASS"]
    verdicts = map(found.contrasts[0].verdict, ["on_time.2", "accuracy.wer"])
    assert list(verdicts) == ["not judged", "better"]


def test_a_gate_on_a_difference_says_when_its_bound_lies_inside_the_interval(tmp_path):
    old = stored_run(tmp_path / "old", clips(10), {"e": after(1)})
    new = stored_run(tmp_path / "new", clips(10), {"e": after(1, ["fern"])})
    near, far = captionbench.compare(
        old, new, require=[f"wer <= baseline + {n}%" for n in (11, 50)]
    ).checks
    assert near.passed and "inside its 95% interval" in near.finding
    assert far.passed and "interval" not in far.finding

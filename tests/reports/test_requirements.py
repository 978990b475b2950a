import copy
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from captionbench.harness.errors import InputError
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.requirements import check_requirements, parse_requirements
from captionbench.harness.scoring.run_counts import empty_row
from captionbench.sinks.files.junit import write_junit

NOISY = "noise:street,snr=5+codec:opus,kbps=12"
ROW = {
    "endpoint": "a",
    "condition": "clean",
    "speech": "human",
    "subset": None,
    "streams": {"count": 4, "failed": 0},
    "accuracy": {"wer": 7 / 100, "deletions": 3},
    "on_time": {"0.5": 0.2, "2": 0.9},
    "latency_ms": {"settled": {"count": 9, "p50": 800, "p95": 1999}, "final": {"p95": None}},
    "drift": {"latency_ms_per_min": -3.0},
    "critical": {"total": 4, "strict": 1, "canonical": 3},
    "custom": {},
}


def parse(text, **options):
    return parse_requirements([text], ROW, ["clean", NOISY], **options)[0]


def summary_of(rows):
    """Each row is filled up with the keys that it lacks."""
    empty = empty_row(ScoringSettings())
    whole = [empty | row | {"accuracy": empty["accuracy"] | row["accuracy"]} for row in rows]
    for row in whole:
        row["accuracy"]["wer_without_passages"] = row["accuracy"]["wer"]
    return {"results": whole, "valid": True, "complete": True}


def outcomes(text, *rows):
    checks = check_requirements([parse(text)], summary_of(list(rows or [ROW])))
    return [check.passed for check in checks]


def changed(**values):
    return copy.deepcopy(ROW) | values


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("on_time.2 >= 90%", True),
        ("on_time.2 > 90%", False),
        ("on_time.2>=0.9", True),
        ("on_time.0.5 ≥ 21 %", False),
        ("wer <= 7%", True),
        ("WER < 7%", False),
        ("accuracy.wer == 7%", True),
        ("settled.p95 < 2s", True),
        ("settled.p95 < 1.999 s", False),
        ("latency_ms.settled.p50 <= 800ms", True),
        ("settled.p50 < 800", False),
        ("settled.count >= 9", True),
        ("critical.strict >= 50%", False),
        ("critical.canonical >= 75%", True),
        ("drift.latency_ms_per_min > -5ms/min", True),
        ("streams.failed = 0", True),
    ],
)
def test_a_requirement_is_judged_in_the_figures_own_unit(text, holds):
    assert outcomes(text) == [holds]


@pytest.mark.parametrize("text", ["final.p95 < 100s", "final.p95 > 0", "custom.absent >= 0"])
def test_a_figure_that_was_not_measured_never_passes(text):
    assert outcomes(text) == [False]


def test_no_critical_values_is_not_all_of_them_right():
    row = changed(critical={"total": 0, "strict": 0, "canonical": 0})
    assert outcomes("critical.strict >= 0%", row) == [False]


def test_it_must_hold_in_every_overall_row_and_in_no_subset():
    noisy = changed(condition=NOISY, accuracy={"wer": 0.3})
    subset = changed(subset="hard", accuracy={"wer": 0.9})
    assert outcomes("wer < 8%", ROW, noisy, subset) == [True, False]
    assert outcomes("clean: wer < 8%", ROW, noisy, subset) == [True]
    assert outcomes(f"{NOISY}: wer < 8%", ROW, noisy, subset) == [False]


def test_a_near_miss_is_not_rounded_to_the_bound():
    summary = summary_of([changed(on_time={"2": 0.8996})])
    (check,) = check_requirements([parse("on_time.2 >= 90%")], summary)
    assert (check.passed, check.finding) == (False, "90.0%, exactly 0.8996")


def test_a_condition_without_results_fails():
    assert outcomes(f"{NOISY}: wer < 8%", ROW) == [False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ontime.2 >= 90%", "did you mean on_time.2"),
        ("on_time.4 >= 90%", "unknown figure"),
        ("deletions < 4", "did you mean accuracy.deletions"),
        ("settled < 2s", "settled.p50, settled.p95"),
        ("clen: wer < 8%", 'did you mean "clean"'),
        ("wer < 8", "write 8%"),
        ("wer < 2s", 'not in "s"'),
        ("settled.p95 < 20%", 'not in "%"'),
        ("wer < 7,5%", "not a number"),
        ("wer < nan", "not a number"),
        ("wer", "one comparison"),
        ("1% < wer < 8%", "one comparison"),
        ("endpoint == 1", "unknown figure"),
        ("wer <= baseline", "only `compare`"),
        ("wer < " + "1" * 2000, "longer than"),
    ],
)
def test_a_bad_requirement_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)


@pytest.mark.parametrize(
    ("text", "margin"),
    [("wer <= baseline", 0), ("wer <= baseline + 1%", 0.01), ("settled.p95<baseline-.1s", -100)],
)
def test_a_bound_may_be_a_margin_on_the_baseline(text, margin):
    requirement = parse(text, baseline=True)
    assert (requirement.relative, requirement.bound) == (True, margin)


def test_a_margin_of_one_is_not_taken_for_a_hundred_points():
    assert parse("on_time.2 >= 1").bound == 1
    with pytest.raises(InputError, match="write 1%"):
        parse("on_time.2 >= baseline - 1", baseline=True)


@given(st.integers(0, 1000), st.integers(0, 1000))
def test_percentages_compare_as_the_counts_behind_them_do(errors, permille):
    row = changed(accuracy={"wer": errors / 1000})
    assert outcomes(f"wer <= {permille / 10}%", row) == [errors <= permille]
    assert outcomes(f"wer >= {permille / 10}%", row) == [errors >= permille]


@given(st.text("abc:,=+.5<", min_size=1))
def test_any_condition_name_can_prefix_a_requirement(name):
    (requirement,) = parse_requirements([f"{name}: wer<=1%"], ROW, ["clean", name])
    assert (requirement.condition, requirement.path) == (name, "accuracy.wer")


PIECES = ["wer", "settled", ".p95", "clean", ":", "<", ">", "=", "baseline", "+", "-", "9", "%"]


@given(st.text() | st.lists(st.sampled_from([*PIECES, ".", "s", " ", "\n"])).map("".join))
def test_any_text_parses_or_is_refused_in_one_line(text):
    try:
        assert parse(text, baseline=True).path.startswith(("accuracy.", "latency_ms."))
    except InputError as error:
        assert "\n" not in str(error)


def test_junit_has_a_case_per_check_and_keeps_labels_as_text(tmp_path):
    rows = [changed(endpoint='<a> & "b"\x1b'), changed(accuracy={"wer": 0.25})]
    checks = check_requirements([parse("wer < 8%")], summary_of(rows))
    write_junit(tmp_path / "new" / "junit.xml", checks)
    suite = ElementTree.parse(tmp_path / "new" / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "0"]
    assert suite[1].get("classname").startswith('<a> & "b"')
    assert suite[2].find("failure").get("message") == "wer < 8% does not hold: 25.0%"


def test_junit_of_an_invalid_run_is_not_green(tmp_path):
    write_junit(tmp_path / "junit.xml", [], ["frames were late"])
    assert ElementTree.parse(tmp_path / "junit.xml").find(".//error") is not None

"""A stall of the machine excuses a failure, and nothing else does."""

import json

import pytest

from tests.support.disturbance import TRIES, spoilt_by_a_stall


def failing(late_ms):
    """A test that fails once for each lateness, which its run records, and then passes."""

    @spoilt_by_a_stall(over_s=3600)
    def test(tmp_path):
        if late_ms:
            harness = {"send_lateness_ms": {"max": late_ms.pop()}, "frozen_s": 0}
            (tmp_path / "summary.json").write_text(json.dumps({"harness": harness}))
            raise AssertionError("a wrong figure")
        return "passed"

    return test


def test_a_failure_on_an_undisturbed_run_stands_even_after_a_disturbed_one(tmp_path):
    with pytest.raises(AssertionError, match="a wrong figure"):
        failing([1, 4e6])(tmp_path)


def test_a_disturbed_run_is_tried_again(tmp_path):
    assert failing([4e6] * (TRIES - 1))(tmp_path) == "passed"


def test_the_tries_end_in_a_skip_that_says_why(tmp_path):
    with pytest.raises(pytest.skip.Exception, match=r"4000.00 s: .*a wrong figure"):
        failing([4e6] * TRIES)(tmp_path)

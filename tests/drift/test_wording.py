"""What is said of a drift, in the summary and by a gate."""

import pytest

from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.requirements import check_rows, parse_requirements
from captionbench.harness.scoring.run_counts import empty_row
from captionbench.sinks.wording.drift import drift_readings

PATH = "drift.latency_ms_per_min"


def row_with(**slopes):
    row = empty_row(ScoringSettings())
    for kind, slope in slopes.items():
        for end, value in zip(("", "_low", "_high"), slope, strict=False):
            row["drift"][f"{kind}{end}_ms_per_min"] = value
    return row


@pytest.mark.parametrize(
    ("slope", "value", "meaning"),
    [
        ((60, 40, 80), "+60 ms/min", "falling behind (95% interval +40 to +80)"),
        ((-900, -1500, -300), "-900 ms/min", "catching up (95% interval -1,500 to -300)"),
        ((1, 0.8, 1.2), "+1.0 ms/min", "about steady (95% interval +0.8 to +1.2)"),
        ((8, -12, 28), "+8 ms/min", "no clear trend (95% interval -12 to +28)"),
        ((296, -900, 1492), "n/a", "too short to tell (-900 to +1,492 ms/min)"),
        ((), "n/a", "too short to tell: needs 10 captions over 20 s"),
    ],
)
def test_the_summary_claims_what_the_interval_supports(slope, value, meaning):
    (reading,) = drift_readings(row_with(latency=slope))
    assert (reading.value, reading.meaning) == (value, meaning)


@pytest.mark.parametrize(
    ("slope", "detail"),
    [
        ((-45, -46, -44), "its timestamps drift -45 ms/min"),
        ((2, -4, 8), "its timestamps show no clear drift"),
        ((-45, -400, 310), "its timestamps: too short to tell"),
    ],
)
def test_so_it_does_of_timestamps(slope, detail):
    (reading,) = drift_readings(row_with(latency=(0, 0, 0), timestamp=slope))
    assert reading.detail == detail


def test_a_soaks_trend_is_told_as_the_whole_change():
    row = row_with(soak=(1, 0.9, 1.1))
    row["drift"]["soak_span_s"] = 86_400
    _, reading = drift_readings(row)
    assert reading[:2] == ("Soak trend", "+1.0 ms/min")
    assert reading.meaning.startswith("delay rose by 1.44 s")


@pytest.mark.parametrize(
    ("slope", "passed", "finding"),
    [
        ((10, -10, 30), True, "10 ms/min"),
        ((90, 70, 110), False, "90 ms/min"),
        ((10, -80, 100), True, "10 ms/min; too short to tell, as the bound lies inside the 95% "
            "interval (-80.0 to +100.0)"),
        ((60, 40, 80), False, "60 ms/min; too short to tell, as the bound lies inside the 95% "
            "interval (+40.0 to +80.0)"),
        ((), False, "not measured; too short to tell, as drift needs 10 captions over 20 s"),
    ],
)  # fmt: skip
def test_a_gate_says_when_its_bound_is_inside_the_interval(slope, passed, finding):
    row = row_with(latency=slope)
    (requirement,) = parse_requirements([f"{PATH} < 50"], row, ["clean"])
    (check,) = check_rows(requirement, [row])
    assert (check.passed, check.finding) == (passed, finding)

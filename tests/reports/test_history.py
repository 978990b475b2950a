import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from captionbench.api.running.scenario import read_scenario
from captionbench.api.service.archive import Day, Ledger
from captionbench.api.stored.report import rebuild_reports
from captionbench.api.stored.score import score
from captionbench.harness.errors import InputError
from captionbench.harness.run import records
from captionbench.harness.run.folder import RunFolder, to_json
from captionbench.harness.run.info import DatasetInfo, EndpointInfo, ScoringSettings
from captionbench.harness.scoring.differences import paired
from captionbench.harness.scoring.differences.steps import RunFigure, steps
from tests.support.stored_runs import after, clips, nightly_run, stored_run

DELAY = "latency_ms.settled.p50"
RELEASED = Path(__file__).parents[1] / "compatibility" / "format_1" / "run"


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(paired, "RESAMPLES", 60)


def history(folder):
    return json.loads(rebuild_reports(folder)[-1].read_text())


def changes(found):
    courses = (each for series in found["series"] for each in series["figures"])
    return {c["figure"]: [step["run"] for step in c["changes"]] for c in courses if c["changes"]}


def places(values, variance=100):
    return [step.at for step in steps([RunFigure(each, None, variance) for each in values], 0.01)]


def test_tags_come_from_flags_and_a_file_and_are_no_labels(tmp_path):
    (tmp_path / "s.toml").write_text('[tag]\nbranch = "main"\nbuild = 1\n')
    scenario, _ = read_scenario(tmp_path / "s.toml", {"tag": ["build = a=7"]})
    assert (scenario.tag, scenario.label) == ({"branch": "main", "build": "a=7"}, {})
    with pytest.raises(InputError, match="NAME=VALUE"):
        read_scenario(None, {"tag": ["build="]})


def test_a_step_a_staircase_and_one_bad_night_are_each_placed():
    assert places([1000, 1010, 990, 1005, 995, 1500]) == [5]
    assert places([1000, 1010, 990, 1500, 1510, 1490, 2000, 2010, 1990]) == [3, 6]
    assert places([1000, 1010, 990, 2000, 1005, 995, 1000]) == [3, 4]


def test_a_step_of_one_frame_is_no_change_however_steady():
    assert places([1000] * 3 + [1020] * 3) == []


@pytest.mark.parametrize("runs", [3, 6, 12])
def test_nights_that_differ_only_by_chance_seldom_show_a_change(runs):
    nights = np.random.default_rng(1).normal(1000, 60, (200, runs))
    assert sum(bool(places(each)) for each in nights) <= 5  # 2 are expected, at a risk of 1%


def test_six_noisy_nights_show_no_change_though_any_two_clearly_differ(tmp_path):
    wrong = ["amber"], [], ["kelp"], ["fern", "iris"], ["moss"], ["birch"]
    for day, delay_s in enumerate((1.0, 0.92, 1.05, 1.12, 1.04, 1.15), 1):
        nightly_run(tmp_path, day, after(delay_s, wrong[day - 1]))
    assert changes(history(tmp_path)) == {}
    assert "No clear change in 6 runs" in (tmp_path / "history.md").read_text()


def test_a_change_is_put_at_its_run_in_order_of_time_and_not_of_name(tmp_path):
    for day, delay_s in zip(range(7, 13), (1.0, 1.02, 0.99, 1.5, 1.52, 1.49), strict=True):
        nightly_run(tmp_path, day, after(delay_s))
    assert changes(history(tmp_path))[DELAY] == ["night-10"]
    assert "got worse with build=110" in (tmp_path / "history.md").read_text()


def test_a_steady_change_in_one_clip_is_not_told_from_the_choice_of_clips(tmp_path):
    for day in range(1, 7):
        nightly_run(tmp_path, day, after(1, ["moss"] * (day > 3)))
    assert changes(history(tmp_path)) == {}


def test_unlike_runs_have_lines_of_their_own_and_unsound_ones_none(tmp_path):
    unlike = (
        {},
        {"datasets": (DatasetInfo("other", "cd" * 32, 2),)},
        {"scoring": ScoringSettings(normaliser="spoken")},
        {"options": {"streams": 4}},
        {"also": [records.Tick(1.5, "w", {400: 5_000})]},
        {"started": ""},
        {},
    )
    for day, info in enumerate(unlike, 1):
        nightly_run(tmp_path, day, after(1), clips(2), **info)
    (tmp_path / "night-7" / "run.json").write_text("{")
    found = history(tmp_path)
    lines = [[point["run"] for point in each["figures"][0]["points"]] for each in found["series"]]
    assert sorted(lines) == [["night-1"], ["night-2"], ["night-3"], ["night-4"]]
    why = {run["run"]: run["left_out"] for run in found["runs"] if run["left_out"]}
    assert why.keys() == {"night-5", "night-6", "night-7"}
    assert why["night-5"].startswith("invalid: ")


@pytest.mark.parametrize(
    ("aspect", "unlike"),
    [
        ("timeline", {"endpoints": (EndpointInfo("asr", "t", frame_ms=20, returns_media=True),)}),
        ("mode", {"no_transcript": True}),
        ("frame length", {"endpoints": (EndpointInfo("asr", "t", frame_ms=100),)}),
        ("word times", {"references": [replace(c, word_times="pocketsphinx") for c in clips(2)]}),
    ],
)
def test_runs_that_are_timed_in_another_way_are_kept_apart(tmp_path, aspect, unlike):
    nightly_run(tmp_path, 1, after(1), clips(2))
    nightly_run(tmp_path, 2, after(1), **{"references": clips(2)} | unlike)
    one, other = history(tmp_path)["series"]
    assert one["shared"][aspect] != other["shared"][aspect]


def test_endpoints_that_keep_their_own_frame_lengths_share_their_charts(tmp_path):
    endpoints = EndpointInfo("a", "t", frame_ms=20), EndpointInfo("b", "t", frame_ms=100)
    for day in (1, 2):
        info = {"endpoints": endpoints, "started": f"2026-03-0{day}"}
        stored_run(tmp_path / str(day), clips(2), {"a": after(1), "b": after(1)}, **info)
    [series] = history(tmp_path)["series"]
    assert {each["endpoint"] for each in series["figures"]} == {"a", "b"}


def test_a_released_run_is_scored_afresh_and_without_its_log_keeps_its_own_scorer(tmp_path):
    for name in ("a", "copy", "logless"):
        shutil.copytree(RELEASED, tmp_path / name)
    shutil.rmtree(tmp_path / "logless" / "log")
    info = json.loads((RELEASED / "run.json").read_text())
    (tmp_path / "logless" / "run.json").write_text(json.dumps(info | {"id": "other"}))
    found = history(tmp_path)
    assert {each["shared"]["scorer"] for each in found["series"]} == {"version 1", "version 2"}
    assert [(run["tags"], run["left_out"]) for run in found["runs"]] == [
        ({}, None),
        ({}, "a copy of a"),
        ({}, None),
    ]


def test_days_whose_logs_were_dropped_share_a_line_with_the_rest(tmp_path):
    service = {"soak": True, "options": {"service": True}, "scoring": ScoringSettings(window_s=8)}
    for day, delay_s in enumerate((1, 1, 1, 1.6, 1.6, 1.6, 9), 1):
        folder = RunFolder(nightly_run(tmp_path, day, after(delay_s), **service))
        if day < 7:
            folder.summary_file.write_bytes(to_json(score(folder.path).summary))
        if day < 5:
            Day(folder, Ledger(folder.path.name)).drop_log()
    found = history(tmp_path)
    assert changes(found)[DELAY] == ["night-4"]
    assert all(point["low"] is not None for point in found["series"][0]["figures"][0]["points"])
    assert found["runs"][-1]["left_out"] == "the service has not closed it yet"


def test_a_chart_says_why_its_runs_have_no_interval(tmp_path):
    for count in (2, 10):
        for day in (1, 2):
            nightly_run(tmp_path / str(count), day, after(1), clips(count))
        page = rebuild_reports(tmp_path / str(count))[0].read_text()
        assert ("too few clips or windows for an interval" in page) == (count < 10)

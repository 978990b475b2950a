"""Files that users keep. Those under format_1/ are never edited: every version must read them.

The run is a real soak of the demo suite against `serve planted`, with flicker, wrong and dropped
words, a stall and a reconnect, clean and under stress. Its log was rotated early, to have a
compressed part, and its metrics.prom is left out. The dataset's audio is from the commands suite.

A correction that changes the run's figures raises `SCORER`, is stated in docs/upgrading.md, and
adds what `score format_1/run --json` then prints as format_1/scorer-N.json.
"""

import json
import shutil
from pathlib import Path

import pytest

import captionbench
from captionbench.api.running.clips import load_datasets
from captionbench.api.running.endpoints import plan_endpoints
from captionbench.api.running.job import Job
from captionbench.api.running.settings import playback_of, scoring_of
from captionbench.harness.errors import InputError
from captionbench.harness.run.info import FORMAT
from captionbench.harness.scoring.requirements import parse_requirements
from captionbench.harness.scoring.run_counts import SCORER, empty_row
from captionbench.scenarios.stress import conditions
from tests.support.command import captionbench as command

STORED = Path(__file__).with_name("format_1")
RUN = STORED / "run"
WORDING = {"message", "note", "notes", "invalid_reasons", "incomplete_reasons"}


def changes(stored, found, path="summary"):
    """Where a stored figure is gone or differs. New keys and new wording are no change."""
    if isinstance(stored, dict) and isinstance(found, dict):
        for key in sorted(stored.keys() - WORDING):
            yield from changes(stored[key], found.get(key, "<gone>"), f"{path}.{key}")
    elif isinstance(stored, list) and isinstance(found, list) and len(stored) == len(found):
        for at, pair in enumerate(zip(stored, found, strict=True)):
            yield from changes(*pair, f"{path}[{at}]")
    elif found != (pytest.approx(stored, rel=1e-9) if isinstance(stored, float) else stored):
        yield f"{path}: was {stored!r}, is {found!r}"


def expected_summary():
    return json.loads((STORED / f"scorer-{SCORER}.json").read_bytes())


def test_the_stored_run_scores_to_the_same_figures():
    done = command("score", RUN, "--json")
    assert done.returncode == 0
    stored = expected_summary()
    del stored["format"]  # that of the summary, which is the reader's own
    assert list(changes(stored, json.loads(done.stdout))) == []


def test_only_drift_has_been_corrected_in_it_since_the_first_scorer():
    first = json.loads((STORED / "scorer-1.json").read_bytes()) | {"scorer": SCORER}
    assert [each for each in changes(first, expected_summary()) if ".drift." not in each] == []


def test_a_changed_or_lost_figure_is_noticed_and_an_added_one_is_not():
    stored = {"rows": [{"wer": 0.25, "p50": None, "words": 4}]}
    assert list(changes(stored, {"rows": [{"wer": 0.26, "p50": 0, "new": 1}]})) == [
        "summary.rows[0].p50: was None, is 0",
        "summary.rows[0].wer: was 0.25, is 0.26",
        "summary.rows[0].words: was 4, is '<gone>'",
    ]


def test_the_stored_run_has_what_a_reader_could_get_wrong():
    rows = expected_summary()["results"]
    assert {path.suffix for path in (RUN / "log").iterdir()} == {".gz", ".jsonl"}
    assert len({row["condition"] for row in rows}) == 2
    for row in rows:
        assert row["reconnects"] and row["stalls"]["count"] and row["stability"]["erasure"]
        assert row["drift"]["latency_ms_per_min"] and row["critical"]["total"] and row["windows"]


def test_every_scorer_is_stated_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/upgrading.md").read_text(encoding="utf-8")
    assert [n for n in range(1, SCORER + 1) if f"\n| {n} | " not in manual] == []


def test_the_stored_run_still_gives_its_reports(tmp_path):
    assert command("report", RUN, "--out", tmp_path).returncode == 0
    assert "Morgan" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_stored_run_still_matches_its_own_hashes():
    assert command("verify", RUN).returncode == 0


def test_a_newer_format_is_refused_by_name(tmp_path):
    newer = shutil.copytree(RUN, tmp_path / "run")
    (newer / "run.json").write_text(json.dumps({"format": FORMAT + 1}), encoding="utf-8")
    with pytest.raises(InputError, match=f"format {FORMAT + 1} is newer .* upgrade"):
        captionbench.score(newer)


def test_the_stored_scenario_opens_with_its_frozen_dataset():
    job = Job.read(STORED / "scenario.toml", {})
    (dataset,) = datasets = load_datasets(job.scenario)
    playback = playback_of(job.scenario, datasets)
    scoring = scoring_of(job.scenario, datasets, playback)
    names = [each.name for each in conditions(dataset.clips, job.stresses, scoring.seed)]
    (plan,) = plan_endpoints(job.scenario, "en")
    # Stored runs hold the fingerprint and the names, and are merged and compared by them.
    assert dataset.fingerprint == "7af4add56ba0e7df"
    assert " ".join(names) == (
        "clean noise:babble,snr=5 codec:opus,kbps=16 disconnect:at=2s rate:factor=1.5"
    )
    assert (plan.label, plan.name, plan.frame_ms) == ("staging", "deepgram", 100)
    assert (playback.lanes, playback.duration_s, playback.ramp_s) == (6, 90, 2)
    assert (scoring.normaliser, scoring.stall_s, scoring.window_s) == ("spoken", 4, 30)
    assert len(parse_requirements(job.scenario.require, empty_row(scoring), names)) == 4


def test_every_field_of_the_stored_dataset_and_predictions_is_still_read():
    result = captionbench.score(STORED / "dataset", STORED / "predictions.jsonl", group_by="room")
    rows = result.summary["results"]
    stored = {
        "speech": "synthetic",
        "accuracy": {"wer": 0.5},
        "critical": {"total": 1, "canonical": 0, "by_type": {"CODE": {"total": 1}}},
        "terms": {"recall": 0, "unseen_recall": 0, "lenient_recall": 1},
        "keyword": {"accuracy": 1},
        "intent": {"accuracy": 1},
        "sounds": {"recall": 1},
        "speakers": {"clip_attribution": 1},
        "reported": {"latency_ms": {"p50": 640}},
    }
    assert list(changes(stored, rows[0])) == []
    assert [row["subset"] for row in rows] == [None, "orders", "room=hall", "room=ward"]

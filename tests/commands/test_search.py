"""`capacity` and `sweep`: the search on made-up runs, and once each on real ones."""

import json
from dataclasses import dataclass

import pytest
import typer

from captionbench.api.running.job import Job, new_folder_path
from captionbench.api.search.bisection import SearchOutcome
from captionbench.api.search.capacity import find_capacity
from captionbench.api.search.sweep import sweep
from captionbench.api.stored.result import Result
from captionbench.cli.outcome import end_with_curve
from captionbench.harness.errors import InputError
from captionbench.harness.run.curve import read_curve
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.run_counts import empty_row
from tests.support import pages
from tests.support.command import captionbench
from tests.support.planted import serve_planted, timed_dataset


@dataclass(frozen=True)
class MadeUpJob(Job):
    """The endpoint copes with 37 streams and 6 dB, and the harness with 100 × `processes`."""

    def run(self):
        streams = self.scenario.streams
        snrs = {each.name: float(each.name.partition("snr=")[2] or 99) for each in self.stresses}
        rows = [
            empty_row(ScoringSettings())
            | {
                "endpoint": "e",
                "condition": condition,
                "speech": "human",
                "subset": None,
                "streams": {"failed": 0},
                "on_time": {"2": 1.0 if streams <= 37 and snr >= 6 else 0.5},
            }
            for condition, snr in ({"clean": 99} | snrs).items()
        ]
        valid = streams <= 100 * (self.scenario.processes or 1)
        summary = {"valid": valid, "complete": True, "results": rows}
        return Result(summary, new_folder_path(self.scenario.out))


def job(tmp_path, require="on_time.2 >= 90%", **flags):
    return MadeUpJob.read(None, {"out": tmp_path, "require": require, "report": False, **flags})


def test_capacity_doubles_and_then_bisects_to_the_edge(tmp_path):
    finding = find_capacity(job(tmp_path), 1, 1024)
    assert (finding.curve.last_holding, finding.curve.first_failing) == (37, 38)
    assert len(finding.curve.points) == 12 and finding.exit_status == 0


def test_capacity_says_when_the_harness_was_the_limit(tmp_path):
    finding = find_capacity(job(tmp_path, "on_time.2 >= 10%"), 1, 1024)
    assert (finding.curve.last_holding, finding.curve.first_failing) == (100, None)
    assert "the harness was the limit, not the endpoint" in finding.curve.conclusion
    assert finding.exit_status == 3


def test_capacity_stops_before_it_would_pass_the_cap_on_audio(tmp_path):
    finding = find_capacity(job(tmp_path, max_audio_hours=0.1), 1, 1024)
    assert [point.value for point in finding.curve.points] == [1, 2, 4]
    assert "--max-audio-hours" in finding.curve.conclusion


def test_a_sweep_bisects_between_the_values_given(tmp_path):
    curve = sweep(job(tmp_path, stress="noise:white"), "snr=20,10,0", refine=3).curve
    assert [point.value for point in curve.points] == [20, 10, 7.5, 6.25, 5, 0]
    assert (curve.last_holding, curve.first_failing) == (6.25, 5)


@pytest.mark.parametrize(
    ("stress", "vary", "conclusion"),
    [
        ("noise:white", "snr=10,0", "ratio: the requirements hold to 10 dB and fail at 0 dB."),
        ("noise:white", "snr=5,0", "ratio: the requirements already fail at 5 dB."),
        ("delay", "ms=500,1500", "Network delay: the requirements hold all the way to 1,500 ms."),
        ("dropouts", "percent=5,10", "dropout: the requirements hold all the way to 10%."),
    ],
)
def test_a_sweep_concludes_in_the_words_and_unit_of_its_setting(tmp_path, stress, vary, conclusion):
    assert sweep(job(tmp_path, stress=stress), vary, refine=0).curve.conclusion.endswith(conclusion)


@pytest.mark.parametrize("vary", ["snr=5", "snr=0,10,5", "snr=10,loud", "kbps=8,16", "snr=0,999"])
def test_a_sweep_that_cannot_be_played_is_refused(tmp_path, vary):
    with pytest.raises(InputError):
        sweep(job(tmp_path, stress="noise:white"), vary, refine=0)


@pytest.mark.slow
def test_capacity_finds_the_streams_that_a_real_endpoint_accepts(tmp_path):
    data = timed_dataset(tmp_path / "data")
    with serve_planted(data, max_streams=3) as url:
        done = captionbench(
            *("capacity", "--data", data, f"--endpoint=deepgram:{url}", "--duration=3s", "--json"),
            *("--require=on_time.2 >= 90%", "--from=2", "--out", tmp_path / "out"),
        )
    assert (json.loads(done.stdout)["last_holding"], done.returncode) == (3, 0)
    assert (tmp_path / "out/report.html").exists()


@pytest.mark.slow
def test_a_real_sweep_finds_the_delay_at_which_captions_become_late(tmp_path):
    data = timed_dataset(tmp_path / "data")
    with serve_planted(data, delay="300ms") as url:
        done = captionbench(
            *("sweep", "--data", data, f"--endpoint=deepgram:{url}", "--jobs=2", "--json"),
            *("--stress=delay", "--vary=ms=100,1100", "--require=on_time.1 >= 90%", "--refine=1"),
            *("--out", tmp_path / "out"),
        )
    curve = json.loads(done.stdout)
    assert (curve["last_holding"], curve["first_failing"]) == (600, 1100)


def test_the_terminal_names_what_a_sweep_varied_and_its_unit(tmp_path, capsys):
    pages.sweep(tmp_path)
    with pytest.raises(typer.Exit):
        end_with_curve(SearchOutcome(read_curve(tmp_path), tmp_path, True), as_json=False)
    printed = capsys.readouterr().out
    assert "Signal-to-noise" in printed and "(dB)" in printed

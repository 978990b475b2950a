"""Whole runs over real sockets. Timing is left to the virtual clock and the benchmarks."""

import hashlib
import json
import socket

import pytest

import captionbench as api
from tests.support.command import captionbench, rows_by_endpoint
from tests.support.planted import serve_planted, timed_dataset


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return timed_dataset(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def endpoint(data):
    with serve_planted(data, wrong="30%") as url:
        yield f"deepgram:{url}"


@pytest.fixture(scope="module")
def run(tmp_path_factory, data, endpoint):
    folder = tmp_path_factory.mktemp("run")
    done = captionbench(
        *("run", "--data", data, "--endpoint", endpoint, "--jobs=2", "--require=wer < 1%"),
        *("--junit", folder / "junit.xml"),
        cwd=folder,
    )
    [done.folder] = (folder / "runs").iterdir()
    done.summary = json.loads((done.folder / "summary.json").read_bytes())
    return done


def test_a_failed_requirement_exits_1_and_is_in_the_junit_file(run):
    assert run.returncode == (1 if run.summary["valid"] else 3)
    assert "<failure" in (run.folder.parents[1] / "junit.xml").read_text()
    assert "wer < 1%" in run.stdout


def test_the_hours_of_audio_and_the_captions_are_shown_as_plain_lines(run):
    assert "hours of audio" in run.stderr
    assert " s  deepgram: " in run.stderr and "\x1b" not in run.stderr


def test_the_folder_says_what_was_run_and_has_names_that_windows_takes(run):
    info = json.loads((run.folder / "run.json").read_bytes())
    played = (run.folder / "played.jsonl").read_bytes()
    assert info["references_sha256"] == hashlib.sha256(played).hexdigest()
    assert (info["options"]["seed"], info["endpoints"][0]["frame_ms"]) == (42, 20)
    assert {"python", "captionbench"} <= info["versions"].keys() and info["machine"]["cores"]
    assert "127.0.0.1" not in json.dumps(info) + json.dumps(run.summary)
    assert len(list(run.folder.glob("audio/*.opus"))) == 2
    assert not any(":" in path.name for path in [run.folder, *run.folder.rglob("*")])


def test_score_gives_the_same_summary_and_changes_nothing(run):
    def contents():
        return {path: path.read_bytes() for path in run.folder.rglob("*") if path.is_file()}

    before = contents()
    assert api.score(run.folder).summary == run.summary
    assert contents() == before


def test_the_predictions_score_offline_to_the_same_accuracy(run, data):
    [predictions] = run.folder.rglob("predictions.jsonl")
    [offline] = api.score(data, predictions).summary["results"]
    assert offline["accuracy"]["wer"] == run.summary["results"][0]["accuracy"]["wer"] > 0


def test_a_busy_metrics_port_is_refused_and_leaves_no_folder(tmp_path, data, endpoint):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = f"--metrics-port={taken.getsockname()[1]}"
        done = captionbench(
            "run", "--data", data, "--endpoint", endpoint, port, "--out", tmp_path / "r"
        )
    assert done.returncode == 2 and "--metrics-port" in done.stderr
    assert not (tmp_path / "r").exists()


async def test_the_api_takes_a_function_and_works_inside_a_running_loop(tmp_path, data):
    def counts_seconds(audio, sample_rate):
        return f"{len(audio) // sample_rate} seconds"

    result = api.run(data=data, endpoint=counts_seconds, batch=True, out=tmp_path / "run")
    assert list(rows_by_endpoint(result.summary)) == ["counts_seconds"]
    assert [clip["shown"] for clip in result.clips] == ["3 seconds"] * 2


def test_with_no_arguments_the_demo_is_played_to_whisper(tmp_path):
    done = captionbench("run", cwd=tmp_path)
    [summary] = [json.loads(path.read_bytes()) for path in tmp_path.glob("runs/*/summary.json")]
    row = rows_by_endpoint(summary)["whisper"]
    assert (row["speech"], row["streams"]["count"], row["streams"]["failed"]) == ("synthetic", 1, 0)
    assert row["accuracy"]["wer_spoken"] < 0.25
    assert "milligrams" in done.stderr or "mg" in done.stderr


def test_the_cap_shortens_a_soak_and_says_so(tmp_path, data, endpoint):
    arguments = ["--duration=1h", "--continuous", "--max-audio-hours=0.009", "--no-report"]
    done = captionbench("run", "--data", data, "--endpoint", endpoint, *arguments, cwd=tmp_path)
    assert "Shortened to fit --max-audio-hours, with 30 s a stream" in done.stderr
    assert "About 7 s of playing" in done.stderr

"""The real command, with real sockets, processes and signals, and days of some seconds."""

import gzip
import json
import os
import subprocess
import sys
from contextlib import contextmanager

import httpx
import psutil
import pytest

from captionbench.api.dashboards import write_dashboards
from captionbench.dashboards.rules import Budget
from tests.support.command import captionbench, scored, wait_until
from tests.support.planted import serve_planted
from tests.support.ports import free_port
from tests.support.prometheus import Samples, program, promtool
from tests.support.turnstile import turnstile

SHORT_DAYS = (
    "from captionbench.api.service import days; days.DAY_S = 20; days._SHORTEST_SHARE = 0.4;"
    "from captionbench.cli import main; main()"
)


@contextmanager
def service(folder, *arguments):
    command = [sys.executable, "-c", SHORT_DAYS, *arguments, "--service", "--out=runs"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with (
        (folder / "said.txt").open("ab") as said,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=said, stderr=said) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def get(port, route):
    try:
        answer = httpx.get(f"http://127.0.0.1:{port}/{route}", trust_env=False)
    except httpx.TransportError:
        return 0, ""
    return answer.status_code, answer.text


def summaries(folder):
    return sorted(folder.glob("runs/*/summary.json"))


@pytest.mark.slow
def test_a_soak_outlives_a_rotated_key_midnight_its_scorer_and_a_kill(tmp_path):
    port, saved = free_port(), tmp_path / ".env"
    saved.write_text("MY_KEY=first-secret")
    with serve_planted("demo") as url, turnstile(url, "first-secret") as front:
        flags = ["run", "demo", f"--endpoint=deepgram:{front.url}", "--option=key_env=MY_KEY"]
        flags += ["--continuous", f"--metrics-port={port}", "--label=region=eu"]
        with service(tmp_path, *flags) as process:
            wait_until(lambda: get(port, "readyz") == (200, "ok\n"))
            second = captionbench("run", "demo", "--service", "--out", tmp_path / "runs")
            assert (second.returncode, "another service" in second.stderr) == (2, True)

            front.change_key("third-secret")
            wait_until(lambda: get(port, "readyz") == (503, "deepgram: the key is refused\n"))
            assert get(port, "healthz")[0] == 200
            saved.write_text("MY_KEY=second-secret")
            wait_until(lambda: "second-secret" in front.requests[-1])
            saved.write_text("MY_KEY=third-secret")
            wait_until(lambda: get(port, "readyz")[0] == 200)

            days = len(summaries(tmp_path))
            wait_until(lambda: len(summaries(tmp_path)) > days + 1)
            promtool("check", "metrics", stdin=(page := get(port, "metrics")[1]))
            words = Samples(page)("timed_words_total", region="eu")
            oldest = min(psutil.Process(process.pid).children(), key=psutil.Process.create_time)
            oldest.kill()  # the scorer
            oldest.wait(30)
            page = wait_until(lambda: get(port, "metrics")[1])
            assert Samples(page)("timed_words_total") >= words > 0
        with service(tmp_path, *flags) as process:
            wait_until(lambda: get(port, "readyz")[0] == 200)
            process.terminate()
            process.wait(240)

    folders = [path for path in (tmp_path / "runs").iterdir() if path.is_dir()]
    assert {path.parent for path in summaries(tmp_path)} == set(folders)
    assert all((folder / "report.html").exists() for folder in folders)
    assert scored(min(folders)) == json.loads(summaries(tmp_path)[0].read_bytes())
    for file in [tmp_path / "said.txt", *(tmp_path / "runs").rglob("*.*")]:
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        assert b"-secret" not in content, file
        assert b"Traceback" not in content


@pytest.mark.slow
def test_a_watch_of_a_dead_channel_passes_midnight_and_stops_cleanly(tmp_path):
    port, nobody = free_port(), free_port()
    flags = "watch", f"tv=http://127.0.0.1:{nobody}/live.m3u8", f"--metrics-port={port}"
    with service(tmp_path, *flags, "--no-report") as process:
        wait_until(lambda: len(list(tmp_path.glob("runs/*/log/0-*"))) == 2)
        assert get(port, "readyz")[0] == 200
        assert Samples(get(port, "metrics")[1])("connected") == 0
        process.terminate()
        process.wait(120)
    stored = [json.loads(path.read_bytes()) for path in summaries(tmp_path)]
    assert [(each["complete"], each["results"][0]["outages"]["count"]) for each in stored] == [
        (True, 1)
    ] * 2


def test_systemd_takes_the_unit(tmp_path):
    write_dashboards(tmp_path, Budget())
    command = [program("systemd-analyze"), "verify", tmp_path / "captionbench.service"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.slow
def test_the_counts_of_workers_go_on_through_midnight(tmp_path):
    port, counted = free_port(), []

    def days_scored():
        status, page = get(port, "metrics")
        counted.extend([Samples(page)("timed_words_total")] if status == 200 else [])
        return len(summaries(tmp_path))

    with serve_planted("demo") as url:
        flags = ["run", "demo", f"--endpoint=deepgram:{url}", "--streams=4", "--processes=2"]
        with service(tmp_path, *flags, f"--metrics-port={port}") as process:
            wait_until(lambda: days_scored() == 3)
            process.terminate()
            process.wait(60)
    days = [json.loads(path.read_bytes()) for path in summaries(tmp_path)]
    assert days == [scored(path.parent) for path in summaries(tmp_path)]
    words = [day["results"][0]["timed_words"] for day in days]
    assert counted == sorted(counted) and 0 < sum(words[:2]) <= counted[-1] <= sum(words)

"""A programme out to nginx-rtmp, and its captions posted back. Run with -s for the figures."""

import http.client
import json
import os
import socket
import subprocess
import time
from statistics import median, quantiles

import pytest
from lcyt import YoutubeLiveCaptionSender

from captionbench.api.calibration.audio import calibration_clips, write_dataset
from captionbench.harness.run import records
from captionbench.harness.run.folder import RunFolder
from tests.support.command import COMMAND, wait_until
from tests.support.media_peers import nginx_rtmp
from tests.support.ports import free_port

pytestmark = [pytest.mark.slow, pytest.mark.timeout(180)]
KEY = "k3y-0f-the-captions-0123456789ab"
DELAY_S = 2


def youtube_poster(port):
    url = f"http://127.0.0.1:{port}/closedcaption?cid={KEY}"
    sender = YoutubeLiveCaptionSender(ingestion_url=url).start()
    return lambda seq, text: sender.send(text).status_code


def zoom_poster(port):
    def post(seq, text):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("POST", f"/closedcaption?signature={KEY}&seq={seq}", f"{text} ")
        status = connection.getresponse().status
        connection.close()
        return status

    return post


def logged(out, kind):
    lines = [line for log in out.glob("log/*.jsonl") for line in log.read_text().split("\n")[:-1]]
    return next((record for record in map(json.loads, lines) if record["type"] == kind), None)


@pytest.mark.parametrize(("feed", "poster"), [("youtube", youtube_poster), ("zoom", zoom_poster)])
def test_a_post_is_stamped_within_5_ms_of_being_sent(tmp_path, monkeypatch, feed, poster):
    writes, send_all = [], socket.socket.sendall
    monkeypatch.setattr(
        socket.socket, "sendall", lambda *a: (writes.append(time.perf_counter()), send_all(*a))
    )
    [clip] = clips = calibration_clips(1, 30)
    port, out, sent = free_port(), tmp_path / "run", []
    with nginx_rtmp(tmp_path) as ingest:
        command = [*COMMAND, "run", "--data", write_dataset(clips, tmp_path / "data"), "--json"]
        command += [f"--endpoint=broadcast:{ingest}/in", f"--option=captions={feed}:{port}"]
        command += ["--option=captions_key_env=KEY", "--out", out, "--no-report"]
        environment = os.environ | {"KEY": KEY}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as running:
            start_s = wait_until(lambda: logged(out, "clip_scheduled"))["start"]
            worker, post = logged(out, "worker_started"), poster(port)
            origin = worker["clock"]
            for seq, word in enumerate(clip.reference.words, 1):
                time.sleep(max(origin + start_s + word.end + DELAY_S - time.perf_counter(), 0))
                assert post(seq, word.text) == 200
                sent.append(writes[-1] - origin)
            row = json.loads(running.communicate()[0])["results"][0]

    stamps = [
        each.at for each in RunFolder(out).records() if isinstance(each, records.CaptionsShown)
    ]
    late_ms = [(stamp - at) * 1000 for stamp, at in zip(stamps, sent, strict=True)]
    p95_ms = quantiles(late_ms, n=20)[-1]
    print(f"{len(sent)} posts: {median(late_ms):.2f} ms, p95 {p95_ms:.2f}, {max(late_ms):.2f} max")
    assert min(late_ms) > 0
    assert p95_ms < 5
    assert row["accuracy"]["wer"] == 0
    assert row["latency_ms"]["settled"]["p50"] == pytest.approx(DELAY_S * 1000, abs=20)
    assert "calibrate --broadcast" in str(row["notes"])

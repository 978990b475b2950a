"""Real speech, sent by FFmpeg through mediamtx in real time, and watched by the real command."""

import json
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest

from captionbench.api.dashboards import write_dashboards
from captionbench.dashboards.rules import Budget
from captionbench.scenarios.datasets import load_dataset
from tests.support.command import COMMAND, Running, rows_by_endpoint, scored, wait_until
from tests.support.media_peers import ffmpeg, mediamtx, program
from tests.support.on_air import OnAir
from tests.support.ports import free_port
from tests.support.prometheus import prometheus

pytestmark = pytest.mark.slow

KEY = "k3y-0f-the-stream"
DELAY_S = 2.5


@pytest.fixture(scope="module")
def chapter(test_data):
    program("ffmpeg")
    return OnAir.of(load_dataset(test_data / "speech/librispeech-chapter/aligned.jsonl").clips[:7])


@contextmanager
def watching(out, *arguments):
    command = [*COMMAND, "watch", *map(str, arguments), "--out", str(out), "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, encoding="utf-8", **pipes) as process:
        try:
            run = Running(process, out)
            run.wait_for_ticks(1)
            yield run
        finally:
            process.kill()


def published(video, url, *how):
    return ffmpeg("-re", *how, "-i", video, "-c", "copy", "-f", "flv", url)


def test_the_alert_fires_within_30_s_of_the_captions_loss(chapter, tmp_path):
    lost, port = (40, chapter.length_s), free_port()
    video = chapter.video(tmp_path / "news.ts", DELAY_S, lost)
    last_caption_s = max(at for at, *_ in chapter.captioned(DELAY_S, lost))
    write_dashboards(tmp_path, Budget())
    with ExitStack() as stack:
        server = stack.enter_context(mediamtx(tmp_path))
        config = tmp_path / "prometheus/prometheus.yml"
        query = stack.enter_context(prometheus(config, port, every="5s"))
        stack.enter_context(published(video, server.rtmp(KEY)))
        lost_at, fired_s = time.monotonic() + last_caption_s, {}
        time.sleep(8)  # until it has a playlist, or ChannelDown would be the page
        channels = f"rtmp={server.rtmp(KEY)}", f"hls={server.hls(KEY)}"
        run = stack.enter_context(watching(tmp_path / "run", *channels, "--metrics-port", port))

        def both_have_fired():
            for labels, _ in query('ALERTS{alertname="ChannelCaptionsLost", alertstate="firing"}'):
                fired_s.setdefault(labels["endpoint"], time.monotonic() - lost_at)
            return len(fired_s) == 2

        wait_until(both_have_fired, chapter.length_s)
        run.process.send_signal(signal.SIGTERM)
        status, summary, progress = run.finish()
    print("The alerts fired after", fired_s)
    assert all(0 < after_s < 30 for after_s in fired_s.values()), fired_s
    assert (status, summary["complete"], summary) == (0, True, scored(run.out))
    for row in rows_by_endpoint(summary).values():
        assert row["latency_ms"]["settled"]["p50"] == pytest.approx(DELAY_S * 1000, abs=60)
    stored = b"".join(path.read_bytes() for path in run.out.rglob("*") if path.is_file())
    assert KEY not in progress + json.dumps(summary) and KEY.encode() not in stored


def test_a_recording_that_is_stopped_is_scored_as_far_as_it_was_read(chapter, tmp_path):
    captions = f"--option=captions={chapter.srt(tmp_path / 'talk.srt', DELAY_S)}"
    with watching(tmp_path / "run", chapter.wav(tmp_path / "talk.wav"), captions) as run:
        run.process.send_signal(signal.SIGINT)
        _, summary, _ = run.finish()
    assert summary["incomplete_reasons"] == ["the run was stopped before its end"]
    assert 0 < summary["results"][0]["misfit"]["examined_s"] < chapter.length_s


def test_a_stream_that_drops_keeps_its_delay_by_every_way_that_captions_come(chapter, tmp_path):
    video, typed = chapter.video(tmp_path / "news.ts", DELAY_S), tmp_path / "typed.txt"
    with mediamtx(tmp_path) as server, typed.open("w", buffering=1) as feed:
        url = server.rtmp("news")
        channels = [f"{label}={url}" for label in ("own", "beside", "typed")]
        options = [f"--option=beside.captions={url}", f"--option=typed.captions={typed}"]
        with watching(tmp_path / "run", *channels, *options) as run:
            for start_s in (0, 40):
                with published(video, url, "-ss", start_s):
                    began = time.monotonic() - start_s
                    for at, text, _ in chapter.captioned(DELAY_S):
                        if start_s < at < start_s + 30:
                            time.sleep(max(began + at - time.monotonic(), 0))
                            print(text, file=feed)
                time.sleep(6)
            run.process.send_signal(signal.SIGINT)
            status, summary, _ = run.finish()
    rows = rows_by_endpoint(summary)
    delays_ms = {label: row["latency_ms"]["settled"]["p50"] for label, row in rows.items()}
    print(delays_ms)
    assert status == 0
    assert delays_ms["own"] == pytest.approx(DELAY_S * 1000, abs=60)
    assert delays_ms["beside"] == pytest.approx(DELAY_S * 1000, abs=300)
    # The text is typed from when FFmpeg is started, and it takes a while to send.
    assert delays_ms["typed"] == pytest.approx(DELAY_S * 1000, abs=1500)
    for row in rows.values():
        assert row["failures"]["by_kind"]["dropped"] == 2
        assert row["uncaptioned_speech"]["count"] == 0 and row["found"]["share"] > 0.85


@pytest.mark.timeout(400)
def test_a_watch_that_is_frozen_blames_no_channel(chapter, tmp_path):
    video = chapter.video(tmp_path / "news.ts", DELAY_S)
    with mediamtx(tmp_path) as server, published(video, url := server.rtmp("news")):
        time.sleep(4)
        channels = [f"rtmp={url}", f"beside={url}", f"hls={server.hls('news')}"]
        channels += f"srt={server.srt('news')}", f"--option=beside.captions={url}"
        with watching(tmp_path / "run", *channels) as run:
            for wait_s, then in [(15, signal.SIGSTOP), (12, signal.SIGCONT), (22, signal.SIGINT)]:
                time.sleep(wait_s)
                run.process.send_signal(then)
            status, summary, _ = run.finish()
    rows = rows_by_endpoint(summary)
    print({label: row["latency_ms"]["settled"] for label, row in rows.items()})
    assert status == 0
    assert summary["harness"]["freezes"] == 1
    assert summary["harness"]["frozen_s"] == pytest.approx(12, abs=1)
    for row in rows.values():
        assert [each["kind"] for each in row["incidents"]] == ["harness_frozen"]
        delays_ms = [row["latency_ms"]["settled"][part] for part in ("mean", "p90")]
        assert delays_ms == pytest.approx([DELAY_S * 1000] * 2, abs=500)

"""Some minutes in which every panel has something to show, played by the real commands."""

import os
import time
from contextlib import ExitStack

from captionbench.api.calibration.audio import calibration_clips, write_dataset
from captionbench.scenarios.datasets import load_dataset
from tests.monitoring.test_real_prometheus import write_ward
from tests.support.captioner import serve_captioner
from tests.support.command import running
from tests.support.media_peers import ffmpeg
from tests.support.on_air import OnAir
from tests.support.planted import serve_planted
from tests.support.ports import free_port
from tests.watch.test_on_air import watching

LENGTH_S = 240
OUTAGE_S = 60  # of "flaky", at the end


def play(folder, ports, chapter):
    """A soak of three endpoints, one of a broadcast captioner, and a watch. Gives their span."""
    said, shown = write_ward(folder)
    tones = write_dataset(calibration_clips(6, 10), folder / "tones")
    video = OnAir.of(load_dataset(chapter).clips).video(
        folder / "news.ts", delay_s=3, lost=(40, 60)
    )
    udp = f"udp://127.0.0.1:{free_port()}"
    soak = ("--continuous", "--duration", "1h", "--metrics-port")
    with ExitStack() as stack, ExitStack() as until_the_outage:
        urls = {
            "steady": stack.enter_context(serve_planted(said, delay="400ms", jitter="300ms")),
            "drifting": stack.enter_context(
                serve_planted(shown, delay="900ms", jitter="600ms", drift="150ms", flicker="30%")
            ),
            "flaky": until_the_outage.enter_context(
                serve_planted(
                    said,
                    delay="700ms",
                    wrong="8%",
                    stall_at="40s",
                    stall="7s",
                    disconnect_at="130s",
                )
            ),
        }
        ingest, back = stack.enter_context(serve_captioner("planted", "--data", tones, "--hold=4s"))
        second = stack.enter_context(serve_planted(chapter))  # a model may starve on a busy machine
        commands = [
            running(
                *(folder / "soak", folder / "labels.toml", "--data", said, *soak, ports[0]),
                *(f"--endpoint={label}=deepgram:{url}" for label, url in urls.items()),
                env=os.environ | {"PYTHONPATH": str(folder)},
            ),
            running(
                *(folder / "encoder", "--data", tones, *soak, ports[1]),
                f"--endpoint=encoder=broadcast:{ingest}",
                *(f"--option=captions={back}", "--option=video_kbps=100"),
            ),
            watching(
                *(folder / "watch", f"news={udp}", "--metrics-port", ports[2]),
                *(f"--second-recogniser=deepgram:{second}", "--option=second.every=1m"),
            ),
            ffmpeg("-re", "-i", video, "-c", "copy", "-f", "mpegts", f"{udp}?pkt_size=1316"),
        ]
        for command in commands:
            stack.enter_context(command)
        began = time.time()
        time.sleep(LENGTH_S - OUTAGE_S)
        until_the_outage.close()
        time.sleep(OUTAGE_S)
        return began, time.time()

"""What a live channel costs, beside FFmpeg taking the same stream and decoding its sound.

python -m benchmarks.watch_cost DATASET [rtmp|hls] [SECONDS]

DATASET has word times. Its speech goes out with CEA-608 in 720p at 3,500 kbit/s, from FFmpeg
through mediamtx, which must both be on the path. The scorer and the metrics page are counted.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from captionbench.scenarios.datasets import load_dataset
from tests.support.command import COMMAND
from tests.support.media_peers import ffmpeg, mediamtx
from tests.support.on_air import RATE, OnAir
from tests.support.ports import free_port

TARGET = 0.15
DELAY_S = 3.0
SETTLING_S = 30
_GREY = np.full((1080, 1280), 128, np.uint8)
_RATE = dict.fromkeys(("b", "minrate", "maxrate", "bufsize"), "3500k")
_PICTURE = _RATE | {"nal-hrd": "cbr", "preset": "ultrafast", "g": "60"}


def cpu_s(process):
    tree = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    return np.array([sum(each.cpu_times()[:2]) for each in tree])


def main(dataset, way="hls", seconds=120):
    seconds, whole = int(seconds), OnAir.of(load_dataset(Path(dataset)).clips)
    length_s = SETTLING_S + seconds + 15
    if whole.length_s < length_s:
        raise SystemExit(f"the dataset needs {length_s} s of speech")
    words = [word for word in whole.words if word.end < length_s - DELAY_S - 1]
    programme = OnAir(whole.samples[: length_s * RATE], words)
    with tempfile.TemporaryDirectory() as scratch, mediamtx(Path(scratch)) as server:
        video = Path(scratch, "news.ts")
        programme.video(video, DELAY_S, picture=lambda _number: _GREY, options=_PICTURE)
        url = {"rtmp": server.rtmp, "hls": server.hls}[way]("news")
        command = [*COMMAND, "watch", url, "--json", "--out", Path(scratch, "run")]
        command += ["--metrics-port", str(free_port())]
        with (
            ffmpeg("-re", "-i", video, "-c", "copy", "-f", "flv", server.rtmp("news")),
            subprocess.Popen(command, stdout=subprocess.PIPE) as watch,
        ):
            time.sleep(SETTLING_S / 2)
            with ffmpeg("-i", url, "-vn", "-ar", RATE, "-ac", 1, "-f", "null", "-") as peer:
                time.sleep(SETTLING_S / 2)
                before = cpu_s(watch), cpu_s(peer)
                time.sleep(seconds)
                ours, theirs = cpu_s(watch) - before[0], cpu_s(peer) - before[1]
            tree = [psutil.Process(watch.pid), *psutil.Process(watch.pid).children()]
            memory_mb = sum(each.memory_info().rss for each in tree) / 1e6
            watch.terminate()
            row = json.loads(watch.stdout.read())["results"][0]
    share = ours.sum() / seconds
    print(f"{way}: {share:.1%} of a core, of which the scorer {ours[1:].sum() / seconds:.1%}")
    print(f"{ours.sum() / theirs.sum():.1f} times FFmpeg's {theirs.sum() / seconds:.1%}")
    print(f"{memory_mb:.0f} MB; {row['found']['share']:.1%} of the words found")
    print(f"median delay {row['latency_ms']['settled']['p50']:.0f} ms of {DELAY_S * 1000:.0f}")
    sys.exit(int(share >= TARGET))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The processor time and memory of one broadcast channel, over a soak.

python -m benchmarks.broadcast_channel --minutes 60

It counts every process of `captionbench run`, and the stand-in captioner apart from them.
The programme goes out to nginx-rtmp and comes back from it, as it would with a service. With
--direct it goes straight to the stand-in, whose RTMP takes chunks of only 128 bytes.
"""

import argparse
import json
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.captioner import serve_captioner
from tests.support.command import COMMAND
from tests.support.media_peers import nginx_rtmp

DELAY_S = 2.5
WARM_UP_S = 60
LINES = 12


def usage(processes):
    """Seconds of processor time, with that of children that have ended, and resident MB."""
    cpu_s = memory_mb = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            cpu_s += sum(process.cpu_times()[:4])
            memory_mb += process.memory_info().rss / 1e6
    return cpu_s, memory_mb


@contextmanager
def service(folder, hold, direct):
    """Gives the ingest, the return, and the stand-in's process."""
    planted = "planted", "--data=demo", f"--option=delay={DELAY_S}", f"--hold={hold}"
    with ExitStack() as stack:
        back = None if direct else stack.enter_context(nginx_rtmp(folder)) + "/out"
        urls = stack.enter_context(serve_captioner(*planted, *(("--push", back) if back else ())))
        [server] = [each for each in psutil.Process().children() if "serve" in each.cmdline()]
        if back:
            (folder / "front").mkdir()
            front = stack.enter_context(nginx_rtmp(folder / "front", f"push {urls[0]};"))
            urls = f"{front}/in", back
        yield *urls, server


def main(minutes, hold, direct):
    with (
        tempfile.TemporaryDirectory() as scratch,
        service(Path(scratch), hold, direct) as (ingest, back, server),
    ):
        command = [*COMMAND, "run", "demo", "--continuous", f"--duration={minutes}m", "--json"]
        command += [f"--endpoint=broadcast:{ingest}", f"--option=captions={back}"]
        command += [f"--out={Path(scratch, 'run')}", "--no-report"]
        with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            watch(run, server, minutes * 60 - WARM_UP_S)
            summary = json.loads(run.stdout.read())
    row = summary["results"][0]
    settled, stream = row["latency_ms"]["settled"], row["stream_delay_ms"]
    print(f"{row['accuracy']['reference_words']:,} words, WER {row['accuracy']['wer']:.2%}")
    print(f"planted {DELAY_S * 1000:g} ms, measured {settled}\nstream delay {stream}")
    print(f"streams: {row['streams']}\nvalid: {summary['valid']} {summary['invalid_reasons']}")


def watch(run, server, seconds):
    def reading():
        ours, its = (usage([each, *each.children(recursive=True)]) for each in (run, server))
        return time.monotonic(), *ours, its[0]

    time.sleep(WARM_UP_S)
    first = last = reading()
    print(f"minute  share of a core  memory MB  the stand-in's share\n{1:6.1f}{first[2]:28.1f}")
    for _ in range(LINES):
        time.sleep(seconds / LINES)
        before, last = last, reading()
        ours, its = ((last[n] - before[n]) / (last[0] - before[0]) for n in (1, 3))
        minute = (last[0] - first[0] + WARM_UP_S) / 60
        print(f"{minute:6.1f}{ours:17.1%}{last[2]:11.1f}{its:22.1%}", flush=True)
    share = (last[1] - first[1]) / (last[0] - first[0])
    print(f"{share:.1%} of a core; memory {last[2] / first[2] - 1:+.1%} from minute 1")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60, help="2 or more")
    parser.add_argument("--hold", default="0s", help="of the video, by the stand-in")
    parser.add_argument("--direct", action="store_true", help="with no nginx-rtmp")
    main(**vars(parser.parse_args()))

"""What each vendor's protocol adds to a planted delay, beyond the wait for a frame to fill.

python -m benchmarks.vendor_delay [SECONDS]

The stand-ins are the tests', in a process of their own, so the error includes their own work.
"""

import asyncio
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import captionbench
from captionbench.api.calibration.audio import write_dataset
from captionbench.harness.machine.child import Child
from tests.support.coded_speech import coded_clip
from tests.support.doors import hearing
from tests.support.hearing_stand_ins import HEARING

DELAY_MS, FRAME_MS = 300, 20
# The coded words are no speech to a pause detector.
OPTIONS = {"wyoming": {"commit": "close"}}


def stand_in(parent, name):
    async def serve():
        kind = HEARING[name]
        list(kind().result(coded_clip(1).reference.words, False))  # loads the maker's messages
        async with hearing(kind, delay_s=DELAY_MS / 1000) as (url, _):
            parent.send(url)
            await asyncio.Future()

    asyncio.run(serve())


async def measure(name, clip, data, out):
    server = await Child.start("the stand-in", stand_in, name, yielding=False)
    try:
        endpoint = f"{name}:{await server.receive()}"
        result = await asyncio.to_thread(
            captionbench.run, data=[data], endpoint=[endpoint], option=OPTIONS.get(name), out=out
        )
    finally:
        await server.close()
    due_ms = [round(word.end * 1000) + DELAY_MS for word in clip.reference.words]
    frame_waits_ms = [-due % FRAME_MS for due in due_ms]
    errors_ms = [
        word["first_s"] * 1000 - DELAY_MS - frame_waits_ms[word["index"]] for word in result.words
    ]
    p50, p95 = np.percentile(errors_ms, [50, 95])
    wer, valid = result.summary["results"][0]["accuracy"]["wer"], result.summary["valid"]
    figures = f"{np.mean(errors_ms):6.2f} {p50:6.2f} {p95:6.2f} {max(errors_ms):6.2f}"
    print(f"{name:15} {figures} {len(errors_ms):6} {wer:5.1%}  {valid}", flush=True)


def main(seconds=30):
    print("Error in ms       mean    p50    p95    max  words   WER  valid")
    with tempfile.TemporaryDirectory() as scratch:
        data = write_dataset([clip := coded_clip(seconds)], Path(scratch, "data"))
        for name in HEARING:
            if name != "riva" or find_spec("riva"):
                asyncio.run(measure(name, clip, data, Path(scratch, name)))
    print("target: within 3 ms")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

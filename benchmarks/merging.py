"""What it costs to merge the workers of 10,000 streams, fed from the recording of one worker.

python -m benchmarks.merging [COMMIT_OR_FOLDER]   # ac2acfb by default; about 5 minutes

The recorded workers are Dask actors in another process. From there on, all is a real run's: the
Dask client, the storing of the logs, the scorer's process and its metrics page.
"""

import asyncio
import pickle
import random
import sys
import tempfile
import time
import zlib
from itertools import groupby, islice
from pathlib import Path
from statistics import mean, median

import httpx
import psutil
from distributed import Client

from benchmarks import stored_run
from captionbench.api.running.cluster import ClusterWorker, Delivery
from captionbench.api.running.followed_log import LiveSinks
from captionbench.api.running.live_scoring import LiveScorer
from captionbench.api.running.worker_scoring import WorkerFold
from captionbench.api.running.workers import relay_workers
from captionbench.api.stored.cores import fold_on_all_cores
from captionbench.api.stored.open import open_source
from captionbench.api.stored.source import Source
from captionbench.harness.machine.child import collect_seldom
from captionbench.harness.run import records
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.log import LogWriter
from tests.support.dask_cluster import dask_cluster
from tests.support.logs import lines_of, run_info, worker_log, write_run
from tests.support.ports import free_port
from tests.support.prometheus import Samples

WORKERS, STREAMS_EACH = 16, 625
SECONDS, SETTLE_S, SCRAPE_S = 85, 40, 5  # verdicts begin to close a horizon after the start
INFO = run_info(soak=True, window_s=10.0)


def record(path, streams):
    """Gives the clips, the captions a second and in all, and the delivery of each second."""
    chance = random.Random(1)
    sentences = stored_run.made_up(stored_run.lecture(), chance)
    clips = [stored_run.clip_of(words, f"c{n}") for n, words in enumerate(islice(sentences, 200))]
    lanes = (
        stored_run.stream_of(chance.sample(clips, 25), str(lane), lane, lane / 100, chance)
        for lane in range(streams)
    )
    log = worker_log(
        *([each for each in lane if each.at < SECONDS] for lane in lanes), outcome=None
    )
    log.append(records.WorkerEnded(log[-1].at, "w", "stopped"))
    folder = RunFolder(write_run(path, clips, [], INFO))
    writer = LogWriter(folder.log, "w", part_bytes=2**40)  # one part, which any commit reads
    fold, deliveries = WorkerFold(folder, "w", is_shown=True), []
    for _, of_a_second in groupby(log, lambda each: int(each.at)):
        writer.write(lines := lines_of(of_a_second))
        fold.read()
        report = fold.report(is_last := fold.has_ended)
        deliveries.append(Delivery(zlib.compress(lines, 4), [report], not is_last, is_last))
    captions = sum(type(each) is records.CaptionsShown and each.at >= SETTLE_S for each in log)
    all_captions = sum(type(each) is records.CaptionsShown for each in log)
    return clips, captions / (SECONDS - SETTLE_S), all_captions, deliveries


class RecordedActor:
    def __init__(self, file):
        self._deliveries = enumerate(pickle.loads(Path(file).read_bytes()), start=1)

    async def go(self):
        self._began = time.monotonic()

    async def deliver(self):
        second, delivery = next(self._deliveries)
        await asyncio.sleep(self._began + second - time.monotonic())
        return delivery

    async def take_file(self, *_given):
        """The recording has been scored already."""

    score = take_file


async def run(folder, recording, address):
    port = free_port()
    async with (
        Client(address, asynchronous=True) as client,
        LiveScorer(folder, LiveSinks(metrics_port=port)) as scorer,
        httpx.AsyncClient(trust_env=False, timeout=30) as web,
    ):
        futures = [
            client.submit(RecordedActor, recording, actor=True, pure=False) for _ in range(WORKERS)
        ]
        actors = enumerate(await client.gather(futures), start=1)
        workers = {str(number): ClusterWorker(actor, address, print) for number, actor in actors}
        relaying = asyncio.create_task(relay_workers(workers, folder, scorer))
        await asyncio.sleep(SETTLE_S)
        newest_child = max(psutil.Process().children(), key=psutil.Process.create_time)
        processes = [psutil.Process(), newest_child]
        for process in processes:
            process.cpu_percent()
        ages_s = []
        for _ in range((SECONDS - SETTLE_S) // SCRAPE_S - 1):
            await asyncio.sleep(SCRAPE_S)
            page = Samples((await web.get(f"http://127.0.0.1:{port}/metrics")).text)
            ages_s.append(time.time() - page("scored_timestamp_seconds"))
            assert page("active_streams") == WORKERS * STREAMS_EACH
        storing, merging = (process.cpu_percent() / 100 for process in processes)
        await relaying
        ended = time.monotonic()
        summary = (await scorer.finish()).summary
    print(f"the scorer, which merges and compresses the logs: {merging:.2f} of a core")
    print(f"the run, which takes the deliveries and stores the logs: {storing:.2f} of a core")
    print(f"live figures were at most {max(ages_s):.1f} s old")
    print(f"the summary came {time.monotonic() - ended:.1f} s after the last delivery")
    [row] = summary["results"]
    print(f"{row['streams']['count']:,} streams, WER {row['accuracy']['wer']:.2%}")


def score_again(run):
    collect_seldom()  # as the command does
    source, spent_s = open_source(run), {"one core": [], "all cores": []}
    for _ in range(3):
        summaries = []
        for times, fold in zip(spent_s.values(), (Source.fold, fold_on_all_cores), strict=True):
            began = time.perf_counter()
            summaries.append(fold(source))
            times.append(time.perf_counter() - began)
        assert summaries[0] == summaries[1]
    for cores, times in spent_s.items():
        print(f"scoring that worker's log again on {cores}: {median(times):.1f} s by the clock")


def main(baseline="ac2acfb"):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for streams in (STREAMS_EACH // 5, STREAMS_EACH):
            clips, rate, captions, deliveries = record(one := scratch / str(streams), streams)
            steady = deliveries[SETTLE_S:-1]
            counts = mean(len(each.reports[0].content) for each in steady)
            lines = mean(len(each.packed_lines) for each in steady)
            print(
                f"a worker of {streams} streams and {rate:,.0f} captions a second sends "
                f"{counts / 1000:.0f} kB of counts and {lines / 1000:.0f} kB of log a second"
            )
        spent_s, row = stored_run.score(stored_run.checkout(baseline, scratch / "earlier"), one)
        cores, wer = spent_s / captions * rate * WORKERS, row["accuracy"]["wer"]
        print(f"{baseline}'s one scorer would need {cores:.1f} cores; WER {wer:.2%}", flush=True)
        score_again(one)
        (recording := scratch / "recording").write_bytes(pickle.dumps(deliveries))
        folder = RunFolder(write_run(scratch / "run", clips, [], INFO))
        with dask_cluster(scratch, 1) as (address, _):
            asyncio.run(run(folder, recording, address))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""A day of an endpoint that repeats its whole transcript, against one that sends only what is new.

python -m benchmarks.whole_transcript [HOURS] [SHAPE...]

Messages go through a description, the engine's checks, the log and the scorer, on a virtual clock.
The first and last hours, which are reported, have a message for every three words. Those between
have one for every sixty, to save time. Making them is not timed.
Each shape runs in a process of its own, for its memory.
"""

import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import msgspec
import psutil

from captionbench.harness.run import records
from captionbench.harness.run.info import EndpointInfo, RunInfo, ScoringSettings
from captionbench.harness.scoring.fold import Fold
from tests.support.logs import spoken
from tests.support.stand_ins import endpoint_of
from tests.support.whole_transcripts import guesses, new_link, speech

WORD_S = 0.375  # 160 words a minute
HOUR_WORDS = 9_600
CLIP_WORDS = 160
LINE_WORDS = 15
ONE_TEXT = 'text = "text"\nfinal = false\nsegment = "`0`"'
LISTED = 'segments = "lines"\ntext = "text"\nfinal = "done"\nsegment = "n"'


def lines_of(words):
    """For each message: the lines that it completes, and the one that is still open."""
    done = 0
    for count, (settled, last) in enumerate(guesses(words), 1):
        if count % (60 if HOUR_WORDS < count < len(words) - HOUR_WORDS else 3) == 0:
            starts = range(done, settled - LINE_WORDS + 1, LINE_WORDS)
            lines = [" ".join(words[at : at + LINE_WORDS]) for at in starts]
            done += len(lines) * LINE_WORDS
            yield count * WORD_S + 0.3, lines, " ".join(words[done:settled] + last)


def one_text(words):
    message = bytearray(b'{"text":"')
    for at, lines, rest in lines_of(words):
        message += "".join(f"{line} " for line in lines).encode()
        yield at, b"".join([message, rest.encode(), b'"}'])


def listed(words, repeats=True):
    message, number = bytearray(), 0
    for at, lines, rest in lines_of(words):
        for line in lines:
            message += msgspec.json.encode({"n": number, "text": line, "done": True}) + b","
            number += 1
        last = msgspec.json.encode({"n": number, "text": rest})
        yield at, b"".join([b'{"lines":[', message, last, b"]}"])
        if not repeats:
            message.clear()


SHAPES = {
    "only-new": (LISTED, lambda words: listed(words, repeats=False)),
    "one-text": (ONE_TEXT, one_text),
    "list": (LISTED, listed),
}


def new_session(receive):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "own.toml")
        path.write_text(f'url = "ws://127.0.0.1:1"\n[receive]\n{receive}', encoding="utf-8")
        return endpoint_of("websocket", str(path)).new_session()


def measure(shape, hours):
    receive, messages = SHAPES[shape]
    clips = [speech(CLIP_WORDS, seed=seed) for seed in range(20)]
    references = {
        ("clean", str(n)): spoken(" ".join(c), str(n), WORD_S) for n, c in enumerate(clips)
    }
    words = [word for minute in range(hours * 60) for word in clips[minute % 20]]
    scoring = ScoringSettings(window_s=3600)
    fold = Fold(RunInfo((EndpointInfo("e", "test"),), scoring=scoring, soak=True), references)
    fold.feed(records.StreamOpened(0, "s", "w", "e", "clean"))
    fold.feed(records.Connected(0, "s", 0.1, 0))
    log, scheduled = [], 0
    session, (link, show) = new_session(receive), new_link(log.append)
    totals = [Counter() for _ in range(hours)]
    for at, message in messages(words):
        hour = totals[min(int(at // 3600), hours - 1)]
        if scheduled < hours * 60 and scheduled * 60 < at + 30:
            fold.feed(records.ClipScheduled(at, "s", str(scheduled % 20), scheduled * 60))
            scheduled += 1
            hour["memory"] = psutil.Process().memory_info().rss
        began = time.thread_time()
        show(at, session.receive(message))
        logged = sum(len(msgspec.json.encode(record)) + 1 for record in log)
        read = time.thread_time()
        for record in [*log, records.Tick(at, "w")]:
            fold.feed(record)
        log.clear()
        scored = time.thread_time()
        hour.update(sent=len(message), log=logged, read=read - began, score=scored - read, count=1)
    fold.feed(records.Disconnected(at + 5, "s", at + 5))
    fold.feed(records.StreamEnded(at + 5, "s", "finished"))
    fold.finish()
    return totals, fold.summary()["results"][0], link.error


def main(hours="24", *shapes):
    for shape in shapes or SHAPES:
        with ProcessPoolExecutor(1) as process:
            totals, row, error = process.submit(measure, shape, int(hours)).result()
        print(
            f"{shape}: WER {row['accuracy']['wer']:.2%}, first delay "
            f"{row['latency_ms']['first']['mean']:.1f} ms, failure: {error}"
        )
        for number, hour in ((1, totals[0]), (hours, totals[-1])):
            print(
                f"  hour {number}: received {hour['sent'] / 1e6:,.1f} MB, "
                f"logged {hour['log'] / 1e6:.2f} MB, memory {hour['memory'] / 1e6:.0f} MB; "
                f"a message took {hour['read'] / hour['count'] * 1000:.2f} ms to read and log, and "
                f"{hour['score'] / hour['count'] * 1000:.2f} ms to score"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])

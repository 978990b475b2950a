"""How fast scoring is, and in how much memory.

python -m benchmarks.scoring_speed wer      # 10,000 transcripts, against jiwer
python -m benchmarks.scoring_speed stream   # one hour and ten hours of five partials a second
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import accumulate
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import jiwer
from whisper_normalizer.english import EnglishTextNormalizer

import captionbench
from captionbench.harness.captions import Caption, CaptionWord
from captionbench.harness.reference import Reference, Word
from captionbench.harness.run import records
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.scorers import accuracy
from captionbench.harness.scoring.scorers.counts import Total
from captionbench.harness.scoring.text.words import basic_words
from captionbench.harness.scoring.verdicts import Captioned
from captionbench.scenarios.datasets.loading import find_references
from captionbench.scenarios.predictions import read_paired
from tests.support.logs import stream_log, worker_log, write_run

WORD_S = 0.36  # 167 words a minute
SENTENCE_WORDS = 20
_COMMON = "the of and to a in that it is was he for on with as his at by had not be but this"
_NUMBERS = "one two three five ten twenty forty hundred"
_CONTRACTIONS = "it's don't i'm"
_TRIALS = {"basic": 15, "whisper": 3}
_JIWER_SCRIPT = """
import json, sys, jiwer
from captionbench.harness.scoring.text.words import basic_words
said, shown = (
    [" ".join(basic_words(json.loads(line)["text"])) for line in open(path)]
    for path in sys.argv[1:]
)
print(jiwer.wer(said, shown))
"""


def sentences(count, chance):
    """Words as frequent as Zipf's law has them, with numbers and contractions among them."""
    letters = "abcdefghijklmnopqrstuvwxyz"
    rare = ["".join(chance.choices(letters, k=chance.randint(4, 9))) for _ in range(8000)]
    words = [*_COMMON.split(), *rare[:20], *_NUMBERS.split(), *_CONTRACTIONS.split()]
    words += rare[20:]
    weights = list(accumulate(1 / (rank + 2) for rank in range(len(words))))
    return [chance.choices(words, cum_weights=weights, k=SENTENCE_WORDS) for _ in range(count)]


def misheard(words, chance):
    return [word if chance.random() < 0.92 else word[::-1] + "s" for word in words]


def best_of(times, work):
    """The least processor time, and what `work` gives."""
    spent = []
    for _ in range(times):
        began = time.process_time()
        found = work()
        spent.append(time.process_time() - began)
    return min(spent), found


def processor_s():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def against_jiwer(title, trials, with_jiwer, ours):
    """Each trial times jiwer and then each of `ours`, all of which must give its WER."""
    spent = {what: [] for what in ("jiwer", *ours)}
    found = set()
    for _ in range(trials):
        for what, work in {"jiwer": with_jiwer, **ours}.items():
            began, began_clock = processor_s(), time.perf_counter()
            found.add(work())
            spent[what].append((processor_s() - began, time.perf_counter() - began_clock))
    (rate,) = found
    print(f"{title}: WER {rate:.4f}, medians of {trials} trials")
    for what, times in spent.items():
        pairs = list(zip(times, spent["jiwer"], strict=True))
        cpu, clock = ([own[kind] / peer[kind] for own, peer in pairs] for kind in (0, 1))
        ratios = (
            f", {median(cpu):.2f} times jiwer's ({min(cpu):.2f} to {max(cpu):.2f}); "
            f"{median(clock):.2f} times by the clock"
        )
        print(f"  {what}: {median(cpu_s for cpu_s, _ in times):.2f} s{ratios * (what in ours)}")


def output_of(*arguments):
    return json.loads(subprocess.check_output([sys.executable, *arguments]))


def wer(folder):
    chance = random.Random(1)
    said = sentences(10_000, chance)
    shown = [misheard(words, chance) for words in said]
    paths = folder / "references.jsonl", folder / "predictions.jsonl"
    for path, side in zip(paths, (said, shown), strict=True):
        texts = (" ".join(words).capitalize() + "." for words in side)
        lines = (json.dumps({"id": f"c{n}", "text": text}) for n, text in enumerate(texts))
        path.write_text("\n".join(lines), encoding="utf-8")
    paired = read_paired(paths[1], find_references(paths[0], None))
    clips = list(map(Captioned, paired.references, paired.predictions))

    peers = {"basic": lambda text: " ".join(basic_words(text)), "whisper": EnglishTextNormalizer()}
    for name, normalised in peers.items():
        settings = ScoringSettings(name)

        def with_jiwer(normalised=normalised):
            said = [normalised(clip.reference.text) for clip in clips]
            return jiwer.wer(said, [normalised(clip.prediction.text) for clip in clips])

        def ours(settings=settings):
            total = Total()
            for clip in clips:
                total.add(accuracy.score(clip, settings))
            return accuracy.figures(total)["wer"]

        def whole_command(name=name):
            result = captionbench.score(*paths, normaliser=name)
            return result.summary["results"][0]["accuracy"]["wer"]

        both = {"accuracy": ours, "every scorer, from files": whole_command}
        against_jiwer(name, _TRIALS[name], with_jiwer, both)

    def from_a_shell():
        summary = output_of("-m", "captionbench", "score", "--json", *paths)
        return summary["results"][0]["accuracy"]["wer"]

    script = partial(output_of, "-c", _JIWER_SCRIPT, *paths)
    against_jiwer("basic, as new processes", 5, script, {"captionbench score": from_a_shell})


def stream_run(path, hours, one_clip):
    """Five partials a second with word times. The newest word is often wrong at first."""
    chance = random.Random(2)
    period_s = SENTENCE_WORDS * WORD_S + 0.4
    timed, shown = [], {}
    for segment, said in enumerate(sentences(round(hours * 3600 / period_s), chance)):
        start = segment * period_s
        timed.append([Word(word, n * WORD_S, (n + 1) * WORD_S) for n, word in enumerate(said)])
        heard = misheard(said, chance)
        stamps = [CaptionWord(word, end=start + (n + 1) * WORD_S) for n, word in enumerate(heard)]
        for step in range(1, steps := round(period_s * 5) + 1):
            words = heard[: int(step / 5 / WORD_S)]
            last = step == steps - 1
            if words and not last and chance.random() < 0.2:
                words[-1] = words[-1][:2]
            text = " ".join(words).capitalize() + "." * last
            caption = Caption(segment, text, last, tuple(stamps[: len(words)]))
            shown[round(start + step / 5 + 0.3, 6)] = caption

    starts = {n * period_s: f"c{n}" for n in range(len(timed))}
    if one_clip:
        moved = zip(starts, timed, strict=True)
        timed = [[Word(w.text, at + w.start, at + w.end) for at, words in moved for w in words]]
        starts = {0.0: "c0"}
    references = [
        Reference(f"c{n}", " ".join(w.text for w in words), tuple(words), duration_s=words[-1].end)
        for n, words in enumerate(timed)
    ]
    # As the engine logs them: shortly before they begin.
    clips = [records.ClipScheduled(max(at - 2, 0), "s", clip, at) for at, clip in starts.items()]
    write_run(path, references, worker_log(stream_log({}, shown, *clips)))
    return len(shown)


def score_alone(path):
    import captionbench.api.stored.score

    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # or other processes would do the work
    spent_s, result = best_of(1, lambda: captionbench.score(path))
    # Linux only. getrusage would give the parent's peak, which outlives exec.
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    peak_mb = int(status.partition("VmHWM:")[2].split()[0]) / 1000
    return spent_s, peak_mb, result.summary["results"][0]["on_time"]["1"]


def in_new_process(work, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def stream(folder):
    for one_clip in (False, True):
        hour_s = None
        for hours in (1, 10):
            path = folder / f"{hours}-{one_clip}"
            captions = in_new_process(stream_run, path, hours, one_clip)
            spent_s, peak_mb, on_time = in_new_process(score_alone, path)
            hour_s = hour_s or spent_s
            print(
                f"{hours} h as {'one clip' if one_clip else 'sentences'}: {spent_s:.2f} s "
                f"({spent_s / hour_s:.1f} times one hour), {spent_s / captions * 1e6:.0f} µs a "
                f"caption, peak {peak_mb:.0f} MB, {on_time:.1%} on time within 1 s"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ["wer", "stream"]:
            {"wer": wer, "stream": stream}[part](Path(scratch))

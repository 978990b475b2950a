"""The processor time to score a stored run, against that of an earlier commit.

python -m benchmarks.stored_run [COMMIT_OR_FOLDER [TRIALS]]   # ac2acfb and 5 by default
"""

import io
import json
import os
import random
import re
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from itertools import count, cycle, islice, pairwise
from pathlib import Path
from statistics import median

from captionbench.harness.captions import Caption, CaptionWord
from captionbench.harness.reference import Reference, Word
from captionbench.harness.run import records
from captionbench.scenarios.suites import load_suite
from tests.support.logs import run_info, stream_log, worker_log, write_run

ROOT = Path(__file__).parent.parent
LANES, CLIPS_PER_LANE = 50, 30
PARTIAL_S, DELAY_S, PAUSE_S = 0.2, 0.3, 0.6
WRONG, DROPPED, WRONG_AT_FIRST, CUT_SHORT = 0.07, 0.01, 0.1, 0.2
RARE = 0.08  # of a made-up sentence's words, so that the vocabulary grows as in real speech


def lecture():
    """The sentences of the long-form suite."""
    text = load_suite("long-form").clips[0].reference.text
    return [sentence.split() for sentence in re.split(r"(?<=[.?!]) ", text)]


def made_up(sentences, chance):
    """Endless new sentences, in which each word follows one that it follows in `sentences`."""
    following = defaultdict(list)
    for sentence in sentences:
        for word, after in pairwise([None, *sentence, None]):
            following[word].append(after)
    while True:
        words, word = [], None
        while word := chance.choice(following[word]):
            is_rare = word.isalpha() and chance.random() < RARE
            rare = "".join(chance.choices("aeioubdgklmnprst", k=chance.randint(5, 9)))
            words.append(rare if is_rare else word)
        if 4 <= len(words) <= 50:
            yield words


def clip_of(words, id):
    timed, at = [], 0.2
    for word in words:
        timed.append(Word(word, at, at := round(at + 0.12 + 0.05 * len(word), 3)))
    return Reference(id, " ".join(words), tuple(timed), duration_s=at + PAUSE_S)


def captions_of(clip, segment, heard_from_s, chance):
    """Partials in lower case that grow and mend themselves, then a final with punctuation.

    Gives each with its time in the clip.
    """

    def misheard(text):
        at = chance.randrange(len(text))
        return text[:at] + chance.choice("aeioust") + text[at + 1 :]

    def stamped(text, word):
        return CaptionWord(text, *(round(heard_from_s + at, 2) for at in (word.start, word.end)))

    heard = []
    for word in clip.words:
        if chance.random() > DROPPED:
            final = misheard(word.text) if chance.random() < WRONG else word.text
            bare = final.lower().strip(",.?!:;") or final
            mended_at = word.end + chance.uniform(0.2, 1.2) * (chance.random() < WRONG_AT_FIRST)
            heard.append(
                (word, final, stamped(bare, word), stamped(misheard(bare), word), mended_at)
            )
    last = ()
    for at in (step * PARTIAL_S for step in range(int(clip.duration_s / PARTIAL_S))):
        words = [
            bare if at >= mended_at else guess
            for word, _, bare, guess, mended_at in heard
            if word.end <= at
        ]
        if len(words) < len(heard) and chance.random() < CUT_SHORT:
            coming, _, bare, *_ = heard[len(words)]
            words.append(stamped(bare.text[:3], coming))
        if words != last and words:
            last = words
            yield at, Caption(segment, " ".join(word.text for word in words), False, tuple(words))
    words = tuple(stamped(final, word) for word, final, *_ in heard)
    text = " ".join(word.text for word in words)
    yield clip.duration_s - 0.1, Caption(segment, text, True, words, end_of_turn=True)


def stream_of(clips, name, lane, t0, chance):
    shown, scheduled, start = {}, [], t0
    for segment, clip in enumerate(clips):
        scheduled.append(records.ClipScheduled(max(start - 2, t0), name, clip.id, start))
        for at, caption in captions_of(clip, segment, start - t0, chance):
            shown[round(start + at + DELAY_S + chance.uniform(0, 0.05), 6)] = caption
        start += clip.duration_s
    return stream_log({}, shown, *scheduled, stream=name, lane=lane, t0=t0, end=start + 0.5)


def write(path, lanes, chance, soak=False):
    """Each lane is a list of streams, and each stream a list of clips. Gives the captions."""
    streams, names = [], map(str, count())
    for lane, lists in enumerate(lanes):
        t0 = lane / len(lanes)
        for clips in lists:
            streams.append(stream_of(clips, next(names), lane, t0, chance))
            t0 = streams[-1][-1].at + 0.1
    clips = {clip.id: clip for lists in lanes for clips in lists for clip in clips}
    log = worker_log(*streams)
    write_run(path, clips.values(), log, run_info(soak, window_s=60.0 if soak else None))
    return sum(type(record) is records.CaptionsShown for record in log)


def runs(folder, lanes=LANES, clips=CLIPS_PER_LANE):
    """Each with its name and the number of its captions."""
    chance, sentences = random.Random(1), lecture()
    lap = [clip_of(words, f"c{n}") for n, words in enumerate(sentences)]
    looped = [[list(islice(cycle(lap), 5 * n, 5 * n + clips))] for n in range(lanes)]
    new = (clip_of(words, f"c{n}") for n, words in enumerate(made_up(sentences, chance)))
    different = [list(islice(new, clips)) for _ in range(lanes)]
    kinds = {
        "a soak that loops its clips": (looped, True),
        "long streams, no clip twice": ([[lane] for lane in different], False),
        "a stream for each clip": ([[[clip] for clip in lane] for lane in different], False),
    }
    for number, (name, (played, soak)) in enumerate(kinds.items()):
        path = folder / f"run-{number}"
        yield name, path, write(path, played, chance, soak)


def checkout(baseline, folder):
    if Path(baseline).is_dir():
        return Path(baseline).resolve()
    archive = subprocess.check_output(["git", "archive", baseline], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def score(code, run):
    """The command's processor time, with that of any processes that it starts, and its row."""
    environment = os.environ | {"PYTHONPATH": str(code), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "captionbench", "score", run, "--json"]
    began = os.times()
    printed = subprocess.check_output(command, cwd=code, env=environment)
    return sum(os.times()[2:4]) - sum(began[2:4]), json.loads(printed)["results"][0]


def main(baseline="ac2acfb", trials=5):
    with tempfile.TemporaryDirectory() as scratch:
        codes = {baseline: checkout(baseline, Path(scratch, "baseline")), "here": ROOT}
        # Starting is not scoring, so the time for a run of one clip is taken off.
        _, tiny, _ = next(runs(Path(scratch, "tiny"), 1, 1))
        start_s = {
            label: min(score(code, tiny)[0] for _ in range(3)) for label, code in codes.items()
        }
        print("to start:", ", ".join(f"{label} {each:.2f} s" for label, each in start_s.items()))
        for name, run, captions in runs(Path(scratch)):
            spent_s, rows = defaultdict(list), {}
            for label in [*codes] * int(trials):
                whole_s, rows[label] = score(codes[label], run)
                spent_s[label].append(whole_s - start_s[label])
            print(f"{name}, {captions:,} captions")
            for label, row in rows.items():
                print(
                    f"  {label}: {median(spent_s[label]) / captions * 1e6:.0f} µs a caption; "
                    f"WER {row['accuracy']['wer']:.2%}, {row['on_time']['1']:.2%} on time"
                )
            ratios = [ours / theirs for theirs, ours in zip(*spent_s.values(), strict=True)]
            print(f"  ratio {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main(*sys.argv[1:])

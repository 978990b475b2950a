"""The same runs, scored with their transcripts and without. It takes about 15 minutes.

    python -m benchmarks.no_transcript GAMES [--only delay|gaps|misfits|noise|languages]

GAMES and what else it needs are as for benchmarks.alignment. Every run is on a virtual clock.
"""

import argparse
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace as with_fields
from heapq import merge
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.channels import SPEECH, Sources, channel, sources, whisper_captions, with_words
from benchmarks.error_budget import OTHER_LANGUAGES
from benchmarks.voices import RATE, Sentence, decoded, game_lines, sentence_of, synthesised
from captionbench.harness.audio import MemoryAudio
from captionbench.harness.clip import Clip
from captionbench.harness.findings import Span, overlap_s
from captionbench.harness.machine.audio_files import AudioFile
from captionbench.harness.progress import silent
from captionbench.harness.reference import Reference, Word
from captionbench.harness.run import records
from captionbench.harness.run.info import CLEAN, EndpointInfo, RunInfo, ScoringSettings
from captionbench.harness.run.records import Record
from captionbench.harness.scoring.fold import Fold
from captionbench.harness.scoring.summary import Row
from captionbench.scenarios.datasets import load_dataset
from captionbench.scenarios.finding import WordFinder
from captionbench.scenarios.word_times import with_word_times
from tests.support.planted import planted_endpoint
from tests.support.virtual_time import play_virtual

LABEL = "channel"
AGREE_MS = {"p50": 50, "mean": 50, "p95": 200}
GAP_S = 5.0
_LINES = 30
_PLANTED = {"delay": "2s", "jitter": "1s"}
_FAULTS = {"20% wrong": {"wrong": "20%"}, "a fifth left out": {"dropped": "20%"}}


def planted_log(clip: Clip, words: Sequence[Word] | None = None, **behaviour) -> list[Record]:
    """Of the planted endpoint, which may be told other words than were said."""
    told = with_fields(clip, reference=with_words(clip.reference, words or clip.reference.words))
    endpoint = planted_endpoint([told], **(_PLANTED | behaviour))
    return play_virtual({LABEL: endpoint}, [clip])


def log_of(clip: Clip, captions: Iterable[records.CaptionsShown]) -> list[Record]:
    end = int(clip.reference.duration_s) + 70
    ticks = (records.Tick(at, "0") for at in range(1, end))
    return [
        records.WorkerStarted(0, "0"),
        records.StreamOpened(0, "s", "0", LABEL, CLEAN),
        records.Connected(0, "s", 0, 0),
        records.ClipScheduled(0, "s", clip.reference.id, 0),
        *merge(captions, ticks, key=lambda record: record.at),
        records.StreamEnded(end, "s", "finished"),
        records.WorkerEnded(end, "0", "finished"),
    ]


def with_findings(clip: Clip, log: Iterable[Record]) -> Iterator[Record]:
    samples, heard, finder, start = clip.audio.samples, 0, None, 0.0
    for record in log:
        if isinstance(record, records.ClipScheduled):
            finder, start = WordFinder(record.stream, clip.reference.language), record.start
        elif finder and isinstance(record, records.Tick):
            due = max(int((record.at - start) * RATE), 0)
            if heard < len(samples):
                finder.hear(start + heard / RATE, samples[heard:due])
            heard = due
            yield from finder.advance(record.at)
        elif finder and isinstance(record, records.StreamEnded):
            yield from finder.finish(record.at)
            finder = None
        elif finder:
            finder.see(record)
        yield record


def scored(reference: Reference, log: Iterable[Record], **info) -> Row:
    fold = Fold(RunInfo((EndpointInfo(LABEL, LABEL),), **info), {(CLEAN, reference.id): reference})
    for record in log:
        fold.feed(record)
    fold.finish()
    return fold.summary()["results"][0]


def without_transcript(clip: Clip, log: Iterable[Record]) -> Row:
    unknown = replace(clip.reference, text="", words=None, word_times=None, has_text=False)
    return scored(unknown, with_findings(clip, log), no_transcript=True)


def gaps_of(row: Row) -> list[Span]:
    return [Span(gap["start_s"], gap["end_s"]) for gap in row["uncaptioned_speech"]["gaps"]]


def compare(name: str, clip: Clip, log: Sequence[Record]) -> bool:
    told = scored(clip.reference, log, scoring=ScoringSettings(horizon_s=70, early_s=15))
    began_s = time.process_time()
    untold = without_transcript(clip, log)
    cpu = (time.process_time() - began_s) / clip.reference.duration_s
    print(
        f"{name}: WER {told['accuracy']['wer']:.1%}, found {untold['found']['share']:.1%}, "
        f"{len(gaps_of(untold))} gaps, {untold['misfit']['count']} misfits, {cpu:.1%} of a core"
    )
    agrees = True
    for kind in ("first", "settled"):
        one, other = (row["latency_ms"][kind] for row in (told, untold))
        if not other or other["p50"] is None:
            print(f"  {kind}: no delay")
            return False
        agrees &= all(abs(other[key] - one[key]) <= most for key, most in AGREE_MS.items())
        figures = (f"{key} {one[key]:.0f} ({other[key] - one[key]:+.0f})" for key in AGREE_MS)
        print(f"  {kind} (ms):", ", ".join(figures), flush=True)
    return agrees


def delay(material: Sources) -> bool:
    clip = channel(material, 0)
    print(f"{clip.reference.duration_s:.0f} s, {len(clip.reference.words)} words")
    messages = (records.CaptionsShown(at, "s", (each,)) for at, each in whisper_captions(clip))
    logs = {"Whisper tiny": log_of(clip, messages)}
    logs |= {name: planted_log(clip, **fault) for name, fault in _FAULTS.items()}
    agreed = [compare(name, clip, log) for name, log in logs.items()]
    return all(agreed)


def planted_gaps(words: Sequence[Word], rng: np.random.Generator) -> list[Span]:
    """About one a minute. Each is the fewest words that span 5 s, with no long pause."""
    gaps, first = [], 0
    while (first := first + rng.integers(60, 160)) < len(words):
        for first in range(first, len(words)):  # noqa: B020
            start = words[first].start
            last = next(
                (at for at in range(first, len(words)) if words[at].end >= start + GAP_S), 0
            )
            if last and all(words[at + 1].start - words[at].end < 1 for at in range(first, last)):
                gaps.append(Span(start, words[last].end))
                break
    return gaps


def gaps(material: Sources, minutes: float, first_seed: int) -> bool:
    seconds = planted = found = false = misfits = 0
    for seed in count(first_seed):
        clip, (name, fault) = channel(material, seed), [*_FAULTS.items()][seed % 2]
        holes = planted_gaps(clip.reference.words, np.random.default_rng(seed))
        words = [w for w in clip.reference.words if not overlap_s(holes, Span(w.start, w.end))]
        log = planted_log(clip, words, seed=seed, **fault)
        row = without_transcript(clip, log)
        told = gaps_of(row)
        missed = [hole for hole in holes if overlap_s(told, hole) < GAP_S / 2]
        wrong = [gap for gap in told if not overlap_s(holes, gap)]
        print(f"{name}: {len(holes)} planted; missed {missed}; false {wrong}", flush=True)
        seconds, planted = seconds + clip.reference.duration_s, planted + len(holes)
        found, false = found + len(holes) - len(missed), false + len(wrong)
        misfits += row["misfit"]["count"]
        if seconds >= minutes * 60:
            break
    print(f"{seconds:.0f} s: {found} of {planted} gaps found, {false} false, {misfits} misfits")
    return found == planted and not false and not misfits


def outcome(clip: Clip, row: Row) -> str:
    delay_ms = (row["latency_ms"]["settled"] or {}).get("p50")
    share = row["found"]["share"] or 0
    kinds = ", ".join(sorted({each["kind"] for each in row["misfit"]["stretches"]}))
    return (
        f"{clip.reference.duration_s:.0f} s, found {row['found']['words']} ({share:.0%}), "
        f"median {'none' if delay_ms is None else f'{delay_ms:.0f} ms'}, "
        f"uncaptioned {row['uncaptioned_speech']['share'] or 0:.0%}, "
        f"misfit {row['misfit']['share'] or 0:.0%} {kinds}"
    )


def with_other_words(clip: Clip, texts: Iterable[str]) -> list[Record]:
    """Captions that come just when the right ones would, so that only their words tell."""
    pairs = zip(clip.reference.words, cycle(texts))
    return planted_log(clip, [replace(word, text=text) for word, text in pairs])


def misfits(material: Sources) -> bool:
    """Every other sentence is heard, and the rest are shown. Many have the same reader and book."""
    halves = [Sources(material.sentences[half::2], material.music) for half in (0, 1)]
    clips, has_no_delay = [channel(half, 0) for half in halves], True
    for heard, shown in (clips, clips[::-1]):
        row = without_transcript(heard, with_other_words(heard, shown.reference.text.split()))
        print("another programme's:", outcome(heard, row), flush=True)
        has_no_delay &= not row["found"]["words"]
    return has_no_delay


def exact_log(clip: Clip) -> list[Record]:
    return planted_log(clip, jitter="0s")


def noise(material: Sources, data: Path) -> bool:
    """Right captions, 2 s late, for sound that is ever harder to hear. None may be a misfit."""
    clip = channel(Sources(material.sentences[::5], material.music), 0)
    log, voice = exact_log(clip), clip.audio.samples
    crowd = decoded(data / "noise/recordings/cafe.ogg")
    sounds = {
        f"{name} {below_db} dB below": voice
        + np.resize(bed, len(voice)) * np.float32(voice.std() / bed.std() / 10 ** (below_db / 20))
        for name, bed, levels_db in (("cafe", crowd, (5, 0)), ("music", material.music[0], (0,)))
        for below_db in levels_db
    }
    room = decoded(data / "noise/rooms/church.flac")
    echoed = np.fft.irfft(np.fft.rfft(voice, 2**23) * np.fft.rfft(room, 2**23))
    sounds["a church"] = echoed[np.abs(room).argmax() :][: len(voice)].astype(np.float32)
    has_no_misfit = True
    for name, samples in sounds.items():
        row = without_transcript(Clip(clip.reference, MemoryAudio(samples, RATE)), log)
        print(f"{name}:", outcome(clip, row), flush=True)
        has_no_misfit &= not row["misfit"]["count"]
    return has_no_misfit


def aligned(clips: Iterable[Clip]) -> list[Sentence]:
    """Those in which the aligner, given the transcript, times every word."""
    timed = (sentence_of(clip) for clip in with_word_times(list(clips), silent))
    return [each for each in timed if each.is_exact and all(w.is_timed for w in each.words)]


def voices(games: Path, data: Path) -> Iterator[tuple[str, str, list[Sentence]]]:
    game = games / "usr/share/games/fillets-ng"
    for language in ("cs", "nl"):
        lines = [line for line in game_lines(game, language) if line[0].exists()][:_LINES]
        clips = (Clip(Reference(p.stem, t, language=language), AudioFile(p)) for p, t in lines)
        yield "actors", language, aligned(clips)
    for language in ("de", "es", "fr", "ru"):
        said = (synthesised(text, language, 165) for _, text in game_lines(game, language))
        yield "espeak-ng", language, list(islice(filter(None, said), _LINES))
    for language in OTHER_LANGUAGES:
        clips = load_dataset(data / "speech/common-voice" / language).clips
        yield "Common Voice", language, aligned(clips)


def languages(material: Sources, games: Path, data: Path) -> bool:
    """Right captions 2 s late, and then the same words backwards, which must get no delay."""
    has_no_delay = True
    for name, language, sentences in voices(games, data):
        if not sentences:
            print(f"{name} {language}: not timed even with its transcript")
            continue
        clip = channel(Sources(sentences, material.music), 0, language)
        print(f"{name} {language}:", outcome(clip, without_transcript(clip, exact_log(clip))))
        backwards = [word.text for word in reversed(clip.reference.words)]
        row = without_transcript(clip, with_other_words(clip, backwards))
        print("  backwards:", outcome(clip, row), flush=True)
        has_no_delay &= not row["found"]["words"]
    return has_no_delay


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("games", type=Path)
    parser.add_argument("--only", choices=["delay", "gaps", "misfits", "noise", "languages"])
    parser.add_argument("--speech", choices=SPEECH, default="held out")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=11, help="of the first programme with gaps")
    arguments = parser.parse_args()
    data = Path(os.environ["CAPTIONBENCH_TEST_DATA"])
    material = sources(arguments.games, data, arguments.speech)
    parts = {
        "delay": lambda: delay(material),
        "gaps": lambda: gaps(material, arguments.minutes, arguments.seed),
        "misfits": lambda: misfits(material),
        "noise": lambda: noise(material, data),
        "languages": lambda: languages(material, arguments.games, data),
    }
    passed = [part() for name, part in parts.items() if arguments.only in (None, name)]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()

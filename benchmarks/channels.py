"""Real speech with music between, and captions for it, for the benchmark with no transcript."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.voices import RATE, Sentence, decoded, sentence_of
from captionbench.harness.audio import MemoryAudio, Samples, join
from captionbench.harness.captions import Caption
from captionbench.harness.clip import Clip
from captionbench.harness.endpoint import EndpointSpec
from captionbench.harness.machine.audio_files import content_key
from captionbench.harness.machine.cache import remembered
from captionbench.harness.progress import silent
from captionbench.harness.reference import Reference, Word
from captionbench.scenarios.datasets import load_dataset
from captionbench.streamers.local import whisper

# The finder was tuned on the first of each, and its figures are of the second.
SPEECH = {
    "tuning": {"librispeech-other/aligned.jsonl": "", "spontaneous": "", "ami-meetings": "EN2001e"},
    "held out": {
        "librispeech-clean/aligned.jsonl": "",
        "librispeech-chapter/aligned.jsonl": "",
        "ami-meetings": "ES2003",
    },
}
MUSIC = {"tuning": "hr-domina-*.ogg", "held out": "hr3-*.ogg"}
_BREAKS_S = (20, 6, 12, 0, 0)
_BEDS_DB = (15, None, None)  # music below the speech
_LEVEL = 0.05
_FRAME = RATE // 50

Message = tuple[float, Caption]


@dataclass(frozen=True)
class Sources:
    sentences: Sequence[Sentence]
    music: Sequence[Samples]


def sources(games: Path, data: Path, part: str) -> Sources:
    tracks = sorted(games.glob(f"usr/share/hyperrogue/music/{MUSIC[part]}"))
    if not tracks:
        raise SystemExit(f"{games} lacks the games' files; see --help")
    sentences = [
        sentence_of(clip)
        for name, prefix in SPEECH[part].items()
        for clip in load_dataset(data / "speech" / name).clips
        if clip.reference.id.startswith(prefix)
    ]
    return Sources(sentences, [decoded(track)[10 * RATE : 70 * RATE].copy() for track in tracks])


def channel(material: Sources, seed: int, language: str = "en") -> Clip:
    """Each sentence once, in passages of up to four. A third of those have music under them."""
    rng, parts, words, length = np.random.default_rng(seed), [], [], 0

    def music(samples: int, below_db: float) -> Samples:
        track = material.music[rng.integers(len(material.music))]
        piece = np.resize(np.roll(track, rng.integers(len(track))), samples)
        return _levelled(piece) * 10 ** (-below_db / 20) if samples else piece

    order = list(rng.permutation(len(material.sentences)))
    while order:
        parts.append(music(rng.choice(_BREAKS_S) * RATE, 3))
        length += len(parts[-1])
        passage = []
        for number in (order.pop() for _ in range(min(rng.integers(1, 5), len(order)))):
            sentence, at_s = material.sentences[number], length / RATE
            words += [Word(w.text, at_s + w.start, at_s + w.end) for w in sentence.words]
            passage.append(np.pad(_levelled(sentence.samples), (0, rng.integers(RATE // 2))))
            length += len(passage[-1])
        voice, below_db = join(passage), _BEDS_DB[rng.integers(len(_BEDS_DB))]
        parts.append(voice + music(len(voice), below_db) if below_db else voice)
    samples = join([*parts, music(8 * RATE, 3)]).astype(np.float32).clip(-1, 1)
    reference = Reference(
        f"channel-{seed}",
        "",
        word_times="dataset",
        duration_s=len(samples) / RATE,
        language=language,
    )
    return Clip(with_words(reference, words), MemoryAudio(samples, RATE))


def with_words(reference: Reference, words: Sequence[Word]) -> Reference:
    return replace(reference, text=" ".join(word.text for word in words), words=tuple(words))


def whisper_captions(clip: Clip) -> list[Message]:
    """Whisper tiny, live, on a clock that only its own work and the arrival of sound move."""

    def captioned() -> list[Message]:
        samples, options = join(clip.audio.blocks()), whisper.Options(threads=1)
        streamer = whisper.load(EndpointSpec("whisper", "whisper"), options, silent)
        offset_s = -time.process_time()

        def arriving() -> Iterator[Samples]:
            nonlocal offset_s
            given = 0
            while given < len(samples):
                offset_s = max(offset_s, (given + _FRAME) / RATE - time.process_time())
                due = max(int((time.process_time() + offset_s) * RATE), given + _FRAME)
                yield samples[given:due]
                given = due

        return [(time.process_time() + offset_s, each) for each in streamer.captions(arriving())]

    return remembered("benchmark-captions", content_key(clip.audio), list[Message], captioned)


def _levelled(samples: Samples) -> Samples:
    return samples * np.float32(_LEVEL / max(samples.std(), 1e-6))

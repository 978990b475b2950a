"""Speech that a stand-in can really hear: each word is a steady level, which spells it.

A word that loses a sample is heard as "cut", and one that is sent twice is heard twice.
"""

from random import Random

import numpy as np

from captionbench.harness.audio import MemoryAudio, from_pcm
from captionbench.harness.clip import Clip
from captionbench.harness.reference import Reference, Word

RATE = 16_000
WORDS_PER_FINAL = 4
_LOWEST_LEVEL = 1000
_SYLLABLES = [consonant + vowel for consonant in "bdgklmnprvz" for vowel in "aiou"]


def _spelling(level):
    return "".join(_SYLLABLES[level // 44**place % 44] for place in range(3))


def _samples(level):
    return (200 + level % 13 * 17) * RATE // 1000


def coded_clip(seconds, name="coded"):
    """About 160 words a minute, ending at any point of a frame."""
    random, pcm = Random(name), np.zeros(round(seconds * RATE), np.int16)
    words, end = [], 0
    for level in range(_LOWEST_LEVEL, 2**15):
        start = end + random.randint(20, 120) * RATE // 1000
        end = start + _samples(level)
        if end >= len(pcm):
            break
        pcm[start:end] = level
        words.append(Word(_spelling(level), start / RATE, end / RATE))
    reference = Reference(
        id=name,
        text=" ".join(word.text for word in words),
        words=tuple(words),
        word_times="dataset",
        duration_s=seconds,
        speech="synthetic",
    )
    return Clip(reference, MemoryAudio(from_pcm(pcm.tobytes()), RATE))


class Ear:
    """Gives (words, final): each word once the audio has gone `delay_s` past its end."""

    def __init__(self, delay_s=0.3, words_per_final=WORDS_PER_FINAL):
        self._delay = round(delay_s * RATE)
        self._words_per_final = words_per_final
        self._heard = self._level = self._since = 0
        self._unshown, self._open = [], []

    @property
    def heard_s(self):
        return self._heard / RATE

    def hear(self, frame):
        samples = np.frombuffer(frame, np.int16)
        for at in np.flatnonzero(np.diff(samples, prepend=self._level)).tolist():
            self._change(int(samples[at]), self._heard + at)
        self._heard += len(samples)
        while self._unshown and round(self._unshown[0].end * RATE) + self._delay <= self._heard:
            self._open = [*self._open, self._unshown.pop(0)]
            yield self._open, False
            if len(self._open) == self._words_per_final:
                yield self._open, True
                self._open = []

    def finish(self):
        self._change(0, self._heard)
        if words := self._open + self._unshown:
            self._open, self._unshown = [], []
            yield words, True

    def _change(self, level, at):
        if self._level:
            text = _spelling(self._level) if at - self._since == _samples(self._level) else "cut"
            self._unshown.append(Word(text, self._since / RATE, at / RATE))
        self._level, self._since = level, at

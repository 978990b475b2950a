"""A programme whose word times are known, with captions at a planted delay, in several forms."""

import subprocess
from dataclasses import dataclass

import numpy as np

from captionbench.harness.audio import MemoryAudio, Samples, blocks_at, join
from captionbench.harness.display import Display, DisplayRow
from captionbench.harness.machine.audio_files import write_wav
from captionbench.harness.reference import Word
from tests.support.cea608 import FRAME_S, Encoder, captioned_video

RATE = 16_000
COLUMNS = 32


@dataclass(frozen=True)
class OnAir:
    samples: Samples
    words: list[Word]

    @classmethod
    def of(cls, clips, tail_s=0.0):
        parts, words, at = [], [], 0.0
        for clip in clips:
            parts.append(join(blocks_at(clip.audio, RATE)))
            words += [Word(w.text, at + w.start, at + w.end) for w in clip.reference.words]
            at += len(parts[-1]) / RATE
        return cls(join([*parts, np.zeros(round(tail_s * RATE), np.float32)]), words)

    @property
    def length_s(self):
        return len(self.samples) / RATE

    def captioned(self, delay_s, lost=(0, 0)):
        """When each word shows, its text, and whether it begins a row."""
        column = COLUMNS
        for word in self.words:
            if not lost[0] <= word.end < lost[1]:
                begins = column + 1 + len(word.text) > COLUMNS
                column = len(word.text) + (0 if begins else column + 1)
                yield word.end + delay_s, word.text, begins

    def screens(self, delay_s, lost=(0, 0)):
        """Roll-up, on two rows."""
        rows = []
        for at, text, begins in self.captioned(delay_s, lost):
            rows = [*rows[-1:], text] if begins else [*rows[:-1], f"{rows[-1]} {text}"]
            placed = zip(rows, (13, 14)[-len(rows) :], strict=True)
            yield Display(at, tuple(DisplayRow(row, number) for row, number in placed))

    def wav(self, path):
        with path.open("wb") as file:
            write_wav(MemoryAudio(self.samples, RATE), file)
        return path

    def srt(self, path, delay_s, lost=(0, 0)):
        """Each cue restates the screen, as a roll-up's do."""
        screens = list(self.screens(delay_s, lost))
        ends = [*(screen.at for screen in screens[1:]), screens[-1].at + 2]
        cues = (
            f"{number}\n{_stamp(screen.at)} --> {_stamp(end)}\n"
            + "".join(f"{row.text}\n" for row in screen.rows)
            for number, (screen, end) in enumerate(zip(screens, ends, strict=True), 1)
        )
        path.write_text("\n".join(cues), encoding="utf-8")
        return path

    def video(self, path, delay_s, lost=(0, 0), **picture):
        """With CEA-608, whose last character of each word is due at the delay. It needs ffmpeg."""
        encoder = Encoder()
        for at, text, begins in self.captioned(delay_s, lost):
            typed = Encoder().do("roll-up 2", "return").go_to(14) if begins else Encoder()
            typed.write(text if begins else f" {text}")
            encoder.wait(round(at / FRAME_S) + 1 - len(typed.pairs) - len(encoder.pairs))
            encoder.pairs += typed.pairs
        frames = encoder.wait(round(self.length_s / FRAME_S) - len(encoder.pairs)).frames()
        picture = {"options": {"g": "60", "preset": "ultrafast"}} | picture
        mute = captioned_video(path.with_suffix(".mute.ts"), frames, **picture)
        inputs = ["-i", mute, "-i", self.wav(path.with_suffix(".wav"))]
        sound = ["-c:a", "aac", "-ar", "48000", "-ac", "2"]
        subprocess.run(["ffmpeg", "-v", "error", *inputs, "-c:v", "copy", *sound, path], check=True)
        return path


def _stamp(at):
    ms = round(at * 1000)
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02},{ms % 1000:03}"

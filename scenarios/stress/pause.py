"""A long pause in mid-clip, between two words."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, repeat

import numpy as np

from captionbench.harness.audio import Audio, Samples, blocks_at, join
from captionbench.harness.clip import Clip
from captionbench.harness.reference import SoundEvent, Stretch, Word
from captionbench.scenarios.stress.blocks import Processed, Tap, fade, length_s, positioned
from captionbench.scenarios.stress.effect import AudioEffect
from captionbench.scenarios.stress.levels import FRAME_S, frame_powers, merged
from captionbench.scenarios.stress.retime import with_moved_times
from captionbench.scenarios.stress.settings import Number, setting

PAUSE_LENGTH = Number(0.1, 600, "s", "length of the pause")
_TOUCHING_S = 0.001  # words that overlap by less than this are rounding, not two talkers


@dataclass(frozen=True)
class Pause(AudioEffect):
    """The speaker stops in mid-clip, between two words."""

    pause_s: float = setting("for", 3, PAUSE_LENGTH)

    def apply(self, clip: Clip, rng: np.random.Generator) -> Clip:
        return with_pause(clip, break_between_words(clip), self.pause_s)


def break_between_words(clip: Clip) -> float:
    """The middle of the widest gap that is near the middle of the speech."""
    reference = clip.reference
    if not reference.words:
        powers = frame_powers(clip, clip.audio)
        quarter = len(powers) // 4
        quietest = quarter + int(np.argmin(powers[quarter : len(powers) - quarter]))
        return min((quietest + 0.5) * FRAME_S, length_s(clip))
    timed: list[Word | SoundEvent | Stretch] = [
        *reference.words,
        *reference.sound_events,
        *reference.stretches,
    ]
    spans = np.array([(each.start, each.end) for each in timed], np.float64)
    inset = np.minimum(_TOUCHING_S, np.diff(spans) / 2) * [1, -1]
    busy = merged(spans + inset)
    gaps = np.column_stack([busy[:-1, 1], busy[1:, 0]])
    if not len(gaps):
        return min(float(spans.max()), length_s(clip))
    middles = gaps.mean(axis=1)
    off_centre = np.abs(middles - busy[[0, -1], [0, 1]].mean()) / (busy[-1, 1] - busy[0, 0])
    # Gaps in the middle half come first, then wider ones, then those nearer the middle.
    widths_ms = np.rint(np.diff(gaps).ravel() * 1000)
    best = np.lexsort((off_centre, -widths_ms, np.maximum(off_centre, 0.25)))[0]
    return min(float(middles[best]), length_s(clip))


def with_pause(clip: Clip, at_s: float, pause_s: float, filling: Audio | None = None) -> Clip:
    """The pause holds the clip's background, and `filling` on top of that."""
    rate = clip.audio.sample_rate
    count = round(pause_s * rate)
    shift_s = count / rate

    def move(start: float, end: float) -> tuple[float, float]:
        return (start + shift_s, end + shift_s) if (start + end) / 2 > at_s else (start, end)

    insert = partial(_insert, round(at_s * rate), count, clip.background, filling)
    paused = replace(clip, audio=Processed(clip.audio, insert))
    return with_moved_times(paused, length_s(clip) + shift_s, move)


def _insert(
    at: int, count: int, background: Audio | None, filling: Audio | None, audio: Audio
) -> Iterator[Samples]:
    rate = audio.sample_rate
    looped = Tap(repeat(join(blocks_at(background, rate))) if background else ())
    on_top = Tap(blocks_at(filling, rate) if filling else ())
    pause = (block + on_top.take(len(block)) for block in looped.blocks(count))
    for start, block in positioned(audio):
        block = block * fade(np.abs(np.arange(start, start + len(block)) - at), rate)
        if start <= at < start + len(block):
            yield from chain([block[: at - start]], pause, [block[at - start :]])
        else:
            yield block
    yield from pause  # spent by now, unless it comes after the last sample

"""Aligning the clips that have no word times, once for each audio and text."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from captionbench.harness.clip import Clip
from captionbench.harness.machine.audio_files import content_key
from captionbench.harness.machine.cache import remembered
from captionbench.harness.progress import PartDone, Progress
from captionbench.harness.reference import Reference, bare_language
from captionbench.scenarios.spoken_words import spoken_words
from captionbench.scenarios.word_times.fit import Timing, judged

_METHOD_VERSION = 6  # raise it when alignment changes, or the cache keeps the old times
_MOST_REPORTS = 20
_LEAST_REPORTED_S = 60
_NAMED_CLIPS = 10


def with_word_times(clips: Sequence[Clip], progress: Progress) -> list[Clip]:
    """A clip that cannot be aligned stays untimed, and its `timing_note` says why."""
    timer = _Timer(progress, sum(c.reference.duration_s or 0 for c in clips if _lacks_times(c)))
    timed = [
        dataclasses.replace(clip, reference=timer.timed(clip)) if _lacks_times(clip) else clip
        for clip in clips
    ]
    timer.finish()
    noted = [clip.reference for clip in timed if clip.reference.timing_note]
    for reference in noted[:_NAMED_CLIPS]:
        state = "is untimed" if reference.words is None else "has doubtful word times"
        progress(f"{reference.id} {state}: {reference.timing_note}")
    if len(noted) > _NAMED_CLIPS:
        progress(f"{len(noted) - _NAMED_CLIPS} more clips are untimed or doubtful")
    return timed


def _lacks_times(clip: Clip) -> bool:
    return clip.reference.words is None


class _Timer:
    def __init__(self, progress: Progress, total_s: float) -> None:
        self._progress = progress
        self._total_s = total_s
        self._done_s = self._reported_s = 0.0
        self._has_begun = False

    def timed(self, clip: Clip) -> Reference:
        reference = clip.reference
        language = bare_language(reference.language)
        if not (words := spoken_words(reference.text, language)):
            return replace(reference, words=())
        ignored = [stretch for stretch in reference.stretches if stretch.kind == "ignored"]

        def aligned() -> Timing:
            from threadpoolctl import threadpool_limits

            from captionbench.scenarios.word_times.aligner import align
            from captionbench.scenarios.word_times.hearing import heard_windows

            self._begin()
            with threadpool_limits(1, "blas"):  # on matrices this small, more threads only spin
                windows = heard_windows(clip.audio, ignored)
                return judged(words, align(windows, words, language, self._advance))

        key = [_METHOD_VERSION, content_key(clip.audio), words, language, ignored]
        done_s = self._done_s + (reference.duration_s or 0)
        timing = remembered("word-times", key, Timing, aligned)
        self._done_s = done_s
        if timing.words is None:
            return replace(reference, timing_note=timing.note)
        return replace(
            reference,
            words=timing.words,
            word_times="pocketsphinx" if language == "en" else "pocketsphinx-by-spelling",
            timing_note=None,
            lulls=timing.lulls,
            stretches=tuple(sorted([*ignored, *timing.untranscribed], key=lambda s: s.start)),
        )

    def finish(self) -> None:
        if self._reported_s:
            self._report(self._total_s)

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._progress(
                f"finding when each word was said in {self._total_s:.0f} s of audio (once)"
            )

    def _advance(self, by_s: float) -> None:
        self._done_s += by_s
        step_s = max(self._total_s / _MOST_REPORTS, _LEAST_REPORTED_S)
        if self._reported_s + step_s <= self._done_s < self._total_s - step_s / 2:
            self._report(self._done_s)

    def _report(self, done_s: float) -> None:
        self._reported_s = done_s
        self._progress(PartDone.of("aligning", done_s / self._total_s))

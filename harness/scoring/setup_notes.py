"""What tilts a run's figures, as far as its endpoints and references show it beforehand."""

import math
from collections.abc import Collection, Iterator, Sequence

from captionbench.harness.reference import Reference, Word
from captionbench.harness.run.info import RunInfo
from captionbench.harness.scoring.markup.summary import overlapping_turns

_OVERLAP_S = 0.1  # the times of words that only touch are often this far out
_MUCH_OVERLAP = 0.01


def setup_notes(info: RunInfo, references: Collection[Reference]) -> Iterator[str]:
    framed = [each for each in info.endpoints if each.frame_ms and each.route != "batch"]
    if len({each.frame_ms for each in framed}) > 1:
        frames = ", ".join(f"{each.label}: {each.frame_ms} ms" for each in framed)
        yield (
            f"The frame length differs ({frames}), and longer frames add delay; "
            "give all endpoints the same frame_ms."
        )
    for each in info.endpoints:
        if each.route == "watched" and each.settings.get("timed_by") == "arrival":
            yield (
                f"The captions of {each.label} come apart from its sound, so both are timed as "
                "they arrive here. The delay reads low by as long as the sound is held up."
            )
    clips = {each.id: each for each in reversed(list(references))}.values()  # the clean ones
    timed = [each.words for each in clips if each.words]
    said, at_once = sum(map(len, timed)), sum(map(_words_over_another_speaker, timed))
    # A transcript's turns may show it too, and then `markup_notes` has said so.
    if at_once > _MUCH_OVERLAP * said and not overlapping_turns(clips):
        yield (
            f"People talk at once in {at_once / said:.0%} of the words. Their order there is "
            "arbitrary, so captions in another order count as wrong."
        )


def _words_over_another_speaker(words: Sequence[Word]) -> int:
    count, speaker, until = 0, None, -math.inf
    for word in words:
        if word.speaker and word.is_timed:
            count += word.speaker != speaker and word.start < until - _OVERLAP_S
            if word.end > until:
                speaker, until = word.speaker, word.end
    return count

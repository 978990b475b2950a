"""How late an endpoint's media came back, where it sends any."""

from captionbench.harness.scoring.distribution import Distribution
from captionbench.harness.scoring.figures import Figure, Figures, delay

LATE_CUE_S = 1.0  # the least that any player buffers

FIGURES = (
    *delay(
        "stream_delay_ms",
        "the media comes back",
        "From when each tenth of a second of sound was due from us until it came back",
        Figure(
            "p50", "ms", "the median, until the media comes back", "Stream delay", headline=True
        ),
        short="stream_delay",
        exported=True,
    ),
    Figure(
        "late_cues",
        "number",
        f"Screens that came back over {LATE_CUE_S:g} s after their media could have been played",
        by_the_clock=True,
        exported=True,
    ),
    Figure(
        "unplaced_words",
        "number",
        "Words that count for accuracy alone, since our sound was not found in the returned stream",
        exported=True,
    ),
)


class ReturnTally:
    def __init__(self) -> None:
        self.stream_delay = Distribution()
        self.late_cues = 0
        self.unplaced_words = 0

    def merge(self, other: "ReturnTally") -> None:
        self.stream_delay.merge(other.stream_delay)
        self.late_cues += other.late_cues
        self.unplaced_words += other.unplaced_words

    def figures(self, media_returns: bool) -> Figures:
        return {
            "timeline": "returned" if media_returns else "arrival",
            "stream_delay_ms": self.stream_delay.figures(),
            "late_cues": self.late_cues if self.stream_delay.count else None,
            "unplaced_words": self.unplaced_words,
        }

"""How fast the words came, for someone who has to read them."""

from bisect import bisect_right

from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.figures import Figure, Figures
from captionbench.harness.scoring.metric import (
    counter,
    gauge,
)
from captionbench.harness.scoring.scorers.counts import Metrics, Score, Total, count_of, share
from captionbench.harness.scoring.scorers.word_map import bare
from captionbench.harness.scoring.verdicts import Captioned

BURST_MS = 1000


def score(clip: Captioned, settings: ScoringSettings) -> Score | None:
    if not clip.showing:
        return None
    words = clip.showing.words
    times = sorted(
        [round(word.shown_at * 1000) for word in words if not word.flushed and bare(word.text)]
    )
    if not times:
        return None
    burst = 1
    for last, at in enumerate(times):  # each word can add at most one to it
        burst += last >= burst and at - times[last - burst] < BURST_MS
    # The first caption only starts the clock: nothing says how long its words took to come.
    counts = {"words": len(times) - bisect_right(times, times[0]), "ms": times[-1] - times[0]}
    return Score(counts, peaks={"burst": (burst, clip.reference.id)})


def figures(total: Total) -> Figures:
    burst, clip = total.peaks.get("burst", (None, None))
    return {
        "words_per_min": share(total.counts["words"], total.counts["ms"] / 60_000),
        "largest_burst": {"words": burst, "clip": clip},
    }


FIGURES = (
    Figure(
        "words_per_min",
        "number",
        "How fast the words came on screen",
        by_the_clock=True,
        label="Reading",
        words="words per minute, as shown",
        exported=True,
    ),
    Figure(
        "largest_burst.words",
        "number",
        "The most words that came within a second",
        by_the_clock=True,
        aside="at most {} at once",
    ),
)
METRICS: Metrics = {
    counter("reading_words", "Words that the viewer had to read."): count_of("words"),
    counter("reading_seconds", "Time over which those words were shown."): lambda total: (
        total.counts["ms"] / 1000
    ),
    gauge("largest_burst_words", "Most words shown in one burst so far."): lambda total: figures(
        total
    )["largest_burst"]["words"],
}

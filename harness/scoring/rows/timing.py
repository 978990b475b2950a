"""Timing as counts that add, and the figures made of them: for a row, a window or one clip."""

from collections.abc import Mapping

from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.distribution import Distribution
from captionbench.harness.scoring.figures import Figure, Figures, delay
from captionbench.harness.scoring.rows import returns
from captionbench.harness.scoring.scorers.counts import share
from captionbench.harness.scoring.verdicts import ClipVerdict

HEADLINE_S = 2
ON_TIME = f"on_time.{HEADLINE_S}"

FIGURES = (
    Figure(
        ON_TIME,
        "share",
        f"The timed words that were right on screen within {HEADLINE_S} s of their end, to stay",
        by_the_clock=True,
        label="On time",
        words=f"share of words right within {HEADLINE_S} s",
        better="higher",
        headline=True,
        exported=True,
    ),
    Figure(
        "on_time.*",
        "share",
        "The timed words that were right on screen within so many seconds: 1, 2, 3 or 5",
        by_the_clock=True,
        exported=True,
        names="[0-9.]+",
    ),
    *delay(
        "latency_ms.first",
        "a word is first shown",
        "From a right word's end until it first stood in its place",
        short="first",
        exported=True,
    ),
    *delay(
        "latency_ms.settled",
        "a word stays",
        "From a right word's end until it was on screen and was not rewritten again",
        Figure(
            "p50",
            "ms",
            "the median, until a right word stays",
            "Delay",
            better="lower",
            headline=True,
        ),
        Figure(
            "p95", "ms", "95% of the delays were this or less", "p95", better="lower", headline=True
        ),
        short="settled",
        exported=True,
    ),
    *returns.FIGURES,  # here, so that its column stands beside the delay's
    *delay(
        "latency_ms.final",
        "a word is final",
        "From a right word's end until it had settled and the endpoint had marked it as final",
        Figure(
            "p50",
            "ms",
            "the median, until a right word is final",
            "Final",
            better="lower",
            headline=True,
        ),
        short="final",
        exported=True,
    ),
    *delay(
        "latency_ms.first_text",
        "a clip's first text",
        "From the start of a clip's first word until any word was shown",
        short="first_text",
        exported=True,
    ),
    *delay(
        "latency_ms.finalisation",
        "a clip is final",
        "From the end of a clip's last word until its last shown word was final",
        short="finalisation",
        exported=True,
    ),
    Figure(
        "stability.erasure",
        "ratio",
        "Flicker: words that were shown and taken back, for each word that stayed",
        label="Flicker",
        words="words erased per word",
        better="lower",
        headline=True,
        short="erasure",
        exported=True,
    ),
    Figure("stability.erased_words", "number", "Words that were shown and taken back"),
    Figure("stability.shown_words", "number", "Words of the last text shown"),
    Figure("timed_words", "number", "Reference words whose time is known", exported=True),
    Figure("untimed_words", "number", "Those that count for accuracy alone", exported=True),
    Figure(
        "flushed_words",
        "number",
        "Words shown only once we had asked to close",
        by_the_clock=True,
        exported=True,
    ),
    Figure("unscored_words", "number", "Shown words past the limit for one clip"),
    Figure(
        "words_never_captioned",
        "number",
        "Words lost to an outage or a stall",
        by_the_clock=True,
        exported=True,
    ),
)


def clip_delays(clip: ClipVerdict) -> dict[str, list[float | None]]:
    """Those of a clip as a whole, in seconds. Each needs the time of the speech's start or end."""
    reference = clip.captioned.reference
    said = [word for word in reference.words or () if word.basis != "unspoken"]
    if not clip.words or clip.sought is not None:
        return {"first_text": [], "finalisation": []}
    starts_timed = said[0].is_timed and all(s.start >= said[0].start for s in reference.stretches)
    ends_timed = said[-1].is_timed and all(s.end <= said[-1].end for s in reference.stretches)
    return {
        "first_text": [clip.first_text_s] if starts_timed else [],
        "finalisation": [clip.finalisation_s] if ends_timed else [],
    }


def clip_counts(clip: ClipVerdict) -> dict[str, int]:
    showing = clip.captioned.showing
    sought = clip.sought
    found = {"found_words": sought.found_words, "sought_words": sought.words} if sought else {}
    return found | {
        "erased_words": clip.erased_words,
        "shown_words": clip.shown_words,
        "flushed_words": clip.flushed_words,
        "untimed_words": clip.untimed_words,
        "unscored_words": showing.unscored_words if showing else 0,
    }


def on_time_counts(settled: Distribution, settings: ScoringSettings) -> dict[str, int]:
    within = {f"within {limit:g}": settled.count_within(limit) for limit in settings.on_time_s}
    return within | {"timed_words": settled.count + settled.missed}


def timing_figures(counts: Mapping[str, int], has_transcript: bool = True) -> Figures:
    """Of any sum of `clip_counts`, `on_time_counts` and the words that were never captioned."""
    as_counted = (
        "timed_words",
        "flushed_words",
        "untimed_words",
        "unscored_words",
        "words_never_captioned",
    )
    erased, shown = counts.get("erased_words", 0), counts.get("shown_words", 0)
    found = counts.get("found_words", 0)
    # Without a transcript, nobody knows how many words should have been on time.
    all_words = counts["timed_words"] if has_transcript else 0
    return {
        "found": {
            "share": share(found, counts.get("sought_words", 0)),
            "words": None if has_transcript else found,
        },
        **{name: counts.get(name, 0) for name in as_counted},
        "on_time": {
            name.removeprefix("within "): share(count, all_words)
            for name, count in counts.items()
            if name.startswith("within ")
        },
        "stability": {
            "erasure": share(erased, shown),
            "erased_words": erased,
            "shown_words": shown,
        },
    }

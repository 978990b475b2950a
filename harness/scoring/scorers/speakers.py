"""Who is shown as speaking, per clip and per word, under the best mapping of anonymous labels."""

import re
from collections import Counter, deque
from collections.abc import Mapping
from typing import Any

from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.figures import Figure, Figures
from captionbench.harness.scoring.metric import gauge
from captionbench.harness.scoring.scorers.counts import Metrics, Score, Total, share
from captionbench.harness.scoring.verdicts import Captioned

Pairs = Mapping[tuple[str, str], int]  # how often a speaker was given a label; "" is no label

_ANONYMOUS = re.compile(r"(speaker|spk|guest|s)?[ _-]*(\d+|[a-z])")


def score(clip: Captioned, settings: ScoringSettings) -> Score | None:
    reference, showing = clip.reference, clip.showing
    if not reference.speaker and not showing:
        return None
    counts: dict[Any, int] = {}
    if reference.speaker:
        counts["clip", _pair(reference.speaker, clip.prediction.speaker)] = 1
    if showing:
        counts["streams"] = showing.number == 0
    if showing and reference.words:
        pairs = Counter(
            _pair(speaker, word.speaker)
            for word in showing.words
            if word.reference_word is not None
            and (speaker := reference.words[word.reference_word].speaker or reference.speaker)
        )
        counts["words"] = pairs.total()
        counts["labelled_words"] = sum(times for (_, label), times in pairs.items() if label)
        counts["right_words"] = most_attributed(pairs)
    return Score(counts) if any(counts.values()) else None


def _pair(speaker: str, label: str | None) -> tuple[str, str]:
    return speaker.strip().casefold(), (label or "").strip().casefold()


def most_attributed(pairs: Pairs) -> int:
    """A label that is a speaker's name means that speaker. The rest map one to one, at best."""
    speakers = {speaker for speaker, _ in pairs}
    names = {label for _, label in pairs if label in speakers and not _ANONYMOUS.fullmatch(label)}
    weights: dict[str, dict[str, int]] = {}
    for (speaker, label), times in pairs.items():
        if label and label not in names and speaker not in names:
            weights.setdefault(label, {})[speaker] = times
    return sum(pairs.get((name, name), 0) for name in names) + _best_matching(weights)


def _best_matching(weights: Mapping[str, Mapping[str, int]]) -> int:
    """Add the labels one by one, each by the chain of reassignments that gains most."""
    label_of: dict[str, str] = {}
    total = 0
    for newcomer in weights:
        gains = {newcomer: 0}  # of the best chain that leaves this label without a speaker
        displaced_by: dict[str, tuple[str, str]] = {}
        best: tuple[int, str, str | None] = 0, newcomer, None
        waiting = deque([newcomer])
        while waiting:
            label = waiting.popleft()
            for speaker, weight in weights[label].items():
                gain, holder = gains[label] + weight, label_of.get(speaker)
                if holder is None:
                    best = (gain, label, speaker) if gain > best[0] else best
                    continue
                gain -= weights[holder][speaker]
                if holder not in gains or gain > gains[holder]:
                    gains[holder], displaced_by[holder] = gain, (label, speaker)
                    best = (gain, holder, None) if gain > best[0] else best
                    waiting.append(holder)
        gain, label, free = best
        total += gain
        if free is not None:
            label_of[free] = label
        while label != newcomer:
            label, speaker = displaced_by[label]
            label_of[speaker] = label
    return total


def figures(total: Total) -> Figures:
    """Null, not 0, for an endpoint that names no speakers."""
    counts, pairs = total.counts, total.grouped("clip")
    # Each stream numbers its speakers afresh, so no one mapping holds for several.
    if counts["streams"] > 1 and any(_ANONYMOUS.fullmatch(label) for _, label in pairs):
        pairs = {}
    clips = sum(pairs.values()) if any(label for _, label in pairs) else 0
    words = counts["words"] if counts["labelled_words"] else 0
    exact = sum(times for (speaker, label), times in pairs.items() if speaker == label)
    return {
        "clips": clips,
        "clip_attribution": share(most_attributed(pairs), clips),
        "exact_clip_attribution": share(exact, clips),
        "words": words,
        "word_attribution": share(counts["right_words"], words),
    }


FIGURES = (
    Figure(
        "word_attribution",
        "share",
        "The right words that had the right speaker",
        label="Speakers",
        words="of words had the right speaker",
        better="higher",
        exported=True,
    ),
    Figure(
        "clip_attribution",
        "share",
        "The clips that had the right speaker",
        label="Speakers",
        words="of clips had the right speaker",
        aside="{} of clips",
        exported=True,
    ),
    Figure(
        "exact_clip_attribution",
        "share",
        "The clips that named their speaker as the reference does",
    ),
    Figure("words", "number", "Words whose speaker was judged"),
    Figure("clips", "number", "Clips whose speaker was judged"),
)
METRICS: Metrics = {
    gauge(
        "speaker_attribution_ratio", "Clips or words with the right speaker so far.", "per"
    ): lambda total: {per: figures(total)[f"{per}_attribution"] for per in ("clip", "word")},
}

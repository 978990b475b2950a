"""Keyword and intent accuracy, and the time to detection."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from captionbench.harness.reference import Reference, Word
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.figures import Figure, Figures, delay
from captionbench.harness.scoring.metric import DETECTION, EXPECTED, MATCHED
from captionbench.harness.scoring.scorers.counts import (
    Metrics,
    Score,
    Total,
    count_delay,
    counts_of,
    delays_of,
    share,
)
from captionbench.harness.scoring.text.labels import without_labels
from captionbench.harness.scoring.text.spoken import Wording, spoken_tokens
from captionbench.harness.scoring.text.words import written_words
from captionbench.harness.scoring.verdicts import Captioned, Showing

Phrases = Mapping[str, Sequence[str]]  # by label

_MOST_COMMON = 50


class LabelScorer:
    """The predicted label is the prediction's own, or else that of a phrase in the captions."""

    def __init__(self, field: Literal["keyword", "intent"]) -> None:
        self.field = field
        self.FIGURES = (
            Figure(
                "accuracy",
                "share",
                f"The clips that got the right {field}",
                label=f"{field.capitalize()}s",
                words=f"of clips got the right {field}",
                better="higher",
                exported=True,
            ),
            *delay(
                "detection_ms",
                f"the right {field} is shown",
                f"From the end of its phrase until the right {field} was shown",
                Figure("p50", "ms", "", aside="median {} to detect"),
            ),
            Figure("total", "number", f"Clips whose reference names its {field}", exported=True),
            Figure("correct", "number", "Those that got the right one"),
            Figure("unlabelled", "number", "Those that got none"),
        )
        self.METRICS: Metrics = {
            EXPECTED: counts_of(**{field: "total"}),
            MATCHED: counts_of(**{field: "correct"}),
            DETECTION: delays_of(**{field: "detection"}),
        }

    def score(self, clip: Captioned, settings: ScoringSettings) -> Score | None:
        reference = clip.reference
        expected = reference.keyword if self.field == "keyword" else reference.intent
        if not expected:
            return None
        phrases = settings.keywords if self.field == "keyword" else settings.intents
        given = getattr(clip.prediction, self.field)
        words = written_words(clip.prediction.text)
        predicted = given or _find(phrases, words, reference.language)[0]
        is_right = _same(predicted, expected)
        counts: Counter[Any] = Counter(total=1, correct=is_right, unlabelled=not predicted)
        if clip.showing and reference.words:
            at = _detected_at(clip.showing, expected, {} if given else phrases, reference.language)
            if (last := _last_word(reference, expected, phrases)).is_timed:
                said = clip.showing.start + last.end
                count_delay(counts, "detection", at - said if is_right and at is not None else None)
        return Score(counts, [] if is_right else [(expected, predicted)])

    def figures(self, total: Total) -> Figures:
        counts = total.counts
        return {
            "total": counts["total"],
            "correct": counts["correct"],
            "accuracy": share(counts["correct"], counts["total"]),
            "unlabelled": counts["unlabelled"],
            "detection_ms": total.delays("detection"),
            "confusions": [
                {"reference": expected, "predicted": predicted or None, "times": times}
                for (expected, predicted), times in total.commonest(_MOST_COMMON)
            ],
        }


KEYWORD, INTENT = LabelScorer("keyword"), LabelScorer("intent")


def _same(one: str, other: str) -> bool:
    return one.strip().casefold() == other.strip().casefold()


def _find(phrases: Phrases, words: Sequence[str], language: str) -> tuple[str, range]:
    """The label of the longest phrase in `words`, the earliest of equals, and its words."""
    found = []
    for label, own in phrases.items():
        for phrase in own:
            wanted = [token.text for token in spoken_tokens(written_words(phrase), language)]
            tokens = Wording([phrase], language).tokens(words)
            text = f" {' '.join(token.text for token in tokens)} "
            if wanted and (character := text.find(f" {' '.join(wanted)} ")) >= 0:
                first = text.count(" ", 0, character)
                span = tokens[first].start, tokens[first + len(wanted) - 1].stop
                found.append((-len(wanted), span, label))
    _, span, label = min(found, default=(0, (0, 0), ""))
    return label, range(*span)


def _detected_at(showing: Showing, label: str, phrases: Phrases, language: str) -> float | None:
    if not phrases:
        times = [at for at, given in showing.labels if _same(given, label)]
        return min((at for at in times if showing.end is None or at <= showing.end), default=None)
    _, span = _find(phrases, [without_labels(word.text) for word in showing.words], language)
    words = showing.words[span.start : span.stop]
    if not words or any(word.flushed for word in words):
        return None
    return max(word.shown_at for word in words)


def _last_word(reference: Reference, label: str, phrases: Phrases) -> Word:
    """Of the label's phrase, or of the label itself, or else of the clip."""
    words = reference.words or ()
    own = [phrase for name, listed in phrases.items() if _same(name, label) for phrase in listed]
    _, span = _find({label: own or [label]}, [word.text for word in words], reference.language)
    return words[span.stop - 1] if span else max(words, key=lambda word: word.end)

"""Term recall: whether jargon and code-switched words appear in the captions at all."""

from collections import Counter
from typing import Any

import regex

from captionbench.harness.reference import bare_language
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.figures import Figure, Figures
from captionbench.harness.scoring.metric import EXPECTED, MATCHED
from captionbench.harness.scoring.passages import spoken_part
from captionbench.harness.scoring.scorers.counts import Metrics, Score, Total, counts_of, share
from captionbench.harness.scoring.text.normalisers import NORMALISERS
from captionbench.harness.scoring.text.words import folded, without_optional_marks, written_words
from captionbench.harness.scoring.verdicts import Captioned

# "C++" is not "C", but "Ada's" has "Ada".
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+(?:'(?!s\b)[\p{L}\p{M}]+)*[+#]*")
_COUNTS = ("total", "hits", "unseen_total", "unseen_hits", "lenient_hits", "errors", "words")


def score(clip: Captioned, settings: ScoringSettings) -> Score | None:
    reference = clip.reference
    is_control = reference.subset is not None and "control" in reference.subset.lower()
    if reference.terms:
        reference = spoken_part(reference)
    if not reference.terms and not is_control:
        return None
    language = bare_language(reference.language)
    shown = _spaced(clip.prediction.text, language)
    counts: Counter[Any] = Counter()
    missed = []
    for term in reference.terms:
        is_hit = _spaced(term.term, language) in shown
        counts["total"] += 1
        counts["hits"] += is_hit
        counts["unseen_total"] += term.unseen
        counts["unseen_hits"] += term.unseen and is_hit
        counts["lenient_hits"] += is_hit or any(
            _spaced(one, language) in shown for one in term.variants
        )
        if not is_hit:
            missed.append((term.term, reference.id))
    normaliser = NORMALISERS[settings.normaliser]
    words = normaliser.words(reference.text, clip.prediction.text, reference.language)
    counts["errors"], counts["words"] = len(normaliser.edits(*words)), len(words[0])
    if reference.subset is not None:
        counts.update({(name, reference.subset): counts[name] for name in _COUNTS})
    if is_control:
        counts["control_errors"] = counts.pop("errors")
        counts["control_words"] = counts.pop("words")
    return Score(counts, missed)


def term_words(text: str, language: str) -> tuple[str, ...]:
    return tuple(
        _WORD.findall(folded(without_optional_marks(" ".join(written_words(text))), language))
    )


def _spaced(text: str, language: str) -> str:
    """Each word between spaces, so that only whole words are found. No words: found nowhere."""
    words = term_words(text, language)
    return f" {' '.join(words)} " if words else f"\0{text}"


def figures(total: Total) -> Figures:
    counts = total.counts
    return {
        **_recall({name: counts[name] for name in _COUNTS}),
        "control_wer": share(counts["control_errors"], counts["control_words"]),
        "by_subset": {
            subset: _recall({name: counts[name, subset] for name in _COUNTS})
            for subset in total.grouped("words")
        },
        "missed": [
            {"term": term, "clip": clip, "times": times}
            for (term, clip), times in sorted(total.listed().items())
        ],
    }


def _recall(counts: dict[str, int]) -> Figures:
    return {
        "total": counts["total"],
        "hits": counts["hits"],
        "recall": share(counts["hits"], counts["total"]),
        "unseen_total": counts["unseen_total"],
        "unseen_recall": share(counts["unseen_hits"], counts["unseen_total"]),
        "lenient_recall": share(counts["lenient_hits"], counts["total"]),
        "wer": share(counts["errors"], counts["words"]),
    }


FIGURES = (
    Figure(
        "recall",
        "share",
        "The terms that were shown",
        label="Terms",
        words="of the terms were shown",
        better="higher",
        exported=True,
    ),
    Figure(
        "unseen_recall",
        "share",
        "The same for terms marked as unseen",
        aside="{} of unseen ones",
        exported=True,
    ),
    Figure(
        "lenient_recall",
        "share",
        "The terms that were shown, or a variant of them",
        aside="{} with variants",
        exported=True,
    ),
    Figure(
        "control_wer", "share", "The word error rate of the control subset", aside="control WER {}"
    ),
    Figure("wer", "share", "The word error rate of the clips with terms"),
    Figure("total", "number", "Terms in the references", exported=True),
    Figure("hits", "number", "Terms that were shown"),
    Figure("unseen_total", "number", "Terms marked as unseen"),
    Figure("by_subset.*", "share", "The rates above, for one subset", names=r".+\.(\w*recall|wer)"),
    Figure(
        "by_subset.*", "number", "The counts above, for one subset", names=r".+\.(\w*total|hits)"
    ),
)
METRICS: Metrics = {
    EXPECTED: counts_of(term="total", unseen_term="unseen_total", lenient_term="total"),
    MATCHED: counts_of(term="hits", unseen_term="unseen_hits", lenient_term="lenient_hits"),
}

"""Word and character error rates, and the words behind them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from msgspec.structs import replace

from captionbench.harness.reference import bare_language
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.figures import Figure, Figures
from captionbench.harness.scoring.metric import EXPECTED, MATCHED, counter
from captionbench.harness.scoring.passages import has_passages, spoken_part, transcribed_part
from captionbench.harness.scoring.scorers.counts import (
    Listing,
    Metrics,
    Score,
    Total,
    counts_of,
    share,
)
from captionbench.harness.scoring.scorers.presentation import count_case_and_punctuation
from captionbench.harness.scoring.scorers.word_map import WordMap
from captionbench.harness.scoring.text import long_texts
from captionbench.harness.scoring.text.edits import Edit, character_errors, longest_dropped
from captionbench.harness.scoring.text.normalisers import NORMALISERS
from captionbench.harness.scoring.text.spoken import is_plain, spoken_pair
from captionbench.harness.scoring.text.words import basic_words, is_unspaced, unspaced_count
from captionbench.harness.scoring.verdicts import Captioned

LEADING_WER = "accuracy.wer_spoken_without_passages"

_KINDS = {"replace": "substitution", "delete": "deletion", "insert": "insertion"}
_RATES = (
    *("errors", "deletions", "insertions", "reference_words"),
    *("spoken_errors", "spoken_words", "character_errors", "characters"),
)
_MOST_COMMON = 20
_QUOTED_WORDS = 40


def score(clip: Captioned, settings: ScoringSettings) -> Score:
    reference, text, showing = clip.reference, clip.prediction.text, clip.showing
    normaliser = NORMALISERS[settings.normaliser]
    said, shown = normaliser.words(reference.text, text, reference.language)
    edits = normaliser.edits(said, shown)
    listed: list[Listing] = []
    deletions = insertions = 0
    for kind, said_at, shown_at in edits:
        if kind == "replace":
            listed.append((said[said_at], shown[shown_at]))
        elif kind == "delete":
            deletions += 1
            listed.append((said[said_at], ""))
        else:
            insertions += 1
            listed.append(("", shown[shown_at]))
    # Where no spaces are written, those that punctuation leaves behind are no characters.
    space = "" if is_unspaced(reference.text) else " "
    unscored = showing.unscored_words if showing else 0
    spoken_errors, spoken_words = _as_spoken(clip, settings, said, shown, len(edits))
    counts: dict[Any, int] = {
        "errors": len(edits) + unscored,
        "deletions": deletions,
        "insertions": insertions + unscored,
        "reference_words": len(said),
        ("errors", reference.dataset): len(edits) + unscored,
        ("reference_words", reference.dataset): len(said),
        "spoken_errors": spoken_errors + unscored,
        "spoken_words": spoken_words,
        "characters": len(space.join(said)),
        "character_errors": showing.unscored_characters if showing else 0,
    }
    if not space:
        counts["unspaced"] = unspaced_count(said)
    if edits:
        counts["character_errors"] += character_errors(said, shown, edits, space)
    count_case_and_punctuation(reference.text, text, counts, (said, shown, edits))
    if has_passages(reference):
        counts |= _without_passages(clip, settings, counts)
    peaks = {}
    if deletions:
        peaks["dropped"] = _longest_run(reference.id, said, edits)
    if insertions:
        seen_from_shown = [("delete", at, 0) for kind, _, at in edits if kind == "insert"]
        peaks["extra"] = _longest_run(reference.id, shown, seen_from_shown)
    return Score(counts, listed, peaks, partial(_detail, clip, said, shown, edits))


def _longest_run(clip: str, words: list[str], edits: Sequence[Edit]) -> tuple[int, str, str]:
    start, end = longest_dropped(words, edits)
    return end - start, clip, " ".join(words[start:end][:_QUOTED_WORDS])


def _without_passages(
    clip: Captioned, settings: ScoringSettings, whole: dict[Any, int]
) -> dict[Any, int]:
    """What leaving them out takes off each count, so that other clips need count nothing twice."""
    reference = replace(spoken_part(clip.reference), words=None, stretches=())
    prediction = replace(clip.prediction, text=transcribed_part(clip))
    rest = score(replace(clip, reference=reference, prediction=prediction), settings).counts
    return {f"{name} in passages": whole[name] - rest[name] for name in _RATES}


def outside_passages(counts: Mapping[Any, int], name: str) -> int:
    """A count without the passages that the transcript or the recording lacks."""
    return counts[name] - counts.get(f"{name} in passages", 0)


def _as_spoken(
    clip: Captioned, settings: ScoringSettings, said: list[str], shown: list[str], errors: int
) -> tuple[int, int]:
    """Errors and reference words under `spoken`, given those under the run's normaliser."""
    if settings.normaliser == "spoken":
        return errors, len(said)
    reference, text = clip.reference.text, clip.prediction.text
    if settings.normaliser != "basic":
        language = bare_language(clip.reference.language)
        said, shown = basic_words(reference, language), basic_words(text, language)
    if not is_plain(reference, said) or (text != reference and not is_plain(text, shown)):
        said, shown = spoken_pair(reference, text, clip.reference.language)
    elif settings.normaliser == "basic":
        return errors, len(said)
    return long_texts.distance(said, shown, errors), len(said)


def _detail(clip: Captioned, said: list[str], shown: list[str], edits: Sequence[Edit]) -> Figures:
    """`said_at` is in seconds into the clip, and `shown_at` is run time."""
    timed = clip.reference.words or ()
    on_screen = clip.showing.words if clip.showing else ()
    said_at = _times(said, [(word.text, word.start) for word in timed])
    shown_at = _times(shown, [(word.text, word.shown_at) for word in on_screen])
    return {
        "reference": said,
        "shown": shown,
        "edits": [
            {
                "kind": _KINDS[kind],
                "reference": None if kind == "insert" else said[one],
                "shown": None if kind == "delete" else shown[other],
                "reference_index": one,
                "shown_index": other,
                "said_at": None if kind == "insert" else said_at[one],
                "shown_at": None if kind == "delete" else shown_at[other],
            }
            for kind, one, other in edits
        ],
    }


def _times(words: Sequence[str], timed: Sequence[tuple[str, float]]) -> Sequence[float | None]:
    if not timed:
        return [None] * len(words)
    places = WordMap(words, [text for text, _ in timed])
    return [timed[min(places[at], len(timed) - 1)][1] for at in range(len(words))]


def figures(total: Total) -> Figures:
    counts = total.counts
    errors, deletions, insertions = counts["errors"], counts["deletions"], counts["insertions"]
    by_dataset = {
        name: share(counts["errors", name], words)
        for name, words in total.grouped("reference_words").items()
    }
    rates = [rate for rate in by_dataset.values() if rate is not None]
    rest = {name: outside_passages(counts, name) for name in _RATES}
    return {
        "wer": share(errors, counts["reference_words"]),
        "wer_spoken": share(counts["spoken_errors"], counts["spoken_words"]),
        "unspaced_share": share(counts["unspaced"], counts["reference_words"]),
        "wer_without_passages": share(rest["errors"], rest["reference_words"]),
        "wer_spoken_without_passages": share(rest["spoken_errors"], rest["spoken_words"]),
        "substitutions": errors - deletions - insertions,
        "deletions": deletions,
        "insertions": insertions,
        "substitution_rate": share(errors - deletions - insertions, counts["reference_words"]),
        "deletion_rate": share(deletions, counts["reference_words"]),
        "insertion_rate": share(insertions, counts["reference_words"]),
        "reference_words": counts["reference_words"],
        "wer_macro": fmean(rates) if rates else None,
        "by_dataset": {name: {"wer": rate} for name, rate in by_dataset.items() if name},
        "cer": share(counts["character_errors"], counts["characters"]),
        "deletion_share": share(deletions, errors),
        "longest_dropped": _longest(total, "dropped"),
        "longest_extra": _longest(total, "extra"),
        "case_accuracy": share(counts["cased_right"], counts["cased"]),
        "punctuation_accuracy": share(counts["marks_right"], counts["marks"]),
        "common_errors": [
            {"reference": said or None, "shown": shown or None, "times": times}
            for (said, shown), times in total.commonest(_MOST_COMMON)
        ],
    }


def _longest(total: Total, kind: str) -> Figures:
    words, clip, text = total.peaks.get(kind, (0, None, None))
    return {"words": words if total.counts["reference_words"] else None, "clip": clip, "text": text}


FIGURES = (
    Figure(
        "wer",
        "share",
        "Word error rate: wrong, dropped and extra words, as a share of the words said",
        label="WER",
        better="lower",
        short="wer",
        exported=True,
    ),
    Figure(
        "wer_spoken",
        "share",
        'Word errors by how the words are said, so that "50 mg" is "fifty milligrams"',
        short="wer_spoken",
        exported=True,
    ),
    Figure(
        "unspaced_share",
        "share",
        "The reference words that are characters of a script without spaces",
    ),
    Figure(
        "wer_without_passages",
        "share",
        "`wer`, without the passages that the transcript or the recording lacks",
    ),
    Figure(
        "wer_spoken_without_passages",
        "share",
        "`wer_spoken` without them. Summaries lead with it, and rankings use it",
        label="Spoken WER",
        words="word errors as spoken, without passages that the transcript or recording lacks",
        better="lower",
        headline=True,
        exported=True,
    ),
    Figure("cer", "share", "Character error rate", exported=True),
    Figure(
        "wer_macro",
        "share",
        "The mean of the datasets' word error rates",
        label="Macro WER",
        words="the mean over datasets",
    ),
    Figure("by_dataset.*.wer", "share", "The word error rate of one dataset"),
    Figure("substitutions", "number", "Words that were shown wrong", exported=True),
    Figure("deletions", "number", "Words that were dropped", exported=True),
    Figure("insertions", "number", "Words that were shown and never said", exported=True),
    Figure("substitution_rate", "share", "The part of `wer` that is wrong words", better="lower"),
    Figure("deletion_rate", "share", "The part of `wer` that is dropped words", better="lower"),
    Figure("insertion_rate", "share", "The part of `wer` that is extra words", better="lower"),
    Figure("reference_words", "number", "Words of the references, once normalised", exported=True),
    Figure("deletion_share", "share", "The errors that are dropped words"),
    Figure("longest_dropped.words", "number", "The length of the longest passage that was dropped"),
    Figure("longest_extra.words", "number", "The same for words that were shown and never said"),
    Figure("case_accuracy", "share", "The right words that have the reference's letter case"),
    Figure(
        "punctuation_accuracy", "share", "The marks after right words that are as in the reference"
    ),
)


def _errors_by_kind(total: Total) -> dict[str, int]:
    errors, dropped, extra = (outside_passages(total.counts, name) for name in _RATES[:3])
    return {"substitution": errors - dropped - extra, "deletion": dropped, "insertion": extra}


def _outside_passages(name: str) -> Callable[[Total], int]:
    """A graph has no place for a caveat, so it leaves out what is no fault of the endpoint."""
    return lambda total: outside_passages(total.counts, name)


METRICS: Metrics = {
    counter("reference_words", "Reference words after normalising."): _outside_passages(
        "reference_words"
    ),
    counter("word_errors", "Substitutions, deletions and insertions.", "kind"): _errors_by_kind,
    counter("reference_characters", "Characters of the references."): _outside_passages(
        "characters"
    ),
    counter("character_errors", "Character edits."): _outside_passages("character_errors"),
    EXPECTED: counts_of(case="cased", punctuation="marks"),
    MATCHED: counts_of(case="cased_right", punctuation="marks_right"),
}

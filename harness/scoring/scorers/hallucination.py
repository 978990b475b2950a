"""Words that were shown where nobody spoke: in a clip with no speech, or in a long pause."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import inf
from operator import attrgetter

from captionbench.harness.reference import Reference
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.figures import Figure, Figures
from captionbench.harness.scoring.metric import (
    counter,
)
from captionbench.harness.scoring.pauses import PAUSE_S, pauses_in
from captionbench.harness.scoring.scorers.counts import (
    Listing,
    Metrics,
    Score,
    Total,
    counts_of,
    share,
)
from captionbench.harness.scoring.scorers.word_map import bare
from captionbench.harness.scoring.text.spoken import pronounce
from captionbench.harness.scoring.text.words import written_words
from captionbench.harness.scoring.verdicts import Captioned, Showing

_RECENT_WORDS = 12  # a partial that spells these out at greater length invents nothing
_QUOTED_WORDS = 20
_MOST_COMMON = 20


@dataclass
class _Silence:
    """Times are seconds into the clip."""

    start: float
    end: float
    next_word: int  # of the reference
    # Once the captions are known:
    first_extra: int = 0  # shown words before this place stand for the speech before the pause
    open_until: float = inf  # when the captions took up the speech after it


def score(clip: Captioned, settings: ScoringSettings) -> Score | None:
    reference, showing = clip.reference, clip.showing
    has_speech = reference.text[:1].isalpha() or any(map(bare, written_words(reference.text)))
    if has_speech and not showing:
        return None
    pauses = list(_pauses(reference)) if has_speech else [_Silence(0, reference.duration_s or 0, 0)]
    if not pauses:
        return None
    if showing:
        invented = sorted([*_left_standing(pauses, reference, showing)])
        invented += _taken_back(pauses, reference, showing)
    else:
        words = filter(bare, written_words(clip.prediction.text))
        invented = [(0, at, "final", word) for at, word in enumerate(words)]
    kinds = [kind for _, _, kind, _ in invented]
    counts = {
        "silence_ms": round(sum(pause.end - pause.start for pause in pauses) * 1000),
        "unmeasured_clips": not has_speech and reference.duration_s is None,
        "final": kinds.count("final"),
        "partial": kinds.count("partial"),
    }
    phrases: list[Listing] = [
        (kind, " ".join([word for *_, word in run][:_QUOTED_WORDS]))
        for (_, kind), run in groupby(invented, key=lambda word: (word[0], word[2]))
    ]
    return Score(counts, phrases)


_Invented = tuple[int, int, str, str]  # its pause, its place, "final" or "partial", and its text


def _pauses(reference: Reference) -> Iterator[_Silence]:
    for start, end in pauses_in(reference):
        yield _Silence(start, end, bisect_left(reference.words or (), end, key=attrgetter("start")))


def _left_standing(
    pauses: Sequence[_Silence], reference: Reference, showing: Showing
) -> Iterator[_Invented]:
    """Unmatched words at a pause, beyond those that may be wrong words for the speech before it."""
    shown, said = showing.words, reference.words or ()
    # A word that has no time may have been said on either side of a pause.
    matched = [
        (word.reference_word, at)
        for at, word in enumerate(shown)
        if word.reference_word is not None and said[word.reference_word].is_timed
    ]
    taken = 0
    for number, pause in enumerate(pauses):
        following = bisect_left(matched, (pause.next_word, 0))
        said_before, before = matched[following - 1] if following else (-1, -1)
        after = matched[following][1] if following < len(matched) else len(shown)
        right = {word.reference_word for word in shown[before + 1 : after]}
        between = range(said_before + 1, pause.next_word)
        unshown = sum(said[at].basis != "unspoken" and at not in right for at in between)
        pause.first_extra = before + 1
        for _ in range(unshown):
            while pause.first_extra < after and shown[pause.first_extra].reference_word is not None:
                pause.first_extra += 1
            pause.first_extra += 1
        if pause.next_word < len(said):
            resumes = following < len(matched) and said[matched[following][0]].start == pause.end
            resumed = shown[after].shown_at - showing.start if resumes else pause.end
            pause.open_until = max(pause.end, resumed)
        for at in range(max(pause.first_extra, taken), after):
            word = shown[at]
            shown_at = word.shown_at - showing.start
            if shown_at >= pause.open_until:
                break
            taken = at + 1
            is_extra = word.reference_word is None and not word.set_aside
            if is_extra and bare(word.text) and shown_at >= pause.start:
                is_final = word.final_at is not None or word.flushed
                yield number, at, "final" if is_final else "partial", word.text


def _taken_back(
    pauses: Sequence[_Silence], reference: Reference, showing: Showing
) -> Iterator[_Invented]:
    """Words that came during a pause and are not in the last text. Each counts once at a place."""
    starts = [showing.start + pause.start for pause in pauses]
    last = [bare(word.text) for word in showing.words]
    said = reference.words or ()
    aside = {
        at
        for at, word in enumerate(showing.words)
        if word.set_aside
        or (word.reference_word is not None and not said[word.reference_word].is_timed)
    }
    seen = set()
    for revision in showing.revisions:
        number = bisect_right(starts, revision.at) - 1
        pause = pauses[number]
        is_last = pause.next_word == len(reference.words or ())
        if number < 0 or (revision.at >= showing.start + pause.end and not is_last):
            continue
        for at, word in enumerate(revision.words, revision.kept):
            key = number, at, bare(word)
            if at >= pause.first_extra and key[2] and key not in seen and at not in aside:
                seen.add(key)
                if [key[2]] != last[at : at + 1] and key[2] not in _recent(reference, pause):
                    yield number, at, "partial", word


def _recent(reference: Reference, pause: _Silence) -> set[str]:
    words = (reference.words or ())[max(pause.next_word - _RECENT_WORDS, 0) : pause.next_word]
    return {bare(said) for word in words for said in (word.text, *pronounce(word.text))}


def figures(total: Total) -> Figures:
    counts = total.counts
    minutes = 0 if counts["unmeasured_clips"] else counts["silence_ms"] / 60_000
    return {
        "silence_s": counts["silence_ms"] / 1000,
        "final_words": counts["final"],
        "partial_words": counts["partial"],
        "final_words_per_min": share(counts["final"], minutes),
        "partial_words_per_min": share(counts["partial"], minutes),
        "phrases": [
            {"text": text, "final": kind == "final", "times": times}
            for (kind, text), times in total.commonest(_MOST_COMMON)
        ],
    }


FIGURES = (
    Figure(
        "final_words_per_min",
        "number",
        "Invented words in finals, for each minute without speech",
        label="Invented",
        words="words per minute without speech",
        better="lower",
        exported=True,
    ),
    Figure(
        "partial_words_per_min",
        "number",
        "The same for words that were only in partials",
        aside="{} in partials",
        exported=True,
    ),
    Figure("final_words", "number", "Invented words in finals", exported=True),
    Figure("partial_words", "number", "Invented words that were only in partials", exported=True),
    Figure(
        "silence_s",
        "s",
        f"Audio without speech, in stretches of {PAUSE_S:g} s or more",
        exported=True,
    ),
)
METRICS: Metrics = {
    counter("hallucinated_words", "Words shown for silence.", "stage"): counts_of(
        partial="partial", final="final"
    ),
    counter(
        "silence_seconds", "Audio with no speech, in stretches of 2 s or more."
    ): lambda total: total.counts["silence_ms"] / 1000,
}

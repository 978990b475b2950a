"""Passages that only one side has: speech that the transcript lacks, and text never said."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from msgspec.structs import replace
from rapidfuzz.distance import Levenshtein

from captionbench.harness.reference import Reference, Stretch, Word
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.pauses import LAG_S
from captionbench.harness.scoring.text.words import basic_words, is_unspaced
from captionbench.harness.scoring.timing.tokens import join_words, plain, split_words
from captionbench.harness.scoring.verdicts import Captioned, ShownWord

# Nobody speaks faster, so a stretch does not excuse an endpoint that floods it.
_MOST_WORDS_PER_S, _MOST_CHARACTERS_PER_S = 6, 12
_NEARBY_WORDS = 20


def has_passages(reference: Reference) -> bool:
    if not reference.words and not reference.stretches:
        return False
    bases = [word.basis for word in reference.words or ()]
    return "unspoken" in bases or "untranscribed" in [each.kind for each in reference.stretches]


def spoken_part(reference: Reference) -> Reference:
    """Without the text that the recording lacks. Its `words` stay, as shown words refer to them."""
    words = reference.words or ()
    unspoken = {at for at, word in enumerate(words) if word.basis == "unspoken"}
    if not unspoken:
        return reference
    spoken = with_less_text(reference, _without(reference.text, [w.text for w in words], unspoken))
    # A term that the text spells differently cannot be shown to lie in the part that was cut.
    spelt_out = with_less_text(reference, reference.text).terms
    others = tuple(term for term in reference.terms if term not in spelt_out + spoken.terms)
    return replace(spoken, terms=spoken.terms + others)


def transcribed_part(clip: Captioned) -> str:
    """The last text shown, without what it shows for the reference's stretches."""
    shown = clip.showing.words if clip.showing else ()
    aside = {at for at, word in enumerate(shown) if word.set_aside}
    return _without(clip.prediction.text, [word.text for word in shown], aside)


def with_less_text(reference: Reference, text: str) -> Reference:
    """Critical values and terms that `text` no longer has go with it."""
    said = f" {'  '.join(basic_words(text))} "

    def still_said(entries: Sequence[str]) -> Iterator[int]:
        """A value that is listed twice stays only as often as it is said."""
        seen: Counter[str] = Counter()
        for at, entry in enumerate(entries):
            phrase = "  ".join(basic_words(entry))
            seen[phrase] += 1
            if said.count(f" {phrase} ") >= seen[phrase]:
                yield at

    critical = tuple(reference.critical[at] for at in still_said(reference.critical))
    return replace(
        reference,
        text=text,
        critical=critical,
        critical_types={k: v for k, v in reference.critical_types.items() if k in critical},
        terms=tuple(reference.terms[at] for at in still_said([t.term for t in reference.terms])),
    )


def _without(text: str, words: Sequence[str], gone: set[int]) -> str:
    """`text` is much the same as `words`, of which those at the places `gone` are taken out."""
    if not gone:
        return text
    written = split_words(text)
    left_out: set[int] = set()
    for block in Levenshtein.opcodes(list(map(plain, words)), list(map(plain, written))):
        for offset in range(
            min(block.src_end - block.src_start, block.dest_end - block.dest_start)
        ):
            if block.src_start + offset in gone:
                left_out.add(block.dest_start + offset)
    return join_words(word for at, word in enumerate(written) if at not in left_out)


def with_stretches_set_aside(
    shown: Sequence[ShownWord], reference: Reference, start: float, settings: ScoringSettings
) -> tuple[ShownWord, ...]:
    """Mark the words that stand for a stretch. `start` is the clip's, on the captions' clock."""
    words, marked = reference.words or (), list(shown)
    if not reference.stretches or not words:
        return tuple(marked)
    anchors = [(-1, -1), *_anchors(shown, words), (len(words), len(shown))]
    starts = [word.start for word in words]
    said_at = [said for said, _ in anchors]

    def following_word(stretch: Stretch) -> int:
        return bisect_left(starts, (stretch.start + stretch.end) / 2)

    # Those between the same two anchors are taken as one.
    for gap, group in groupby(
        reference.stretches, lambda s: bisect_left(said_at, following_word(s))
    ):
        stretches = list(group)
        (said_before, shown_before), (said_after, shown_after) = anchors[gap - 1 : gap + 1]
        # The timed words on either side have as many shown words in their place.
        first = shown_before + 1 + _timed(words[said_before + 1 : following_word(stretches[0])])
        stop = shown_after - _timed(words[following_word(stretches[-1]) : said_after])
        nearby = anchors[max(gap - _NEARBY_WORDS, 1) : min(gap + _NEARBY_WORDS, len(anchors) - 1)]
        lags = [shown[at].shown_at - start - words[i].end for i, at in nearby]
        least_s = min(0, min(lags, default=-settings.early_s)) - LAG_S
        most_s = max(lags, default=settings.horizon_s) + LAG_S
        windows = [(start + s.start + least_s, start + s.end + most_s) for s in stretches]
        among = range(following_word(stretches[0]), following_word(stretches[-1]))
        # A word that has no time may have been said on either side.
        kept = {
            *among,
            *(at for at in range(said_before + 1, said_after) if not words[at].is_timed),
        }
        places = [
            at
            for at in range(first, stop)
            if (shown[at].flushed or any(a <= shown[at].shown_at <= b for a, b in windows))
            and shown[at].reference_word not in kept
        ]
        for at in places[: _most_words(stretches, reference)]:
            marked[at] = replace(shown[at], set_aside=True)
    return tuple(marked)


def _anchors(shown: Sequence[ShownWord], words: Sequence[Word]) -> list[tuple[int, int]]:
    """Places in the reference and on screen. A lone match may be a word of a stretch, by chance."""
    spoken = [(word.reference_word, at) for at, word in enumerate(shown) if plain(word.text)]
    anchors: dict[int, int] = {}
    for (one, one_at), (other, other_at) in pairwise(spoken):
        if one is not None and other is not None and other == one + 1:
            anchors |= {one: one_at, other: other_at}
    return [(said, at) for said, at in anchors.items() if words[said].is_timed]


def _timed(words: Sequence[Word]) -> int:
    return sum(word.is_timed for word in words)


def _most_words(stretches: Sequence[Stretch], reference: Reference) -> int:
    per_s = _MOST_CHARACTERS_PER_S if is_unspaced(reference.text) else _MOST_WORDS_PER_S
    return round(sum(stretch.end - stretch.start + 1 for stretch in stretches) * per_s)

"""Settling a reference's choices against what was shown, so that no scorer need know of them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec.structs import replace

from captionbench.harness.reference import Choice, Reference
from captionbench.harness.scoring.markup.lattice import UNKNOWN_TOKENS, Step, Tokens, best_way, fits
from captionbench.harness.scoring.markup.references import ANY_WORDS
from captionbench.harness.scoring.markup.shown import without_markup
from captionbench.harness.scoring.markup.summary import DOUBTFUL, is_wholly_unheard
from captionbench.harness.scoring.pauses import LAG_S, pauses_in
from captionbench.harness.scoring.text.spoken import pronounce
from captionbench.harness.scoring.text.words import basic_words, written_words
from captionbench.harness.scoring.timing.tokens import Joined, join_words, split_words
from captionbench.harness.scoring.verdicts import Captioned, Showing


def resolved(clip: Captioned, literal: bool) -> Captioned:
    """The reference in the reading that suits the captions best, and those without markup."""
    reference, showing, markup = clip.reference, clip.showing, clip.reference.markup
    if markup and markup.set_aside.keys() == {DOUBTFUL}:
        markup = None
    # A tag such as "<laugh>" is no word, whatever the reference has.
    if markup is None and (literal or "<" not in clip.prediction.text):
        return clip
    written = [w.text for w in showing.words] if showing else split_words(clip.prediction.text)
    words, speakers = without_markup(written, reference, only_tags=markup is None)
    # A clip that we stopped has lost the end of its text.
    choices = [
        choice for choice in (markup.choices if markup else ()) if choice.end <= len(reference.text)
    ]
    left_out: dict[int, str] = {}
    if choices:
        text, left_out = _chosen(reference, choices, words, _deep_in_a_pause(clip))
        reference = replace(reference, text=text, markup=None)
    if is_wholly_unheard(clip.reference):
        reference = replace(reference, duration_s=0.0)  # it is no silence to invent words in
    prediction = clip.prediction
    if words != written or left_out:
        prediction = replace(prediction, text=join_words(_joined(written, words, left_out)))
    if speakers and not prediction.speaker:
        prediction = replace(prediction, speaker=next(iter(speakers.values())))
    if showing and words != written:
        showing = _showing(showing, words, speakers)
    return replace(clip, reference=reference, prediction=prediction, showing=showing)


def _deep_in_a_pause(clip: Captioned) -> set[int]:
    """The shown words that came when nobody had spoken for a while, so that no mark takes them."""
    if not (showing := clip.showing):
        return set()
    pauses, found = pauses_in(clip.reference), set()
    for at, word in enumerate(showing.words):
        if word.reference_word is None and not (word.set_aside or word.flushed):
            shown_at = word.shown_at - showing.start
            begun = bisect_left(pauses, (shown_at - LAG_S,))
            if begun and shown_at < pauses[begun - 1][1]:
                found.add(at)
    return found


def _chosen(
    reference: Reference, choices: Sequence[Choice], words: list[str], charged: set[int]
) -> tuple[str, dict[int, str]]:
    """The reference's text, and the optional words to count as shown, by the word they precede.

    Those of `words` that stand for unheard speech become "".
    """
    text, language = reference.text, reference.language
    placed = [(at, token) for at, word in enumerate(words) for token in _tokens(word, language)]
    steps: list[Step] = []
    last = 0
    for choice in [*choices, None]:
        for word in written_words(text[last : choice.start if choice else None]):
            steps += (Step(((token,),)) for token in _tokens(word, language))
        if choice:
            own, last = _tokens(text[choice.start : choice.end], language), choice.end
            others = (_pattern(other) or _tokens(other, language) for other in choice.others)
            steps.append(Step((own, *others), choice.kind))
    parts, last = [], 0
    left_out: dict[int, str] = {}
    way = best_way(steps, [token for _, token in placed])
    for choice, taken in zip(choices, way, strict=True):
        reading = text[choice.start : choice.end]
        places = dict.fromkeys(placed[at][0] for at in taken.shown)
        if choice.kind in ANY_WORDS:
            stop = taken.shown.stop
            if stop < len(placed):
                places.pop(placed[stop][0], None)  # partly right, as "25" for "five"
            if taken.shown and taken.shown.start:
                places.pop(placed[taken.shown.start - 1][0], None)
            free = [at for at in places if at not in charged]
            for at in free[: UNKNOWN_TOKENS if choice.kind == "unknown" else None]:
                words[at] = ""
        elif taken.reading is None:
            at = placed[taken.shown.start][0] if taken.shown.start < len(placed) else len(words)
            left_out[at] = f"{left_out.get(at, '')} {reading}".lstrip()
        else:
            shown = [words[at] for at in places]
            reading = _as_shown((reading, *choice.others), taken.reading, shown, language)
        parts += [text[last : choice.start], reading]
        last = choice.end
    return " ".join(("".join(parts) + text[last:]).split()), left_out


def _as_shown(readings: Sequence[str], chosen: int, shown: Sequence[str], language: str) -> str:
    """Of readings that sound alike, such as "OK" and "okay", the one that was written."""
    if chosen and (pattern := _pattern(readings[chosen])):
        whole = (w for w in shown if any(fits(pattern[0], t) for t in _tokens(w, language)))
        return next(whole, readings[0])
    sound, written = _tokens(readings[chosen], language), _spaced(" ".join(shown))
    alike = (each for each in readings if _tokens(each, language) == sound)
    return next((each for each in alike if _spaced(each) in written), readings[chosen])


def _spaced(text: str) -> str:
    return f" {' '.join(basic_words(text))} "


@lru_cache(maxsize=2**16)
def _tokens(text: str, language: str) -> Tokens:
    said = (token for word in written_words(text) for token in pronounce(word, language))
    return tuple(token.replace("'", "") for token in said)


def _pattern(reading: str) -> Tokens:
    is_fragment = " " not in reading and "-" in (reading[:1], reading[-1:])
    return (reading.casefold(),) if is_fragment else ()


def _joined(written: Sequence[str], words: Sequence[str], added: dict[int, str]) -> Iterator[str]:
    for at, (old, word) in enumerate(zip([*written, ""], [*words, ""], strict=True)):
        if at in added:
            yield added[at]
        if word:
            yield Joined(word) if type(old) is Joined and at not in added else word


def _showing(showing: Showing, words: Sequence[str], speakers: dict[int, str]) -> Showing:
    """Every word keeps its place, since revisions and the reference's words count on those."""
    shown, speaker = [], None
    changed = {}
    for at, (word, text) in enumerate(zip(showing.words, words, strict=True)):
        speaker = speakers.get(at, speaker)
        if text != word.text:
            changed[at, word.text] = text
        shown.append(replace(word, text=text, speaker=word.speaker or speaker))
    revisions = tuple(
        replace(
            each, words=tuple(changed.get(key, key[1]) for key in enumerate(each.words, each.kept))
        )
        for each in showing.revisions
    )
    return replace(showing, words=tuple(shown), revisions=revisions)

"""Seeking a window of sound in more text than it can hold."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from captionbench.scenarios.finding.open_words import SoughtWord
from captionbench.scenarios.word_times.evidence import (
    COARSE,
    FINE,
    OTHER_SPEECH,
    STRAY_WORD,
    Grain,
    evidence_for,
)
from captionbench.scenarios.word_times.grammar import chains_of, grammar_of
from captionbench.scenarios.word_times.hearing import FRAMES_PER_S, HeardWindow
from captionbench.scenarios.word_times.placement import Sighting
from captionbench.scenarios.word_times.pronunciation import Ways, ways_to_say
from captionbench.scenarios.word_times.search import Chain, Grammar, Trellis

_RIVAL_FRAMES = 35
_MOST_PARTS = 600
_MOST_FINE_PARTS = 110  # of more, a coarse search chooses first
_MARGIN_PARTS = 6
# Prices in nats, lower than for a transcript: captions leave out words, and get others wrong.
_GAP_PRICES = {STRAY_WORD: 15.0, OTHER_SPEECH: 60.0}
_ONE_PART, _ANY_PARTS = 20.0, 45.0
_MARGIN = 2.0  # by which a word must fit better than those that it replaced


def sightings(
    window: HeardWindow, words: Sequence[SoughtWord], language: str
) -> dict[int, Sighting]:
    """Where the best path puts each word that it takes in. Most may be there by chance.

    A wrong word often sounds nearly right, and often comes late, as a revision. It would pass for
    a late right word, so a word has no evidence unless it fits better than those it replaced.
    """
    each = [(at, part) for at, w in enumerate(words) for part in ways_to_say(w.text, language)]
    each = each[:_MOST_PARTS]
    if len(each) > _MOST_FINE_PARTS:
        each = each[_likeliest(window, [part for _, part in each], language)]
    if not each:
        return {}
    grammar = _grammar([part for _, part in each], FINE)
    replaced = list(_chains_replaced(each, words, language))
    parts = [[*own, *former] for own, former in zip(grammar.parts, replaced, strict=True)]
    trellis = Trellis(replace(grammar, parts=parts))
    evidence = evidence_for(trellis.rows, window, FINE, language)
    found: dict[int, Sighting] = {}
    for leg in trellis.path(evidence, _RIVAL_FRAMES, open_ended=True):
        if leg.part is not None:
            word, frames = each[leg.part][0], window.frames[leg.frames]
            start, end = int(frames[0]) / FRAMES_PER_S, int(frames[-1] + 1) / FRAMES_PER_S
            is_own = all(other.states != leg.states for other in replaced[leg.part])
            phones = len(leg.states) // len(FINE.states)
            seen = Sighting(start, end, leg.evidence if is_own else -math.inf, leg.lead, phones)
            found[word] = found[word].joined(seen) if word in found else seen
    return found


def _chains_replaced(
    each: Sequence[tuple[int, Ways]], words: Sequence[SoughtWord], language: str
) -> Iterator[list[Chain]]:
    parts = [part for _, part in each]
    for number, (at, _) in enumerate(each):
        said = [
            [w[0] for t in text.split() for w in ways_to_say(t, language)]
            for text in words[at].replaced
        ]
        ways = tuple(tuple(chain(*phones)) for phones in said)
        yield [replace(one, price=-_MARGIN) for one in chains_of(parts, number, ways, FINE)]


def _likeliest(window: HeardWindow, parts: Sequence[Ways], language: str) -> slice:
    trellis = Trellis(_grammar(parts, COARSE))
    evidence = evidence_for(trellis.rows, window, COARSE, language)
    before = np.append(0, np.full(len(parts), 1 - _ANY_PARTS))
    scores, origins = trellis.origins(evidence, before)
    last = int(scores.argmax())
    return slice(max(int(origins[last]) - _MARGIN_PARTS, 0), last + _MARGIN_PARTS)


def _grammar(parts: Sequence[Ways], grain: Grain) -> Grammar:
    grammar = grammar_of(parts, grain)
    gaps = [replace(gap, price=_GAP_PRICES.get(gap.states[0], gap.price)) for gap in grammar.gaps]
    return replace(grammar, gaps=gaps, one_part=_ONE_PART, any_parts=_ANY_PARTS)

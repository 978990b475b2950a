"""The best path through a text, frame by frame (Viterbi's search).

Junction n lies before part n of the text. A chain of states leads from it to the next, for each way
to say that part. At any junction a path may also wait in a gap, such as a pause, or pass over text.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from captionbench.scenarios.word_times.phone_model import Floats

# A score's low bits are a tag that travels with it, so a path needs no pointers back.
Scores = NDArray[np.int64]
_TAG = 2**30 - 1
_STEPS_PER_NAT = 16
_NAT = _STEPS_PER_NAT * (_TAG + 1)
_NEVER = -(2**61)


@dataclass(frozen=True, slots=True)
class Chain:
    states: Sequence[int]
    price: float = 0.0  # in nats
    opening_price: float | None = None  # in the first frame, where a gap may only be going on


@dataclass(frozen=True)
class Grammar:
    parts: Sequence[Sequence[Chain]]
    gaps: Sequence[Chain]
    one_part: float  # the price of passing over it
    any_parts: float

    def backwards(self) -> "Grammar":
        def turned(chains: Sequence[Chain]) -> list[Chain]:
            return [Chain(chain.states[::-1], chain.price) for chain in chains]

        return replace(self, parts=[*map(turned, self.parts[::-1])], gaps=turned(self.gaps))


@dataclass(frozen=True, slots=True)
class Leg:
    """One chain on the best path."""

    part: int | None  # None for a gap
    states: Sequence[int]
    frames: range
    evidence: float  # in nats
    lead: float  # over the best path on which this part ends well before or after


class Trellis:
    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar
        self._size = len(grammar.parts) + 1
        said = [(at, chain) for at, chains in enumerate(grammar.parts) for chain in chains]
        waits = [(at, gap) for gap in grammar.gaps for at in range(self._size)]
        self._chains = [chain for _, chain in said + waits]
        self._starts = np.array([at for at, _ in said + waits], np.intp)
        self._ends = self._starts[: len(said)] + 1
        states = np.fromiter((state for chain in self._chains for state in chain.states), np.intp)
        # The evidence has a row for each of `rows`, and a column for each frame.
        self.rows, self._states = np.unique(states, return_inverse=True)
        lasts = np.cumsum([len(chain.states) for chain in self._chains]) - 1
        self._firsts = np.append(0, lasts[:-1] + 1)
        self._part_lasts, self._gap_lasts = lasts[: len(said)], lasts[len(said) :]
        self._prices = _scores([chain.price for chain in self._chains])
        self._opening_prices = _scores([c.opening_price or c.price for c in self._chains])
        self._one_part, self._any_parts = _scores([grammar.one_part, grammar.any_parts])

    def origins(
        self, evidence: Floats, before: NDArray[np.floating]
    ) -> tuple[NDArray[np.floating], Scores]:
        """Each junction's score after the frames, and the junction that its path set out from."""
        junctions = _scores(before) | np.arange(self._size)
        for _, junctions in self._search(evidence, junctions, retag=False):  # noqa: B007, B020
            pass
        return (junctions & ~_TAG) / _NAT, junctions & _TAG

    def path(self, evidence: Floats, reach: int, *, open_ended: bool = False) -> list[Leg]:
        """From the first junction to the last, or to any if it is `open_ended`.

        A rival ends `reach` frames away, or more.
        """
        before = np.append(0, np.full(self._size - 1, _NEVER))
        after = np.zeros_like(before) if open_ended else before
        said, reached = map(np.array, zip(*self._search(evidence, before, retag=True), strict=True))
        backwards = Trellis(self._grammar.backwards())
        rest = backwards._search(evidence[:, ::-1], after, retag=False)
        through = _nats(said) + _nats(np.array([junctions for _, junctions in rest]))[::-1, ::-1]
        legs, stop = [], len(reached) - 1
        junction = int(reached[-1].argmax()) if open_ended else self._size - 1
        while stop:
            start, number = divmod(int(reached[stop, junction] & _TAG), len(self._chains))
            junction, is_part = int(self._starts[number]), number < len(self._ends)
            gain = lead = 0.0
            if is_part:
                gain = float(said[stop, junction + 1] - reached[start, junction]) / _NAT
                ends = through[:, junction + 1]
                rivals = np.append(ends[: max(stop - reach, 1)], ends[stop + reach :])
                lead = float(ends[stop] - rivals.max())
            states = self._chains[number].states
            legs.append(Leg(junction if is_part else None, states, range(start, stop), gain, lead))
            stop = start
        return legs[::-1]

    def _search(
        self, evidence: Floats, before: Scores, *, retag: bool
    ) -> Iterator[tuple[Scores, Scores]]:
        """At first and after each frame, the scores of junctions: just said up to, and at all.

        With `retag`, a tag names the last chain and the frame in which it was entered.
        """
        junctions, never = self._passed_over(before), np.full(self._size, _NEVER)
        yield never, junctions
        states, moved = np.full((2, len(self._states)), _NEVER)
        tags, prices = np.arange(len(self._chains)), self._opening_prices
        for frame in evidence.T:
            entering = junctions[self._starts] - prices
            if retag:
                entering = entering & ~_TAG | tags
                tags += len(tags)
            moved[1:] = states[:-1]
            moved[self._firsts] = entering
            np.maximum(states, moved, out=states)
            states += _scores(frame).take(self._states, out=moved, mode="wrap")
            said = never.copy()
            np.maximum.at(said, self._ends, states[self._part_lasts])
            waited = states[self._gap_lasts].reshape(-1, self._size).max(axis=0)
            junctions, prices = self._passed_over(np.maximum(said, waited)), self._prices
            yield said, junctions

    def _passed_over(self, junctions: Scores) -> Scores:
        best: Scores = np.maximum(junctions, np.maximum.accumulate(junctions) - self._any_parts)
        np.maximum(best[1:], junctions[:-1] - self._one_part, out=best[1:])
        return best


def _scores(nats: NDArray[np.floating] | Sequence[float]) -> Scores:
    steps: Scores = np.rint(np.multiply(nats, _STEPS_PER_NAT)).astype(np.int64)
    return steps * (_TAG + 1)


def _nats(scores: Scores) -> Floats:
    return (scores // (_TAG + 1) / _STEPS_PER_NAT).astype(np.float32)

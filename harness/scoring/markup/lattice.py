"""The way through a reference's choices that needs the fewest edits to become what was shown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from captionbench.harness.reference import ChoiceKind
from captionbench.harness.scoring.markup.references import ANY_WORDS
from captionbench.harness.scoring.text import long_texts

Tokens = tuple[str, ...]
Costs = NDArray[np.int64]  # of the best way so far, for each count of shown tokens that it took

UNKNOWN_TOKENS = 3
# Edits decide. The small amounts break ties as sclite's weights do.
_EDIT = 2**20
_SWAP, _NOTHING, _LEAVE_OUT, _ABSORB = _EDIT + 2, 1, 3, 3
# A long text is cut amid right words, but not close to a mark that takes any words at all.
_WHOLE_CELLS = 10_000
_SURE_RUN, _CLEAR_OF_A_MARK, _MOST_TOKENS = 6, 12, 1000


@dataclass(frozen=True, slots=True)
class Step:
    """One token of the reference, or one of its choices."""

    readings: tuple[Tokens, ...]  # the reference's own comes first
    kind: ChoiceKind | None = None


@dataclass(frozen=True, slots=True)
class Taken:
    reading: int | None  # None if an optional word was left out
    shown: range  # with any inserted tokens around it


def best_way(steps: Sequence[Step], shown: Sequence[str]) -> Iterator[Taken]:
    """For each step that is a choice, in order."""
    for (first, start), (stop, end) in pairwise(_cuts(steps, shown)):
        if any(step.kind for step in steps[first:stop]):
            yield from _Lattice(shown, start, end).way(steps[first:stop])


def fits(pattern: str, token: str) -> bool:
    """A fragment, "th-" or "-ing", is any word that begins or ends so."""
    if pattern.endswith("-"):
        return token.startswith(pattern[:-1])
    return token.endswith(pattern[1:]) if pattern.startswith("-") else token == pattern


def _cuts(steps: Sequence[Step], shown: Sequence[str]) -> Iterator[tuple[int, int]]:
    yield 0, 0
    if len(steps) * len(shown) > _WHOLE_CELLS:
        # A choice equals no token, so no run of right words crosses one.
        ids: dict[str, int] = {}
        ours = [0 if s.kind else ids.setdefault(s.readings[0][0], len(ids) + 2) for s in steps]
        theirs = [ids.get(token, 1) for token in shown]
        marks = [0, *accumulate(step.kind in ANY_WORDS for step in steps)]
        last, margin = 0, _SURE_RUN // 2
        for block in long_texts.editops(ours, theirs, 64).as_opcodes():
            for at in range(block.src_start, block.src_end):
                is_sure = block.tag == "equal" and (
                    block.src_start + margin <= at <= block.src_end - margin
                )
                if is_sure and at - last < _MOST_TOKENS // 2:
                    since, until = max(at - _CLEAR_OF_A_MARK, 0), at + _CLEAR_OF_A_MARK
                    is_sure = marks[since] == marks[min(until, len(steps))]
                if is_sure or at - last > _MOST_TOKENS:
                    yield at, min(block.dest_start + at - block.src_start, block.dest_end)
                    last = at
    yield len(steps), len(shown)


class _Lattice:
    """An edit distance, a row at a time. Inside a step, a cost also holds the column at which
    its way entered that step, as a remainder, so that no table of every pair is kept."""

    def __init__(self, shown: Sequence[str], start: int, end: int) -> None:
        self._start, self._unit = start, end - start + 1
        self._columns = np.arange(self._unit, dtype=np.int64)
        self._places: dict[str, list[int]] = {}
        for at, token in enumerate(shown[start:end]):
            self._places.setdefault(token, []).append(at)

    def way(self, steps: Sequence[Step]) -> list[Taken]:
        costs, trail = self._columns * _EDIT, []
        for step in _joined(steps):
            ways = np.stack([*self._ways(step, costs * self._unit + self._columns)])
            costs, origins = np.divmod(ways.min(axis=0), self._unit)
            trail.append((step, ways.argmin(axis=0).astype(np.int32), origins.astype(np.int32)))
        taken, until = [], self._unit - 1
        for step, readings, entered in reversed(trail):
            since, reading = int(entered[until]), int(readings[until])
            if step.kind:
                shown = range(self._start + since, self._start + until)
                is_left_out = step.kind == "optional" and reading == len(step.readings)
                taken.append(Taken(None if is_left_out else reading, shown))
            until = since
        return taken[::-1]

    def _ways(self, step: Step, costs: Costs) -> Iterator[Costs]:
        if step.kind == "unknown":
            costs = costs.copy()
            for _ in range(UNKNOWN_TOKENS):
                costs[1:] = np.minimum(costs[1:], costs[:-1] + _ABSORB * self._unit)
            yield self._with_insertions(costs)
        elif step.kind in ANY_WORDS:
            yield self._with_insertions(costs, _ABSORB)
        else:
            for reading in step.readings:
                yield self._after(reading, costs) if reading else costs + _NOTHING * self._unit
            if step.kind == "optional":
                yield costs + _LEAVE_OUT * self._unit

    def _after(self, tokens: Tokens, costs: Costs) -> Costs:
        for token in tokens:
            paired = costs[:-1] + _SWAP * self._unit
            same = [t for t in self._places if fits(token, t)] if "-" in token else [token]
            if right := [at for each in same for at in self._places.get(each, ())]:
                paired[right] = costs[right]
            costs = costs + _EDIT * self._unit
            np.minimum(costs[1:], paired, out=costs[1:])
            costs = self._with_insertions(costs)
        return costs

    def _with_insertions(self, costs: Costs, each: int = _EDIT) -> Costs:
        ramp = self._columns * (each * self._unit)
        return np.minimum.accumulate(costs - ramp) + ramp


def _joined(steps: Sequence[Step]) -> Iterator[Step]:
    for is_choice, group in groupby(steps, lambda step: step.kind is not None):
        run = list(group)
        yield from run if is_choice else [Step((tuple(step.readings[0][0] for step in run),))]

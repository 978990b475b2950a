"""How a run stands while it goes on: the counts and states that the live figures are read from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from captionbench.harness.scoring.rows.health import Health
from captionbench.harness.scoring.rows.live_state import LiveState
from captionbench.harness.scoring.rows.pacing import Pacing
from captionbench.harness.scoring.rows.table import RowKey
from captionbench.harness.scoring.rows.tally import RowTally

Pair = tuple[str, str]  # endpoint and condition


@dataclass(frozen=True)
class Standing:
    """Its size depends on the rows and on how widely delays vary, and not on the captions."""

    rows: Mapping[RowKey, RowTally]
    health: Mapping[Pair, Health]
    live: Mapping[Pair, LiveState]
    pacing: Pacing
    now: float | None  # the run time that has been scored, unless nothing is playing
    has_transcript: bool

    def of_a_lost_worker(self) -> Self:
        """What it had counted stands, and its streams are gone."""
        return replace(self, live={pair: LiveState() for pair in self.live}, now=None)

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        first = parts[0]
        if len(parts) == 1:
            return first
        whole = cls(
            {key: RowTally() for key in first.rows},
            {pair: Health() for pair in first.health},
            {pair: LiveState.merged([part.live[pair] for part in parts]) for pair in first.live},
            Pacing(first.pacing.settings),
            min((part.now for part in parts if part.now is not None), default=None),
            first.has_transcript,
        )
        for part in parts:
            whole.pacing.merge(part.pacing)
            for key, tally in part.rows.items():
                whole.rows[key].merge(tally)
            for pair, health in part.health.items():
                whole.health[pair].merge(health)
        return whole

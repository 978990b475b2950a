"""How far a stream's returned media has come, which decides when its audio is over."""

import math
from collections.abc import Sequence

from captionbench.harness.display import DisplayRow
from captionbench.harness.limits import HOLD_S

# Longer than for a recogniser, since no close flushes what a captioner still has.
STILL_S = 5.0
_UNPLACED_STILL_S = 15.0


class ReturnProgress:
    """One stream's, over all its connections. Places on the returned timeline are in run time."""

    def __init__(self, horizon_s: float) -> None:
        self.is_open = True  # the stream has not ended
        self.moved_at = -math.inf  # when something last came back
        self._horizon_s = horizon_s
        self._reached = -math.inf
        self._behind_s: float = HOLD_S
        self._texts: list[str] = []
        self._changed: float | None = None
        self._unplaced_at: float | None = None

    def reach(self, until: float, now: float) -> None:
        self._reached = max(self._reached, until)
        self.moved_at, self._behind_s = now, now - until

    def show(self, rows: Sequence[DisplayRow], place: float | None, now: float) -> None:
        texts = [row.text for row in rows if row.text.strip()]
        self.moved_at = now
        if texts and texts != self._texts:
            self._texts = texts
            if place is None:
                self._unplaced_at = now
            else:
                self._changed, self._unplaced_at = place, None

    def is_past(self, last_word: float, now: float) -> bool:
        """Whether the captions of all words up to then have come back, or never will."""
        if now - self._behind_s >= last_word + self._horizon_s:
            return True
        if self._unplaced_at is not None:
            return now - max(self._unplaced_at, last_word) >= _UNPLACED_STILL_S
        changed = self._changed
        return changed is not None and self._reached >= max(changed, last_word) + STILL_S

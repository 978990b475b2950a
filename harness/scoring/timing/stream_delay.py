"""How late one stream's media is coming back."""

from collections import deque

from captionbench.harness.limits import HOLD_S
from captionbench.harness.run.records import Returned, RowsShown
from captionbench.harness.scoring.rows.returns import LATE_CUE_S, ReturnTally
from captionbench.harness.scoring.verdicts import HeldSpan

_PLACING_S = 2.0  # until the next second of sound has been found and logged
_RECENT_SPANS = 30  # of a second each


class StreamDelay:
    def __init__(self, tally: ReturnTally) -> None:
        self.heard_late_s = 0.0  # a sound card's own delay, which is not the captioner's
        self._tally = tally
        self._recent_s: deque[float] = deque(maxlen=_RECENT_SPANS)
        self._logged_after_s: deque[float] = deque(maxlen=_RECENT_SPANS)
        self._until = 0.0
        self._spans: deque[HeldSpan] = deque()  # of clips that have no verdict yet

    @property
    def behind_s(self) -> float:
        """What was due longer ago than this should have been logged as returned."""
        return max(self._logged_after_s, default=HOLD_S) + _PLACING_S

    def add(self, span: Returned) -> list[float]:
        delays_s = [delay_s - self.heard_late_s for delay_s in span.delays_s]
        for delay_s in delays_s:
            self._tally.stream_delay.add(delay_s)
        if delays_s:
            self._recent_s.append(max(span.delays_s))
            self._spans.append(HeldSpan(span.start, span.end, max(delays_s)))
        self._logged_after_s.append(span.at - span.end)
        self._until = span.end
        return delays_s

    def take_spans(self, start: float, end: float) -> tuple[HeldSpan, ...]:
        """Those of one clip. Earlier ones are forgotten."""
        while self._spans and self._spans[0].end <= start:
            self._spans.popleft()
        return tuple([span for span in self._spans if span.start < end])

    def count_if_late(self, shown: RowsShown) -> None:
        if shown.delay_s is not None and self._recent_s and shown.rows:
            self._tally.late_cues += shown.delay_s > max(self._recent_s) + LATE_CUE_S

    def at(self, now: float) -> float | None:
        """The largest of late. It grows while nothing comes."""
        if not self._recent_s:
            return None
        overdue_s = max(now - self._until - self.behind_s, 0)
        return max(self._recent_s) + overdue_s - self.heard_late_s

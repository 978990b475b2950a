"""How the streams to one endpoint, under one condition, stand right now."""

from collections.abc import Iterable, Sequence
from typing import Self

from msgspec import Struct, field

from captionbench.harness.scoring.drift.recent import RecentCourses
from captionbench.harness.scoring.scorers.counts import share


class LiveState(Struct):
    """What moves at once, before any verdict closes. Each time is that of the worst stream.

    While only untimed clips play, nobody knows what is awaited, so that is None.
    """

    active_streams: int = 0
    tried_lanes: int = 0
    connected_lanes: int = 0
    key_refused: bool | None = None
    resting: bool = False
    caption_lag_s: float | None = None  # of the newest right word, or the oldest still awaited
    caption_age_s: float | None = 0.0  # since speech began that no caption has followed
    overdue_words: int | None = 0  # ended over 2 s ago, and the screen has not reached them
    stream_delay_s: float | None = None  # the largest of late, where media comes back
    lag_drift: RecentCourses = field(default_factory=RecentCourses)
    timestamp_drift: RecentCourses = field(default_factory=RecentCourses)
    # With no transcript, these stand in for the lag, the age and the overdue words.
    down_streams: int = 0
    uncaptioned_s: float = 0.0  # of speech whose captions are due, since the last caption
    found_delay_s: float | None = None  # the mean, of the last minute that was examined

    @property
    def connected(self) -> float | None:
        return share(self.connected_lanes, self.tried_lanes)

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        """Of workers. Only a run with a transcript is scored in parts."""
        tried = [part for part in parts if part.tried_lanes]
        # A worker that has ended keeps its last drift, which is stale while others play on.
        drifting = tried or parts
        whole = cls(
            active_streams=sum(part.active_streams for part in parts),
            tried_lanes=sum(part.tried_lanes for part in parts),
            connected_lanes=sum(part.connected_lanes for part in parts),
            key_refused=any(part.key_refused for part in tried) if tried else None,
            resting=bool(tried) and all(part.resting for part in tried),
            stream_delay_s=_worst(part.stream_delay_s for part in parts),
            lag_drift=RecentCourses.merged(part.lag_drift for part in drifting),
            timestamp_drift=RecentCourses.merged(part.timestamp_drift for part in drifting),
        )
        if waiting := [part for part in parts if part.active_streams or part.caption_age_s]:
            overdue = [part.overdue_words for part in waiting if part.overdue_words is not None]
            whole.overdue_words = sum(overdue) if overdue else None
            whole.caption_lag_s = _worst(part.caption_lag_s for part in waiting)
            whole.caption_age_s = _worst(part.caption_age_s for part in waiting)
        return whole


def _worst(times_s: Iterable[float | None]) -> float | None:
    return max((each for each in times_s if each is not None), default=None)

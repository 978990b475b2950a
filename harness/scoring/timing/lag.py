"""The points that a stream's drift is fitted to: its lag, and the error of its timestamps."""

from bisect import bisect_left

from captionbench.harness.scoring.drift.course import LEAST_SPAN_S, Course
from captionbench.harness.scoring.drift.points import ConnectionPoints, RecentPoints
from captionbench.harness.scoring.drift.recent import RecentDrift
from captionbench.harness.scoring.rows.drift import RunDrift
from captionbench.harness.scoring.rows.table import Results
from captionbench.harness.scoring.timing.programme import Said
from captionbench.harness.scoring.timing.segment import Token

_LATEST_STAMP_S = 1e12


class ByConnection:
    """One delay of a stream. A new connection sheds what had built up, so each is fitted alone."""

    def __init__(self, recent: RecentDrift | None) -> None:
        self._recent = recent
        self._course = Course()
        self._connection = -1
        self._points: ConnectionPoints | None = None
        self._recent_points = RecentPoints()

    def add(self, connection: int, time_s: float, delay_s: float) -> None:
        if connection < self._connection:
            return
        if connection > self._connection or not self._points:
            if self._points:
                self._course.add(*self._points.points())
            self._points, self._recent_points = ConnectionPoints(), RecentPoints()
            self._connection = connection
        self._points.add(time_s, delay_s)
        if self._recent:
            self._recent.add(self._recent_points, time_s, delay_s)

    def close(self) -> Course:
        """The stream has ended."""
        # Most streams are one short clip, which is not worth a fit.
        if self._points and (self._course.span_ms or self._points.span_s >= LEAST_SPAN_S):
            self._course.add(*self._points.points())
        return self._course


class LagPoints:
    """A caption's lag is its arrival, minus the end of the newest right word that it brought."""

    def __init__(self, run: RunDrift, results: Results) -> None:
        self.lag = ByConnection(run.recent_lag if results.is_live else None)
        self.timestamp_error = ByConnection(run.recent_timestamp_error if results.is_live else None)
        self.last_lag_s: float | None = None
        self._of_the_soak = run.lag if results.is_soak else None
        self._offset_s = results.windows.offset_s  # of the run being read, when several are merged
        # By arrival: the caption's connection, and the end of its newest word.
        self._captions: dict[float, tuple[int, float]] = {}

    def add_word(self, token: Token, shown_at: float, end: float) -> None:
        if (known := self._captions.get(shown_at)) is None:
            self._captions[shown_at] = token.link.number, end
        elif end > known[1]:
            self._captions[shown_at] = known[0], end

    def add_timestamp(self, token: Token, end_s: float, said: Said) -> None:
        """`end_s` is where the endpoint says that the word ended, on its connection's clock."""
        if said.is_scored and not token.flushed and -_LATEST_STAMP_S < end_s < _LATEST_STAMP_S:
            error_s = token.link.audio_from + end_s - said.end
            self.timestamp_error.add(token.link.number, self._offset_s + said.end, error_s)

    def close_captions(self, before: float) -> None:
        """Those that came before this can be given no further word."""
        times = sorted(self._captions)
        for at in times[: bisect_left(times, before)]:
            connection, end = self._captions.pop(at)
            self.last_lag_s = lag_s = at - end
            self.lag.add(connection, time_s := self._offset_s + end, lag_s)
            if self._of_the_soak:
                self._of_the_soak.add(time_s, lag_s)

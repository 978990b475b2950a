"""When a lane may next try to connect."""

from random import Random

from captionbench.harness.errors import EndpointError

_FIRST_WAIT_S = 0.25
_LONGEST_WAIT_S = 10.0
_STEADY_S = 10.0  # a connection that lasted this long starts the waits afresh
_REFUSALS_BEFORE_GIVING_UP = 3


class Retries:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._wait_s = _FIRST_WAIT_S
        self._refusals: list[EndpointError] = []
        self.not_before = 0.0
        self.in_outage = False

    @property
    def hopeless(self) -> EndpointError | None:
        """Outside a soak, the reason not to try the lane's remaining clips."""
        enough = len(self._refusals) >= _REFUSALS_BEFORE_GIVING_UP
        return self._refusals[-1] if enough else None

    def refused(self, error: EndpointError, now: float) -> None:
        self._refusals = [*self._refusals[-_REFUSALS_BEFORE_GIVING_UP:], error]
        self._back_off(now)

    def dropped(self, lasted_s: float, now: float) -> None:
        self._refusals.clear()
        if lasted_s >= _STEADY_S:
            self._wait_s = _FIRST_WAIT_S
        self._back_off(now)

    def paused(self) -> None:
        """The programme has stopped, so it need not begin again before there is a connection."""
        self.in_outage = False

    def connected(self) -> None:
        self.in_outage = False

    def played_to_the_end(self) -> None:
        self._refusals.clear()
        self._wait_s = _FIRST_WAIT_S

    def _back_off(self, now: float) -> None:
        self.in_outage = True
        # Spread, so that streams which failed together do not return together.
        self.not_before = now + self._wait_s * self._random.uniform(0.5, 1)
        self._wait_s = min(self._wait_s * 2, _LONGEST_WAIT_S)

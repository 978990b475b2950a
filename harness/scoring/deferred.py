"""Work on closed clips, which is put off so that many are done together."""

from collections.abc import Callable

_WORDS = 2_000


class Deferred:
    """Code that runs once for a clip has left the processor's caches by the next one.

    Scoring clips back to back takes well under half the time.
    """

    def __init__(self) -> None:
        self._work: list[Callable[[], None]] = []
        self._words = 0

    def add(self, work: Callable[[], None], words: int = 0) -> None:
        """It is done in its turn. `words` is how many it keeps in memory until then."""
        self._work.append(work)
        self._words += words + 1
        if self._words > _WORDS:
            self.finish()

    def finish(self) -> None:
        waiting, self._work, self._words = self._work, [], 0
        for work in waiting:
            work()

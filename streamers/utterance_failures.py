"""An error about one utterance costs its words, and leaves the stream open."""

from captionbench.harness.captions import Note
from captionbench.harness.errors import EndpointError

_MOST_IN_A_ROW = 3


class UtteranceFailures:
    """An endpoint that fails again and again, or does nothing else, has failed as a whole."""

    def __init__(self, most_in_a_row: int | None = _MOST_IN_A_ROW) -> None:
        self._most_in_a_row = most_in_a_row
        self._in_a_row = 0
        self._last: EndpointError | None = None
        self._any_transcribed = False

    def transcribed(self) -> None:
        self._in_a_row, self._any_transcribed = 0, True

    def failed(self, error: EndpointError) -> Note:
        self._in_a_row += 1
        self._last = error
        if error.kind != "endpoint" or self._in_a_row == self._most_in_a_row:
            raise error
        return Note("warning", f"an utterance failed, so its words count as dropped: {error}")

    def at_close(self) -> None:
        if self._last and not self._any_transcribed:
            raise self._last

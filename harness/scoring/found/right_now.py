"""How a stream with no transcript stands at this moment, for alerts."""

from collections import deque
from statistics import fmean, median

from captionbench.harness.findings import Span, overlap_s
from captionbench.harness.run import records
from captionbench.harness.run.records import Record

_REMEMBERED_S = 600.0  # of speech, so a longer loss of captions reads as this at most
_RECENT_S = 60.0  # of sound, over which the delay is taken
_LEAST_WORDS = 10
_LONGEST_TEXT = 200


class RightNow:
    def __init__(self, opened_at: float) -> None:
        self.is_down = False
        self.has_failed = False  # we may also be down by our own doing
        self.delay_s: float | None = None  # the mean, until recent words were shown
        self._usual_delay_s = 0.0
        self._captioned_at = opened_at
        self._text = ""
        self._speech: deque[Span] = deque()
        self._delays: deque[tuple[float, float]] = deque()  # when each word ended, and its delay

    def see(self, record: Record) -> None:
        match record:
            case records.RowsShown():
                self._show(record.at, " ".join(row.text for row in record.rows))
            case records.CaptionsShown():
                self._show(record.at, " ".join(caption.text for caption in record.captions))
            case records.SpeechHeard():
                start = max(record.start, self._speech[-1].end if self._speech else record.start)
                self._speech.append(Span(start, max(record.end, start)))
                while self._speech[0].end < record.end - _REMEMBERED_S:
                    self._speech.popleft()
            case records.Examined():
                self._examined(record)
            case records.Connected():
                self.is_down, self.has_failed, self._captioned_at = False, False, record.at
            case records.Failure() | records.Disconnected():
                self.is_down = True
                self.has_failed |= isinstance(record, records.Failure)

    def uncaptioned_s(self, now: float) -> float:
        """Speech whose captions are due, at the usual delay, and came after the last caption's."""
        if self.is_down:
            return 0.0
        due = Span(self._captioned_at - self._usual_delay_s, now - self._usual_delay_s)
        return overlap_s(self._speech, due)

    def _show(self, at: float, text: str) -> None:
        """Frozen captions may be sent again and again, or blink."""
        text = text.strip()[-_LONGEST_TEXT:]
        if text and text != self._text:
            self._captioned_at, self._text = at, text

    def _examined(self, piece: records.Examined) -> None:
        self._delays += ((word.end, word.shown_at - word.end) for word in piece.words)
        while self._delays and self._delays[0][0] < piece.end - _RECENT_S:
            self._delays.popleft()
        delays = [delay_s for _, delay_s in self._delays]
        self.delay_s = fmean(delays) if len(delays) >= _LEAST_WORDS else None
        if self.delay_s is not None:
            self._usual_delay_s = median(delays[-3 * _LEAST_WORDS :])

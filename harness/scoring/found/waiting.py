"""Findings come long after the captions that they concern, so a stream's records wait for them."""

import math
from collections import deque
from collections.abc import Iterator

from captionbench.harness.findings import FoundWord
from captionbench.harness.run import records
from captionbench.harness.run.records import ClipScheduled, Examined, Record

# Delay is measured from -10 to 60 s, and single words may lie a little outside that.
EARLY_S, HORIZON_S = 15.0, 70.0
STRETCH_S = 30.0  # a watched channel is cut into clips of this length
_LONGEST_WAIT_S = 240.0  # on a watched channel, whose memory must stay flat
_ROUNDING_S = 0.05


class Waiting:
    """One stream's records, and the words found so far for its clips."""

    def __init__(self) -> None:
        self.opened: records.StreamOpened | None = None
        self.is_watched = False
        self.now = -math.inf  # of its newest record or tick
        self.held: deque[Record] = deque()
        self.pieces: deque[Examined] = deque()  # that the stream's own log has not reached
        self._clips: deque[ClipScheduled] = deque()
        self._clip_ends: deque[float] = deque()
        self._words: deque[FoundWord] = deque()
        self._examined = -math.inf
        self._given = -math.inf  # the end of the last clip that was given out
        self._ended_at: float | None = None
        self._is_whole = False

    def open(self, opened: records.StreamOpened, is_watched: bool) -> None:
        self.opened, self.is_watched = opened, is_watched
        self.now = self._given = opened.at

    def schedule(self, clip: ClipScheduled, duration_s: float) -> None:
        self._clips.append(clip)
        self._clip_ends.append(clip.start + min(duration_s, clip.cut_s or math.inf) * clip.pace)

    def hold(self, record: Record) -> None:
        self.held.append(record)
        self.now = max(self.now, record.at)
        if isinstance(record, records.StreamEnded):
            self._ended_at = record.at

    @property
    def has_ended(self) -> bool:
        return self._ended_at is not None

    def expect_nothing_more(self) -> None:
        self._is_whole = True

    def new_pieces(self) -> Iterator[Examined]:
        """Those that the log has reached, which has then told of their clips."""
        is_over = self._is_whole or self._ended_at is not None
        while self.pieces and (is_over or self.pieces[0].end <= self.now):
            piece = self.pieces.popleft()
            self._words += (word for word in piece.words if word.end >= self._given)
            self._examined = max(self._examined, piece.end)
            yield piece

    def clip_at(self, at: float) -> ClipScheduled | None:
        begun = [clip for clip in self._clips if clip.start <= at + _ROUNDING_S]
        return begun[-1] if begun else self._clips[0] if self._clips else None

    def ready_clips(self) -> Iterator[tuple[ClipScheduled, float, list[FoundWord]]]:
        """Those whose sound has all been examined, each with its end and its words."""
        known = self._known_until()
        while self.is_watched and self.opened and self._given < self.now:
            start = self._given
            end = min(start + STRETCH_S, self.now if known == math.inf else math.inf)
            if end > known:
                return
            is_last = known == math.inf and end >= self.now
            self._given = end
            words = self._words_until(math.inf if is_last else end)
            yield ClipScheduled(start, self.opened.stream, "", start), end, words
        while self._clips and self._clip_ends[0] <= known + _ROUNDING_S:
            clip, end = self._clips.popleft(), self._clip_ends.popleft()
            self._given = end
            following = self._clips[0].start if self._clips else math.inf
            yield clip, end, self._words_until(max(following, end))

    @property
    def limit(self) -> float:
        """Until when the judge may go on: all that it closes by then has its words."""
        if self._known_until() == math.inf:
            return math.inf
        first_open = self._clips[0].start if self._clips else self._given
        before_its_end = math.inf if self._ended_at is None else self._ended_at - _ROUNDING_S
        return min(first_open + HORIZON_S - EARLY_S - 1, before_its_end)

    def _known_until(self) -> float:
        if self._ended_at is not None:
            sound_ends = min(self._ended_at, self._clip_ends[-1] if self._clips else math.inf)
            has_no_clip = not (self._clips or self.is_watched)
            self._is_whole |= has_no_clip or self._examined >= sound_ends - _ROUNDING_S
        if self._is_whole:
            return math.inf
        return max(self._examined, self.now - _LONGEST_WAIT_S if self.is_watched else -math.inf)

    def _words_until(self, end: float) -> list[FoundWord]:
        words = []
        while self._words and self._words[0].end <= end:
            words.append(self._words.popleft())
        return words

"""Laying a live stream on its channel's clock, which never leaps and never stands still.

While sound comes, the clock counts the stream's own time, so that no network's jitter is in a
delay. While none does, it counts ours.
"""

import math
from collections import deque

from msgspec.structs import replace

from captionbench.api.watching.channel import Channel, Shown
from captionbench.harness.display import Display
from captionbench.harness.run.records import RowsShown
from captionbench.streamers.feeds.media import events
from captionbench.streamers.feeds.media.events import SOUND_RATE, ReturnEvent

_MOST_HELD_S = 150.0  # of sound that waits for its subtitles; the reader gives up sooner
_MOST_EARLY_SCREENS = 2_000
_SOUNDLESS_S = 10.0
_JOINING_S = 20.0  # a first answer may wait for segments, and is no outage if it takes no longer
_REJOINING_S = 15.0  # nor is a drop that is mended this soon after we were frozen
_BACKLOG_S = 3.0  # what arrives this soon after a freeze may have waited for us
_ROUNDING_S = 0.005  # FLV stamps are whole milliseconds
_SKEW_S = 1.0  # between the ends of a stream's sound and picture
_EDGE_WINDOW_S = 15.0  # longer than a segment


class LiveClock:
    """`now` is `perf_counter`. With `own_captions` false, the stream's screens are ignored."""

    def __init__(self, channel: Channel, now: float, own_captions: bool = True) -> None:
        self._channel = channel
        self._own_captions = own_captions
        self._offset_s: float | None = None  # from media time to the clock; sound fixes it
        self._unplaced: deque[Display] = deque(maxlen=_MOST_EARLY_SCREENS)
        self._reached_s = -math.inf  # in media time
        self._sound_until = 0.0
        self._sound_came = self._asked_at = now
        self._edges: deque[tuple[float, float]] = deque()  # when it arrived, and the clock's lead
        self._thawed_at = -math.inf
        self._excused: str | None = None  # why it is down, while that may be our own doing

    def thaw(self, now: float, length_s: float, asleep_s: float) -> None:
        """We stood still until now. A stream that kept its own time meanwhile loses nothing."""
        self._thawed_at = now
        self._channel.freeze(length_s, asleep_s)
        if self._channel.is_up and not self._own_captions:
            self._go_down("no sound has come since we were frozen", now)

    def take(self, event: ReturnEvent, now: float) -> None:
        match event:
            case events.ReturnedSound() if self._own_captions or now > self._thawed_at + _BACKLOG_S:
                self._hear(event, now)
            case events.ReturnedScreen(display=display) if self._own_captions:
                self._unplaced.append(display)
            case events.Reached(media_s=media_s):
                self._reached_s = media_s
            case events.Began():
                self._end_timeline()
                if not event.has_sound:
                    self._go_down(f"the stream has no sound; it holds {event.found}", now)
            case events.Down(reason=reason) if not self._is_joining(reason):
                self._go_down(reason, now)
            case events.Trouble(message=said) if self._own_captions or "no captions" not in said:
                self._channel.warn(said)
        self.wait(now)

    def arrive(self, shown: Shown) -> None:
        """Captions from elsewhere, whose `at` is their arrival, go beside the newest sound."""
        if self._channel.is_up and self._edges:
            self._channel.show(replace(shown, at=shown.at + max(lead for _, lead in self._edges)))

    def wait(self, now: float) -> None:
        """Lets the clock go as far as it can."""
        if not self._channel.is_up:
            self._channel.pass_to(self._sound_until + now - self._sound_came)
            if self._excused and now > self._thawed_at + _REJOINING_S:
                self._go_down(self._excused, now)
        elif self._offset_s is not None:
            self._place_screens(self._offset_s)
            reached = self._reached_s + self._offset_s
            # Captions from elsewhere may be stamped a little before they are handed over.
            known = reached if self._own_captions else self._sound_until - _SKEW_S
            until = max(min(known, self._sound_until), self._sound_until - _MOST_HELD_S)
            self._channel.pass_to(until)
            if min(now - self._sound_came, reached - self._sound_until) > _SOUNDLESS_S:
                self._go_down("the stream goes on, but its sound has stopped", now)

    def _is_joining(self, reason: str) -> bool:
        return reason.endswith(events.NOTHING_YET) and self._channel.now < _JOINING_S

    def _hear(self, sound: events.ReturnedSound, now: float) -> None:
        channel = self._channel
        if not channel.is_up:
            self._excused = None
            self.wait(now)
            channel.come_up(now - self._asked_at)
        if self._offset_s is None:
            self._sound_until = max(self._sound_until, channel.now)
            self._offset_s = self._sound_until - sound.media_s
            while len(self._unplaced) > 1 and self._unplaced[1].at < sound.media_s - _SKEW_S:
                self._unplaced.popleft()  # it had left the screen before there was sound
        start = sound.media_s + self._offset_s
        if abs(start - self._sound_until) < _ROUNDING_S:
            start = self._sound_until
        channel.hear(start, sound.samples)
        self._sound_until = max(self._sound_until, start + len(sound.samples) / SOUND_RATE)
        self._sound_came = now
        if sound.arrived is not None and not self._own_captions:
            self._edges.append((sound.arrived, self._sound_until - sound.arrived))
            while self._edges[0][0] < sound.arrived - _EDGE_WINDOW_S:
                self._edges.popleft()

    def _place_screens(self, offset_s: float) -> None:
        while self._unplaced and self._unplaced[0].at + offset_s <= self._sound_until + _SKEW_S:
            display = self._unplaced.popleft()
            self._channel.show(RowsShown(display.at + offset_s, self._channel.label, display.rows))

    def _end_timeline(self) -> None:
        if self._offset_s is not None:
            self._place_screens(self._offset_s)
            self._channel.pass_to(self._sound_until)
        self._offset_s, self._reached_s = None, -math.inf
        self._unplaced.clear()

    def _go_down(self, reason: str, now: float) -> None:
        self._end_timeline()
        self._edges.clear()
        self._asked_at = now
        if (self._channel.is_up or self._excused) and now <= self._thawed_at + _REJOINING_S:
            self._excused = reason
            self._channel.step_out()
        else:
            self._excused = None
            self._channel.go_down(reason)

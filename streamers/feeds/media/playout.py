"""From one connection's packets to what a viewer of them hears and sees. No I/O."""

import math
from collections.abc import Iterable, Iterator
from typing import Protocol

from captionbench.harness.cues.delivered.cea608.decoder import Cea608Decoder
from captionbench.harness.cues.delivered.cea608.packets import CaptionFrame, ShowingOrder
from captionbench.harness.display import Display
from captionbench.streamers.feeds.media.events import (
    SOUND_RATE,
    Began,
    Reached,
    ReturnedScreen,
    ReturnedSound,
    ReturnEvent,
)
from captionbench.streamers.feeds.media.findings import ReturnFindings
from captionbench.streamers.feeds.media.packets import MediaPacket
from captionbench.streamers.feeds.media.sound import SoundDecoder
from captionbench.streamers.feeds.media.stamps import StampFollower

_REACHED_EVERY_S = 0.1
_FINDINGS_EVERY_S = 1.0
_MOST_OPENING_PACKETS = 10_000
_PICTURE_LAG_S = 10.0  # a picture that is further behind its sound has stopped
_AUDIBLE = 0.001


class SideCaptions(Protocol):
    """Captions that come beside the media, and are read in place of its CEA-608."""

    def until(self, first_s: float, played_s: float) -> Iterator[ReturnEvent]:
        """Screens, and how far they are known, given the stretch of media that has come."""

    def rest(self, first_s: float, played_s: float) -> Iterator[ReturnEvent]:
        """The timeline ends."""


class ReturnPlayout:
    """`patience_s` is how far one track may run ahead of the other."""

    def __init__(
        self, findings: ReturnFindings, patience_s: float, side: SideCaptions | None = None
    ) -> None:
        self._findings = findings
        self._patience_s = patience_s
        self._side = side
        self._sound = SoundDecoder()
        # Like a television's, it keeps its screen when the timestamps jump.
        self._decoder = Cea608Decoder(findings.channel)
        self._order = ShowingOrder()
        self._stamps = StampFollower(patience_s)
        self._is_blank = True
        self._arrived: float | None = None
        self._judged_s = 0.0
        self._start_timeline()

    def _start_timeline(self) -> None:
        self._opening: list[MediaPacket] | None = []  # held until it is known what tracks there are
        self._has_sound = False
        self._first_s = math.inf
        self._latest_s = {"picture": -math.inf, "sound": -math.inf}
        self._reached_s = self._shown_s = self._counted_s = -math.inf

    @property
    def played_s(self) -> float:
        """The latest stamp on this timeline."""
        return max(self._latest_s.values())

    def add(self, packet: MediaPacket) -> Iterator[ReturnEvent]:
        yield from self._noted(self._followed(self._stamps.add(packet)))

    def pause(self) -> Iterator[ReturnEvent]:
        """A segment has ended, so nothing need wait for the next packet."""
        if self._opening is None:
            yield from self._noted(self._sounds(self._sound.rest()))
            if self._side:
                yield from self._noted(self._side.until(self._first_s, self.played_s))

    def splice(self) -> Iterator[ReturnEvent]:
        """What follows is on a new timeline."""
        yield from self._noted(self._followed(self._stamps.rest()))
        yield from self._noted(self._end_timeline())
        self._stamps = StampFollower(self._patience_s)

    def close(self) -> Iterator[ReturnEvent]:
        """The viewer has lost the stream, and its captions with it."""
        end_s = -math.inf
        for event in self.splice():
            end_s = event.media_s if isinstance(event, Reached) else end_s
            yield event
        if not self._is_blank and end_s > -math.inf:
            yield ReturnedScreen(Display(end_s), self._arrived)

    def _noted(self, events: Iterable[ReturnEvent]) -> Iterator[ReturnEvent]:
        for event in events:
            if isinstance(event, ReturnedScreen):
                self._is_blank = not event.display.rows
                self._findings.has_captions |= not self._is_blank
                self._shown_s = max(self._shown_s, event.display.at)
            yield event
        if self._findings.played_s >= self._judged_s + _FINDINGS_EVERY_S:
            self._judged_s = self._findings.played_s
            yield from self._findings.troubles(self._decoder)

    def _followed(self, packets: Iterable[MediaPacket | None]) -> Iterator[ReturnEvent]:
        for packet in packets:
            if packet is None:
                yield from self._end_timeline()
            elif self._opening is None:
                yield from self._play(packet)
            else:
                first = (self._opening or [packet])[0]
                self._opening.append(packet)
                is_alone = packet.decoded_s - first.decoded_s > self._patience_s
                is_full = len(self._opening) > _MOST_OPENING_PACKETS
                if packet.kind != first.kind or is_alone or is_full:
                    yield from self._begin()

    def _begin(self) -> Iterator[ReturnEvent]:
        opening, self._opening = self._opening or [], None
        codings = {packet.kind: str(packet.coding) for packet in opening}
        self._findings.picture = codings.get("picture", "")
        self._findings.sound = codings.get("sound", "")
        self._has_sound = "sound" in codings
        yield Began(self._findings.found, self._has_sound)
        for packet in opening:
            yield from self._play(packet)

    def _end_timeline(self) -> Iterator[ReturnEvent]:
        if self._opening:
            yield from self._begin()
        if self._opening is None:
            yield from self._sounds(self._sound.rest())
            yield from self._screens(self._order.rest())
            if self._side:
                yield from self._side.rest(self._first_s, self.played_s)
            yield Reached(max(self.played_s, self._shown_s), self._arrived)
        self._start_timeline()

    def _play(self, packet: MediaPacket) -> Iterator[ReturnEvent]:
        if packet.kind == "sound" and not self._has_sound:
            self._has_sound, self._findings.sound = True, str(packet.coding)
            yield Began(self._findings.found, has_sound=True)
        self._arrived = packet.arrived
        self._first_s = min(self._first_s, packet.decoded_s)
        self._latest_s[packet.kind] = packet.decoded_s
        if packet.decoded_s > (before_s := max(self._counted_s, self._first_s)):
            self._findings.played_s += min(packet.decoded_s - before_s, _PICTURE_LAG_S)
            self._counted_s = packet.decoded_s
        if packet.kind == "sound":
            yield from self._sounds(self._sound.add(packet))
        else:
            self._findings.picture = self._findings.picture or str(packet.coding)
            yield from self._screens(self._order.add(packet.shown_s, packet.decoded_s, packet.data))
        lag_s = max(_PICTURE_LAG_S, self._patience_s)
        reached_s = max(self._latest_s["picture"], self._latest_s["sound"] - lag_s)
        is_due = reached_s >= max(self._reached_s + _REACHED_EVERY_S, self._first_s)
        if is_due and not self._side:
            self._reached_s = reached_s
            yield Reached(reached_s, packet.arrived)

    def _sounds(self, blocks: Iterable[ReturnedSound]) -> Iterator[ReturnEvent]:
        for block in blocks:
            findings = self._findings
            findings.has_samples = True
            findings.is_audible = findings.is_audible or bool(block.samples.max() > _AUDIBLE)
            end_s = block.media_s + len(block.samples) / SOUND_RATE
            self._latest_s["sound"] = max(self._latest_s["sound"], end_s)
            yield block

    def _screens(self, frames: Iterable[CaptionFrame]) -> Iterator[ReturnEvent]:
        for at, triplets in frames:
            at = max(at, self._shown_s, self._reached_s)  # a damaged stamp must not turn time back
            if (display := self._decoder.feed(at, triplets)) and not self._side:
                self._shown_s = at
                yield ReturnedScreen(display, self._arrived)

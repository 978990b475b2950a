"""Following a stream's timestamps through wraps and jumps. No I/O."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from captionbench.streamers.feeds.media.packets import MediaPacket

WRAP_S = 2**33 / 90_000
_STEP_BACK_S = 0.25
_STEP_ON_S = 1.0
_SLOWEST_PICTURE_S = 10.0
_MOST_HELD = 10_000


def unwrapped(stamp_s: float, near_s: float) -> float:
    return stamp_s + round((near_s - stamp_s) / WRAP_S) * WRAP_S


@dataclass
class _StampedTrack:
    last_s: float
    longest_step_s: float
    held: list[MediaPacket] = field(default_factory=list)  # since it jumped

    def goes_on(self, packet: MediaPacket) -> bool:
        return -_STEP_BACK_S <= packet.decoded_s - self.last_s <= self.longest_step_s

    def take(self, packet: MediaPacket) -> MediaPacket:
        if packet.kind == "picture" and (step_s := packet.decoded_s - self.last_s) > 0:
            self.longest_step_s = min(max(_STEP_ON_S, 3 * step_s), _SLOWEST_PICTURE_S)
        self.last_s = packet.decoded_s
        return packet


class StampFollower:
    """Gives packets with their stamps unwrapped, and None where a new timeline starts.

    Sound and picture jump some packets apart. The one that jumps first is held until the other
    jumps too, or runs on through the gap, which was then only a hole in one track.
    """

    def __init__(self, patience_s: float) -> None:
        self._patience_s = patience_s
        self._tracks: dict[str, _StampedTrack] = {}
        self._near_s: float | None = None

    def add(self, packet: MediaPacket) -> Iterator[MediaPacket | None]:
        packet = self._unwrapped(packet)
        longest_s = _SLOWEST_PICTURE_S if packet.kind == "picture" else _STEP_ON_S
        track = self._tracks.setdefault(packet.kind, _StampedTrack(packet.decoded_s, longest_s))
        if len(track.held) == 1 and track.goes_on(packet):  # one damaged stamp
            stray = track.held.pop()
            if stray.kind == "picture":
                yield replace(stray, shown_s=packet.decoded_s, decoded_s=track.last_s)
        if track.held or not track.goes_on(packet):
            track.held.append(packet)
        else:
            yield track.take(packet)
        if any(each.held for each in self._tracks.values()):
            yield from self._settle()

    def rest(self) -> Iterator[MediaPacket | None]:
        if any(len(track.held) > 1 for track in self._tracks.values()):
            yield from self._jump()

    def _unwrapped(self, packet: MediaPacket) -> MediaPacket:
        near_s = packet.decoded_s if self._near_s is None else self._near_s
        self._near_s = decoded_s = unwrapped(packet.decoded_s, near_s)
        shown_s = unwrapped(packet.shown_s, decoded_s)
        if (shown_s, decoded_s) == (packet.shown_s, packet.decoded_s):
            return packet
        return replace(packet, shown_s=shown_s, decoded_s=decoded_s)

    def _settle(self) -> Iterator[MediaPacket | None]:
        jumped = [track for track in self._tracks.values() if len(track.held) > 1]
        steady = [track for track in self._tracks.values() if not track.held]
        if len(jumped) == len(self._tracks):
            yield from self._jump()
        elif jumped:
            track = jumped[0]
            first_s, last_s = track.held[0].decoded_s, track.held[-1].decoded_s
            if steady and self._is_beside(track, steady[0]):
                held, track.held = track.held, []
                yield from map(track.take, held)
            elif abs(last_s - first_s) > self._patience_s or len(track.held) > _MOST_HELD:
                yield from self._jump()

    def _is_beside(self, jumped: _StampedTrack, steady: _StampedTrack) -> bool:
        """Whether it has only caught up with the other track."""
        first_s = jumped.held[0].decoded_s
        is_near = -_STEP_BACK_S <= steady.last_s - first_s <= self._patience_s
        return is_near and first_s > jumped.last_s

    def _jump(self) -> Iterator[MediaPacket | None]:
        yield None
        held = [packet for track in self._tracks.values() for packet in track.held]
        self._tracks = {}
        # They may hold a second jump.
        for packet in sorted(held, key=lambda packet: packet.kind):
            yield from self.add(packet)

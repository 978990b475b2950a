"""Packets wait here for their captions, and then for the hold. No I/O and no clock."""

import heapq
import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from captionbench.harness.captions import Caption
from captionbench.streamers.server.broadcast.roll_up import RollUpTypist

_PAIRS_PER_S = 30
_MOST_PAIRS = 30  # a frame's count has five bits, and one triplet is for the second field
_HALF_FRAME_S = 1 / 60
_SLICES = (1, 5)


@dataclass(frozen=True, slots=True)
class CodedPacket:
    """Of H.264, or of sound."""

    is_video: bool
    data: bytes
    pts_ms: int
    dts_ms: int
    is_key: bool = True


@dataclass(frozen=True)
class ReturnTiming:
    hold_s: float = 0.0  # of the picture and the sound, with the captions in them
    advance_s: float = 0.0  # captions go this much earlier in the picture, which a hold allows
    # Whether a caption goes whole into the frame nearest its time, not two characters a frame.
    at_once: bool = False


class HeldProgramme:
    """Times that are not `now` are the programme's own timestamps."""

    def __init__(self, timing: ReturnTiming, length_size: int) -> None:
        self._timing = timing
        self._length_size = length_size
        self._typist = RollUpTypist()
        self._packets: deque[tuple[float, CodedPacket]] = deque()  # with when each may leave
        self._captions: deque[tuple[float, Sequence[Caption]]] = deque()
        self._untyped_ms: list[int] = []  # a heap: B-frames are shown in another order than sent
        self._triplets: dict[int, deque[bytes]] = {}
        self._decoded_ms: float = -math.inf
        self._typed_s = -math.inf
        self._spare_pairs = 0.5
        self.captioned_s = -math.inf  # no caption will come for a time before this

    def add(self, packet: CodedPacket, now: float) -> None:
        self._packets.append((now + self._timing.hold_s, packet))
        if packet.is_video:
            heapq.heappush(self._untyped_ms, packet.pts_ms)
            self._decoded_ms = packet.dts_ms

    def show(self, at_s: float, captions: Sequence[Caption]) -> None:
        self._captions.append((at_s - self._timing.advance_s, captions))

    def finish(self) -> None:
        self.captioned_s = self._decoded_ms = math.inf

    @property
    def next_leaves_at(self) -> float | None:
        return self._packets[0][0] if self._packets else None

    def release(self, now: float) -> Iterator[CodedPacket]:
        while self._packets and self._packets[0][0] <= now:
            packet = self._packets[0][1]
            if packet.is_video:
                if not self._is_settled(packet.pts_ms):
                    return
                unit = _caption_unit(self._take_triplets(packet.pts_ms))
                packet = replace(packet, data=_inserted(unit, packet.data, self._length_size))
            self._packets.popleft()
            yield packet

    def _is_settled(self, pts_ms: int) -> bool:
        needed_s = pts_ms / 1000 + _HALF_FRAME_S + self._timing.advance_s
        return pts_ms <= self._decoded_ms and needed_s <= self.captioned_s

    def _take_triplets(self, pts_ms: int) -> bytes:
        while self._untyped_ms and self._untyped_ms[0] <= pts_ms:
            shown_ms = heapq.heappop(self._untyped_ms)
            self._triplets.setdefault(shown_ms, deque()).append(self._type(shown_ms / 1000))
        triplets = self._triplets[pts_ms].popleft()
        if not self._triplets[pts_ms]:
            del self._triplets[pts_ms]
        return triplets

    def _type(self, shown_s: float) -> bytes:
        while self._captions and self._captions[0][0] <= shown_s + _HALF_FRAME_S:
            self._typist.show(self._captions.popleft()[1])
        lasted_s = shown_s - self._typed_s if 0 <= shown_s - self._typed_s <= 1 else 0
        pairs, self._spare_pairs = divmod(self._spare_pairs + lasted_s * _PAIRS_PER_S, 1)
        self._typed_s = shown_s
        return self._typist.triplets(_MOST_PAIRS if self._timing.at_once else int(pairs))


def _caption_unit(triplets: bytes) -> bytes:
    """An SEI unit, after ATSC A/53. With odd parity no byte is 0, so none is escaped."""
    data = b"\xb5\x00\x31GA94\x03" + bytes([0x40 | len(triplets) // 3, 0xFF]) + triplets + b"\xff"
    return bytes([6, 4, len(data)]) + data + b"\x80"


def _inserted(unit: bytes, picture: bytes, length_size: int) -> bytes:
    """Before the first slice."""
    at = 0
    while at + length_size < len(picture) and picture[at + length_size] & 0x1F not in _SLICES:
        at += length_size + int.from_bytes(picture[at : at + length_size])
    return picture[:at] + len(unit).to_bytes(length_size) + unit + picture[at:]

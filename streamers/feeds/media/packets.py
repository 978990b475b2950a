"""What is kept of a stream's packets, whatever carries them: its sound, and its caption bytes."""

from dataclasses import dataclass
from typing import Literal

_NAMES = {
    "h264": "H.264",
    "mpeg2video": "MPEG-2 video",
    "ac3": "AC-3",
    "eac3": "E-AC-3",
    "aac_latm": "AAC",
    "opus": "Opus",
}


class StreamLost(Exception):
    """The stream is not there, or has dropped. Its text is the reason."""


class PlaylistEnded(StreamLost):
    """It says itself that no more will come."""


class StreamUnusable(StreamLost):
    """It is there, but cannot be read until the user changes something."""


@dataclass(frozen=True, slots=True)
class Coding:
    codec: str  # as FFmpeg names it
    extradata: bytes | None = None

    def __str__(self) -> str:
        return _NAMES.get(self.codec, self.codec.upper())


@dataclass(frozen=True, slots=True)
class MediaPacket:
    kind: Literal["picture", "sound"]
    coding: Coding
    shown_s: float
    decoded_s: float
    data: bytes  # of a picture, only its caption triplets
    arrived: float | None

"""The packets of an FLV stream, as its bytes come. No I/O.

FFmpeg's reader is not used, since it probes for seconds and then misses a track that begins later.
"""

from collections.abc import Iterator

from captionbench.harness.cues.delivered.cea608.packets import caption_data, length_bytes
from captionbench.streamers.feeds.media.packets import Coding, MediaPacket

_FILE_HEADER, _TAG_HEADER, _TAG_FOOTER = 13, 11, 4
_SOUND, _PICTURE = 8, 9
_SETUP, _FRAME, _FRAME_IN_ORDER = 0, 1, 3
_ENHANCED_SOUND = 9
_SOUND_CODECS = {2: "mp3", 10: "aac", 14: "mp3"}
_PICTURE_CODECS = {7: "h264", 12: "hevc"}
_FOUR_LETTERS = {
    b"avc1": "h264",
    b"hvc1": "hevc",
    b"av01": "av1",
    b"vp09": "vp9",
    b"mp4a": "aac",
    b".mp3": "mp3",
    b"Opus": "opus",
    b"ac-3": "ac3",
    b"ec-3": "eac3",
}


class FlvTags:
    def __init__(self) -> None:
        self._bytes = bytearray()
        self._start = _FILE_HEADER
        self._setups: dict[str, bytes] = {}

    def feed(self, data: bytes, arrived: float | None) -> Iterator[MediaPacket]:
        self._bytes += data
        while len(self._bytes) >= (body := self._start + _TAG_HEADER):
            header = self._bytes[self._start : body]
            end = body + int.from_bytes(header[1:4])
            if len(self._bytes) < end:
                return
            tag = bytes(self._bytes[body:end])
            del self._bytes[:end]
            self._start = _TAG_FOOTER
            at_s = int.from_bytes(header[7:8] + header[4:7]) / 1000
            read = {_SOUND: self._sound, _PICTURE: self._picture}.get(header[0])
            if read and len(tag) > 2 and (packet := read(tag, at_s, arrived)):
                yield packet

    def _sound(self, tag: bytes, at_s: float, arrived: float | None) -> MediaPacket | None:
        if (number := tag[0] >> 4) == _ENHANCED_SOUND:
            codec, holds, data = _FOUR_LETTERS.get(tag[1:5], "unknown"), tag[0] & 0xF, tag[5:]
        elif (codec := _SOUND_CODECS.get(number, f"flv format {number}")) == "aac":
            holds, data = tag[1], tag[2:]
        else:
            holds, data = _FRAME, tag[1:]
        if holds == _SETUP:
            self._setups[codec] = data
        if holds != _FRAME or not data:
            return None
        coding = Coding(codec, self._setups.get(codec))
        return MediaPacket("sound", coding, at_s, at_s, data, arrived)

    def _picture(self, tag: bytes, at_s: float, arrived: float | None) -> MediaPacket | None:
        if tag[0] & 0x80:
            codec, holds, data = _FOUR_LETTERS.get(tag[1:5], "unknown"), tag[0] & 0xF, tag[5:]
            if holds == _FRAME_IN_ORDER:
                holds, data = _FRAME, bytes(3) + data
        else:
            codec = _PICTURE_CODECS.get(tag[0] & 0xF, f"flv format {tag[0] & 0xF}")
            holds, data = tag[1], tag[5 if tag[1] == _SETUP else 2 :]
        if codec not in _PICTURE_CODECS.values():
            return MediaPacket("picture", Coding(codec), at_s, at_s, b"", arrived)
        if holds == _SETUP:
            self._setups[codec] = data
        if holds != _FRAME:
            return None
        shown_s = at_s + int.from_bytes(data[:3], signed=True) / 1000
        triplets = caption_data(data[3:], codec, length_bytes(codec, self._setups.get(codec)) or 4)
        return MediaPacket("picture", Coding(codec), shown_s, at_s, triplets, arrived)

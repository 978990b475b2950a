"""The packets of one segment of picture or sound. No I/O."""

import io
from dataclasses import replace

import av

from captionbench.harness.machine.player_clock import picture_lag_s
from captionbench.streamers.feeds.media.demuxing import demuxer, media_packets
from captionbench.streamers.feeds.media.hls.rendition import FetchedSegment
from captionbench.streamers.feeds.media.packets import MediaPacket, StreamLost, StreamUnusable

_PACKED_STAMP = b"com.apple.streaming.transportStreamTimestamp\0"


def segment_packets(segment: FetchedSegment, sound_track: str | None) -> list[MediaPacket]:
    if not segment.data:
        return []
    data, packets = segment.header + segment.data, []
    if b"WEBVTT" in data[:12]:
        raise StreamUnusable(
            "it lists only subtitles, whose times depend on the sound's; give the master playlist"
        )
    kind = "mpegts" if data[:1] == data[188:189] == b"G" else None
    try:
        with demuxer(io.BytesIO(data), kind) as container:
            added_s = picture_lag_s(container, segment.data)
            for packet in media_packets(container, sound_track, lambda: segment.arrived):
                packets.append(_moved(packet, -added_s) if packet.kind == "picture" else packet)
    except av.FFmpegError as error:
        if not packets:
            name = segment.listed.content.name if segment.listed.content else ""
            raise StreamLost(f"{name}: is not MPEG-TS, MP4 or packed sound") from error
    # Packed sound has one stamp, in a tag before its first frame (RFC 8216, section 3.4).
    if packets and data.startswith(b"ID3") and (at := data.find(_PACKED_STAMP, 0, 4096)) >= 0:
        at += len(_PACKED_STAMP)
        shift_s = int.from_bytes(data[at : at + 8]) % 2**33 / 90_000 - packets[0].shown_s
        return [_moved(each, shift_s) for each in packets]
    return packets


def _moved(packet: MediaPacket, by_s: float) -> MediaPacket:
    return replace(packet, shown_s=packet.shown_s + by_s, decoded_s=packet.decoded_s + by_s)

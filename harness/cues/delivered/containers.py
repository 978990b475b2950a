"""Caption packets out of an open media file, on the player's clock. No picture is decoded."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream

from captionbench.harness.cues.delivered.cea608.packets import (
    VIDEO_CODECS,
    CaptionFrame,
    ShowingOrder,
    caption_data,
    length_bytes,
)
from captionbench.harness.cues.delivered.text_samples import TextSample
from captionbench.harness.errors import InputError
from captionbench.harness.machine.player_clock import PictureClock

_OPTIONS = {
    # Playlist formats are left out: they would open other files and hosts.
    "format_whitelist": "mov,mp4,matroska,webm,mpegts,flv,mpeg",
    "protocol_whitelist": "file",
}


@contextmanager
def opened(path: Path, source: io.RawIOBase | None = None) -> Iterator[InputContainer]:
    """`source` is read in place of the file, which then only names it."""
    try:
        with av.open(
            source or f"file:{path}", "r", container_options=_OPTIONS, metadata_errors="ignore"
        ) as container:
            yield container
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except av.FFmpegError as error:
        raise InputError(
            f"{path}: cannot be read as video ({error.strerror}); use MP4, MPEG-TS or Matroska"
        ) from error


def codec_name(stream: Stream) -> str | None:
    return stream.codec_context.codec.canonical_name if stream.codec_context else None


def packets_of(container: InputContainer, stream: Stream) -> Iterator["av.Packet[Stream]"]:
    for other in container.streams:
        if other.index != stream.index:
            other.discard = Discard.all
    # An empty packet without a stamp marks the end. Past it, PyAV trips on tracks that began late.
    packets = takewhile(lambda each: each.size or each.pts is not None, container.demux(stream))
    return (packet for packet in packets if packet.size)


def picture_frames(
    container: InputContainer, fragments: bytes | None = None
) -> Iterator[CaptionFrame]:
    """The caption data in the first picture track, in the order in which it is shown."""
    pictures = (s for s in container.streams.video if not s.disposition & Disposition.attached_pic)
    picture = next(pictures, None)
    if picture is None or (codec := codec_name(picture) or "") not in VIDEO_CODECS:
        return
    length_size = length_bytes(codec, picture.codec_context.extradata)
    clock, order = PictureClock(container, fragments), ShowingOrder()
    shown_s, tick_s = 0.0, float(picture.time_base or 0)
    for packet in packets_of(container, picture):
        decoded_s = None if packet.dts is None else packet.dts * tick_s
        offset_s = clock.offset_s(decoded_s)
        if packet.pts is not None:  # a second field may have no stamp of its own
            shown_s = packet.pts * tick_s + offset_s
        yield from order.add(
            shown_s,
            None if decoded_s is None else decoded_s + offset_s,
            caption_data(bytes(packet), codec, length_size),
        )
    yield from order.rest()


def text_samples(container: InputContainer, stream: Stream, shift_s: float) -> Iterator[TextSample]:
    for packet in packets_of(container, stream):
        if packet.pts is not None:
            start_s = float(packet.pts * packet.time_base) + shift_s
            lasts_s = float((packet.duration or 0) * packet.time_base)
            yield TextSample(round(start_s, 6), round(start_s + lasts_s, 6), bytes(packet), shift_s)

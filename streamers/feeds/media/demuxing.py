"""The packets of MPEG-TS, fragmented MP4 or packed sound, by FFmpeg. No picture is decoded."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import av
from av.container import InputContainer
from av.stream import Stream

from captionbench.harness.cues.delivered.cea608.packets import (
    VIDEO_CODECS,
    caption_data,
    length_bytes,
)
from captionbench.harness.cues.delivered.containers import codec_name
from captionbench.streamers.feeds.media.packets import (
    Coding,
    MediaPacket,
    StreamLost,
    StreamUnusable,
)

_OPTIONS = {
    # Formats that would open other files and hosts are left out.
    "format_whitelist": "mpegts,mov,aac,ac3,eac3,mp3",
    "protocol_whitelist": "none",
    # Probing would decode pictures if it could.
    "codec_whitelist": "aac,aac_latm,ac3,eac3,mp2,mp2float,mp3,mp3float,opus,flac",
    "analyzeduration": "500000",
    "fpsprobesize": "0",
    "correct_ts_overflow": "0",
    "merge_pmt_versions": "1",  # a restarted encoder may number its tracks anew
}


@contextmanager
def demuxer(source: io.RawIOBase | io.BytesIO, kind: str | None = None) -> Iterator[InputContainer]:
    with av.open(
        source, "r", kind, container_options=_OPTIONS, metadata_errors="ignore"
    ) as container:
        yield container


def media_packets(
    container: InputContainer, sound_track: str | None, arrived: Callable[[], float | None]
) -> Iterator[MediaPacket]:
    """Of its first picture, and of the chosen sound beside it."""
    streams = _chosen(container, sound_track)
    if not streams:
        raise StreamLost("what comes has no picture or sound")
    codings = {each.index: _coding(each) for each in streams}
    stamps: dict[int, tuple[float, float]] = {}
    for packet in container.demux(streams):
        if not packet.size:
            if packet.pts is None:
                return  # past the end, PyAV trips on tracks that began late
            continue
        stream, data = packet.stream, bytes(packet)
        if packet.pts is not None:  # a second field may have no stamp of its own
            tick_s = float(packet.time_base)
            decoded = packet.pts if packet.dts is None else packet.dts
            stamps[stream.index] = packet.pts * tick_s, decoded * tick_s
        if stream.index not in stamps:
            continue
        coding, (shown_s, decoded_s) = codings[stream.index], stamps[stream.index]
        if stream.type == "audio":
            yield MediaPacket("sound", coding, shown_s, decoded_s, data, arrived())
            continue
        length_size = length_bytes(coding.codec, coding.extradata)
        is_read = coding.codec in VIDEO_CODECS
        triplets = caption_data(data, coding.codec, length_size) if is_read else b""
        yield MediaPacket("picture", coding, shown_s, decoded_s, triplets, arrived())


def chosen_sound(languages: list[str], wanted: str) -> int:
    for number, tag in enumerate(languages):
        if wanted in (str(number), tag.lower()):
            return number
    listed = ", ".join(f"{number} {tag}".strip() for number, tag in enumerate(languages))
    raise StreamUnusable(f'track is "{wanted}", but its sound tracks are {listed}')


def _chosen(container: InputContainer, sound_track: str | None) -> list[Stream]:
    pictures, sounds = container.streams.video, list(container.streams.audio)
    if len(pictures) > 1:  # a multiplex lists each programme's picture, and then its sound
        sounds = [each for each in sounds if each.index < pictures[1].index] or sounds
    if sounds and sound_track:
        sounds = [sounds[chosen_sound([each.language or "" for each in sounds], sound_track)]]
    return [*pictures[:1], *sounds[:1]]


def _coding(stream: Stream) -> Coding:
    codec = codec_name(stream)
    return Coding(codec, stream.codec_context.extradata) if codec else Coding("unknown")

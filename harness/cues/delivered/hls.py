"""The captions of a stored HLS presentation: WebVTT or IMSC beside its video, or CEA-608 in it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from captionbench.harness.cues.blocks import TIME, Block, read_blocks, seconds
from captionbench.harness.cues.delivered.cea608.channels import channel_displays
from captionbench.harness.cues.delivered.cea608.packets import CaptionFrame
from captionbench.harness.cues.delivered.containers import (
    opened,
    packets_of,
    picture_frames,
    text_samples,
)
from captionbench.harness.cues.delivered.playlists import (
    JoinedSegments,
    StoredSegment,
    blocks_of,
    local_path,
    periods,
    read_playlist,
    stored_file,
)
from captionbench.harness.cues.delivered.reading import ReadOptions, from_start, unreadable_kind
from captionbench.harness.cues.delivered.text_samples import TextSample, codec_of, sample_displays
from captionbench.harness.cues.delivered.tracks import TextTrack, chosen_track
from captionbench.harness.cues.screens import displays_of
from captionbench.harness.display import Display
from captionbench.harness.errors import InputError
from captionbench.harness.machine.player_clock import clock_start_s, picture_lag_s
from captionbench.harness.machine.text_files import read_text
from captionbench.harness.progress import Progress

_WORTH_SAYING_S = 0.1
_TICKS = 90_000
_WRAP_S = 2**33 / _TICKS
_LONGEST_LEAD_S = 3600  # of a cue over its period; a stamp still earlier has wrapped


@dataclass(frozen=True, slots=True)
class _Period:
    """From one discontinuity to the next: where it starts for the player, and its first stamp."""

    start_s: float
    stamp_s: float

    def shift_s(self, stamp_s: float) -> float:
        """What takes a stamp to the player's clock."""
        within_s = (stamp_s - self.stamp_s + _LONGEST_LEAD_S) % _WRAP_S - _LONGEST_LEAD_S
        return self.start_s + within_s - stamp_s


def read_hls(path: Path, reading: ReadOptions) -> Iterator[Display]:
    master = read_playlist(path)
    media, text = _renditions(path, master, reading) if master.is_variant else (path, None)
    parts = periods(media)
    if _is_webvtt(next(iter(parts.values()))[0]):
        raise InputError(
            f"{path}: lists only subtitles, whose times depend on the video's; give the master "
            "playlist, which names both"
        )
    clock = _clock(media, parts)
    if text is None:
        displays = channel_displays(path, partial(_frames, media, parts, clock), reading)
    else:
        displays = _text_displays(text, clock, reading.note)
    return from_start(path, displays, reading)


def _renditions(path: Path, master: Any, reading: ReadOptions) -> tuple[Path, Path | None]:
    """The playlists of the smallest video that is stored, and of the chosen subtitles."""

    def rank(variant: Any) -> tuple[bool, bool, int]:
        file, about = local_path(path, variant.uri), variant.stream_info
        return not (file and file.is_file()), not about.resolution, about.bandwidth or 0

    if not master.playlists:
        raise InputError(f"{path}: names no video, so its captions have no clock")
    variant = min(master.playlists, key=rank)
    group = variant.stream_info.subtitles
    texts = [m for m in master.media if m.type == "SUBTITLES" and group in (None, m.group_id)]
    tracks = [TextTrack(each.language or "", each.forced == "YES") for each in texts]
    number = chosen_track(path, tracks, reading)
    media = stored_file(path, variant.uri)
    return media, None if number is None else stored_file(path, texts[number].uri)


def _clock(media: Path, parts: dict[int, list[StoredSegment]]) -> dict[int, _Period]:
    """Lengths are measured, since those in a playlist are rounded."""
    clock, start_s = {}, 0.0
    for number, segments in parts.items():
        with opened(segments[0].content.path, JoinedSegments(segments[:1])) as container:
            if not (container.streams.video or container.streams.audio):
                raise InputError(f"{media}: has no picture or sound; give the master playlist")
            clock[number] = period = _Period(
                start_s, clock_start_s(container, _fragments(segments[0]))
            )
        with opened(segments[-1].content.path, JoinedSegments(segments[-1:])) as container:
            leading = [*container.streams.video, *container.streams.audio][:1]
            ends = (
                float((packet.pts + (packet.duration or 0)) * packet.time_base)
                for stream in leading
                for packet in packets_of(container, stream)
                if packet.pts is not None
            )
            lag_s = picture_lag_s(container, _fragments(segments[-1]))
            end_s = max((each_s - lag_s for each_s in ends), default=period.stamp_s)
        start_s = end_s + period.shift_s(end_s)
    return clock


def _fragments(segment: StoredSegment) -> bytes:
    return b"".join(blocks_of(segment.content)) if segment.header else b""


def _frames(
    media: Path, parts: dict[int, list[StoredSegment]], clock: dict[int, _Period]
) -> Iterator[CaptionFrame]:
    for number, segments in parts.items():
        with opened(media, JoinedSegments(segments)) as container:
            for at, triplets in picture_frames(container, _fragments(segments[0])):
                yield clock[number].start_s + at, triplets


def _text_displays(playlist: Path, clock: dict[int, _Period], note: Progress) -> Iterator[Display]:
    parts = periods(playlist)
    if parts.keys() - clock.keys():
        raise InputError(
            f"{playlist}: has a discontinuity that the video's playlist lacks, so its cues cannot "
            "be timed; store both over the same stretch"
        )
    placed = [(clock[number], segment) for number in parts for segment in parts[number]]
    period, segment = placed[0]
    if _is_webvtt(segment):
        if period.stamp_s > _WORTH_SAYING_S and _mapped_s(segment) is None:
            note(
                f"{playlist}: its cues have no X-TIMESTAMP-MAP, and the video's stamps start at "
                f"{period.stamp_s:.2f} s; if the cues count from 0, they read that much too early"
            )
        return displays_of(_blocks(placed))
    samples = chain.from_iterable(_samples(playlist, parts[n], clock[n]) for n in parts)
    if (first := next(samples, None)) is None:
        return iter(())
    if (codec := codec_of(first.data)) not in ("wvtt", "stpp"):
        raise unreadable_kind(playlist, "of an unknown kind")
    return sample_displays(codec or "", chain([first], samples), str(playlist))


def _is_webvtt(segment: StoredSegment) -> bool:
    return segment.content.path.suffix.lower() in (".vtt", ".webvtt") or (
        b"WEBVTT" in JoinedSegments([segment]).read(12)
    )


def _blocks(placed: Sequence[tuple[_Period, StoredSegment]]) -> Iterator[Block]:
    done: set[tuple[_Period, Path]] = set()
    for part, (period, segment) in enumerate(placed):
        # Byte ranges of one file are read as the whole file, once.
        if (period, path := segment.content.path) in done:
            continue
        done.add((period, path))
        mapped_s = _mapped_s(segment) or 0.0
        for block in read_blocks(path):
            shift_s = mapped_s + period.shift_s(block.start_s + mapped_s)
            start_s, end_s = round(block.start_s + shift_s, 6), round(block.end_s + shift_s, 6)
            yield replace(block, start_s=start_s, end_s=end_s, shift_s=shift_s, part=part)


def _mapped_s(segment: StoredSegment) -> float | None:
    path = (segment.header or segment.content).path
    return timestamp_map_s(read_text(path), str(path))


def timestamp_map_s(webvtt: str, place: str) -> float | None:
    """What takes a cue's time to the video's stamps (RFC 8216, section 3.5)."""
    if not (line := re.search(r"^X-TIMESTAMP-MAP.*", webvtt, re.MULTILINE)):
        return None
    local = re.search(rf"LOCAL:\s*{TIME}", line[0], re.ASCII)
    ticks = re.search(r"MPEGTS:\s*(\d{1,19})", line[0], re.ASCII)
    if not (local and ticks):
        raise InputError(f"{place}: its X-TIMESTAMP-MAP needs both MPEGTS:N and LOCAL:00:00:00.000")
    return int(ticks[1]) / _TICKS - seconds(*local.groups())


def _samples(
    playlist: Path, segments: Sequence[StoredSegment], period: _Period
) -> Iterator[TextSample]:
    with opened(playlist, JoinedSegments(segments)) as container:
        for stream in islice(container.streams, 1):
            yield from text_samples(container, stream, period.start_s - period.stamp_s)

"""From the segments of a WebVTT or IMSC rendition to screens, as far as they are known. No I/O.

Cues are read as in a stored file, over a window that slides, so both give the same screens.
"""

import io
import math
import re
from bisect import bisect_right, insort
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, islice

import av

from captionbench.harness import limits
from captionbench.harness.cues.blocks import Block, blocks_in
from captionbench.harness.cues.delivered.containers import text_samples
from captionbench.harness.cues.delivered.hls import timestamp_map_s
from captionbench.harness.cues.delivered.text_samples import (
    SampleCues,
    codec_of,
    cue_displays,
    sample_cues,
)
from captionbench.harness.display import Display
from captionbench.harness.errors import InputError
from captionbench.streamers.feeds.media.demuxing import demuxer
from captionbench.streamers.feeds.media.events import Reached, ReturnedScreen, ReturnEvent, Trouble
from captionbench.streamers.feeds.media.hls.rendition import FetchedSegment
from captionbench.streamers.feeds.media.stamps import unwrapped

# How far subtitles may trail the media before we go on without them: while their playlist
# grows, before its first cue tells where it stands, and once it has stalled.
_LONGEST_LAG_S, UNPLACED_LAG_S, _STALLED_LAG_S = 120.0, 45.0, 15.0
_MARGIN_S, _LONGEST_MARGIN_S = 1.0, 15.0  # for packagers that write a cue only once it has ended
_CONTEXT_S, _MOST_PAST_CUES = 20.0, 200
_FAR_S = 300.0
_LAST_FRAME_S = 0.05
_WORTH_SAYING_S = 0.1


@dataclass(slots=True)
class _HeldCues:
    start_s: float
    end_s: float
    cues: SampleCues
    arrived: float | None


def _start_s(held: _HeldCues) -> float:
    return held.start_s


class LiveSubtitles:
    def __init__(self) -> None:
        self.is_stalled = self.is_over = False
        # Beside MPEG-TS, whose stamps seldom start where a packager's cues do.
        self.needs_map = False
        self._unread: list[FetchedSegment] = []
        self._parts = count()
        self._margin_s = _MARGIN_S
        self._ended_s = math.inf  # where the last timeline did
        self._arrived: float | None = None
        self._start_timeline()

    def _start_timeline(self) -> None:
        self._held: list[_HeldCues] = []
        self._copies: dict[tuple[object, ...], tuple[int, _HeldCues]] = {}
        self._covered_s = -math.inf  # the segments so far reach at least this far
        self._told_s = -math.inf
        self._is_blank = True

    def add(self, segment: FetchedSegment) -> None:
        """It is read once there is media, whose stamps tell which lap of 33 bits it is on."""
        self._unread.append(segment)

    def forget_unread(self) -> None:
        self._unread = []

    def until(self, first_s: float, played_s: float) -> Iterator[ReturnEvent]:
        yield from self._read(first_s, played_s)
        lag_s = UNPLACED_LAG_S if self._covered_s == -math.inf else _LONGEST_LAG_S
        lag_s = 0.0 if self.is_over else _STALLED_LAG_S if self.is_stalled else lag_s
        known_s = min(max(self._covered_s - self._margin_s, played_s - lag_s), played_s)
        if known_s > max(self._told_s, first_s):
            yield from self._tell(first_s, known_s)
            yield Reached(known_s, self._arrived)

    def rest(self, first_s: float, played_s: float) -> Iterator[ReturnEvent]:
        yield from self._read(first_s, played_s)
        yield from self._tell(first_s, played_s + _LAST_FRAME_S)
        if not self._is_blank:
            yield ReturnedScreen(Display(self._told_s), self._arrived)
        self._ended_s = self._told_s
        self._start_timeline()

    def _tell(self, first_s: float, known_s: float) -> Iterator[ReturnedScreen]:
        if self._told_s == -math.inf and abs(first_s - self._ended_s) < _MARGIN_S:
            self._told_s = self._ended_s  # it goes on where it stopped, so nothing is shown twice
        near = self._held[: bisect_right(self._held, known_s + _CONTEXT_S, key=_start_s)]
        displays = cue_displays([held.cues for held in near])
        new = [display for display in displays if self._told_s <= display.at < known_s]
        # Of what came before the first sound, only the screen that was then up.
        start = max(bisect_right(new, first_s - _MARGIN_S, key=lambda each: each.at) - 1, 0)
        for display in new[start:]:
            if display.rows or not self._is_blank:
                self._is_blank = not display.rows
                latest = near[max(bisect_right(near, display.at, key=_start_s) - 1, 0)]
                yield ReturnedScreen(display, latest.arrived)
        self._told_s = max(self._told_s, known_s)
        self._slide()

    def _slide(self) -> None:
        """Only from the front: a cue that a later one has replaced must not outlast it."""
        past = bisect_right(self._held, self._told_s, key=_start_s)
        gone = max(past - _MOST_PAST_CUES, 0)
        while gone < past and self._held[gone].end_s < self._told_s - _CONTEXT_S:
            gone += 1
        del self._held[:gone]
        kept = {id(held) for held in self._held}
        self._copies = {key: copy for key, copy in self._copies.items() if id(copy[1]) in kept}

    def _read(self, first_s: float, played_s: float) -> Iterator[Trouble]:
        unread, self._unread = self._unread, []
        for segment in unread:
            self._covered_s += segment.listed.lasts_s
            self._arrived = segment.arrived
            try:
                if b"WEBVTT" in (segment.header or segment.data)[:12]:
                    yield from self._read_webvtt(segment, first_s, played_s)
                elif segment.data.strip():
                    yield from self._read_samples(segment, played_s)
            except av.FFmpegError:
                yield Trouble("its subtitles are not WebVTT, or IMSC in MP4, so they are left out")
            except InputError as error:
                cause = str(error).partition(": ")[2]
                yield Trouble(f"a segment of subtitles is left out: {cause}")

    def _read_webvtt(
        self, segment: FetchedSegment, first_s: float, played_s: float
    ) -> Iterator[Trouble]:
        text = (segment.header + b"\n\n" + segment.data).decode(errors="replace")
        lines = re.split(r"\r\n|[\r\n]", text.replace("\ufeff", ""))
        mapped_s = timestamp_map_s("\n".join(lines), "segment")
        blocks = blocks_in(lines, "segment")
        if blocks and mapped_s is None and self.needs_map and first_s > _WORTH_SAYING_S:
            yield Trouble(
                "its cues have no X-TIMESTAMP-MAP, so they are taken to count as the video's "
                "stamps do; if they count from its start, they read too early"
            )
        part, placed = next(self._parts), []
        for block in blocks:
            shift_s = unwrapped(block.start_s + (mapped_s or 0), played_s) - block.start_s
            start_s, end_s = round(block.start_s + shift_s, 6), round(block.end_s + shift_s, 6)
            if self._is_near(start_s, end_s, segment, played_s):
                placed.append(
                    replace(block, start_s=start_s, end_s=end_s, shift_s=shift_s, part=part)
                )
        if len(placed) < len(blocks):
            yield _far_trouble()
        for block in placed:
            yield from self._hold_cue(block, segment.arrived)
        if placed:  # each of them touches the segment
            at_most_s = min(block.end_s for block in placed) + segment.listed.lasts_s
            at_least_s = max(self._covered_s, *(block.start_s for block in placed))
            self._covered_s = min(at_least_s, at_most_s)

    def _hold_cue(self, block: Block, arrived: float | None) -> Iterator[Trouble]:
        key = (round(block.start_s, 3), block.settings, *block.lines)
        if (copy := self._copies.get(key)) and copy[0] != block.part:
            held = copy[1]
            for first in held.cues.blocks or ():
                first.end_s = held.end_s = max(held.end_s, block.end_s)
            return
        held = _HeldCues(block.start_s, block.end_s, SampleCues([block]), arrived)
        self._copies[key] = block.part, held
        yield from self._hold(held)

    def _read_samples(self, segment: FetchedSegment, played_s: float) -> Iterator[Trouble]:
        with demuxer(io.BytesIO(segment.header + segment.data), "mov") as container:
            samples = [
                sample
                for stream in islice(container.streams, 1)
                for sample in text_samples(container, stream, 0.0)
            ]
        for sample in samples:
            if (codec := codec_of(sample.data)) not in ("wvtt", "stpp"):
                raise InputError("segment: it is not WebVTT or IMSC")
            shift_s = unwrapped(sample.start_s, played_s) - sample.start_s
            start_s, end_s = round(sample.start_s + shift_s, 6), round(sample.end_s + shift_s, 6)
            if not self._is_near(start_s, end_s, segment, played_s):
                yield _far_trouble()
                continue
            placed = replace(sample, start_s=start_s, end_s=end_s, shift_s=shift_s)
            cues = sample_cues(codec or "", placed, next(self._parts), "segment")
            self._covered_s = end_s
            yield from self._hold(_HeldCues(start_s, end_s, cues, segment.arrived))

    def _is_near(
        self, start_s: float, end_s: float, segment: FetchedSegment, played_s: float
    ) -> bool:
        far_s = _FAR_S + segment.listed.lasts_s
        return end_s > played_s - far_s and start_s < played_s + far_s

    def _hold(self, held: _HeldCues) -> Iterator[Trouble]:
        if len(self._held) >= limits.WAITING_CUES:
            yield Trouble(
                f"over {limits.WAITING_CUES:,} cues are waiting, so the rest are left out"
            )
            return
        told_s, blocks = self._told_s, held.cues.blocks
        late = [block for block in blocks or () if block.start_s < told_s]
        if late or (blocks is None and held.start_s < told_s):
            self._margin_s = min(self._margin_s + told_s - held.start_s, _LONGEST_MARGIN_S)
            for block in late:
                block.start_s, block.end_s = told_s, max(block.end_s, told_s)
            if document := held.cues.document:
                held.cues = replace(held.cues, document=replace(document, begin_s=told_s))
            held.start_s, held.end_s = told_s, max(held.end_s, told_s)
            yield Trouble(
                "some cues came after their time had passed, so they are timed from when they came"
            )
        insort(self._held, held, key=_start_s)


def _far_trouble() -> Trouble:
    return Trouble(
        f"cues lie over {_FAR_S / 60:g} minutes from the sound, so they are left out; "
        "check the subtitles' X-TIMESTAMP-MAP"
    )

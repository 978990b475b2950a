"""Which segments of a media playlist are new, as its window slides. No I/O."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from captionbench.harness.cues.delivered.playlists import byte_range
from captionbench.streamers.feeds.media.hls.fetching import Resource, address_in
from captionbench.streamers.feeds.media.packets import StreamLost, StreamUnusable

_STALE_SEGMENTS = 2  # by which a cache's copy may trail one that we have seen


class StartedAgain(StreamLost):
    """The playlist is that of a new stream."""


@dataclass(frozen=True, slots=True)
class ListedSegment:
    number: int
    period: int  # the number of its discontinuity
    is_spliced: bool
    lasts_s: float
    content: Resource | None  # None in a gap
    header: Resource | None


class PlaylistCursor:
    """It outlives a connection, so that no segment is read twice."""

    def __init__(self) -> None:
        self._last: ListedSegment | None = None
        self._has_ended = False

    def news(
        self, playlist: Any, url: str, backlog_s: float, is_joining: bool
    ) -> list[ListedSegment]:
        """Of what was not yet given, no more than the last `backlog_s` when joining."""
        last, first = self._last, playlist.media_sequence or 0
        listed = list(_segments(playlist, url, last.number if last else first))
        if last and self._is_another(last, playlist, listed, is_joining):
            raise StartedAgain("the stream started again")
        news = [each for each in listed if not last or each.number > last.number]
        if is_joining:
            news = _latest(news, backlog_s)
        elif last and news and news[0].number == last.number + 1:
            # Some packagers slide a discontinuity out of the window without counting it.
            uncounted = last.period + news[0].is_spliced - news[0].period
            news = [replace(each, period=each.period + uncounted) for each in news]
        self._last = news[-1] if news else last
        self._has_ended = bool(playlist.is_endlist)
        return news

    def _is_another(
        self, last: ListedSegment, playlist: Any, listed: list[ListedSegment], is_joining: bool
    ) -> bool:
        if not listed:
            behind = last.number - (playlist.media_sequence or 0) - len(playlist.segments) + 1
            return bool(behind > (0 if self._has_ended else _STALE_SEGMENTS))
        again, before = listed[0].content, last.content
        if not (is_joining and listed[0].number == last.number and again and before):
            return False
        return again.name != before.name


def _segments(playlist: Any, url: str, from_number: int) -> Iterator[ListedSegment]:
    period, next_byte = playlist.discontinuity_sequence or 0, 0
    # In a low-latency playlist, the last may so far have only parts.
    whole = (segment for segment in playlist.segments if segment.uri)
    for number, segment in enumerate(whole, playlist.media_sequence or 0):
        period += bool(segment.discontinuity)
        start, length = _range(segment, next_byte)
        next_byte = start + (length or 0)
        if number < from_number:
            continue
        if segment.key and segment.key.method != "NONE":
            raise StreamUnusable(
                "its segments are encrypted, which cannot be read; ask for a rendition with no key"
            )
        content = Resource(address_in(url, segment.uri), start, length)
        init = segment.init_section
        lasts_s = segment.duration or 0.0
        yield ListedSegment(
            number,
            period,
            bool(segment.discontinuity),
            max(lasts_s, 0.0) if math.isfinite(lasts_s) else 0.0,
            None if segment.gap_tag else content,
            Resource(address_in(url, init.uri), *_range(init, 0)) if init else None,
        )


def _range(named: Any, next_byte: int) -> tuple[int, int | None]:
    return byte_range(named.byterange, next_byte, "its playlist") if named.byterange else (0, None)


def _latest(segments: list[ListedSegment], backlog_s: float) -> list[ListedSegment]:
    start = len(segments)
    while start and backlog_s > 0:
        start -= 1
        backlog_s -= segments[start].lasts_s
    return segments[start:]

"""Following one media playlist: when to ask for it again, and fetching what it lists."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from captionbench.harness import limits
from captionbench.harness.cues.delivered.playlists import playlist_in
from captionbench.harness.errors import InputError
from captionbench.streamers.feeds.media.hls.fetching import Fetcher, Resource
from captionbench.streamers.feeds.media.hls.listing import (
    ListedSegment,
    PlaylistCursor,
    StartedAgain,
)
from captionbench.streamers.feeds.media.packets import StreamLost, StreamUnusable

POLL_S = 0.2
_LEAST_STALL_S, _STALL_SEGMENTS = 10.0, 3
_LONGEST_SEGMENT_S = 60.0
_RETRY_FOR_S = 2.0
_PROMPT_S = 1.0


@dataclass(frozen=True, slots=True)
class FetchedSegment:
    listed: ListedSegment
    header: bytes
    data: bytes  # empty if it is missing
    arrived: float | None


def read_playlist(data: bytes, name: str) -> Any:
    return playlist_in(data.decode("utf-8-sig", errors="replace"), name)


class Rendition:
    def __init__(
        self,
        url: str,
        fetcher: Fetcher,
        cursor: PlaylistCursor,
        backlog_s: float,
        most_bytes: int,
        now: Callable[[], float],
    ) -> None:
        self._playlist = Resource(url)
        self._fetcher, self._cursor, self._now = fetcher, cursor, now
        self._backlog_s, self._most_bytes = backlog_s, most_bytes
        self._text = b""
        self._listed: deque[tuple[ListedSegment, float | None]] = deque()  # and when it appeared
        self._header: tuple[Resource | None, bytes] = None, b""
        self._grown_at = self._poll_at = self._fetch_at = now()
        self._failing_since: dict[str, float] = {}
        self._has_ended = False
        self.target_s = 0.0
        self.position_s = 0.0  # how much has been fetched, which keeps renditions in step
        self.fault = ""  # why the playlist cannot be had, once that has lasted
        self.missed: list[str] = []

    @property
    def is_over(self) -> bool:
        return self._has_ended and not self._listed

    @property
    def is_stalled(self) -> bool:
        stall_s = max(_LEAST_STALL_S, _STALL_SEGMENTS * self.target_s)
        is_waiting = not (self._has_ended or self._listed)
        return is_waiting and self._now() - self._grown_at > stall_s

    @property
    def can_fetch(self) -> bool:
        return bool(self._listed) and self._now() >= self._fetch_at

    @property
    def poll_in_s(self) -> float:
        return POLL_S if self._has_ended else self._poll_at - self._now()

    def poll(self) -> None:
        if self._has_ended or self._now() < self._poll_at:
            return
        # If another rendition kept us waiting, we cannot tell when this one's segments appeared.
        is_prompt = self._now() - self._poll_at < _PROMPT_S
        self._poll_at = self._now() + POLL_S
        try:
            text, url = self._fetcher.get(self._playlist, limits.PLAYLIST_BYTES)
            if text != self._text:
                self._read(text, url, is_prompt)
        except (StreamUnusable, StartedAgain):
            raise
        except StreamLost as lost:
            if self._has_failed("playlist") or not self._text:
                self.fault = str(lost)
        else:
            self.fault = ""
            self._failing_since.pop("playlist", None)

    def _read(self, text: bytes, url: str, is_prompt: bool) -> None:
        try:
            playlist, is_joining = read_playlist(text, self._playlist.name), not self._text
        except InputError as error:  # it may have been caught half written
            raise StreamLost(str(error)) from error
        backlog_s = math.inf if playlist.is_endlist else self._backlog_s
        news = self._cursor.news(playlist, url, backlog_s, is_joining)
        self._text, self._has_ended = text, bool(playlist.is_endlist)
        self.target_s = min(playlist.target_duration or 0.0, _LONGEST_SEGMENT_S)
        listed_at = self._now() if is_prompt and not is_joining else None
        self._listed.extend((segment, listed_at) for segment in news)
        if is_joining and not self._has_ended:
            self.position_s = -sum(segment.lasts_s for segment in news)
        if news:
            self._grown_at = self._now()
        if news and not is_joining:  # the next is not due for a while
            self._poll_at = self._now() + max(POLL_S, min(news[-1].lasts_s, self.target_s) / 2)

    def fetch(self) -> FetchedSegment | None:
        """The next segment. None if it is to be tried again."""
        segment, listed_at = self._listed[0]
        data, asked_at = b"", self._failing_since.get("segment", self._now())
        try:
            if segment.content:
                if segment.header != self._header[0]:
                    self._header = segment.header, self._get(segment.header)
                data = self._get(segment.content)
        except StreamUnusable:
            raise
        except StreamLost as lost:
            if not self._has_failed("segment"):
                self._fetch_at = self._now() + POLL_S
                return None
            self.missed.append(str(lost))
        else:
            self._failing_since.pop("segment", None)
        if len(self._listed) == 1:
            self._failing_since.pop("segment", None)
        self._listed.popleft()
        self.position_s += segment.lasts_s
        # A player fetches renditions side by side, so the wait for our turn does not count.
        arrived = None if listed_at is None else listed_at + self._now() - asked_at
        return FetchedSegment(segment, self._header[1], data, arrived)

    def _get(self, resource: Resource | None) -> bytes:
        return self._fetcher.get(resource, self._most_bytes)[0] if resource else b""

    def _has_failed(self, what: str) -> bool:
        """A cache may list a segment just before it has it, or miss one request."""
        return self._now() - self._failing_since.setdefault(what, self._now()) > _RETRY_FOR_S

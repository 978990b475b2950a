"""Following the renditions of an HLS stream together, one discontinuity at a time."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from time import perf_counter

from captionbench.harness import limits
from captionbench.harness.errors import InputError
from captionbench.streamers.feeds.media.events import ReturnEvent, Trouble
from captionbench.streamers.feeds.media.findings import ReturnFindings
from captionbench.streamers.feeds.media.hls.fetching import Fetcher, Resource
from captionbench.streamers.feeds.media.hls.listing import PlaylistCursor, StartedAgain
from captionbench.streamers.feeds.media.hls.master import ChosenPlaylists, chosen_playlists
from captionbench.streamers.feeds.media.hls.rendition import (
    POLL_S,
    FetchedSegment,
    Rendition,
    read_playlist,
)
from captionbench.streamers.feeds.media.hls.segments import segment_packets
from captionbench.streamers.feeds.media.hls.subtitles import UNPLACED_LAG_S, LiveSubtitles
from captionbench.streamers.feeds.media.packets import (
    MediaPacket,
    PlaylistEnded,
    StreamLost,
    StreamUnusable,
)
from captionbench.streamers.feeds.media.playout import ReturnPlayout
from captionbench.streamers.feeds.media.source import ReturnSource
from captionbench.streamers.feeds.media.stamps import unwrapped

# How much of a live playlist is read on joining: of a stream that was on before we came, and of
# one that we have waited for. Subtitles may run ahead, so more of them is read.
_BACKLOG_S, _AWAITED_BACKLOG_S, _TEXT_LEAD_S = 10.0, 120.0, 60.0
_LEAST_PATIENCE_S = 3.0
_SPLICE_WAIT_S = 30.0  # for a rendition that lags to reach a discontinuity
_LOOK_AGAIN_S, _LOOK_SELDOM_S = 1.0, 15.0  # at a master playlist that lacks something
_NAMING_S = 10.0  # for a new stream's master playlist to name its subtitles
_NAMED_LATE_S = 60.0
_MOST_MISSED = 3  # segments in a row


class HlsReturn:
    def __init__(
        self,
        source: ReturnSource,
        findings: ReturnFindings,
        stop: threading.Event,
        now: Callable[[], float] = perf_counter,
    ) -> None:
        self._source, self._findings, self._stop, self._now = source, findings, stop, now
        self._cursors: defaultdict[str, PlaylistCursor] = defaultdict(PlaylistCursor)
        self._backlog_s = _BACKLOG_S
        self._subtitles = LiveSubtitles()
        self._has_played = False

    def connection(self) -> Iterator[ReturnEvent]:
        """From the master playlist until the stream is lost, going on from the last connection."""
        try:
            with closing(Fetcher(self._source)) as fetcher:
                yield from self._followed(fetcher)
        except StartedAgain:
            self._cursors.clear()
            self._has_played = False
            raise
        except InputError as error:
            raise StreamUnusable(str(error)) from error
        finally:
            # Cues that were ahead of the media have been fetched but not shown.
            self._cursors.pop("text", None)
            self._subtitles.forget_unread()
            self._backlog_s = _AWAITED_BACKLOG_S

    def _followed(self, fetcher: Fetcher) -> Iterator[ReturnEvent]:
        """Returns if the master playlist comes to name more."""
        chosen = self._chosen(fetcher)
        lanes: dict[str, _Lane] = {}
        presentation = self._presentation(chosen, lanes, fetcher)
        yield from map(Trouble, chosen.notes)
        joined_at = looked_at = self._now()
        try:
            while not self._stop.is_set():
                # Segments wait meanwhile, with their arrivals, so that no CEA-608 is read in place
                # of subtitles that are about to be named.
                waits = chosen.may_gain_text and self._now() - joined_at < _NAMING_S
                self._has_played |= not waits
                yield from presentation.step(plays=self._has_played)
                self._stop.wait(presentation.idle_s)
                wait_s = min(max(_LOOK_AGAIN_S, (looked_at - joined_at) / 10), _LOOK_SELDOM_S)
                if self._now() - looked_at <= wait_s:
                    continue
                looked_at = self._now()
                if not (grown := self._grown(chosen, fetcher, looked_at - joined_at)):
                    continue
                if not self._has_played:
                    chosen, presentation = grown, self._presentation(grown, lanes, fetcher)
                    yield from map(Trouble, chosen.notes)
                elif self._findings.has_captions and self._findings.has_samples:
                    yield Trouble(
                        f"{grown.subtitles} were listed only once {self._findings.channel} was "
                        "being read; to read them, choose them with the option track"
                    )
                    chosen.may_gain_text = False
                else:
                    yield from presentation.close()
                    return
        except (StreamLost, InputError):
            yield from presentation.close()
            raise

    def _presentation(
        self, chosen: ChosenPlaylists, lanes: dict[str, "_Lane"], fetcher: Fetcher
    ) -> "_Presentation":
        """Adds to `lanes` those that it lacks."""
        self._findings.subtitles = chosen.subtitles
        self._findings.other_subtitles = chosen.other_subtitles
        for role, url in chosen.urls.items():
            if role not in lanes:
                lanes[role] = self._lane(role, url, fetcher)
                lanes[role].rendition.poll()
        return _Presentation(lanes, chosen, self._subtitles, self._findings, self._now)

    def _chosen(self, fetcher: Fetcher) -> ChosenPlaylists:
        address = Resource(self._source.url.geturl())
        text, url = fetcher.get(address, limits.PLAYLIST_BYTES)
        if not text.strip():
            raise StreamLost(f"{address.name}: is empty")
        master = read_playlist(text, address.name)
        return chosen_playlists(master, url, self._source, fetcher.allows)

    def _grown(
        self, chosen: ChosenPlaylists, fetcher: Fetcher, joined_s: float
    ) -> ChosenPlaylists | None:
        """A packager may name each rendition only once it has written a segment of it."""
        has_captions = self._findings.has_captions or "text" in chosen.urls
        may_gain_text = chosen.may_gain_text and joined_s < _NAMED_LATE_S
        if has_captions and self._findings.has_samples and not may_gain_text:
            return None
        try:
            grown = self._chosen(fetcher)
        except (StreamLost, InputError):
            return None
        return grown if grown.urls.keys() > chosen.urls.keys() else None

    def _lane(self, role: str, url: str, fetcher: Fetcher) -> "_Lane":
        is_text = role == "text"
        most_bytes = limits.SUBTITLE_SEGMENT_BYTES if is_text else limits.MEDIA_SEGMENT_BYTES
        backlog_s = self._backlog_s + _TEXT_LEAD_S * is_text
        return _Lane(Rendition(url, fetcher, self._cursors[role], backlog_s, most_bytes, self._now))


@dataclass(frozen=True, slots=True)
class _ReadySegment:
    period: int
    fetched_at: float
    content: list[MediaPacket] | FetchedSegment


@dataclass
class _Lane:
    rendition: Rendition
    waiting: deque[_ReadySegment] = field(default_factory=deque)
    period: int | None = None  # of its latest segment
    missed: int = 0


class _Presentation:
    def __init__(
        self,
        lanes: dict[str, _Lane],
        chosen: ChosenPlaylists,
        subtitles: LiveSubtitles,
        findings: ReturnFindings,
        now: Callable[[], float],
    ) -> None:
        self._lanes, self._sound_track, self._now = lanes, chosen.sound_track, now
        self._text = lanes.get("text")
        self._media = [lane for lane in lanes.values() if lane is not self._text]
        self._subtitles = subtitles
        longest_s = max(lane.rendition.target_s for lane in self._media)
        patience_s = max(_LEAST_PATIENCE_S, 3 * longest_s * ("sound" in lanes))
        self._playout = ReturnPlayout(findings, patience_s, self._subtitles if self._text else None)
        self._period: int | None = None
        self._joined_at = now()
        self._paired_at = now()  # when the subtitles were last in the media's period

    @property
    def idle_s(self) -> float:
        renditions = [lane.rendition for lane in self._lanes.values()]
        if any(each.can_fetch for each in renditions):
            return 0.0
        return min(POLL_S, *(each.poll_in_s for each in renditions))

    def step(self, plays: bool) -> Iterator[ReturnEvent]:
        self._check_media()
        for lane in self._lanes.values():
            lane.rendition.poll()
        if ready := [lane for lane in self._lanes.values() if lane.rendition.can_fetch]:
            yield from self._fetch(min(ready, key=lambda lane: lane.rendition.position_s))
        if self._text:
            yield from self._watch_text(self._text)
        if plays:
            yield from self._play()
            while self._may_splice():
                yield from self._splice()

    def close(self) -> Iterator[ReturnEvent]:
        yield from self._play()
        while any(lane.waiting for lane in self._media):
            yield from self._splice()
        yield from self._playout.close()

    def _check_media(self) -> None:
        for lane in self._media:
            if lane.rendition.fault and not lane.rendition.can_fetch:
                raise StreamLost(lane.rendition.fault)
            if lane.rendition.is_stalled:
                raise StreamLost("its playlist has stopped growing")
        if all(lane.rendition.is_over for lane in self._media):
            text = self._text and self._text.rendition
            if not text or text.is_over or text.is_stalled or text.fault:
                raise PlaylistEnded("the stream ended")

    def _fetch(self, lane: _Lane) -> Iterator[Trouble]:
        if (segment := lane.rendition.fetch()) is None:
            return
        missed, lane.rendition.missed = lane.rendition.missed, []
        content: list[MediaPacket] | FetchedSegment = segment
        if lane is not self._text:
            self._subtitles.needs_map = not segment.header
            try:
                content = segment_packets(segment, self._sound_track)
            except StreamUnusable:
                raise
            except StreamLost as lost:
                content, missed = [], [str(lost)]
            if "sound" in self._lanes:
                kind = "sound" if lane is self._lanes["sound"] else "picture"
                content = [packet for packet in content if packet.kind == kind]
        lane.missed = lane.missed + 1 if missed else 0
        if missed and lane.missed >= _MOST_MISSED and lane is not self._text:
            raise StreamLost(missed[0])
        if missed:
            what = "subtitles" if lane is self._text else "picture or sound"
            yield Trouble(f"a segment of {what} is left out: {missed[0].partition(': ')[2]}")
        lane.period = segment.listed.period
        lane.waiting.append(_ReadySegment(lane.period, self._now(), content))

    def _watch_text(self, text: _Lane) -> Iterator[Trouble]:
        may_lag = text.period is None and self._now() - self._joined_at < UNPLACED_LAG_S
        self._subtitles.is_stalled = text.rendition.is_stalled and not may_lag
        self._subtitles.is_over = text.rendition.is_over and not text.waiting
        if self._subtitles.is_stalled:
            cause = text.rendition.fault or "their playlist has stopped growing"
            yield Trouble(f"the subtitles are not coming ({cause})")
        if self._period is None or text.period in (None, self._period) or text.rendition.is_over:
            self._paired_at = self._now()
        elif self._now() - self._paired_at > _SPLICE_WAIT_S and not text.rendition.is_stalled:
            self._subtitles.is_stalled = True
            while text.waiting and self._now() - text.waiting[0].fetched_at > _AWAITED_BACKLOG_S:
                text.waiting.popleft()
            yield Trouble(
                "the subtitles count their discontinuities differently from the video, so they "
                "cannot be timed; check EXT-X-DISCONTINUITY-SEQUENCE"
            )

    def _play(self) -> Iterator[ReturnEvent]:
        if self._period is None:
            if not (firsts := [lane.waiting[0].period for lane in self._media if lane.waiting]):
                return
            self._period = min(firsts)
        has_played = False
        while lane := self._next_to_play(self._period):
            ready = lane.waiting.popleft()
            if isinstance(ready.content, list):
                for packet in ready.content:
                    yield from self._playout.add(packet)
            elif ready.period == self._period:
                self._subtitles.add(ready.content)
            has_played = True
        if has_played:
            yield from self._playout.pause()

    def _next_to_play(self, period: int) -> _Lane | None:
        """By their stamps, or a backlog of pictures would pass for a stream with no sound."""
        stamps_s: list[tuple[float, _Lane]] = []
        for lane in self._lanes.values():
            if lane.waiting and lane.waiting[0].period <= period:
                content = lane.waiting[0].content
                if not (isinstance(content, list) and content):
                    return lane
                stamps_s.append((content[0].decoded_s, lane))
        if not stamps_s:
            return None
        return min(stamps_s, key=lambda each: unwrapped(each[0], stamps_s[0][0]))[1]

    def _may_splice(self) -> bool:
        """Whether some media has passed a discontinuity, and the rest need not be waited for."""
        since = [lane.waiting[0].fetched_at for lane in self._media if lane.waiting]
        if not since or self._period is None:
            return False
        return self._now() - min(since) > _SPLICE_WAIT_S or all(
            lane.waiting or lane.rendition.is_over or lane.rendition.is_stalled
            for lane in self._lanes.values()
        )

    def _splice(self) -> Iterator[ReturnEvent]:
        yield from self._playout.splice()
        self._subtitles.forget_unread()
        self._period = min(lane.waiting[0].period for lane in self._media if lane.waiting)
        yield from self._play()

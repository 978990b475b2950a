"""A live stream as a channel, with its own captions or with those of another source."""

import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from time import perf_counter
from typing import Any

from msgspec.structs import replace

from captionbench.api.watching.channel import Channel
from captionbench.api.watching.live_clock import LiveClock
from captionbench.api.watching.options import ChannelSpec, WatchPlan
from captionbench.api.watching.pulse import Pulse
from captionbench.api.watching.text_feed import FollowedFeed
from captionbench.harness.captions import Note
from captionbench.harness.cues.delivered.reading import split_track
from captionbench.harness.errors import InputError
from captionbench.harness.options import read_options
from captionbench.harness.progress import Progress
from captionbench.harness.run.records import CaptionsShown, Noted, Record, RowsShown
from captionbench.scenarios.caption_files import READERS
from captionbench.streamers.feeds.media import events
from captionbench.streamers.feeds.media.events import ReturnEvent
from captionbench.streamers.feeds.media.reader import read_return
from captionbench.streamers.feeds.media.source import check_return, is_return
from captionbench.streamers.feeds.registry import FeedOptions, create_feed

_Arrival = ReturnEvent | Record | Exception

_LOOK_UP_EVERY_S = 0.2
_MOST_WAITING = 5_000
_BEHIND_S, _WARN_EVERY_S = 15.0, 600.0
_ENDING_S, _CATCHING_UP_S = 3.0, 5.0
_SEGMENT_S = 0.5  # media that comes in longer lumps is played out, as a player would


class WatchedStream:
    """Making one refuses a source that trying again could not mend, and contacts nothing."""

    def __init__(self, spec: ChannelSpec, plan: WatchPlan, most_s: float) -> None:
        self.label = label = spec.label
        self.planned_s = most_s
        self.notes: list[str] = []
        self._source = spec.source
        self._inbox: queue.Queue[tuple[_Arrival, float]] = queue.Queue(_MOST_WAITING)
        for flag, value in [
            ("channel", plan.scenario.channel),
            ("programme-start", plan.programme_start),
        ]:
            if value is not None and all(each.is_live for each in plan.channels):
                raise InputError(f"--{flag} is for recordings, and {label} is a live stream")

        options = _options_of(spec, plan)
        self._elsewhere = captions = options.captions
        self._options = self._caption_options = options
        if captions is not None:
            sound_track, caption_track = split_track(options.track)
            self._options = replace(options, track=sound_track)
            self._caption_options = replace(options, track=caption_track)
        self.settings: dict[str, Any] = {
            "source": check_return(spec.source, self._options, label).shown,
            "timed_by": "stream" if captions is None else "arrival",
        }
        self._feed = None
        if captions and is_return(captions):
            other = check_return(captions, self._caption_options, f"{label}: captions")
            self.settings["captions"] = other.shown
        elif captions is not None:
            if "://" not in captions and Path(captions).suffix.lower() in READERS:
                raise InputError(f"{label}: is live, and a caption file goes only with a recording")
            self._feed = FollowedFeed(label, create_feed(options, label), self._offer)

    async def start(self, progress: Progress) -> None:
        if self._feed:
            self.settings |= await self._feed.start(progress)

    async def stop(self) -> None:
        if self._feed:
            await self._feed.stop()

    def play(self, channel: Channel, stopped: threading.Event) -> bool:
        """Whether all that came was taken. To be stopped is how a live channel ends."""
        began = perf_counter()
        clock = LiveClock(channel, began, own_captions=self._elsewhere is None)
        warned_at, is_live = began - _WARN_EVERY_S, False
        with closing(Pulse()) as pulse, ExitStack() as readers:
            readers.enter_context(self._read())
            while not stopped.is_set() and (now := perf_counter()) < began + self.planned_s:
                arrival, came = None, now
                with suppress(queue.Empty):
                    arrival, came = self._inbox.get(timeout=_LOOK_UP_EVERY_S)
                for freeze in pulse.take_freezes():
                    clock.thaw(*freeze)
                    if self._elsewhere is not None and is_live:
                        # Times of arrival are wrong until a backlog is read, so leave it behind.
                        readers.close()
                        readers.enter_context(self._read())
                if arrival is None:
                    clock.wait(now)
                    continue
                if isinstance(arrival, events.ReturnedSound):
                    is_live |= arrival.arrived is not None
                elif isinstance(arrival, events.Down) and arrival.ended and not is_live:
                    return True  # it was a whole programme on a server, and nothing more will come
                if is_live and now - came > _BEHIND_S and now - warned_at > _WARN_EVERY_S:
                    warned_at = now
                    channel.warn(
                        f"this machine is {now - came:.0f} s behind the stream, so alerts come "
                        "late and sound may be lost; watch fewer channels in one process"
                    )
                _give(arrival, came, clock, channel)
            for freeze in pulse.take_freezes():  # it may have been busy from then until the end
                clock.thaw(*freeze)
            if is_live:
                return self._catch_up(clock, channel, min(perf_counter(), began + self.planned_s))
            return not (stopped.is_set() and channel.is_up)

    def _catch_up(self, clock: LiveClock, channel: Channel, ended_at: float) -> bool:
        """Whether it could take what still waited, in the little time that a stop may take."""
        deadline, has_overflowed = perf_counter() + _CATCHING_UP_S, self._inbox.full()
        while not self._inbox.empty():
            arrival, came = self._inbox.get()
            if came > ended_at:
                break
            if has_overflowed or perf_counter() > deadline:
                channel.warn(
                    f"this machine was behind the stream, so the last {ended_at - came:.0f} s or "
                    "more are in no figure; watch fewer channels in one process"
                )
                return False
            _give(arrival, came, clock, channel)
        return True

    @contextmanager
    def _read(self) -> Iterator[None]:
        ended = threading.Event()
        readers = [self._reading(read_return(self._source, self._options, ended), ended)]
        try:
            if self._elsewhere and not self._feed:
                other = read_return(self._elsewhere, self._caption_options, ended)
                readers.append(self._reading(screens_by_arrival(self.label, other), ended))
            yield
        finally:
            ended.set()
            for reader in readers:
                reader.join(_ENDING_S)

    def _reading(
        self, arrivals: Iterable[ReturnEvent | Record], ended: threading.Event
    ) -> threading.Thread:
        def put(arrival: _Arrival) -> None:
            stamped = arrival, perf_counter()
            while not ended.is_set():
                with suppress(queue.Full):
                    return self._inbox.put(stamped, timeout=_LOOK_UP_EVERY_S)

        def read() -> None:
            try:
                for arrival in arrivals:
                    put(arrival)
            except Exception as error:
                put(error)

        thread = threading.Thread(target=read, daemon=True)
        thread.start()
        return thread

    def _offer(self, record: Record) -> None:
        """On the event loop, which may not wait. A full inbox has been warned of."""
        with suppress(queue.Full):
            self._inbox.put_nowait((record, perf_counter()))


def _give(arrival: _Arrival, came: float, clock: LiveClock, channel: Channel) -> None:
    match arrival:
        case Exception():
            raise arrival
        case CaptionsShown() | RowsShown():
            clock.arrive(arrival)
        case Noted():
            channel.add(arrival)
        case _ if isinstance(arrival, ReturnEvent):
            clock.take(arrival, came)


def screens_by_arrival(label: str, returned: Iterable[ReturnEvent]) -> Iterator[Record]:
    """The captions of a second stream, whose `at` is `perf_counter`."""
    reached_s, is_down = None, False
    for event in returned:
        match event:
            case events.ReturnedScreen(display=display, arrived=float(arrived)):
                into_s = 0.0 if reached_s is None else display.at - reached_s
                yield RowsShown(arrived + into_s * (into_s > _SEGMENT_S), label, display.rows)
            case events.Reached():
                reached_s = event.media_s
            case events.Began():
                reached_s, is_down = None, False
            case events.Trouble(message=message) if "sound" not in message:  # which is not used
                yield Noted(0.0, label, Note("warning", message))
            case events.Down(reason=reason) if not is_down:
                is_down = True
                yield Noted(0.0, label, Note("warning", f"the captions' stream is down: {reason}"))


def _options_of(spec: ChannelSpec, plan: WatchPlan) -> FeedOptions:
    given = {"track": plan.scenario.track, "language": plan.scenario.language, **spec.options}
    texts = {name: str(value) for name, value in given.items() if value is not None}
    return read_options(FeedOptions, texts, spec.label)

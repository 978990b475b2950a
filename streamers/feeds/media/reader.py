"""Reading a live stream for as long as it takes, through every drop."""

import math
import queue
import threading
from collections.abc import Generator, Iterator
from contextlib import suppress
from time import perf_counter

from captionbench.streamers.feeds.media.datagrams import srt_packets, udp_packets
from captionbench.streamers.feeds.media.events import NOTHING_YET, Began, Down, ReturnEvent, Trouble
from captionbench.streamers.feeds.media.findings import ReturnFindings
from captionbench.streamers.feeds.media.hls.following import HlsReturn
from captionbench.streamers.feeds.media.packets import PlaylistEnded, StreamLost, StreamUnusable
from captionbench.streamers.feeds.media.playout import ReturnPlayout
from captionbench.streamers.feeds.media.rtmp import rtmp_packets
from captionbench.streamers.feeds.media.source import ReturnOptions, ReturnSource, check_return

_PACKETS = {"rtmp": rtmp_packets, "rtmps": rtmp_packets, "srt": srt_packets, "udp": udp_packets}
_INTERLEAVED_WITHIN_S = 3.0
_DOWN_EVERY_S = 1.0
_LOOK_UP_EVERY_S = 0.1
_MOST_WAITING = 2_000  # events
_ENDING_S = 1.0
# A return that is held back may appear at any moment, and we lose what passes between two tries.
_EAGER_FOR_S, _EAGER_RETRY_S, _RETRY_S = 120.0, 0.25, 2.0
_TROUBLE_AGAIN_S = 600.0


def read_return(
    source: str, options: ReturnOptions, stop: threading.Event | None = None
) -> Generator[ReturnEvent, None, None]:
    """Goes on until `stop` is set, from any thread, or until it is closed.

    While there is no stream, it gives `Down` each second. A thread of its own does the reading, so
    times of arrival hold even if the caller is busy for a while.
    """
    checked = check_return(source, options)
    waiting: queue.Queue[ReturnEvent | Exception] = queue.Queue(_MOST_WAITING)
    ending = threading.Event()
    thread = threading.Thread(target=_pump, args=(checked, waiting, ending), daemon=True)
    thread.start()
    down: Down | None = Down(f"{checked.shown}: {NOTHING_YET}")
    told_at = perf_counter()
    try:
        while not (stop and stop.is_set()):
            with suppress(queue.Empty):
                event = waiting.get(timeout=_LOOK_UP_EVERY_S)
                if isinstance(event, Exception):
                    raise event
                if isinstance(event, Down):
                    told_at, down = told_at if down == event else -math.inf, event
                else:
                    down = None if isinstance(event, Began) else down
                    yield event
            if down and perf_counter() - told_at >= _DOWN_EVERY_S:
                told_at = perf_counter()
                yield down
    finally:
        ending.set()
        thread.join(_ENDING_S)  # one that waits on a silent server ends by itself, later


def _pump(
    source: ReturnSource, waiting: "queue.Queue[ReturnEvent | Exception]", stop: threading.Event
) -> None:
    def put(event: ReturnEvent | Exception) -> None:
        while not stop.is_set():
            with suppress(queue.Full):
                return waiting.put(event, timeout=_LOOK_UP_EVERY_S)

    try:
        for event in _without_repeats(_events(source, stop), source):
            put(event)
    except Exception as error:
        put(error)


def _events(source: ReturnSource, stop: threading.Event) -> Iterator[ReturnEvent]:
    track = source.caption_track or ""
    findings = ReturnFindings(track if track.startswith("CC") else "CC1")
    hls = HlsReturn(source, findings, stop)
    if source.is_open_to_any_key:
        yield Trouble("any stream key is accepted here, so let only the captioner reach this port")
    last_up_at = perf_counter()
    while not stop.is_set():
        tried_at = perf_counter()
        try:
            for event in hls.connection() if source.is_hls else _muxed(source, findings, stop):
                if not isinstance(event, Trouble):
                    last_up_at = perf_counter()
                yield event
        except StreamLost as lost:
            has_ended = isinstance(lost, PlaylistEnded)
            if isinstance(lost, StreamUnusable):
                yield Trouble(str(lost))
            if has_ended or isinstance(lost, StreamUnusable):
                last_up_at = -math.inf
            yield Down(source.printable(f"{source.shown}: {lost}"), has_ended)
        is_eager = source.listens or perf_counter() - last_up_at < _EAGER_FOR_S
        stop.wait(tried_at + (_EAGER_RETRY_S if is_eager else _RETRY_S) - perf_counter())


def _muxed(
    source: ReturnSource, findings: ReturnFindings, stop: threading.Event
) -> Iterator[ReturnEvent]:
    playout = ReturnPlayout(findings, _INTERLEAVED_WITHIN_S)
    try:
        for packet in _PACKETS[source.url.scheme](source, stop):
            yield from playout.add(packet)
    except StreamLost:
        yield from playout.close()
        raise


def _without_repeats(events: Iterator[ReturnEvent], source: ReturnSource) -> Iterator[ReturnEvent]:
    said_at: dict[str, float] = {}
    for event in events:
        if isinstance(event, Trouble):
            now = perf_counter()
            said_at = {said: at for said, at in said_at.items() if now - at < _TROUBLE_AGAIN_S}
            if event.message in said_at:
                continue
            said_at[event.message] = now
            event = Trouble(source.printable(f"{source.shown}: {event.message}"))
        yield event

"""Inside the child process: one streamer, and a thread or a task for each of its streams."""

import asyncio
import inspect
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from captionbench.harness import limits
from captionbench.harness.audio import PCM_SAMPLE_BYTES, Samples, from_pcm
from captionbench.harness.errors import EndpointError, InputError
from captionbench.harness.machine.child import Parent
from captionbench.harness.progress import Progress
from captionbench.harness.streamer import AsyncStreamer, Streamer
from captionbench.streamers.hosted import messages
from captionbench.streamers.hosted.sharing import sharing
from captionbench.streamers.hosted.updates import checked, error_in_words, plain_settings
from captionbench.streamers.hosted.usage import Meter
from captionbench.streamers.languages import merged, without_repeats

Load = Callable[[Progress], Streamer | AsyncStreamer]


def host(parent: Parent, label: str, loads: Mapping[str, Load], batch: bool) -> None:
    """Load each language's streamer, then serve streams until the parent ends this process."""
    try:
        progress = without_repeats(parent.send)
        with sharing():
            streamers = {language: load(progress) for language, load in loads.items()}
        parent.send(_joint_description(streamers))
    except InputError as error:
        raise InputError(f"{label}: {error_in_words(error)}") from error
    except (Exception, SystemExit) as error:
        raise EndpointError(f"{label} could not be loaded: {error_in_words(error)}") from error

    main = next(iter(streamers.values()))
    loop = _loop_in_thread() if any(map(_is_asynchronous, streamers.values())) else None
    meter = Meter()
    streams: dict[int, _HostedStream] = {}
    while True:
        match parent.receive():
            case messages.Frame(number, pcm):
                streams[number].add(pcm)
            case messages.Open(number, language):
                streamer = streamers.get(language, main)
                stream = _HostedStream(number, parent, meter, streamer.sample_rate, batch)
                streams[number] = stream
                if loop and _is_asynchronous(streamer):
                    stream.start_task(streamer, loop)
                else:
                    stream.start_thread(streamer)
            case messages.Close(number):
                streams[number].close()
            case messages.Abort(number):
                streams.pop(number).abort()


def _is_asynchronous(streamer: Streamer | AsyncStreamer) -> bool:
    return inspect.isasyncgenfunction(streamer.captions)


def _joint_description(streamers: Mapping[str, object]) -> messages.Loaded:
    loaded = {language: _description(streamer) for language, streamer in streamers.items()}
    main = next(iter(loaded.values()))
    if any(each.sample_rate != main.sample_rate for each in loaded.values()):
        raise InputError("its sample rate differs between languages; run each by itself")
    settings = merged({language: each.settings for language, each in loaded.items()})
    return messages.Loaded(main.sample_rate, main.route, settings)


def _description(streamer: object) -> messages.Loaded:
    sample_rate = getattr(streamer, "sample_rate", None)
    if not isinstance(sample_rate, int) or sample_rate not in limits.SAMPLE_RATES:
        raise InputError(
            f"the streamer's sample_rate is {sample_rate!r}; give it a whole number from "
            f"{limits.SAMPLE_RATES[0]} to {limits.SAMPLE_RATES[-1]}"
        )
    settings = plain_settings(getattr(streamer, "settings", {}))
    return messages.Loaded(sample_rate, getattr(streamer, "route", None), settings)


def _loop_in_thread() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


class _Aborted(BaseException):
    """Unwinds a streamer, past any `except Exception`, without the work of its last captions."""


class _HostedStream:
    def __init__(
        self, number: int, parent: Parent, meter: Meter, sample_rate: int, batch: bool
    ) -> None:
        self._number = number
        self._parent = parent
        self._meter = meter
        self._sample_rate = sample_rate
        self._batch = batch
        self._changed = threading.Condition()
        self._waiting = bytearray()
        self._closed = self._aborted = self._ready = False
        self._taken = self._acknowledged = 0
        self._working_since = 0.0
        self._wake_task: Callable[[], object] = lambda: None
        self._cancel_task: Callable[[], object] = lambda: None

    def add(self, pcm: bytes) -> None:
        with self._changing():
            self._waiting += pcm

    def close(self) -> None:
        with self._changing():
            self._closed = True

    def abort(self) -> None:
        with self._changing():
            self._aborted = True
        self._cancel_task()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._changed:
            yield
            self._changed.notify()
        self._wake_task()

    def start_thread(self, streamer: Any) -> None:
        def run() -> None:
            with self._reporting_the_end():
                for update in streamer.captions(self._blocks()):
                    self._send(update)
                self._count_work()

        threading.Thread(target=run, daemon=True).start()

    def start_task(self, streamer: Any, loop: asyncio.AbstractEventLoop) -> None:
        changed = asyncio.Event()

        async def run() -> None:
            with self._reporting_the_end():
                updates = streamer.captions(self._async_blocks(changed))
                try:
                    async for update in updates:
                        self._send(update)
                finally:
                    await updates.aclose()

        self._wake_task = lambda: loop.call_soon_threadsafe(changed.set)
        self._cancel_task = asyncio.run_coroutine_threadsafe(run(), loop).cancel

    def _blocks(self) -> Iterator[Samples]:
        self._say_ready()
        while True:
            self._count_work()
            with self._changed:
                self._changed.wait_for(self._has_news)
            self._working_since = time.perf_counter()
            if (block := self._take()) is None:
                return
            yield block

    async def _async_blocks(self, changed: asyncio.Event) -> AsyncIterator[Samples]:
        self._say_ready()
        while True:
            while not self._has_news():
                await changed.wait()
                changed.clear()
            if (block := self._take()) is None:
                return
            yield block

    def _has_news(self) -> bool:
        # A request is timed from its last sample, so under --batch no work may come before that.
        return (bool(self._waiting) and not self._batch) or self._closed or self._aborted

    def _take(self) -> Samples | None:
        """All the audio that waits, or None at the end of the stream."""
        if self._aborted:
            raise _Aborted
        with self._changed:
            pcm = bytes(self._waiting)
            self._waiting.clear()
        samples = len(pcm) // PCM_SAMPLE_BYTES
        self._taken += samples
        self._meter.add(audio_s=samples / self._sample_rate)
        if self._taken - self._acknowledged >= self._sample_rate:
            self._acknowledged = self._taken
            self._parent.send(messages.AudioTaken(self._number, self._taken))
            self._parent.send(self._meter.usage())
        return from_pcm(pcm) if pcm else None

    def _count_work(self) -> None:
        if self._working_since:
            self._meter.add(worked_s=time.perf_counter() - self._working_since)

    def _say_ready(self) -> None:
        if not self._ready:
            self._ready = True
            self._parent.send(messages.Ready(self._number))

    def _send(self, update: object) -> None:
        if self._aborted:
            raise _Aborted
        self._say_ready()
        self._parent.send(messages.Updated(self._number, checked(update)))

    @contextmanager
    def _reporting_the_end(self) -> Iterator[None]:
        failure = None
        try:
            yield
            if not self._closed:
                raise EndpointError("the streamer returned before the audio ended", "dropped")
        except BaseException as error:  # `sys.exit` too ends only the stream that called it
            if not self._aborted:
                kind = error.kind if isinstance(error, EndpointError) else "endpoint"
                failure = (error_in_words(error), kind)
        self._parent.send(self._meter.usage())
        self._parent.send(messages.Ended(self._number, failure))

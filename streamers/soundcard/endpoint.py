"""`soundcard:DEVICE`: audio goes out of a device, and captions come back by a feed."""

import asyncio
import math
import time
from collections.abc import Mapping

from captionbench.harness.audio import PCM_SAMPLE_BYTES
from captionbench.harness.endpoint import EndpointSpec, FeedListener, Listener, Traits
from captionbench.harness.errors import CaptionbenchError, EndpointError, InputError
from captionbench.harness.options import read_options
from captionbench.harness.progress import Progress
from captionbench.streamers.feeds.feed import Feed
from captionbench.streamers.feeds.registry import FeedOptions, create_feed
from captionbench.streamers.soundcard.playout import CUSHION_S, Event, Heard, Underrun
from captionbench.streamers.soundcard.speaker import Speaker

_SAMPLE_RATE = 48_000
_SHIFT_STEP_S = 0.001  # a smaller change is not worth a line of the log


class _CardConnection:
    """One stream, as a `Connection`."""

    def __init__(self, speaker: Speaker, feed: Feed, listener: Listener) -> None:
        self._speaker = speaker
        self._feed = feed
        self._listener = listener
        self._closing: asyncio.Task[None] | None = None
        self._written_s = 0.0
        self._t0 = math.inf
        self._shift_s = math.inf
        speaker.begin(self._on_device)

    def write(self, frame: bytes) -> bool:
        self._written_s += len(frame) / PCM_SAMPLE_BYTES / _SAMPLE_RATE
        # No frame is early, so the least late one shows where the schedule lies.
        self._t0 = min(self._t0, time.perf_counter() - self._written_s)
        self._speaker.play(frame)
        self._feed.played(frame)
        return True

    def request_close(self) -> None:
        self._speaker.finish()

    def abort(self) -> None:
        self._speaker.release()
        self._feed.detach()
        if self._closing:
            self._closing.cancel()

    def _on_device(self, event: Event | CaptionbenchError) -> None:
        match event:
            case Heard(origin):
                if abs(origin - self._t0 - self._shift_s) >= _SHIFT_STEP_S:
                    self._shift_s = origin - self._t0
                    self._listener.heard_late(round(self._shift_s, 6))
            case Underrun():
                self._listener.spoiled("the sound card ran out of audio (an underrun)")
            case CaptionbenchError():
                self._listener.spoiled(str(event))
                self._listener.ended(EndpointError(str(event)))
            case _:
                self._closing = asyncio.create_task(self._end_when_caught_up())

    async def _end_when_caught_up(self) -> None:
        await self._feed.caught_up()
        self._listener.ended()


class SoundCard:
    def __init__(self, device: str | None, feed: Feed) -> None:
        self._speaker = Speaker(device, _SAMPLE_RATE)
        self._feed = feed

    async def start(self, progress: Progress) -> Traits:
        device = await self._speaker.start()
        progress(f'Playing out of "{device.name}"')
        feed = await self._feed.start(_SAMPLE_RATE, progress)
        settings = {
            "device": device.name,
            "device_sample_rate": device.sample_rate,
            "cushion_s": CUSHION_S,
            **feed.settings,
        }
        return Traits(
            _SAMPLE_RATE,
            local=True,
            one_stream=True,
            settings=settings,
            secrets=feed.secrets,
            flushes=False,
            returns_media=feed.returns_media,
        )

    async def connect(self, listener: Listener) -> _CardConnection:
        if self._speaker.failure:
            raise EndpointError(str(self._speaker.failure))
        if not isinstance(listener, FeedListener):
            raise InputError("a sound card cannot be used here; it works with `run`")
        await self._feed.attach(listener)
        return _CardConnection(self._speaker, self._feed, listener)

    async def stop(self) -> Mapping[str, float]:
        await self._feed.stop()
        await self._speaker.stop()
        return {}


def create(spec: EndpointSpec) -> SoundCard:
    options = read_options(FeedOptions, spec.options, spec.label)
    return SoundCard(spec.target, create_feed(options, spec.label))

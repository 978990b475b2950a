"""`broadcast:URL`: a programme goes to an ingest, and captions come back by a feed."""

import asyncio
import itertools
import time
from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta

from captionbench.harness.audio import PCM_SAMPLE_BYTES
from captionbench.harness.captions import Note
from captionbench.harness.endpoint import (
    EncoderListener,
    EndpointSpec,
    FeedListener,
    Listener,
    Traits,
)
from captionbench.harness.errors import CaptionbenchError, EndpointError, InputError
from captionbench.harness.machine.child import Child
from captionbench.harness.options import read_options
from captionbench.harness.progress import Progress
from captionbench.streamers.broadcast import encoder
from captionbench.streamers.broadcast.encoder import SAMPLE_RATE, EncoderReport
from captionbench.streamers.broadcast.ingest import Ingest
from captionbench.streamers.broadcast.standby import Standby
from captionbench.streamers.feeds.feed import Feed
from captionbench.streamers.feeds.registry import FeedOptions, create_feed

_FULL_S = 3.0  # of sound that the encoder has not yet reported sent
_SETTLED_S = 3.0  # into a connection, when the next one's encoder is made ready
_FLOOR = (
    "delay is by arrival, so it includes the 60 ms or so that we take to encode the programme; "
    "calibrate --broadcast measures that"
)
_SILENCE_S = 0.02
_SILENCE = bytes(round(_SILENCE_S * SAMPLE_RATE) * PCM_SAMPLE_BYTES)


class BroadcastOptions(FeedOptions, frozen=True, kw_only=True):
    video_kbps: Annotated[int, Meta(ge=0, le=10_000)] = 3_500
    key_env: str | None = None  # the variable that holds the stream key, or SRT's passphrase


class _Transmission:
    """One stream, as a `Connection`."""

    def __init__(self, child: Child, standby: Standby, feed: Feed, listener: Listener) -> None:
        self._child = child
        self._standby = standby
        self._feed = feed
        self._listener = listener
        self._written_s = self._sent_s = 0.0
        self._is_full = self._is_aborted = self._is_caught_up = False
        self._tasks = [asyncio.create_task(self._follow())]

    def write(self, frame: bytes) -> bool:
        self._send(frame)
        self._feed.played(frame)
        self._is_full = self._written_s - self._sent_s > _FULL_S
        return not self._is_full

    def request_close(self) -> None:
        self._tasks.append(asyncio.create_task(self._close()))

    def abort(self) -> None:
        if not self._is_aborted:
            self._is_aborted = True
            for task in self._tasks:
                task.cancel()
            self._feed.detach()
            self._standby.discard(self._child)

    def _send(self, frame: bytes) -> None:
        self._child.send((time.perf_counter(), frame))
        self._written_s += len(frame) / PCM_SAMPLE_BYTES / SAMPLE_RATE

    async def _close(self) -> None:
        silence = asyncio.create_task(self._send_silence())
        try:
            await self._feed.caught_up()
        finally:
            silence.cancel()
        self._is_caught_up = True
        self._child.send(None)

    async def _send_silence(self) -> None:
        """A service that holds the video lets it go only as more comes in."""
        for due in itertools.count(time.perf_counter() + _SILENCE_S, _SILENCE_S):
            await asyncio.sleep(due - time.perf_counter())
            if self._written_s - self._sent_s <= _FULL_S:
                self._send(_SILENCE)

    async def _follow(self) -> None:
        listener = self._listener
        try:
            while report := await self._child.receive():
                self._take(report)
        except EndpointError as error:
            listener.ended(None if self._is_caught_up else error)
        except CaptionbenchError as error:
            listener.spoiled(str(error))
            listener.ended(EndpointError(str(error)))
        else:
            listener.ended()

    def _take(self, report: EncoderReport) -> None:
        self._sent_s = report.sent_s
        if report.sent_s >= _SETTLED_S:
            self._standby.prepare()
        if isinstance(self._listener, EncoderListener):
            self._listener.encoded(report.lateness)
        if self._is_full and self._written_s - self._sent_s <= _FULL_S:
            self._is_full = False
            self._listener.writable()


class Broadcast:
    def __init__(self, ingest: Ingest, video_kbps: int, feed: Feed) -> None:
        self._ingest = ingest
        self._video_kbps = video_kbps
        self._must_tell_floor = False
        self._feed = feed
        self._standby = Standby("the encoder", encoder.send_programme, ingest, video_kbps)

    async def start(self, progress: Progress) -> Traits:
        ready = self._standby.prepare()
        feed = await self._feed.start(SAMPLE_RATE, progress)
        self._must_tell_floor = not feed.returns_media
        await ready
        settings = {
            "ingest": self._ingest.shown,
            "audio": f"AAC, stereo, {encoder.AUDIO_KBPS} kbit/s",
            "video": f"H.264, {encoder.WIDTH}x{encoder.HEIGHT}, {encoder.FRAME_RATE} fps",
            "video_kbps": self._video_kbps,
            **feed.settings,
        }
        # The engine blanks these in captions too, where a key such as "programme" is only a word.
        keys = (key for key in self._ingest.secrets if not (key.isalpha() and key.islower()))
        return Traits(
            SAMPLE_RATE,
            one_stream=True,
            settings=settings,
            secrets=(*keys, *feed.secrets),
            flushes=False,
            returns_media=feed.returns_media,
        )

    async def connect(self, listener: Listener) -> _Transmission:
        if not isinstance(listener, FeedListener):
            raise InputError("a broadcast endpoint can be measured, but not served")
        child = await self._standby.take()
        try:
            await self._feed.attach(listener)
            child.send("connect")
            await child.receive()
        except BaseException:
            self._feed.detach()
            self._standby.discard(child)
            raise
        if self._must_tell_floor:
            self._must_tell_floor = False
            listener.note(Note("warning", _FLOOR))
        return _Transmission(child, self._standby, self._feed, listener)

    async def stop(self) -> Mapping[str, float]:
        await self._standby.stop()
        await self._feed.stop()
        return {}


def create(spec: EndpointSpec) -> Broadcast:
    options = read_options(BroadcastOptions, spec.options, spec.label)
    if spec.batch:
        raise InputError(f"{spec.label}: a broadcast is live, so it cannot go with --batch")
    if not spec.target:
        raise InputError(f"{spec.label}: give the ingest, as in broadcast:rtmp://HOST/APP/KEY")
    ingest = Ingest.read(spec.target, spec.label, options.key_env, options.ca_file)
    return Broadcast(ingest, options.video_kbps, create_feed(options, spec.label))

"""An output device, driven from a process of its own so that it never waits for ours."""

import asyncio
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import soxr

from captionbench.harness.audio import from_pcm
from captionbench.harness.errors import CaptionbenchError, HarnessError
from captionbench.harness.machine.child import Child, Parent
from captionbench.harness.machine.sound_device import SoundDevice, find_device, using
from captionbench.streamers.soundcard.playout import Drained, Event, Playout

_BLOCK_S = 0.02
_DEVICE_BUFFER_S = 0.2  # a long buffer costs nothing, since its delay is measured
_WATCH_S = 1.0

OnEvent = Callable[[Event | CaptionbenchError], None]


class Speaker:
    """Plays one stream at a time, and silence between streams."""

    def __init__(self, device: str | None, sample_rate: int) -> None:
        self._device = device
        self._sample_rate = sample_rate
        self._child: Child | None = None
        self._listening: asyncio.Task[None] | None = None
        self._stream = 0
        self._on_event: OnEvent | None = None
        self.failure: CaptionbenchError | None = None

    async def start(self) -> SoundDevice:
        self._child = child = await Child.start(
            "the sound card", _drive, self._device, self._sample_rate, yielding=False
        )
        device: SoundDevice = await child.receive()
        self._listening = asyncio.create_task(self._listen(child))
        return device

    @property
    def busy(self) -> bool:
        return self._on_event is not None

    def begin(self, on_event: OnEvent) -> None:
        self._stream += 1
        self._on_event = on_event
        self._send(self._stream)

    def play(self, frame: bytes) -> None:
        self._send(frame)

    def finish(self) -> None:
        """`Drained` follows once everything has been played."""
        self._send("finish")

    def release(self) -> None:
        self._on_event = None
        self.finish()

    async def stop(self) -> None:
        if self._listening:
            self._listening.cancel()
        if self._child:
            await self._child.close()

    def _send(self, message: object) -> None:
        assert self._child
        self._child.send(message)

    async def _listen(self, child: Child) -> None:
        try:
            while True:
                stream, event = await child.receive()
                if self._on_event and stream == self._stream:
                    self._on_event(event)
        except CaptionbenchError as error:
            self.failure = error
            if self._on_event:
                self._on_event(error)


class _Output:
    """The child's side. `fill` runs on the device's thread, so it only copies and queues."""

    def __init__(self) -> None:
        self.playing: tuple[int, Playout] | None = None
        self.events: queue.SimpleQueue[tuple[int, Event]] = queue.SimpleQueue()
        self._drained = 0

    def fill(self, out: Any, _frames: int, times: Any, status: Any) -> None:
        leaves_at = time.perf_counter() + times.outputBufferDacTime - times.currentTime
        out.fill(0)
        playing = self.playing
        if playing and playing[0] != self._drained:
            stream, playout = playing
            for event in playout.take(out[:, 0], leaves_at, status.output_underflow):
                self.events.put((stream, event))
                if isinstance(event, Drained):
                    self._drained = stream

    def pass_events_on(self, parent: Parent) -> None:
        while True:
            parent.send(self.events.get())


def _drive(parent: Parent, given: str | None, sample_rate: int) -> None:
    device, output = find_device(given, "output"), _Output()
    threading.Thread(target=output.pass_events_on, args=(parent,), daemon=True).start()
    resampler = soxr.ResampleStream(sample_rate, device.sample_rate, 1, dtype="float32")
    with (
        using(device) as library,
        library.OutputStream(
            device=device.index,
            samplerate=device.sample_rate,
            channels=1,
            dtype=np.float32,
            blocksize=round(_BLOCK_S * device.sample_rate),
            latency=_DEVICE_BUFFER_S,
            callback=output.fill,
        ) as stream,
    ):
        parent.send(device)
        while stream.active:
            match parent.receive(_WATCH_S):
                case int(number):
                    resampler.clear()
                    output.playing = number, Playout(device.sample_rate)
                case bytes(frame) if output.playing:
                    output.playing[1].add(resampler.resample_chunk(from_pcm(frame)))
                case "finish" if output.playing:
                    output.playing[1].finish()
    raise HarnessError(f'the sound device "{device.name}" stopped')

"""Driving an endpoint by hand, with no engine and no pacing."""

import asyncio
from contextlib import asynccontextmanager

import numpy as np

from captionbench.harness.audio import blocks_at, join, to_pcm
from captionbench.harness.machine.audio_files import AudioFile
from captionbench.streamers.conformance.suite import check_conformance
from captionbench.streamers.registry import create_endpoint


class Viewer:
    """A listener that keeps everything."""

    def __init__(self):
        self.updates, self.notes = [], []
        self.has_room = asyncio.Event()
        self.end = asyncio.get_running_loop().create_future()

    def arrived(self, message=None):
        pass

    def show(self, captions):
        self.updates.append(tuple(captions))

    def note(self, note):
        self.notes.append(note)

    def writable(self):
        self.has_room.set()

    def ended(self, error=None):
        if not self.end.done():
            self.end.set_result(error)

    @property
    def captions(self):
        return [caption for update in self.updates for caption in update]

    @property
    def error(self):
        return self.end.result()

    @property
    def text(self):
        screen = {caption.segment: caption.text for caption in self.captions}
        return " ".join(screen[segment] for segment in sorted(screen) if screen[segment])


@asynccontextmanager
async def started(endpoint):
    """Gives the endpoint's traits."""
    try:
        yield await endpoint.start(lambda _line: None)
    finally:
        await endpoint.stop()


async def play(endpoint, samples, frame_samples=320, frame_s=0):
    viewer = Viewer()
    connection = await endpoint.connect(viewer)
    for start in range(0, len(samples), frame_samples):
        connection.write(to_pcm(samples[start : start + frame_samples]))
        if frame_s:
            await asyncio.sleep(frame_s)
    connection.request_close()
    await viewer.end
    connection.abort()
    return viewer


def read_16k(path):
    return join(blocks_at(AudioFile(path), 16_000))


def silence(seconds):
    return np.zeros(round(seconds * 16_000), np.float32)


def chords(seconds):
    t = np.arange(seconds * 16_000) / 16_000
    notes = sum(np.sin(2 * np.pi * hz * t) for hz in (110, 220, 277, 330))
    return (0.05 * notes * np.exp(-3 * (t % 0.5))).astype(np.float32)


async def play_once(spec, samples):
    """The traits of a new endpoint, and what it showed of one stream."""
    endpoint = create_endpoint(spec)
    async with started(endpoint) as traits:
        return traits, await play(endpoint, samples)


async def failures(endpoint, clip, patience_s=60):
    """The checks of `conform` that it fails."""
    findings = check_conformance(endpoint, clip, paced=False, patience_s=patience_s)
    return {finding.check: finding.detail async for finding in findings if not finding.passed}

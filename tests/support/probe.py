"""An endpoint that only takes notes of what it is sent, and when."""

import asyncio

from captionbench.harness.audio import from_pcm
from captionbench.harness.captions import Caption
from captionbench.harness.endpoint import Traits


def now():
    return asyncio.get_running_loop().time()


class Line:
    def __init__(self, probe, listener):
        self.probe, self.listener = probe, listener
        self.times, self.frames = [], []
        self.aborted = False

    def write(self, frame):
        self.times.append(now())
        self.frames.append(frame)
        return self.probe.on_frame(self) is not False

    def say(self, text, segment=0):
        self.listener.arrived(text)
        self.listener.show([Caption(segment, text)])

    def request_close(self):
        if self.probe.closes:
            self.listener.ended()

    def abort(self):
        self.aborted = True

    @property
    def samples(self):
        return from_pcm(b"".join(self.frames))


class Probe:
    """`on_frame` is called with the line, and gives False if its socket is now full."""

    line_class = Line

    def __init__(self, on_frame=lambda line: None, *, connect=None, closes=True, **traits):
        self.on_frame, self.before_connect, self.closes = on_frame, connect, closes
        self.traits = Traits(**traits)
        self.lines = []

    async def start(self, report):
        return self.traits

    async def connect(self, listener):
        if self.before_connect:
            await self.before_connect()
        self.lines.append(self.line_class(self, listener))
        return self.lines[-1]

    async def stop(self):
        return {}

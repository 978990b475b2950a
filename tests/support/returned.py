"""A made-up return stream, in which each word is shown a known time after a beep begins."""

import threading
import time
from contextlib import contextmanager
from fractions import Fraction

import av
import numpy as np

from captionbench.streamers.feeds.media.events import (
    SOUND_RATE,
    Began,
    ReturnedScreen,
    ReturnedSound,
)
from captionbench.streamers.feeds.media.reader import read_return
from captionbench.streamers.feeds.media.source import ReturnOptions
from tests.support.cea608 import Encoder, _first_slice, caption_unit

RATE, FPS = 48_000, 30
DELAY_S = 0.5


def word(second):
    return f"W{second % 10}"


def pitch(second):
    return 400 + second % 10 * 200


def beeping(path, seconds, channel="CC1", start_s=10, sound=True, codec="h264", options=None):
    """Second n starts with a beep of its own pitch, and `word(n)` comes `DELAY_S` later."""
    captions = Encoder(channel or "CC1")
    for second in range(seconds):
        captions.do("roll-up 2", "return")
        captions.wait(round((second + DELAY_S) * FPS) - len(captions.pairs)).write(word(second))
    frames = captions.wait(FPS).frames()
    with av.open(path, "w", options=options) as container:
        quiet = {"x265-params": "log-level=none:pools=1"} if codec == "hevc" else {}
        settings = {"bf": "2", "g": str(FPS), "sc_threshold": "0", "threads": "1"}
        picture = container.add_stream(codec, FPS, settings | quiet)
        picture.width = picture.height = 64
        audio = container.add_stream("aac", RATE, layout="mono") if sound else None
        packets = _sound(audio, seconds, start_s) if audio else []
        grey = np.zeros((96, 64), np.uint8)
        for number in [*range(seconds * FPS), None]:
            frame = None
            if number is not None:
                frame = av.VideoFrame.from_ndarray(grey, format="yuv420p")
                frame.pts, frame.time_base = number + start_s * FPS, Fraction(1, FPS)
            for packet in picture.encode(frame):
                triplets = frames[packet.pts - start_s * FPS]
                packets.append(_captioned(packet, triplets, codec) if channel else packet)
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def _sound(stream, seconds, start_s):
    samples = np.zeros((seconds, RATE), np.float32)
    for second in range(seconds):
        turns = pitch(second) * np.arange(RATE // 5) / RATE
        samples[second, : RATE // 5] = 0.5 * np.sin(2 * np.pi * turns)
    frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "fltp", "mono")
    frame.sample_rate, frame.pts, frame.time_base = RATE, start_s * RATE, Fraction(1, RATE)
    return [*stream.encode(frame), *stream.encode(None)]


def _captioned(packet, triplets, codec):
    data = bytes(packet)
    at = _first_slice(data, codec)
    carrier = av.Packet(data[:at] + b"\0\0\1" + caption_unit(triplets, codec) + data[at:])
    carrier.pts, carrier.dts, carrier.stream = packet.pts, packet.dts, packet.stream
    carrier.time_base, carrier.is_keyframe = packet.time_base, packet.is_keyframe
    return carrier


def of_kind(events, kind):
    return [event for event in events if isinstance(event, kind)]


def delays_s(events):
    """For each word that is shown, the time since its own beep began, on its own timeline."""
    starts = [index for index, event in enumerate(events) if isinstance(event, Began)]
    found, last = [], None
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        beeps = _beeps(of_kind(events[start:end], ReturnedSound))
        for screen in of_kind(events[start:end], ReturnedScreen):
            at, rows = screen.display.at, screen.display.rows
            if rows and (text := rows[-1].text.split()[-1]) != last:
                last = text
                own = [at - onset_s for onset_s, name in beeps if name == text]
                found += [(text, min(own, key=abs))] if own else []
    return found


def _beeps(blocks):
    if not blocks:
        return []
    times = np.concatenate([b.media_s + np.arange(len(b.samples)) / SOUND_RATE for b in blocks])
    samples = np.concatenate([block.samples for block in blocks])
    loud = np.flatnonzero(np.abs(samples) > 0.15)
    beeps = []
    for at in loud[np.diff(loud, prepend=-SOUND_RATE) > SOUND_RATE / 4]:
        part = samples[at : at + SOUND_RATE // 4]
        if np.sum(np.abs(part) > 0.15) > SOUND_RATE / 8:  # it was not joined in its middle
            hertz = np.abs(np.fft.rfft(part, SOUND_RATE)).argmax()
            beeps.append((times[at], word(round((hertz - 400) / 200))))
    return beeps


class Reading(list):
    """The events so far."""

    def wait_for(self, is_so, seconds=60):
        deadline = time.monotonic() + seconds
        while not is_so(self):
            assert time.monotonic() < deadline, [e for e in self if not hasattr(e, "media_s")][-9:]
            time.sleep(0.05)


@contextmanager
def reading(source, **options):
    events, stop = Reading(), threading.Event()

    def read():
        for event in read_return(source, ReturnOptions(**options), stop):
            events.append(event)

    thread = threading.Thread(target=read)
    thread.start()
    try:
        yield events
    finally:
        stop.set()
        thread.join()

"""The process that reads a return and places it, away from the pacing loop."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from threading import Event

from captionbench.harness.machine.child import Parent
from captionbench.streamers.feeds.media.events import Down, ReturnEvent, Trouble
from captionbench.streamers.feeds.returned.placer import Placed, Placer

Read = Callable[[Event], Iterator[ReturnEvent]]  # goes on until the event is set

_ALIVE_EVERY = 10  # events


@dataclass(frozen=True)
class Playing:
    """Frames of PCM follow."""

    number: int
    sample_rate: int
    origin: float


@dataclass(frozen=True)
class News:
    placed: list[Placed]
    is_flowing: bool = False  # media is coming, ours or not
    is_flushed: bool = False


def follow(parent: Parent, read: Read) -> None:
    """Is sent `Playing`, frames, "close", "flush" and "stop"."""
    placer, lock, stop = Placer(), threading.Lock(), Event()

    def obey() -> None:
        while (order := parent.receive()) != "stop":
            with lock:
                if isinstance(order, bytes):
                    placer.play(order)
                elif isinstance(order, Playing):
                    placer.connect(order.number, order.sample_rate, order.origin)
                elif order == "close":
                    placer.close()
                else:
                    parent.send(News(list(placer.flush()), is_flushed=True))
        stop.set()

    threading.Thread(target=obey, daemon=True).start()
    parent.send(News([]))
    for count, event in enumerate(read(stop)):
        with lock:
            placed = list(placer.take(event))
            if placed or not count % _ALIVE_EVERY:
                parent.send(News(placed, is_flowing=not isinstance(event, Down | Trouble)))

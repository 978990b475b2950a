"""The process that reads a return and places it, away from the pacing loop."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from threading import Event
from typing import Literal

from captionbench.harness.errors import HarnessError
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


class ReturnFollower:
    def __init__(self, send: Callable[[News], None]) -> None:
        self._send = send
        self._placer = Placer()
        self._events = 0

    def obey(self, order: bytes | Playing | Literal["close", "flush"]) -> None:
        if isinstance(order, bytes):
            self._placer.play(order)
        elif isinstance(order, Playing):
            self._placer.connect(order.number, order.sample_rate, order.origin)
        elif order == "close":
            self._placer.close()
        else:
            self._send(News(list(self._placer.flush()), is_flushed=True))

    def take(self, event: ReturnEvent) -> None:
        placed = list(self._placer.take(event))
        if placed or not self._events % _ALIVE_EVERY:
            self._send(News(placed, is_flowing=not isinstance(event, Down | Trouble)))
        self._events += 1


def follow(parent: Parent, read: Read) -> None:
    follower, lock, stop = ReturnFollower(parent.send), threading.Lock(), Event()

    def obey() -> None:
        try:
            while (order := parent.receive()) != "stop":
                with lock:
                    follower.obey(order)
        except Exception as error:
            parent.send(HarnessError(f"{type(error).__name__}: {error}"))
        stop.set()

    threading.Thread(target=obey, daemon=True).start()
    parent.send(News([]))
    for event in read(stop):
        with lock:
            follower.take(event)

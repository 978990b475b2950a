"""From what a returned stream gives to what the engine is told. No I/O, and no clock."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from captionbench.harness.display import DisplayRow
from captionbench.harness.limits import HOLD_S
from captionbench.harness.run.info import CUE_EARLY_S
from captionbench.streamers.feeds.media.events import (
    Began,
    Down,
    Reached,
    ReturnedScreen,
    ReturnedSound,
    ReturnEvent,
    Trouble,
)
from captionbench.streamers.feeds.returned.locator import PATIENCE_S, Located, Locator
from captionbench.streamers.feeds.returned.played import Played
from captionbench.streamers.feeds.returned.snippets import Snipper

_WITHHELD = "so caption delay is withheld there, and those words count for accuracy only"
_NOT_OURS = f"has sound that cannot be found in what we played in the last {HOLD_S} s"
_UNFOUND_S = 45  # of returned sound, before we say that it is not ours
_WAITING_SCREENS = 20_000


@dataclass(frozen=True, slots=True)
class PlacedSound:
    connection: int
    start_s: float
    end_s: float
    arrivals: tuple[tuple[float, float], ...]


@dataclass(frozen=True, slots=True)
class PlacedScreen:
    connection: int | None  # None, and no place, if its sound was not found
    rows: tuple[DisplayRow, ...]
    place_s: float | None
    arrived: float | None


@dataclass(frozen=True, slots=True)
class HeldTooLong:
    held_s: float


Placed = PlacedSound | PlacedScreen | HeldTooLong | Trouble | Down


class Placer:
    """Gives sound and screens in the order of the media, each sound before its screens."""

    def __init__(self) -> None:
        self._locator = Locator()
        self._snipper = Snipper()
        self._has_sound = True
        self._reached_s = self._heard_s = -math.inf
        self._located: deque[Located] = deque()  # waiting for their screens
        self._given: deque[Located] = deque(maxlen=HOLD_S)  # for screens that come late
        self._screens: deque[ReturnedScreen] = deque()
        self._unfound_s = 0.0
        self._has_warned = False
        # The furthest place given. A server replays its last seconds to one who joins again.
        self._furthest = (-1, -math.inf)
        self._replayed_until = self._furthest

    def connect(self, number: int, sample_rate: int, origin: float) -> None:
        self._locator.begin(Played(number, sample_rate, origin))

    def play(self, pcm: bytes) -> None:
        self._locator.playings[-1].add(pcm)

    def close(self) -> None:
        """All of the connection's audio has been played."""
        for playing in self._locator.playings:
            playing.add(b"", last=True)
            playing.is_closing = True

    def take(self, event: ReturnEvent) -> Iterator[Placed]:
        match event:
            case ReturnedSound():
                self._heard_s = event.media_s
                for snippet in self._snipper.add(event):
                    self._located += self._locator.add(snippet)
            case ReturnedScreen():
                self._screens.append(event)
            case Reached():
                self._reached_s = event.media_s
            case Began():
                yield from self.flush()
                self._reached_s = self._heard_s = -math.inf
                self._given.clear()
                self._has_sound, self._replayed_until = event.has_sound, self._furthest
            case Down():
                yield from self.flush(carries_on=False)
                yield event
            case Trouble():
                yield event
        yield from self._ready()

    def flush(self, carries_on: bool = True) -> Iterator[Placed]:
        """Give all that waits, since no more is coming that could tell where it belongs."""
        for snippet in self._snipper.rest():
            self._located += self._locator.add(snippet)
        self._located += self._locator.finish(carries_on)
        while self._located:
            yield from self._give(self._located.popleft())
        # Subtitles may have come ahead of sound that never will.
        yield from self._screens_before(math.inf)

    def _ready(self) -> Iterator[Placed]:
        located = self._located
        while located and (located[0].end_s <= self._reached_s or len(located) > HOLD_S):
            yield from self._give(located.popleft())
        if self._given:
            yield from self._screens_before(self._given[-1].end_s)
        if not self._has_sound or len(self._screens) > _WAITING_SCREENS:
            yield from self._screens_before(math.inf)
        elif self._screens and not (located or self._locator.is_choosing):
            waited_s = self._reached_s - max(self._heard_s, self._screens[0].display.at)
            if waited_s > PATIENCE_S:
                yield from self._screens_before(self._reached_s - PATIENCE_S)

    def _give(self, sound: Located) -> Iterator[Placed]:
        if self._given:
            yield from self._screens_before(sound.start_s)
        self._given.append(sound)
        if bearing := sound.bearing:
            self._unfound_s, self._has_warned = 0.0, False
            number, offset_s = bearing.played.number, bearing.offset_s
            _, start_s = max((number, max(sound.start_s + offset_s, 0.0)), self._replayed(number))
            if (end_s := sound.end_s + offset_s) > start_s:
                played_s = bearing.played.length_s
                places = ((media_s + offset_s, arrived) for media_s, arrived in sound.arrivals)
                arrivals = tuple(arrival for arrival in places if start_s <= arrival[0] < played_s)
                self._furthest = max(self._furthest, (number, end_s))
                yield PlacedSound(number, start_s, end_s, arrivals)
        elif sound.held_s is not None:
            self._has_warned = True
            yield HeldTooLong(sound.held_s)
        elif any(not playing.is_over for playing in self._locator.playings):
            self._unfound_s += sound.end_s - sound.start_s
            if self._unfound_s + PATIENCE_S >= _UNFOUND_S and not sound.is_silent:
                yield from self._warn()
        yield from self._screens_before(sound.end_s)

    def _replayed(self, number: int) -> tuple[int, float]:
        return self._replayed_until if self._replayed_until[0] == number else (number, -math.inf)

    def _screens_before(self, media_s: float) -> Iterator[Placed]:
        while self._screens and self._screens[0].display.at < media_s:
            screen = self._screens.popleft()
            at, rows = screen.display.at, screen.display.rows
            index = bisect_right(self._given, at, key=attrgetter("start_s"))
            sound = self._given[max(index - 1, 0)] if self._given else None
            if sound and sound.bearing and at < sound.end_s + CUE_EARLY_S:
                number, place_s = sound.bearing.played.number, at + sound.bearing.offset_s
                if place_s >= max(self._replayed(number)[1], -CUE_EARLY_S):
                    yield PlacedScreen(number, rows, place_s, screen.arrived)
            else:
                if rows:
                    yield from self._warn()
                yield PlacedScreen(None, rows, None, screen.arrived)

    def _warn(self) -> Iterator[Trouble]:
        if not self._has_warned:
            self._has_warned = True
            is_silent = not self._given or self._given[-1].is_silent
            found = "is silent" if is_silent else _NOT_OURS
            found = found if self._has_sound else "has no sound"
            yield Trouble(f"the returned stream {found}, {_WITHHELD}")

"""Where each second of returned sound lies in what we played. No I/O, and no clock.

While the sound is where the last second left it, one short correlation confirms that. Otherwise
every place where it may lie is a guess, and the seconds that follow rule guesses out until one is
left. Until then those seconds wait, so nothing is placed by a guess.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from captionbench.harness.limits import HOLD_S
from captionbench.streamers.feeds.returned.played import (
    ALIKE,
    KEPT_S,
    RATE,
    Played,
    energy,
    is_silent,
)
from captionbench.streamers.feeds.returned.snippets import Snippet

PATIENCE_S = 20  # for sound that fits nowhere
_DRIFT_S = 0.03  # of a place, from one second to the next
_GUESS_DRIFT_S = 0.004
_KEPT_PLAYINGS = 20
_DROWNED = 0.25  # of the returned sound's energy
_FAINT = 1e-3  # RMS
_SURE = 0.85  # needs no second sound to agree
_SAME_DELAY_S = 2.0
_OTHER_DELAY_S = 15.0
_GOES_ON_S = 5.0  # from where the return left off
_PAST_THE_END_S = 0.5
_PAST_THE_CLOSE_S = 10.0


@dataclass(frozen=True, slots=True)
class Bearing:
    """Media time plus `offset_s` is a place in `played`."""

    played: Played
    offset_s: float
    likeness: float = 0.0  # of the last sound that agreed
    agreed: int = 0


@dataclass(frozen=True, slots=True)
class Located:
    start_s: float  # in media time
    end_s: float
    bearing: Bearing | None  # None: it is nothing that we played
    arrivals: tuple[tuple[float, float], ...] = ()
    is_silent: bool = False
    held_s: float | None = None  # with no bearing: it is ours, but came too late to be followed


class Locator:
    def __init__(self) -> None:
        self.playings: list[Played] = []
        self._bearing: Bearing | None = None
        self._guesses: list[Bearing] = []
        self._waiting: list[Snippet] = []
        self._last_end_s = 0.0
        self._delay_s: float | None = None
        self._carries_on = False

    @property
    def is_choosing(self) -> bool:
        return bool(self._guesses)

    def begin(self, playing: Played) -> None:
        """Forgets those whose sound has all come back, or no longer can."""
        for old in self.playings:
            old.add(b"", last=True)
        kept = [
            old
            for old in self.playings
            if not old.is_closing and old.origin + old.length_s > playing.origin - KEPT_S
        ]
        self.playings = [*kept[-_KEPT_PLAYINGS:], playing]
        self._guesses = [guess for guess in self._guesses if guess.played in self.playings]
        if self._bearing and self._bearing.played not in self.playings:
            self._bearing = None

    def add(self, snippet: Snippet) -> Iterator[Located]:
        if self._carries_on and self._bearing:
            offset_s = self._bearing.offset_s + self._last_end_s - snippet.media_s
            self._bearing = replace(self._bearing, offset_s=offset_s)
        self._carries_on, self._last_end_s = False, snippet.end_s
        self._waiting.append(snippet)
        known = self._bearing
        followed = known and _follow(known, snippet, _DRIFT_S)
        # Silence confirms nothing, so it does not speak for the sound that waits.
        if known and followed and (followed.agreed > known.agreed or len(self._waiting) == 1):
            yield from self._release(len(self._waiting), followed)
            self._bearing, self._guesses = followed, []
        elif chosen := self._choose(snippet):
            yield from self._take(chosen)
        elif known and not self._guesses and all(_is_drowned(known, s) for s in self._waiting):
            yield from self._release(len(self._waiting), known)
        elif len(self._waiting) > (HOLD_S if self._guesses else PATIENCE_S):
            yield from self._give_up(1)

    def finish(self, carries_on: bool) -> Iterator[Located]:
        """This timeline ends. The next `carries_on` from it, unless its sound shows otherwise."""
        if len(self._guesses) == 1 and self._guesses[0].likeness >= _SURE:
            yield from self._take(self._guesses[0])
        self._carries_on = carries_on and not self._guesses
        yield from self._give_up(len(self._waiting))
        self._guesses = []
        if not self._carries_on:
            self._bearing = None

    def _choose(self, snippet: Snippet) -> Bearing | None:
        is_heard = not is_silent(snippet.sound)
        left = [new for old in self._guesses if (new := _follow(old, snippet, _GUESS_DRIFT_S))]
        if is_heard and not left:
            left = [
                Bearing(played, fit.place_s - snippet.media_s, fit.likeness, 1)
                for playing in self.playings
                for played in playing.parts
                for fit in played.fits(snippet.sound)
            ]
        best = max((guess.likeness for guess in left), default=0)
        self._guesses = left = [guess for guess in left if guess.likeness >= 0.7 * best]
        if len(left) > 1 and (usual := self._at_the_usual_delay(snippet)):
            left = [usual]
        if len(left) > 1 and len(self._waiting) > HOLD_S:
            left = [guess for guess in left if self._goes_on_late(guess)][:1] or left
        if len(left) == 1 and (left[0].agreed > 1 or (left[0].likeness >= _SURE and not is_heard)):
            return left[0]
        return None

    def _at_the_usual_delay(self, snippet: Snippet) -> Bearing | None:
        """A long lap takes long to tell by its sound, and is plain from the delay."""
        if self._delay_s is None or not snippet.arrivals:
            return None
        delay_s = self._delay_s
        changes = [abs(_delay_of(snippet, guess) - delay_s) for guess in self._guesses]
        nearest, other = sorted(changes)[:2]
        is_plain = nearest < _SAME_DELAY_S and other > _OTHER_DELAY_S
        return self._guesses[changes.index(nearest)] if is_plain else None

    def _goes_on_late(self, guess: Bearing) -> bool:
        """Laps of one long clip sound alike, but only held media goes on where it left off."""
        start_s = self._waiting[0].media_s + guess.offset_s
        return guess.played.is_overdue and start_s < guess.played.returned_s + _GOES_ON_S

    def _take(self, new: Bearing) -> Iterator[Located]:
        """The sound that waits is the new bearing's, as far back as it agrees with that."""
        waiting, old = self._waiting, self._bearing
        bearings = [new]
        for snippet in reversed(waiting):
            if (earlier := _follow(bearings[-1], snippet, _DRIFT_S)) is None:
                break
            bearings.append(earlier)
        first = len(waiting) - len(bearings) + 1
        # The change lies in the first second that agrees, or in the one before.
        yield from self._give_up(max(first - 1, 0))
        count = min(2 if first else 1, len(waiting))
        change_s = _change_s(waiting[:count], old, bearings[-1])
        for number, snippet in enumerate(waiting):
            own = bearings[min(len(waiting) - number, len(bearings) - 1)]
            if snippet.media_s < change_s:
                yield self._located(snippet, old if first < 2 else None, end_s=change_s)
            if snippet.end_s > change_s:
                yield self._located(snippet, own, start_s=change_s)
        self._bearing, self._guesses, self._waiting = new, [], []

    def _give_up(self, count: int) -> Iterator[Located]:
        for snippet in self._waiting[:count]:
            yield self._located(snippet, None)
        del self._waiting[:count]

    def _release(self, count: int, bearing: Bearing) -> Iterator[Located]:
        for snippet in self._waiting[:count]:
            yield self._located(snippet, bearing)
        del self._waiting[:count]

    def _located(
        self,
        snippet: Snippet,
        bearing: Bearing | None,
        start_s: float = -np.inf,
        end_s: float = np.inf,
    ) -> Located:
        start_s, end_s = max(start_s, snippet.media_s), min(end_s, snippet.end_s)
        if bearing and snippet.arrivals:
            self._delay_s = _delay_of(snippet, bearing)
        if bearing:
            bearing.played.returned_s = start_s + bearing.offset_s
        if bearing and snippet.arrivals and (self._delay_s or 0) > KEPT_S:
            return Located(start_s, end_s, None, held_s=self._delay_s)
        arrivals = tuple(each for each in snippet.arrivals if start_s <= each[0] < end_s)
        return Located(start_s, end_s, bearing, arrivals, is_silent(snippet.sound))


def _delay_of(snippet: Snippet, bearing: Bearing) -> float:
    media_s, arrived = snippet.arrivals[0]
    return arrived - bearing.played.origin - media_s - bearing.offset_s


def _follow(bearing: Bearing, snippet: Snippet, within_s: float) -> Bearing | None:
    """The bearing as this sound leaves it, or None if the sound speaks against it."""
    played, sound, place_s = bearing.played, snippet.sound, snippet.media_s + bearing.offset_s
    if _is_past(played, place_s):
        return None
    ours = played.at(place_s, len(sound))
    if not is_silent(sound):
        fit = played.fit_near(sound, place_s, within_s)
        if fit.likeness >= ALIKE:
            offset_s = fit.place_s - snippet.media_s
            return Bearing(played, offset_s, fit.likeness, bearing.agreed + 1)
    # A codec or a gate takes the faintest background away.
    return bearing if is_silent(ours, _FAINT) and is_silent(sound, _FAINT) else None


def _is_drowned(bearing: Bearing, snippet: Snippet) -> bool:
    """Whether what we played there is too quiet to be heard under what the captioner adds."""
    played, place_s = bearing.played, snippet.media_s + bearing.offset_s
    ours = played.at(place_s, len(snippet.sound))
    return not _is_past(played, place_s) and energy(ours) < _DROWNED * (energy(snippet.sound))


def _is_past(played: Played, place_s: float) -> bool:
    return place_s > played.length_s + (_PAST_THE_CLOSE_S if played.is_closing else _PAST_THE_END_S)


def _change_s(snippets: list[Snippet], old: Bearing | None, new: Bearing) -> float:
    """The media time up to which the sound is most like the old bearing's, and then the new's."""
    start_s = snippets[0].media_s
    sound = np.concatenate([snippet.sound for snippet in snippets])

    def agreement(bearing: Bearing) -> NDArray[np.float64]:
        products = sound * bearing.played.at(start_s + bearing.offset_s, len(sound))
        return np.cumsum(products if products.sum() > 0 else -products, dtype=np.float64)

    if old is None:
        return start_s
    return start_s + int(np.argmax(agreement(old) - agreement(new))) / RATE

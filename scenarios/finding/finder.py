"""One stream's sound and captions in, and its findings out, a piece of sound at a time.

A window of sound is first sought in the captions that its usual delay would have brought. If they
do not explain it, it waits until the longest delay has passed, and is sought in all that came.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from captionbench.harness.audio import Samples
from captionbench.harness.findings import FoundWord, Span
from captionbench.harness.reference import bare_language
from captionbench.harness.run.records import (
    Connected,
    Disconnected,
    Examined,
    Record,
    RowsShown,
    SpeechHeard,
)
from captionbench.scenarios.finding.account import REMEMBERED_S, Account
from captionbench.scenarios.finding.beyond_chance import (
    EARLIEST_S,
    LATEST_S,
    hints_of_fit,
    stretch_in_step,
    words_beyond_chance,
)
from captionbench.scenarios.finding.open_words import OpenWords, SoughtWord
from captionbench.scenarios.finding.sayings import Sayings
from captionbench.scenarios.finding.seeking import sightings
from captionbench.scenarios.finding.sound import IS_SPEECH, Flags, HeldSound, frame_at, spans_of
from captionbench.scenarios.word_times.hearing import FRAMES_PER_S
from captionbench.scenarios.word_times.phone_model import phone_model
from captionbench.scenarios.word_times.placement import Sighting
from captionbench.scenarios.word_times.pronunciation import is_english

# In frames.
_WINDOW = 2000
_EDGE = 200  # words this near a window's end are left for the next, which hears what follows them
_LEAST_PIECE, _UNEXPLAINED_PIECE = 500, 1300
_LEAD_IN = 50  # of silence before speech
_LEAST_SPEECH = 10

_LATE_SOUND_S = 10.0  # sound that has not come by then is missing
_LEEWAY_S = 4.0  # beyond the usual delay
_PARTIAL_S = 20.0  # a word that has stood so long is as good as final

Finding = SpeechHeard | Examined


@dataclass(frozen=True)
class _Window:
    """Frames that are sought together. One that is longer than usual has no sound."""

    start: int
    stop: int
    is_last: bool

    @property
    def sound_stop(self) -> int:
        return min(self.stop, self.start + _WINDOW)

    @property
    def edge(self) -> int:
        return self.stop if self.is_last else self.stop - _EDGE

    def explained_until(self, speech: Flags, found: Iterable[FoundWord]) -> int | None:
        """Up to the speech that follows the last word found. None if that is little."""
        cut = max((frame_at(word.end) for word in found), default=self.start)
        following = np.flatnonzero(speech[cut - self.start :])
        silent_until = cut + int(following[0]) - _LEAD_IN if len(following) else self.edge
        cut = max(cut, min(silent_until, self.edge))
        return cut if cut >= self.start + _LEAST_PIECE else None


class WordFinder:
    """It has no clock: all times are the caller's, on one timeline for sound and captions.

    `is_joined`: the stream was running before its first sound, as a live channel is.
    `is_played`: we played it, so no caption is of anything before its first sound.
    """

    def __init__(
        self, stream: str, language: str = "en", *, is_joined: bool = False, is_played: bool = False
    ) -> None:
        self._stream = stream
        self._language = bare_language(language)
        self._is_joined = is_joined
        self._sound = HeldSound(is_joined)
        self._words = OpenWords(self._language)
        self._account = Account(self._sound, self._language)
        self._sayings = Sayings(self._sound, self._account, self._found_within, is_played)
        self._examined: int | None = None  # the frame until which
        self._speech_told: int | None = None
        self._has_tried = False  # the next window, at the usual delay
        # Loading these stops every thread, so it is done before a live stream is opened.
        phone_model()
        is_english("ready")

    def hear(self, start: float, samples: Samples) -> None:
        """At `SAMPLE_RATE`, and in order. There may be holes."""
        self._sound.add(start, samples)

    def see(self, record: Record) -> None:
        self._words.see(record)
        match record:
            case RowsShown():
                self._account.screens.see(record)
            case Disconnected() if self._is_joined:
                self._account.leave(record.at)
            case Connected():
                self._account.rejoin(record.at)

    def advance(self, now: float) -> list[Finding]:
        """All the captions until `now` have been given."""
        self._sound.give_up_before(now - _LATE_SOUND_S)
        return [*self._speech_heard(now), *self._pieces(now)]

    def finish(self, now: float) -> list[Finding]:
        self._sound.close()
        return [*self._speech_heard(now), *self._pieces(now)]

    def _speech_heard(self, now: float) -> Iterator[SpeechHeard]:
        start = self._sound.first_frame if self._speech_told is None else self._speech_told
        while start is not None and (start := self._sound.next_frame(start)) < self._sound.until:
            stop = min(start + _WINDOW, self._sound.until)
            for span in spans_of(self._sound.spoken(start, stop), start):
                yield SpeechHeard(now, self._stream, span.start, span.end)
            self._speech_told = start = stop

    def _pieces(self, now: float) -> Iterator[Examined]:
        while (window := self._next_window()) and (piece := self._piece(window, now)):
            yield piece

    def _next_window(self) -> _Window | None:
        sound = self._sound
        start = sound.first_frame if self._examined is None else self._examined
        heard = sound.until if sound.last_frame is None else sound.last_frame
        if start is None or heard <= start:
            return None
        stop = max(start + _WINDOW, sound.next_frame(start))
        if sound.last_frame is not None and stop >= heard:
            return _Window(start, heard, is_last=True)
        return _Window(start, stop, is_last=False) if stop <= heard else None

    def _piece(self, window: _Window, now: float) -> Examined | None:
        """None while it waits for captions."""
        known = now if self._sound.last_frame is None else math.inf
        latest = window.stop / FRAMES_PER_S + LATEST_S
        usual = window.stop / FRAMES_PER_S + max(self._account.delays_s, default=0)
        if known < (latest if self._has_tried else min(usual + _LEEWAY_S, latest)):
            return None
        words = self._words.words(known)
        speech = self._sound.speech(window.start, window.sound_stop) >= IS_SPEECH
        if speech.sum() < _LEAST_SPEECH:
            return self._examined_until(window.edge, window, words, {}, now)
        if not self._has_tried and not window.is_last:
            may_change = any(word.shown_at < usual and not word.is_final for word in words)
            if may_change and known < min(usual + _PARTIAL_S, latest):
                return None
            self._has_tried = True
            found = self._seek(window, words, usual + _LEEWAY_S)
            if cut := window.explained_until(speech, found.values()):
                return self._examined_until(cut, window, words, found, now)
        if known < latest:
            return None
        found = self._seek(window, words, latest)
        cut = window.explained_until(speech, found.values()) or window.start + _UNEXPLAINED_PIECE
        return self._examined_until(
            window.stop if window.is_last else cut, window, words, found, now
        )

    def _seek(
        self, window: _Window, words: Sequence[SoughtWord], shown_by: float
    ) -> dict[int, FoundWord]:
        shown = (count for count, word in enumerate(words, 1) if word.shown_at <= shown_by)
        if not (words := words[: max(shown, default=0)]):
            return {}
        seen, found = self._found_between(window.start, window.sound_stop, words)
        self._account.hints.extend(hints_of_fit(seen, words, self._account.vouching_delays_s))
        heard = Span(window.start / FRAMES_PER_S, window.sound_stop / FRAMES_PER_S)
        delay_s = self._account.delay_s
        if delay_s is not None and (in_step := stretch_in_step(seen, words, heard, delay_s)):
            self._account.hints.append(in_step)
        found = self._sayings.without_echoes(words, found)
        return {at: word for at, word in found.items() if frame_at(word.end) <= window.edge}

    def _found_between(
        self, start: int, stop: int, words: Sequence[SoughtWord]
    ) -> tuple[dict[int, Sighting], dict[int, FoundWord]]:
        with _threads().limit(limits=1, user_api="blas"):  # on matrices this small, more only spin
            seen = sightings(self._sound.window(start, stop), words, self._language)
        speech = spans_of(self._sound.speech(start, stop) >= IS_SPEECH, start)
        delays_s, is_misfit = self._account.vouching_delays_s, self._account.is_misfit
        return seen, words_beyond_chance(seen, words, speech, delays_s, is_misfit)

    def _found_within(self, span: Span, words: Sequence[SoughtWord]) -> dict[int, FoundWord]:
        start, stop = frame_at(span.start), min(frame_at(span.end), self._sound.until)
        if stop <= start or (self._sound.speech(start, stop) >= IS_SPEECH).sum() < _LEAST_SPEECH:
            return {}
        return self._found_between(start, stop, words)[1]

    def _examined_until(
        self,
        cut: int,
        window: _Window,
        words: Sequence[SoughtWord],
        found: dict[int, FoundWord],
        now: float,
    ) -> Examined:
        start_s, end_s = window.start / FRAMES_PER_S, cut / FRAMES_PER_S
        # No later sound can hold a word that was shown before this.
        earliest = math.inf if window.is_last else end_s + EARLIEST_S
        closed = next((at for at, w in enumerate(words) if w.shown_at >= earliest), len(words))
        closed = max(closed, max(found, default=-1) + 1)
        in_a_loop = self._sayings.close(words[:closed], found)
        self._account.close(words[:closed], found)
        if closed:
            self._words.close_through(words[closed - 1])
        gaps, misfits = self._account.faults(end_s, words[closed:], now, is_last=window.is_last)
        speech = self._sound.spoken(window.start, min(cut, window.sound_stop))
        self._examined, self._has_tried = cut, False
        self._sound.forget(cut, frame_at(end_s - REMEMBERED_S))
        findings = tuple(found.values()), tuple(spans_of(speech, window.start))
        faults = tuple(gaps), tuple(misfits)
        return Examined(now, self._stream, start_s, end_s, *findings, *faults, in_a_loop)


@cache
def _threads() -> ThreadpoolController:
    return ThreadpoolController()

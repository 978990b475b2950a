"""One stream's sound and captions in, and its findings out, a piece of sound at a time.

A window of sound is first sought in the captions that its usual delay would have brought. If they
do not explain it, it waits until the longest delay has passed, and is sought in all that came.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache

from threadpoolctl import ThreadpoolController

from captionbench.harness.audio import Samples
from captionbench.harness.findings import FoundWord
from captionbench.harness.reference import bare_language
from captionbench.harness.run.records import Examined, Record, RowsShown, SpeechHeard
from captionbench.scenarios.finding.account import REMEMBERED_S, Account
from captionbench.scenarios.finding.beyond_chance import (
    EARLIEST_S,
    LATEST_S,
    words_beyond_chance,
)
from captionbench.scenarios.finding.open_words import OpenWords, SoughtWord
from captionbench.scenarios.finding.seeking import sightings
from captionbench.scenarios.finding.sound import IS_SPEECH, HeldSound, frame_at, spans_of
from captionbench.scenarios.word_times.hearing import FRAMES_PER_S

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


class WordFinder:
    """It has no clock: all times are the caller's, on one timeline for sound and captions.

    `is_joined`: the stream was running before its first sound, as a live channel is.
    """

    def __init__(self, stream: str, language: str = "en", *, is_joined: bool = False) -> None:
        self._stream = stream
        self._language = bare_language(language)
        self._sound = HeldSound(is_joined)
        self._words = OpenWords(self._language)
        self._account = Account(self._sound, self._language)
        self._examined: int | None = None  # the frame until which
        self._speech_told: int | None = None
        self._has_tried = False  # the next window, at the usual delay

    def hear(self, start: float, samples: Samples) -> None:
        """At `SAMPLE_RATE`, and in order. There may be holes."""
        self._sound.add(start, samples)

    def see(self, record: Record) -> None:
        self._words.see(record)
        if isinstance(record, RowsShown):
            self._account.screens.see(record)

    def advance(self, now: float) -> list[Finding]:
        """All the captions until `now` have been given."""
        self._sound.give_up_before(now - _LATE_SOUND_S)
        return [*self._speech_heard(now), *self._pieces(now, None)]

    def finish(self, now: float) -> list[Finding]:
        last_frame = self._sound.close()
        return [*self._speech_heard(now), *self._pieces(now, last_frame)]

    def _speech_heard(self, now: float) -> Iterator[SpeechHeard]:
        start = self._sound.first_frame if self._speech_told is None else self._speech_told
        while start is not None and (start := self._sound.next_frame(start)) < self._sound.until:
            stop = min(start + _WINDOW, self._sound.until)
            for span in spans_of(self._sound.speech(start, stop) >= IS_SPEECH, start):
                yield SpeechHeard(now, self._stream, span.start, span.end)
            self._speech_told = start = stop

    def _pieces(self, now: float, last_frame: int | None) -> Iterator[Examined]:
        while (
            start := self._sound.first_frame if self._examined is None else self._examined
        ) is not None:
            heard = self._sound.until if last_frame is None else last_frame
            stop = max(start + _WINDOW, self._sound.next_frame(start))
            if heard <= start or (heard < stop and last_frame is None):
                return
            is_last = last_frame is not None and stop >= last_frame
            piece = self._piece(start, min(stop, heard), now, last_frame is not None, is_last)
            if piece is None:
                return
            yield piece

    def _piece(
        self, start: int, stop: int, now: float, has_ended: bool, is_last: bool
    ) -> Examined | None:
        stop_s = stop / FRAMES_PER_S
        usual = stop_s + max(self._account.delays_s, default=0) + _LEEWAY_S
        known = math.inf if has_ended else now
        if known < (stop_s + LATEST_S if self._has_tried else min(usual, stop_s + LATEST_S)):
            return None
        words = self._words.words(known)
        heard_stop = min(stop, start + _WINDOW)
        speech = self._sound.speech(start, heard_stop) >= IS_SPEECH
        edge = stop if is_last else stop - _EDGE

        def settled(found: dict[int, FoundWord], least: int) -> int:
            """Until the speech that follows the last word found."""
            cut = max([start + least, *(frame_at(word.end) for word in found.values())])
            following = speech[cut - start :].nonzero()[0]
            return max(
                cut, min(cut + int(following[0]) - _LEAD_IN if len(following) else edge, edge)
            )

        if speech.sum() < _LEAST_SPEECH:
            return self._examined_until(start, edge, words, {}, now, is_last)
        if not self._has_tried and not is_last:
            is_open = (w.shown_at < usual - _LEEWAY_S and not w.is_final for w in words)
            if known < min(usual + _PARTIAL_S, stop_s + LATEST_S) and any(is_open):
                return None
            self._has_tried = True
            found = self._seek(start, heard_stop, words, usual, edge)
            if (cut := settled(found, 0)) >= start + _LEAST_PIECE:
                return self._examined_until(start, cut, words, found, now, is_last)
        if known < stop_s + LATEST_S:
            return None
        found = self._seek(start, heard_stop, words, stop_s + LATEST_S, edge)
        has_found_enough = found and settled(found, 0) >= start + _LEAST_PIECE
        cut = stop if is_last else settled(found, 0 if has_found_enough else _UNEXPLAINED_PIECE)
        return self._examined_until(start, cut, words, found, now, is_last)

    def _seek(
        self, start: int, stop: int, words: Sequence[SoughtWord], shown_by: float, edge: int
    ) -> dict[int, FoundWord]:
        count = max(
            (at for at, word in enumerate(words, 1) if word.shown_at <= shown_by), default=0
        )
        if not count:
            return {}
        with _threads().limit(limits=1, user_api="blas"):  # on matrices this small, more only spin
            window = self._sound.window(start, stop)
            seen = sightings(window, [word.text for word in words[:count]], self._language)
        speech_s = (window.speech >= IS_SPEECH).sum() / FRAMES_PER_S
        found = words_beyond_chance(seen, words[:count], speech_s, self._account.vouching_delays_s)
        return {at: word for at, word in found.items() if frame_at(word.end) <= edge}

    def _examined_until(
        self,
        start: int,
        stop: int,
        words: Sequence[SoughtWord],
        found: dict[int, FoundWord],
        now: float,
        is_last: bool,
    ) -> Examined:
        start_s, end_s = start / FRAMES_PER_S, stop / FRAMES_PER_S
        # No later sound can hold a word that was shown so early.
        too_early = math.inf if is_last else end_s + EARLIEST_S
        closed = next(
            (at for at, word in enumerate(words) if word.shown_at >= too_early), len(words)
        )
        closed = max(closed, max(found, default=-1) + 1)
        self._account.close(words[:closed], found)
        if closed:
            self._words.close_through(words[closed - 1])
        gaps, misfits = self._account.faults(end_s, words[closed:], now, is_last=is_last)
        speech = spans_of(self._sound.speech(start, min(stop, start + _WINDOW)) >= IS_SPEECH, start)
        self._examined, self._has_tried = stop, False
        self._sound.forget(stop, frame_at(end_s - REMEMBERED_S))
        findings = tuple(found.values()), tuple(speech), tuple(gaps), tuple(misfits)
        return Examined(now, self._stream, start_s, end_s, *findings)


@cache
def _threads() -> ThreadpoolController:
    return ThreadpoolController()

"""The ordinary judge, given the words that were found in place of a transcript."""

from collections import deque
from collections.abc import Sequence

from msgspec.structs import replace

from captionbench.harness.findings import FoundWord, Span
from captionbench.harness.reference import Reference, Word
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.run.records import ClipScheduled, Connected, Failure
from captionbench.harness.scoring.scorers.counts import Scores
from captionbench.harness.scoring.scorers.registry import OF_THE_SCREEN, SCORERS
from captionbench.harness.scoring.timing.alignment import Matches, align
from captionbench.harness.scoring.timing.clip_state import ClipState
from captionbench.harness.scoring.timing.programme import Said
from captionbench.harness.scoring.timing.segment import Token
from captionbench.harness.scoring.timing.spill import Spill
from captionbench.harness.scoring.timing.tokens import join_words, phrases_of, plain
from captionbench.harness.scoring.timing.watch import StreamWatch
from captionbench.harness.scoring.verdicts import Captioned, ClipVerdict, Sought, WordVerdict

_UNHEARD_KEPT = 64
_COMES_BACK_S = 10.0  # a word may flicker after it was found; any later, it is another word


class FoundClip(ClipState):
    shown_at: Sequence[float] = ()  # of each of the reference's words
    sought = Sought()


class FoundWatch(StreamWatch):
    def begin(self, is_watched: bool) -> None:
        self.is_watched = is_watched
        # When the captions were of sound that we never had, as just after joining a channel.
        self.unheard: deque[Span] = deque(maxlen=_UNHEARD_KEPT)
        self.judge.align = _align_as_shown

    def schedule_found(
        self, clip: ClipScheduled, about: Reference, words: Sequence[FoundWord], sought: Sought
    ) -> None:
        """`about` is what else is known of the clip, such as its id and its subset."""
        zero, pace = clip.start, clip.pace
        timed = tuple(Word(w.text, (w.start - zero) / pace, (w.end - zero) / pace) for w in words)
        text = join_words(word.text for word in words)
        reference = replace(about, text=text, words=timed, has_text=False, markup=None)
        playing = FoundClip(self._clips, clip, reference, phrases_of(reference, self.screen.reader))
        playing.shown_at, playing.sought = [word.shown_at for word in words], sought
        self.programme.clips.append(playing)
        self._clips += 1

    def connect(self, connected: Connected) -> None:
        super().connect(connected)
        if self.is_watched:  # a channel is up again once it plays, with or without captions
            self.lane.captioned(connected.at)

    def fail(self, failure: Failure) -> None:
        self._show_all(self._viewer.delivered.release())  # or these would end the outage
        super().fail(failure)

    def _add_words(self, clip: ClipState, words: list[WordVerdict]) -> None:
        super()._add_words(clip, _that_stayed(words))

    def _verdict(self, clip: ClipState, now: float) -> ClipVerdict:
        assert isinstance(clip, FoundClip)
        clip.verdicts = _that_stayed(clip.verdicts)
        self._spill = Spill()  # words that were not found are not known to be wrong
        verdict = super()._verdict(clip, now)
        found = sought = 0
        for word in clip.shown:
            is_found, size = word.reference_word is not None, len(plain(word.text))
            found += size * is_found
            if is_found or not any(s.start <= word.shown_at <= s.end for s in self.unheard):
                sought += size
        counted = replace(clip.sought, found_words=found, words=sought)
        return replace(verdict, first_text_s=None, finalisation_s=None, sought=counted)

    def _scores(self, clip: Captioned) -> Scores:
        scores = {name: SCORERS[name].score(clip, self._settings) for name in OF_THE_SCREEN}
        return {name: score for name, score in scores.items() if score}

    def _watch_silence(self, now: float) -> None:
        """Gaps stand in for stalls, which would need the words that were never shown."""


def _that_stayed(words: list[WordVerdict]) -> list[WordVerdict]:
    """One that was found and then taken back is flicker. Nobody knows that it was missed."""
    return [word for word in words if word.settled_s is not None]


def _align_as_shown(
    shown: Sequence[Token], said: Sequence[Said], settings: ScoringSettings
) -> Matches:
    """Of equal words, each goes to the one that came when the finder saw it come."""
    as_shown = [replace(word, end=_shown_at(word)) for word in said]
    return align(shown, as_shown, replace(settings, horizon_s=_COMES_BACK_S))


def _shown_at(word: Said) -> float:
    assert isinstance(word.clip, FoundClip)
    return word.clip.shown_at[word.clip.phrases[word.phrase].words[-1]]

"""Which clip a shown word belongs to, when one stream carries several."""

import math
from functools import reduce

from captionbench.harness.scoring.timing.clip_state import ClipState
from captionbench.harness.scoring.timing.programme import Programme, Said
from captionbench.harness.scoring.timing.screen import ClosedWord
from captionbench.harness.scoring.timing.segment import SegmentKey, Token, Writing, as_one
from captionbench.harness.scoring.verdicts import ShownWord

# For how long after a clip's last word a wrong word may still be an attempt at its ending.
ENDING_S = 10.0
_LABELS = 1_000

_Label = tuple[float, str, str, Token | None]  # when, which kind, what, and with which word


class Attribution:
    """Takes the closed words in the screen's order. None goes to an earlier clip than the last."""

    def __init__(self, programme: Programme) -> None:
        self._programme = programme
        self._clip = 0  # the number of the clip that the last word went to
        # The last matched word, its segment, and the wrong words that it has been given since.
        self._matched: Said | None = None
        self._segment: SegmentKey | None = None
        self._stand_ins = 0
        self._labels: list[_Label] = []

    def give_matched(self, word: ClosedWord, said: Said) -> None:
        numbers = said.clip.phrases[said.phrase].words
        self._give(word, said.clip, numbers[-1] if numbers else None)
        self._matched, self._segment, self._stand_ins = said, word.segment, 0

    def give_unmatched(self, word: ClosedWord, next_match: Said | None) -> None:
        """To the clip then playing, as far as the matched words on either side allow.

        Captions lag, so a clip's misheard ending often comes once the next clip has begun. It stays
        with the matched word before it in its segment, or one error would be counted in two clips.
        """
        token = word.tokens[0]
        came = token.earlier[0] if token.earlier else token.since
        if word.segment == self._segment and self._awaits_ending(came):
            self._stand_ins += 1
            number = self._clip
        else:
            self._matched = None
            number = self.clip_playing(came).number
            if next_match:
                number = min(number, next_match.clip.number)
        self._give(word, self._programme.clip(number), None)

    def give_history(self, writings: list[Writing], latest: ClipState | None = None) -> None:
        """Words that came and went, after the last word given and before one of `latest`."""
        if latest and latest.number <= self._clip:
            latest.add_history(writings)
            return
        for word in writings:
            clip = self.clip_playing(word.born)
            (latest if latest and latest.number < clip.number else clip).add_history([word])

    def clip_playing(self, at: float) -> ClipState:
        return self._programme.clip(max(self._programme.playing_at(at), self._clip))

    def add_label(self, at: float, kind: str, label: str, token: Token | None) -> None:
        """A keyword or intent belongs to the clip of the caption that it came with."""
        self._labels[_LABELS:] = [(at, kind, label, token)]

    def finished_clips(self, oldest: float) -> list[ClipState]:
        """Take out those that can get nothing more, now that all before `oldest` has closed."""
        self._give_labels(oldest)
        clips, said = self._programme.clips, self._programme.said
        done = len(clips) if oldest == math.inf else 0
        while done + 1 < len(clips):
            clip, following = clips[done : done + 2]
            if clip.admitted < len(clip.phrases) or (said and said[0].clip is clip):
                break
            if self._clip <= clip.number and (
                following.start >= oldest or self._awaits_ending(oldest)
            ):
                break
            done += 1
        return self._programme.take_first_clips(done)

    def _awaits_ending(self, at: float) -> bool:
        """Whether a wrong word that comes then may stand for one after the last matched one."""
        if (said := self._matched) is None:
            return False
        phrases = said.clip.phrases
        until = said.end + phrases[-1].end - phrases[said.phrase].end + ENDING_S
        return said.phrase + self._stand_ins + 1 < len(phrases) and at <= until

    def _give(self, word: ClosedWord, clip: ClipState, reference_word: int | None) -> None:
        last = word.tokens[-1]
        if len(word.tokens) > 1:
            last = reduce(as_one, word.tokens)
        for each in word.writings:
            ended_at = last.turn_ended_at if each is word.writings[-1] else None
            shown = ShownWord(
                each.text,
                last.since,
                last.final_at,
                reference_word,
                word.speaker,
                last.flushed,
                ended_at,
            )
            clip.add_shown(shown, each)
        for token in word.tokens:
            token.clip = clip.number
            if token.erased:
                clip.erased_words += token.erased
            if token.rewritten:
                clip.add_history(token.rewritten)
            if token.displaced:
                self.give_history(token.displaced, clip)
        self._clip = clip.number

    def _give_labels(self, oldest: float) -> None:
        programme = self._programme
        waiting: list[_Label] = []
        for at, kind, label, token in self._labels:
            if token and token.clip is not None:
                programme.clip(token.clip).add_label(at, kind, label)
            elif token is None or at < oldest:
                programme.clip(programme.playing_at(at)).add_label(at, kind, label)
            else:
                waiting.append((at, kind, label, token))
        self._labels = waiting

"""The caption words that are still sought, read from the screen just as the fold reads them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from captionbench.harness.display import Display
from captionbench.harness.run.records import CaptionsShown, Connected, Record, RowsShown
from captionbench.harness.scoring.display.delivered import DisplayWords, Message
from captionbench.harness.scoring.timing.screen import Screen
from captionbench.harness.scoring.timing.segment import LinkWatch, Token
from captionbench.harness.scoring.timing.tokens import UNSPOKEN, Reader, join_words, plain

# Several times what anybody says while a word is sought. Past it, the oldest are let go.
_MOST_TOKENS = 2_000
_MOST_REPLACED = 4
_REVISED_WITHIN_S = 30.0
_is_a_note = re.compile(r"\(.*|.*\)|[^a-z]+:").fullmatch  # as in "(laughs)" and "HOST:"
_has_music = re.compile("[♪♫]").search


@dataclass(frozen=True, slots=True)
class SoughtWord:
    """A written word, or a few that are read as one: "$4 million"."""

    text: str
    shown_at: float
    is_final: bool
    may_be_sung: bool
    replaced: tuple[str, ...]  # what stood in its place before
    tokens_through: int  # on the screen, up to its end


class OpenWords:
    def __init__(self, language: str) -> None:
        self._screen = Screen(Reader((), language))
        self._rows = DisplayWords()
        self._link = LinkWatch(0, 0.0)

    def see(self, record: Record) -> None:
        match record:
            case Connected():
                self._link = LinkWatch(self._link.number + 1, record.audio_from)
            case CaptionsShown():
                self._show([(record.at, record.captions)])
            case RowsShown():
                self._show(self._rows.show(Display(record.at, record.rows)))
                self._rows.passages.clear()

    def words(self, now: float) -> list[SoughtWord]:
        """In the screen's order, without labels and marks."""
        self._show(self._rows.release(now))
        words, count, ends = [], 0, iter(self._screen.ends_of_words())
        for segment in self._screen.open:
            first, may_be_sung = 0, bool(_has_music(segment.text))
            for stop in (stop for stop in range(1, len(segment.tokens) + 1) if next(ends)):
                tokens, first = segment.tokens[first:stop], stop
                start, end = tokens[0].start - segment.closed, tokens[-1].stop - segment.closed
                text = join_words(segment.texts[start:end])
                if not (tokens[0].text.startswith(UNSPOKEN) or _is_a_note(text)):
                    shown_at = max(token.since for token in tokens)
                    is_final = tokens[-1].final_at is not None
                    more = may_be_sung, _replaced(text, tokens), count + stop
                    words.append(SoughtWord(text, shown_at, is_final, *more))
            count += len(segment.tokens)
        return words

    def close_through(self, word: SoughtWord) -> None:
        """It is one of the latest `words`."""
        self._close(word.tokens_through, word.shown_at)

    def _close(self, tokens: int, at: float) -> None:
        for closed in self._screen.close(tokens):
            self._screen.settled_through = closed.segment
        self._screen.forget_closed_segments()
        self._screen.history.forget(at - _REVISED_WITHIN_S, self._screen.tokens())

    def _show(self, messages: list[Message]) -> None:
        for at, captions in messages:
            self._screen.show(at, self._link, captions, False)
            if (extra := self._screen.open_tokens - _MOST_TOKENS) > 0:
                ends = self._screen.ends_of_words()
                self._close(ends.index(True, extra + _MOST_TOKENS // 4) + 1, at)


def _replaced(text: str, tokens: Sequence[Token]) -> tuple[str, ...]:
    """The latest first. Words that went together are given together, and one by one."""
    gone = [word for token in tokens for word in token.displaced or ()]
    gone.sort(key=lambda word: (-(word.died or 0), word.position))
    texts: list[str] = []
    for _, words in groupby(gone, lambda word: word.died):
        together = [word.text for word in words]
        texts += [" ".join(together[:_MOST_REPLACED]), *together]
    others = (other for other in texts if plain(other) not in (plain(text), ()))
    return tuple(dict.fromkeys(others))[:_MOST_REPLACED]

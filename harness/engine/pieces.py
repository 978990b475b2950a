"""One segment that keeps growing, held as pieces so that a message changes only a few of them.

A word stays in the piece where it first stood. The scorer lets go of old words, and would count
them again if they moved.
"""

from collections.abc import Sequence

import regex
from msgspec.structs import replace
from rapidfuzz.distance import Prefix

from captionbench.harness.captions import Caption, CaptionWord
from captionbench.harness.scoring.text.words import UNSPACED
from captionbench.harness.scoring.timing.segment import common_runs

# A piece ends with a sentence once it has the first length, or with any word at the second.
_SHORTEST, _LONGEST = 200, 800
_REACH = 200  # characters on each side of a piece's end that help to find it again
_ALIGNED_PIECES = 8  # of one message. Past that all is rewritten, and pieces keep their lengths
_LIVE_PIECES = 3
_SPARE_WORDS = 8

_WORD = regex.compile(rf"[{UNSPACED}][\p{{M}}\p{{P}}]*|[^\s{UNSPACED}]+")
_SENTENCE_START = regex.compile(r"(?<=[.?!…।؟]\s)(?=\S)|(?<=[。？！])(?=\p{L})")
_WORD_START = regex.compile(rf"(?<=\s)(?=\S)|(?<=[{UNSPACED}\p{{M}}])(?=[{UNSPACED}])(?!\p{{M}})")
_PUNCTUATION = regex.compile(r"\p{P}")


class Pieces:
    """The first piece has the segment's own number, and piece n has `numbered_from` + n."""

    def __init__(self, shown: Caption, number: int, numbered_from: int) -> None:
        self._number = number
        self._numbered_from = numbered_from
        self._texts = [shown.text]  # with their spaces, so that they add up to the whole
        self._partial = set() if shown.final else {0}
        self._head, self._head_pieces = "", 0  # passed over in one comparison
        self.length = len(shown.text)

    def show(self, whole: Caption) -> list[Caption]:
        """The pieces that change, and always the last."""
        texts, count = self._texts, len(self._texts)
        first = self._head_pieces if whole.text.startswith(self._head) else 0
        old = texts[first:]
        texts[first:] = _cut_as_before(old, whole.text[len(self._head) if first else 0 :])
        while len(texts) > 1 and not texts[-1]:
            texts.pop()
        self.length = len(whole.text)
        if not first or self._head_pieces != len(texts) - _LIVE_PIECES:
            self._head_pieces = max(len(texts) - _LIVE_PIECES, 0)
            self._head = "".join(texts[: self._head_pieces])

        changed = {len(texts) - 1}
        changed.update(
            at
            for at in range(first, len(texts))
            if at >= count or texts[at].strip() != old[at - first].strip()
        )
        if whole.final:
            changed.update(at for at in self._partial if at < len(texts))
            self._partial.clear()
        else:
            self._partial |= changed
        cleared = [Caption(self._number_of(at), "") for at in range(len(texts), count)]
        return [*self._captions(whole, changed), *cleared]

    def _captions(self, whole: Caption, changed: set[int]) -> list[Caption]:
        texts, last = self._texts, len(self._texts) - 1
        captions, stop = [], len(whole.words)
        for at in range(last, min(changed) - 1, -1) if stop else sorted(changed, reverse=True):
            count = len(_WORD.findall(texts[at])) if stop > 0 else 0
            if at in changed:
                piece = replace(
                    whole,
                    segment=self._number_of(at),
                    text=texts[at].strip(),
                    words=_timed(whole.words, texts[at], stop - count, stop),
                    continues=at > 0,
                )
                if at < last:
                    piece = replace(piece, sounds=(), keyword=None, intent=None, end_of_turn=False)
                captions.append(piece)
            stop -= count
        return captions[::-1]

    def _number_of(self, piece: int) -> int:
        return self._numbered_from + piece if piece else self._number


def _timed(
    words: tuple[CaptionWord, ...], text: str, start: int, stop: int
) -> tuple[CaptionWord, ...]:
    """A list that is cut otherwise than the text gets spares, and the scorer aligns it."""
    if stop <= 0:
        return ()
    exact = words[max(start, 0) : stop]
    if _keys([word.text.strip() for word in exact]) == _keys(text.split()):
        return exact
    return words[max(start - _SPARE_WORDS, 0) : stop + _SPARE_WORDS]


def _cut_as_before(old: Sequence[str], text: str) -> list[str]:
    """`text` as one piece for each of `old`, and then those that its new ending fills."""
    pieces: list[str] = []
    at = alignments = 0
    for number, piece in enumerate(old):
        is_last = number == len(old) - 1
        end = at + len(piece)
        if text.startswith(piece, at):
            pass
        elif (alignments := alignments + 1) <= _ALIGNED_PIECES:
            following = "" if is_last else "".join(old[number + 1 : number + 3])[:_REACH]
            end = at + _same_place(piece + following, len(piece), text[at : end + 2 * _REACH])
        if is_last:
            return pieces + _cut_anew(text, at, end)
        if piece and end > at:
            end = found.start() if (found := _WORD_START.search(text, end)) else len(text)
        pieces.append(text[at:end])
        at = end
    return pieces


def _cut_anew(text: str, start: int, new_from: int) -> list[str]:
    pieces: list[str] = []
    while True:
        earliest, latest = max(new_from, start + _SHORTEST), max(new_from, start + _LONGEST)
        found = _SENTENCE_START.search(text, earliest, latest + _REACH)
        if not (found := found or _WORD_START.search(text, latest)):
            return [*pieces, text[start:]]
        new_from = found.start()
        near = max(start, new_from - _REACH)
        if text.rfind("[", near, new_from) > text.rfind("]", near, new_from):
            new_from += 1  # it is inside a label
        else:
            pieces.append(text[start:new_from])
            start = new_from


def _same_place(old: str, place: int, new: str) -> int:
    """Where in `new` the words end that stand for those of `old` up to `place`."""
    start = old.rfind(" ", 0, min(Prefix.similarity(old, new), place - 1)) + 1
    before, after = (list(_WORD.finditer(text, start)) for text in (old, new))
    boundary = count = sum(word.start() < place for word in before)
    keys = (_keys([word[0] for word in words]) for words in (before, after))
    runs = common_runs(*keys)
    for old_at, new_at, size in runs:
        if old_at > boundary:
            count = min(count, new_at)
            break
        # A lone word in common may be chance.
        if size > 1 or old_at == new_at:
            count = new_at + boundary - old_at
    return after[count].start() if count < len(after) else len(new)


def _keys(words: Sequence[str]) -> list[str]:
    return [_PUNCTUATION.sub("", word).casefold() for word in words]

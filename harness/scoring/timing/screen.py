"""What the viewer sees: segments in order, and since when each word has stood in its place."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import attrgetter

from msgspec import Struct

from captionbench.harness.captions import Caption
from captionbench.harness.scoring.display.layout import Position, RollUp
from captionbench.harness.scoring.timing.erasure import count_erasure
from captionbench.harness.scoring.timing.history import History
from captionbench.harness.scoring.timing.scrolling import ScrollWatch
from captionbench.harness.scoring.timing.segment import (
    Change,
    LinkWatch,
    Segment,
    SegmentKey,
    Token,
    Writing,
    common_runs,
)
from captionbench.harness.scoring.timing.tokens import Reader

# Their text is kept, to tell a late revision from a repeat.
_CLOSED_SEGMENTS = 32

_key = attrgetter("key")


class ClosedWord(Struct, gc=False):
    """A written word with its tokens, or a few words that are read as one."""

    tokens: list[Token]
    writings: list[Writing]
    end_s: float | None  # as the endpoint timed it
    speaker: str | None
    segment: SegmentKey


class Screen:
    def __init__(self, reader: Reader, layout: RollUp | None = None) -> None:
        self.reader = reader
        self.layout = layout
        self.open: list[Segment] = []  # those with open words, in order
        self.open_tokens = 0
        self.settled_through: SegmentKey = (-1, 0)  # words new to an earlier segment are late
        self.history = History()
        self.scrolling = ScrollWatch()
        self._segments: dict[SegmentKey, Segment] = {}
        self._forgotten_through: SegmentKey = (-1, 0)
        self._has_pieces = False
        self._closed_place = 0
        self._closed_through: Position = ((-1, 0), 0)

    def show(
        self, at: float, link: LinkWatch, captions: Sequence[Caption], flushed: bool
    ) -> tuple[bool, bool]:
        """Apply one message. Gives whether it changed open words, and whether closed ones."""
        if len(captions) == 1 and self._add_a_word(at, link, captions[0], flushed):
            self.scrolling.see(captions)
            return True, False
        if len(captions) > 1:
            latest = {caption.segment: caption for caption in captions}
            captions = [latest[number] for number in sorted(latest)]
        changes, finals, turns, late = [], [], [], False
        for caption in captions:
            key = link.number, caption.segment
            text = _with_sounds(caption) if caption.sounds else caption.text
            segment = self._segments.get(key)
            if segment is None:
                if not (text or caption.end_of_turn):
                    continue
                if key <= self._forgotten_through and key < self.settled_through:
                    late = True
                    continue
                segment = self._segments[key] = Segment(key, link, caption)
            segment.caption = caption
            if caption.continues:
                self._has_pieces = True
            if text != segment.text:
                change, revised = segment.read(text, self.reader)
                late |= revised
                if change:
                    if key < self.settled_through:
                        change.late_words, late = len(change.texts), True
                    changes.append(change)
            if caption.final and not flushed:
                finals.append(segment)
            if (caption.final and segment.turn_ended_at is not None) or (
                caption.end_of_turn and not flushed
            ):
                turns.append(segment)
        if changes:
            self.scrolling.see(captions)
            if len(changes) == 1:
                self._apply_one(changes[0], at, flushed)
            else:
                self._apply(changes, at, flushed)
        for segment in turns:
            segment.end_turn(at)
        for segment in finals:
            for token in segment.tokens:
                if token.final_at is None:
                    token.final_at = at
        return bool(changes), late

    def tokens(self) -> list[Token]:
        tokens: list[Token] = []
        for segment in self.open:
            tokens += segment.tokens
        return tokens

    def last_tokens(self, count: int) -> list[Token]:
        tokens: list[Token] = []
        for segment in reversed(self.open):
            tokens[:0] = segment.tokens[len(tokens) - count :]
            if len(tokens) == count:
                break
        return tokens

    def last_token_of(self, key: SegmentKey) -> Token | None:
        segment = self._segments.get(key)
        return segment.tokens[-1] if segment and segment.tokens else None

    def text_through(self, token: Token) -> tuple[SegmentKey, str] | None:
        """Its segment, and that segment's text as far as it. None if it has closed."""
        holder = next((segment for segment in self.open if token in segment.tokens), None)
        return (holder.key, holder.text_through(token)) if holder else None

    def whole_words(self, count: int) -> int:
        """A count of open tokens, rounded up to the end of a written word: "25" is two."""
        before = 0
        for segment in self.open if count else ():
            tokens, stop = segment.tokens, count - before
            if stop <= len(tokens):
                while stop < len(tokens) and tokens[stop - 1].stop > tokens[stop].start:
                    stop += 1
                return before + stop
            before += len(tokens)
        return before

    def ends_of_words(self) -> list[bool]:
        """For each open token, whether a written word ends with it."""
        ends = []
        for segment in self.open:
            ends += [token.stop <= following.start for token, following in pairwise(segment.tokens)]
            ends.append(True)
        return ends

    def close(self, count: int) -> Iterator[ClosedWord]:
        """Take off the first `count` tokens, which end with a written word."""
        self.open_tokens -= count
        emptied = 0
        for segment in self.open:
            if not count:
                break
            tokens = segment.tokens[:count]
            timed, closed, first = segment.timed_words(), segment.closed, 0
            words, speaker = segment.words, segment.caption.speaker
            for stop, token in enumerate(tokens, 1):
                if stop < len(tokens) and token.stop > tokens[stop].start:
                    continue
                writings = words[tokens[first].start - closed : token.stop - closed]
                word = ClosedWord(tokens[first:stop], writings, None, speaker, segment.key)
                if given := timed[token.stop - closed - 1]:
                    word.end_s, word.speaker = given.end, given.speaker or speaker
                yield word
                first = stop
            self._closed_place = tokens[-1].place
            count -= len(tokens)
            segment.close(len(tokens))
            self._closed_through = max(self._closed_through, (segment.key, segment.closed))
            emptied += not segment.tokens
        del self.open[:emptied]

    def forget_closed_segments(self) -> None:
        if self.layout:
            self.layout.forget(self._closed_through)
        if len(self._segments) > len(self.open) + _CLOSED_SEGMENTS:
            closed = sorted(key for key, segment in self._segments.items() if not segment.tokens)
            for key in closed[:-_CLOSED_SEGMENTS]:
                del self._segments[key]
                self._forgotten_through = max(self._forgotten_through, key)

    def _add_a_word(self, at: float, link: LinkWatch, caption: Caption, flushed: bool) -> bool:
        """Most messages add one word to the last partial. If this one does no more, apply it."""
        if (
            not self.open
            or caption.final
            or caption.end_of_turn
            or caption.sounds
            or caption.continues
        ):
            return False
        segment, key = self.open[-1], (link.number, caption.segment)
        before, _, word = caption.text.rpartition(" ")
        if (
            before != segment.text
            or key != segment.key
            or key < self.settled_through
            or "[" in before
        ):
            return False
        last = segment.tokens[-1]
        if not (segment.ends_as_usual and (text := self.reader.usual_token(word, last.text))):
            return False
        position = key, last.stop
        writing = Writing(word, position, at, flushed)
        token = Token(text, at, link, flushed, 0, last.stop, last.stop + 1)
        segment.caption, segment.text = caption, caption.text
        segment.texts.append(word)
        segment.words.append(writing)
        segment.tokens.append(token)
        self.open_tokens += 1
        self.history.come([token], last.place, self.history.end)
        if self.layout:
            self.layout.rewrite(None if flushed else at, [(position, [writing])])
        return True

    def _apply_one(self, change: Change, at: float, flushed: bool) -> None:
        """Nearly all the others change only the end of the screen, which is less work too."""
        segment = change.segment
        is_last = self.open and self.open[-1] is segment
        if not (is_last and change.texts) or change.late_words or self._has_pieces:
            self._apply([change], at, flushed)
            return
        if not (flushed or change.only_adds):
            count_erasure([change])
        written = self._rewrite(change, at, flushed)
        if self.layout:
            self.layout.rewrite(None if flushed else at, [written])
        tokens, kept = segment.tokens, change.kept_tokens
        if change.tokens or kept < len(tokens):
            place = tokens[kept - 1].place if kept else self._place_before(change)
            new = _new_tokens(change, at, flushed)
            self._swap(tokens[kept:], new, place, self.history.end)
            tokens[kept:] = new

    def _apply(self, changes: list[Change], at: float, flushed: bool) -> None:
        if not flushed:
            count_erasure(self._with_their_rest(changes) if self._has_pieces else changes)
        written = []
        for change in changes:
            if not change.segment.tokens:
                self.open.insert(self._index(change.segment), change.segment)
            written.append(self._rewrite(change, at, flushed))
        if self.layout:
            self.layout.rewrite(None if flushed else at, written)
        # A word stays in place across a boundary only if nothing that stays lies between.
        run = changes[:1]
        for change in changes[1:]:
            if change.kept_tokens or self._index(change.segment) > self._index(run[-1].segment) + 1:
                self._replace_tokens(run, at, flushed)
                run = []
            run.append(change)
        self._replace_tokens(run, at, flushed)
        for change in changes:
            if not change.segment.tokens:
                del self.open[self._index(change.segment)]

    def _with_their_rest(self, changes: list[Change]) -> list[Change]:
        """A change in one piece of a long segment takes back the pieces after it as well."""
        by_key = {change.segment.key: change for change in changes}
        first = changes[0].segment
        for segment in self.open[self._index(first) + bool(first.tokens) :]:
            if not segment.caption.continues:
                break
            by_key.setdefault(segment.key, Change(segment, segment.texts, 0, 0, 0, [], True))
        return [by_key[key] for key in sorted(by_key)]

    def _index(self, segment: Segment) -> int:
        if self.open and self.open[-1] is segment:
            return len(self.open) - 1
        return bisect_left(self.open, segment.key, key=_key)

    def _rewrite(self, change: Change, at: float, flushed: bool) -> tuple[Position, list[Writing]]:
        """Replace the written words, and keep each token that reads on as before.

        Gives the new words, and where they begin.
        """
        segment, kept = change.segment, change.kept_words
        if old_tokens := segment.tokens[change.kept_tokens :]:
            if kept < len(segment.words):
                self.history.retire(segment, kept, old_tokens, at)
            same = 0
            for text, start, stop in change.tokens[: len(old_tokens)]:
                if (token := old_tokens[same]).text != text:
                    break
                token.start, token.stop = start, stop
                same += 1
            change.kept_tokens += same
            del change.tokens[:same]
        key, first = segment.key, segment.closed + kept
        words: list[Writing] = []
        for text in change.texts[kept:]:
            words.append(Writing(text, (key, first + len(words)), at, flushed))
        segment.words[kept:], segment.texts = words, change.texts
        return (key, first), words

    def _replace_tokens(self, run: list[Change], at: float, flushed: bool) -> None:
        old = [token for change in run for token in change.segment.tokens[change.kept_tokens :]]
        new = [token for change in run for token in _new_tokens(change, at, flushed)]
        self._swap(old, new, self._place_before(run[0]), self._token_after(run[-1].segment))
        for change in run:
            segment, count = change.segment, len(change.tokens)
            segment.tokens[change.kept_tokens :] = new[:count]
            if change.late_words:
                for token in new[:count]:
                    if token.since == at and token.start - segment.closed < change.late_words:
                        token.late = True
            del new[:count]

    def _swap(self, old: list[Token], new: list[Token], place: int, following: Token) -> None:
        """As `History.swap`, but tokens of `old` that stay replace their like in `new`."""
        self.open_tokens += len(new) - len(old)
        history = self.history
        if not old:
            history.come(new, place, following)
            return
        old_at = new_at = 0
        texts = [token.text for token in old], [token.text for token in new]
        for old_start, new_start, size in common_runs(*texts):
            history.swap(old[old_at:old_start], new[new_at:new_start], place, old[old_start])
            old_at, new_at = old_start + size, new_start + size
            for index, token in enumerate(old[old_start:old_at], new_start):
                token.start, token.stop = new[index].start, new[index].stop
                new[index], place = token, token.place
        history.swap(old[old_at:], new[new_at:], place, following)

    def _place_before(self, change: Change) -> int:
        if change.kept_tokens:
            return change.segment.tokens[change.kept_tokens - 1].place
        for index in range(self._index(change.segment) - 1, -1, -1):
            if tokens := self.open[index].tokens:
                return tokens[-1].place
        return self._closed_place

    def _token_after(self, segment: Segment) -> Token:
        for index in range(self._index(segment) + 1, len(self.open)):
            if tokens := self.open[index].tokens:
                return tokens[0]
        return self.history.end


def _new_tokens(change: Change, at: float, flushed: bool) -> list[Token]:
    link, tokens = change.segment.link, []
    for text, start, stop in change.tokens:
        tokens.append(Token(text, at, link, flushed, 0, start, stop))
    return tokens


def _with_sounds(caption: Caption) -> str:
    labels = (f"[{sound.strip('[]')}]" for sound in caption.sounds)
    return " ".join([caption.text, *(label for label in labels if label not in caption.text)])

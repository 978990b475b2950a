"""One segment of the screen: the text that can no longer change a verdict, then its open words."""

import math
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace
from rapidfuzz.distance import Indel, Prefix

from captionbench.harness.captions import Caption, CaptionWord
from captionbench.harness.scoring.text.words import basic_words, is_unspaced
from captionbench.harness.scoring.timing.tokens import (
    Reader,
    SpokenToken,
    end_of_words,
    plain,
    split_words,
)

# A long head is looked for by its ending, which spares aligning hours of text for each message.
_ENDING_CHARACTERS = 200
_NO_CAPTION = Caption(0, "")

SegmentKey = tuple[int, int]  # the connection's number, then the segment's: the screen's order


class LinkWatch(Struct, eq=False):
    """A connection, and the audio that it was sent."""

    number: int
    audio_from: float
    audio_until: float = math.inf
    failed: bool = False
    right_until: float = -math.inf  # the end of the newest word that it got right
    captions_lead: bool = False  # they may come well before their words, though that is rare
    joined_at: float = -math.inf  # the media of earlier words did not come back with its captions
    slack_s: float = 0.0  # its captions may be this much later than the horizon, and are untimed

    def was_sent(self, start: float, end: float) -> bool:
        """Any of the audio between those times."""
        return start < self.audio_until and (end > self.audio_from or start == self.audio_from)


class Writing(Struct, eq=False, gc=False):
    """A written word, for as long as it read so in one place of one segment."""

    text: str
    position: tuple[SegmentKey, int]
    born: float
    flushed: bool
    died: float | None = None
    # Where a `RollUp` has put it, when it left that screen, and how often it moved there.
    cell: int = 0
    end_cell: int = 0
    left_at: float | None = None
    moves: int = 0


class Token(Struct, eq=False, gc=False):
    """A spoken word on the screen. It outlives changes of case, punctuation and segment."""

    text: str
    since: float
    link: LinkWatch
    flushed: bool
    place: int = 0  # one more than that of the token before it, when it came
    start: int = 0  # its written words in its segment
    stop: int = 0
    earlier: tuple[float, ...] = ()  # when it had stood here before
    final_at: float | None = None
    turn_ended_at: float | None = None
    late: bool = False  # it may only be a correction of closed words, so it counts only if right
    erased: int = 0
    rewritten: list[Writing] | None = None  # how it was written before
    displaced: list[Writing] | None = None  # words that stood here or just before, and are gone
    clip: int | None = None  # once it is closed


def as_one(one: Token, following: Token) -> Token:
    """A stand-in for two tokens, which has settled, or is final, once both have."""
    finals = [at for at in (one.final_at, following.final_at) if at is not None]
    return replace(
        following,
        since=max(one.since, following.since),
        flushed=one.flushed or following.flushed,
        final_at=max(finals) if len(finals) == 2 else None,
    )


class Change(Struct, gc=False):
    """What a caption does to a segment's open words."""

    segment: "Segment"
    texts: list[str]
    kept_words: int
    late_words: int  # how many of `texts` stand where closed words stood
    kept_tokens: int
    tokens: list[SpokenToken]  # those after the kept ones
    only_adds: bool  # to the end of the text, though perhaps inside a word or a label


class Segment:
    __slots__ = (
        *("caption", "closed", "ends_as_usual", "head", "key", "link"),
        *("text", "texts", "tokens", "turn_ended_at", "words"),
    )

    def __init__(self, key: SegmentKey, link: LinkWatch, caption: Caption) -> None:
        self.key = key
        self.link = link
        self.caption = caption
        self.text = ""
        self.head = ""  # the start of `text`, up to the open words
        self.closed = 0  # words that have left `words`
        self.words: list[Writing] = []
        self.texts: list[str] = []  # of `words`
        self.tokens: list[Token] = []
        self.ends_as_usual = False  # its last words were read one by one
        self.turn_ended_at: float | None = None  # while that turn's final text is awaited

    def read(self, text: str, reader: Reader) -> tuple[Change | None, bool]:
        """The change that `text` makes, and whether it revises closed words as well."""
        late_words, revised = 0, False
        if self.head and not self._keeps_head(text):
            late_words, revised = self._find_head(text)
        only_adds = text.startswith(self.text)
        self.text = text
        texts = split_words(text[len(self.head) :])
        kept = len(self.texts)
        if texts[:kept] != self.texts:
            kept = Prefix.similarity(texts, self.texts)
        elif len(texts) == kept:
            return None, revised

        start = self.closed + reader.reach(texts, kept)
        tokens = self.tokens
        kept_tokens = len(tokens)
        while kept_tokens and tokens[kept_tokens - 1].stop > start:
            kept_tokens -= 1
            if tokens[kept_tokens].start < start:
                start = tokens[kept_tokens].start
        spoken = reader.usual_tokens(texts, start - self.closed, self.closed)
        self.ends_as_usual = spoken is not None
        if spoken is None:
            spoken = reader.tokens(texts, start - self.closed, self.closed)
        return Change(self, texts, kept, late_words, kept_tokens, spoken, only_adds), revised

    def end_turn(self, at: float) -> None:
        """Note the end of a turn on the last token. Of two signals for it, the first counts."""
        awaited, is_final = self.turn_ended_at, self.caption.final
        if is_final and awaited is not None:
            at = awaited
            for token in self.tokens:
                if token.turn_ended_at == awaited:
                    token.turn_ended_at = None
        last = self.tokens[-1] if self.tokens else None
        if last and last.turn_ended_at is None:
            last.turn_ended_at = at
        self.turn_ended_at = None if is_final else last.turn_ended_at if last else at

    def text_through(self, token: Token) -> str:
        words = self.texts[: token.stop - self.closed]
        return self.text[: end_of_words(self.text, len(self.head), words)]

    def close(self, tokens: int) -> None:
        last = self.tokens[tokens - 1]
        self.head = self.text_through(last)
        words = last.stop - self.closed
        del self.tokens[:tokens], self.words[:words], self.texts[:words]
        self.closed = last.stop
        if not self.tokens:
            self.caption = _NO_CAPTION  # its word times would be most of a stream's memory

    def timed_words(self) -> list[CaptionWord | None]:
        """What the endpoint said of each open word, whose own list may be cut differently."""
        given = self.caption.words
        if len(given) == self.closed + len(self.texts):
            return list(given[self.closed :])
        found: list[CaptionWord | None] = [None] * len(self.texts)
        if given:
            given = given[-2 * len(self.texts) :]
            ours, theirs = map(plain, self.texts), (plain(word.text) for word in given)
            for at, other, size in Indel.opcodes(list(ours), list(theirs)).as_matching_blocks():
                found[at : at + size] = given[other : other + size]
        return found

    def _keeps_head(self, text: str) -> bool:
        following = text[len(self.head) : len(self.head) + 1]
        return text.startswith(self.head) and (not following.strip() or is_unspaced(following))

    def _find_head(self, text: str) -> tuple[int, bool]:
        """Take as the head what is left of it in `text`.

        Gives how many closed words at its end have no counterpart, and whether any word differs.
        """
        old, ending = self.head, self.head[-_ENDING_CHARACTERS:]
        if len(old) > len(ending) and text.count(ending) == 1:
            self.head = text[: text.index(ending) + len(ending)]
            if self._keeps_head(text):
                return 0, basic_words(old) != basic_words(self.head)

        closed = list(map(plain, split_words(old)))
        words = split_words(text)
        new = list(map(plain, words))
        old_stop = new_stop = Prefix.similarity(closed, new)
        revised = old_stop < len(closed)
        if revised:
            for old_at, new_at, size in common_runs([*closed, *map(plain, self.texts)], new):
                # One word in common may be chance, and would swallow the new speech before it.
                if old_at < len(closed) and size > 1:
                    size = min(size, len(closed) - old_at)
                    old_stop, new_stop = old_at + size, new_at + size
        self.head = text[: end_of_words(text, 0, words[:new_stop])]
        return len(closed) - old_stop, revised


def common_runs(old: Sequence[object], new: Sequence[object]) -> list[tuple[int, int, int]]:
    """Start in `old`, start in `new` and size of each run that stays, as far left as it can."""
    if old == new or set(old).isdisjoint(new):
        return [(0, 0, len(old))] if old and old == new else []
    # Ends that differ stop rapidfuzz from pairing the last words before it looks at the rest.
    steps = Indel.opcodes([*old, "\0old"], [*new, "\0new"]).as_list()
    return [(was, now, stop - was) for kind, was, stop, now, _ in steps if kind == "equal"]

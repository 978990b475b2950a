"""What the fold gives out, once it can no longer change. Times are run time, in seconds."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from captionbench.harness.display import Display
from captionbench.harness.findings import Misfit, Span
from captionbench.harness.reference import Prediction, Reference
from captionbench.harness.scoring.scorers.counts import Scores


class WordVerdict(Struct, frozen=True, gc=False):
    """A timed reference word. A delay is None if the word never got that far."""

    text: str
    start: float
    end: float
    first_s: float | None
    settled_s: float | None
    final_s: float | None
    flushed: bool = False  # right, but only once we had asked to close
    index: int = 0  # into the reference's `words`
    lost: bool = False  # never captioned, because of an outage or a stall


class ShownWord(Struct, frozen=True, gc=False):
    """A word as written, or a whole bracketed label, of the last text shown for a clip."""

    text: str
    shown_at: float  # when it last appeared, to stay
    final_at: float | None
    reference_word: int | None  # index into the reference's `words`; None if unmatched
    speaker: str | None = None
    flushed: bool = False
    turn_ended_at: float | None = None  # when the endpoint said that a turn ends with this word
    set_aside: bool = False  # it stands for one of the reference's `stretches`


class Revision(Struct, frozen=True, gc=False):
    """From `at` on, the clip's text read as before for `kept` words, and then `words`."""

    at: float
    kept: int
    words: tuple[str, ...]
    flushed: bool = False


class Viewing(Struct, frozen=True):
    """What a screen of a few rows made of a clip's words."""

    layout: str  # such as "2x32", or "delivered"
    counts: Mapping[Any, int]
    # What earlier clips had left on a screen that we laid out, and when each word settled.
    lead_in: tuple[tuple[str, float], ...] = ()
    displays: tuple[Display, ...] = ()  # if they were delivered


class Showing(Struct, frozen=True):
    """How a clip's captions came, in a live run or a caption file."""

    start: float  # of the clip
    words: tuple[ShownWord, ...]
    revisions: Iterable[Revision]  # in order; they may be read more than once
    labels: tuple[tuple[float, str], ...] = ()  # keywords and intents from the endpoint, with times
    end: float | None = None  # until when its captions were watched
    # Unmatched words past the limit for one clip, of which only the amount is kept.
    unscored_words: int = 0
    unscored_characters: int = 0
    number: int = 0  # of clips before it on its stream
    pace: float = 1.0  # a word ends at start + word.end * pace
    is_cut: bool = False  # we stopped inside the clip, so its speech goes on past its last word
    viewing: Viewing | None = None


class Captioned(Struct, frozen=True):
    """One playing of one clip: what a clip scorer is given."""

    reference: Reference  # cut to the words that count, if we stopped inside the clip
    prediction: Prediction
    showing: Showing | None = None  # None for a whole-clip transcript


class Sought(Struct, frozen=True):
    """What came of holding the captions of a clip against its sound, with no transcript."""

    gaps: tuple[Span, ...] = ()
    misfits: tuple[Misfit, ...] = ()
    found_words: int = 0
    words: int = 0  # that were shown, but for those whose sound we did not have


class IncidentMark(Struct, frozen=True):
    """Where in a clip an incident began. Its first three fields are as its row lists them."""

    kind: str
    start_s: float
    stream: str | None
    length_s: float  # so far
    clip_s: float


class HeldSpan(Struct, frozen=True, gc=False):
    """The largest stream delay in about a second of sound."""

    start: float
    end: float
    delay_s: float


class ClipVerdict(Struct, frozen=True):
    """All that was found about one playing of one clip. A `RowTally` adds these up."""

    endpoint: str
    condition: str
    captioned: Captioned
    scores: Scores
    stream: str | None = None  # None for a whole-clip transcript
    lane: int = 0
    failure: str | None = None  # why its connection or request failed
    words: tuple[WordVerdict, ...] = ()  # of those that are timed
    first_text_s: float | None = None
    finalisation_s: float | None = None
    erased_words: int = 0
    shown_words: int = 0  # of the last text, counted as erased words are
    flushed_words: int = 0
    untimed_words: int = 0
    # Only with no transcript. The reference then holds just the shown words that were found.
    sought: Sought | None = None
    incidents: tuple[IncidentMark, ...] = ()
    stream_delays: tuple[HeldSpan, ...] = ()  # of its sound, where media comes back

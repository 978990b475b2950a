"""The one event that every protocol reduces to: segment N now reads T."""

from typing import Literal

from msgspec import Struct


class CaptionWord(Struct, frozen=True, array_like=True, gc=False):
    """A word as the endpoint timed it, in seconds of the audio sent on its connection."""

    text: str
    start: float | None = None
    end: float | None = None
    speaker: str | None = None


class Caption(Struct, frozen=True, omit_defaults=True, gc=False):
    """Segment `segment` now reads `text`, whatever it read before.

    The screen is a connection's segments in order of number. Any segment may be sent again, even
    after it was final, and an empty text clears it.

    `end_of_turn` is the endpoint's own word that the speaker has finished with this text. On a
    partial, the turn also takes in whatever that segment gains by the time it is final.
    """

    segment: int
    text: str
    final: bool = False
    words: tuple[CaptionWord, ...] = ()
    speaker: str | None = None
    confidence: float | None = None
    sounds: tuple[str, ...] = ()  # labels such as "[applause]"; they may also stand in `text`
    keyword: str | None = None
    intent: str | None = None
    end_of_turn: bool = False
    continues: bool = False  # in the log: the rest of the segment before, which was too long


class Note(Struct, frozen=True, omit_defaults=True):
    """Something about a connection that belongs in the log but not on the screen.

    A `retry` or `rate_limit` note gives the seconds that it cost as `lost_s`.
    """

    kind: Literal["retry", "rate_limit", "rollover", "transport", "cost", "warning"]
    message: str = ""
    values: dict[str, float] = {}

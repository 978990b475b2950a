"""What holding captions against their sound finds, with no transcript. Times are run time."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

MisfitKind = Literal["frozen", "repeated", "other_language", "other_programme"]


class FoundWord(Struct, frozen=True, array_like=True, gc=False):
    """A word of the captions, as they wrote it, and when it was said."""

    text: str
    start: float
    end: float
    shown_at: float  # the message or screen from which on it read so


class Span(Struct, frozen=True, array_like=True, gc=False):
    start: float
    end: float


class Misfit(Struct, frozen=True, omit_defaults=True):
    """While these captions were on the screen, they were not of what was said."""

    kind: MisfitKind
    start: float
    end: float
    text: str = ""  # a few words of them


def overlap_s(spans: Iterable[Span], within: Span) -> float:
    return sum(max(min(s.end, within.end) - max(s.start, within.start), 0.0) for s in spans)

"""audio/moments.json: the little of a watched channel's sound that is kept."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Why = Literal["late", "uncaptioned", "misfit"]


class KeptSound(Struct, frozen=True):
    """`start` and `end` are on the clock of the channel's log."""

    endpoint: str
    start: float
    end: float
    why: Why
    # From the run folder. A report takes the file in, so it may lie nowhere else.
    file: Annotated[str, Meta(pattern=r"^audio/[\w-]+\.opus\Z")]

"""Text from users and endpoints, made fit to print."""

import re
from collections.abc import Sequence

# Escape codes, and marks that reorder or hide what stands around them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufffe\uffff]"
)
_STAND_IN = "\N{REPLACEMENT CHARACTER}"


def printable(text: str) -> str:
    """One line with its spacing kept, and nothing that a terminal would act on."""
    return _UNPRINTABLE.sub(_STAND_IN, re.sub(r"\s", " ", text))


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub(_STAND_IN, " ".join(text.split()))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[object], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def shortened(text: str, characters: int = 120) -> str:
    return text if len(text) <= characters else f"{text[: characters - 3]}..."


def clock(seconds: float) -> str:
    """1:05, or 2:01:05."""
    hours, rest = divmod(int(max(seconds, 0)), 3600)
    return f"{hours}:{rest // 60:02}:{rest % 60:02}" if hours else f"{rest // 60}:{rest % 60:02}"

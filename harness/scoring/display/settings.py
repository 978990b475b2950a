"""The screen and the reading speed, as users write them."""

import re
from functools import lru_cache

from msgspec.structs import replace

from captionbench.harness.errors import InputError
from captionbench.harness.run.info import ScoringSettings

_MOST_ROWS, _LEAST_COLUMNS, _MOST_COLUMNS = 50, 8, 500
# A number below this is more likely to be characters a second, or seconds a word.
_SLOWEST, _FASTEST = 30, 2_000


def with_screen(
    settings: ScoringSettings, screen: str | None, reading_speed: float | None
) -> ScoringSettings:
    """What is not given stays as it is."""
    rows, columns = screen_size(settings.screen if screen is None else screen)
    speed = settings.reading_speed if reading_speed is None else reading_speed
    if not _SLOWEST <= speed <= _FASTEST:
        raise InputError(
            f"--reading-speed is in words a minute, from {_SLOWEST} to {_FASTEST:,}, not {speed:g}"
        )
    return replace(settings, screen=f"{rows}x{columns}", reading_speed=float(speed))


@lru_cache(maxsize=16)
def screen_size(written: str) -> tuple[int, int]:
    """The rows and columns of "2x32"."""
    found = re.fullmatch(r"\s*(\d{1,4})\s*[xX×*]\s*(\d{1,4})\s*", written)
    rows, columns = (int(found[1]), int(found[2])) if found else (0, 0)
    if not (1 <= rows <= _MOST_ROWS and _LEAST_COLUMNS <= columns <= _MOST_COLUMNS):
        raise InputError(
            f'--screen "{written[:40]}" is not a screen; write ROWSxCOLUMNS, such as 2x32, with '
            f"1 to {_MOST_ROWS} rows and {_LEAST_COLUMNS} to {_MOST_COLUMNS} columns"
        )
    return rows, columns

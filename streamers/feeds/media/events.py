"""What a live stream gives, whatever carries it.

`media_s` and `Display.at` are the stream's own timestamps, unwrapped. Between one `Began` and the
next, they say how its sound and captions lie to each other, and nothing more.

`arrived` is `perf_counter` when it reached us. It is None for what was read while probing, or was
already in a playlist when we joined.
"""

from dataclasses import dataclass

from captionbench.harness.audio import Samples
from captionbench.harness.display import Display

SOUND_RATE = 16_000
NOTHING_YET = "nothing has come yet"  # ends the reason of a `Down` while the first try goes on


@dataclass(frozen=True, slots=True)
class Began:
    """A timeline starts: we joined or joined again, or the timestamps jumped."""

    found: str  # what it holds, such as "H.264 with CEA-608 on CC1, and AAC"
    has_sound: bool


@dataclass(frozen=True, slots=True)
class ReturnedSound:
    media_s: float  # of its first sample
    samples: Samples  # mono, at `SOUND_RATE`
    arrived: float | None


@dataclass(frozen=True, slots=True)
class ReturnedScreen:
    display: Display
    arrived: float | None


@dataclass(frozen=True, slots=True)
class Reached:
    """Every screen before `media_s` has been given. It comes even when no caption does."""

    media_s: float
    arrived: float | None


@dataclass(frozen=True, slots=True)
class Trouble:
    """Something to tell the user, such as that the chosen track is empty and another is not."""

    message: str


@dataclass(frozen=True, slots=True)
class Down:
    """The stream is not there yet, or has dropped. The reader goes on trying."""

    reason: str
    ended: bool = False  # its playlist says that no more will come


ReturnEvent = Began | ReturnedSound | ReturnedScreen | Reached | Trouble | Down

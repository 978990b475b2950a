"""Reading one channel of stored CEA-608, and saying what else is there."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from captionbench.harness.cues.delivered.cea608.characters import COLUMNS
from captionbench.harness.cues.delivered.cea608.decoder import CHANNELS, Cea608Decoder
from captionbench.harness.cues.delivered.cea608.packets import CaptionFrame
from captionbench.harness.cues.delivered.reading import ReadOptions, unreadable_kind
from captionbench.harness.display import Display
from captionbench.harness.errors import InputError


class NoCea608(InputError):
    """No channel holds any text."""


def channel_displays(
    path: Path, frames: Callable[[], Iterable[CaptionFrame]], reading: ReadOptions
) -> Iterator[Display]:
    """Of the channel that was asked for, or else of the first that is in use."""
    if reading.track not in (None, *CHANNELS):
        raise InputError(f"{path}: has no text track, so --track cannot be {reading.track}")
    channel = reading.track or CHANNELS[0]
    decoder = Cea608Decoder(channel)
    yield from _decoded(decoder, frames())
    in_use = decoder.channels_in_use
    if not in_use:
        if decoder.has_708:
            raise unreadable_kind(path, "CEA-708")
        raise NoCea608(f"{path}: holds no captions")
    if channel not in in_use:
        if reading.track:
            raise InputError(
                f"{path}: --track is {channel}, but the captions are on {', '.join(in_use)}"
            )
        channel = in_use[0]
        decoder = Cea608Decoder(channel)
        yield from _decoded(decoder, frames())
    if not reading.track and in_use != [CHANNELS[0]]:
        choice = f"; --track chooses from {', '.join(in_use)}" * (len(in_use) > 1)
        reading.note(f"{path}: {channel} is read{choice}")
    if decoder.past_the_edge:
        reading.note(
            f"{path}: rows run past column {COLUMNS}, where a television would lose "
            f"{decoder.past_the_edge:,} of their characters; they are scored as if shown whole"
        )


def _decoded(decoder: Cea608Decoder, frames: Iterable[CaptionFrame]) -> Iterator[Display]:
    latest_s = -float("inf")
    for at, triplets in frames:
        latest_s = max(latest_s, at)  # a damaged stamp must not turn time back
        if display := decoder.feed(latest_s, triplets):
            yield display

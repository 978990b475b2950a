"""Choosing among the text tracks of a video or a presentation."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from captionbench.harness.cues.delivered.cea608.decoder import CHANNELS
from captionbench.harness.cues.delivered.reading import ReadOptions
from captionbench.harness.errors import InputError


@dataclass(frozen=True, slots=True)
class TextTrack:
    language: str
    is_forced: bool  # it holds only signs and foreign speech


def listed_tracks(tracks: Sequence[TextTrack]) -> str:
    return ", ".join(
        f"text{number} {track.language}".strip() + " (forced)" * track.is_forced
        for number, track in enumerate(tracks)
    )


def chosen_track(
    path: Path | str, tracks: Sequence[TextTrack], reading: ReadOptions, flag: str = "--track"
) -> int | None:
    """Its place among `tracks`, or None for the CEA-608 in the picture."""
    if not tracks or reading.track in CHANNELS:
        return None
    listed = listed_tracks(tracks)
    if reading.track:
        number = int(reading.track.removeprefix("text"))
        if number >= len(tracks):
            raise InputError(f"{path}: {flag} is {reading.track}, but its text tracks are {listed}")
        return number
    ranks = [
        (t.language.lower().partition("-")[0] != reading.language, t.is_forced) for t in tracks
    ]
    number = ranks.index(min(ranks))
    if len(tracks) > 1 or tracks[0].is_forced:
        reading.note(f"{path}: text{number} is read; {flag} chooses from {listed}")
    return number

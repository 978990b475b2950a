"""Choosing the playlists to follow, from a master playlist. No I/O."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from captionbench.harness.cues.delivered.reading import ReadOptions
from captionbench.harness.cues.delivered.tracks import TextTrack, chosen_track, listed_tracks
from captionbench.streamers.feeds.media.demuxing import chosen_sound
from captionbench.streamers.feeds.media.hls.fetching import address_in
from captionbench.streamers.feeds.media.packets import StreamLost, StreamUnusable
from captionbench.streamers.feeds.media.source import ReturnSource

_PICTURE_CODECS = ("avc", "hvc", "hev")


@dataclass
class ChosenPlaylists:
    urls: dict[str, str]  # by role: "main", and perhaps "sound" and "text"
    sound_track: str | None = None  # still to be chosen, within the segments
    subtitles: str = ""
    other_subtitles: str = ""
    may_gain_text: bool = False  # subtitles would be read, were any named
    notes: list[str] = field(default_factory=list)


def chosen_playlists(
    master: Any, url: str, source: ReturnSource, allows: Callable[[str], bool]
) -> ChosenPlaylists:
    """The smallest variant that has captions, with its sound and its subtitles."""
    wants_text = (source.caption_track or "").startswith("text")
    if not master.is_variant:
        if wants_text:
            raise StreamUnusable("this playlist names no subtitles; give the master playlist")
        return ChosenPlaylists({"main": url}, source.sound_track)

    def rank(variant: Any) -> tuple[bool, bool, bool, int]:
        about = variant.stream_info
        has_picture = about.resolution or any(c in (about.codecs or "") for c in _PICTURE_CODECS)
        has_captions = about.subtitles or about.closed_captions not in (None, "NONE")
        is_allowed = allows(address_in(url, variant.uri))
        return not is_allowed, not has_picture, not has_captions, about.bandwidth or 0

    if not master.playlists:
        raise StreamLost("its master playlist names no picture or sound")
    variant = min(master.playlists, key=rank)
    chosen = ChosenPlaylists({"main": address_in(url, variant.uri)}, source.sound_track)
    about = variant.stream_info
    if sounds := [m for m in master.media if m.type == "AUDIO" and m.group_id == about.audio]:
        sound = min(sounds, key=lambda each: each.default != "YES")
        if source.sound_track:
            sound = sounds[chosen_sound([s.language or "" for s in sounds], source.sound_track)]
        chosen.sound_track = None
        if sound.uri and address_in(url, sound.uri) != chosen.urls["main"]:
            chosen.urls["sound"] = address_in(url, sound.uri)
    texts = [m for m in master.media if m.type == "SUBTITLES" and m.uri]
    texts = [each for each in texts if about.subtitles in (None, each.group_id)]
    chosen.may_gain_text = not (texts or source.caption_track)
    if wants_text and not texts:
        raise StreamUnusable("its master playlist names no subtitles; leave out track")
    if (number := _chosen_subtitles(texts, source, chosen)) is not None:
        chosen.urls["text"] = address_in(url, texts[number].uri)
    return chosen


def _chosen_subtitles(
    texts: list[Any], source: ReturnSource, chosen: ChosenPlaylists
) -> int | None:
    tracks = [TextTrack(each.language or "", each.forced == "YES") for each in texts]
    language = (source.options.language or "").lower().partition("-")[0] or None
    reading = ReadOptions(source.caption_track, language, note=chosen.notes.append)
    number = chosen_track("subtitles", tracks, reading, flag="the option track")
    if number is None or len(tracks) > 1:
        chosen.other_subtitles = listed_tracks(tracks)
    if number is not None:
        tag = tracks[number].language
        chosen.subtitles = f"subtitles text{number} {tag}".strip()
        if language and tag and not source.caption_track and not tag.lower().startswith(language):
            chosen.notes[:] = [
                f'no subtitles are tagged "{language}", so text{number} is read; '
                f"the option track chooses from {listed_tracks(tracks)}, or CC1 to CC4"
            ]
    return number

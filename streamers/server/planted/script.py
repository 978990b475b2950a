"""The dataset as the planted endpoint knows it, and how a stream's place in it is found."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from captionbench.harness.audio import PCM_SAMPLE_BYTES, blocks_at, to_pcm
from captionbench.harness.clip import Clip
from captionbench.harness.engine.timeline import GAP_S
from captionbench.harness.errors import InputError
from captionbench.harness.reference import Word

# Positions in this file are bytes of PCM.
_ANCHOR = 32 * PCM_SAMPLE_BYTES
_ANCHOR_EVERY = 320 * PCM_SAMPLE_BYTES
_WINDOW = _ANCHOR_EVERY + _ANCHOR  # any stretch of a clip this long holds an anchor
_SILENT_PEAK = 16  # a lossy codec turns silence into nearly that
_SOUND_S = 0.2  # of a sound, after which its label is due
_STRANGE_S = 0.1  # this much sound that is in no clip, and the place is found by counting
_SEARCH_EVERY_S = 0.5  # from then on, since a search costs as much as ten frames


@dataclass(frozen=True)
class Recording:
    id: str
    pcm: bytes
    words: Sequence[Word]


@dataclass(frozen=True, slots=True)
class ClipSpan:
    """A clip lies at `[start, end)` of a stream. It starts before 0 after a reconnect."""

    clip: int
    start: int
    end: int


class KnownClips:
    def __init__(self, clips: Sequence[Clip], sample_rate: int) -> None:
        if not any(clip.reference.words for clip in clips):
            raise InputError("planted: no clip has word times, so there is nothing to caption")
        self.bytes_per_s = sample_rate * PCM_SAMPLE_BYTES
        self.had_to_count = False  # some stream's audio was in no clip
        self.last_found = -1  # the clip that some stream played last
        self.clips = [_script_clip(clip, sample_rate) for clip in clips]
        self._anchors: dict[bytes, tuple[int, int]] = {}
        for number, clip in enumerate(self.clips):
            for offset in range(0, len(clip.pcm) - _ANCHOR, _ANCHOR_EVERY):
                anchor = clip.pcm[offset : offset + _ANCHOR]
                if len(set(anchor)) > 4:  # near-silence is found everywhere
                    self._anchors.setdefault(anchor, (number, offset))

    def place(self, clip: int, start: int) -> ClipSpan:
        return ClipSpan(clip, start, start + len(self.clips[clip].pcm))

    def find(self, pcm: bytes, position: int) -> ClipSpan | None:
        """The clip that has these very samples, given where they lie in their stream."""
        first = max(len(pcm) - len(pcm.lstrip(b"\0")) - _ANCHOR, 0)  # silence holds no anchor
        for at in range(first - first % PCM_SAMPLE_BYTES, len(pcm) - _ANCHOR + 1, PCM_SAMPLE_BYTES):
            if found := self._anchors.get(pcm[at : at + _ANCHOR]):
                place = self.place(found[0], position + at - found[1])
                if self.agrees(place, pcm[at:], position + at):
                    return place
        return None

    def agrees(self, place: ClipSpan, pcm: bytes, position: int) -> bool:
        clip = self.clips[place.clip].pcm
        return position < place.end and clip.startswith(
            pcm[: place.end - position], position - place.start
        )


class Follower:
    """Follows one stream through the script.

    Clean audio is recognised by its samples, wherever it starts and in whatever order it comes.
    Other audio is taken to be the clips in order, once, from the start of the stream.
    """

    def __init__(self, script: KnownClips) -> None:
        self._script = script
        self._place: ClipSpan | None = None
        self._recent = b""
        self._position = 0
        self._strange = 0  # sound since the last that was recognised
        self._search_from = 0
        self.sure_until = 0  # audio before this position need not be heard

    def hear(self, pcm: bytes, position: int) -> ClipSpan | None:
        """The stream's place, if this audio changes it."""
        self._recent = self._recent[-_WINDOW:] + pcm if position == self._position else pcm
        self._position = position + len(pcm)
        place = self._place
        agrees = place and self._script.agrees(place, pcm, position)
        if place and agrees and _is_zeros(pcm[place.end - position :]):
            self.sure_until = place.end
            return None
        self.sure_until = 0
        found = None if _is_zeros(pcm) else self._search() or self._count(pcm)
        if found is None or found == place:
            return None
        self._place = found
        return found

    def _search(self) -> ClipSpan | None:
        if self._position < self._search_from:
            return None
        found = self._script.find(self._recent, self._position - len(self._recent))
        if found:
            self._strange = self._search_from = 0
        elif self._strange >= _STRANGE_S * self._script.bytes_per_s:
            self._search_from = self._position + int(_SEARCH_EVERY_S * self._script.bytes_per_s)
        return found

    def _count(self, pcm: bytes) -> ClipSpan | None:
        script, place = self._script, self._place
        if self._strange < _STRANGE_S * script.bytes_per_s:
            self._strange += 0 if _is_silent(pcm) else len(pcm)
            return None
        script.had_to_count = True
        if place is None:
            return script.place(0, 0)
        start = place.end + GAP_S * script.bytes_per_s
        if self._position <= start:
            self.sure_until = start
            return None
        if place.clip + 1 == len(script.clips) or _is_silent(pcm):
            return None
        return script.place(place.clip + 1, start)


def _is_zeros(pcm: bytes) -> bool:
    return pcm == bytes(len(pcm))


def _is_silent(pcm: bytes) -> bool:
    return bool(np.frombuffer(pcm, "<i2").max(initial=0) <= _SILENT_PEAK)


def _script_clip(clip: Clip, sample_rate: int) -> Recording:
    reference = clip.reference
    words = [
        Word(word.text, word.start, word.end, word.speaker or reference.speaker)
        for word in reference.words or ()
        if word.basis != "unspoken"
    ]
    for sound in reference.sound_events:
        place = sum(word.start <= sound.start for word in words)
        words.insert(place, Word(sound.label, sound.start, min(sound.end, sound.start + _SOUND_S)))
    pcm = b"".join(map(to_pcm, blocks_at(clip.audio, sample_rate)))
    return Recording(reference.id, pcm, words)

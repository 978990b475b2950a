"""Finding a stream's place in the script when a codec has changed its samples."""

import numpy as np

from captionbench.harness.audio import PCM_SAMPLE_BYTES, Samples, from_pcm
from captionbench.streamers.server.planted.script import ClipSpan, KnownClips

FINDING_S = 0.5  # from a clip's first sound until its place is known, at most
_WINDOW_S = 1.0
_LEAST_SOUND_S = 0.15
_SILENT = 2**-13
_SEARCH_EVERY_S, _CHECK_EVERY_S = 0.1, 0.25
_HEAD_S = 4  # of the clip that is expected next
_SEARCHED_PER_S = 200  # seconds of script; a long one is searched through less often
# Correlations. A whole window of sound may match less well, as it does under noise.
_MATCH, _MATCH_OF_WINDOW, _STILL_MATCHES = 0.9, 0.5, 0.3


class LossyFollower:
    """Like `Follower`, by correlation. Positions are bytes of PCM, and other counts are samples."""

    def __init__(self, script: KnownClips) -> None:
        self._script = script
        self._rate = script.bytes_per_s // PCM_SAMPLE_BYTES
        self._recent: Samples = np.zeros(round(_WINDOW_S * self._rate), np.float32)
        self._heard = 0
        self._place: ClipSpan | None = None
        self._is_sure = False
        self._look_at = self._search_all_at = 0
        self.sure_until = 0  # it has to hear all the audio

    def hear(self, pcm: bytes, position: int) -> ClipSpan | None:
        size, start = len(self._recent), position // PCM_SAMPLE_BYTES
        skipped = np.zeros(min(start - self._heard, size), np.float32)
        self._recent = np.concatenate([self._recent, skipped, from_pcm(pcm)])[-size:]
        self._heard = start + len(pcm) // PCM_SAMPLE_BYTES
        if self._heard < self._look_at:
            return None
        place = self._place
        if place and self._is_sure and position < place.end and self._still_matches(place):
            self._look_at = self._heard + round(_CHECK_EVERY_S * self._rate)
            return None
        found = self._search()
        self._is_sure = found is not None
        if found is None or found == place:
            return None
        self._place, self._script.last_found = found, found.clip
        return found

    def _still_matches(self, place: ClipSpan) -> bool:
        end = self._heard * PCM_SAMPLE_BYTES - place.start
        pcm = self._script.clips[place.clip].pcm
        known = from_pcm(pcm[max(end - len(self._recent) * PCM_SAMPLE_BYTES, 0) : end])
        heard = self._recent[len(self._recent) - len(known) :]
        return bool(known @ heard >= _STILL_MATCHES * np.sqrt((known @ known) * (heard @ heard)))

    def _search(self) -> ClipSpan | None:
        script, window = self._script, self._recent.copy()
        if self._place and (since := self._heard - self._place.end // PCM_SAMPLE_BYTES) >= 0:
            window[: max(len(window) - since, 0)] = 0
        sound_s = np.count_nonzero(abs(window) > _SILENT) / self._rate
        if sound_s < _LEAST_SOUND_S:
            return None
        self._look_at = self._heard + round(_SEARCH_EVERY_S * self._rate)
        enough = _MATCH_OF_WINDOW if sound_s > 0.8 * _WINDOW_S else _MATCH
        expected = (script.last_found + 1) % len(script.clips)
        peak, found = self._best(window, expected, _HEAD_S * script.bytes_per_s)
        if peak < _MATCH and self._heard >= self._search_all_at:
            script_s = sum(len(clip.pcm) for clip in script.clips) / script.bytes_per_s
            self._search_all_at = self._heard + round(script_s / _SEARCHED_PER_S * self._rate)
            each = (self._best(window, number, None) for number in range(len(script.clips)))
            peak, found = max(each, key=lambda match: match[0])
        return found if peak >= enough else None

    def _best(self, window: Samples, clip: int, most_bytes: int | None) -> tuple[float, ClipSpan]:
        """How well the window matches at best, if it ends within that clip."""
        size = len(window)
        known = np.pad(from_pcm(self._script.clips[clip].pcm[:most_bytes]), (size, 0)).astype(float)
        length = 1 << len(known).bit_length()
        spectrum = np.fft.rfft(known, length) * np.fft.rfft(window, length).conj()
        products = np.fft.irfft(spectrum, length)[: len(known) - size + 1]
        sums = np.concatenate([[0], np.cumsum(known**2)])
        energies = np.maximum(sums[size:] - sums[:-size], size * _SILENT**2 / 100)
        correlations = products / np.sqrt(energies * (window @ window))
        into = int(correlations.argmax())
        start = (self._heard - into) * PCM_SAMPLE_BYTES
        return float(correlations[into]), self._script.place(clip, start)

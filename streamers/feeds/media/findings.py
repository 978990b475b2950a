"""Saying what a return lacks, and what it holds instead. No I/O, and its clock is the media's."""

from collections.abc import Iterator

from captionbench.harness.cues.delivered.cea608.characters import COLUMNS
from captionbench.harness.cues.delivered.cea608.decoder import Cea608Decoder
from captionbench.streamers.feeds.media.events import Trouble

_SAID_AFTER_S = {"no sound": 10.0, "other track": 20.0, "no captions": 45.0, "silent": 45.0}


class ReturnFindings:
    """It outlives connections, so that a return which keeps dropping is judged too."""

    def __init__(self, channel: str) -> None:
        self.channel = channel
        self.played_s = 0.0
        self.picture = self.sound = ""  # their codecs
        self.subtitles = ""  # the HLS track that is read in place of CEA-608
        self.other_subtitles = ""
        self.has_samples = self.is_audible = self.has_captions = False
        self._said: set[str] = set()

    @property
    def found(self) -> str:
        parts = [self.picture or "no picture", self.sound or "no sound", self.subtitles]
        *first, last = filter(None, parts)
        return f"{', '.join(first)} and {last}"

    def troubles(self, decoder: Cea608Decoder) -> Iterator[Trouble]:
        for kind, message in self._faults(decoder):
            if kind not in self._said and self.played_s >= _SAID_AFTER_S.get(kind, 0):
                self._said.add(kind)
                yield Trouble(message)

    def _faults(self, decoder: Cea608Decoder) -> Iterator[tuple[str, str]]:
        if not self.has_samples:
            lack = f"sound ({self.sound}) that cannot be decoded" if self.sound else "no sound"
            yield "no sound", f"the stream has {lack}, so captions cannot be timed against it"
        elif not self.is_audible:
            yield "silent", "the stream's sound is silent, so captions cannot be timed against it"
        if decoder.past_the_edge and not self.subtitles:
            yield (
                "edge",
                f"rows run past column {COLUMNS}, where a television would lose their last "
                "characters; they are scored as if shown whole",
            )
        if self.has_captions:
            return
        chosen = self.subtitles or self.channel
        if self.subtitles and self.played_s < _SAID_AFTER_S["no captions"]:
            return  # they may only be lagging
        if others := [name for name in decoder.channels_in_use if name != chosen]:
            yield (
                "other track",
                f"{chosen} has no captions, but there are some on {', '.join(others)}; "
                f"choose with --option track={others[0]}",
            )
        elif "other track" not in self._said:
            message = f"no captions have come on {chosen}; the stream holds {self.found}"
            if decoder.has_708:
                message += ", with captions in CEA-708 only, which cannot be read; ask for CEA-608"
            if self.other_subtitles:
                message += f"; --option track= also chooses from {self.other_subtitles}"
            yield "no captions", message

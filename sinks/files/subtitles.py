"""SRT and WebVTT of what was shown: each clip's last text, each word from when it settled."""

import html
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, groupby
from pathlib import Path

from captionbench.harness.plain_text import one_line
from captionbench.harness.reference import Cue
from captionbench.harness.run.folder import file_name, stand_in_stem
from captionbench.harness.scoring.timing.tokens import join_words
from captionbench.harness.scoring.verdicts import ClipVerdict, Showing
from captionbench.sinks.sink import Findings, ReportSource

_LINE_CHARACTERS = 42
_LONGEST_CUE_S = 4.0
# SRT has no escapes of its own, so only what a reader would take for markup is written as one.
_SRT_MARKUP = re.compile(r"<(?!\s)|&(?=#?\w)|(?<=--)>|\{")
_PLAIN_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))\w[\w. -]{0,59}", re.IGNORECASE)


class Subtitles:
    """One file per clip, of its first playing, named so that `score` pairs it with the clip."""

    def __init__(self, source: ReportSource, out: Path) -> None:
        self._folder = out / "subtitles"
        self._is_watched = any(each.route == "watched" for each in source.info.endpoints)
        self._written: dict[tuple[str, str, str], str] = {}  # clip ids, by file

    def add(self, clip: ClipVerdict) -> None:
        if clip.captioned.showing is None or self._is_watched:  # a channel has no clips to name
            return
        stem = name = clip.captioned.reference.id
        row = file_name(clip.endpoint), file_name(clip.condition)
        taken_by = self._written.get((*row, stem.casefold()), name)
        if taken_by != name or not _PLAIN_NAME.fullmatch(stem):
            stem = stand_in_stem(name)
        if (*row, stem.casefold()) in self._written:
            return
        self._written[*row, stem.casefold()] = name
        cues = list(cues_of(clip.captioned.showing))
        for suffix, write in _FORMATS.items():
            folder = self._folder.joinpath(*row, suffix)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{stem}.{suffix}").write_text(write(cues), encoding="utf-8")

    def finish(self, findings: Findings) -> list[Path]:
        return [self._folder] if self._written else []


def cues_of(showing: Showing) -> Iterator[Cue]:
    """Cues keep the words in order, so a word waits for any before it that settled later."""
    own_ms = (max(round((word.shown_at - showing.start) * 1000), 0) for word in showing.words)
    timed = zip(accumulate(own_ms, max), showing.words, strict=True)
    bursts = [
        (at_ms / 1000, join_words(word.text for _, word in together))
        for at_ms, together in groupby(timed, key=lambda pair: pair[0])
    ]
    for at, (start, text) in enumerate(bursts):
        following = [later for later, _ in bursts[at + 1 : at + 2]]
        yield Cue(start, min([start + _LONGEST_CUE_S, *following]), text)


def srt(cues: Sequence[Cue]) -> str:
    return "".join(
        f"{number}\n{_span(cue, ',')}\n{_SRT_MARKUP.sub(_entity, _lines(cue))}\n\n"
        for number, cue in enumerate(cues, 1)
    )


def webvtt(cues: Sequence[Cue]) -> str:
    blocks = (f"{_span(cue, '.')}\n{html.escape(_lines(cue), quote=False)}\n\n" for cue in cues)
    return "WEBVTT\n\n" + "".join(blocks).replace("{", "&#123;")


_FORMATS: dict[str, Callable[[Sequence[Cue]], str]] = {"srt": srt, "vtt": webvtt}


def _entity(found: re.Match[str]) -> str:
    return "&#123;" if found[0] == "{" else html.escape(found[0])


def _lines(cue: Cue) -> str:
    return textwrap.fill(
        one_line(cue.text), _LINE_CHARACTERS, break_long_words=False, break_on_hyphens=False
    )


def _span(cue: Cue, point: str) -> str:
    return f"{_stamp(cue.start, point)} --> {_stamp(cue.end, point)}"


def _stamp(seconds: float, point: str) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"

"""A stream's gaps and misfits, which come in parts, joined and counted."""

import math
from collections import deque
from collections.abc import Callable

from captionbench.harness.findings import Misfit, Span, overlap_s
from captionbench.harness.run.records import ClipScheduled, Examined, StreamOpened
from captionbench.harness.scoring.rows.incidents import Incident
from captionbench.harness.scoring.rows.sound import UNCAPTIONED, Spell
from captionbench.harness.scoring.rows.table import Results
from captionbench.harness.scoring.timing.silence import Lane
from captionbench.harness.scoring.verdicts import Sought

_GAP_JOINS_S, _MISFIT_JOINS_S = 0.5, 5.0
_LATEST_S = 300.0  # a gap may be told of this long after its speech

_CAUSES = {
    UNCAPTIONED: "people spoke, and no captions came",
    "frozen": "the captions were frozen",
    "repeated": "the captions were repeated",
    "other_language": "the captions were in another language",
    "other_programme": "the captions were of another programme",
}

ClipAt = Callable[[float], ClipScheduled | None]


class StreamSpells:
    def __init__(self, results: Results, opened: StreamOpened, lane: Lane) -> None:
        owner = opened.endpoint, opened.condition
        self._stream, self._lane = opened.stream, lane
        self._incidents = results.health[owner].incidents
        self._incident_of: dict[str, Incident] = {}  # the latest of each kind
        self._tally = results.health[owner].sound
        self._windows = results.windows
        self._owner = owner
        self._speech: deque[Span] = deque()
        self._latest: dict[str, tuple[Spell, float]] = {}  # of each kind, with its end in run time
        self._gaps: list[Span] = []  # parts that no clip has taken yet
        self._misfits: list[Misfit] = []

    def add(self, piece: Examined, clip_at: ClipAt) -> None:
        self._speech += piece.speech
        while self._speech and self._speech[0].end < piece.start - _LATEST_S:
            self._speech.popleft()
        self._count("examined", piece.start, piece.end - piece.start)
        for span in piece.speech:
            self._count("speech", span.start, span.end - span.start)
        for gap in piece.gaps:
            if new := self._join(UNCAPTIONED, gap, _GAP_JOINS_S, clip_at):
                self._count(UNCAPTIONED, new.start, overlap_s(self._speech, new))
                goes_on = self._gaps and self._gaps[-1].end == new.start
                self._gaps.append(Span(self._gaps.pop().start, new.end) if goes_on else new)
        for misfit in piece.misfits:
            span = Span(misfit.start, misfit.end)
            if new := self._join(misfit.kind, span, _MISFIT_JOINS_S, clip_at, misfit.text):
                self._count(misfit.kind, new.start, new.end - new.start)
                self._misfits.append(Misfit(misfit.kind, new.start, new.end, misfit.text))

    def take_until(self, end: float) -> Sought:
        """What the clip that ends then has of them. A part that goes on is cut there."""
        gaps = [Span(g.start, min(g.end, end)) for g in self._gaps if g.start < end]
        self._gaps = [Span(max(g.start, end), g.end) for g in self._gaps if g.end > end]
        misfits = [each for each in self._misfits if each.start < end]
        self._misfits = [each for each in self._misfits if each.start >= end]
        return Sought(tuple(gaps), tuple(misfits))

    def _join(
        self, kind: str, part: Span, joins_s: float, clip_at: ClipAt, text: str = ""
    ) -> Span | None:
        """Gives what `part` adds to those of its kind before it."""
        spell, until = self._latest.get(kind, (None, -math.inf))
        if part.end <= max(until, part.start):
            return None
        if spell is None or part.start > until + joins_s:
            clip, until = clip_at(part.start), part.start
            start_s = part.start - clip.start if clip else part.start + self._windows.offset_s
            spell = Spell(kind, clip.clip if clip else None, round(start_s * 1000), text)
            self._incident_of[kind] = self._lane.begin_incident(
                "gap" if kind == UNCAPTIONED else "misfit", part.start, self._stream, _CAUSES[kind]
            )
        longer_ms = round(part.end * 1000) - round(until * 1000)
        self._tally.lengthen(spell, longer_ms)
        self._incidents.lengthen(self._incident_of[kind], longer_ms)
        self._latest[kind] = spell, part.end
        return Span(until, part.end)

    def _count(self, name: str, at: float, seconds: float) -> None:
        self._tally.ms[name] += round(seconds * 1000)
        self._windows.count(self._owner, max(at, 0.0), f"{name}_ms", round(seconds * 1000))

"""What went wrong, when, and on which stream: a row's longest incidents."""

from dataclasses import dataclass
from heapq import nsmallest
from typing import Literal

from captionbench.harness.plain_text import shortened
from captionbench.harness.scoring.figures import Figure, Figures

LISTED_INCIDENTS = 200
_CAUSE_CHARACTERS = 300

IncidentKind = Literal["outage", "stall", "gap", "misfit", "harness_frozen"]

FIGURES = (Figure("incident_count", "number", "Incidents, of which `incidents` lists the longest"),)


@dataclass(eq=False)
class Incident:
    kind: IncidentKind
    start_ms: int
    stream: str | None
    cause: str
    words_lost: int | None
    length_ms: int = 0

    @property
    def place(self) -> tuple[int, str, str, str]:
        return self.start_ms, self.stream or "", self.kind, self.cause

    def listed(self) -> Figures:
        return {
            "kind": self.kind,
            "start_s": self.start_ms / 1000,
            "length_s": self.length_ms / 1000,
            "stream": self.stream,
            "words_lost": self.words_lost,
            "cause": self.cause,
        }


class Incidents:
    """Incidents only grow longer, so which are listed does not depend on the order of the logs."""

    def __init__(self) -> None:
        self.offset_s = 0.0  # of the run being read, when several are merged
        self.counts_words = True  # with no transcript, nobody knows which were lost
        self._count = 0
        self._kept: set[Incident] = set()

    def begin(self, kind: IncidentKind, at: float, stream: str | None, cause: str) -> Incident:
        self._count += 1
        start_ms = round((at + self.offset_s) * 1000)
        words_lost = 0 if self.counts_words else None
        incident = Incident(kind, start_ms, stream, shortened(cause, _CAUSE_CHARACTERS), words_lost)
        self.lengthen(incident, 0)
        return incident

    def lengthen(self, incident: Incident, by_ms: int) -> None:
        incident.length_ms += by_ms
        self._kept.add(incident)
        if len(self._kept) > 2 * LISTED_INCIDENTS:
            self._kept = set(self._longest())

    def figures(self) -> Figures:
        in_order = sorted(self._longest(), key=lambda incident: incident.place)
        return {"incident_count": self._count, "incidents": [each.listed() for each in in_order]}

    def _longest(self) -> list[Incident]:
        return nsmallest(LISTED_INCIDENTS, self._kept, key=lambda i: (-i.length_ms, i.place))

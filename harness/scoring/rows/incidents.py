"""What went wrong, when, and on which stream: a row's longest incidents."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import Literal, TypeVar

from captionbench.harness.plain_text import shortened
from captionbench.harness.scoring.figures import Figure, Figures

LISTED_INCIDENTS = 200
_CAUSE_CHARACTERS = 300

IncidentKind = Literal["outage", "stall", "gap", "misfit", "harness_frozen"]

FIGURES = (Figure("incident_count", "number", "Incidents, of which `incidents` lists the longest"),)

_Item = TypeVar("_Item")


def longest_of_each_kind(
    items: Iterable[_Item], most: int, kind_and_length: Callable[[_Item], tuple[str, float]]
) -> list[_Item]:
    """The kinds take turns. A stall lasts seconds by definition, and would crowd out outages."""
    by_kind: dict[str, list[_Item]] = {}
    for item in sorted(items, key=lambda item: -kind_and_length(item)[1]):
        by_kind.setdefault(kind_and_length(item)[0], []).append(item)
    turns = chain.from_iterable(zip_longest(*(by_kind[kind] for kind in sorted(by_kind))))
    return list(islice((item for item in turns if item is not None), most))


@dataclass(eq=False)
class Incident:
    kind: IncidentKind
    start_ms: int
    stream: str | None
    cause: str
    words_lost: int | None
    length_ms: int = 0
    unrecovered: bool = False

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
            "unrecovered": self.unrecovered,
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

    def merge(self, other: "Incidents") -> None:
        self._count += other._count
        for incident in other._kept:
            self.lengthen(incident, 0)

    def figures(self) -> Figures:
        in_order = sorted(self._longest(), key=lambda incident: incident.place)
        return {"incident_count": self._count, "incidents": [each.listed() for each in in_order]}

    def _longest(self) -> list[Incident]:
        in_order = sorted(self._kept, key=lambda incident: incident.place)
        return longest_of_each_kind(in_order, LISTED_INCIDENTS, lambda i: (i.kind, i.length_ms))

"""Incidents on the page: the playings in which they began, and their marks on the time charts."""

from collections.abc import Hashable, Sequence
from typing import Any, Generic, TypeVar

from captionbench.harness.scoring.rows.incidents import longest_of_each_kind
from captionbench.harness.scoring.summary import Row
from captionbench.harness.scoring.verdicts import ClipVerdict, IncidentMark
from captionbench.sinks.wording.incidents import Listed, rows_with_incidents

LISTED = 100
SHADED = " Shaded: incidents, and in grey the times when the harness was frozen."

_Excerpt = TypeVar("_Excerpt", bound=Hashable)
_Name = tuple[str, str, str, float, str | None]  # endpoint, condition, kind, start and stream


class IncidentPlaces(Generic[_Excerpt]):
    """The excerpt of each of the longest incidents, and the time into its clip."""

    def __init__(self) -> None:
        self._places: dict[_Name, tuple[_Excerpt, IncidentMark]] = {}

    def add(self, clip: ClipVerdict, mark: IncidentMark, excerpt: _Excerpt) -> None:
        name = clip.endpoint, clip.condition, mark.kind, mark.start_s, mark.stream
        self._places[name] = excerpt, mark

    def forget_the_shortest(self) -> set[_Excerpt]:
        """Gives the excerpts that no incident needs any more."""
        if len(self._places) <= 4 * LISTED:
            return set()
        before = self.excerpts()
        kept = longest_of_each_kind(
            self._places.items(), 2 * LISTED, lambda at: (at[1][1].kind, at[1][1].length_s)
        )
        self._places = dict(kept)
        return before - self.excerpts()

    def excerpts(self) -> set[_Excerpt]:
        return {excerpt for excerpt, _ in self._places.values()}

    def find(self, listed: Listed) -> tuple[_Excerpt, IncidentMark] | None:
        row, each = listed
        name = row["endpoint"], row["condition"], each["kind"], each["start_s"], each["stream"]
        return self._places.get(name)


def shades(rows: Sequence[Row], unit_s: float) -> list[dict[str, Any]]:
    """Plotly shapes for a chart against run time. An outline keeps the shortest visible."""
    found = (each for row in rows_with_incidents(rows) for each in row["incidents"])
    return [
        {
            "type": "rect",
            "layer": "below",
            "x0": each["start_s"] / unit_s,
            "x1": (each["start_s"] + each["length_s"]) / unit_s,
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "fillcolor": colour,
            "line": {"color": colour, "width": 1},
        }
        for each in longest_of_each_kind(found, LISTED, lambda i: (i["kind"], i["length_s"]))
        for colour in ["#d9dfe6" if each["kind"] == "harness_frozen" else "#f8d5d2"]
    ]

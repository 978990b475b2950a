"""What went wrong and when, as a table; and how long the run was."""

from collections.abc import Container, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from captionbench.harness.plain_text import clock, counted
from captionbench.harness.scoring.row_paths import overall_rows
from captionbench.harness.scoring.rows.incidents import longest_of_each_kind
from captionbench.harness.scoring.summary import IncidentEntry, Row, Summary
from captionbench.sinks.wording.remarks import NOT_JUDGED
from captionbench.sinks.wording.summary_tables import namer
from captionbench.sinks.wording.table import Table

Listed = tuple[Row, IncidentEntry]

KINDS = {
    "outage": "Outage",
    "stall": "Stall",
    "gap": "No captions",
    "misfit": "Wrong captions",
    "harness_frozen": "Harness frozen",
}


def rows_with_incidents(rows: Sequence[Row]) -> list[Row]:
    """Rows for each kind of speech repeat their endpoint's incidents, so one stands for all."""
    return list({(r["endpoint"], r["condition"]): r for r in rows if r.get("incidents")}.values())


def longest_incidents(summary: Summary, most: int, kinds: Container[str] = KINDS) -> list[Listed]:
    """In order of time."""
    rows = rows_with_incidents(overall_rows(summary))
    found = [(row, each) for row in rows for each in row["incidents"] if each["kind"] in kinds]
    longest = longest_of_each_kind(found, most, lambda at: (at[1]["kind"], at[1]["length_s"]))
    return sorted(longest, key=lambda listed: listed[1]["start_s"])


def incident_table(summary: Summary, listed: Sequence[Listed], started: str = "") -> Table:
    """With `started`, which is ISO 8601, each has its time of day."""
    rows = overall_rows(summary)
    name = namer([{**row, "speech": ""} for row in rows])
    is_days_long = summary["harness"].get("run_s", 0) > 86_400

    def cells(row: Row, incident: IncidentEntry) -> tuple[dict[str, str], dict[str, str]]:
        time = started and _after(started, incident["start_s"])
        words = {
            "Start": clock(incident["start_s"]),
            "UTC": time if is_days_long else time[-8:],
            "Kind": KINDS[incident["kind"]],
            **name(row),
            "Stream": "" if row["route"] == "watched" else incident["stream"] or "all",
            "Cause": incident["cause"],
        }
        lost = incident["words_lost"]
        length = _length(incident)
        return words, {"Length": length, "Words lost": "" if lost is None else f"{lost:,}"}

    total = sum(row["incident_count"] for row in rows_with_incidents(rows))
    note = f"Times are into the run, which was {run_extent(summary)}."
    if total > len(listed):
        note += f" These are {len(listed):,} of {total:,}, the longest of each kind."
        note += " The JSON summary has more."
    title = "Incidents" if summary["valid"] else f"Incidents, {NOT_JUDGED}"
    table = Table.of(title, (cells(*each) for each in listed), note)
    meaning = "never captioned; words that only came late are not counted"
    return replace(table, meanings={"Words lost": meaning})


def _length(incident: IncidentEntry) -> str:
    """Outside a soak a stream ends when it fails, and no time passes in its outage."""
    length = f"{incident['length_s']:,.1f} s"
    if not incident.get("unrecovered"):
        return length
    return "never ended" if incident["length_s"] < 0.05 else f"{length}, never ended"


def run_extent(summary: Summary) -> str:
    """Empty if nothing was streamed."""
    streams = {
        (r["endpoint"], r["condition"]): r["streams"]["count"] for r in overall_rows(summary)
    }
    if not any(streams.values()):
        return ""
    length = clock(summary["harness"].get("run_s", 0))
    return f"{length} long, with {counted(sum(streams.values()), 'stream')}"


def time_of_start(started: str) -> str:
    return started and f"{_after(started, 0)[:-3]} UTC"


def _after(started: str, seconds: float) -> str:
    return f"{datetime.fromisoformat(started) + timedelta(seconds=seconds):%Y-%m-%d %H:%M:%S}"

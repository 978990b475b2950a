"""The second delay of a captioner that returns the media, and what it means for the first."""

from collections.abc import Iterable, Iterator

from captionbench.harness.plain_text import counted
from captionbench.harness.scoring.row_paths import written
from captionbench.harness.scoring.summary import Row
from captionbench.sinks.wording.reading import Reading


def stream_readings(row: Row, not_judged: str = "") -> Iterator[Reading]:
    if row["timeline"] != "returned":
        return
    delay = row["stream_delay_ms"]
    if not delay["count"]:
        yield Reading("Stream delay", "n/a", "none of our sound was found in what came back")
        return
    median, largest = (written(value, "ms") for value in (delay["p50"], delay["max"]))
    detail = f"{largest} at most, which a player must wait never to stall"
    if late := row["late_cues"]:
        detail += f"; {counted(late, 'cue')} came after the media"
    meaning = not_judged or "median, until the media came back; it adds to the delay"
    yield Reading("Stream delay", median, meaning, "" if not_judged else detail)


def stream_delay_caveat(rows: Iterable[Row]) -> str:
    """To follow a headline, since holding the media back would win any contest of delay."""
    held = [
        f"{written(row['stream_delay_ms']['p50'], 'ms')} late from {row['endpoint']}"
        for row in rows
        if row["timeline"] == "returned" and row["stream_delay_ms"]["count"]
    ]
    if not held:
        return ""
    return f"Captions are timed against the returned media, which itself came {', '.join(held)}."


def timeline_notes(rows: Iterable[Row]) -> Iterator[str]:
    timelines = {row["endpoint"]: row["timeline"] for row in rows if row["route"] != "batch"}
    returned = ", ".join(name for name, timeline in timelines.items() if timeline == "returned")
    by_arrival = ", ".join(name for name, timeline in timelines.items() if timeline == "arrival")
    if returned and by_arrival:
        yield (
            f"Take care: the delays of {returned} are on the returned stream's timeline, and leave "
            f"out the stream delay. Those of {by_arrival} are by arrival. So they do not compare, "
            "and the ranks go by word errors alone."
        )
    elif returned:
        yield (
            f"{returned}: on time and delay are on the returned stream's timeline, as its viewer "
            "has them. Holding the video lowers them, and raises the stream delay."
        )

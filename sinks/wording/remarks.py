"""What a reader must know beside the figures."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from captionbench.harness.plain_text import counted, one_line, some_of
from captionbench.harness.run.info import CLEAN
from captionbench.harness.scoring.caveats import account_refusals, caveats
from captionbench.harness.scoring.requirements import subject_of
from captionbench.harness.scoring.row_paths import has_transcript, overall_rows
from captionbench.harness.scoring.summary import Row, Summary
from captionbench.harness.word_time_trust import WORD_TIME_TRUST
from captionbench.sinks.wording.blind_spots import blind_spots, unaligned_passages
from captionbench.sinks.wording.found import NO_TRANSCRIPT, sound_troubles
from captionbench.sinks.wording.stream_delay import timeline_notes

DISCLAIMER = (
    "These figures describe this audio, this machine and this network. They are no statement of "
    "regulatory compliance, and no result on any public leaderboard."
)
STRESS_CAVEAT = (
    "Synthetic stress supports no claim about any group of speakers, such as people with an "
    "accent or a speech impairment."
)
NOT_JUDGED = "not judged, since the run is invalid"
_CAUSES_PER_ROW = 3
_NAMED_CLIPS = 3
_ROUTES = {
    "segmented": "takes whole clips, so captionbench cut the audio at pauses, and its delay "
    "includes that wait",
    "bridged": "was reached through a bridge, whose own buffering is in its delay, as is the "
    "time to connect for each stream's first words",
    "batch": "was given whole clips, unpaced, so it has no delay figures",
    "logged": "was timed by your own client, so its delays are as good as that client's pacing "
    "and clock; captions that it forced out by closing the stream count as live",
}


def validity(summary: Summary) -> str:
    lateness = summary["harness"]["send_lateness_ms"]
    if not summary["valid"]:
        return "Invalid run: the harness fell short, so do not hold its delays against an endpoint."
    if any(row["route"] == "logged" for row in summary["results"]):
        return "Your own client sent the audio, so captionbench cannot judge its pacing."
    if not lateness["count"]:
        return "No audio was sent in real time, so there is no pacing to judge."
    return f"Valid run: 99% of audio frames left within {lateness['p99']:g} ms of their time."


def validity_meaning(summary: Summary) -> str:
    """What "valid run" means, for a reader who has not met the harness."""
    if not summary["valid"]:
        return (
            "The run is invalid because captionbench itself fell short, so its delays say nothing "
            "of the endpoint. Word errors still stand."
        )
    if summary["harness"]["send_lateness_ms"]["count"]:
        return (
            "The run is valid: captionbench sent the audio on time, so the delays are not its own."
        )
    if any(row["route"] == "logged" for row in summary["results"]):
        return validity(summary)
    return "The run is valid, which means that captionbench itself did not fall short."


def warnings(summary: Summary) -> list[str]:
    """What went wrong."""
    rows = overall_rows(summary)
    found = [f"Invalid: {reason}" for reason in summary["invalid_reasons"]]
    found += [f"Incomplete: {reason}" for reason in summary["incomplete_reasons"]]
    if late := sum(not window["valid"] for window in summary["harness"]["windows"]):
        found.append(f"The harness was late in {counted(late, 'window')} of the run.")
    if freezes := summary["harness"].get("freezes"):
        stood = f"{summary['harness'].get('frozen_s', 0):,.1f} s ({counted(freezes, 'freeze')})"
        left_out = " That time is in no figure of an endpoint." * summary["valid"]
        found.append(f"The harness itself stood still for {stood}.{left_out}")
    if not any(row["clips"]["count"] for row in rows):
        found.append("Nothing was measured.")
    for row in rows:
        troubles = [*_troubles(row, summary["valid"]), *blind_spots(row), *sound_troubles(row)]
        found += (f"{subject_of(row)}: {trouble}" for trouble in troubles)
    return list(map(one_line, found))


def _troubles(row: Row, valid: bool) -> Iterator[str]:
    streams, clips, failures = row["streams"], row["clips"], row["failures"]
    causes = "; ".join(map(_with_count, failures["causes"][:_CAUSES_PER_ROW]))
    planted = f" ({failures['planted']:,} planted)" * bool(failures["planted"])
    if streams["failed"]:
        yield f"{streams['failed']:,} of {streams['count']:,} streams failed{planted}: {causes}"
    elif clips["failed"] and not streams["count"]:
        yield f"{clips['failed']:,} of {clips['count']:,} clips failed: {causes}"
    elif failures["count"]:
        yield f"{counted(failures['count'], 'failure')}{planted}: {causes}"
    if refusals := account_refusals(row):
        yield (
            f"a limit of the account caused {counted(refusals, 'failure')}, and the words lost "
            "count as errors though the recogniser never heard them; check the quota, lower the "
            "load, or set --option connections_per_minute=N"
        )
    if (refused := row.get("key_refused")) and refused["count"]:
        yield (
            f"the key was refused for {refused['total_s']:,.1f} s; nothing was played meanwhile, "
            "and that time is in no outage and no error rate"
        )
    for kind, spells in (("outage", row["outages"]), ("stall", row["stalls"])):
        if spells["total_s"] >= 0.05:
            total = f"{counted(spells['count'], kind)}, {spells['total_s']:,.1f} s in all"
            yield "; ".join([total, *(caveats(f"{kind}s.total_s", row) if valid else [NOT_JUDGED])])
    retries = row["retries"]
    if retries["rate_limits"] and not (retries["count"] or retries["lost_s"]):
        waits = counted(retries["rate_limits"], "wait")
        yield f"{waits} for a limit on new connections, outside the clock and in no delay"
    elif retries["count"] or retries["rate_limits"]:
        waits = "retries: {count:,}, waits for the rate limit: {rate_limits:,}".format_map(retries)
        yield f"{retries['lost_s']:,.1f} s lost ({waits})"
    if row["unscored_words"]:
        words = counted(row["unscored_words"], "word")
        yield f"{words} past the limit for a clip: counted as insertions, and in no other score"
    for name, found in row["custom"].items():
        if "error" in found:
            yield f"the scorer {name} failed on {found['error']}"
    yield from (_with_count(note) for note in row["notes"] if note["kind"] == "warning")


def _with_count(entry: Mapping[str, Any]) -> str:
    return f"{entry['message']}" + f" ({entry['count']:,} times)" * bool(entry["count"] > 1)


def notes(summary: Summary) -> list[str]:
    """How to read the figures."""
    rows = overall_rows(summary)
    found = [*_word_times(rows), *summary["notes"], *route_notes(rows), *timeline_notes(rows)]
    if not all(map(has_transcript, rows)):
        found.insert(0, NO_TRANSCRIPT)
    for row in rows:
        if row["condition"] == CLEAN and not summary.get("missing_predictions"):
            found += (f"{row['endpoint']}: {each}" for each in unaligned_passages(row))
        found += (f"Sounds: {each}." for each in caveats("sounds.false_alarms", row))
        if row["flushed_words"] and row["condition"] == CLEAN and has_transcript(row):
            found.append(
                f"{row['endpoint']} showed {counted(row['flushed_words'], 'word')} only when asked "
                "to close; that counts for accuracy, and never as on time."
            )
        if len(subsets := row["covers"]["subsets"]) > 1:
            found.append(f"The overall figures pool these subsets: {', '.join(subsets)}.")
        if len(datasets := row["covers"]["datasets"]) > 1:
            found.append(f"The overall figures pool these datasets: {', '.join(datasets)}.")
    if any(row["speech"] == "synthetic" for row in rows):
        found.append("Synthetic speech is no measure of accuracy on people; use --data for that.")
    if any(row["condition"] != CLEAN for row in rows):
        found.append(STRESS_CAVEAT)
    return list(dict.fromkeys(map(one_line, found)))


def route_notes(rows: Iterable[Row]) -> list[str]:
    routes = {row["endpoint"]: row["route"] for row in rows if row["route"] in _ROUTES}
    return [f"{endpoint} {_ROUTES[route]}." for endpoint, route in routes.items()]


def _word_times(rows: list[Row]) -> Iterator[str]:
    sources: set[str] = set()
    by_note: dict[str, dict[str, None]] = {}
    for times in (row["word_times"] for row in rows):
        sources.update(times["clips_by_source"])
        for entry in times["notes"]:
            by_note.setdefault(entry["note"], {})[entry["clip"]] = None
    yield from (
        f"Word times {trust}." for name, trust in WORD_TIME_TRUST.items() if name in sources
    )
    if untimed := max((row["untimed_words"] for row in rows), default=0):
        yield (
            f"Untimed, so counted for accuracy only: {counted(untimed, 'word')}. "
            "No stall or invented word is seen there."
        )
    for note, clips in list(by_note.items())[:_NAMED_CLIPS]:
        yield f"{some_of(list(clips), _NAMED_CLIPS)}: {note}"
    if len(by_note) > _NAMED_CLIPS:
        most = max(row["word_times"]["clips_with_notes"] for row in rows)
        yield f"In all, {counted(most, 'clip')} are untimed or have doubtful word times."

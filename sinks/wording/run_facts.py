"""What was run, with what."""

import json
from collections.abc import Mapping
from typing import Any

from captionbench.harness.plain_text import counted, shortened
from captionbench.harness.run.info import RunInfo
from captionbench.harness.scoring.summary import Summary
from captionbench.sinks.wording.incidents import run_extent
from captionbench.sinks.wording.remarks import validity
from captionbench.sinks.wording.table import Table


def mode_of(info: RunInfo) -> str:
    """How the audio was played. Figures of different modes do not compare."""
    routes = {endpoint.route for endpoint in info.endpoints}
    if routes <= {"offline", "batch"}:
        return "read from a file" if "offline" in routes else "whole clips, unpaced"
    if routes == {"watched"}:
        return "watched, with no transcript"
    if routes == {"logged"}:
        return "timed by the user's own client"
    joined = "one continuous stream" if info.options.get("continuous") else "a stream per clip"
    return joined + ", looped" * info.soak + ", with no transcript" * info.no_transcript


def tags_in_words(tags: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in tags.items())


def date_in_words(started: str) -> str:
    """Of a time in UTC and ISO 8601, to the minute."""
    return started[:16].replace("T", " ")


def provenance(info: RunInfo, summary: Summary) -> Table:
    load = {key: value for key, value in info.options.items() if key in ("jobs", "streams")}
    facts = {
        "Run": info.id,
        "Started": info.started,
        "Tags": tags_in_words(info.tags),
        "Length": run_extent(summary),
        "Played as": mode_of(info) + f" ({_listed(load)})" * bool(load),
        "Harness": validity(summary),
        **{
            f"Dataset {each.name}": f"{counted(each.clips, 'clip')}, fingerprint {each.fingerprint}"
            for each in info.datasets
        },
        **{
            f"Endpoint {each.label}": _listed(
                {"streamer": each.name, "route": each.route, "frame_ms": each.frame_ms}
                | {"sample_rate": each.sample_rate, **each.settings}
            )
            for each in info.endpoints
        },
        "Scoring": _listed({"scorer": summary["scorer"], **summary["settings"]}),
        "Versions": _listed(info.versions),
        "Machine": _listed(info.machine),
    }
    rows = ({"What": what, "As recorded": fact} for what, fact in facts.items() if fact)
    return Table.of_words("Provenance", rows)


def _listed(values: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key} {shortened(value if isinstance(value, str) else json.dumps(value), 400)}"
        for key, value in values.items()
        if value not in (None, "", [], {})
    )

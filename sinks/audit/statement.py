"""What an export may say. A figure that is not declared as `exported` stays with the customer."""

import re
from collections.abc import Collection, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from captionbench.harness.run.info import CLEAN, RunInfo
from captionbench.harness.scoring.caveats import unwatched
from captionbench.harness.scoring.declared import FIGURES, declaration
from captionbench.harness.scoring.figures import Figure
from captionbench.harness.scoring.row_paths import has_transcript, overall_rows
from captionbench.harness.scoring.rows import pacing, sound
from captionbench.harness.scoring.summary import Row, Summary
from captionbench.sinks.audit import hashes
from captionbench.sinks.audit.signing import Statement
from captionbench.sinks.wording.run_facts import mode_of

EXPORT_FORMAT = 1
NOTICE = (
    "Customer-executed evaluation. Not a certification. The signature shows who issued these "
    "figures and that they are unchanged, and not that the run was carried out as described."
)
WITHHELD = "(withheld)"

_FINGERPRINT = re.compile("[0-9a-f]{16,64}")
_DAY = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")
_NUMERIC_SETTING = re.compile(r"(?<==)-?[0-9.]+$")


def statement(info: RunInfo, summary: Summary, stress_words: Collection[str]) -> Statement:
    """`stress_words` are the built-in names that a condition may be described with."""
    conditions = {
        name: name if name == CLEAN else f"stress {number}: {_described(name, stress_words)}"
        for number, name in enumerate(info.conditions)
    }
    return {
        "format": EXPORT_FORMAT,
        "notice": NOTICE,
        "executed_by": "customer",
        "certification": False,
        "day": _matching(_DAY, info.started[:10]),
        "mode": mode_of(info),
        "valid": summary["valid"],
        "complete": summary["complete"],
        "evaluator": {
            "version": version("captionbench"),
            "scorer": summary["scorer"],
            "normaliser": summary["normaliser"],
            "sha256": hashes.evaluator_sha256(),
        },
        "datasets": [
            {"fingerprint": _matching(_FINGERPRINT, each.fingerprint), "clips": each.clips}
            for each in info.datasets
        ],
        "models": [
            {
                "endpoint": each.label,
                "route": each.route,
                "frame_ms": each.frame_ms,
                "sha256": hashes.model_sha256(each),
            }
            for each in info.endpoints
        ],
        "harness": _allowed(summary["harness"], pacing.FIGURES),
        "results": [
            {
                "endpoint": row["endpoint"],
                "condition": conditions[row["condition"]],
                "speech": row["speech"],
                "timeline": row["timeline"],
                **({} if has_transcript(row) else {"basis": row["basis"]}),
                **_allowed(row, _stated(row), valid=summary["valid"]),
            }
            for row in overall_rows(summary)
        ],
    }


def _stated(row: Row) -> list[Figure]:
    """With no transcript, a count of errors stands at 0 and must not be quoted."""
    if has_transcript(row):
        return [figure for figure in FIGURES if figure not in sound.FIGURES]
    return [figure for figure in FIGURES if not unwatched(figure.path, row)]


def _allowed(
    group: Mapping[str, Any], among: Sequence[Figure], prefix: str = "", valid: bool = True
) -> dict[str, Any]:
    """What an invalid run cannot judge is null, so that nobody can quote it under a signature."""
    kept: dict[str, Any] = {}
    for key, value in group.items():
        if isinstance(value, dict):
            if inner := _allowed(value, among, f"{prefix}{key}.", valid):
                kept[key] = inner
        elif isinstance(value, int | float | None):
            figure = declaration(prefix + key, among)
            if figure and figure.exported:
                kept[key] = value if valid or not figure.rests_on_timing else None
    return kept


def _described(condition: str, stress_words: Collection[str]) -> str:
    """A condition's name may hold that of a recording or a folder."""

    def kept(part: re.Match[str]) -> str:
        return part[0] if _NUMERIC_SETTING.sub("", part[0]) in stress_words else WITHHELD

    return re.sub("[^:,+]+", kept, condition)


def _matching(shape: re.Pattern[str], text: str) -> str | None:
    return text if shape.fullmatch(text) else None

"""Paired differences as tables."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from msgspec import structs

from captionbench.harness.scoring.declared import COMPARED, rests_on_timing, unit_of
from captionbench.harness.scoring.differences.paired import ALL_STRESSORS, LEAST_CLIPS, Difference
from captionbench.harness.scoring.figures import Figures
from captionbench.harness.scoring.row_paths import overall_rows, written
from captionbench.harness.scoring.summary import Summary
from captionbench.sinks.wording.summary_tables import Cells, namer
from captionbench.sinks.wording.table import Table

VERDICTS = {1: "better", 0: "no clear difference", -1: "worse"}
_TITLE = "Change under stress"
_NOTE = (
    "A change is stressed minus clean, on the same clips. Its 95% interval comes from resampling "
    f'them, and needs {LEAST_CLIPS}; with fewer, a figure only "seems" better or worse.'
)
_MEANINGS = {"Words": "the delays are of these, which were right on both sides"}
_SIDES = {"Clean": "right", "Stressed": "left"}
_IN_BRIEF = ("On time", "Delay", "Spoken WER")
_LABELS = ("Keywords", "Intents")
_POOLED = f'"{ALL_STRESSORS.capitalize()}" pools every stressor of the dataset.'


def stress_differences(summary: Summary) -> Table:
    name = namer(overall_rows(summary))
    rows = (
        (
            name(entry)
            | {"Figure": figure.label, "Verdict": _verdict(figure.path, found, summary)},
            difference_cells(figure.path, found, _SIDES, valid=summary["valid"])
            | _words(entry, figure.path),
        )
        for entry in _entries(summary)
        for figure in COMPARED
        if (found := _change(entry, figure.path))
    )
    return _table(summary, _TITLE, rows)


def stress_in_brief(summary: Summary) -> list[Table]:
    """A row for each condition, in tables that are narrow enough for a terminal."""
    return [
        _in_brief(summary, _TITLE, _IN_BRIEF),
        _in_brief(summary, f"{_TITLE}: keywords and intents", _LABELS),
    ]


def _in_brief(summary: Summary, title: str, labels: Sequence[str]) -> Table:
    def cell(path: str, found: Difference | None) -> str:
        if found is None:
            return ""
        difference, interval = difference_cells(path, found, {}, valid=summary["valid"]).values()
        verdict = _verdict(path, found, summary)
        if verdict in ("better", "worse"):
            difference += f" {verdict}"
        if interval == "n/a":
            return f"{difference} ({verdict})" if verdict.startswith("seems") else difference
        return f"{difference} ({interval})"

    name = namer(overall_rows(summary))
    paths = {figure.label: figure.path for figure in COMPARED if figure.label in labels}
    rows = (
        (
            name(entry),
            {figure: cell(path, _change(entry, path)) for figure, path in paths.items()}
            | _words(entry, paths.get("Delay", "")),
        )
        for entry in _entries(summary)
        if entry["figures"].keys() & paths.values()
    )
    return _table(summary, title, rows)


def _change(entry: Figures, path: str) -> Difference | None:
    """The summary keeps clean minus stressed. A change is read the other way, as in `compare`."""
    if (found := entry["figures"].get(path)) is None:
        return None
    keys = ("clean", "stressed", "difference", "low", "high")
    return Difference(*(found[key] for key in keys)).reversed()


def _verdict(path: str, found: Difference, summary: Summary) -> str:
    if not summary["valid"] and rests_on_timing(path):
        return "not judged"
    if found.low is not None:
        return VERDICTS[found.lead(path)]
    # With too few clips for an interval, the reader is still told which way it went.
    lead = structs.replace(found, low=found.difference, high=found.difference).lead(path)
    return f"seems {VERDICTS[lead]}" if lead else VERDICTS[0]


def _entries(summary: Summary) -> list[Figures]:
    """The pooled ones first, where a long table is not cut."""
    return [*summary["pooled_differences"], *summary["differences"]]


def _table(summary: Summary, title: str, rows: Iterable[tuple[Cells, Cells]]) -> Table:
    note = f"{_NOTE} {_POOLED}" if summary["pooled_differences"] else _NOTE
    return replace(Table.of(title, rows, note), meanings=_MEANINGS)


def _words(entry: Figures, path: str) -> Cells:
    """Under heavy stress they may be a handful, whose delay says little."""
    is_delay = path.startswith("latency_ms.") and path in entry["figures"]
    return {"Words": f"{entry['paired_words']:,}" * is_delay}


def difference_cells(path: str, found: Difference, sides: Cells, *, valid: bool) -> Cells:
    """`sides` gives the field of `found` for each side's column."""
    unit = unit_of(path)
    low, high = (written(end, unit, signed=True) for end in (found.low, found.high))
    if low.partition(" ")[2] == high.partition(" ")[2]:
        low = low.partition(" ")[0]
    cells = {column: written(getattr(found, side), unit) for column, side in sides.items()}
    if not valid and rests_on_timing(path):
        return cells | {"Change": "not judged", "95% interval": "n/a"}
    return cells | {
        "Change": written(found.difference, unit, signed=True),
        "95% interval": "n/a" if found.low is None else f"{low} to {high.removesuffix(' pt')}",
    }

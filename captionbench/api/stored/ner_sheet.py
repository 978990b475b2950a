"""Choosing the stretch that a person is to grade, and writing its worksheet."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from captionbench.api.stored.ner_grades import named_weights
from captionbench.api.stored.open import AS_STORED, PathLike, Rescoring, open_source
from captionbench.api.stored.report import writing_into
from captionbench.harness.errors import InputError, unknown_choice
from captionbench.harness.options import read_seconds
from captionbench.harness.plain_text import clock, counted
from captionbench.harness.progress import Progress, silent
from captionbench.harness.scoring.verdicts import ClipVerdict
from captionbench.sinks.ner.worksheet import Worksheet


@dataclass(frozen=True)
class SheetOptions:
    """`since` and `until` count through the chosen clips, laid end to end."""

    out: Path = Path("ner-worksheet.csv")
    since: str = "0"
    until: str | None = None
    clips: Sequence[str] = ()
    endpoint: str | None = None
    condition: str | None = None
    playing: int = 1
    weights: str = "romero-fresco"


def write_worksheet(
    *paths: PathLike,
    options: SheetOptions,
    rescoring: Rescoring = AS_STORED,
    progress: Progress = silent,
) -> list[str]:
    """Gives what there is to say of the sheet, which is never a score."""
    out, weights = options.out, named_weights(options.weights)
    if out.suffix.lower() != ".csv":
        raise InputError(f"{out}: a worksheet is a CSV file; end its name with .csv")
    if out.exists():
        raise InputError(f"{out}: exists, and may hold grades; give another name with --out")
    from_s = _seconds(options.since, "--from")
    to_s = _seconds(options.until, "--to") if options.until else math.inf
    if to_s <= from_s:
        raise InputError("--to must be later than --from")

    source = open_source(*paths, rescoring=rescoring, progress=progress)
    if source.info.no_transcript:
        raise InputError(f"{paths[0]}: was measured with no transcript, which a worksheet needs")
    endpoint = _one("endpoint", options.endpoint, [each.label for each in source.info.endpoints])
    condition = _one("condition", options.condition, source.info.conditions)
    lengths = {
        clip: reference.duration_s or (reference.words[-1].end if reference.words else None)
        for (under, clip), reference in source.references.items()
        if under == condition and reference.has_text
    }
    if options.clips:
        lengths = {clip: lengths[_one("clip", clip, list(lengths))] for clip in options.clips}
    if (from_s or options.until) and None in lengths.values():
        raise InputError("--from and --to need the length of each clip; choose clips with --clip")
    starts = list(accumulate((length or 0 for length in lengths.values()), initial=0.0))
    places = {
        clip: at
        for at, clip in enumerate(lengths)
        if starts[at] < to_s and (starts[at + 1] > from_s or not from_s)
    }
    sheet = Worksheet(source.info.scoring.literal)
    playings: Counter[str] = Counter()

    def on_clip(verdict: ClipVerdict) -> None:
        clip = verdict.captioned.reference.id
        if (verdict.endpoint, verdict.condition) == (endpoint, condition) and clip in places:
            playings[clip] += 1
            if playings[clip] == options.playing:
                start = starts[places[clip]]
                sheet.add(verdict, places[clip], from_s - start, to_s - start)

    summary = source.fold(on_clip)
    most = max(playings.values(), default=0)
    if not sheet.words and not sheet.differences:
        raise InputError(
            f"nothing to grade: {_why_empty(most, options.playing, sheet, starts[-1])}"
            + f". {sheet.why_untimed}" * bool(sheet.why_untimed)
        )
    span = f", from {clock(from_s)} to {clock(min(to_s, starts[-1]))}" * all(lengths.values())
    unplayed = sum(playings[clip] < options.playing for clip in places)
    about = [
        f"{endpoint}, {condition}: {counted(sheet.clips, 'clip')}{span}"
        + f", playing {options.playing} of {most}" * (most > 1),
        *sheet.remarks(summary["valid"]),
        *[f"Left out, as not played: {counted(unplayed, 'clip')}"] * bool(unplayed),
        *(f"The run is invalid: {reason}" for reason in summary["invalid_reasons"]),
        *(f"The run is incomplete: {reason}" for reason in summary["incomplete_reasons"]),
        *summary["notes"],
    ]
    with writing_into(out.parent):
        sheet.write(out, about, weights)
    found = f"{counted(sheet.differences, 'difference')} to grade"
    return [*about, f"Wrote {out}: {found}, in {counted(sheet.words, 'word')} of captions"]


def _one(what: str, given: str | None, choices: Sequence[str]) -> str:
    if given is None and len(choices) > 1:
        raise InputError(f"a worksheet is of one {what}; give --{what}: {', '.join(choices)}")
    if given is not None and given not in choices:
        raise unknown_choice(what, given, choices)
    return given or choices[0]


def _seconds(given: str, flag: str) -> float:
    """As `read_seconds`, or as a player shows it: 12:30."""
    if on_a_clock := re.fullmatch(r"(?:(\d+):)?(\d+):([0-5]\d(?:\.\d+)?)", given.strip()):
        given = "{}h{}m{}s".format(*on_a_clock.groups("0"))
    return read_seconds(given, flag)


def _why_empty(playings: int, wanted: int, sheet: Worksheet, length_s: float) -> str:
    if 0 < playings < wanted:
        return f"no clip was played more than {counted(playings, 'time')}"
    if playings and not sheet.clips:
        return "the stretch cuts a clip that has no times; leave out --from and --to"
    return f"no word was said or shown in the stretch; the clips end at {clock(length_s)}"

"""A row that had no transcript, in words."""

from collections.abc import Iterator, Sequence

from captionbench.harness.plain_text import clock, counted
from captionbench.harness.scoring.caveats import FEW_FOUND
from captionbench.harness.scoring.figures import Figures
from captionbench.harness.scoring.row_paths import has_transcript, overall_rows, written
from captionbench.harness.scoring.summary import Row, Summary
from captionbench.sinks.wording.reading import Reading
from captionbench.sinks.wording.table import Table

NO_TRANSCRIPT = (
    "There was no transcript, so nothing here says whether the captions were right or on time. "
    "Delay is of the shown words that were found in the sound; flicker and the screen's figures "
    "are of all shown words."
)
MISFITS = {
    "frozen": "frozen",
    "repeated": "repeated",
    "other_language": "in another language",
    "other_programme": "of another programme",
}


def sound_extent(row: Row) -> str:
    words = counted(row["stability"]["shown_words"], "shown word")
    return f"{clock(_examined_s(row))} of sound, {words}"


def found_reading(row: Row) -> Reading:
    found = row["found"]
    if found["share"] is None:
        return Reading("Found", "n/a", "no caption was held against the sound")
    meaning = "of the shown words were found in the sound, and timed"
    return Reading("Found", written(found["share"], "share"), meaning)


def sound_readings(row: Row) -> Iterator[Reading]:
    if not _examined_s(row):
        return
    gaps, misfit, second = row["uncaptioned_speech"], row["misfit"], row["disagreement"]
    if gaps["share"] is None:
        yield Reading("Uncaptioned", "n/a", "nobody was heard to speak")
    else:
        detail = _spells(gaps["count"], "gap", gaps["longest_s"])
        speech = f"of {clock(gaps['speech_s'] or 0)} of speech had no captions"
        yield Reading("Uncaptioned", written(gaps["share"], "share"), speech, detail)
    meaning = "of the time, the captions did not fit the sound"
    yield Reading("Misfit", written(misfit["share"], "share"), meaning, _kinds(row))
    if second["rate"] is not None:
        yield Reading(
            "Disagreement",
            written(second["rate"], "share"),
            f"of words, with {' and '.join(second['recognisers'])}; either may be the wrong one",
            f"on a sample of {clock(second['sampled_s'])}, {counted(second['words'], 'word')}",
        )


def sound_troubles(row: Row) -> Iterator[str]:
    if has_transcript(row) or "misfit" not in row:
        return
    gaps, share = row["uncaptioned_speech"], row["found"]["share"]
    if gaps["count"]:
        spells = _spells(gaps["count"], "gap", gaps["longest_s"])
        yield f"{gaps['total_s']:,.1f} s of speech had no captions: {spells}, pauses included"
    if row["misfit"]["count"]:
        yield f"the captions did not fit the sound: {_kinds(row)}"
    if row["timed_words"] and share is not None and share < FEW_FOUND:
        yield (
            f"only {written(share, 'share')} of the shown words were found in the sound, so the "
            "delay may not be that of the rest; check the language and the sound track"
        )
    elif share == 0 and not row["misfit"]["count"]:
        yield (
            "no shown word was found in the sound, so gaps and misfits may have been missed; "
            "check the language and the sound track"
        )


def spell_tables(summary: Summary) -> list[Table]:
    rows = [row for row in overall_rows(summary) if not has_transcript(row)]
    gaps = [
        (row, row["uncaptioned_speech"]["count"], row["uncaptioned_speech"]["gaps"]) for row in rows
    ]
    misfits = [(row, row["misfit"]["count"], row["misfit"]["stretches"]) for row in rows]
    return [_listed("Speech with no captions", gaps), _listed("Captions that do not fit", misfits)]


def _listed(title: str, lists: Sequence[tuple[Row, int | None, list[Figures]]]) -> Table:
    def cells(row: Row, spell: Figures) -> tuple[dict[str, str], dict[str, str]]:
        words = {
            "Endpoint": row["endpoint"] * (len(endpoints) > 1),
            "Condition": row["condition"] * (len(conditions) > 1),
            "Clip": spell["clip"] or "",
            "From": clock(spell["start_s"]),
            "To": clock(spell["end_s"]),
            "What": MISFITS.get(spell.get("kind", ""), ""),
            "Shown": spell.get("text", ""),
        }
        return words, {"Length": f"{spell['end_s'] - spell['start_s']:,.1f} s"}

    endpoints = {row["endpoint"] for row, *_ in lists}
    conditions = {row["condition"] for row, *_ in lists}
    body = [cells(row, spell) for row, _, spells in lists for spell in spells]
    total = sum(count or 0 for _, count, _ in lists)
    return Table.of(title, body, f"These are the longest of {total:,}." * (total > len(body)))


def _examined_s(row: Row) -> float:
    return (row["misfit"]["examined_s"] or 0.0) if "misfit" in row else 0.0


def _spells(count: int | None, noun: str, longest_s: float | None) -> str:
    if not count:
        return ""
    return f"{counted(count, noun)}{', the longest' * (count > 1)} of {longest_s:,.1f} s"


def _kinds(row: Row) -> str:
    by_kind = row["misfit"]["by_kind"].items()
    return ", ".join(f"{MISFITS[kind]} for {s:,.0f} s" for kind, s in by_kind if s)

"""What changed between a candidate and its baseline, as tables."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from captionbench.harness.plain_text import clock, shortened
from captionbench.harness.scoring.differences.changed import (
    ChangedClip,
    Counts,
    HowMany,
    WhatChanged,
)
from captionbench.harness.scoring.differences.passage import Marked, SideBySide
from captionbench.harness.scoring.rows.timing import HEADLINE_S
from captionbench.sinks.comparison.model import Contrast
from captionbench.sinks.wording.difference_tables import difference_cells
from captionbench.sinks.wording.table import Table

_KINDS = {
    "accuracy.substitution_rate": "Wrong words",
    "accuracy.deletion_rate": "Dropped words",
    "accuracy.insertion_rate": "Extra words",
}
_CLIPS_AS_TEXT = 5
_BRACKETS = {"right": "{}", "late": "{}", "wrong": "[{}]", "dropped": "[-{}]", "extra": "[+{}]"}
_BY_CHANCE = "Some always change by chance; the verdicts above say whether the whole did."


def change_tables(contrast: Contrast) -> list[Table]:
    """All of them, for where there is only text."""
    if (changes := contrast.changes) is None:
        return []
    lists = (changed_clips, changed_values, changed_words)
    return [error_kinds(contrast), *(table(changes) for table in lists)]


def error_kinds(contrast: Contrast) -> Table:
    rows = (
        (
            {"Error": name, "Verdict": contrast.verdict(path)},
            difference_cells(path, found, {"Baseline": "right", "This": "left"}, valid=True),
        )
        for path, name in _KINDS.items()
        if (found := contrast.paired.figures.get(path))
    )
    return Table.of("WER by kind of error", rows, "Each is a share of the words said.")


def changed_clips(changes: WhatChanged) -> Table:
    """The page has cards for these, with better marks than brackets."""
    rows = (
        {
            "Clip": each.clip + place_of(each.passage),
            "Change": clip_change(each),
            "Baseline": _bracketed(each.passage.baseline),
            "This": _bracketed(each.passage.candidate),
        }
        for each in changes.clips
    )
    note = f"[wrong], [-dropped] and [+extra] words. {how_many(changes.clip_count)}"
    table = replace(Table.of_words("Clips that changed most", rows), note=note)
    return table.first(_CLIPS_AS_TEXT, "the JSON and the HTML page")


def changed_words(changes: WhatChanged) -> Table:
    rows = (
        (
            {
                "Word": each.word,
                "Commonest mistake": "extra" if each.is_extra else _mistake(each.shown_as),
                "Most in": each.clip,
            },
            {
                "Baseline": _count(each.errors.baseline),
                "This": _count(each.errors.candidate),
                "Change": f"{each.errors.rise:+,.1f}".removesuffix(".0"),
            },
        )
        for each in changes.words
    )
    note = f"The counts are of errors in that word. {how_many(changes.word_count)} {_BY_CHANCE}"
    return Table.of("Words that changed most", rows, note)


def changed_values(changes: WhatChanged) -> Table:
    def outcome(shown: str | None, share: float) -> str:
        if shown is None:
            return "right"
        return _mistake(shown) + f" in {share:.0%} of playings" * (share < 1)

    rows = (
        {
            "Value": each.value,
            "Verdict": verdict_of(each.failures.rise),
            "Clip": each.clip,
            "Baseline": outcome(each.baseline, each.failures.baseline),
            "This": outcome(each.candidate, each.failures.candidate),
        }
        for each in changes.critical
    )
    table, count = Table.of_words("Critical values that changed", rows), changes.critical_count
    return replace(
        table, note=f"In all, {count.worse:,} went wrong and {count.better:,} came right."
    )


def verdict_of(rise: float) -> str:
    return "worse" if rise > 0 else "better"


def clip_change(clip: ChangedClip) -> str:
    counts = {"errors": clip.errors, f"words later than {HEADLINE_S} s": clip.late}
    return "; ".join(
        f"{name}: {_from_to(each)}" for name, each in counts.items() if each and each.rise
    )


def place_of(passage: SideBySide) -> str:
    if passage.is_whole:
        return ""
    return ", in part" if passage.start_s is None else f" at {clock(passage.start_s)}"


def how_many(count: HowMany) -> str:
    return f"In all, {count.worse:,} had more faults and {count.better:,} had fewer."


def in_runs(words: Iterable[Marked]) -> list[Marked]:
    """Neighbours with one mark, as one."""
    return [
        Marked(" ".join(word.text for word in run), mark)
        for mark, run in groupby(words, key=lambda word: word.mark)
    ]


def _bracketed(words: Sequence[Marked]) -> str:
    return " ".join(_BRACKETS[mark].format(text) for text, mark in in_runs(words))


def _mistake(shown: str) -> str:
    return f'shown as "{shortened(shown, 60)}"' if shown else "dropped"


def _from_to(counts: Counts) -> str:
    return f"{_count(counts.baseline)} to {_count(counts.candidate)}"


def _count(count: float) -> str:
    return f"{count:,.1f}".removesuffix(".0")

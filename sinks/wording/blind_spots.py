"""Signs in a row that its figures do not say what they seem to."""

from collections.abc import Iterator

from captionbench.harness.plain_text import counted, shortened
from captionbench.harness.scoring.caveats import extra_words
from captionbench.harness.scoring.summary import Row

_PASSAGE_WORDS = 15
_QUOTED_CHARACTERS = 40
_CHANGED_CHARACTERS = 3


def blind_spots(row: Row) -> Iterator[str]:
    if row["timed_words"] and (extra := extra_words(row)):
        yield (
            f"{counted(extra, 'extra word')} do not lower the on-time share; check whether each "
            "message repeats earlier text, or the transcript was shortened"
        )
    if row["route"] == "offline" and (row["latency_ms"]["settled"]["p50"] or 0) < 0:
        yield (
            "most words are shown before they have been said, so these captions were prepared or "
            "edited, and their delay is not what a live viewer saw"
        )
    if unplaced := row["unplaced_words"]:
        yield (
            f"{counted(unplaced, 'word')} have no delay, and are not in the on-time share, since "
            "our sound was not found in the stream that their captions came with"
        )
    if late := row["late_cues"]:
        yield (
            f"{counted(late, 'cue')} came after their media could have been played, so a viewer "
            "saw them later than the delay says, or not at all"
        )
    if example := _change_of_script(row):
        yield (
            f"simplified and traditional characters count as different ({example}), so accuracy "
            "and the on-time share read too badly; have the endpoint write as the references do"
        )


def _change_of_script(row: Row) -> str | None:
    """An example, if such changes are a good part of the commonest wrong characters."""
    pairs = [
        (entry["reference"], entry["shown"])
        for entry in row["accuracy"]["common_errors"]
        if entry["reference"] and entry["shown"]
    ]
    changed = [pair for pair in pairs if {*map(_script, pair)} == {"gb2312", "big5"}]
    if len(changed) < max(_CHANGED_CHARACTERS, len(pairs) / 3):
        return None
    return "{} shown as {}".format(*changed[0])


def _script(text: str) -> str | None:
    """By the one of the two national character sets that has it."""
    having = [name for name in ("gb2312", "big5") if text.encode(name, "ignore")]
    return having[0] if len(having) == 1 else None


def unaligned_passages(row: Row) -> Iterator[str]:
    """Only word times can tell a passage that one side lacks from the endpoint's errors."""
    accuracy = row["accuracy"]
    is_aligned = row["timed_words"] or accuracy["wer"] != accuracy["wer_without_passages"]
    if is_aligned or row["clips"]["failed"]:
        return
    for run, what, lacking in (
        (accuracy["longest_dropped"], "dropped", "recording"),
        (accuracy["longest_extra"], "extra", "transcript"),
    ):
        if (run["words"] or 0) >= _PASSAGE_WORDS:
            yield (
                f"{run['clip']} has {run['words']:,} {what} words in a row "
                f'("{shortened(run["text"], _QUOTED_CHARACTERS)}"); with no word times, they count '
                f"as errors even if the {lacking} lacks them."
            )

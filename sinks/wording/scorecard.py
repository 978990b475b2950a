"""A result row in words: the few figures that say whether an endpoint is good enough."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from captionbench.harness.plain_text import counted
from captionbench.harness.scoring.caveats import caveats, unwatched, words_lost_elsewhere
from captionbench.harness.scoring.declared import FIGURES, rests_on_timing, unit_of
from captionbench.harness.scoring.display.viewer import DELIVERED
from captionbench.harness.scoring.figures import Figure
from captionbench.harness.scoring.row_paths import figures, has_transcript, written
from captionbench.harness.scoring.rows.timing import HEADLINE_S, ON_TIME
from captionbench.harness.scoring.scorers.accuracy import LEADING_WER
from captionbench.harness.scoring.summary import CriticalFigures, Row, Summary
from captionbench.sinks.wording.doubts import passages
from captionbench.sinks.wording.drift import drift_readings
from captionbench.sinks.wording.found import found_reading, sound_extent, sound_readings
from captionbench.sinks.wording.reading import Reading
from captionbench.sinks.wording.remarks import NOT_JUDGED
from captionbench.sinks.wording.stream_delay import stream_readings

_MANY_STILL_UP = 0.2


class Written:
    """A row's figures as people read them, by path."""

    def __init__(self, row: Mapping[str, Any]) -> None:
        self.values = figures(row)

    def __getitem__(self, path: str) -> str:
        return written(self.values.get(path), unit_of(path))


def extent(row: Row) -> str:
    if not has_transcript(row):
        return sound_extent(row)
    words = counted(row["accuracy"]["reference_words"], "word")
    return f"{counted(row['clips']['count'], 'clip')}, {words}"


def readings(row: Row, summary: Summary) -> Iterator[Reading]:
    text = Written(row)
    if row["timed_words"] and not summary["valid"]:
        if has_transcript(row):
            yield Reading("On time", text[ON_TIME], NOT_JUDGED)
        yield Reading("Delay", text["latency_ms.settled.p50"], NOT_JUDGED)
        yield from stream_readings(row, NOT_JUDGED)
    elif not has_transcript(row):
        yield from _of_found_words(row, text)
        yield from stream_readings(row)
    elif row["timed_words"]:
        yield _on_time(row, text)
        yield _delay(row, text)
        yield from stream_readings(row)
        yield _final(row, text)
        yield from drift_readings(row)
    elif row["untimed_words"] or row["unplaced_words"]:
        yield Reading("On time", "n/a", "no word could be timed, so no delay is known")
        yield from stream_readings(row, "" if summary["valid"] else NOT_JUDGED)
    if row["stability"]["erasure"] is not None:
        yield Reading(
            "Flicker", text["stability.erasure"], "words erased for each word that stayed"
        )
    if row["screen"]["words"] and summary["valid"]:
        yield _unread(row, text, summary["settings"]["reading_speed"])
    if not has_transcript(row):
        yield from sound_readings(row)
        return
    yield _accuracy(row, text, summary["normaliser"])
    if row["critical"]["total"]:
        yield _critical(row["critical"])
    if row["reported"]["latency_ms"]["count"]:
        yield _per_clip(row, text)


def further_readings(row: Row, summary: Summary) -> Iterator[Reading]:
    """A line for each other figure with a label that was measured, and for a user's own."""
    text = Written(row)
    measured = {path for path, value in text.values.items() if value is not None}
    measured -= {"accuracy.wer", "screen.unread_share"}  # in `readings`
    if not has_transcript(row):
        measured = {path for path in measured if not unwatched(path, row)}
    if not summary["valid"]:
        measured = {path for path in measured if not rests_on_timing(path)}
    if len(row["accuracy"]["by_dataset"]) < 2:
        measured.discard("accuracy.wer_macro")
    lines: list[tuple[Figure, list[str]]] = []
    for figure in (each for each in FIGURES if each.path in measured and not each.headline):
        follows = lines and _group(lines[-1][0]) == _group(figure)
        if figure.aside and follows:
            lines[-1][1].append(figure.aside.format(text[figure.path]))
        elif figure.label:
            lines.append((figure, []))
    for figure, asides in lines:
        # A delay's line tells of what was missed in its own words.
        doubts = [] if figure.until else caveats(figure.path, row)
        detail = "; ".join(filter(None, [", ".join(asides), *doubts]))
        yield Reading(figure.label, text[figure.path], figure.words or figure.meaning, detail)
    for path in sorted(path for path in measured if path.startswith("custom.")):
        yield Reading(path.removeprefix("custom."), text[path], "from an installed scorer")


def _group(figure: Figure) -> str:
    return figure.path.partition(".")[0]


def _of_found_words(row: Row, text: Written) -> Iterator[Reading]:
    if not row["timed_words"]:
        yield Reading("Delay", "n/a", "no shown word was found in the sound")
        return
    yield _delay(row, text)
    yield found_reading(row)
    if row["latency_ms"]["final"] != row["latency_ms"]["settled"] and row["route"] != "watched":
        yield _final(row, text)
    # With one connection, the soak's trend would say the same again.
    yield from islice(
        drift_readings(row), None if row["streams"]["count"] + row.get("reconnects", 0) > 1 else 1
    )


def _on_time(row: Row, text: Written) -> Reading:
    others = [limit for limit in row["on_time"] if limit != str(HEADLINE_S)]
    detail = ", ".join(f"{text[f'on_time.{limit}']} in {limit} s" for limit in others)
    if row["untimed_words"]:
        detail += f"; {text['word_times.timed_share']} of the words were timed"
    meaning = f"of words were right on screen within {HEADLINE_S} s"
    detail = "; ".join([detail, *words_lost_elsewhere(row)])
    return Reading("On time", text[ON_TIME], meaning, detail)


def _delay(row: Row, text: Written) -> Reading:
    settled = row["latency_ms"]["settled"]
    if not settled["count"]:
        return Reading("Delay", "n/a", "no word was shown right while the stream was live")
    left_out = f"; leaves out {counted(settled['missed'], 'missed word')}"
    return Reading(
        "Delay",
        text["latency_ms.settled.p50"],
        "median, from a word's end until it stays",
        f"mean {text['latency_ms.settled.mean']}, 95% within {text['latency_ms.settled.p95']}"
        + left_out * bool(settled["missed"]),
    )


def _final(row: Row, text: Written) -> Reading:
    delays = row["latency_ms"]
    if not delays["final"]["count"]:
        return Reading("Final", "n/a", "no right word was made final while the stream was live")
    never = delays["final"]["missed"] - delays["settled"]["missed"]
    return Reading(
        "Final",
        text["latency_ms.final.p50"],
        "median, from a word's end until it is final",
        f"95% within {text['latency_ms.final.p95']}"
        + f"; leaves out {never:,} never made final" * bool(never),
    )


def _unread(row: Row, text: Written, reading_speed: float) -> Reading:
    layout = row["screen"]["layout"]
    where = "rows as delivered" if layout == DELIVERED else f"on a screen of {layout}"
    shortest = f"; 5% of all that left were up for {text['screen.shown_ms.p5']} or less"
    if row["screen"]["shown_ms"]["p5"] == 0:
        shortest = "; 5% or more of all that left were gone at once"
    still_up = 1 - (row["screen"]["shown_ms"]["count"] or 0) / row["screen"]["words"]
    flattered = f"; {still_up:.0%} were still up as a stream ended, and count as read"
    return Reading(
        "Unread",
        text["screen.unread_share"],
        "of words left the screen too soon to be read",
        f"{where}, read at {reading_speed:g} a minute"
        + shortest * bool(row["screen"]["unread_words"])
        + flattered * (still_up >= _MANY_STILL_UP),
    )


def _accuracy(row: Row, text: Written, normaliser: str) -> Reading:
    counts = row["accuracy"]
    kinds = "{substitutions:,} wrong, {deletions:,} dropped, {insertions:,} extra".format_map(
        counts
    )
    if counts["wer"] is None:
        return Reading("Word errors", "n/a", "there were no reference words", kinds)
    by_character = (counts["unspaced_share"] or 0) > 0.5
    meaning = "by character, as spoken" if by_character else "of the words as spoken"
    whole = f"{text['accuracy.wer']} WER ({normaliser}): {kinds}"
    if count := passages(row):
        meaning += f", without {counted(count, 'passage')} that the transcript or recording lacks"
        whole = f"in the whole text, {whole}"
    elif not by_character:
        meaning += f"; {text['accuracy.cer']} by character ({normaliser})"
    whole = "; ".join([whole, *words_lost_elsewhere(row)])
    return Reading("Errors" if by_character else "Word errors", text[LEADING_WER], meaning, whole)


def _per_clip(row: Row, text: Written) -> Reading:
    details = [f"95% within {text['reported.latency_ms.p95']}"]
    if row["real_time_factor"] is not None:
        details.append(f"real-time factor {text['real_time_factor']}")
    if row["route"] == "offline":
        details.append("as the predictions report it")
    meaning = "median time to transcribe a whole clip"
    return Reading("Per clip", text["reported.latency_ms.p50"], meaning, "; ".join(details))


def _critical(critical: CriticalFigures) -> Reading:
    total, by_rule = critical["total"], critical["found_by_rule"]
    wrong = total - critical["canonical"]
    clips, all_right = critical["clips"], critical["clips_all_right"] or 0
    return Reading(
        "Critical",
        written(critical["canonical_recall"], "share"),
        f"right; {wrong:,} wrong of {counted(total, 'value')} such as doses and names",
        f"{critical['canonical']:,} right, {critical['strict']:,} exactly as written"
        + f"; {by_rule:,} found by rule" * bool(by_rule)
        + f"; all right in {all_right:.1%} of {clips:,} clips" * (clips > 1),
    )

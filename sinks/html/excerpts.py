"""One playing of a clip, cut into excerpts that the page can replay. Times are into the clip."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from captionbench.harness.plain_text import clock, one_line, shortened
from captionbench.harness.reference import Reference
from captionbench.harness.scoring.display.settings import screen_size
from captionbench.harness.scoring.display.viewer import DELIVERED
from captionbench.harness.scoring.verdicts import ClipVerdict, Showing, Viewing
from captionbench.sinks.html.critical_words import with_critical_verdicts
from captionbench.sinks.html.moments import Moment, is_late, moments
from captionbench.sinks.html.screen_rows import screens
from captionbench.sinks.wording.word_outcomes import WordOutcome, word_outcomes

EXCERPT_S = 30
_UNCUT_S = 60
_MOMENTS_KEPT = 3
_PAUSE_AT_END_S = 0.5


@dataclass(frozen=True)
class ReplayExcerpt:
    """What one endpoint showed. It is kept encoded, which takes a tenth of the memory."""

    number: int  # in its clip
    end_s: float
    weight: float
    moments: list[Moment]
    clip_start: float  # in run time
    playing: msgspec.Raw


def script_json(value: object) -> bytes:
    """With no `<`, so that no caption can end the script element that holds it."""
    return msgspec.json.encode(value).replace(b"<", b"\\u003c")


def number_at(reference: Reference, at_s: float) -> int:
    is_cut = reference.words and reference.words[-1].end > _UNCUT_S
    return max(int(at_s // EXCERPT_S), 0) if is_cut else 0


def excerpts(clip: ClipVerdict, showing: Showing, horizon_s: float) -> Iterator[ReplayExcerpt]:
    reference = clip.captioned.reference
    outcomes = with_critical_verdicts(clip, word_outcomes(clip))
    rows: defaultdict[int, list[WordOutcome]] = defaultdict(list)
    for outcome in outcomes:
        rows[number_at(reference, outcome.start - showing.start)].append(outcome)
    found: defaultdict[int, list[Moment]] = defaultdict(list)
    for moment in moments(clip, outcomes, showing.start):
        found[number_at(reference, moment.at_s)].append(moment)

    viewing = showing.viewing or Viewing(DELIVERED, {})
    times, encoded = [], []
    for at, screen in screens(showing, viewing):
        times.append(at - showing.start)
        encoded.append(script_json(screen))
    size = None if viewing.layout == DELIVERED else screen_size(viewing.layout)
    numbers = sorted(rows.keys() | found.keys()) or [0]
    for number in numbers:
        start_s = number * EXCERPT_S
        ends = [outcome.said.end - showing.start for outcome in rows[number] if outcome.said]
        ends += [o.shown_at - showing.start for o in rows[number] if o.shown_at is not None]
        if number == numbers[-1]:
            spoken_s = reference.duration_s or 0
            ends += [spoken_s, min(times[-1], spoken_s + horizon_s) if times else 0]
        end_s = max([start_s, *ends]) + _PAUSE_AT_END_S

        first = max(bisect_right(times, start_s) - 1, 0)
        within = range(first, bisect_right(times, end_s))
        playing = {
            "endpoint": one_line(clip.endpoint),
            "note": _note(clip, showing),
            "size": size,
            "screens": [(round(times[at], 3), msgspec.Raw(encoded[at])) for at in within],
            "rows": _rows(rows[number], showing.start),
        }
        yield ReplayExcerpt(
            number,
            round(end_s, 3),
            sum(moment.weight for moment in found[number]),
            sorted(found[number], reverse=True)[:_MOMENTS_KEPT],
            showing.start,
            msgspec.Raw(script_json(playing)),
        )


def _note(clip: ClipVerdict, showing: Showing) -> str:
    failure = f"; failed: {one_line(clip.failure)}" if clip.failure else ""
    untimed = "; the clip has no word times" * bool(clip.untimed_words and not clip.words)
    return f"clip began {clock(showing.start)} into the run{failure}{untimed}"


def _rows(outcomes: Sequence[WordOutcome], clip_start: float) -> list[tuple[object, ...]]:
    """As replay.js reads them: text, start, end, when shown, class and what became of it."""

    def in_clip(time: float | None) -> float | None:
        return None if time is None else round(time - clip_start, 3)

    return [
        (
            str(outcome.said.text)
            if outcome.said
            else "(not said)"
            if outcome.kind == "extra"
            else "(untimed)",
            in_clip(outcome.start),
            in_clip(outcome.said.end if outcome.said else None),
            in_clip(outcome.shown_at),
            *_verdict(outcome),
        )
        for outcome in outcomes
    ]


def _verdict(outcome: WordOutcome) -> tuple[str, str]:
    match outcome.kind:
        case "right" if is_late(outcome):
            return "late", f"late: {outcome.settled_s:.2f} s"
        case "right":
            return "", f"{outcome.settled_s:.2f} s"
        case "flushed":
            return "late", "late: only on closing"
        case "reworded":
            return "", f"right value, as {shortened(outcome.shown)}"
        case "found":
            return "", f"{outcome.settled_s:.2f} s"
        case "unfound":
            return "", f"not found in the sound: {shortened(outcome.shown)}"
        case "dropped":
            return "wrong", "dropped"
        case "wrong" | "extra":
            return "wrong", f"{outcome.kind}: {shortened(outcome.shown)}"

"""The moments of a playing that a viewer would have minded most."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from captionbench.harness.plain_text import counted, shortened
from captionbench.harness.scoring.rows.timing import HEADLINE_S
from captionbench.harness.scoring.timing.tokens import join_words
from captionbench.harness.scoring.verdicts import ClipVerdict, Sought
from captionbench.sinks.wording.found import MISFITS
from captionbench.sinks.wording.word_outcomes import WordOutcome

# In words lost, which is what other moments are weighed in.
_CRITICAL_WEIGHT = 25
_FAILURE_WEIGHT = 50
_WORDS_A_SECOND = 2.5


class Moment(NamedTuple):
    weight: float
    at_s: float  # into the clip
    what: str
    said: str = ""
    shown: str = ""
    rests_on_timing: bool = False


def is_late(outcome: WordOutcome) -> bool:
    delay_s = outcome.settled_s if outcome.kind == "right" else None
    return outcome.kind == "flushed" or (delay_s is not None and round(delay_s, 3) > HEADLINE_S)


def moments(clip: ClipVerdict, outcomes: Sequence[WordOutcome], start: float) -> list[Moment]:
    if clip.sought:
        return list(_of_the_sound(clip.sought, outcomes, start))
    critical = list(_critical(clip))
    found = [moment for moment, _ in critical]
    for (late, wrong), members in groupby(outcomes, _trouble):
        run = list(members)
        at_s = run[0].start - start
        if late:
            found.append(_late(run, at_s))
        # One wrong word of a critical value would be listed twice.
        elif wrong and not any(m.at_s - 0.01 <= at_s < end and len(run) < 4 for m, end in critical):
            found.append(_wrong(run, at_s))
    outages = [mark.clip_s for mark in clip.incidents if mark.kind == "outage"]
    # A failure between two clips is named in both, though it may have cost the first nothing.
    if clip.failure and (outages or found or not outcomes):
        lost = [outcome for outcome in outcomes if outcome.said and outcome.said.lost]
        last_s = max((each.said.end - start for each in outcomes if each.said), default=0)
        at_s = outages[0] if outages else lost[0].start - start if lost else last_s
        what, shown = f"Failed: {clip.failure}", "(nothing)" * bool(lost)
        found.append(Moment(_FAILURE_WEIGHT, at_s, what, _said(lost), shown))
    if not outcomes and (errors := clip.scores["accuracy"].counts["errors"]):
        said, shown = map(
            shortened, (clip.captioned.reference.text, clip.captioned.prediction.text)
        )
        found.append(Moment(errors, 0, counted(errors, "word error"), said, shown))
    return found


def _of_the_sound(
    sought: Sought, outcomes: Sequence[WordOutcome], start: float
) -> Iterator[Moment]:
    for gap in sought.gaps:
        length_s = gap.end - gap.start
        what = f"{length_s:.1f} s of speech with no captions"
        yield Moment(length_s * _WORDS_A_SECOND, max(gap.start - start, 0), what)
    for kind, together in groupby(sought.misfits, key=lambda misfit: misfit.kind):
        parts = list(together)
        length_s = sum(part.end - part.start for part in parts)
        what, at_s = f"Captions {MISFITS[kind]} for {length_s:.0f} s", parts[0].start - start
        yield Moment(length_s * _WORDS_A_SECOND, max(at_s, 0), what, shown=shortened(parts[0].text))
    timed = [outcome for outcome in outcomes if outcome.said]
    if timed and (latest := max(timed, key=lambda each: each.settled_s or 0)).settled_s:
        at = timed.index(latest)
        what, said = f"Delay of up to {latest.settled_s:.2f} s", _said(timed[at : at + 8])
        if latest.settled_s > HEADLINE_S:
            weight = latest.settled_s / HEADLINE_S
            yield Moment(weight, latest.start - start, what, said, "(the same)", True)


def _trouble(outcome: WordOutcome) -> tuple[bool, bool]:
    return is_late(outcome), outcome.kind in ("wrong", "dropped", "extra")


def _said(run: Sequence[WordOutcome]) -> str:
    return shortened(join_words(outcome.said.text for outcome in run if outcome.said))


def _late(run: Sequence[WordOutcome], at_s: float) -> Moment:
    delays = [outcome.settled_s for outcome in run if outcome.settled_s is not None]
    by = f"up to {max(delays):.2f} s" if len(delays) == len(run) else "only on closing"
    # A word that is twice as late as allowed weighs as much as a lost one.
    weight = len(run) - len(delays) + sum(min(delay / HEADLINE_S - 1, 1) for delay in delays)
    what = f"{counted(len(run), 'word')} late, {by}"
    return Moment(weight, at_s, what, _said(run), "(the same)", rests_on_timing=True)


def _wrong(run: Sequence[WordOutcome], at_s: float) -> Moment:
    shown = " ".join(outcome.shown for outcome in run if outcome.shown)
    kinds = {outcome.kind for outcome in run}
    words = len(shown.split()) if kinds == {"extra"} else len(run)
    what = f"{counted(words, 'word')} {kinds.pop() if len(kinds) == 1 else 'wrong'}"
    return Moment(words, at_s, what, _said(run), shortened(shown) or "(nothing)")


def _critical(clip: ClipVerdict) -> Iterator[tuple[Moment, float]]:
    """Each with the time at which the value ended."""
    score = clip.scores.get("critical")
    for value in score.detail()["values"] if score and score.detail else ():
        if not value["canonical"]:
            place = next((place for place in value["places"] if not place["canonical"]), value)
            what, shown = f"Critical value wrong ({value['type']})", value["shown"] or "(nothing)"
            moment = Moment(_CRITICAL_WEIGHT, place["start"] or 0, what, value["value"], shown)
            yield moment, place["end"] or 0

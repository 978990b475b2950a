"""Whether the times of logged partials can be what they are taken for."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from captionbench.harness.errors import InputError
from captionbench.harness.plain_text import counted
from captionbench.harness.reference import Reference
from captionbench.scenarios.predictions.partials import FROM_THE_START, LoggedMessage

_CHARACTERS_A_SECOND = 14  # of speech, where a clip's length is not known
_LEAST_ROWS_IN_WHOLE_SECONDS = 8


class _Timing(NamedTuple):
    clip: str
    first_s: float
    last_s: float
    speech_s: float  # where its speech ends, or about where
    length_s: float
    is_hurried: bool  # most of its text was there long before it could have been said


def check_clock(
    path: Path,
    references: Sequence[Reference],
    messages: Mapping[str, Sequence[LoggedMessage]],
    horizon_s: float,
    note: Callable[[str], None],
) -> None:
    """Refuses what would give a wrong delay for most clips, and tells of single clips."""
    by_id = {reference.id: reference for reference in references}
    timings = [
        _timing(by_id[clip], texts)
        for clip, own in messages.items()
        if clip in by_id and (texts := [each for each in own if any(c.text for c in each.captions)])
    ]

    def of_most(is_odd: Callable[[_Timing], bool]) -> _Timing | None:
        odd = list(filter(is_odd, timings))
        return odd[0] if 2 * len(odd) > len(timings) else None

    def example(odd: _Timing) -> str:
        times = f"{odd.first_s:g} to {odd.last_s:g}"
        return f"{odd.clip} lasts about {odd.length_s:,.0f} s, and its times go from {times}"

    def is_apart(each: _Timing) -> bool:
        return each.first_s > each.length_s + horizon_s

    def is_in_ms(each: _Timing) -> bool:
        spread_s = each.last_s - each.first_s
        fits = 0.2 * each.speech_s < each.last_s / 1000 < each.length_s + horizon_s
        return fits and not 0 < spread_s < each.length_s + horizon_s

    if odd := of_most(is_in_ms):
        raise InputError(
            f'{path}: "at" seems to be in milliseconds ({example(odd)}); '
            'give seconds, or name the column "at_ms"'
        )
    if odd := of_most(is_apart) or _running_on(timings):
        raise InputError(
            f'{path}: "at" seems to count from another moment ({example(odd)}); {FROM_THE_START}'
        )
    if odd := of_most(lambda each: each.is_hurried):
        raise InputError(
            f"{path}: words come long before they are said ({example(odd)}); delay needs the audio "
            'to be sent in real time, and "at" to be when each caption arrived'
        )
    if odd_ones := [each for each in timings if is_apart(each) or each.is_hurried]:
        note(
            f"The times of {counted(len(odd_ones), 'clip')} do not fit the speech, so the words "
            f"there count as missed ({example(odd_ones[0])})."
        )
    times = [message.at for own in messages.values() for message in own]
    if len(times) >= _LEAST_ROWS_IN_WHOLE_SECONDS and all(at == int(at) for at in times):
        note('Every "at" is a whole second, so delays may be off by up to a second.')


def _timing(reference: Reference, messages: Sequence[LoggedMessage]) -> _Timing:
    last_texts = {each.segment: each.text for message in messages for each in message.captions}
    is_whole = sum(map(len, last_texts.values())) > 0.8 * len(reference.text)
    guess_s = max(len(reference.text) / _CHARACTERS_A_SECOND, 1)
    speech_s = reference.words[-1].end if reference.words else reference.duration_s or guess_s
    first_s, last_s = messages[0].at, messages[-1].at
    is_hurried = bool(reference.words) and is_whole and last_s < 0.7 * speech_s - 1
    length_s = max(reference.duration_s or 0, speech_s)
    return _Timing(reference.id, first_s, last_s, speech_s, length_s, is_hurried)


def _running_on(timings: Sequence[_Timing]) -> _Timing | None:
    """The last clip, if each one's times begin where the clips before it end."""
    if len(timings) < 2:
        return None
    ends = list(accumulate(each.speech_s for each in timings))
    runs_on = all(
        this.first_s >= max(last.last_s - 1, 0.9 * begun) and this.last_s >= 0.9 * ended
        for (last, this), (begun, ended) in zip(pairwise(timings), pairwise(ends), strict=True)
    )
    # A late endpoint is as late in the first clip as in the last.
    first_late_s, last_late_s = (t.last_s - t.speech_s for t in (timings[0], timings[-1]))
    return timings[-1] if runs_on and last_late_s - first_late_s > 0.9 * ends[-2] else None

"""Simulated endpoints with no trend, as the points that drift is fitted to."""

from functools import partial
from typing import NamedTuple

import numpy as np

from captionbench.harness.scoring.drift.course import Course
from captionbench.harness.scoring.drift.points import (
    MOST_POINTS,
    ConnectionPoints,
    RecentPoints,
)
from captionbench.harness.scoring.drift.recent import RecentDrift
from captionbench.sinks.wording.drift import FALLING_BEHIND, TOO_SHORT, trend_of


def speech(random, length_s):
    """When each word ends, and its utterance. Utterances have 3 to 20 words."""
    sizes = random.integers(3, 21, int(length_s) + 1)
    utterances = np.repeat(np.arange(len(sizes)), sizes)[: int(length_s * 5)]
    pauses = np.diff(utterances, prepend=0) * random.uniform(0.3, 1.2, len(utterances))
    ends = np.cumsum(random.uniform(0.2, 0.5, len(utterances)) + pauses)
    return ends[ends < length_s], utterances[ends < length_s]


def per_word(random, ends, _):
    return ends, random.uniform(0.3, 1.1, len(ends))


def per_utterance(random, ends, utterances):
    delays = random.uniform(0.3, 1.1, utterances[-1] + 1)[utterances]
    return ends, delays + random.uniform(0, 0.02, len(ends))


def finals_only(random, ends, utterances):
    last = np.diff(utterances, append=-1) != 0
    return ends[last], random.uniform(0.3, 1.1, last.sum())


def chunked(random, ends, _, chunk_s=3.0):
    shown = np.ceil(ends / chunk_s) * chunk_s
    last = np.diff(shown, append=-1) != 0
    return ends[last], (shown - ends)[last] + random.uniform(0.3, 0.6, last.sum())


def slow_utterances(random, ends, utterances):
    return ends, random.lognormal(-1, 1, utterances[-1] + 1)[utterances]


def reverting(random, ends, memory_s):
    """A delay that strays by 250 ms, and forgets where it was in about `memory_s`."""
    fading = np.exp(-np.arange(6 * memory_s) / memory_s)
    steps = random.normal(size=int(ends[-1]) + 1 + len(fading))
    levels = np.convolve(steps, fading / np.linalg.norm(fading), "valid")
    return 0.25 * np.interp(ends, np.arange(len(levels)), levels)


def swelling(random, ends, period_s):
    return 0.3 * np.sin(2 * np.pi * (ends / period_s + random.random()))


def stepping(random, ends, every_s):
    spells = np.cumsum(random.random(len(ends)) < np.diff(ends, prepend=0) / every_s)
    return random.uniform(-0.4, 0.4, spells[-1] + 1)[spells]


def walking(random, ends, step_s):
    return np.cumsum(random.normal(0, step_s, len(ends)))


def jittery(random, ends, _):
    return ends, random.uniform(0.7, 0.8, len(ends))


def wandering(wander, scale, base=jittery):
    def delays(random, ends, utterances):
        return ends, base(random, ends, utterances)[1] + wander(random, ends, scale)

    return delays


_WANDERS = {
    "wanders over 10 s": wandering(reverting, 10),
    "wanders over 30 s": wandering(reverting, 30),
    "wanders over 2 min": wandering(reverting, 120),
    "wanders over 1 min, and per utterance": wandering(reverting, 60, per_utterance),
    "swells every 2 min": wandering(swelling, 120),
    "swells every 5 min": wandering(swelling, 300),
    "steps about once a minute": wandering(stepping, 60),
    "random walk": wandering(walking, 0.02),
    "random walk, and per utterance": wandering(walking, 0.02, per_utterance),
}
KINDS = {
    "per word": per_word,
    "per utterance": per_utterance,
    "finals only": finals_only,
    "chunks of 3 s": chunked,
    "a few very slow utterances": slow_utterances,
    **_WANDERS,
}


def stream(kind, random, length_s):
    return KINDS[kind](random, *speech(random, length_s))


def one_stream(kind):
    return lambda random, length_s: [stream(kind, random, length_s)]


def independent(random, length_s):
    return [stream("per utterance", random, length_s) for _ in range(20)]


def same_audio(random, length_s, ramp=0.0):
    """Each utterance has the same delay in every stream. A ramp's later streams are shorter."""
    ends, delays = stream("per utterance", random, length_s)
    starts = np.linspace(0, ramp * length_s, 20)
    return [
        (start + ends[played], delays[played] + random.uniform(0, 0.2, played.sum()))
        for start in starts
        for played in [start + ends < length_s]
    ]


def same_server(random, length_s):
    seconds = np.arange(length_s + 1.0)
    load = reverting(random, seconds, 60)
    return [(t, d + np.interp(t, seconds, load)) for t, d in independent(random, length_s)]


def reconnecting(kind, random, length_s):
    """Connections of uneven length, six to the stream on average, each with a level of its own."""
    ends, delays = stream(kind, random, length_s)
    cuts = np.searchsorted(ends, np.sort(random.uniform(0, length_s, 5)))
    pieces = zip(np.split(ends, cuts), np.split(delays, cuts), strict=True)
    return [(times, each + random.uniform(0, 1)) for times, each in pieces]


def repeated(random, length_s):
    ends, delays = stream("per utterance", random, length_s)
    return [(ends + n * length_s, delays + random.uniform(0, 0.02, len(ends))) for n in range(10)]


ROWS = {
    "20 independent streams": independent,
    "20 streams of the same audio": same_audio,
    "20 streams of the same audio, on a ramp": partial(same_audio, ramp=0.5),
    "20 streams on one wandering server": same_server,
    "one recording, 10 times over": repeated,
    "6 connections, per utterance": partial(reconnecting, "per utterance"),
    "6 connections, wandering": partial(reconnecting, "wanders over 30 s"),
}


def slope_of(connections, ms_per_min=0):
    course = Course()
    for times, delays in connections:
        points = times, delays + times * ms_per_min / 60_000
        if len(times) > MOST_POINTS:
            kept = ConnectionPoints()
            for point in zip(*(each.tolist() for each in points), strict=True):
                kept.add(*point)
            points = kept.points()
        course.add(*points)
    return course.slope()


class Trials(NamedTuple):
    withheld: float  # the share with too few points for a slope; the others are of the rest
    held: float
    margin: float
    untold: float
    found: float


def trials(make, length_s, ms_per_min, count, seed):
    random = np.random.default_rng([seed, length_s])
    tried = (slope_of(make(random, length_s), ms_per_min) for _ in range(count))
    slopes = [slope for slope in tried if slope]
    trends = [trend_of(slope) for slope in slopes]
    return Trials(
        1 - len(slopes) / count,
        np.mean([slope.low <= ms_per_min <= slope.high for slope in slopes]),
        np.median([slope.high - slope.value for slope in slopes]),
        trends.count(TOO_SHORT) / len(slopes),
        trends.count(FALLING_BEHIND) / len(slopes),
    )


def alert_minutes(kind, random, length_s, ms_per_min, from_s):
    """When the recent drift rose over the alert's 20 ms/min, and when it had stayed 10 minutes."""
    ends, delays = stream(kind, random, length_s)
    delays = delays + np.maximum(ends - from_s, 0) * ms_per_min / 60_000
    drift, connection = RecentDrift(), RecentPoints()
    rose, fired, over, read_at = [], [], False, 0
    for end, delay in zip(ends.tolist(), delays.tolist(), strict=True):
        drift.add(connection, end, delay)
        if end > read_at + 15:
            read_at, was_over, over = end, over, (drift.at(end).ms_per_min or 0) > 20
            if over and not was_over:
                rose.append(end / 60)
            if over and end / 60 >= rose[-1] + 10 and not (fired and fired[-1] > rose[-1]):
                fired.append(end / 60)
    return rose, fired

"""Differences between two playings of the same clips, with a bootstrap interval over clips."""

from bisect import insort
from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np
from msgspec import Struct

from captionbench.harness.run.info import CLEAN, ScoringSettings
from captionbench.harness.scoring.caveats import unwatched
from captionbench.harness.scoring.declared import declaration
from captionbench.harness.scoring.differences.sample import ClipCounts, Floats, Sample, Values
from captionbench.harness.scoring.figures import Figures
from captionbench.harness.scoring.row_paths import figures, identity
from captionbench.harness.scoring.summary import Row
from captionbench.harness.scoring.verdicts import ClipVerdict

LEAST_CLIPS = 10
PLAYINGS_PER_CLIP = 16  # of a clip that was played more often, a random choice is kept
RESAMPLES = 1_000
_LEAST_CLEAR_MS = 20  # two runs of one endpoint may differ by a frame in every word
ALL_STRESSORS = "all stressors"

# By id, text and number of words: a clip that we cut short pairs only with one cut alike.
Side = dict[tuple[str, str, int], list[ClipCounts]]


class Difference(Struct, frozen=True):
    """`difference` is `left` minus `right`, and its 95% interval is from `low` to `high`."""

    left: float
    right: float
    difference: float
    low: float | None = None
    high: float | None = None

    def reversed(self) -> "Difference":
        ends = () if self.low is None or self.high is None else (0 - self.high, 0 - self.low)
        return Difference(self.right, self.left, 0 - self.difference, *ends)

    def lead(self, path: str) -> int:
        """1 if `left` is clearly the better, -1 if `right` is, and otherwise 0."""
        figure = declaration(path)
        if self.low is None or self.high is None or figure is None or figure.better is None:
            return 0
        least = _LEAST_CLEAR_MS if figure.unit == "ms" else 0
        if self.low <= 0 <= self.high or abs(self.difference) < least:
            return 0
        return 1 if (self.low > 0) == (figure.better == "higher") else -1


class Paired(Struct, frozen=True):
    clips: int
    words: int  # right on both sides: delays are of these alone
    figures: dict[str, Difference]  # by path in a row


class PairedClips:
    """Keeps clips' verdicts for pairing. Their order does not matter."""

    def __init__(self, settings: ScoringSettings) -> None:
        self._settings = settings
        self._sides: dict[tuple[str, str, str], Side] = {}

    def add(self, clip: ClipVerdict) -> None:
        reference = clip.captioned.reference
        side = self._sides.setdefault((clip.endpoint, clip.condition, reference.speech), {})
        playings = side.setdefault((reference.id, reference.text, len(reference.words or ())), [])
        insort(playings, ClipCounts.of(clip, self._settings), key=lambda playing: playing.lot)
        del playings[PLAYINGS_PER_CLIP:]

    def merge(self, other: "PairedClips") -> None:
        for row, side in other._sides.items():
            ours = self._sides.setdefault(row, {})
            for clip, playings in side.items():
                both = sorted([*ours.get(clip, ()), *playings], key=lambda playing: playing.lot)
                ours[clip] = both[:PLAYINGS_PER_CLIP]

    def side(self, row: Row) -> Side:
        return self._sides.get((row["endpoint"], row["condition"], row["speech"]), {})

    def differences(self, rows: Sequence[Row]) -> list[Figures]:
        """Clean minus stressed, for each stressed row among a summary's `results`."""
        overall = [row for row in rows if row["subset"] is None]
        clean = {(r["endpoint"], r["speech"]): r for r in overall if r["condition"] == CLEAN}
        found = []
        for row in overall:
            base = clean.get((row["endpoint"], row["speech"]), row)
            if base is not row and (
                paired := pair(self.side(base), self.side(row), self._settings.seed, (base, row))
            ):
                found.append(identity(row) | as_json(paired, "clean", "stressed"))
        return found

    def pooled(self, conditions: Sequence[str]) -> list[Figures]:
        """Clean minus stressed over several conditions, of which each may have only a few clips.

        A clip counts once for each of its conditions, on both sides, and is resampled as one.
        """
        found = []
        for endpoint, _, speech in sorted(key for key in self._sides if key[1] == CLEAN):
            clean = self._sides[endpoint, CLEAN, speech]
            played = [name for name in conditions if (endpoint, name, speech) in self._sides]
            left: Side = {}
            right: Side = {}
            for condition in played:
                for key, playings in self._sides[endpoint, condition, speech].items():
                    if key in clean:
                        own = key[0], f"{condition} {key[1]}", key[2]
                        left[own], right[own] = clean[key], playings
            if len(played) > 1 and (paired := pair(left, right, self._settings.seed)):
                names = {"endpoint": endpoint, "condition": ALL_STRESSORS, "speech": speech}
                found.append(names | {"conditions": played} | as_json(paired, "clean", "stressed"))
        return found


def as_json(paired: Paired, left: str, right: str) -> Figures:
    return {
        "clips": paired.clips,
        "paired_words": paired.words,
        "figures": {
            path: {
                left: each.left,
                right: each.right,
                "difference": each.difference,
                "low": each.low,
                "high": each.high,
            }
            for path, each in paired.figures.items()
        },
    }


def pair(left: Side, right: Side, seed: int, rows: tuple[Row, Row] | None = None) -> Paired | None:
    """None if the sides share no clip. `rows` give the figures of whole streams, such as drift."""
    if (samples := _samples(left, right)) is None:
        return None
    values = samples[0].whole(), samples[1].whole()
    intervals = _intervals(samples, values, seed)
    if rows and {key[0] for key in left} == {key[0] for key in right}:
        values = _unpaired(rows[0]) | values[0], _unpaired(rows[1]) | values[1]
    differences = {
        path: Difference(one, other, _rounded(one - other), *intervals.get(path, ()))
        for path, one in values[0].items()
        if one is not None and (other := values[1].get(path)) is not None
    }
    return Paired(samples[0].clips, samples[0].paired_words, dict(sorted(differences.items())))


def side_by_side(left: Row, right: Row) -> Paired:
    """With no transcript there are no words in common to pair, and so there is no interval."""
    others = figures(right)
    differences = {
        path: Difference(one, other, _rounded(one - other))
        for path, one in figures(left).items()
        if one is not None and (other := others.get(path)) is not None and not unwatched(path, left)
    }
    return Paired(0, 0, differences)


def deciding_difference(
    left: Side, right: Side, seed: int, paths: Sequence[str]
) -> tuple[str, Difference] | None:
    """The first figure with a `lead`, as `pair` would find it, or else the first that differs."""
    if (samples := _samples(left, right)) is None:
        return None
    clips, unclear = samples[0].clips, []
    for path in paths:
        one, other = (each.figure(path, np.ones(clips)) for each in samples)
        if one is None or other is None:
            continue
        interval = None
        if (behind := samples[0].clips_behind(path)) >= LEAST_CLIPS:
            weightings = _resamples(clips, seed)
            draws = np.array([[s.figure(path, w) for s in samples] for w in weightings], float)
            interval = interval_of(draws[:, 0] - draws[:, 1], behind)
        found = Difference(one, other, _rounded(one - other), *interval or ())
        if found.lead(path):
            return path, found
        unclear.append((path, found))
    return min(unclear, key=lambda each: not each[1].difference, default=None)


def resampled(side: Side, seed: int, paths: Sequence[str]) -> dict[str, tuple[Floats, int]]:
    """By path, how far each resample moves a figure, and how many clips it rests on.

    Sides of the same clips get the same resamples, so that their differences are paired.
    """
    if (samples := _samples(side, side)) is None:
        return {}
    sample = samples[0]
    whole = sample.weighted(np.ones(sample.clips))
    paths = [p for p in paths if whole.get(p) is not None and sample.clips_behind(p) >= LEAST_CLIPS]
    if not paths:
        return {}
    weightings = _resamples(sample.clips, seed)
    draws = np.array([list(map(sample.weighted(w).get, paths)) for w in weightings], float)
    shifts = draws - np.array([whole[path] for path in paths], float)
    return {
        path: (column, sample.clips_behind(path))
        for path, column in zip(paths, shifts.T, strict=True)
        if not np.isnan(column).any()
    }


def _samples(left: Side, right: Side) -> tuple[Sample, Sample] | None:
    keys = sorted(left.keys() & right.keys())
    if not keys:
        return None
    numbers = {clip: number for number, clip in enumerate(dict.fromkeys(key[0] for key in keys))}
    pairs = [
        (numbers[key[0]], one, other)
        for key in keys
        for one, other in zip(left[key], right[key], strict=False)
    ]
    clips, lefts, rights = zip(*pairs, strict=True)
    return Sample(lefts, rights, clips), Sample(rights, lefts, clips)


def _unpaired(row: Row) -> Values:
    """A row's delays are of other words on each side, so they never stand in for paired ones."""
    return {path: value for path, value in figures(row).items() if "latency_ms." not in path}


def _intervals(
    samples: tuple[Sample, Sample], values: tuple[Values, Values], seed: int
) -> dict[str, tuple[float, float]]:
    if (clips := samples[0].clips) < LEAST_CLIPS:
        return {}
    summed = [sample.weighted(np.ones(clips)) for sample in samples]
    behind = {
        path: samples[0].clips_behind(path)
        for path, value in summed[0].items()
        # What weights cannot reproduce, such as a maximum, has no bootstrap.
        if value is not None and all(summed[i].get(path) == values[i].get(path) for i in (0, 1))
    }
    paths = [path for path, count in behind.items() if count >= LEAST_CLIPS]
    draws = np.empty((RESAMPLES, 2, len(paths)))
    for draw, weights in zip(draws, _resamples(clips, seed), strict=True):
        draw[:] = [list(map(sample.weighted(weights).get, paths)) for sample in samples]
    columns = zip(paths, (draws[:, 0] - draws[:, 1]).T, strict=True)
    return {path: found for path, column in columns if (found := interval_of(column, behind[path]))}


def _resamples(clips: int, seed: int) -> Iterator[Floats]:
    """How often each clip is drawn, in each resample."""
    random = np.random.default_rng(abs(seed))
    for _ in range(RESAMPLES):
        yield np.bincount(random.integers(clips, size=clips), minlength=clips).astype(float)


def interval_of(differences: Floats, clips: int) -> tuple[float, float] | None:
    if np.isnan(differences).any():
        return None
    low, high = np.quantile(differences, [_tail(clips), 1 - _tail(clips)])
    return _rounded(low), _rounded(high)


def _tail(clips: int) -> float:
    """2.5%, and less with few clips, where a plain percentile interval is too narrow."""
    return NormalDist().cdf(-student(clips - 1) * (clips / (clips - 1)) ** 0.5)


def student(freedom: int) -> float:
    """Half the width of a 95% interval, in standard errors."""
    z = NormalDist().inv_cdf(0.975)
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)


def _rounded(value: float) -> float:
    """So that 0.3 - 0.1 meets a margin of 0.2."""
    return round(float(value), 9) + 0.0

"""Each word's delay over time, with the summary's line of drift, or of a soak's trend."""

from array import array
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from captionbench.harness.scoring.drift.course import Slope
from captionbench.harness.scoring.row_paths import has_transcript
from captionbench.harness.scoring.rows.drift import slope_at
from captionbench.harness.scoring.rows.timing import HEADLINE_S
from captionbench.harness.scoring.summary import Row
from captionbench.harness.scoring.verdicts import ClipVerdict
from captionbench.sinks.html.chart import Chart, Trace, axis, chart, rule, series, time_unit
from captionbench.sinks.html.incidents import SHADED, shades
from captionbench.sinks.wording.drift import TOO_SHORT, line_label, trend_of
from captionbench.sinks.wording.summary_tables import series_names

_MOST_POINTS = 500


class DelayCollector:
    def __init__(self) -> None:
        # By row: run time, stream time and delay of each right word, in threes.
        self._points: defaultdict[tuple[str, str, str], array[float]]
        self._points = defaultdict(lambda: array("d"))
        self._stream_starts: dict[str | None, float] = {}

    def add(self, clip: ClipVerdict) -> None:
        if clip.captioned.showing is None:
            return
        t0 = self._stream_starts.setdefault(clip.stream, clip.captioned.showing.start)
        points = self._points[clip.endpoint, clip.condition, clip.captioned.reference.speech]
        for word in clip.words:
            if word.settled_s is not None:
                points.extend((word.end, word.end - t0, word.settled_s))

    def chart(self, rows: Sequence[Row], *, valid: bool) -> Chart | None:
        plotted = [
            (number, name, row, np.array(threes).reshape(-1, 3))
            for number, (name, row) in enumerate(zip(series_names(rows), rows, strict=True))
            if (threes := self._points.get((row["endpoint"], row["condition"], row["speech"])))
        ]
        if not plotted:
            return None
        soak = any(slope_at("drift.soak_ms_per_min", row) for row in rows)
        # Drift is a slope within streams, so its line is true only against stream time.
        in_stream = not soak and any(slope_at("drift.latency_ms_per_min", row) for row in rows)
        # Conditions are played in turn, and are laid over each other unless an incident has a time.
        is_marked = not in_stream and any(row.get("incidents") for row in rows)
        times = [
            p[:, 1] if in_stream else p[:, 0] - p[:, 0].min() * (not is_marked) for *_, p in plotted
        ]
        unit, unit_s = time_unit(max(each.max() for each in times))
        traces: list[Trace] = []
        for (number, name, row, points), x in zip(plotted, times, strict=True):
            traces.append(_scatter(number, name, x / unit_s, points[:, 2]))
            if valid and (slope := _line_of(row, soak)):
                ends, rise = np.array([x.min(), x.max()]), slope.value / 60_000
                line = np.median(points[:, 2] - rise * x) + rise * ends
                label = line_label("soak trend" if soak else "drift", slope)
                traces.append(
                    series(number, label, (ends / unit_s).tolist(), line.tolist(), "lines")
                )
        thinned = any(len(points) > _MOST_POINTS for *_, points in plotted)
        timed, others = "right word", "Missed words"
        if not has_transcript(rows[0]):
            timed, others = "word that was found in the sound", "The others"
        return chart(
            "Delay over time",
            f"A mark for each {timed}{', thinned evenly, with the peaks kept' * thinned}. "
            f"{others} have no delay, and no mark. "
            "A line is drawn where there is enough to tell a trend." + SHADED * is_marked,
            traces,
            axis(f"Time into the {'stream' if in_stream else 'run'} ({unit})"),
            axis("Until the word stayed (s)", rangemode="tozero"),
            shapes=[
                rule("y", HEADLINE_S, f"{HEADLINE_S} s"),
                *shades(rows if is_marked else (), unit_s),
            ],
        )


def _line_of(row: Row, soak: bool) -> Slope | None:
    if not soak and (row.get("reconnects") or row.get("rollovers")):
        return None  # drift begins anew with each connection, so no one line shows it
    slope = slope_at(f"drift.{'soak' if soak else 'latency'}_ms_per_min", row)
    return slope if slope and trend_of(slope) != TOO_SHORT else None


def _scatter(number: int, name: str, x: np.ndarray, delays: np.ndarray) -> Trace:
    kept = np.argsort(x, kind="stable")
    if len(kept) > _MOST_POINTS:
        peaks = [part[delays[part].argmax()] for part in np.array_split(kept, _MOST_POINTS // 10)]
        kept = np.union1d(kept[:: -(-len(kept) // _MOST_POINTS)], peaks)
    points = x[kept].round(3).tolist(), delays[kept].round(3).tolist()
    return series(number, name, *points, "markers", marker={"size": 5, "opacity": 0.55})

"""Every metric, with how it is read from the counts that summary.json is made of.

The clip scorers declare their own. Dashboards and rules find each by `named`.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.metric import (
    DELAY_EDGES_S,
    STREAMS_OF,
    Metric,
    MetricValue,
    MetricValues,
    counter,
    gauge,
    histogram,
)
from captionbench.harness.scoring.rows.health import FAILURE_KINDS, Health
from captionbench.harness.scoring.rows.live_state import LiveState
from captionbench.harness.scoring.rows.pacing import Pacing
from captionbench.harness.scoring.rows.tally import RowTally
from captionbench.harness.scoring.scorers.registry import OF_THE_SCREEN, SCORERS
from captionbench.harness.scoring.standing import Standing
from captionbench.sinks.prometheus import found

Counts = TypeVar("Counts")
MetricTable = Mapping[Metric, Callable[[Counts], MetricValues]]
Labelled = tuple[Metric, tuple[str, ...], MetricValue]

_MS_PER_MINUTE = 60_000
_DRIFT_HELP = "Recent growth of delay or timestamp error, in s per s; 0 unless it is clear."
_CONNECT_EDGES_S = (0.005, 0.01, 0.025, *DELAY_EDGES_S[1:])
_LATE_FRAME_S = ScoringSettings().late_frame_s
_LATENESS_EDGES_S = (0.0005, 0.001, 0.002, 0.005, 0.01, _LATE_FRAME_S, 0.05, 0.1, 1)


def _drifts(state: LiveState) -> dict[str, float | None]:
    drifts = {"delay": state.lag_drift.ms_per_min, "timestamp": state.timestamp_drift.ms_per_min}
    return {kind: drift and drift / _MS_PER_MINUTE for kind, drift in drifts.items()}


# Counted once a verdict has closed, so about a horizon after the word.
_WORDS: MetricTable[RowTally] = {
    histogram("word_delay", "From a right word's end until it was shown, settled, final.", "stage"):
        lambda row: {"first": row.first, "settled": row.settled, "final": row.final},
    histogram("first_text", "From a clip's first word to its first caption."):
        lambda row: row.clip_delays["first_text"],
    histogram("finalisation", "From a clip's last word to its last final."):
        lambda row: row.clip_delays["finalisation"],
    counter("timed_words", "Reference words that have times."):
        lambda row: row.settled.count + row.settled.missed,
    counter("uncaptioned_words", "Words lost to an outage or a stall."):
        lambda row: row.counts["words_never_captioned"],
}  # fmt: skip
_FLICKER: MetricTable[RowTally] = {
    counter("shown_words", "Words of the last text shown."):
        lambda row: row.counts["shown_words"],
    counter("erased_words", "Words that were shown and taken back."):
        lambda row: row.counts["erased_words"],
}  # fmt: skip
_ON_TIME = counter("on_time_words", "Timed words that settled within so many seconds.", "within")

_CONNECTIONS: MetricTable[Health] = {
    histogram("connect", "Time to connect.", of=STREAMS_OF, edges_s=_CONNECT_EDGES_S):
        lambda health: health.connect,
    counter("streams", "Streams.", of=STREAMS_OF):
        lambda health: health.streams,
    counter("failed_streams", "Streams that ended on a failure.", of=STREAMS_OF):
        lambda health: health.failed_streams,
    counter("failures", "Connections, and attempts, that failed.", "kind", of=STREAMS_OF):
        lambda health: {kind: health.failures[kind] for kind in FAILURE_KINDS},
    counter("reconnects", "Connections made again after a failure.", of=STREAMS_OF):
        lambda health: health.reconnects,
    counter("key_refused_seconds", "Time in which a soak's key was refused.", of=STREAMS_OF):
        lambda health: health.key_refused_ms / 1000,
    counter("outages", "Stretches from a failure to the next caption.", of=STREAMS_OF):
        lambda health: health.outages,
    counter("outage_seconds", "Time in outages.", of=STREAMS_OF):
        lambda health: health.outage_ms / 1000,
}  # fmt: skip
_STALLS: MetricTable[Health] = {
    counter("stalls", "Stretches of speech with a connection and no caption.", of=STREAMS_OF):
        lambda health: health.stalls,
    counter("late_cues", "Screens that came back after their media.", of=STREAMS_OF):
        lambda health: health.returns.late_cues,
    counter("unplaced_words", "Words whose sound was not found in the return.", of=STREAMS_OF):
        lambda health: health.returns.unplaced_words,
    counter("stall_seconds", "Time in stalls.", of=STREAMS_OF):
        lambda health: health.stall_ms / 1000,
}  # fmt: skip

CONNECTED = gauge("connected", "1, or the share of streams that are not cut off.", of=STREAMS_OF)
KEY_REFUSED = gauge("key_refused", "1 while the endpoint refuses our key.", of=STREAMS_OF)

# These move at once.
_LIVE: MetricTable[LiveState] = {
    gauge("active_streams", "Streams being played.", of=STREAMS_OF):
        lambda state: state.active_streams,
    CONNECTED:
        lambda state: state.connected,
    KEY_REFUSED:
        lambda state: state.key_refused,
    gauge("resting", "1 between two probes, and otherwise 0.", of=STREAMS_OF):
        lambda state: state.resting,
    gauge("drift_ratio", _DRIFT_HELP, "kind", of=STREAMS_OF):
        _drifts,
}  # fmt: skip
_AWAITED: MetricTable[LiveState] = {
    gauge("caption_lag_seconds", "How far the worst stream is behind.", of=STREAMS_OF):
        lambda state: state.caption_lag_s,
    gauge("caption_age_seconds", "The worst stream's wait for a caption of speech.", of=STREAMS_OF):
        lambda state: state.caption_age_s,
    gauge("stream_delay_seconds", "How late returned media is, at most, of late.", of=STREAMS_OF):
        lambda state: state.stream_delay_s,
    gauge("overdue_words", "Words still awaited 2 s after their end.", of=STREAMS_OF):
        lambda state: state.overdue_words,
}  # fmt: skip

_HARNESS: MetricTable[Pacing] = {
    histogram("send_lateness", "How late frames were sent.", of=(), edges_s=_LATENESS_EDGES_S):
        lambda pacing: pacing.lateness,
    gauge("pacing_cpu_ratio", "Of one core, used by the busiest pacing process.", of=()):
        lambda pacing: max(pacing.cpu_share.values(), default=None),
    counter("frozen_seconds", "Time in which a process of ours stood still.", of=()):
        lambda pacing: pacing.frozen_ms / 1000,
    gauge("run_valid", "1, or 0 while the run is invalid and its timing is not judged.", of=()):
        lambda pacing: int(not pacing.invalid_reasons()),
}  # fmt: skip
SCORED_AT = gauge(
    "scored_timestamp_seconds", "The moment up to which the run has been scored.", of=()
)

_OF_SCORERS = dict.fromkeys(metric for scorer in SCORERS.values() for metric in scorer.METRICS)
ALL = [
    *_WORDS,
    *_FLICKER,
    _ON_TIME,
    *_OF_SCORERS,
    *_CONNECTIONS,
    *_STALLS,
    *_LIVE,
    *_AWAITED,
    *found.WORDS,
    *found.SOUND,
    *found.LIVE,
    *_HARNESS,
    SCORED_AT,
]


def named(name: str) -> Metric:
    """By its name without `captionbench_`."""
    [metric] = (metric for metric in ALL if metric.name == f"captionbench_{name}")
    return metric


def read_standing(run: Standing) -> Iterator[Labelled]:
    told, settings = run.has_transcript, run.pacing.settings
    for row, tally in run.rows.items():
        yield from _read({**(_WORDS if told else found.WORDS), **_FLICKER}, tally, row)
        for within_s in settings.on_time_s if told else ():
            yield _ON_TIME, (*row, f"{within_s:g}"), tally.settled.count_within(within_s)
        for name in SCORERS if told else OF_THE_SCREEN:
            yield from _read(SCORERS[name].METRICS, tally.scores.total(name), row)
    for streams, health in run.health.items():
        yield from _read({**_CONNECTIONS, **(_STALLS if told else found.SOUND)}, health, streams)
    for streams, state in run.live.items():
        yield from _read({**_LIVE, **(_AWAITED if told else found.LIVE)}, state, streams)
    yield from _read(_HARNESS, run.pacing, ())


def _read(table: MetricTable[Counts], counts: Counts, owner: tuple[str, ...]) -> Iterator[Labelled]:
    for metric, read in table.items():
        values = read(counts)
        if isinstance(values, Mapping):
            for own, value in values.items():
                yield metric, (*owner, own) if isinstance(own, str) else (*owner, *own), value
        else:
            yield metric, owner, values

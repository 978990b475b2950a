"""The streams on one clock, and how they stand right now."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from captionbench.harness.scoring.rows.live_state import LiveState
from captionbench.harness.scoring.rows.table import Results
from captionbench.harness.scoring.timing.silence import Lane
from captionbench.harness.scoring.timing.watch import StreamWatch


@dataclass
class WorkerWatch:
    name: str
    now: float = 0.0
    condition: str = ""  # that it is playing
    ticked_at: float = 0.0
    was_playing: bool = False  # at that tick
    has_frozen: bool = False  # since that tick, by its own account
    thawed_at: float = -math.inf
    ended: bool = False
    stopped_a_stream: bool = False
    open_streams: int = 0
    streams: dict[str, StreamWatch] = field(default_factory=dict)  # those that this fold scores
    lanes: dict[tuple[str, str, int], Lane] = field(default_factory=dict)

    def count_ending(self, outcome: str) -> None:
        self.open_streams -= 1
        self.stopped_a_stream |= outcome == "stopped"


def live_states(
    workers: Iterable[WorkerWatch], results: Results
) -> dict[tuple[str, str], LiveState]:
    settings = results.settings
    states = {pair: LiveState() for pair in results.health}
    playing_at: dict[tuple[str, str], float] = {}
    watched = set()

    for worker in workers:
        for stream in worker.streams.values():
            pair = stream.opened.endpoint, stream.opened.condition
            state = states[pair]
            state.active_streams += 1
            lag_s, overdue = stream.behind(worker.now)
            state.overdue_words = (state.overdue_words or 0) + overdue
            _raise_lag(state, stream.lane.last_lag_s if lag_s is None else lag_s)
            playing_at[pair] = worker.now
            if (delay_s := stream.stream_delay.at(worker.now)) is not None:
                state.stream_delay_s = max(delay_s, state.stream_delay_s or delay_s)
            if overdue or not stream.programme.is_untimed_at(worker.now):
                watched.add(pair)
        # A silence goes on across a lane's streams, however short each of them is.
        for (endpoint, condition, _), lane in worker.lanes.items():
            seen = (worker.now if lane.paused_at is None else lane.paused_at) - lane.behind_s
            in_use = seen - lane.last_active < settings.horizon_s
            if in_use and lane.unanswered_since is not None:
                state, age_s = states[endpoint, condition], seen - lane.unanswered_since
                state.caption_age_s = max(state.caption_age_s or 0, age_s)
                if lane.in_outage or age_s > settings.stall_s:
                    _raise_lag(state, age_s)

    for pair, state in states.items():
        if state.active_streams and pair not in watched and not state.caption_age_s:
            state.caption_lag_s = state.caption_age_s = state.overdue_words = None
        drift, now = results.health[pair].drift, playing_at.get(pair)
        state.lag_drift = drift.recent_lag.at(now)
        state.timestamp_drift = drift.recent_timestamp_error.at(now)
    return states


def _raise_lag(state: LiveState, lag_s: float | None) -> None:
    if lag_s is not None and (state.caption_lag_s is None or lag_s > state.caption_lag_s):
        state.caption_lag_s = lag_s

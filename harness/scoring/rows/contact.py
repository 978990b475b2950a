"""Whether each lane is in touch with its endpoint, and if not, whose doing that is."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from captionbench.harness.run import records
from captionbench.harness.run.records import Record
from captionbench.harness.scoring.rows.health import Health
from captionbench.harness.scoring.rows.live_state import LiveState

# Some endpoints look at the key only once they have an utterance. A caption settles it sooner.
_ACCEPTED_S = 30.0

LaneKey = tuple[str, str, int]  # endpoint, condition and lane


@dataclass
class _LaneContact:
    health: Health
    is_connected: bool = False
    is_tried: bool = False
    is_closing: bool = False
    is_refused: bool = False
    is_resting: bool = False
    connected_at: float = 0.0
    counted_until_ms: int | None = None  # while it waits for a key that works


class Contact:
    """It sees each record at once, even where the judge has to wait for the word finder.

    Between two streams, and in a rest, a lane stands as it last was: one cause is then one alert.
    """

    _RECORDS = frozenset(
        {
            *(records.Tick, records.StreamOpened, records.Connected, records.CloseRequested),
            *(records.Failure, records.StreamEnded, records.LanePaused, records.WorkerEnded),
        }
    )

    def __init__(self, health_of: Callable[[str, str], Health]) -> None:
        self.wanted: set[object] = {*self._RECORDS}
        self._health_of = health_of
        self._workers: defaultdict[str, dict[LaneKey, _LaneContact]] = defaultdict(dict)
        self._streams: dict[str, _LaneContact] = {}
        self._ended: set[str] = set()

    def see(self, record: Record) -> None:
        match record:
            case records.Tick():
                for lane in self._workers[record.worker].values():
                    if lane.is_refused:
                        _count_refusal(lane, record.at)
                        is_accepted = record.at - lane.connected_at >= _ACCEPTED_S
                        lane.is_refused = not (lane.is_connected and is_accepted)
            case records.StreamOpened():
                self._streams[record.stream] = lane = self._lane(record)
                lane.is_resting = lane.is_closing = False
            case records.LanePaused():
                self._pause(self._lane(record), record)
            case records.StreamEnded():
                self._streams.pop(record.stream, None)
            case records.WorkerEnded():
                self._ended.add(record.worker)
            case records.Connected() if record.stream in self._streams:
                lane = self._streams[record.stream]
                lane.is_connected = lane.is_tried = True
                lane.is_closing, lane.connected_at = False, record.at
            case records.CaptionsShown() | records.RowsShown() if record.stream in self._streams:
                lane = self._streams[record.stream]
                lane.is_refused &= not lane.is_connected
            case records.CloseRequested() if record.stream in self._streams:
                self._streams[record.stream].is_closing = True
            case records.Failure() if record.stream in self._streams:
                lane = self._streams[record.stream]
                if not lane.is_closing and record.kind != "expired":
                    lane.is_connected, lane.is_tried = False, True
                    lane.is_refused = False
                    if record.kind == "auth":
                        self._refuse(lane)

    def live(self, states: dict[tuple[str, str], LiveState]) -> None:
        lanes: defaultdict[tuple[str, str], list[_LaneContact]] = defaultdict(list)
        for worker in self._workers.keys() - self._ended:
            for key, lane in self._workers[worker].items():
                lanes[key[:2]] += [lane] * lane.is_tried
        for pair, tried in lanes.items():
            if tried:
                state = states[pair]
                state.tried_lanes = len(tried)
                state.connected_lanes = sum(lane.is_connected for lane in tried)
                state.key_refused = any(lane.is_refused for lane in tried)
                state.resting = all(lane.is_resting for lane in tried)

    def _lane(self, record: records.StreamOpened | records.LanePaused) -> _LaneContact:
        lanes, key = self._workers[record.worker], (record.endpoint, record.condition, record.lane)
        if key not in lanes:
            lanes[key] = _LaneContact(self._health_of(*key[:2]))
        lane = lanes[key]
        _count_refusal(lane, record.at)
        lane.counted_until_ms = None
        return lane

    def _pause(self, lane: _LaneContact, paused: records.LanePaused) -> None:
        lane.is_resting = paused.why == "rest"
        if paused.why == "key_refused":
            lane.health.add_failure(records.Failure(paused.at, "", "auth", paused.message))
            lane.health.key_refusals += not lane.is_refused
            lane.counted_until_ms = round(paused.at * 1000)
            self._refuse(lane)

    def _refuse(self, lane: _LaneContact) -> None:
        lane.is_connected, lane.is_tried, lane.is_refused = False, True, True
        self.wanted |= {records.CaptionsShown, records.RowsShown}  # only now, as they are many


def _count_refusal(lane: _LaneContact, now: float) -> None:
    if lane.counted_until_ms is not None:
        now_ms = round(now * 1000)
        lane.health.key_refused_ms += now_ms - lane.counted_until_ms
        lane.counted_until_ms = now_ms

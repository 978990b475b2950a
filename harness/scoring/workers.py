"""What a log says of its workers, whoever scores their streams: how each kept time, and ended."""

from captionbench.harness.run import records
from captionbench.harness.scoring.rows.pacing import freeze_before
from captionbench.harness.scoring.run_counts import RunCounts
from captionbench.harness.scoring.timing.live import WorkerWatch

_THAWING_S = 1.5  # frames that a freeze held up are in the ticks up to this long after it


class Workers(dict[str, WorkerWatch]):
    """By name. One is there as soon as it is asked for."""

    def __init__(self, counts: RunCounts) -> None:
        self._counts = counts

    def __missing__(self, name: str) -> WorkerWatch:
        return self.setdefault(name, WorkerWatch(name))

    def tick(self, tick: records.Tick) -> None:
        worker = self[tick.worker]
        worker.now = tick.at
        if not worker.has_frozen and (
            frozen := freeze_before(tick, worker.ticked_at, worker.was_playing)
        ):
            self._count_freeze(frozen, is_left_out=False)
        is_thawing, windows = tick.at < worker.thawed_at + _THAWING_S, self._counts.results.windows
        self._counts.pacing.add_tick(tick, worker.ticked_at, is_thawing, windows)
        worker.ticked_at, worker.was_playing = tick.at, bool(worker.open_streams)
        worker.has_frozen = False

    def freeze(self, frozen: records.StoodStill) -> None:
        worker = self[frozen.worker]
        worker.has_frozen, worker.thawed_at = True, frozen.at + frozen.length_s
        self._count_freeze(frozen, is_left_out=True)
        if frozen.stream is None:
            for lane in worker.lanes.values():
                lane.pause(frozen.at, keeps_waiting=True)

    def end(self, worker: WorkerWatch, ended: records.WorkerEnded | None) -> None:
        worker.ended = True
        pacing, incomplete = self._counts.pacing, self._counts.incomplete
        pacing.run_s = max(pacing.run_s, self._counts.results.windows.offset_s + worker.now)
        cause = f" ({ended.reason})" if ended and ended.reason else ""
        if ended and ended.outcome == "lost":
            pacing.lost_workers += 1
            incomplete.add(f"worker {worker.name} was lost{cause}, with its streams")
        elif ended is None or (ended.outcome == "finished" and worker.open_streams):
            incomplete.add(f"the log of worker {worker.name} was cut short, as by a crash")
        elif ended.outcome == "stopped" or worker.stopped_a_stream:
            incomplete.add(f"the run was stopped before its end{cause}")

    def _count_freeze(self, frozen: records.StoodStill, is_left_out: bool) -> None:
        self._counts.pacing.add_freeze(frozen, is_left_out)
        what = "the machine was suspended" if frozen.asleep_s > 1 else "captionbench stood still"
        cause = f"{what}, so " + ("that time is left out" if is_left_out else "the run is invalid")
        worker = self[frozen.worker]
        for pair in {key[:2] for key in worker.lanes if key[1] == worker.condition}:
            incidents = self._counts.results.health[pair].incidents
            incident = incidents.begin("harness_frozen", frozen.at, frozen.stream, cause)
            incidents.lengthen(incident, round((frozen.length_s + frozen.asleep_s) * 1000))

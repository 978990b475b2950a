"""`captionbench calibrate`: a real run against planted endpoints in another process."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, AsyncExitStack
from typing import Any

from msgspec import Struct, structs

from captionbench.api.calibration.audio import clips_lasting
from captionbench.api.calibration.checks import (
    IDLE,
    LOADED,
    Trial,
    checks,
    delay_parts_ms,
)
from captionbench.api.calibration.outcome import CalibrationOutcome
from captionbench.api.calibration.stand_in import play_to_stand_in
from captionbench.api.calibration.truth import WordKey, read_truth, stream_starts
from captionbench.api.serve import PLANTED, serving
from captionbench.harness.clip import Clip
from captionbench.harness.engine.clock import new_pacing_loop
from captionbench.harness.errors import InputError
from captionbench.harness.machine.child import Parent
from captionbench.harness.progress import Progress
from captionbench.harness.run.records import Record
from captionbench.harness.scoring.row_paths import overall_rows
from captionbench.harness.scoring.summary import Summary
from captionbench.harness.scoring.verdicts import ClipVerdict, WordVerdict
from captionbench.streamers.server.planted.behaviour import Behaviour
from captionbench.streamers.server.planted.endpoint import PlantedEndpoint, Sent

_SHORTEST_S, _LONGEST_S = 24, 3600  # drift needs 20 s
_MOST_STREAM_HOURS = 100
_ADDED_DELAY_S = 0.6  # by drift at most, so that delays stay clear of the 1 s threshold


class Calibration(CalibrationOutcome, frozen=True):
    streams: int
    delay_ms: dict[str, float]  # the mean delay, and its parts


class Plant(Struct, frozen=True):
    """A stall or flicker would hide the drift of a short run, so there are two endpoints."""

    duration_s: float
    clips: list[Clip]
    behaviours: dict[str, Behaviour]
    over_webrtc: tuple[str, ...] = ()

    @classmethod
    def lasting(cls, duration_s: float) -> "Plant":
        drift = round(min(0.12, _ADDED_DELAY_S * 60 / duration_s), 3)
        both = Behaviour(dropped=0.05, short_finals=0.5, sign=True)
        behaviours = {
            "steady": structs.replace(both, drift=drift, timestamp_drift=-0.045, wrong=0.1),
            # No wrong words: held until the next clip plays, one could belong to either clip.
            "stalled": structs.replace(both, jitter=0.2, flicker=0.25, stall=6, stall_at=8, seed=1),
        }
        return cls(duration_s, clips_lasting(duration_s), behaviours)


def check_duration(duration_s: float) -> None:
    if not _SHORTEST_S <= duration_s <= _LONGEST_S:
        raise InputError(f"--duration must be from {_SHORTEST_S}s to 1h")


def calibrate(duration_s: float, streams: int, progress: Progress) -> Calibration:
    """`streams` is rounded up to an even number."""
    check_duration(duration_s)
    if streams * duration_s > _MOST_STREAM_HOURS * 3600:
        raise InputError(f"--streams times --duration may be {_MOST_STREAM_HOURS} hours at most")
    plant = Plant.lasting(duration_s)
    progress(f"Playing {duration_s:g} s of made-up words to the planted endpoint")
    with play_planted(plant, streams) as played:
        return judge(plant, *played)


def play_planted(
    plant: Plant, streams: int
) -> AbstractContextManager[
    tuple[dict[str, list[Sent]], Iterator[Record], list[ClipVerdict], Summary]
]:
    def options_for(endpoints: Sequence[str]) -> dict[str, Any]:
        return {"endpoint": endpoints, "streams": math.ceil(streams / len(endpoints))}

    return play_to_stand_in(plant.clips, _serve, plant, options_for)


def trials(
    plant: Plant,
    sent: Mapping[str, Sequence[Sent]],
    records: Iterable[Record],
    clips: Iterable[ClipVerdict],
    summary: Summary,
) -> list[Trial]:
    starts = stream_starts(records)
    verdicts: dict[str, dict[WordKey, WordVerdict]] = defaultdict(dict)
    for clip in clips:
        where = clip.stream or "", clip.captioned.reference.id
        verdicts[clip.endpoint].update(((*where, word.index), word) for word in clip.words)
    rows = {row["endpoint"]: row for row in overall_rows(summary)}
    return [
        Trial(behaviour, read_truth(sent[label], starts[label]), verdicts[label], rows[label])
        for label, behaviour in plant.behaviours.items()
    ]


def judge(
    plant: Plant,
    sent: Mapping[str, Sequence[Sent]],
    records: Iterable[Record],
    clips: Iterable[ClipVerdict],
    summary: Summary,
) -> Calibration:
    steady, stalled = both = trials(plant, sent, records, clips, summary)
    streams = sum(trial.row["streams"]["count"] for trial in both)
    limits = IDLE if streams <= len(both) else LOADED
    found = checks(steady, stalled, limits, plant.duration_s)
    delay_ms = delay_parts_ms(steady)
    return Calibration.of(plant.duration_s, found, summary, streams=streams, delay_ms=delay_ms)


def _serve(parent: Parent, plant: Plant) -> dict[str, list[Sent]]:
    sent: dict[str, list[Sent]] = {label: [] for label in plant.behaviours}

    async def until_told() -> None:
        async with AsyncExitStack() as servers:
            endpoints = {}
            for label, behaviour in plant.behaviours.items():
                endpoint = PlantedEndpoint(plant.clips, behaviour, sent[label].append)
                webrtc = label in plant.over_webrtc
                url = await servers.enter_async_context(serving(endpoint, PLANTED, webrtc=webrtc))
                endpoints[label] = f"{'webrtc' if webrtc else 'deepgram'}:{url}"
            parent.send(endpoints)
            await asyncio.to_thread(parent.receive)

    with asyncio.Runner(loop_factory=new_pacing_loop) as runner:
        runner.run(until_told())
    return sent

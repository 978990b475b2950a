"""`captionbench calibrate --broadcast`: a run through the stand-in captioner, over RTMP."""

import asyncio
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from captionbench.api.calibration.audio import clips_lasting
from captionbench.api.calibration.calibrate import check_duration
from captionbench.api.calibration.checks import agreement, rank
from captionbench.api.calibration.outcome import CalibrationOutcome
from captionbench.api.calibration.stand_in import play_to_stand_in
from captionbench.api.serve import AsCaptioner, broadcasting
from captionbench.harness.clip import Clip
from captionbench.harness.machine.child import Parent
from captionbench.harness.progress import Progress
from captionbench.harness.run.records import ClipScheduled, Record, WorkerStarted
from captionbench.harness.scoring.row_paths import overall_rows
from captionbench.harness.scoring.summary import Summary
from captionbench.harness.scoring.verdicts import ClipVerdict
from captionbench.streamers.server.planted.behaviour import Behaviour
from captionbench.streamers.server.planted.endpoint import PlantedEndpoint, Sent

_BEHAVIOUR = Behaviour(delay=1.5, wrong=0.1, dropped=0.05)
_HOLD_S = 2.0
_FRAME_MS = 35
# The return is put in order twice, by the stand-in and its muxer, and each may wait for a frame.
_WAY_BACK_MS = 100


class BroadcastCalibration(CalibrationOutcome, frozen=True):
    sending_floor_ms: dict[str, float | None]  # from sound being due until the ingest decodes it


def calibrate_broadcast(duration_s: float, progress: Progress) -> BroadcastCalibration:
    check_duration(duration_s)
    clips = clips_lasting(duration_s)
    progress(f"Broadcasting {duration_s:g} s of made-up words to the planted captioner")

    def options_for(urls: Sequence[str]) -> dict[str, Any]:
        ingest, captions = urls
        return {"endpoint": f"broadcast:{ingest}", "option": {"captions": captions}}

    with play_to_stand_in(clips, _serve, clips, options_for) as (sent, records, verdicts, summary):
        return judge(duration_s, sent, _floors_ms(sent, clips, records), verdicts, summary)


def judge(
    duration_s: float,
    sent: Sequence[Sent],
    floors_ms: Sequence[float],
    clips: Iterable[ClipVerdict],
    summary: Summary,
) -> BroadcastCalibration:
    right = {(one.right.clip, one.right.index) for one in sent if one.right}
    settled_s = {
        (clip.captioned.reference.id, word.index): word.settled_s
        for clip in clips
        for word in clip.words
    }
    agreed = sum((key in right) == (delay_s is not None) for key, delay_s in settled_s.items())
    delays_ms = [delay_s * 1000 for delay_s in settled_s.values() if delay_s is not None]
    planted_ms = _BEHAVIOUR.delay * 1000
    mean_ms = fmean(delays_ms) if delays_ms else None
    worst_ms = max(delays_ms, key=lambda ms: abs(ms - planted_ms), default=None)
    floor_ms = {"p50": rank(floors_ms, 50), "p95": rank(floors_ms, 95)}
    held_ms = _HOLD_S * 1000 + (floor_ms["p50"] or 0)
    stream_ms = overall_rows(summary)[0]["stream_delay_ms"]["p50"]
    checks = [
        agreement("words", "Words judged as planted", "words", len(settled_s), agreed),
        agreement("delay", "Caption delay, mean", "ms", planted_ms, mean_ms, _FRAME_MS),
        agreement(
            "delay_worst", "Caption delay, worst word", "ms", planted_ms, worst_ms, _FRAME_MS
        ),
        agreement(
            "stream_delay", "Stream delay: hold + floor", "ms", held_ms, stream_ms, _WAY_BACK_MS
        ),
    ]
    rounded = {name: ms and round(ms, 1) for name, ms in floor_ms.items()}
    return BroadcastCalibration.of(duration_s, checks, summary, sending_floor_ms=rounded)


def _floors_ms(
    sent: Iterable[Sent], clips: Sequence[Clip], records: Iterable[Record]
) -> list[float]:
    """A word that the captioner found by its sound ties what it had heard to our schedule."""
    clock, starts = 0.0, {}
    for record in records:
        if isinstance(record, WorkerStarted):
            clock = record.clock or 0.0
        elif isinstance(record, ClipScheduled):
            starts[record.clip] = clock + record.start
    words = {clip.reference.id: clip.reference.words or () for clip in clips}
    return [
        (one.at - starts[word.clip] - words[word.clip][word.index].end - one.heard_s + word.end_s)
        * 1000
        for one in sent
        if (word := one.right)
    ]


def _serve(parent: Parent, clips: Sequence[Clip]) -> list[Sent]:
    sent: list[Sent] = []

    async def until_told() -> None:
        endpoint = PlantedEndpoint(clips, _BEHAVIOUR, sent.append)
        async with broadcasting(endpoint, AsCaptioner(_HOLD_S)) as urls:
            parent.send(urls)
            await asyncio.to_thread(parent.receive)

    asyncio.run(until_told())
    return sent

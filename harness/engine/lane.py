"""A lane: one viewer's streams, one after another."""

import asyncio
import itertools
import math
from collections.abc import Iterator, Sequence
from random import Random
from typing import Literal

from captionbench.harness.captions import Note
from captionbench.harness.engine.plan import Probing
from captionbench.harness.engine.spool import SpooledClip
from captionbench.harness.engine.stream import Seat, Stream
from captionbench.harness.engine.timeline import Playlist, by_language
from captionbench.harness.run.records import LanePaused

_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
_ENDLESS_TURN_S = 3600  # of each language, in a continuous soak with no end


async def play_lane(seat: Seat, clips: Sequence[SpooledClip]) -> None:
    playback, clock = seat.stage.playback, seat.stage.clock
    ends_at = clock.now() + (playback.duration_s or math.inf)
    await asyncio.sleep(_start_s(seat))

    groups = by_language(clips) if playback.continuous else [list(clips)]
    # Not seeded by endpoint: all of them meet the same network.
    randoms = (Random(f"{playback.seed} {seat.lane} {number}") for number in itertools.count())
    traits, looped = seat.target.traits, playback.duration_s is not None
    playlists = [
        Playlist(each, traits.sample_rate, looped, traits.returns_media) for each in groups
    ]
    if playback.probe:
        await _probe(seat, playlists, playback.probe, ends_at, randoms)
        return
    if playback.duration_s == math.inf and len(groups) > 1:
        for playlist in itertools.cycle(playlists):
            await _play(seat, playlist, clock.now() + _ENDLESS_TURN_S, randoms)
    # In a soak each language has one long turn, since short streams would hide drift.
    for played, playlist in enumerate(playlists):
        turn_s = (ends_at - clock.now()) / (len(groups) - played)
        await _play(seat, playlist, clock.now() + turn_s, randoms)


async def _probe(
    seat: Seat, playlists: list[Playlist], probe: Probing, ends_at: float, randoms: Iterator[Random]
) -> None:
    """Each probe goes on with the next clip, and languages take turns."""
    now = seat.stage.clock.now
    due = now()
    for playlist in itertools.cycle(playlists):
        await _play(seat, playlist, min(now() + probe.length_s, ends_at), randoms)
        due += probe.every_s * max(math.ceil((now() - due) / probe.every_s), 1)
        await _pause(seat, min(due, ends_at), "rest")
        if due >= ends_at:
            return


async def _pause(
    seat: Seat, until: float, why: Literal["rest", "key_refused"], message: str = ""
) -> None:
    stage, now = seat.stage, seat.stage.clock.now()
    where = stage.worker, seat.target.label, seat.round.condition, seat.lane
    stage.log(LanePaused(now, *where, why, message))
    seat.retries.paused()
    await asyncio.sleep(until - now)


async def _play(seat: Seat, playlist: Playlist, ends_at: float, randoms: Iterator[Random]) -> None:
    playback, clock, traits = seat.stage.playback, seat.stage.clock, seat.target.traits
    session_s = 0.0
    if playback.continuous:
        # Leave room for the tail, so that we close before the vendor does.
        session_s = (traits.session_limit_s or math.inf) - playback.horizon_s
    playlist.resume()
    rollover = None
    while True:
        slots = playlist.slots(session_s, ends_at - clock.now())
        first = next(slots, None)
        if first is None:
            return
        stream = Stream(seat, itertools.chain([first], slots), next(randoms), first.clip.language)
        await stream.play(rollover)
        was_cut = stream.refusal or stream.was_frozen
        rollover = Note("rollover") if playback.continuous and not was_cut else None
        if stream.refusal:
            until = min(seat.retries.not_before, ends_at)  # a rest is in no figure
            await _pause(seat, until, "key_refused", str(stream.refusal))
        if was_cut:
            playlist.resume()


def _start_s(seat: Seat) -> float:
    """Along the ramp, and spread within a frame so that lanes' deadlines do not coincide."""
    playback = seat.stage.playback
    frame_s = seat.target.frame_ms / 1000
    along_ramp_s = playback.ramp_s * seat.lane / max(playback.lanes - 1, 1)
    return (along_ramp_s // frame_s + seat.lane * _GOLDEN_RATIO % 1) * frame_s

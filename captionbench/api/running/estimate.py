"""How long a run takes and how much audio it sends, since endpoints bill by the audio hour."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from captionbench.harness.engine.plan import TAIL_S, Playback, Round, TargetPlan
from captionbench.harness.engine.spool import Spool, SpooledClip
from captionbench.harness.engine.timeline import GAP_S, by_language, share_out
from captionbench.harness.engine.turns import gap_s
from captionbench.harness.errors import InputError


@dataclass(frozen=True)
class Estimate:
    wall_s: float
    audio_hours: float
    playing_share: float = 1.0

    def __str__(self) -> str:
        if math.isinf(self.wall_s) and self.playing_share < 1:
            minutes = f"{self.playing_share * 60:.2g} min"
            return f"Probing until stopped; every stream sends about {minutes} of audio an hour."
        if math.isinf(self.wall_s):
            return "Playing until stopped; every stream sends an hour of audio an hour."
        amount, unit = (self.wall_s, "s") if self.wall_s < 120 else (self.wall_s / 60, "min")
        amount, unit = (amount, unit) if self.wall_s < 7200 else (self.wall_s / 3600, "h")
        hours = f"{self.audio_hours:,.1f}" if self.audio_hours >= 1 else f"{self.audio_hours:.2g}"
        return f"About {amount:,.0f} {unit} of playing, and {hours} hours of audio sent in all."


def estimate(
    rounds: Sequence[Round], playback: Playback, plans: Sequence[TargetPlan] = ()
) -> Estimate:
    gaps_s = {plan.label: gap_s(plan.connections_per_minute) for plan in plans}
    wall_s = audio_s = 0.0
    for round_ in rounds:
        lanes_s = [
            _lane_s(spool, clips, playback)
            for spool in round_.spools.values()
            for clips in share_out(spool.clips, playback.jobs)
            if clips
        ]
        in_turns_s = (
            _in_turns_s(spool, playback, gaps_s[label])
            for label, spool in round_.spools.items()
            if gaps_s.get(label) and not playback.duration_s
        )
        wall_s += max([max(lanes_s) + (0 if playback.duration_s else playback.ramp_s), *in_turns_s])
        audio_s += sum(lanes_s) * playback.streams
    if probe := playback.probe:
        share = (probe.length_s + TAIL_S) / probe.every_s
        probes = (
            math.inf
            if math.isinf(wall_s)
            else math.ceil((playback.duration_s or 0) / probe.every_s)
        )
        lanes = sum(len(round_.spools) for round_ in rounds) * playback.lanes
        return Estimate(wall_s, lanes * probes * (probe.length_s + TAIL_S) / 3600, share)
    return Estimate(wall_s, audio_s / 3600)


def _in_turns_s(spool: Spool, playback: Playback, turn_s: float) -> float:
    """Until the last stream has had its turn to connect, and has played."""
    shares = [clips for clips in share_out(spool.clips, playback.jobs) if clips]
    streams = sum(len(by_language(clips) if playback.continuous else clips) for clips in shares)
    mean_s = sum(_lane_s(spool, clips, playback) for clips in shares) / streams
    return turn_s * (streams * playback.streams - 1) + mean_s


def _lane_s(spool: Spool, clips: Sequence[SpooledClip], playback: Playback) -> float:
    if playback.duration_s:
        return playback.duration_s + TAIL_S
    audio_s = sum(map(spool.seconds, clips))
    if playback.batch:
        return audio_s
    if playback.continuous:
        streams = len(by_language(clips))
        return audio_s + GAP_S * (len(clips) - streams) + TAIL_S * streams
    return audio_s + TAIL_S * len(clips)


def within_cap(
    rounds: Sequence[Round], playback: Playback, cap_hours: float | None, held_s: float = 0
) -> Playback:
    """A soak is shortened to fit the cap. Any other run that would pass it is refused."""
    if cap_hours is not None and playback.duration_s:
        lanes = sum(len(round_.spools) for round_ in rounds) * playback.lanes
        # The last tail may take a whole horizon, after the wait for media that is held.
        tail_s = playback.horizon_s + held_s
        allowed_s = cap_hours * 3600 / lanes - tail_s
        if probe := playback.probe:
            allowed_s = (allowed_s + tail_s) // (probe.length_s + tail_s) * probe.every_s
        if allowed_s <= playback.ramp_s:
            needed = lanes * (tail_s + playback.ramp_s) / 3600
            raise InputError(f"--max-audio-hours must be over {needed:.2g} for these streams")
        return replace(playback, duration_s=min(playback.duration_s, allowed_s))
    hours = estimate(rounds, playback).audio_hours
    if cap_hours is not None and hours > cap_hours:
        raise InputError(
            f"this run sends {hours:.3g} hours of audio, over --max-audio-hours {cap_hours:g}; "
            "raise it, or play less"
        )
    return playback

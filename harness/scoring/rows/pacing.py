"""How well the harness kept time, which decides whether a run is valid."""

from collections import Counter

from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.run.records import FREEZE_S, LATENESS_STEP_S, StoodStill, Tick
from captionbench.harness.scoring.distribution import Distribution
from captionbench.harness.scoring.figures import Figure, delay
from captionbench.harness.scoring.rows.adding import add_numbers
from captionbench.harness.scoring.rows.health import Messages
from captionbench.harness.scoring.rows.windows import Windows
from captionbench.harness.scoring.scorers.counts import share
from captionbench.harness.scoring.summary import HarnessFigures

_TICK_S = 1.0
_MOST_FROZEN_SHARE = 0.1  # any more, and the load was lighter than the run says

# Of a summary's `harness`, and not of a row.
FIGURES = (
    *delay("send_lateness_ms", "a frame is sent", "How late frames were sent", exported=True),
    Figure("late_share", "share", "The frames that were sent too late", exported=True),
    Figure("run_s", "s", "How long the run lasted"),
    Figure("freezes", "number", "Times that a process of ours stood still"),
    Figure("frozen_s", "s", "For how long in all"),
)


def freeze_before(tick: Tick, ticked_at: float, was_playing: bool) -> StoodStill | None:
    """Outside a soak, and in older logs, a freeze shows only as a tick that comes late."""
    length_s = round(tick.at - ticked_at - _TICK_S, 3)
    if tick.cpu_share is None or length_s <= FREEZE_S:
        return None  # only a pacing process ticks by the clock
    held_up_frames = max(tick.lateness, default=0) * LATENESS_STEP_S > FREEZE_S
    return StoodStill(ticked_at, tick.worker, length_s) if was_playing or held_up_frames else None


class Pacing:
    def __init__(self, settings: ScoringSettings) -> None:
        self.lateness = Distribution(LATENESS_STEP_S * 1000)
        self.cpu_share: dict[str, float] = {}  # the latest, by worker
        self.lost_workers = 0
        self.run_s = 0.0
        self._freezes: Counter[str | None] = Counter()  # by watched channel, if any
        self._frozen_ms: Counter[str | None] = Counter()
        self._left_out_ms = self._paced_ms = 0
        self.settings = settings
        self._late_frames = 0
        self._encoded_frames = self._encoded_late = 0
        self._peak_cpu_share: float | None = None
        self._shortfalls = Messages()

    @property
    def frozen_ms(self) -> int:
        """The channels of a watch share one process, and each tells of the same freeze."""
        return max(self._frozen_ms.values(), default=0)

    def add_freeze(self, frozen: StoodStill, is_left_out: bool) -> None:
        self._freezes[frozen.stream] += 1
        self._frozen_ms[frozen.stream] += round((frozen.length_s + frozen.asleep_s) * 1000)
        if not is_left_out:
            self.invalidate(
                f"captionbench itself stood still for {frozen.length_s:.1f} s, "
                f"about {frozen.at:.0f} s into the run, and the endpoint is not to blame "
                "for what followed"
            )
        elif frozen.stream is None:
            self._left_out_ms += round(frozen.length_s * 1000)

    def add_tick(self, tick: Tick, since: float, follows_a_freeze: bool, windows: Windows) -> None:
        self._paced_ms += round(tick.at * 1000) - round(since * 1000)
        if tick.lateness and not follows_a_freeze:
            late = self._late(tick.lateness)
            self.lateness.counts.update(tick.lateness)
            self._late_frames += late
            windows.count((), tick.at, "frames", sum(tick.lateness.values()))
            windows.count((), tick.at, "late_frames", late)
        if tick.cpu_share is not None:
            self.cpu_share[tick.worker] = tick.cpu_share
            self._peak_cpu_share = max(self._peak_cpu_share or 0, tick.cpu_share)

    def add_encoded(self, lateness: dict[int, int]) -> None:
        self._encoded_frames += sum(lateness.values())
        self._encoded_late += self._late(lateness)

    def _late(self, lateness: dict[int, int]) -> int:
        allowed = round(self.settings.late_frame_s / LATENESS_STEP_S)
        return sum(frames for steps, frames in lateness.items() if steps > allowed)

    def invalidate(self, reason: str) -> None:
        self._shortfalls.add("", reason)

    def merge(self, other: "Pacing") -> None:
        add_numbers(self, other)
        self.lateness.merge(other.lateness)
        self.cpu_share |= other.cpu_share
        self.run_s = max(self.run_s, other.run_s)
        self._freezes.update(other._freezes)
        self._frozen_ms.update(other._frozen_ms)
        self._shortfalls.merge(other._shortfalls)
        if other._peak_cpu_share is not None:
            self._peak_cpu_share = max(self._peak_cpu_share or 0, other._peak_cpu_share)

    def invalid_reasons(self) -> list[str]:
        settings = self.settings
        reasons = sorted(entry["message"] for entry in self._shortfalls.listed())
        for step, late_share in (
            ("sent", share(self._late_frames, self.lateness.count) or 0),
            ("encoded", share(self._encoded_late, self._encoded_frames) or 0),
        ):
            if late_share > settings.late_frame_share:
                reasons.append(
                    f"{late_share:.1%} of frames were {step} over "
                    f"{settings.late_frame_s * 1000:g} ms late, and "
                    f"{settings.late_frame_share * 100:g}% is allowed; "
                    "free the machine, or play fewer streams"
                )
        if self._left_out_ms > _MOST_FROZEN_SHARE * self._paced_ms:
            reasons.append(
                f"captionbench itself stood still for over {_MOST_FROZEN_SHARE:.0%} of the run; "
                "free the machine, or play fewer streams"
            )
        return reasons

    def figures(self, windows: Windows) -> HarnessFigures:
        lateness = self.lateness.figures()
        del lateness["missed"]
        return {
            "send_lateness_ms": lateness,
            "late_share": share(self._late_frames, self.lateness.count),
            "peak_cpu_share": self._peak_cpu_share,
            "lost_workers": self.lost_workers,
            "run_s": round(self.run_s, 3),
            "freezes": max(self._freezes.values(), default=0),
            "frozen_s": self.frozen_ms / 1000,
            "window_s": windows.length_s,
            "windows": windows.of_harness(),
        }

"""The kinds of network stress. The engine carries them out."""

from dataclasses import dataclass

from msgspec.structs import replace

from captionbench.harness.errors import InputError
from captionbench.harness.network_stress import NetworkStress
from captionbench.scenarios.stress.effect import NetworkEffect
from captionbench.scenarios.stress.settings import Number, setting

_WEEK_S = 604_800


@dataclass(frozen=True)
class Delay(NetworkEffect):
    """A slow network: every frame of audio is held alike."""

    ms: float = setting("ms", 200, Number(0, 20_000, "ms", "network delay"))

    def plant(self, network: NetworkStress) -> NetworkStress:
        return replace(network, delay_s=self.ms / 1000)


@dataclass(frozen=True)
class Jitter(NetworkEffect):
    """An uneven network: every frame of audio is held a random time, and keeps its order."""

    ms: float = setting("ms", 80, Number(0, 5_000, "ms", "longest hold"))

    def plant(self, network: NetworkStress) -> NetworkStress:
        return replace(network, jitter_s=self.ms / 1000)


@dataclass(frozen=True)
class Stall(NetworkEffect):
    """Frames of audio are held, then sent in a burst."""

    at_s: float = setting("at", 2, Number(0, _WEEK_S, "s", "start"))
    length_s: float = setting("for", 3, Number(0, 600, "s", "length of the hold"))
    every_s: float | None = setting("every", None, Number(0.1, _WEEK_S, "s", "interval"))

    def __post_init__(self) -> None:
        if self.every_s is not None and self.every_s <= self.length_s:
            raise InputError(
                f"a stall of {self.length_s:g} s every {self.every_s:g} s would never end; "
                "make every longer than for"
            )

    def plant(self, network: NetworkStress) -> NetworkStress:
        return replace(
            network, stall_at_s=self.at_s, stall_s=self.length_s, stall_every_s=self.every_s
        )


@dataclass(frozen=True)
class Loss(NetworkEffect):
    """Frames of audio are lost at random, and silence is sent in their place."""

    percent: float = setting("percent", 5, Number(0, 100, "%", "packet loss"))

    def plant(self, network: NetworkStress) -> NetworkStress:
        return replace(network, loss=self.percent / 100)


@dataclass(frozen=True)
class ClockSkew(NetworkEffect):
    """The sender's clock runs fast, or slow if negative."""

    ppm: float = setting("ppm", 200, Number(-100_000, 100_000, "ppm", "clock error"))

    def plant(self, network: NetworkStress) -> NetworkStress:
        return replace(network, clock_ppm=self.ppm)


@dataclass(frozen=True)
class Disconnect(NetworkEffect):
    """The connection is cut."""

    at_s: float = setting("at", 2, Number(0, _WEEK_S, "s", "start"))
    every_s: float | None = setting("every", None, Number(1, _WEEK_S, "s", "interval"))

    def plant(self, network: NetworkStress) -> NetworkStress:
        return replace(network, disconnect_at_s=self.at_s, disconnect_every_s=self.every_s)

"""What a worker is to play, and to whom. Plans are picklable, so that any process can take one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from captionbench.harness.endpoint import Endpoint, Traits
from captionbench.harness.engine.spool import Spool
from captionbench.harness.errors import InputError
from captionbench.harness.network_stress import NetworkStress
from captionbench.harness.progress import Progress

TAIL_S = 5.0  # of background after the last word, before asking to close
STILL_S = 2.0  # and on until the screen has not changed for this long
UNFLUSHED_STILL_S = 7.0  # where no close hurries a captioner, which may send a line at a time
_CONNECT_TIMEOUT_S = 10.0
_CLOSE_TIMEOUT_S = 10.0
_LOCAL_TIMEOUT_S = 120.0  # a model may have to be loaded again, or work off a backlog


@dataclass(frozen=True)
class Probing:
    """A soak that plays for `length_s` in every `every_s`, and rests in between."""

    length_s: float
    every_s: float


@dataclass(frozen=True)
class Playback:
    continuous: bool = False
    jobs: int = 1
    streams: int = 1
    duration_s: float | None = None  # loop for this long, reconnecting: a soak
    ramp_s: float = 0.0  # from the first lane's start to the last one's
    horizon_s: float = 30.0
    batch: bool = False
    keep_messages: bool = False
    seed: int = 42
    probe: Probing | None = None

    @property
    def lanes(self) -> int:
        return self.jobs * self.streams


@dataclass(frozen=True)
class Target:
    """A started endpoint, with the engine's settings for it."""

    label: str
    endpoint: Endpoint
    traits: Traits
    frame_ms: int
    connect_timeout_s: float
    close_timeout_s: float
    connections_per_minute: float | None = None

    @property
    def frame_samples(self) -> int:
        return self.traits.sample_rate * self.frame_ms // 1000


@dataclass(frozen=True)
class TargetPlan:
    label: str
    create: Callable[[], Endpoint]
    frame_ms: int | None = None
    connect_timeout_s: float | None = None
    close_timeout_s: float | None = None
    session_limit_s: float | None = None
    name: str = ""  # the kind of endpoint
    connections_per_minute: float | None = None

    async def start(self, endpoint: Endpoint, progress: Progress) -> Target:
        traits = await endpoint.start(progress)
        traits = replace(traits, session_limit_s=self.session_limit_s or traits.session_limit_s)
        frame_ms = self.frame_ms or traits.frame_ms
        shortest, longest = traits.frame_limits_ms
        if not shortest <= frame_ms <= longest:
            raise InputError(
                f"{self.label}: frame_ms is {frame_ms}, but it takes {shortest} to {longest}"
            )
        return Target(
            self.label,
            endpoint,
            traits,
            frame_ms,
            self.connect_timeout_s or (_LOCAL_TIMEOUT_S if traits.local else _CONNECT_TIMEOUT_S),
            self.close_timeout_s or (_LOCAL_TIMEOUT_S if traits.local else _CLOSE_TIMEOUT_S),
            self.connections_per_minute,
        )


@dataclass(frozen=True)
class Round:
    """One condition, played to some endpoints side by side. Rounds run one after another."""

    condition: str
    spools: Mapping[str, Spool]  # by endpoint label
    network: NetworkStress | None = None

"""What the engine asks of an endpoint, and what it offers in return.

All of this runs on the pacing loop, so nothing here may block or compute for long.
"""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from captionbench.harness.captions import Caption, Note
from captionbench.harness.display import DisplayRow
from captionbench.harness.errors import EndpointError
from captionbench.harness.progress import Progress
from captionbench.harness.run.info import Route


@dataclass(frozen=True)
class EndpointSpec:
    """`LABEL=NAME:TARGET` with its options: all that is needed to make the endpoint anywhere."""

    label: str
    name: str
    target: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # text from flags, typed from TOML
    language: str = "en"
    vocabulary: tuple[str, ...] = ()
    batch: bool = False
    plugin: object = field(default=None, repr=False)  # a class or function given to the API
    # In a run of several languages: what to tell the endpoint, by the clips' own language.
    languages: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Renewal:
    """What came of reading an endpoint's keys again."""

    secrets: tuple[str, ...] = field(default=(), repr=False)  # besides those that it began with
    trouble: str = ""  # why the last key is still used


@dataclass(frozen=True)
class Traits:
    sample_rate: int = 16_000
    frame_ms: int = 20
    frame_limits_ms: tuple[int, int] = (5, 1000)
    route: Route = "live"
    local: bool = False  # uses this machine's processor or sound card, so it runs alone
    one_stream: bool = False  # a device, which cannot play two at once
    session_limit_s: float | None = None
    # For run.json: model, revision, decoding and transport settings. Never a secret.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # The engine blanks these wherever the endpoint's words are logged or shown.
    secrets: tuple[str, ...] = field(default=(), repr=False)
    ends_turns: bool = False  # by `Caption.end_of_turn`; `serve` ends others' turns at each final
    connect_advice: str = ""  # follows the error for a connection that gets no answer
    flushes: bool = True  # a close brings its last captions at once, as that of an API does
    returns_media: bool = False  # its captions come with the sound, to a `ReturnListener`
    renew: Callable[[], Awaitable[Renewal]] | None = None  # awaited before each connection


class Listener(Protocol):
    """The engine's side of one connection. Calls after `ended` are ignored."""

    def arrived(self, message: str | bytes | None = None) -> None:
        """A message has come. Call this before parsing it: it takes the time."""

    def show(self, captions: Sequence[Caption]) -> None:
        """The captions of the message that last arrived."""

    def note(self, note: Note) -> None: ...

    def writable(self) -> None:
        """The connection, having been full, takes frames again."""

    def heard_late(self, shift_s: float) -> None:
        """A sound card now plays each sample `shift_s` after its place in the schedule."""

    def spoiled(self, reason: str) -> None:
        """Our side fell short (an underrun), which makes the run invalid."""

    def ended(self, error: EndpointError | None = None) -> None:
        """The connection is over. Unless a close was requested, that is a failure."""


@runtime_checkable
class FeedListener(Listener, Protocol):
    """Also takes captions that come back by another way than the audio went."""

    def show_rows(self, rows: Sequence[DisplayRow]) -> None:
        """The whole screen, as the message that last arrived leaves it."""


@runtime_checkable
class RelayListener(Protocol):
    def connecting_again(self) -> None:
        """What the engine holds as one connection is opening another to the endpoint."""


@runtime_checkable
class EncoderListener(Protocol):
    def encoded(self, lateness: dict[int, int]) -> None:
        """How late our own encoder was with its latest frames, counted as in a `Tick`."""


@runtime_checkable
class ReturnListener(FeedListener, Protocol):
    """Also takes media that comes back, even once the connection is over.

    A place is in seconds of the connection's audio, and an arrival is by `perf_counter`.
    """

    def returned(
        self, start_s: float, end_s: float, arrivals: Sequence[tuple[float, float]]
    ) -> None:
        """That audio has come back. `arrivals` are places in it, with when each arrived."""

    def show_returned(
        self, rows: Sequence[DisplayRow], place_s: float | None, arrived: float | None
    ) -> None:
        """The whole screen. It has no place if the sound that it came with was not found."""


def language_of(listener: Listener) -> str:
    """That of the clips which its connection will play, if the listener knows."""
    return getattr(listener, "language", "")


class Connection(Protocol):
    def write(self, frame: bytes) -> bool:
        """Send one whole frame of mono 16-bit PCM. False: taken, but wait for `writable`."""

    def request_close(self) -> None:
        """Ask for the last captions. `Listener.ended` follows when they have come."""

    def abort(self) -> None:
        """Drop the connection at once. Called last on every connection, ended or not."""


@runtime_checkable
class PackingConnection(Connection, Protocol):
    """Offers `write` in three steps, so that many connections' frames can be sent together."""

    send_packet: Callable[[bytes], object]  # never raises
    # Called when it is full or over. The engine sets it, and then goes back to `write`.
    on_full: Callable[[], None] | None

    def messages(self, frames: Iterator[bytes]) -> Iterator[Any]:
        """One for each frame. A frame is not taken until its message is asked for."""

    @staticmethod
    def pack(messages: Sequence[Any]) -> Sequence[bytes]:
        """A packet for each message. They may come from any connections of one endpoint."""


class Endpoint(Protocol):
    async def start(self, progress: Progress) -> Traits:
        """Download, load and warm up, before the clock starts, telling `progress` of each step."""

    async def connect(self, listener: Listener) -> Connection:
        """Return once audio may flow, or raise `EndpointError`. Cancelled at the deadline."""

    async def stop(self) -> Mapping[str, float]:
        """Release everything, and give what a local model used, such as `real_time_factor`.

        It may be called twice, or after a `start` that failed.
        """

"""The lines of the run log.

`at` and every other time is run time: seconds on one worker's clock since its run began. A worker's
records are in order of `at`. Logs of different workers share no stream, and may be read in any
interleaving.

A stream is one timeline. It has one connection, or several in turn if it reconnects:

    StreamOpened, Connected, ClipScheduled..., CaptionsShown..., CloseRequested, Disconnected,
    StreamEnded

A stream that never connects has a `Failure` in place of `Connected`, and its clips are still
scheduled, since the viewer lost them.

In a run with no transcript, `Examined` records take the place of the references.
"""

from typing import Literal

from msgspec import Struct

from captionbench.harness.captions import Caption, Note
from captionbench.harness.display import DisplayRow
from captionbench.harness.errors import FailureKind
from captionbench.harness.findings import FoundWord, Misfit, Span
from captionbench.harness.reference import Prediction

LATENESS_STEP_S = 0.0001
FREEZE_S = 1.5  # a process that stands still for less is only late


class _Record(Struct, frozen=True, omit_defaults=True, gc=False, tag_field="type"):
    at: float


class WorkerStarted(_Record, tag="worker_started", frozen=True):
    worker: str
    clock: float | None = None  # `perf_counter` at run time 0; processes of a machine share it


class Tick(_Record, tag="tick", frozen=True):
    """Once a second, so that time passes for the scorer when every endpoint is silent."""

    worker: str
    lateness: dict[int, int] = {}  # frames since the last tick, by lateness in steps of 0.1 ms
    cpu_share: float | None = None  # of one core, used by the pacing process


class WorkerEnded(_Record, tag="worker_ended", frozen=True):
    """A log without this record was cut short. `lost` is written for a worker that died."""

    worker: str
    outcome: Literal["finished", "stopped", "lost"]
    reason: str = ""


class Invalidated(_Record, tag="invalidated", frozen=True):
    """The harness fell short in a way that lateness does not show."""

    reason: str


class StoodStill(_Record, tag="frozen", frozen=True):
    """From `at` on we stood still, in a soak or a watch. That time is nobody else's fault."""

    worker: str
    length_s: float
    asleep_s: float = 0.0  # besides, the machine was suspended, which run time does not count
    stream: str | None = None  # a watched channel, whose stream goes on


class StreamOpened(_Record, tag="stream_opened", frozen=True):
    """Its audio begins at `at`, or under load up to 5 ms later: at its first clip's `start`."""

    stream: str  # unique in the run
    worker: str
    endpoint: str
    condition: str
    lane: int = 0  # streams of one lane follow each other, as one viewer would get them


class Connected(_Record, tag="connected", frozen=True):
    """A connection is ready. Its segments follow all earlier ones on the screen."""

    stream: str
    connect_s: float
    audio_from: float  # where its audio starts, which is 0 on the endpoint's own clock


class ClipScheduled(_Record, tag="clip_scheduled", frozen=True):
    """Logged ahead of `start`. A stream that fails logs all the clips that it still had."""

    stream: str
    clip: str
    start: float  # a word ends at start + word.end * pace
    pace: float = 1.0  # differs from 1 under a planted fast or slow sender clock
    cut_s: float | None = None  # the run's time was up: only this much of the clip is played


class CaptionsShown(_Record, tag="captions", frozen=True):
    """One message's captions, stamped on arrival."""

    stream: str
    captions: tuple[Caption, ...]


class RowsShown(_Record, tag="rows", frozen=True):
    """The whole screen, where captions come as rows. It stands in place of `CaptionsShown`."""

    stream: str
    rows: tuple[DisplayRow, ...] = ()
    # Where media comes back: when the sound that it goes with was due from us, if that was found,
    place: float | None = None
    delay_s: float | None = None  # and how much later it arrived


class Returned(_Record, tag="returned", frozen=True):
    """The sound that was due from `start` to `end` has come back. Its screens follow."""

    stream: str
    start: float
    end: float
    delays_s: tuple[float, ...] = ()  # the longest in each tenth of a second


class RawMessage(_Record, tag="message", frozen=True):
    stream: str
    text: str


class HeardLate(_Record, tag="heard_late", frozen=True):
    """From here on a sound card plays the audio `shift_s` after its schedule."""

    stream: str
    shift_s: float


class Encoded(_Record, tag="encoded", frozen=True):
    """Once a second, where frames go through an encoder of ours after they are written."""

    stream: str
    lateness: dict[int, int] = {}  # as in a `Tick`


class Noted(_Record, tag="note", frozen=True):
    stream: str
    note: Note


class CloseRequested(_Record, tag="close_requested", frozen=True):
    """Captions after this are flushed: they count for accuracy only."""

    stream: str
    drops_the_rest: bool = False  # the endpoint cannot be asked for what it still has


class Failure(_Record, tag="failure", frozen=True):
    """A connection, or an attempt at one, failed."""

    stream: str
    kind: FailureKind
    message: str
    planted: bool = False


class Disconnected(_Record, tag="disconnected", frozen=True):
    stream: str
    audio_until: float  # where the audio sent on this connection ends


class StreamEnded(_Record, tag="stream_ended", frozen=True):
    """`failed`: it ended on a failure and not by a clean close. `stopped`: we stopped it.

    `refused`: a soak's key was refused, so we played no further. `frozen`: we stood still.
    """

    stream: str
    outcome: Literal["finished", "failed", "stopped", "refused", "frozen"]


class LanePaused(_Record, tag="lane_paused", frozen=True):
    """Until its next stream a soak's lane plays nothing, which is no fault of the endpoint."""

    worker: str
    endpoint: str
    condition: str
    lane: int
    why: Literal["rest", "key_refused"]
    message: str = ""


class Transcribed(_Record, tag="transcribed", frozen=True):
    """A whole clip, unpaced (--batch) or read from a file. It has no stream."""

    endpoint: str
    condition: str
    prediction: Prediction
    failure: str | None = None
    notes: tuple[Note, ...] = ()
    failure_kind: FailureKind | None = None


class EndpointUsage(_Record, tag="usage", frozen=True):
    endpoint: str
    values: dict[str, float]


class SpeechHeard(_Record, tag="speech", frozen=True):
    """Somebody spoke. It is logged at once, for alerts that cannot wait for `Examined`."""

    stream: str
    start: float
    end: float


class Examined(_Record, tag="examined", frozen=True):
    """What was found in a stream's sound from `start` to `end`, where no transcript is known.

    A stream's pieces come in order and do not overlap. No word that ends by `end` is found later.
    """

    stream: str
    start: float
    end: float
    words: tuple[FoundWord, ...] = ()  # in order
    speech: tuple[Span, ...] = ()
    gaps: tuple[Span, ...] = ()  # one that goes on from the last piece begins where that one ended
    misfits: tuple[Misfit, ...] = ()
    in_a_loop: bool = False  # its words were said in other laps too, and any may be meant


class SecondOpinion(_Record, tag="second_opinion", frozen=True):
    """What another recogniser made of some of the sound, beside the captions for it."""

    stream: str
    start: float
    end: float
    recogniser: str
    heard: str
    captioned: str


Record = (
    WorkerStarted
    | Tick
    | WorkerEnded
    | Invalidated
    | StoodStill
    | StreamOpened
    | Connected
    | ClipScheduled
    | CaptionsShown
    | RowsShown
    | Returned
    | RawMessage
    | HeardLate
    | Encoded
    | Noted
    | CloseRequested
    | Failure
    | Disconnected
    | StreamEnded
    | LanePaused
    | Transcribed
    | EndpointUsage
    | SpeechHeard
    | Examined
    | SecondOpinion
)

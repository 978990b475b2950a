"""How an endpoint's connections fared under one condition."""

from collections import Counter
from typing import get_args

from captionbench.harness.captions import Note
from captionbench.harness.errors import FailureKind
from captionbench.harness.run.records import Failure
from captionbench.harness.scoring.distribution import Distribution
from captionbench.harness.scoring.figures import Figure, Figures, delay
from captionbench.harness.scoring.rows.adding import add_numbers
from captionbench.harness.scoring.rows.drift import RunDrift
from captionbench.harness.scoring.rows.incidents import Incidents
from captionbench.harness.scoring.rows.returns import ReturnTally
from captionbench.harness.scoring.rows.sound import SoundTally

LISTED_MESSAGES = 20
_MESSAGE_CHARACTERS = 300
_MILLIONTHS = 10**6  # sums are kept whole, since a sum of floats depends on its order
LAST_WORDS_LOST = (
    "a stream's last words had not come when we stopped waiting, and this endpoint cannot be asked "
    "for them; they count as dropped, though it may only have been slow"
)
_NO_ANSWER = (
    "it took the audio and never sent a caption; "
    "check its model, language and protocol, or see what it sent with --keep-messages"
)
# A session that reaches the vendor's time limit is a rollover.
FAILURE_KINDS = [kind for kind in get_args(FailureKind) if kind != "expired"]

FIGURES = (
    Figure("streams.failed_as_planted", "number", "Failed streams that a planted fault ended"),
    Figure("streams.lost_by_harness", "number", "Streams that died with a worker of ours"),
    *delay("connect_ms", "a connection is ready", "The time to connect", exported=True),
    Figure("reconnects", "number", "Connections made again after a failure", exported=True),
    Figure("rollovers", "number", "Sessions that were renewed at the vendor's time limit"),
    Figure("failures.count", "number", "Connections, and attempts at one, that failed"),
    Figure("failures.planted", "number", "Those that network stress planted"),
    Figure("failures.by_kind.*", "number", "Those of one kind, such as `timeout`"),
    Figure("retries.count", "number", "Requests that were made again"),
    Figure("retries.rate_limits", "number", "Waits for the endpoint's rate limit"),
    Figure("retries.lost_s", "s", "The time that both cost"),
    Figure("key_refused.count", "number", "Spells in which a soak's key was refused"),
    Figure("key_refused.total_s", "s", "The time in them, when nothing was played or charged"),
    Figure("outages.count", "number", "Spells from a failure to the next caption", exported=True),
    Figure("outages.total_s", "s", "The time in them", exported=True),
    *delay("outages.recovery_ms", "captions return after an outage", "The length of an outage"),
    Figure(
        "stalls.count",
        "number",
        "Spells of speech with a connection and no caption",
        by_the_clock=True,
        exported=True,
    ),
    Figure("stalls.total_s", "s", "The time in them", exported=True),
    Figure("stalls.longest_s", "s", "The longest of them"),
    Figure(
        "transport.*",
        None,
        "`count`, `total` and `mean` of what WebRTC reports, such as `jitter_ms`",
    ),
    Figure("cost.*", None, "The same of the costs that an endpoint reports"),
)


class Messages:
    """Counts of a few messages of each kind: the first in sorted order, whenever they came."""

    def __init__(self) -> None:
        self._by_kind: dict[str, Counter[str]] = {}

    def add(self, kind: str, message: str, times: int = 1) -> None:
        counts = self._by_kind.setdefault(kind, Counter())
        counts[message[:_MESSAGE_CHARACTERS]] += times
        if len(counts) > LISTED_MESSAGES:
            del counts[max(counts)]

    def merge(self, other: "Messages") -> None:
        for kind, counts in other._by_kind.items():
            for message, times in counts.items():
                self.add(kind, message, times)

    def listed(self) -> list[Figures]:
        """The commonest first."""
        found = sorted(
            (-count, kind, message)
            for kind, counts in self._by_kind.items()
            for message, count in counts.items()
        )
        return [{"kind": kind, "message": text, "count": -count} for count, kind, text in found]


class Health:
    def __init__(self) -> None:
        self.streams = 0
        self.failed_streams = 0
        self.failed_as_planted = 0  # of the failed streams
        self.lost_streams = 0  # with a worker of ours
        self.connect = Distribution()
        self.answered = False  # with any text or label
        self.reconnects = 0
        self.rollovers = 0
        self.failures: Counter[str] = Counter()  # by kind
        self.planted_failures = 0
        self.retries = 0
        self.rate_limits = 0
        self.key_refusals = 0
        self.key_refused_ms = 0
        self.outages = 0
        self.outage_ms = 0
        self.recovery = Distribution()
        self.stalls = 0
        self.stall_ms = 0
        self.longest_stall_ms = 0
        self.incidents = Incidents()
        self.drift = RunDrift()
        self.sound = SoundTally()
        self.returns = ReturnTally()
        self._waited_ms = 0
        self._causes = Messages()
        self._notes = Messages()
        self._noted: Counter[tuple[str, str]] = Counter()
        self._noted_sums: Counter[tuple[str, str]] = Counter()

    def add_failure(self, failure: Failure) -> None:
        if failure.kind == "expired":
            self.rollovers += 1
        else:
            self.failures[failure.kind] += 1
            self.planted_failures += failure.planted
        self._causes.add(failure.kind, failure.message)

    def add_note(self, note: Note) -> None:
        self.retries += note.kind == "retry"
        self.rate_limits += note.kind == "rate_limit"
        self.rollovers += note.kind == "rollover"
        if note.message:
            self._notes.add(note.kind, note.message)
        for name, value in note.values.items():
            if name == "lost_s":
                self._waited_ms += round(value * 1000)
            else:
                self._noted[note.kind, name] += 1
                self._noted_sums[note.kind, name] += round(value * _MILLIONTHS)

    def merge(self, other: "Health") -> None:
        """But for `sound`: a run with no transcript is scored in one piece."""
        longest_stall_ms = max(self.longest_stall_ms, other.longest_stall_ms)
        add_numbers(self, other)
        self.longest_stall_ms = longest_stall_ms
        self.answered |= other.answered
        self.drift.lag.merge(other.drift.lag)
        for name in ("connect", "recovery", "incidents", "returns", "_causes", "_notes"):
            getattr(self, name).merge(getattr(other, name))
        for name in ("failures", "_noted", "_noted_sums"):
            getattr(self, name).update(getattr(other, name))

    def figures(self, words_were_said: bool) -> Figures:
        notes = self._notes.listed()
        # Where every stream failed, the failure is the cause.
        closed_some = self.connect.count and self.streams > self.failed_streams
        # Where media came back, its reader has said what that held.
        is_explained = self.returns.stream_delay.count and notes
        if words_were_said and closed_some and not (self.answered or is_explained):
            notes.insert(0, {"kind": "warning", "message": _NO_ANSWER, "count": 1})
        return {
            "streams": {
                "count": self.streams,
                "failed": self.failed_streams,
                "failed_as_planted": self.failed_as_planted,
                "lost_by_harness": self.lost_streams,
            },
            "connect_ms": self.connect.figures(),
            "reconnects": self.reconnects,
            "rollovers": self.rollovers,
            "failures": {
                "count": self.failures.total(),
                "planted": self.planted_failures,
                "by_kind": {kind: self.failures[kind] for kind in FAILURE_KINDS},
                "causes": self._causes.listed(),
            },
            "retries": {
                "count": self.retries,
                "rate_limits": self.rate_limits,
                "lost_s": self._waited_ms / 1000,
            },
            "key_refused": {"count": self.key_refusals, "total_s": self.key_refused_ms / 1000},
            "outages": {
                "count": self.outages,
                "total_s": self.outage_ms / 1000,
                "recovery_ms": self.recovery.figures(),
            },
            "stalls": {
                "count": self.stalls,
                "total_s": self.stall_ms / 1000,
                "longest_s": self.longest_stall_ms / 1000 if self.stalls else None,
            },
            **self.incidents.figures(),
            **self.sound.figures(),
            "transport": self._values("transport"),
            "cost": self._values("cost"),
            "notes": notes,
        }

    def _values(self, kind: str) -> Figures:
        return {
            name: {"count": count, "total": total, "mean": round(total / count, 6)}
            for (noted, name), count in sorted(self._noted.items())
            if noted == kind
            for total in [self._noted_sums[noted, name] / _MILLIONTHS]
        }

"""Asking for finals, for endpoints that finalise only when told to.

The policy then sets the final delay. It hears the audio and nothing else, as a real client would.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from captionbench.harness.audio import PCM_SAMPLE_BYTES, Samples, resample
from captionbench.harness.captions import Caption, CaptionWord, Note
from captionbench.harness.endpoint import Connection, Endpoint, EndpointSpec, Listener, Traits
from captionbench.harness.errors import EndpointError
from captionbench.harness.machine.speech_detector import SAMPLE_RATE, silero
from captionbench.harness.progress import Progress
from captionbench.streamers.hosted.endpoint import HostedEndpoint
from captionbench.streamers.hosted.pauses import PauseOptions, utterances
from captionbench.streamers.hosted.recogniser import pause_settings
from captionbench.streamers.protocols.relay import Relay, Relayed

_LATE_COMMIT_S = 0.5
_LONGEST_LEAD_IN_S = 3.0


class Flushable(Connection, Protocol):
    def flush(self) -> None:
        """Ask for the audio so far to be finalised."""


class FlushableEndpoint(Endpoint, Protocol):
    async def connect(self, listener: Listener) -> Flushable: ...


class CommitAtIntervals:
    def __init__(self, endpoint: FlushableEndpoint, interval_s: float) -> None:
        self._endpoint = endpoint
        self._interval_s = interval_s

    async def start(self, progress: Progress) -> Traits:
        traits = await self._endpoint.start(progress)
        self._interval_bytes = round(self._interval_s * traits.sample_rate) * PCM_SAMPLE_BYTES
        return replace(traits, settings={**traits.settings, "commit_interval_s": self._interval_s})

    async def connect(self, listener: Listener) -> Connection:
        return _Counting(await self._endpoint.connect(listener), self._interval_bytes)

    async def stop(self) -> Mapping[str, float]:
        return await self._endpoint.stop()


class _Counting:
    def __init__(self, connection: Flushable, interval_bytes: int) -> None:
        self._connection = connection
        self._interval_bytes = interval_bytes
        self._uncommitted_bytes = 0

    def write(self, frame: bytes) -> bool:
        has_room = self._connection.write(frame)
        self._uncommitted_bytes += len(frame)
        if self._uncommitted_bytes >= self._interval_bytes:
            self._uncommitted_bytes = 0
            self._connection.flush()
        return has_room

    def request_close(self) -> None:
        self._connection.request_close()

    def abort(self) -> None:
        self._connection.abort()


class CommitAtPauses:
    """A copy of the audio goes to a pause detector, in a process of its own."""

    def __init__(
        self, endpoint: FlushableEndpoint, spec: EndpointSpec, pauses: PauseOptions
    ) -> None:
        self._endpoint = endpoint
        self._spec = spec
        self._pauses = pauses
        self._detector: HostedEndpoint | None = None

    async def start(self, progress: Progress) -> Traits:
        traits = await self._endpoint.start(progress)
        self._sample_rate = rate = traits.sample_rate
        pauses = self._pauses
        self._detector = HostedEndpoint(self._spec, lambda _: _PauseFinder(rate, pauses), Traits())
        await self._detector.start(progress)
        return replace(traits, settings={**traits.settings, **pause_settings(pauses)})

    async def connect(self, listener: Listener) -> Connection:
        assert self._detector
        watched = self._watch(listener)
        watched.detector = await self._detector.connect(watched)
        try:
            watched.connection = await self._endpoint.connect(listener)
        except BaseException:
            watched.detector.abort()
            raise
        return watched

    async def stop(self) -> Mapping[str, float]:
        if self._detector:
            await self._detector.stop()
        return await self._endpoint.stop()

    def _watch(self, listener: Listener) -> "_Watched":
        return _Watched(listener, self._sample_rate)


class RequestPerUtterance(CommitAtPauses):
    """For servers that transcribe all the audio of a request, and answer when it ends.

    Like their own clients, we do not ask them to put words to a long wait, or to the last silence.
    """

    def __init__(self, endpoint: Relayed, spec: EndpointSpec, pauses: PauseOptions) -> None:
        super().__init__(endpoint, spec, pauses)

    def _watch(self, listener: Listener) -> "_Watched":
        return _WatchedRequests(listener, self._sample_rate)


class _PauseFinder:
    """A streamer whose wordless captions give each utterance's start, and then its end."""

    def __init__(self, sample_rate: int, pauses: PauseOptions) -> None:
        self.sample_rate = sample_rate
        self._pauses = pauses
        silero()

    def captions(self, audio: Iterator[Samples]) -> Iterator[Caption]:
        begun = -1
        for utterance in utterances(resample(audio, self.sample_rate, SAMPLE_RATE), self._pauses):
            if utterance.number > begun:
                begun = utterance.number
                yield Caption(begun, "", False, (CaptionWord("", start=utterance.start_s),))
            if utterance.ended:
                found_s = utterance.start_s + len(utterance.samples) / SAMPLE_RATE
                yield Caption(utterance.number, "", True, (CaptionWord("", end=found_s),))


class _Watched:
    """The engine's `Connection`, and the detector's `Listener`."""

    connection: Flushable
    detector: Connection

    def __init__(self, listener: Listener, sample_rate: int) -> None:
        self._listener = listener
        self._bytes_per_s = sample_rate * PCM_SAMPLE_BYTES
        self._sent_bytes = 0

    def write(self, frame: bytes) -> bool:
        has_room = self.connection.write(frame)
        self.detector.write(frame)
        self._sent_bytes += len(frame)
        return has_room

    def request_close(self) -> None:
        self.detector.abort()
        self.connection.request_close()

    def abort(self) -> None:
        self.detector.abort()
        self.connection.abort()

    def show(self, captions: Sequence[Caption]) -> None:
        if not captions[0].final:
            return
        self._commit()
        behind_s = self._sent_bytes / self._bytes_per_s - (captions[0].words[0].end or 0)
        if behind_s > _LATE_COMMIT_S:
            late = "our pause detector fell behind the audio, so a commit was late"
            self._listener.note(Note("warning", late, {"behind_s": behind_s}))

    def _commit(self) -> None:
        self.connection.flush()

    def ended(self, error: EndpointError | None = None) -> None:
        self._listener.spoiled(f"our pause detector stopped: {error}")

    def arrived(self, message: str | bytes | None = None) -> None: ...

    def note(self, note: Note) -> None: ...

    def writable(self) -> None: ...

    def heard_late(self, shift_s: float) -> None: ...

    def spoiled(self, reason: str) -> None: ...


class _WatchedRequests(_Watched):
    connection: Relay
    _heard_speech = _closing = False

    def request_close(self) -> None:
        self._closing = True
        self.detector.request_close()  # it ends the last utterance, if one is open

    def show(self, captions: Sequence[Caption]) -> None:
        self._heard_speech = True
        if (start_s := captions[0].words[0].start) is not None:
            self.connection.skip_to(start_s, at_least_s=_LONGEST_LEAD_IN_S)
        super().show(captions)

    def _commit(self) -> None:
        self.connection.hand_over()

    def ended(self, error: EndpointError | None = None) -> None:
        if error or not self._closing:
            super().ended(error)
        elif self._heard_speech:  # if we heard none at all, the server is the better judge
            self.connection.skip_the_rest()
        if self._closing:
            self.connection.request_close()

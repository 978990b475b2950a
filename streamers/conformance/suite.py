"""The checks. They allow for a poor recogniser, and look for faults in passing results on."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import LCSseq

from captionbench.harness.audio import Samples, blocks_at, join, to_pcm
from captionbench.harness.clip import Clip
from captionbench.harness.endpoint import Endpoint, Traits
from captionbench.harness.engine.turns import Turns, growing_waits
from captionbench.harness.errors import EndpointError
from captionbench.harness.limits import HOLD_S
from captionbench.harness.progress import Progress, silent
from captionbench.harness.scoring.text.words import basic_words
from captionbench.streamers.conformance.probe import Broken, Probe
from captionbench.streamers.network.secrets import blanked

_PAUSE_S = 1.5
_BURST_S = 40  # more than a hosted streamer holds before it is full
_LONGEST_WRITE_S = 1.0
_TAIL_WORDS = 3
_LEAD_IN_S = 4  # a return may appear only once the programme flows
_STILL_S = 7  # longer than a segment of HLS


@dataclass(frozen=True)
class Finding:
    check: str
    passed: bool
    detail: str


async def check_conformance(
    endpoint: Endpoint,
    clip: Clip,
    progress: Progress = silent,
    *,
    paced: bool = True,
    patience_s: float = 30.0,
    connections_per_minute: float | None = None,
) -> AsyncIterator[Finding]:
    """Start the endpoint, play `clip` to it in several ways, and stop it."""
    try:
        traits = await endpoint.start(progress)
        turns = Turns(connections_per_minute, asyncio.get_running_loop().time)
        kind = _ProgrammeSuite if traits.one_stream else _Suite
        suite = kind(endpoint, traits, clip, paced, patience_s, turns, progress)
        checks = {
            "order": suite.order,
            "revisions": suite.revisions,
            "tail": suite.tail,
            "cancellation": suite.cancellation,
            "back-pressure": suite.back_pressure,
            "errors": suite.errors,
        }
        for name, check in checks.items():
            try:
                yield Finding(name, True, await check())
            except (Broken, EndpointError) as error:
                yield Finding(name, False, suite.without_secrets(str(error)))
    finally:
        await endpoint.stop()


class _Suite:
    def __init__(
        self,
        endpoint: Endpoint,
        traits: Traits,
        clip: Clip,
        paced: bool,
        patience_s: float,
        turns: Turns,
        progress: Progress,
    ) -> None:
        self._endpoint = endpoint
        self._traits = traits
        self._turns = turns
        self._progress = progress
        self._patience_s = patience_s
        self._frame_s = traits.frame_ms / 1000 if paced else 0
        self._said = basic_words(clip.reference.text)
        self._speech = join(blocks_at(clip.audio, traits.sample_rate))
        self._whole: Probe | None = None
        self._failures: list[EndpointError] = []

    async def order(self) -> str:
        probe = await self._played_whole()
        for warning in {note.message: None for note in probe.notes if note.kind == "warning"}:
            self._progress(f"Warning: {self.without_secrets(warning)}")
        shown = self._check_heard(probe)
        if probe.unstamped:
            raise Broken("it showed captions without calling `arrived` first")
        if LCSseq.similarity(self._said, shown) < 0.8 * self._right(shown):
            raise Broken(f'its segments, by number, are out of order: "{probe.screen}"')
        return f'it ends with "{probe.screen}"'

    async def revisions(self) -> str:
        probe = await self._played_whole()
        self._check_heard(probe)
        self._check_not_repeated(probe, "results pile up, where they should replace each other")
        segments = len({caption.segment for caption in probe.captions})
        return f"captions: {len(probe.captions)}, in segments: {segments}"

    async def tail(self) -> str:
        async with self._connected() as probe:
            await probe.send(self._frames(self._speech), self._frame_s)
            await probe.close()
        patient = self._check_heard(await self._played_whole())
        shown = basic_words(probe.screen)
        if len(shown) < len(patient) and not {patient[-1], self._said[-1]} & set(
            shown[-_TAIL_WORDS:]
        ):
            raise Broken(f'closed as the speech ended, it lost the last words: "{probe.screen}"')
        return "closed as the speech ended, it still gave the last words"

    async def cancellation(self) -> str:
        await self._turns.wait()
        connecting = asyncio.create_task(self._endpoint.connect(Probe(self._patience_s)))
        await asyncio.sleep(0)
        connecting.cancel()
        with suppress(asyncio.CancelledError, EndpointError):
            (await connecting).abort()
        async with self._connected() as aborted:
            await aborted.send(self._frames(self._speech), self._frame_s)
        captions_at_abort = len(aborted.captions)
        probe = await self._play_whole()
        if len(aborted.captions) > captions_at_abort:
            raise Broken("it showed captions after it was aborted")
        self._check_heard(probe)
        self._check_not_repeated(probe, "words of an aborted stream came back in the next")
        return "after a cancelled connection and an aborted one, the next is whole"

    async def back_pressure(self) -> str:
        has_connected = False
        try:
            async with self._connected() as probe:
                has_connected = True
                await probe.send(self._frames(self._speech, _BURST_S), 0)
                if probe.longest_write_s > _LONGEST_WRITE_S:
                    raise Broken(f"a write blocked for {probe.longest_write_s:.1f} s")
                await probe.close()
        except EndpointError as error:
            if error.kind == "connect" or not has_connected or self._whole is None:
                raise
            return f"it refuses audio faster than real time: {self.without_secrets(str(error))}"
        self._check_heard(probe)
        return f"it took {_BURST_S} s of audio at once; times full: {probe.times_full}"

    async def errors(self) -> str:
        async with self._connected() as probe:
            with suppress(EndpointError):  # it may refuse, but must end
                await probe.close()
        self._failures += filter(None, [probe.error])
        for message in map(str, self._failures):
            if not message or "\n" in message:
                raise Broken(f"an error is not one line: {message!r}")
            if message != self.without_secrets(message):
                raise Broken("an error holds a secret")
        return "a stream with no audio ends, and errors are one line with no secret"

    def without_secrets(self, text: str) -> str:
        return blanked(text, self._traits.secrets)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Probe]:
        try:
            probe = await self._connect_in_turn()
            try:
                yield probe
            finally:
                probe.connection.abort()
        except EndpointError as error:
            self._failures.append(error)
            raise

    async def _connect_in_turn(self) -> Probe:
        waits = growing_waits()
        while True:
            await self._turns.wait()
            probe = Probe(self._patience_s)
            try:
                async with asyncio.timeout(self._patience_s):
                    probe.connection = await self._endpoint.connect(probe)
            except TimeoutError:
                advice = self._traits.connect_advice
                raise Broken(f"it did not connect in {self._patience_s:g} s{advice}") from None
            except EndpointError as error:
                if (wait_s := self._turns.wait_after(error, waits)) is None:
                    raise
                self._progress(f"Waiting {wait_s:g} s: {self.without_secrets(str(error))}")
                await asyncio.sleep(wait_s)
            else:
                return probe

    async def _play_whole(self) -> Probe:
        async with self._connected() as probe:
            await probe.send(self._frames(self._speech, _PAUSE_S), self._frame_s)
            await probe.close()
        return probe

    async def _played_whole(self) -> Probe:
        self._whole = self._whole or await self._play_whole()
        return self._whole

    def _frames(self, speech: Samples, silence_s: float = 0) -> list[bytes]:
        rate = self._traits.sample_rate
        size = rate * self._traits.frame_ms // 1000
        count = -(-(len(speech) + round(silence_s * rate)) // size)
        padded = np.pad(speech, (0, count * size - len(speech)))
        return [to_pcm(frame) for frame in padded.reshape(count, size)]

    def _right(self, shown: list[str]) -> int:
        return (Counter(self._said) & Counter(shown)).total()

    def _check_heard(self, probe: Probe) -> list[str]:
        shown = basic_words(probe.screen)
        if self._right(shown) < len(self._said) / 3:
            raise Broken(f'for "{" ".join(self._said)}" it ends with "{probe.screen}"')
        return shown

    def _check_not_repeated(self, probe: Probe, cause: str) -> None:
        if len(basic_words(probe.screen)) > 1.5 * len(self._said):
            raise Broken(f'{cause}: "{probe.screen}"')


class _ProgrammeSuite(_Suite):
    """For a captioner that cannot be asked to flush, and goes on by itself after we have left."""

    async def tail(self) -> str:
        probe = await self._played_whole()
        if not set(self._said[-_TAIL_WORDS:]) & set(self._check_heard(probe)[-_TAIL_WORDS:]):
            raise Broken(f'with silence after the speech, it lost the last words: "{probe.screen}"')
        return "with silence after the speech, it gave the last words"

    async def cancellation(self) -> str:
        self._check_heard(await self._played_whole())
        async with self._connected() as aborted:
            await aborted.send(self._silence(_PAUSE_S), self._frame_s)
        self._check_heard(await self._play_whole())
        return "after a programme was cut off, the next is captioned"

    async def back_pressure(self) -> str:
        self._check_heard(await self._played_whole())
        probe = await self._play_whole(in_a_burst=True)
        if probe.longest_write_s > _LONGEST_WRITE_S:
            raise Broken(f"a write blocked for {probe.longest_write_s:.1f} s")
        self._check_heard(probe)
        return f"it captioned speech that came in a burst; times full: {probe.times_full}"

    async def _play_whole(self, in_a_burst: bool = False) -> Probe:
        speech = self._frames(self._speech)
        async with self._connected() as probe:
            await probe.send(self._silence(_LEAD_IN_S), self._frame_s)
            if in_a_burst:  # as after a stall of the network
                await asyncio.sleep(len(speech) * self._frame_s)
            await probe.send(speech, 0 if in_a_burst else self._frame_s)
            longest_s = self._patience_s + HOLD_S * self._traits.returns_media
            for _ in range(0, round(longest_s), _STILL_S):
                before = probe.screen
                await probe.send(self._silence(_STILL_S), self._frame_s)
                if before and probe.screen == before:
                    break
            await probe.close()
        return probe

    def _silence(self, seconds: float) -> list[bytes]:
        return self._frames(self._speech[:0], seconds)

"""Having another recogniser hear a sample of the sound, to set beside the captions."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from difflib import SequenceMatcher
from typing import Any

from msgspec.structs import replace

from captionbench.api.running.endpoints import plan_endpoints
from captionbench.api.running.scenario import Scenario
from captionbench.api.watching.options import SECOND
from captionbench.api.watching.recent_sound import RecentSound
from captionbench.harness.audio import Samples, join, resample, to_pcm
from captionbench.harness.captions import Caption, Note
from captionbench.harness.display import Display
from captionbench.harness.endpoint import Connection
from captionbench.harness.engine.clock import Clock
from captionbench.harness.engine.link import Link
from captionbench.harness.engine.plan import Target
from captionbench.harness.engine.waiting import either
from captionbench.harness.errors import EndpointError, InputError
from captionbench.harness.findings import FoundWord
from captionbench.harness.options import read_seconds
from captionbench.harness.progress import Progress
from captionbench.harness.run import records
from captionbench.harness.run.records import Record
from captionbench.harness.scoring.display.delivered import DisplayWords
from captionbench.scenarios.finding import SAMPLE_RATE

_EVERY = "5m"
_ANCHOR_WORDS = 3  # found in a row, which leaves no doubt of their place in the captions
_SHORTEST_S = 5.0
_SILENCE_S = 1.0  # after the last word, so that a live endpoint finishes it
_PATIENCE_S = 120.0
_REMEMBERED_S = 150.0
_NEAR_S = 5.0


class SecondRecogniser:
    """One endpoint, which hears the samples of all channels in turn."""

    target: Target

    def __init__(self, spec: Any, options: Mapping[str, Any], language: str) -> None:
        options = dict(options)
        self.every_s = read_seconds(options.pop("every", _EVERY), f"{SECOND}.every")
        scenario = Scenario(endpoint={SECOND: spec}, option=options, batch=True)
        try:
            [self.plan] = plan_endpoints(scenario, language)
            self._endpoint = self.plan.create()
        except InputError:  # it only streams, or else it is refused again
            [self.plan] = plan_endpoints(replace(scenario, batch=False), language)
            self._endpoint = self.plan.create()
        self._turn = asyncio.Lock()

    async def start(self, progress: Progress) -> None:
        self._loop = asyncio.get_running_loop()
        self.target = await self.plan.start(self._endpoint, progress)

    @property
    def settings(self) -> dict[str, Any]:
        return {"name": self.plan.name, "every_s": self.every_s, **self.target.traits.settings}

    async def stop(self) -> None:
        await self._endpoint.stop()

    def ask(self, samples: Samples) -> Future[str]:
        """From any thread. It fails with `EndpointError`."""
        rate = self.target.traits.sample_rate
        padded = [samples, samples[: round(_SILENCE_S * SAMPLE_RATE)] * 0]
        pcm = to_pcm(join(resample(padded, SAMPLE_RATE, rate)))
        return asyncio.run_coroutine_threadsafe(self._transcribe(pcm), self._loop)

    async def _transcribe(self, pcm: bytes) -> str:
        screen: dict[int, str] = {}

        def log(record: Record) -> None:
            if isinstance(record, records.CaptionsShown):
                screen.update((caption.segment, caption.text) for caption in record.captions)

        async with self._turn:
            link = Link(self.target, "", Clock(), log)
            link.attach(0.0)
            try:
                if connection := await link.connect():
                    await self._send(pcm, link, connection)
                if not link.end.is_set():
                    await link.close(self.target.close_timeout_s)
            finally:
                link.abort()
        if link.error:
            raise link.error
        return " ".join(" ".join(screen[segment] for segment in sorted(screen)).split())

    async def _send(self, pcm: bytes, link: Link, connection: Connection) -> None:
        size, frame_s = 2 * self.target.frame_samples, self.target.frame_ms / 1000
        room, due = asyncio.Event(), self._loop.time()
        link.on_writable = room.set
        try:
            async with asyncio.timeout(_PATIENCE_S):
                for first in range(0, len(pcm), size):
                    if self.target.traits.route != "batch":
                        await asyncio.sleep((due := due + frame_s) - self._loop.time())
                    room.clear()
                    if link.end.is_set():
                        return
                    if not connection.write(pcm[first : first + size].ljust(size, b"\0")):
                        await either(room, link.end)
        except TimeoutError:
            link.ended(EndpointError("the endpoint stopped reading", "blocked"))


class Sampler:
    """Takes the samples of one channel. Each begins and ends between two found words.

    A live channel passes samples by while the recogniser is busy. A recording waits for it.
    """

    def __init__(self, recogniser: SecondRecogniser, may_wait: bool) -> None:
        self._recogniser = recogniser
        self._may_wait = may_wait
        self._sound = RecentSound()
        self._rows = DisplayWords()
        self._connections = 0
        # By connection and segment: when it first showed, when it last changed, and its text.
        self._segments: dict[tuple[int, int], tuple[float, float, str]] = {}
        self._due = 0.0
        self._asked: list[tuple[records.SecondOpinion, Future[str]]] = []

    def hear(self, start: float, samples: Samples) -> None:
        self._sound.hear(start, samples)

    def see(self, record: Record) -> None:
        match record:
            case records.Connected():
                self._connections += 1
            case records.CaptionsShown():
                self._show(record.at, record.captions)
            case records.RowsShown():
                for at, captions in self._rows.show(Display(record.at, record.rows)):
                    self._show(at, captions)
            case records.Examined():
                for at, captions in self._rows.release():
                    self._show(at, captions)
                self._sample(record)
                self._forget(record.at - _REMEMBERED_S)

    def answers(self, all_of_them: bool) -> Iterator[Record]:
        if all_of_them:
            wait([answer for _, answer in self._asked])
        while self._asked and self._asked[0][1].done():
            asked, answer = self._asked.pop(0)
            if error := answer.exception():
                note = Note("warning", f"the second recogniser failed: {error}")
                yield records.Noted(asked.at, asked.stream, note)
            else:
                yield replace(asked, heard=answer.result())

    def _show(self, at: float, captions: Sequence[Caption]) -> None:
        for caption in captions:
            key = self._connections, caption.segment
            self._segments[key] = self._segments.get(key, (at,))[0], at, caption.text

    def _forget(self, before: float) -> None:
        for key, (_, changed_at, _) in list(self._segments.items()):
            if changed_at < before:
                del self._segments[key]
        for number in sorted(self._rows.passages)[:-100]:
            del self._rows.passages[number]

    def _sample(self, piece: records.Examined) -> None:
        if piece.start < self._due or not (cut := self._cut(piece.words)):
            return
        start, end, captioned = cut
        if end - start < _SHORTEST_S or start < self._sound.span_s[0]:
            return
        answers = [answer for _, answer in self._asked]
        if wait(answers, None if self._may_wait else 0).not_done:
            return
        self._due = piece.start + self._recogniser.every_s
        name = self._recogniser.plan.name
        asked = records.SecondOpinion(piece.at, piece.stream, start, end, name, "", captioned)
        self._asked.append((asked, self._recogniser.ask(self._sound.between(start, end))))

    def _cut(self, found: Sequence[FoundWord]) -> tuple[float, float, str] | None:
        """A stretch of sound, and all the captions for it, whether found or not."""
        if not found:
            return None
        times = [word.shown_at for word in found]
        shown = [
            word
            for _, (first_at, changed_at, text) in sorted(self._segments.items())
            if first_at <= max(times) + _NEAR_S and changed_at >= min(times) - _NEAR_S
            for word in text.split()
        ]
        said = [_bare(word.text) for word in found]
        matcher = SequenceMatcher(None, said, [_bare(word) for word in shown], autojunk=False)
        # Each found word that directly follows another, with its place among those shown.
        places = {
            run.a + step: run.b + step
            for run in matcher.get_matching_blocks()
            if run.size >= _ANCHOR_WORDS
            for step in range(1, run.size)
        }
        if not (third := len(places) // 3):
            return None

        def pause_before(word: int) -> float:
            return found[word].start - found[word - 1].end

        # At pauses, since a recogniser makes words up where a phrase is cut short.
        words = list(places)
        first, after = (
            max(part, key=pause_before) for part in (words[:third], words[::-1][:third])
        )
        start, end = (round(found[at].start - pause_before(at) / 2, 3) for at in (first, after))
        return start, end, " ".join(shown[places[first] : places[after]])


def _bare(word: str) -> str:
    return "".join(filter(str.isalnum, word.casefold()))

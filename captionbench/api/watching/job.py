"""`captionbench watch`: check everything, follow each channel, and score what is logged."""

import asyncio
import math
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from os import PathLike
from typing import Unpack

from msgspec.structs import replace

from captionbench.api.running.job import check_junit, conclude, new_folder_path, on_a_free_thread
from captionbench.api.running.live_scoring import LiveScorer, LiveSinks, Scored
from captionbench.api.running.run_json import describe_run, store_inputs
from captionbench.api.running.settings import playback_of, scoring_of
from captionbench.api.running.workers import cancelled_by_signals
from captionbench.api.stored.result import Result
from captionbench.api.watching.channel import Channel
from captionbench.api.watching.live import WatchedStream
from captionbench.api.watching.options import WatchOptions, WatchPlan
from captionbench.api.watching.recording import WatchedRecording
from captionbench.api.watching.second_recogniser import Sampler, SecondRecogniser
from captionbench.api.watching.worst_moments import SoundShelf, WorstMoments
from captionbench.harness.engine.clock import new_pacing_loop
from captionbench.harness.engine.plan import Playback
from captionbench.harness.errors import CaptionbenchError
from captionbench.harness.progress import Progress, silent
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.info import CLEAN, EndpointInfo, RunInfo
from captionbench.harness.run.log import LogWriter, Reserve
from captionbench.harness.scoring.fold import empty_row
from captionbench.harness.scoring.requirements import parse_requirements
from captionbench.scenarios.finding import SAMPLE_RATE, WordFinder

_Source = str | PathLike[str]
Watched = WatchedStream | WatchedRecording


def watch(*sources: _Source | Mapping[str, _Source], **options: Unpack[WatchOptions]) -> Result:
    """Score the captions of live streams or recordings, with no transcript. Nothing is sent.

    A source is a URL or a file, `"LABEL=SOURCE"`, or a table of them by label. `options` are the
    flags of `captionbench watch`, such as `duration="10m"` or `option={"captions": "talk.srt"}`.
    """
    return on_a_free_thread(WatchJob(WatchPlan.read(sources, options)).run)


@dataclass(frozen=True)
class WatchJob:
    plan: WatchPlan
    progress: Progress | None = None  # told of each step; captions are shown only with it

    def run(self) -> Result:
        with asyncio.Runner(loop_factory=new_pacing_loop) as runner:
            folder, scored = runner.run(self._run())
        return conclude(self.plan.scenario, folder, scored, self.progress or silent)

    async def _run(self) -> tuple[RunFolder, Scored]:
        plan, scenario, progress = self.plan, self.plan.scenario, self.progress or silent
        new_folder_path(scenario.out)
        check_junit(scenario)
        most_s = playback_of(scenario, ()).duration_s or math.inf
        watched = {
            spec.label: (WatchedStream if spec.is_live else WatchedRecording)(spec, plan, most_s)
            for spec in plan.channels
        }
        info = self._described(watched)
        parse_requirements(scenario.require, empty_row(info.scoring), [CLEAN])
        for note in info.notes:
            progress(note)
        finders = {
            spec.label: WordFinder(spec.label, info.language, is_joined=spec.is_live)
            for spec in plan.channels
        }

        async with AsyncExitStack() as cleanup:
            second = None
            if plan.second_recogniser:
                second = SecondRecogniser(
                    plan.second_recogniser, plan.second_options, info.language
                )
                cleanup.push_async_callback(second.stop)
                await second.start(progress)
            for each in watched.values():
                cleanup.push_async_callback(each.stop)
                await each.start(progress)
            folder = RunFolder.create(new_folder_path(scenario.out))
            cleanup.callback(folder.discard_if_unplayed)
            store_inputs(
                folder, replace(info, endpoints=_endpoints(watched, second)), (), {}, False
            )

            show = self.progress is not None
            sinks = LiveSinks(show, scenario.metrics_host, scenario.metrics_port)
            scorer = await cleanup.enter_async_context(LiveScorer(folder, sinks))
            studio = _Studio(folder, SoundShelf(folder) if scenario.audio else None, second)
            with Reserve(folder.log) as reserve:
                try:
                    await studio.follow([(watched[label], finders[label]) for label in watched])
                except CaptionbenchError as error:
                    reserve.log_failure(str(error))
            return folder, await scorer.finish()

    def _described(self, watched: Mapping[str, Watched]) -> RunInfo:
        scenario = self.plan.scenario
        planned_s = max(each.planned_s for each in watched.values())
        playback = Playback(continuous=True, duration_s=planned_s)
        scoring = scoring_of(scenario, (), playback)
        notes = [note for each in watched.values() for note in each.notes]
        return replace(
            describe_run(scenario, playback, scoring, (), (), (), notes, planned_s),
            conditions=(CLEAN,),
            soak=any(spec.is_live for spec in self.plan.channels),
            no_transcript=True,
            language=scenario.language or "en",
        )


def _endpoints(
    watched: Mapping[str, Watched], second: SecondRecogniser | None
) -> tuple[EndpointInfo, ...]:
    shared = {"second_recogniser": second.settings} if second else {}
    return tuple(
        EndpointInfo(label, "watch", "watched", SAMPLE_RATE, settings={**each.settings, **shared})
        for label, each in watched.items()
    )


@dataclass(frozen=True)
class _Studio:
    """What all channels share. Each has a thread, since finding words takes its time."""

    folder: RunFolder
    shelf: SoundShelf | None
    second: SecondRecogniser | None

    async def follow(self, channels: Sequence[tuple[Watched, WordFinder]]) -> None:
        """Until all have ended, or one has failed, or Ctrl-C or SIGTERM."""
        loop, stopped = asyncio.get_running_loop(), threading.Event()
        with ThreadPoolExecutor(len(channels)) as threads:
            playing = [
                loop.run_in_executor(threads, self._play, str(number), *channel, stopped)
                for number, channel in enumerate(channels)
            ]

            async def first_failure() -> None:
                await asyncio.wait(playing, return_when=asyncio.FIRST_EXCEPTION)

            waiting = asyncio.create_task(first_failure())
            with cancelled_by_signals(waiting):
                with suppress(asyncio.CancelledError):
                    await waiting
                stopped.set()
                await asyncio.wait(playing)
        await asyncio.gather(*playing)

    def _play(
        self, worker: str, watched: Watched, finder: WordFinder, stopped: threading.Event
    ) -> None:
        label, is_recording = watched.label, isinstance(watched, WatchedRecording)
        moments = WorstMoments(label, self.shelf) if self.shelf else None
        sampler = Sampler(self.second, may_wait=is_recording) if self.second else None
        output = LogWriter(self.folder.log, worker).write
        channel = Channel(label, worker, finder, output, moments, sampler)
        try:
            watched.play(channel, stopped)
        finally:
            channel.end()

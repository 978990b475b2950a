"""`captionbench watch`: check everything, follow each channel, and score what is logged."""

import asyncio
import math
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Unpack

from msgspec.structs import replace

from captionbench.api.running.followed_log import LiveSinks
from captionbench.api.running.following import Scored
from captionbench.api.running.job import (
    check_junit,
    claimed_out,
    conclude,
    first_folder,
)
from captionbench.api.running.live_scoring import LiveScorer
from captionbench.api.running.run_json import describe_run, started_anew, store_inputs
from captionbench.api.running.settings import playback_of, scoring_of
from captionbench.api.running.workers import until_signalled
from captionbench.api.service.days import ServiceDays
from captionbench.api.stored.result import Result
from captionbench.api.watching.live import WatchedStream
from captionbench.api.watching.options import WatchOptions, WatchPlan
from captionbench.api.watching.recording import WatchedRecording
from captionbench.api.watching.second_recogniser import SecondRecogniser
from captionbench.api.watching.studio import Studio, Watched
from captionbench.harness.engine.clock import new_pacing_loop
from captionbench.harness.engine.plan import Playback
from captionbench.harness.engine.waiting import on_a_free_thread
from captionbench.harness.errors import InputError
from captionbench.harness.progress import Progress, silent
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.info import CLEAN, EndpointInfo, RunInfo
from captionbench.harness.scoring.requirements import parse_requirements
from captionbench.harness.scoring.run_counts import empty_row
from captionbench.scenarios.finding import SAMPLE_RATE, WordFinder

_Source = str | PathLike[str]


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
        scenario, progress = self.plan.scenario, self.progress or silent
        for spec in self.plan.channels:
            if scenario.service and not spec.is_live:
                raise InputError(f"--service is for live streams, and {spec.label} is a recording")
        with claimed_out(scenario, progress) as service:
            with asyncio.Runner(loop_factory=new_pacing_loop) as runner:
                folder, scored = runner.run(self._run(service))
            return conclude(scenario, folder, scored, progress, service)

    async def _run(self, service: ServiceDays | None) -> tuple[RunFolder, Scored]:
        plan, scenario, progress = self.plan, self.plan.scenario, self.progress or silent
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
            folder = first_folder(scenario, service)
            cleanup.callback(folder.discard_if_unplayed)
            info = replace(info, endpoints=_endpoints(watched, second))
            _store(info, folder)

            show = self.progress is not None
            sinks = LiveSinks(show, scenario.metrics_host, scenario.metrics_port)
            scorer = await cleanup.enter_async_context(LiveScorer(folder, sinks))
            channels = [(watched[label], finders[label]) for label in watched]
            studio = Studio(folder, channels, scenario, second, partial(_store, info))
            with until_signalled() as stopped:
                async with studio:
                    stopped.add_done_callback(lambda _: studio.stop())
                    if service:
                        folder = await service.run(folder, studio, scorer, stopped)
                    else:
                        await studio.ended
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


def _store(info: RunInfo, folder: RunFolder) -> None:
    store_inputs(folder, started_anew(info), (), {}, False)

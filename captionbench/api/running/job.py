"""`captionbench run`: check everything, get the audio ready, play it, and score it."""

import asyncio
import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self, Unpack

from captionbench.api.running.clips import load_datasets, timed_conditions
from captionbench.api.running.endpoints import plan_endpoints
from captionbench.api.running.estimate import estimate, within_cap
from captionbench.api.running.finding import finding_words
from captionbench.api.running.followed_log import LiveSinks
from captionbench.api.running.following import Scored
from captionbench.api.running.languages import RunLanguages
from captionbench.api.running.live_scoring import LiveScorer
from captionbench.api.running.playing import RunPlayer
from captionbench.api.running.run_json import (
    describe_endpoint,
    describe_run,
    started_anew,
    store_inputs,
)
from captionbench.api.running.run_options import RunOptions
from captionbench.api.running.scenario import Scenario, read_scenario
from captionbench.api.running.settings import duration_of, playback_of, scoring_of
from captionbench.api.running.suite_notes import suite_notes
from captionbench.api.running.unattended import service_of
from captionbench.api.running.workers import RunPlan, processes_needed, until_signalled
from captionbench.api.service.days import ServiceDays
from captionbench.api.stored.result import Result
from captionbench.harness.clip import Clip, Condition
from captionbench.harness.engine.clock import new_pacing_loop
from captionbench.harness.engine.plan import Playback, Probing, Round, Target, TargetPlan
from captionbench.harness.engine.spool import Spool, spool_folder, write_spool
from captionbench.harness.engine.waiting import on_a_free_thread
from captionbench.harness.errors import CaptionbenchError, InputError
from captionbench.harness.limits import HOLD_S
from captionbench.harness.progress import Progress, silent
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.scoring.requirements import parse_requirements
from captionbench.harness.scoring.run_counts import empty_row
from captionbench.scenarios.stress import Stress, parse_stress
from captionbench.sinks.audit.checksums import write_checksums
from captionbench.sinks.files.junit import write_junit
from captionbench.streamers.soundcard.monitor import monitored


def run(scenario: str | os.PathLike[str] | None = None, **options: Unpack[RunOptions]) -> Result:
    """Play speech to endpoints in real time, and score their captions.

    `scenario` is a TOML file or a built-in suite. `options` are the flags of `captionbench run`,
    such as `data="clips/"`, `endpoint="deepgram:ws://127.0.0.1:9000/v1/listen"` or
    `require=["wer < 8%"]`. An endpoint may also be a `Streamer`, or a function from audio to text.
    """
    return on_a_free_thread(Job.read(scenario, options).run)


def new_folder_path(out: str | None) -> Path:
    if out:
        RunFolder(Path(out)).check_unused()
        return Path(out)
    stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    names = itertools.chain([stamp], (f"{stamp}_{number}" for number in itertools.count(2)))
    return next(path for name in names if not (path := Path("runs", name)).exists())


def claimed_out(
    scenario: Scenario, progress: Progress
) -> AbstractContextManager[ServiceDays | None]:
    """Before any slow step, refuses an --out that is taken."""
    if service := service_of(scenario, duration_of(scenario), progress):
        return service
    new_folder_path(scenario.out)
    return nullcontext()


def first_folder(scenario: Scenario, service: ServiceDays | None) -> RunFolder:
    return service.new_folder() if service else RunFolder.create(new_folder_path(scenario.out))


@dataclass(frozen=True)
class Job:
    scenario: Scenario
    stresses: Sequence[Stress]
    progress: Progress | None = None  # told of each step; captions are shown only with it

    @classmethod
    def read(
        cls,
        source: str | os.PathLike[str] | None,
        options: Mapping[str, Any],
        progress: Progress | None = None,
    ) -> Self:
        scenario, folder = read_scenario(source, options)
        return cls(scenario, [parse_stress(spec, folder) for spec in scenario.stress], progress)

    def run(self) -> Result:
        with claimed_out(self.scenario, self.progress or silent) as service:
            return self._run(service)

    def _run(self, service: ServiceDays | None) -> Result:
        scenario, progress = self.scenario, self.progress or silent
        datasets = load_datasets(scenario)
        playback = playback_of(scenario, datasets)
        scoring = scoring_of(scenario, datasets, playback)
        languages = RunLanguages(datasets, scenario.language)
        plans = plan_endpoints(scenario, languages.told)
        endpoints = [plan.create() for plan in plans]
        if scenario.monitor:
            endpoints = monitored(endpoints)
        notes = [*(note for each in datasets for note in each.notes), *languages.notes(playback)]
        notes += suite_notes(scenario, self.stresses, plans)
        for note in notes:
            progress(note)
        conditions = timed_conditions(datasets, self.stresses, scenario, progress)
        names = [condition.name for condition in conditions]
        parse_requirements(scenario.require, empty_row(scoring), names)
        check_junit(scenario)

        with ExitStack() as cleanup:
            runner = cleanup.enter_context(asyncio.Runner(loop_factory=new_pacing_loop))
            targets = {}
            for plan, endpoint in zip(plans, endpoints, strict=True):
                cleanup.callback(lambda started: runner.run(started.stop()), endpoint)
                targets[plan.label] = runner.run(plan.start(endpoint, progress))
            _check_fit(scenario, playback, list(targets.values()), conditions)
            spools = _spool(cleanup.enter_context(spool_folder()), conditions, targets, progress)
            run_plan = _run_plan(scenario, playback, plans, targets, conditions, spools)

            rounds = [*run_plan.remote_rounds, *run_plan.local_rounds]
            planned = estimate(rounds, run_plan.playback, plans)
            described = [describe_endpoint(plan, targets[plan.label]) for plan in plans]
            info = describe_run(
                scenario, playback, scoring, described, datasets, conditions, notes, planned.wall_s
            )
            folder = first_folder(scenario, service)
            cleanup.callback(folder.discard_if_unplayed)
            best = {name: by_rate[max(by_rate)] for name, by_rate in spools.items()}

            def store(into: RunFolder) -> None:
                store_inputs(into, started_anew(info), conditions, best, scenario.audio)

            store(folder)
            if run_plan.playback.duration_s != playback.duration_s:
                tail_s = playback.horizon_s + _held_s(run_plan.targets)
                progress(
                    f"Shortened to fit --max-audio-hours, with {tail_s:g} s a stream "
                    "held back for its last captions."
                )
            if not playback.batch:
                progress(str(planned))
            playing = self._playing(run_plan, best, store)
            folder, scored = runner.run(self._play_and_score(playing, folder, service))
        return conclude(scenario, folder, scored, progress, service)

    async def _play_and_score(
        self, playing: RunPlayer, folder: RunFolder, service: ServiceDays | None
    ) -> tuple[RunFolder, Scored]:
        scenario = self.scenario
        sinks = LiveSinks(self.progress is not None, scenario.metrics_host, scenario.metrics_port)
        async with LiveScorer(folder, sinks) as scorer:
            # With no transcript, a worker's log needs the word finder's, and all are folded as one.
            playing.scorer = scorer if scenario.transcript else None
            if service:
                with until_signalled() as stopped:
                    folder = await service.run(folder, playing, scorer, stopped)
                    return folder, await scorer.finish()
            async with playing.workers() as workers:
                await playing.into(folder, workers)
            return folder, await scorer.finish()

    def _playing(
        self, run_plan: RunPlan, spools: Mapping[str, Spool], store: Callable[[RunFolder], None]
    ) -> RunPlayer:
        scenario, progress = self.scenario, self.progress or silent
        processes = scenario.processes or (1 if scenario.monitor else processes_needed(run_plan))

        def finding(folder: RunFolder) -> AbstractAsyncContextManager[None]:
            if scenario.transcript:
                return nullcontext()
            return finding_words(folder, spools, progress)

        return RunPlayer(run_plan, processes, scenario.cluster, finding, store, progress)


def check_junit(scenario: Scenario) -> None:
    if not scenario.junit:
        return
    path = Path(scenario.junit).absolute()
    if path.is_dir():
        raise InputError(f"{scenario.junit}: is a folder; give --junit the name of a file")
    nearest = next(place for place in (path, *path.parents) if place.exists())
    if not (nearest == path or nearest.is_dir()) or not os.access(nearest, os.W_OK):
        raise InputError(f"{scenario.junit}: cannot be written; give --junit another place")


def conclude(
    scenario: Scenario,
    folder: RunFolder,
    scored: Scored,
    progress: Progress,
    service: ServiceDays | None = None,
) -> Result:
    if not (scored.unwritten or folder.path.exists()):
        raise KeyboardInterrupt  # it was stopped with nothing played, and its folder is discarded
    result = Result.of_run(folder.path, scored.summary, scenario.require)
    if scenario.junit:
        try:
            write_junit(Path(scenario.junit), result.checks, result.problems)
        except InputError as error:
            progress(f"{error}; the figures stand, and `captionbench score` can try again")
    if scored.unwritten:
        progress(scored.unwritten)
        return result
    if service:
        service.close_down()
        return result
    try:
        write_checksums(folder.path)
        if scenario.report:
            # Only now, so that the pacing process does not hold what reports import.
            from captionbench.api.stored.report import write_reports

            write_reports(folder.path, result)
    except CaptionbenchError as error:
        progress(f"{error}; the figures stand, and `captionbench report` can try again")
    return result


def _check_fit(
    scenario: Scenario,
    playback: Playback,
    targets: Sequence[Target],
    conditions: Sequence[Condition],
) -> None:
    local = [target.label for target in targets if target.traits.local]
    if scenario.cluster and local:
        raise InputError(f"{local[0]} runs on this machine; for --cluster, offer it with `serve`")
    if scenario.cluster and scenario.processes:
        raise InputError("--cluster paces one process on each Dask worker; drop --processes")
    if scenario.monitor and (scenario.cluster or scenario.batch or (scenario.processes or 1) > 1):
        raise InputError("--monitor cannot go with --batch, --cluster or --processes")
    if scenario.batch and any(condition.network for condition in conditions):
        raise InputError("network stress acts on paced frames, so it cannot go with --batch")
    in_turn = len(conditions) * (len(local) + (len(local) < len(targets)))
    if scenario.service and in_turn > 1:
        raise InputError("conditions and local models take turns, so each needs its own --service")
    if playback.probe and not any(
        _can_be_probed(clip, playback.probe) for condition in conditions for clip in condition.clips
    ):
        raise InputError("no clip fits into --probe, or has word times to be cut at; lengthen it")
    if playback.duration_s == float("inf") and in_turn > 1 and not scenario.max_audio_hours:
        raise InputError("conditions and local models take turns, so --duration cannot be forever")
    for target in targets:
        if target.traits.one_stream and playback.lanes > 1:
            raise InputError(
                f"{target.label} plays one stream at a time; drop --jobs and --streams"
            )
        if target.traits.returns_media and not scenario.transcript:
            raise InputError(
                f"{target.label}: its captions come back in a stream, which --no-transcript "
                "cannot time; give that stream to `captionbench watch`"
            )
        if scenario.batch and target.traits.route != "batch":
            raise InputError(f"{target.label} takes only live audio; drop --batch")


def _can_be_probed(clip: Clip, probe: Probing) -> bool:
    reference = clip.reference
    if reference.words:
        return reference.words[0].end < probe.length_s
    return not reference.has_text or (reference.duration_s or 0) < probe.length_s


def _spool(
    folder: Path, conditions: Sequence[Condition], targets: dict[str, Target], progress: Progress
) -> dict[str, dict[int, Spool]]:
    """By condition and sample rate."""
    rates = {target.traits.sample_rate for target in targets.values()}
    spools = {}
    for number, condition in enumerate(conditions):
        progress(f"Preparing the audio: {condition.name}")
        spools[condition.name] = {
            rate: write_spool(folder / f"{number}-{rate}.pcm", condition.clips, rate)
            for rate in rates
        }
    return spools


def _run_plan(
    scenario: Scenario,
    playback: Playback,
    plans: Sequence[TargetPlan],
    targets: dict[str, Target],
    conditions: Sequence[Condition],
    spools: dict[str, dict[int, Spool]],
) -> RunPlan:
    def rounds(together: Sequence[Target]) -> list[Round]:
        return [
            Round(
                condition.name,
                {t.label: spools[condition.name][t.traits.sample_rate] for t in together},
                condition.network,
            )
            for condition in conditions
            if together
        ]

    remote = rounds([target for target in targets.values() if not target.traits.local])
    local = [each for t in targets.values() if t.traits.local for each in rounds([t])]
    playback = within_cap(remote + local, playback, scenario.max_audio_hours, _held_s(targets))
    return RunPlan(playback, plans, targets, remote, local)


def _held_s(targets: Mapping[str, Target]) -> float:
    """A hold is waited out twice: for the last word, and for the close."""
    return 2 * HOLD_S * any(target.traits.returns_media for target in targets.values())

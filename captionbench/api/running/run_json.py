"""What a run folder holds before anything is played."""

import hashlib
import math
import os
import platform
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

import msgspec
import psutil

from captionbench.api.running.endpoints import vocabularies
from captionbench.api.running.scenario import Scenario
from captionbench.harness.clip import Condition, Dataset
from captionbench.harness.engine.plan import Playback, Target, TargetPlan
from captionbench.harness.engine.spool import Spool, SpooledAudio
from captionbench.harness.errors import HarnessError
from captionbench.harness.machine.audio_files import write_opus
from captionbench.harness.plain_text import counted
from captionbench.harness.run.folder import PlayedClip, RunFolder, to_json
from captionbench.harness.run.info import DatasetInfo, EndpointInfo, RunInfo, ScoringSettings

_KEPT_AUDIO_S = 30 * 60
# Those that can change a figure.
_LIBRARIES = (
    "captionbench av ctranslate2 faster-whisper kaldialign numpy pocketsphinx rapidfuzz soxr "
    "text2num uvloop websockets whisper-normalizer"
)


def describe_endpoint(plan: TargetPlan, target: Target) -> EndpointInfo:
    traits = target.traits
    settings = {
        **traits.settings,
        "connect_timeout_s": target.connect_timeout_s,
        "close_timeout_s": target.close_timeout_s,
        "session_limit_s": traits.session_limit_s,
    }
    if plan.connections_per_minute:
        settings["connections_per_minute"] = plan.connections_per_minute
    return EndpointInfo(
        plan.label,
        plan.name,
        traits.route,
        traits.sample_rate,
        target.frame_ms,
        settings,
        traits.returns_media,
    )


def describe_run(
    scenario: Scenario,
    playback: Playback,
    scoring: ScoringSettings,
    endpoints: Sequence[EndpointInfo],
    datasets: Sequence[Dataset],
    conditions: Sequence[Condition],
    notes: Sequence[str],
    planned_s: float,
) -> RunInfo:
    # An endpoint describes its own target and options, without their secrets.
    options = msgspec.to_builtins(msgspec.structs.replace(scenario, endpoint=(), option={}))
    played = {"continuous": playback.continuous, "ramp_s": playback.ramp_s, "seed": playback.seed}
    synthetic = [condition.name for condition in conditions if condition.synthetic_noise]
    info = RunInfo(
        endpoints=tuple(endpoints),
        conditions=tuple(condition.name for condition in conditions),
        datasets=tuple(DatasetInfo(d.name, d.fingerprint, len(d.clips)) for d in datasets),
        scoring=scoring,
        soak=playback.duration_s is not None,
        planned_s=None if math.isinf(planned_s) or playback.batch else round(planned_s, 1),
        options=options | played | {"jobs": playback.jobs, "streams": playback.streams},
        notes=(
            *notes,
            *([f"The noise of {' and '.join(synthetic)} is synthetic."] if synthetic else []),
            *([_vocabulary_note(scenario, scoring, endpoints)] if scoring.vocabulary else []),
        ),
        versions=_versions(),
        no_transcript=not scenario.transcript,
        machine=_machine(),
        stressors=tuple(condition.name for condition in conditions if condition.is_stressor),
    )
    return started_anew(info)


def started_anew(info: RunInfo) -> RunInfo:
    started = datetime.now(UTC).isoformat(timespec="seconds")
    return msgspec.structs.replace(info, id=uuid.uuid4().hex, started=started)


def _vocabulary_note(
    scenario: Scenario, scoring: ScoringSettings, endpoints: Sequence[EndpointInfo]
) -> str:
    given, parts = vocabularies(scenario), []
    for endpoint in endpoints:
        count = len(given[endpoint.label])
        if count and endpoint.settings.get("vocabulary_terms") == 0:
            parts.append(f"{endpoint.label} takes none")
        elif ignored := endpoint.settings.get("ignored_terms"):
            parts.append(f"{endpoint.label} was given {count:,} and ignores {len(ignored):,}")
        else:
            parts.append(f"{endpoint.label} was given {f'{count:,}' if count else 'none'}")
    return f"The vocabulary has {counted(len(scoring.vocabulary), 'term')}: {', '.join(parts)}."


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES.split():
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _machine() -> dict[str, Any]:
    return {
        "system": f"{platform.system()} {platform.release()}",
        "architecture": platform.machine(),
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30, 1),
    }


def store_inputs(
    folder: RunFolder,
    info: RunInfo,
    conditions: Sequence[Condition],
    spools: Mapping[str, Spool],
    keep_audio: bool,
) -> None:
    """`spools` is by condition. run.json comes last, so a folder that has it can be scored."""
    played = [
        (
            PlayedClip(c.name, clip.reference, spooled.sha256),
            SpooledAudio(spools[c.name], spooled.audio),
        )
        for c in conditions
        for clip, spooled in zip(c.clips, spools[c.name].clips, strict=True)
    ]
    lines = msgspec.json.Encoder().encode_lines([clip for clip, _ in played])
    info = msgspec.structs.replace(info, references_sha256=hashlib.sha256(lines).hexdigest())
    try:
        folder.played_file.write_bytes(lines)
        if keep_audio:
            _store_audio(folder, played)
        folder.info_file.write_bytes(to_json(info))
    except OSError as error:
        raise HarnessError(f"{folder.path}: cannot write there ({error.strerror})") from error


def _store_audio(folder: RunFolder, played: Sequence[tuple[PlayedClip, SpooledAudio]]) -> None:
    room_s: float = _KEPT_AUDIO_S
    for clip, audio in played:
        path, seconds = folder.audio_file(clip), audio.span.samples / audio.sample_rate
        if 0 < seconds <= room_s and not path.exists():
            room_s -= seconds
            path.parent.mkdir(exist_ok=True)
            with path.open("wb") as file:
                write_opus(audio, file)

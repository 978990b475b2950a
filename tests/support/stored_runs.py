"""Run folders with several endpoints and conditions, whose captions a function decides."""

import hashlib
import shutil

import msgspec
import numpy as np

from captionbench.harness.audio import MemoryAudio
from captionbench.harness.machine.audio_files import write_opus
from captionbench.harness.run import records
from captionbench.harness.run.folder import PlayedClip, RunFolder, to_json
from captionbench.harness.run.info import DatasetInfo, EndpointInfo, RunInfo
from captionbench.harness.run.log import LogBuffer, LogWriter
from tests.support.logs import final, spoken, stream_log, worker_log

_WORDS = "amber birch cedar delta ember fern grove heron iris juniper kelp larch moss".split()  # noqa: SIM905


def clips(count, words=4):
    return [
        spoken(" ".join(_WORDS[(n + at) % len(_WORDS)] for at in range(words)), f"c{n}")
        for n in range(count)
    ]


def after(delay_s, wrong=()):
    """An endpoint that shows each word `delay_s` after it ends, and those in `wrong` as "oops"."""

    def captions(reference, condition):
        return {
            word.end + delay_s: final("oops" if word.text in wrong else word.text, at)
            for at, word in enumerate(reference.words)
        }

    return captions


def stored_run(
    path, references, endpoints, /, conditions=("clean",), *, audio=False, lanes=1, also=(), **info
):
    """An endpoint is a function from a reference and a condition to {time: caption}."""
    streams, t0 = [], 0.0
    for condition in conditions:
        for reference in references:
            for label, captions in endpoints.items():
                shown = {t0 + at: each for at, each in captions(reference, condition).items()}
                end = max([t0 + reference.duration_s, *shown]) + 1
                for lane in range(lanes):
                    name = f"s{len(streams)}"
                    _, *rest = stream_log({t0: reference.id}, shown, stream=name, t0=t0, end=end)
                    opened = records.StreamOpened(t0, name, "w", label, condition, lane)
                    streams.append([opened, *rest])
            t0 = end
    folder = RunFolder.create(path)
    played = [
        PlayedClip(condition, each, hashlib.sha256(each.id.encode()).hexdigest())
        for condition in conditions
        for each in references
    ]
    lines = msgspec.json.Encoder().encode_lines(played)
    folder.played_file.write_bytes(lines)
    described = {
        "endpoints": tuple(EndpointInfo(label, "test", frame_ms=20) for label in endpoints),
        "datasets": (DatasetInfo("words", "ab" * 32, len(references)),),
        "references_sha256": hashlib.sha256(lines).hexdigest(),
    }
    folder.info_file.write_bytes(to_json(RunInfo(conditions=conditions, **described | info)))
    log = LogBuffer()
    for record in worker_log(*streams, also):
        log.append(record)
    LogWriter(folder.log, "w").write(log.take())
    for clip in played if audio else ():
        folder.audio_file(clip).parent.mkdir(exist_ok=True)
        tone = np.sin(np.arange(round(clip.reference.duration_s * 16_000), dtype=np.float32) / 9)
        with folder.audio_file(clip).open("wb") as file:
            write_opus(MemoryAudio(tone / 10, 16_000), file)
    return path


def nightly_run(folder, day, captions, references=None, **info):
    facts = {
        "started": f"2026-03-{day:02}T02:00:00+00:00",
        "options": {"tag": {"build": 100 + day}},
    }
    return stored_run(
        folder / f"night-{day}", references or clips(10), {"asr": captions}, **facts | info
    )


def launch_chromium(playwright, *args):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=args)

"""A page of each kind, from logs that are written out. Each takes a folder, and gives the file."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from msgspec import structs

from captionbench.api.calibration.audio import calibration_clips
from captionbench.api.search.bisection import judge
from captionbench.api.stored.compare import compare
from captionbench.api.stored.report import rebuild_reports, write_reports
from captionbench.api.stored.score import score
from captionbench.harness.audio import MemoryAudio
from captionbench.harness.machine.audio_files import write_opus
from captionbench.harness.run import records
from captionbench.harness.run.curve import CURVE_FILE, Curve
from captionbench.harness.run.folder import RunFolder, to_json
from captionbench.harness.run.info import EndpointInfo, RunInfo, ScoringSettings
from captionbench.harness.run.kept_sound import KeptSound
from captionbench.sinks.comparison.leaderboard import write_leaderboard
from tests.support.channels import between, channel_log, watch_info
from tests.support.held_media import Captioner, play_through
from tests.support.logs import final, run_info, spoken, stream_log, worker_log, write_run
from tests.support.planted import planted_endpoint
from tests.support.stored_runs import after, clips, nightly_run, stored_run
from tests.support.virtual_time import play_virtual

GATE = "on_time.2 >= 90%"
JITTER = "jitter:ms=400"
MARKUP = "</script><img/src=x/onerror=window.ran=1><!--<script>"
LABEL = '<a href="//example.invalid">b</a>'
DOSE = spoken("give fifty milligrams now", "dose", critical=("fifty milligrams",))


def reported(folder):
    write_reports(folder)
    return folder / "report.html"


def _flickering(reference, condition):
    if reference.id != "dose":
        return after(1 if condition == "clean" else 3)(reference, condition)
    return {
        1.5: "give",
        2.5: "give fifty",
        3.5: "give fifteen",
        6.5: final("give fifteen milligrams now"),
    }


def _with_markup(reference, condition):
    return {4.5: final(f"{reference.text} {MARKUP}")}


def marked_up(folder):
    """With audio, and with markup in the second endpoint's label and captions."""
    endpoints, conditions = {"a": _flickering, LABEL: _with_markup}, ("clean", "noise:street,snr=5")
    played = [*clips(2), DOSE], endpoints, conditions
    return reported(stored_run(folder, *played, audio=True, options={"require": [GATE]}))


def _steady(reference, condition):
    return after(1 if condition == "clean" else 3, ["moss"])(reference, condition)


def _sloppy(reference, condition):
    return after(1.5, ["amber", "delta", "grove", "kelp", "fifty"])(reference, condition)


def duel(folder):
    """The second endpoint has the worst moment, and fails the gate."""
    endpoints, options = {"steady": _steady, "sloppy": _sloppy}, {"require": [f"clean: {GATE}"]}
    played = [*clips(10), DOSE]
    return reported(stored_run(folder, played, endpoints, ("clean", JITTER), options=options))


def many_stresses(folder):
    conditions = ("clean", *(f"delay:ms={ms}" for ms in (100, 200, 400, 800)))
    return reported(stored_run(folder, clips(1), {"steady": _steady}, conditions))


def wide(folder):
    """Long names in the table that has the most columns."""
    played = [
        structs.replace(each, subset=f"telephone-calls-{each.id}") for each in (*clips(1), DOSE)
    ]
    endpoints = {
        "whisper:openai/whisper-large-v3-turbo": _steady,
        "deepgram:nova-3-medical": _sloppy,
    }
    conditions = ("clean", "noise:street,snr=5+telephony+codec:opus,kbps=12")
    return reported(stored_run(folder, played, endpoints, conditions))


def tie(folder):
    endpoints = {"one": after(1, ["amber"]), "other": after(1, ["moss"]), "slow": after(3)}
    return reported(stored_run(folder, clips(12), endpoints))


def invalid(folder):
    late = [records.Tick(1.5, "w", {400: 5_000})]
    endpoints, options = {"steady": _steady, "sloppy": _sloppy}, {"require": [GATE]}
    played = clips(3), endpoints, ("clean", JITTER)
    return reported(stored_run(folder, *played, also=late, options=options))


def leaderboard(folder):
    runs = {"last night": _sloppy, "fast #2": after(0.5), "slow": after(3)}
    for name, endpoint in runs.items():
        stored_run(folder / name, clips(10), {"e": endpoint})
    reported(folder / "fast #2")
    (folder / "board").mkdir()
    comparison = compare(*(folder / name for name in runs), require=GATE)
    return write_leaderboard(comparison, folder / "board")[0]


def regression(folder):
    """Two runs with audio. The later gets a dose wrong, and one word of a long clip."""
    talk = spoken(" ".join([*["north east south west"] * 12, "fifty", *["up down"] * 12]), "talk")
    runs = {"v1": after(1, ["moss"]), "v2": after(1, ["fifty", "cedar"])}
    for day, (name, endpoint) in enumerate(runs.items(), 1):
        facts = {
            "started": f"2026-03-0{day}T02:00:00+00:00",
            "options": {"tag": {"build": MARKUP if day == 1 else 42}},
        }
        stored_run(folder / name, [*clips(10), DOSE, talk], {"e": endpoint}, audio=True, **facts)
    return write_leaderboard(compare(folder / "v1", folder / "v2"), folder)[0]


def history(folder):
    """Delay rises with build 104. Night 7 is invalid, and night 8 has another normaliser."""
    for day, delay_s in enumerate((1.02, 0.98, 1.0, 1.61, 1.58, 1.6), 1):
        nightly_run(folder, day, after(delay_s, ["moss"]))
    nightly_run(folder, 7, after(3), also=[records.Tick(1.5, "w", {400: 5_000})])
    nightly_run(folder, 8, after(1), scoring=ScoringSettings(normaliser="spoken"))
    reported(folder / "night-4")
    return rebuild_reports(folder)[0]


def sweep(folder):
    lost = {20: [], 10: ["amber"], 0: ["birch", "cedar", "delta"]}
    names = {f"noise:street,snr={snr}": snr for snr in lost}

    def endpoint(reference, condition):
        return after(1, lost.get(names.get(condition), ()))(reference, condition)

    reported(stored_run(folder / "values", clips(3), {"e": endpoint}, ("clean", *names)))
    result = score(folder / "values")
    points = tuple(judge(snr, result, name, [GATE]) for name, snr in names.items())
    conclusion = "The requirements hold to snr=10, and fail at 0."
    return _curve(folder, "sweep", "snr", points, 10, 0, conclusion)


def capacity(folder):
    """At 8 streams the harness was the limit."""
    points = []
    for streams in (1, 2, 4, 8):
        run = folder / f"streams-{streams}"
        stored_run(run, clips(1), {"e": after(0.6 * streams)}, lanes=streams)
        point = judge(streams, score(run), None, [GATE])
        points.append(structs.replace(point, harness_limited=streams == 8))
    reported(folder / "streams-2")
    conclusion = "The requirements hold at 2 streams. At 4, the endpoint misses them."
    return _curve(folder, "capacity", "streams", tuple(points), 2, 4, conclusion)


def _curve(folder, kind, setting, points, holding, failing, conclusion):
    edge = {"last_holding": holding, "first_failing": failing, "conclusion": conclusion}
    curve = Curve(kind=kind, setting=setting, requirements=(GATE,), points=points, **edge)
    (folder / CURVE_FILE).write_bytes(to_json(curve))
    return reported(folder)


def soak(folder, hours=4):
    """A clip of 20 s each minute. The delay grows, and some clips get no captions."""
    played = [spoken(" ".join([each.text] * 5), each.id) for each in clips(7)]
    starts = {60.0 * n: played[n % 7] for n in range(hours * 60)}
    shown = {
        start + word.end + 0.8 + n / 200: final(word.text, n * 100 + at)
        for n, (start, clip) in enumerate(starts.items())
        for at, word in enumerate(clip.words)
        if n % 50 != 49
    }
    log = worker_log(stream_log({at: clip.id for at, clip in starts.items()}, shown))
    return reported(write_run(folder, played, log, run_info(soak=True, window_s=600)))


def troubled(folder):
    """A soak of the planted endpoint. Each connection stalls from 15 to 22 s, and drops at 30 s."""
    played = calibration_clips(2, 12.0)
    endpoints = {"e": planted_endpoint(played, disconnect_at=30, stall=7, stall_at=15)}
    playback = {"continuous": True, "duration_s": 130, "frame_ms": 100}
    with ThreadPoolExecutor() as threads:  # the browser's event loop has this thread
        log = threads.submit(play_virtual, endpoints, played, **playback).result()
    info = structs.replace(run_info(soak=True, window_s=20), started="2026-03-01T23:59:00+00:00")
    return reported(write_run(folder, [clip.reference for clip in played], log, info))


def hour(folder):
    """One clip, of which only the 3,000th word is wrong."""
    words = [each.text for each in clips(13, words=1)]
    text = " ".join("fifty" if n == 2_999 else words[n * n % 13] for n in range(3_600))
    return reported(stored_run(folder, [spoken(text, "lecture")], {"e": after(1, ["fifty"])}))


def broadcast(folder):
    """Captions 2.5 s behind the speech, in media that comes back 6 s late."""
    captioner = Captioner(calibration_clips(2, 6), hold_s=6)
    with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop
        pool.submit(play_through, captioner).result()
    info = RunInfo((EndpointInfo("e", "broadcast", returns_media=True),))
    references = [clip.reference for clip in captioner.clips]
    return reported(write_run(folder, references, captioner.log, info))


def channel(folder):
    log = channel_log(100, rows=True, lost=between(40, 48))
    run = RunFolder(write_run(folder, [], log, watch_info()))
    run.moments_file.parent.mkdir()
    kept = KeptSound("news", 37, 49, "uncaptioned", "audio/gap.opus")
    run.moments_file.write_bytes(to_json([kept]))
    with (folder / kept.file).open("wb") as file:
        write_opus(MemoryAudio(np.zeros(12 * 16_000, np.float32), 16_000), file)
    return reported(folder)

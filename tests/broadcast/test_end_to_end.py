"""A programme out and its captions back, in real time. Run with -s for the figures."""

import json
from contextlib import ExitStack

import pytest
from msgspec.structs import replace

from captionbench.api.calibration.audio import calibration_clips, write_dataset
from captionbench.api.stored.open import open_source
from captionbench.harness.clip import Clip
from tests.broadcast.media_paths import DELAY_S, GROUPS, Route
from tests.support.captioner import serve_captioner
from tests.support.command import captionbench, rows_by_endpoint

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]
FRAME_S = 0.035
KEY = "k3y-0f-the-stream"


def run(out, *arguments):
    """A busy machine may make it invalid, which changes nothing on the returned timeline."""
    done = captionbench("run", *arguments, "--out", out, "--json")
    assert done.returncode in (0, 3), done.stderr
    return json.loads(done.stdout), done


def through(urls, label="broadcast"):
    ingest, captions, *more = urls
    options = [f"--option={label}.{option}" for option in (f"captions={captions}", *more)]
    return f"--endpoint={label}=broadcast:{ingest}", *options


def delays_s(out):
    """Of every word, by endpoint and condition."""
    clips, delays = [], {}
    open_source(out).fold(clips.append)
    for clip in clips:
        key = clip.endpoint, clip.condition
        delays.setdefault(key, []).extend(word.settled_s for word in clip.words)
    return delays


@pytest.fixture
def data(tmp_path):
    return write_dataset(calibration_clips(3, 5), tmp_path / "data")


@pytest.mark.parametrize("hold_s", [0, 40])
@pytest.mark.parametrize("paths", GROUPS.values(), ids=GROUPS)
def test_a_planted_delay_reads_within_a_frame_on_every_path(tmp_path, paths, hold_s):
    # One who pulls a return can join only once it flows, so the first seconds have no words.
    [clip] = calibration_clips(1, 20)
    words = [word for word in clip.reference.words if word.start > 4]
    said = replace(clip.reference, words=tuple(words), text=" ".join(word.text for word in words))
    data = write_dataset([Clip(said, clip.audio)], tmp_path / "data")
    with ExitStack() as stack:
        arguments = ["--data", data, "--option=video_kbps=100", "--no-report"]
        for label, path in paths.items():
            (folder := tmp_path / label.replace(" ", "-")).mkdir()
            arguments += through(path(Route(stack, folder, data, words, hold_s)), label)
        summary, _ = run(tmp_path / "run", *arguments)

    rows, worst_s = rows_by_endpoint(summary), {}
    for (label, _), delays in delays_s(tmp_path / "run").items():
        worst_s[label] = max(abs((delay or 0) - DELAY_S) for delay in delays)
        print(
            f"{label}, hold {hold_s} s: {len(words) - delays.count(None)} of {len(words)} words, "
            f"worst error {worst_s[label] * 1000:.0f} ms, {rows[label]['stream_delay_ms']}"
        )
    assert {label: worst_s[label] for label in paths if worst_s[label] > FRAME_S} == {}
    for row in rows.values():
        assert (row["accuracy"]["wer"], row["streams"]["failed"]) == (0, 0)
        assert hold_s < row["stream_delay_ms"]["p50"] / 1000 < hold_s + 8


def test_captions_that_come_before_their_words_have_a_negative_delay(tmp_path, data):
    planted = "--data", data, "--option=delay=1s", "--hold=6s", "--advance=2s"
    with serve_captioner("planted", *planted) as urls:
        run(tmp_path / "run", "--data", data, "--continuous", *through(urls))
    [delays] = delays_s(tmp_path / "run").values()
    # The first words would belong before the first frame.
    assert delays[4:] == pytest.approx([-1] * len(delays[4:]), abs=FRAME_S)


def test_clips_are_measured_one_by_one_and_no_key_is_stored(tmp_path, data):
    with serve_captioner("planted", "--data", data, "--option=delay=1.5s") as (ingest, back):
        urls = ingest.replace("/in", f"/{KEY}"), back.replace("/out", f"/{KEY}-back")
        summary, done = run(tmp_path / "run", "--data", data, *through(urls), "--keep-messages")
    [delays] = delays_s(tmp_path / "run").values()
    assert delays == pytest.approx([1.5] * len(delays), abs=FRAME_S)
    assert summary["results"][0]["streams"]["count"] == 3
    stored = [file.read_bytes() for file in (tmp_path / "run").rglob("*") if file.is_file()]
    assert not any(KEY.encode() in text for text in [*stored, (done.stdout + done.stderr).encode()])


def test_stress_of_the_sound_and_the_network_leaves_caption_delay_alone(tmp_path, data):
    stresses = (
        "noise:pink,snr=20",
        "delay:ms=500+jitter:ms=100",
        "stall:at=3s,for=4s",
        "loss:percent=2",
    )
    with serve_captioner("planted", "--data", data, "--option=delay=1.5s") as urls:
        flags = [f"--stress={stress}" for stress in stresses]
        summary, _ = run(tmp_path / "run", "--data", data, "--continuous", *through(urls), *flags)
    for delays in delays_s(tmp_path / "run").values():
        assert delays == pytest.approx([1.5] * len(delays), abs=FRAME_S)
    rows = [row for row in summary["results"] if row["subset"] is None]
    clean, _, delayed, stalled, _ = (row["stream_delay_ms"] for row in rows)
    assert 450 < delayed["p50"] - clean["p50"] < 700
    assert stalled["max"] > 3500


def test_a_soak_reconnects_when_the_ingest_drops(tmp_path, data):
    planted = "--data", data, "--option=delay=1.5s", "--option=disconnect_at=25s"
    with serve_captioner("planted", *planted) as urls:
        soak = "--data", data, "--continuous", "--duration=60s"
        summary, _ = run(tmp_path / "run", *soak, *through(urls))
    [delays] = delays_s(tmp_path / "run").values()
    shown = [delay for delay in delays if delay is not None]
    print(f"{len(shown)} of {len(delays)} words")
    assert summary["results"][0]["reconnects"] == 2
    assert len(shown) > 0.75 * len(delays)
    assert shown == pytest.approx([1.5] * len(shown), abs=FRAME_S)


def test_whisper_captions_real_speech(tmp_path, test_data):
    speech = test_data / "speech" / "librispeech-chapter"
    with serve_captioner("whisper") as urls:
        clips = [f"--clip=7312-92432-000{number}" for number in range(4)]
        arguments = "--data", speech, *clips, "--continuous", *through(urls)
        summary, _ = run(tmp_path / "run", *arguments)
    row = summary["results"][0]
    print(row["accuracy"], row["latency_ms"], row["stream_delay_ms"])
    assert row["accuracy"]["wer"] < 0.3
    assert 0 < row["latency_ms"]["settled"]["p50"] < 15_000


def test_calibration_finds_what_was_planted():
    found = json.loads(captionbench("calibrate", "--broadcast", "--duration=24s", "--json").stdout)
    assert [check["name"] for check in found["checks"] if not check["passed"]] == []
    assert 23 < found["sending_floor_ms"]["p50"] < 150  # AAC alone holds back a block


def test_a_captioner_that_holds_the_video_conforms():
    with serve_captioner("planted", "--data=demo", "--hold=3s") as (ingest, back):
        done = captionbench("conform", f"broadcast:{ingest}", f"--option=captions={back}")
    assert (done.returncode, done.stdout.count("pass  ")) == (0, 6), done.stdout

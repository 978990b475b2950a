"""Recordings of the demo, with captions at a planted delay, watched from end to end."""

import json
import subprocess

import pytest

import captionbench
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.records import SecondOpinion
from captionbench.scenarios.datasets import load_dataset
from tests.support.command import COMMAND, rows_by_endpoint
from tests.support.command import captionbench as command
from tests.support.media_peers import program, running, served_folder
from tests.support.on_air import OnAir
from tests.support.ports import free_port

DELAY_S = 2.0
LOST = (20, 30)
CHAPTER = "speech/librispeech-chapter/aligned.jsonl"


def delay_ms(row):
    return row["latency_ms"]["settled"]["p50"]


@pytest.fixture(scope="module")
def watched(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("watched")
    captions = demo.srt(folder / "talk.srt", DELAY_S, LOST)
    return captionbench.watch(
        demo.wav(folder / "talk.wav"),
        option={"captions": captions},
        require=["settled.p50 < 3s", "uncaptioned_speech.share < 1%"],
        out=folder / "run",
    )


def test_the_planted_delay_and_gap_are_found_with_no_transcript(watched):
    row = rows_by_endpoint(watched.summary)["talk"]
    assert delay_ms(row) == pytest.approx(DELAY_S * 1000, abs=50)
    assert row["found"]["share"] > 0.85 and row["accuracy"]["wer"] is None
    [gap] = row["uncaptioned_speech"]["gaps"]
    assert (gap["start_s"], gap["end_s"]) == pytest.approx(LOST, abs=2)


def test_it_is_an_ordinary_run_that_gates_and_scores_again(watched):
    assert [check.passed for check in watched.checks] == [True, False]
    assert (watched.exit_status, watched.summary["complete"]) == (1, True)
    assert captionbench.score(watched.folder).summary == watched.summary
    assert "data:audio/ogg" in (watched.folder / "report.html").read_text(encoding="utf-8")


def test_the_sound_of_the_gap_is_kept(watched):
    kept = RunFolder(watched.folder).read_kept_sound()
    [gap] = [each for each in kept if each.why == "uncaptioned"]
    assert gap.start < LOST[0] + 2 and gap.end > LOST[1] - 2


@pytest.mark.slow
def test_captions_that_outlast_the_sound_are_timed_and_add_no_sound(demo, tmp_path):
    option = {"captions": demo.srt(tmp_path / "talk.srt", 45)}
    result = captionbench.watch(
        demo.wav(tmp_path / "talk.wav"), option=option, out=tmp_path / "run"
    )
    [row] = rows_by_endpoint(result.summary).values()
    assert delay_ms(row) == pytest.approx(45_000, abs=50) and row["found"]["share"] > 0.85
    assert row["misfit"]["examined_s"] == pytest.approx(demo.length_s, abs=0.1)


@pytest.mark.slow
def test_speech_whose_captions_were_still_to_come_at_the_end_is_no_gap(test_data, tmp_path):
    chapter = OnAir.of(load_dataset(test_data / CHAPTER).clips[:8])
    option = {"captions": chapter.srt(tmp_path / "talk.srt", 45)}
    sound = chapter.wav(tmp_path / "talk.wav")
    result = captionbench.watch(sound, option=option, duration=70, out=tmp_path / "run")
    [row] = rows_by_endpoint(result.summary).values()
    assert row["uncaptioned_speech"]["gaps"] == [] and row["found"]["words"] > 50


@pytest.mark.slow
def test_a_second_recogniser_may_be_one_that_only_streams(demo, tmp_path):
    option = {"captions": demo.srt(tmp_path / "talk.srt", DELAY_S)}
    port = free_port()
    with running(*COMMAND, "serve", "pocketsphinx", "--port", port, ports=[port]):
        second = f"deepgram:ws://127.0.0.1:{port}/v1/listen"
        sound = demo.wav(tmp_path / "talk.wav")
        result = captionbench.watch(
            sound, option=option, second_recogniser=second, out=tmp_path / "run"
        )
    [row] = rows_by_endpoint(result.summary).values()
    assert row["disagreement"]["recognisers"] == ["deepgram"] and row["disagreement"]["words"] > 5


@pytest.mark.slow
def test_a_playlist_that_has_ended_is_read_whole_and_ends_the_watch(demo, tmp_path):
    video = demo.video(tmp_path / "talk.ts", DELAY_S)
    cut = ["-c", "copy", "-hls_time", "4", "-hls_playlist_type", "vod", tmp_path / "index.m3u8"]
    subprocess.run([program("ffmpeg"), "-v", "error", "-i", video, *cut], check=True)
    with served_folder(tmp_path) as url:
        result = captionbench.watch(f"{url}/index.m3u8", out=tmp_path / "run", duration="2m")
    [row] = rows_by_endpoint(result.summary).values()
    assert delay_ms(row) == pytest.approx(DELAY_S * 1000, abs=60) and not row["outages"]["count"]
    assert row["misfit"]["examined_s"] == pytest.approx(demo.length_s, abs=2)


@pytest.mark.slow
def test_every_container_gives_the_same_delay_side_by_side(demo, tmp_path):
    ffmpeg = [program("ffmpeg"), "-v", "error", "-i", demo.video(tmp_path / "ts.ts", DELAY_S)]
    made = {
        "mp4.mp4": ["-c", "copy"],
        "mkv.mkv": ["-c", "copy"],
        "flv.flv": ["-c", "copy"],
        "mpg.mpg": ["-c:v", "mpeg2video", "-a53cc", "1", "-c:a", "mp2"],
        "wrapped.ts": ["-c", "copy", "-output_ts_offset", "95430"],
        "text.mp4": ["-i", demo.srt(tmp_path / "a.srt", DELAY_S), "-c:s", "mov_text"],
    }
    for name, how in made.items():
        subprocess.run([*ffmpeg, *how, tmp_path / name], check=True)
    done = command("watch", "ts.ts", *made, "--json", "--no-report", cwd=tmp_path)
    delays = {name: delay_ms(r) for name, r in rows_by_endpoint(json.loads(done.stdout)).items()}
    assert (done.returncode, len(delays)) == (0, 7)
    assert delays == dict.fromkeys(delays, pytest.approx(DELAY_S * 1000, abs=60))


@pytest.mark.slow
def test_a_second_recogniser_disagrees_more_with_worse_captions(test_data, tmp_path):
    right = OnAir.of(load_dataset(test_data / CHAPTER).clips[:5])
    cut = OnAir(right.samples, [word for n, word in enumerate(right.words) if n % 5])
    options = {"second.every": "1s"}
    for label, programme in {"right": right, "cut": cut}.items():
        options[f"{label}.captions"] = programme.srt(tmp_path / f"{label}.srt", DELAY_S)
    sources = dict.fromkeys(("right", "cut"), right.wav(tmp_path / "talk.wav"))
    result = captionbench.watch(
        sources, option=options, second_recogniser="whisper", out=tmp_path / "run", report=False
    )
    rates = {
        name: r["disagreement"]["rate"] for name, r in rows_by_endpoint(result.summary).items()
    }
    assert 0 < rates["right"] < rates["cut"] - 0.1 < 0.4
    for opinion in RunFolder(result.folder).records():
        if isinstance(opinion, SecondOpinion) and opinion.stream == "right":
            said = [w.text for w in right.words if opinion.start < w.end - 0.1 < opinion.end - 0.05]
            assert opinion.captioned.split() == said

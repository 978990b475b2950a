import json
import shutil

import pytest

import captionbench
from captionbench.api.running.clips import load_datasets
from captionbench.api.running.scenario import read_scenario
from captionbench.harness.engine.spool import write_spool
from captionbench.harness.errors import InputError
from captionbench.harness.run import records
from captionbench.harness.run.log import FINDER, LogBuffer, LogReader, LogWriter
from captionbench.scenarios.finding.played import PlayedStreams
from captionbench.scenarios.suites import load_suite
from tests.support.planted import planted_endpoint, serve_planted
from tests.support.virtual_time import play_virtual


@pytest.fixture
def recordings(tmp_path):
    (tmp_path / "recordings").mkdir()
    for clip in load_suite("demo").clips[:2]:
        shutil.copy(clip.audio.path, tmp_path / "recordings")
    return tmp_path / "recordings"


def clips_of(data):
    [dataset] = load_datasets(read_scenario(None, {"data": str(data), "no_transcript": True})[0])
    assert not dataset.notes
    return dataset.clips


def test_every_recording_is_played_and_no_transcript_is_read(recordings):
    first, second = sorted(recordings.iterdir())
    first.with_suffix(".txt").write_text("what was said")
    second.with_suffix(".srt").write_text("not even subtitles")
    references = [clip.reference for clip in clips_of(recordings)]
    assert [each.id for each in references] == [first.stem, second.stem]
    assert not any(each.text or each.has_text or each.words for each in references)
    assert len(clips_of(first)) == 1


def test_a_manifest_needs_no_text_and_keeps_its_columns(recordings):
    row = {"id": "a", "audio": min(recordings.iterdir()).name, "subset": "news", "language": "de"}
    (recordings / "references.jsonl").write_text(json.dumps(row))
    [clip] = clips_of(recordings)
    assert (clip.reference.id, clip.reference.subset, clip.reference.language) == (
        "a",
        "news",
        "de",
    )


def test_what_a_manifest_says_about_its_text_is_left_out_with_the_text(recordings):
    row = {"audio": min(recordings.iterdir()).name, "text": "5 mg", "critical": ["5 mg"]}
    row |= {"critical_types": {"5 mg": "DOSAGE"}, "words": [{"text": "5", "start": 0, "end": 1}]}
    (recordings / "references.jsonl").write_text(json.dumps(row))
    [clip] = clips_of(recordings)
    assert not (clip.reference.text or clip.reference.critical or clip.reference.words)


def test_what_cannot_be_measured_is_refused(recordings, tmp_path):
    with pytest.raises(InputError, match="--batch"):
        captionbench.run(data=recordings, no_transcript=True, batch=True)
    with pytest.raises(InputError, match="--no-transcript"):
        captionbench.run(data=recordings)
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="holds no recordings"):
        captionbench.run(data=tmp_path / "empty", no_transcript=True)


def test_a_soak_cuts_a_recording_anywhere_and_its_words_are_found(recordings, tmp_path):
    clips = clips_of(recordings)
    endpoint = planted_endpoint(load_suite("demo").clips[:2], delay="1.5s")
    duration_s = sum(clip.reference.duration_s for clip in clips) + 2 + 2.5
    log = play_virtual({"a": endpoint}, clips, continuous=True, duration_s=duration_s)
    assert [r.cut_s for r in log if isinstance(r, records.ClipScheduled)] == [None, None, 2]
    streams = PlayedStreams({"clean": write_spool(tmp_path / "spool", clips, 24_000)})
    found = [each for record in log for each in streams.see(record)]
    words = [word for each in found if isinstance(each, records.Examined) for word in each.words]
    delays_s = sorted(word.shown_at - word.end for word in words)
    assert len(words) > 15
    assert delays_s[len(words) // 2] == pytest.approx(1.5, abs=0.08)


def test_findings_are_read_among_the_records_that_they_concern(tmp_path):
    for series, times in (("0", (1, 3)), (FINDER, (2, 4))):
        lines = LogBuffer()
        for at in times:
            lines.append(records.Tick(at, series))
        LogWriter(tmp_path, series).write(lines.take())
    assert [record.at for record in LogReader(tmp_path).new_records()] == [1, 2, 3, 4]


@pytest.mark.slow
def test_a_real_run_scores_alike_with_its_audio_gone(recordings, tmp_path):
    with serve_planted("demo", delay="1s") as url:
        result = captionbench.run(
            data=recordings,
            no_transcript=True,
            endpoint=f"deepgram:{url}",
            jobs=2,
            audio=False,
            out=tmp_path / "run",
        )
    shutil.rmtree(recordings)
    row = result.summary["results"][0]
    assert row["found"]["share"] > 0.8
    assert 950 < row["latency_ms"]["first"]["p50"] < 1300
    assert captionbench.score(tmp_path / "run").summary["results"] == result.summary["results"]

"""The engine, the feed and the fold together, against a captioner on the virtual clock."""

import csv
from types import SimpleNamespace

import numpy as np
import pytest

from captionbench.api.calibration.audio import calibration_clips
from captionbench.harness.run import records
from captionbench.harness.run.info import ScoringSettings
from captionbench.sinks.files.csv_files import ClipsCsv, WordsCsv
from tests.support.held_media import Captioner, play_through


def played(clips=2, clip_s=6, play=None, **behaviour):
    return play_through(Captioner(calibration_clips(clips, clip_s), **behaviour), **play or {})


def delays(scored):
    return {round(delay_s, 3) for delay_s in scored.settled if delay_s is not None}


def warnings(scored):
    return " ".join(note["message"] for note in scored.row["notes"])


@pytest.mark.parametrize(("hold_s", "continuous"), [(0, True), (60, True), (40, False)])
def test_a_hold_is_stream_delay_and_loses_no_word(hold_s, continuous):
    scored = played(hold_s=hold_s, play={"continuous": continuous})
    row = scored.row
    assert delays(scored) == {2.5}
    assert row["stream_delay_ms"]["max"] == hold_s * 1000 + 110  # a frame, and 10 ms on the way
    assert (row["on_time"]["3"], row["accuracy"]["wer"]) == (1, 0)
    assert row["stalls"]["count"] == row["failures"]["count"] == row["outages"]["count"] == 0


def test_captions_that_lead_their_words_are_timed_and_no_stall():
    scored = played(1, 20, delay_s=-6)
    assert {round(word.settled_s, 3) for word in scored.words if word.end > 6} == {-6}
    assert (scored.row["on_time"]["1"], scored.row["stalls"]["count"]) == (1, 0)


def test_the_first_caption_is_awaited_though_no_close_would_flush_it():
    assert delays(played(1, 3, delay_s=12)) == {12}


@pytest.mark.parametrize("behaviour", [{"hold_s": 45}, {"down": (0, 30)}])
def test_the_laps_of_a_short_loop_are_told_apart(behaviour):
    scored = played(1, 3, {"duration_s": 60}, **behaviour)
    assert delays(scored) == {2.5}
    assert scored.row["stream_delay_ms"]["max"] == behaviour.get("hold_s", 0) * 1000 + 110
    assert "a caption that is a whole lap late" in warnings(scored)


def test_new_timestamps_in_mid_programme_change_nothing():
    scored = played(restamp_at=8.3, hold_s=2)
    assert (delays(scored), scored.row["on_time"]["3"]) == ({2.5}, 1)


def test_words_whose_media_never_came_back_are_an_outage():
    scored = played(1, 30, hold_s=10, down=(20, 28))
    row = scored.row
    assert delays(scored) == {2.5}
    assert all(word.lost for word in scored.words if 10 < word.end < 17.8)
    assert row["words_never_captioned"] == row["latency_ms"]["settled"]["missed"]
    assert (row["outages"]["count"], row["stalls"]["count"], row["reconnects"]) == (1, 0, 0)
    assert row["outages"]["total_s"] == pytest.approx(8, abs=1.2)
    assert row["accuracy"]["insertions"] == 0
    assert "the returned stream dropped (refused)" in warnings(scored)


def test_media_that_was_held_as_we_reconnected_is_still_timed():
    scored = played(1, 30, {"duration_s": 30}, hold_s=20, fail_at=15)
    assert (delays(scored), scored.row["reconnects"]) == ({2.5}, 1)
    assert all(word.settled_s for word in scored.words if not 12 < word.end < 16)
    assert scored.row["accuracy"]["wer"] == 0


def test_a_return_that_never_appears_fails_the_stream_and_is_told_within_a_minute():
    captioner = Captioner(calibration_clips(1, 3), down=(0, np.inf))
    row = play_through(captioner).row
    [told] = (record for record in captioner.log if isinstance(record, records.Noted))
    assert (told.at, told.note.message) == (45, "nothing had come back after 45 s (refused)")
    assert row["failures"]["causes"][0]["message"] == "nothing came back (refused)"
    assert (row["streams"]["failed"], row["words_never_captioned"]) == (1, row["timed_words"])


@pytest.mark.parametrize(
    ("sound", "found"),
    [
        (None, "has no sound"),
        (lambda samples: samples * 0, "is silent"),
        (lambda samples: samples[::-1], "has sound that cannot be found"),
    ],
)
def test_without_our_sound_the_delay_is_withheld_and_accuracy_stands(sound, found):
    scored = played(hold_s=35, sound=sound)
    row = scored.row
    assert row["on_time"]["2"] is row["latency_ms"]["settled"]["p50"] is None
    assert (row["accuracy"]["wer"], row["stream_delay_ms"]["p50"]) == (0, None)
    assert row["unplaced_words"] == row["accuracy"]["reference_words"]
    assert row["stalls"]["count"] == row["outages"]["count"] == row["flushed_words"] == 0
    assert f"the returned stream {found}" in warnings(scored)


def test_noise_that_the_captioner_adds_does_not_lose_the_captions_in_the_last_silence():
    noise = np.random.default_rng(0)
    scored = played(sound=lambda samples: samples + noise.normal(0, 0.02, 1600).astype("f4"))
    assert (delays(scored), scored.row["on_time"]["3"]) == ({2.5}, 1)


def test_a_stop_leaves_out_the_words_that_were_still_held():
    scored = played(1, 40, {"stop_at_s": 35}, hold_s=20)
    assert 8 < max(word.end for word in scored.words) < 10
    assert scored.row["on_time"]["3"] == 1


def test_a_hold_past_the_limit_does_not_pass_for_a_later_lap():
    scored = played(1, 40, {"duration_s": 60}, hold_s=170)
    assert (scored.row["stream_delay_ms"]["count"], delays(scored)) == (0, set())
    assert scored.summary["invalid_reasons"] == [
        "the media came back 170 s late, and our limit is 120 s"
    ]


def test_the_sheets_give_the_stream_delay_of_each_word_and_clip(tmp_path):
    source = SimpleNamespace(info=SimpleNamespace(scoring=ScoringSettings()))
    scored = played(hold_s=7)
    for sheet, column in ((WordsCsv, "stream_delay_ms"), (ClipsCsv, "stream_delay_max_ms")):
        sink = sheet(source, tmp_path)
        for clip in scored.clips:
            sink.add(clip)
        [path] = sink.finish(None)
        assert {row[column] for row in csv.DictReader(path.read_text().splitlines())} == {"7110"}


def test_a_return_that_says_what_it_lacks_gets_no_advice_that_is_meant_for_a_recogniser():
    captioner = Captioner(calibration_clips(1, 3), delay_s=500, down=(8, 9))
    assert warnings(play_through(captioner)) == "the returned stream dropped (refused)"

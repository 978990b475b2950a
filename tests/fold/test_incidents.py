"""Each outage, stall and gap, with its start, length, stream, cause and words lost."""

import random

import pytest

from captionbench.api.calibration.audio import calibration_clips
from captionbench.harness.run import records
from captionbench.harness.run.info import CLEAN, EndpointInfo, RunInfo
from captionbench.harness.scoring.fold import Fold
from captionbench.harness.scoring.rows import incidents
from tests.support.channels import between, channel_log, score_channel
from tests.support.logs import final, score_clip, score_log, spoken, stream_log, worker_log
from tests.support.planted import fold_virtual, planted_endpoint
from tests.support.virtual_time import play_virtual

WORDS = [f"w{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]


def brief(row):
    return [(i["kind"], i["start_s"], i["length_s"], i["words_lost"]) for i in row["incidents"]]


def shown(numbers):
    return {n + 1.25: final(WORDS[n], n) for n in numbers}


def test_an_outage_that_outlasts_the_reconnection_is_no_stall_as_well():
    drop = records.Failure(4.5, "s", "dropped", "closed with 1011")
    back = records.Disconnected(4.5, "s", 4.5), records.Connected(6, "s", 0.1, 6)
    row = score_clip(" ".join(WORDS), shown([0, 1, 2, 3, *range(15, 26)]), drop, *back).row
    assert row["stalls"]["count"] == 0
    assert row["incidents"] == [
        {"kind": "outage", "start_s": 4.5, "length_s": 11.75, "stream": "s"}
        | {"words_lost": 11, "cause": "closed with 1011", "unrecovered": False}
    ]


def test_a_stall_begins_with_the_speech_that_got_no_caption():
    row = score_clip(" ".join(WORDS), shown([0, 1, 2, *range(12, 26)])).row
    assert brief(row) == [("stall", 4, 9.25, 9)]


def test_every_planted_fault_of_a_soak_is_listed_and_they_add_up():
    clips = calibration_clips(2, 12.0)
    endpoints = {"e": planted_endpoint(clips, disconnect_at=30, stall=7, stall_at=15)}
    log = play_virtual(endpoints, clips, continuous=True, duration_s=130, frame_ms=100)
    fold = fold_virtual(endpoints, clips, log, soak=True)
    fold.finish()
    [row] = fold.summary()["results"]
    failures = [(each.at, each.message) for each in log if isinstance(each, records.Failure)]
    outages = [each for each in row["incidents"] if each["kind"] == "outage"]
    assert len(failures) == 4
    assert [(i["start_s"], i["cause"]) for i in outages] == [(round(t, 3), m) for t, m in failures]
    assert row["incident_count"] == 4 + row["stalls"]["count"] == 8
    assert sum(each["length_s"] for each in outages) == pytest.approx(row["outages"]["total_s"])
    assert sum(each["words_lost"] for each in row["incidents"]) == row["words_never_captioned"] > 0


def test_the_longest_are_listed_however_the_logs_interleave(monkeypatch):
    monkeypatch.setattr(incidents, "LISTED_INCIDENTS", 2)

    def log_of(n):
        captions = shown([0, *range(8 + n, 26)])
        stream = stream_log({0.0: "a"}, captions, stream=f"s{n}", worker=f"w{n}", end=30)
        return worker_log(stream, worker=f"w{n}")

    for seed in range(3):
        logs = [log_of(n) for n in range(7)]
        turns = [n for n, log in enumerate(logs) for _ in log]
        random.Random(seed).shuffle(turns)
        row = score_log([spoken(" ".join(WORDS))], [logs[n].pop(0) for n in turns]).row
        assert row["incident_count"] == 7
        assert [(i["stream"], i["words_lost"]) for i in row["incidents"]] == [
            ("s5", 12),
            ("s6", 13),
        ]


def test_a_watched_channel_has_gaps_and_drops_and_no_count_of_words():
    row = score_channel(channel_log(200, lost=between(40, 60), down=between(99, 130))).row
    assert brief(row) == [("gap", 40, 20, None), ("outage", 100, 31, None)]


def test_a_freeze_counts_once_however_many_channels_tell_of_it():
    endpoints = tuple(EndpointInfo(label, "watch", "watched") for label in "abc")
    fold = Fold(RunInfo(endpoints, soak=True, no_transcript=True), {})
    for label in "abc":
        fold.feed(records.StreamOpened(0, label, label, label, CLEAN))
        fold.feed(records.StoodStill(5, label, 12, 0, label))
    fold.finish()
    harness = fold.summary()["harness"]
    assert (harness["freezes"], harness["frozen_s"]) == (1, 12)


def test_a_freeze_of_ours_does_not_lengthen_a_channels_outage():
    log = list(channel_log(200, down=between(99, 130)))
    log.insert(
        log.index(records.Tick(110, "news")) + 1, records.StoodStill(110, "news", 7, 0, "news")
    )
    scored = score_channel(log)
    assert brief(scored.row) == [("outage", 100, 24, None), ("harness_frozen", 110, 7, None)]
    assert scored.summary["valid"]


@pytest.mark.parametrize(("back_s", "lost"), [(5.0, 1), (5.5, 2)])
def test_a_missing_word_of_which_only_the_end_was_sent_is_lost_to_the_outage(back_s, lost):
    drop = records.Failure(4.5, "s", "dropped", "closed"), records.Disconnected(4.5, "s", 4.5)
    back = records.Connected(back_s, "s", 0.1, back_s)
    row = score_clip(" ".join(WORDS[:9]), shown([0, 1, 2, 3, 6, 7, 8]), *drop, back).row
    assert [each["words_lost"] for each in row["incidents"]] == [lost]

import gc
import random

import pytest
from msgspec.structs import replace

from captionbench.harness.findings import FoundWord, Span
from captionbench.harness.reference import Reference
from captionbench.harness.run import records
from captionbench.harness.scoring.fold import Fold
from captionbench.harness.scoring.rows import sound
from tests.support.channels import between, channel_log, score_channel, watch_info
from tests.support.logs import final, run_info, score_log, spoken, stream_log, worker_log


@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize("delay_s", [-10, 0.25, 4, 60])
def test_any_delay_is_recovered_though_most_words_come_again_and_again(delay_s, rows):
    row = score_channel(channel_log(200, lambda at: delay_s, rows=rows)).row
    settled = row["latency_ms"]["settled"]
    assert (settled["mean"], settled["max"], settled["missed"]) == (delay_s * 1000,) * 2 + (0,)
    assert row["found"] == {"share": 1, "words": row["stability"]["shown_words"]}
    assert settled["count"] == row["screen"]["words"] >= 280


def test_words_that_were_not_found_lend_their_time_to_no_equal_word():
    chance = random.Random(2)
    log = channel_log(200, lambda at: 40, unfound=lambda at: chance.random() < 0.5)
    scored = score_channel(log)
    assert set(scored.settled) == {40}
    assert scored.row["found"]["share"] == len(scored.settled) / 320 < 0.6


def test_a_found_word_that_is_taken_back_is_not_timed_by_its_like_after_a_gap():
    shown = {2.0: "rain", 3.0: final("reign"), 50.0: final("rain", 1)}
    piece = records.Examined(60, "s", 0, 60, (FoundWord("rain", 0, 1, 2),))
    log = worker_log([*stream_log({0.0: "a"}, shown), piece])
    clip = Reference("a", "", duration_s=60, has_text=False)
    row = score_channel(log, replace(run_info(), no_transcript=True), [clip]).row
    assert (row["latency_ms"]["settled"]["count"], row["latency_ms"]["settled"]["missed"]) == (0, 0)


def test_a_jump_in_delay_shows_in_the_windows():
    row = score_channel(channel_log(300, lambda at: 2 if at < 120 else 50)).row
    medians = [window["latency_ms"]["settled"]["p50"] for window in row["windows"]]
    assert medians == [2000, 2000, 50_000, 50_000, 50_000]


def test_a_growing_delay_is_drift():
    row = score_channel(channel_log(300, lambda at: 2 + at / 600)).row
    assert row["drift"]["latency_ms_per_min"] == pytest.approx(100, abs=1)


def test_what_needs_a_transcript_is_null():
    row = score_channel(channel_log(130, lost=between(20, 60))).row
    assert row["basis"] == "no transcript"
    for each in (row, *row["windows"]):
        assert (each["accuracy"]["wer"], set(each["on_time"].values())) == (None, {None})
    assert (row["on_time_curve"], row["stalls"]["count"], row["notes"]) == ([], 0, [])
    assert row["latency_ms"]["first_text"]["count"] == 0


def test_a_gap_that_comes_in_parts_is_one_and_music_is_no_speech():
    lost = lambda at: 25 < at <= 55 or 150 < at <= 156  # noqa: E731
    row = score_channel(channel_log(200, lost=lost, music=between(100, 120))).row
    assert row["uncaptioned_speech"] == {
        "share": 36 / 180,
        "total_s": 36,
        "speech_s": 180,
        "count": 2,
        "longest_s": 30,
        "gaps": [
            {"clip": None, "start_s": 25, "end_s": 55},
            {"clip": None, "start_s": 150, "end_s": 156},
        ],
    }
    assert [w["uncaptioned_speech"]["share"] for w in row["windows"]] == [0.5, 0, 0.1, 0]


def test_the_list_of_gaps_keeps_the_longest_and_counts_all(monkeypatch):
    monkeypatch.setattr(sound, "LISTED_SPELLS", 2)
    lost = lambda at: at % 20 > 15 or 40 < at <= 52 or 100 < at <= 110  # noqa: E731
    found = score_channel(channel_log(200, lost=lost)).row["uncaptioned_speech"]
    assert found["count"] == 10
    assert [(gap["start_s"], gap["end_s"]) for gap in found["gaps"]] == [(35, 52), (95, 110)]


def test_another_programmes_captions_have_no_delay():
    row = score_channel(channel_log(104, misfit=lambda at: "other_programme")).row
    assert (row["latency_ms"]["settled"]["p50"], row["found"]["share"]) == (None, 0)
    misfit = row["misfit"]
    assert (misfit["count"], misfit["by_kind"]["other_programme"]) == (1, 100)
    assert misfit["share"] == 100 / 104


def test_a_channel_that_is_down_has_an_outage_and_no_gap():
    row = score_channel(channel_log(200, down=between(50, 80), rows=True)).row
    assert (row["outages"]["count"], row["outages"]["total_s"], row["reconnects"]) == (1, 30, 1)
    assert (row["uncaptioned_speech"]["count"], row["found"]["share"]) == (0, 1)
    assert row["latency_ms"]["settled"]["max"] == 4000
    assert row["stability"]["shown_words"] == row["timed_words"]


def test_it_does_not_matter_where_the_findings_stand_in_the_log():
    log = list(channel_log(150, lost=between(20, 40), unfound=between(70, 75)))
    pieces = [record for record in log if isinstance(record, records.Examined)]
    rest = [record for record in log if not isinstance(record, records.Examined)]
    expected = score_channel(log).summary
    assert score_channel(pieces + rest).summary == score_channel(rest + pieces).summary == expected


def test_a_log_that_was_cut_short_is_scored_as_far_as_it_was_examined():
    log = [record for record in channel_log(400) if record.at <= 200]
    scored = score_channel(log)
    assert not scored.summary["complete"]
    assert scored.row["timed_words"] == 260 and scored.row["found"]["share"] == 1


def test_captions_of_sound_from_before_we_joined_do_not_lower_the_share():
    log = list(channel_log(100, lambda at: 30))
    earlier = [records.CaptionsShown(at, "news", (final("old", at - 99),)) for at in range(1, 30)]
    row = score_channel(sorted([*log, *earlier], key=lambda record: record.at)).row
    assert (row["found"], row["stability"]["shown_words"]) == ({"share": 1, "words": 140}, 169)


def test_a_second_recogniser_gives_a_disagreement_and_no_wer():
    opinion = records.SecondOpinion(9, "news", 0, 5, "tiny", "rain at 5 today", "Rain at five.")
    log = list(channel_log(20))
    row = score_channel([*log[:5], opinion, *log[5:]]).row
    assert row["disagreement"] == {
        "rate": 0.25,
        "words": 4,
        "sampled_s": 5,
        "recognisers": ["tiny"],
    }
    assert row["accuracy"]["wer"] is None


def test_a_run_scores_as_it_does_with_its_transcript():
    clips = [spoken("one red fox ran", "a", subset="x"), spoken("two blue hens sat", "b")]
    shown = {
        1.5: "one",
        2.5: "one bread",
        3.5: "one red fox",
        5.0: final("one red fox ran"),
        12.0: final("two blue", 1),
        15.0: final("cats sat", 2),
    }
    log = worker_log(stream_log({0.0: "a", 10.0: "b"}, shown))
    told = score_log(clips, log)
    words = [FoundWord(w.text, w.start, w.end, w.end + w.settled_s) for w in told.words[:6]]
    words.append(FoundWord("sat", 13, 14, 15))
    piece = records.Examined(80, "s", 0, 14, tuple(words), (Span(10, 14),), (Span(12, 13),))
    unknown = [Reference(c.id, "", duration_s=4, subset=c.subset, has_text=False) for c in clips]
    found = score_channel([*log, piece], replace(run_info(), no_transcript=True), unknown)
    for stage in ("first", "settled", "final"):
        assert found.row["latency_ms"][stage] == told.row["latency_ms"][stage] | {"missed": 0}
    for same in ("stability", "screen", "clips"):
        assert found.row[same] == told.row[same]
    assert found.texts == told.texts and found.row["found"]["share"] == 7 / 8
    assert found.row["uncaptioned_speech"]["gaps"] == [{"clip": "b", "start_s": 2, "end_s": 3}]
    assert [(row["subset"], row["timed_words"]) for row in found.summary["results"][1:]] == [
        ("x", 4)
    ]


def test_channels_are_not_ranked():
    log = [*channel_log(100), *channel_log(100, lambda at: 9, name="sport")]
    summary = score_channel(log, watch_info("news", "sport")).summary
    assert [row["latency_ms"]["settled"]["p50"] for row in summary["results"]] == [4000, 9000]
    assert summary["ranking"] == []


@pytest.mark.parametrize("finder_works", [True, False])
def test_no_more_is_held_as_the_watch_goes_on(finder_works):
    def held():
        kinds = ("Token", "Said", "FoundClip", "DisplayWord", "DisplayPassage", "Spell")
        seen, todo = {}, [fold]
        while todo:
            if id(each := todo.pop()) not in seen and not isinstance(each, type):
                seen[id(each)] = each
                todo += [] if type(each).__name__ == "function" else gc.get_referents(each)
        names = [type(each).__name__ for each in seen.values()]
        return sum(name in (*kinds, "RowsShown", "FoundWord", "Span", "Display") for name in names)

    fold, sizes = Fold(watch_info(), {}), []
    for record in channel_log(1201, rows=True):
        if finder_works or not isinstance(record, records.Examined):
            fold.feed(record)
        if isinstance(record, records.Tick) and record.at in (700, 1180):
            sizes.append(held())
    assert 100 < sizes[1] <= sizes[0] * 1.05

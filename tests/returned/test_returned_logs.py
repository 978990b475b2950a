"""The fold and the wording, on made-up logs of a stream that comes back."""

import io
import re

import pytest
from msgspec.structs import replace
from rich.console import Console

import captionbench
from captionbench.api.stored.report import rebuild_reports
from captionbench.harness.display import DisplayRow
from captionbench.harness.errors import InputError
from captionbench.harness.run import records
from captionbench.harness.run.info import EndpointInfo
from captionbench.sinks.prometheus.metrics import read_standing
from captionbench.sinks.terminal.live_view import LiveView
from captionbench.sinks.wording import remarks
from captionbench.sinks.wording.scorecard import readings
from tests.support.held_media import returned_fold, score_returned
from tests.support.logs import run_info, score_log, spoken, stream_log, worker_log, write_run

SAID = spoken("a b c")


def rows(*texts):
    return tuple(DisplayRow(text) for text in texts)


def held_log(screens, *also, hold_s=40.0, until=20, starts=None, late_s=0.0):
    """`screens` is {place: text}. Each second of sound comes back `hold_s` late."""
    spans = [records.Returned(n + 1 + hold_s, "s", n, n + 1, (hold_s,)) for n in range(until)]
    shown = [
        records.RowsShown(int(place) + 1 + hold_s, "s", rows(text), place, hold_s + late_s)
        for place, text in screens.items()
    ]
    stream = stream_log(starts or {0.0: "a"}, {}, *spans, *shown, *also, end=until + hold_s + 1)
    return worker_log(stream)


SCREENS = {2.5: "a", 3.5: "a b", 4.5: "a b c"}


def stored(path, log, returns_media=True):
    info = replace(run_info(), endpoints=(EndpointInfo("e", "test", returns_media=returns_media),))
    return write_run(path, [SAID], log, info)


def test_both_delays_are_printed_together_and_the_timeline_is_named():
    scored = score_returned([SAID], held_log(SCREENS))
    lines = [reading[:2] for reading in readings(scored.row, scored.summary)]
    assert lines[1:3] == [("Delay", "1.50 s"), ("Stream delay", "40.00 s")]
    assert scored.row["timeline"] == "returned"
    assert any("on the returned stream's timeline" in n for n in remarks.notes(scored.summary))


def test_a_sound_cards_own_delay_is_in_neither():
    scored = score_returned([SAID], held_log(SCREENS, records.HeardLate(0.1, "s", 0.25)))
    assert (scored.settled, scored.row["stream_delay_ms"]["p50"]) == ([1.5] * 3, 39_750)


@pytest.mark.parametrize(("late_s", "count"), [(0.9, 0), (1.1, 3)])
def test_cues_that_come_after_their_media_are_counted(late_s, count):
    scored = score_returned([SAID], held_log(SCREENS, late_s=late_s))
    assert (scored.row["late_cues"], scored.settled) == (count, [1.5] * 3)


def test_a_doubled_word_does_not_move_a_short_loop_to_its_next_lap():
    words, screens = [], {}
    for lap in range(4):
        for number, word in enumerate("abc"):
            words += [word] * (2 if lap == number == 0 else 1)
            screens[4 * lap + number + 3.5] = " ".join(words)
    log = held_log(screens, until=30, starts={4.0 * lap: "a" for lap in range(12)})
    assert score_returned([SAID], log).settled[:12] == [2.5] * 12


def test_the_live_view_prints_each_row_once_it_is_whole():
    out = io.StringIO()
    view = LiveView(Console(file=out), run_info())
    screens = [("go",), ("good da",), ("good day",), ("good day", "t"), ("good day", "to you")]
    shown = [records.RowsShown(at, "s", rows(*texts)) for at, texts in enumerate(screens, 1)]
    for record in stream_log({0.0: "a"}, {}, *shown):
        view.record(record)
    assert re.findall("e: (.*)", out.getvalue()) == ["good day", "to you"]


def test_windows_have_the_stream_delay():
    row = score_returned([SAID], held_log(SCREENS), window_s=10).row
    assert [window["stream_delay_ms"]["max"] for window in row["windows"]] == [40_000] * 2


def test_the_gauges_allow_for_the_hold_and_rise_when_nothing_comes():
    said = spoken(" ".join(f"w{n}" for n in range(80)))
    screens = {n + 2.5: f"w{n}" for n in range(18)}
    fold, found = returned_fold([said]), {}
    log = [r for r in held_log(screens) if r.at < 61] + [records.Tick(n, "w") for n in (61, 90)]
    for record in log:
        fold.feed(record)
        if isinstance(record, records.Tick) and record.at in (30, 60, 90):
            values = {metric.name: value for metric, _, value in read_standing(fold.standing())}
            names = ("stream_delay", "caption_age")
            found[record.at] = [values[f"captionbench_{name}_seconds"] for name in names]
    assert found[30] == [None, 0]
    assert found[60] == [40, 0]
    assert found[90] == [68, pytest.approx(28, abs=2)]


def test_stream_delay_can_be_gated_and_follows_a_gate_on_caption_delay(tmp_path):
    run = stored(tmp_path / "run", held_log(SCREENS))
    quick, held = captionbench.score(
        run, require=["settled.mean < 2s", "stream_delay.max < 10s"]
    ).checks
    assert (quick.passed, held.passed) == (True, False)
    assert "came back 40.00 s late" in quick.finding


def test_runs_on_different_timelines_are_not_compared_in_silence(tmp_path):
    by_arrival = worker_log(stream_log({0.0: "a"}, {5.0: "a b c"}))
    comparison = captionbench.compare(
        stored(tmp_path / "api", by_arrival, returns_media=False),
        stored(tmp_path / "service", held_log(SCREENS)),
        require="on_time.2 >= baseline - 1%",
    )
    assert [check.passed for check in comparison.checks] == [False]
    assert any("they do not compare" in note for note in comparison.notes)


@pytest.mark.parametrize("is_placed", [True, False])
def test_every_report_is_written_and_has_the_stream_delay(tmp_path, is_placed):
    log = (
        held_log(SCREENS)
        if is_placed
        else held_log({}, records.RowsShown(44, "s", rows("a b c")), until=0, hold_s=50)
    )
    rebuild_reports(run := stored(tmp_path / "run", log))
    for name in ("report.html", "report.md"):
        page = (run / name).read_text(encoding="utf-8")
        assert "Stream delay" in page or not is_placed
        assert ("40.00 s" if is_placed else "3 words have no delay") in page
    assert (run / "words.csv").read_text(encoding="utf-8").count("right") == 3


def test_a_horizon_is_refused_where_no_transcript_gives_it_a_meaning(tmp_path):
    run = write_run(tmp_path / "run", [], [], replace(run_info(), no_transcript=True))
    with pytest.raises(InputError, match="--horizon needs a transcript"):
        captionbench.score(run, horizon="90s")


def test_the_horizon_is_an_option(tmp_path):
    run = stored(tmp_path / "run", worker_log(stream_log({0.0: "a"}, {45.0: "a b c"})), False)

    def timed(**options):
        return captionbench.score(run, **options).summary["results"][0]["latency_ms"]["settled"]

    assert (timed()["count"], timed(horizon="1m")["max"]) == (0, 44_000)
    with pytest.raises(InputError, match="--horizon is 2 s, but it takes 5 to 600 s"):
        timed(horizon=2)


def test_rows_that_outlast_a_reconnection_are_counted_once():
    reconnection = [
        records.Failure(3.1, "s", "dropped", "gone"),
        records.Disconnected(3.1, "s", 3.1),
        records.Connected(3.2, "s", 0.1, 3.2),
    ]
    screens = {2.5: ("a b",), 3.0: ("a b", "c"), 4.5: ("a b", "c d"), 5.5: ("c d", "e")}
    shown = [records.RowsShown(at, "s", rows(*texts)) for at, texts in screens.items()]
    log = worker_log(stream_log({0.0: "a"}, {}, *reconnection, *shown))
    scored = score_log([spoken("a b c d e")], log)
    assert (scored.texts, scored.settled[3:]) == (["a b c d e"], [0.5, 0.5])

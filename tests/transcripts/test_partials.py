"""`score REFERENCES captions.jsonl`, where the captions are partials that a user's client timed."""

import json

import msgspec
import pytest

import captionbench
from captionbench.api.stored.report import rebuild_reports
from captionbench.harness.errors import InputError
from tests.support.logs import final, partial, score_log, spoken, stream_log, worker_log

CLIPS = [spoken("one red fox ran home", "a"), spoken("two blue hens sat down", "b")]
SHOWN = {
    1.25: partial("one"),
    2.25: partial("one bread"),
    3.5: final("One red fox"),
    4.5: partial("ran", 1),
    5.75: final("ran home.", 1),
}
ROWS = [
    {"id": "a", "at": at, "segment": c.segment, "text": c.text, "final": c.final}
    for at, c in SHOWN.items()
] + [
    {"id": "b", "at": 2.5, "segment": 0, "text": "two blue", "final": False},
    {"id": "b", "at": 5.5, "segment": 0, "text": "two blue hens sat down", "final": True},
]


@pytest.fixture
def score(tmp_path):
    def scored(rows, clips=CLIPS, name="captions.jsonl", **options):
        (tmp_path / "references.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(clips))
        text = rows if isinstance(rows, str) else "\n".join(map(json.dumps, rows))
        (tmp_path / name).write_text(text, encoding="utf-8")
        return captionbench.score(tmp_path / "references.jsonl", tmp_path / name, **options)

    return scored


def changed(**fields):
    """Each field is worked out from the row, and None takes it out."""
    rows = [row | {name: how and how(row) for name, how in fields.items()} for row in ROWS]
    return [{name: value for name, value in row.items() if value is not None} for row in rows]


def row_of(result):
    return result.summary["results"][0]


def test_the_figures_are_those_of_a_live_run_with_the_same_captions(score):
    result = score(ROWS[:5], CLIPS[:1], require="settled.max < 2s")
    row, live = row_of(result), score_log(CLIPS[:1], worker_log(stream_log({0.0: "a"}, SHOWN))).row
    for name in ("latency_ms", "on_time", "stability", "stalls", "reading_speed"):
        assert row[name] == live[name]
    assert [word["settled_s"] for word in result.words] == [0.25, 1.5, 0.5, 0.5, 0.75]
    assert (row["route"], row["connect_ms"]["count"], result.exit_status) == ("logged", 0, 0)
    assert result.checks[0].subject == "captions, clean, human speech, timed by your client"


@pytest.mark.parametrize(
    "rows",
    [
        ROWS[::-1],
        sorted(ROWS, key=lambda row: row["at"]),
        changed(segment=lambda row: ["zz-1", "aa-2"][row["segment"]]),
        changed(segment=lambda row: str(9 + row["segment"])),
        changed(segment=None),
        changed(at_ms=lambda row: row["at"] * 1000, at=None),
        changed(at=lambda row: str(row["at"]), is_final=lambda row: int(row["final"]), final=None),
        changed(id=lambda row: f"audio/{row['id']}.wav", final=lambda row: row["final"] or None),
    ],
)
def test_a_log_as_clients_write_it_scores_as_a_clean_one(score, rows):
    assert row_of(score(rows)) == row_of(score(ROWS))


def test_a_spreadsheet_scores_as_a_clean_log(score):
    lines = ("{id};{at};{segment};{text};".format_map(r) + str(r["final"]).upper() for r in ROWS)
    text = "\ufeffMy log\r\nID;At;Segment;Text;Final\r\n\r\n" + "\r\n".join(lines)
    assert row_of(score(text, name="captions.csv")) == row_of(score(ROWS))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (changed(at=lambda row: row["at"] * 1000), "milliseconds .*at_ms"),
        (changed(at=lambda row: row["at"] + 1.7e9), "jsonl:1: .*Unix time"),
        (changed(at=lambda row: (row["at"] + 1.7e9) * 1000), "jsonl:1: .*Unix time"),
        (changed(at=lambda row: row["at"] + 2500), "another moment"),
        (changed(at=lambda row: row["at"] + 6 * (row["id"] == "b")), r"another moment \(b"),
        (changed(at=lambda row: row["at"] / 10), "real time"),
        (changed(at=lambda row: row["at"] - 2), "jsonl:1: .*negative"),
        (changed(at=lambda row: "2026-01-01T10:00:00Z"), "jsonl:1: .*not a number"),
        (changed(time=lambda row: row["at"], at=None), 'jsonl:1: no "at"'),
        (changed(segment=None, final=None), 'no "segment" or "final"'),
        (changed(segment=lambda row: row["segment"] or None), 'jsonl:1: no "segment"'),
        (changed(final=lambda row: "maybe"), "jsonl:1: .*true or false"),
        (changed(text=None), 'jsonl:1: no "text"'),
        (changed(id=None), 'jsonl:1: no "id"'),
        (changed(id=lambda row: "other"), "none of its ids"),
    ],
)
def test_a_log_that_would_give_wrong_delays_is_refused_with_the_cause(score, rows, message):
    with pytest.raises(InputError, match=message):
        score(rows)


def test_a_slow_endpoint_is_not_taken_for_another_clock(score):
    row = row_of(score(changed(at=lambda row: row["at"] + 12)))
    assert (row["latency_ms"]["settled"]["max"], row["stalls"]["count"]) == (14_500, 2)


def test_a_clip_with_no_rows_is_missed_and_an_unknown_one_is_named(score):
    result = score(changed(id=lambda row: row["id"].replace("b", "c")))
    assert (row_of(result)["on_time"]["2"], row_of(result)["accuracy"]["wer"]) == (0.5, 0.5)
    assert row_of(result)["stalls"]["count"] == 0
    summary = result.summary
    assert (summary["missing_predictions"], summary["extra_predictions"]) == (["b"], ["c"])


@pytest.mark.parametrize(
    ("rows", "note"),
    [
        (ROWS[::-1], '"at" goes back at 5 rows'),
        (changed(segment=lambda row: 0), "a final was replaced by other words 1 time"),
        (changed(final=None), "no word has a final delay"),
    ],
)
def test_what_may_be_a_slip_of_the_client_is_noted(score, rows, note):
    assert [each for each in score(rows).summary["notes"] if note in each]
    assert score(ROWS).summary["notes"] == []


def test_whole_predictions_with_a_time_of_their_own_are_still_predictions(score):
    rows = [{"id": clip.id, "text": clip.text, "at": "2026-01-01"} for clip in CLIPS]
    row = row_of(score(rows))
    assert (row["route"], row["accuracy"]["wer"]) == ("offline", 0)


def test_its_reports_say_who_timed_it(score, tmp_path):
    score(ROWS)
    rebuild_reports(tmp_path / "references.jsonl", tmp_path / "captions.jsonl", out=tmp_path / "r")
    for name in ("report.html", "report.md"):
        assert "timed by your client" in (tmp_path / "r" / name).read_text(encoding="utf-8")

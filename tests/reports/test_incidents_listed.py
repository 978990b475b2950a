"""A soak with planted stalls and disconnects, as its reader meets it."""

import io
import re

import pytest
from rich.console import Console

from captionbench.api.stored.score import score
from captionbench.harness.run import records
from captionbench.harness.scoring.rows import incidents
from captionbench.sinks.html.excerpts import excerpts
from captionbench.sinks.terminal.summary import print_summary
from captionbench.sinks.wording.incidents import incident_table, longest_incidents
from tests.support.logs import final, score_clip, score_log, spoken, stream_log, worker_log
from tests.support.pages import channel, troubled


@pytest.fixture(scope="module")
def soak(tmp_path_factory):
    return troubled(tmp_path_factory.mktemp("soak") / "run").parent


def test_the_terminal_lists_each_incident_and_says_how_long_the_run_was(soak):
    console = Console(file=io.StringIO(), width=120)
    print_summary(console, score(soak).summary)
    text = " ".join(console.file.getvalue().split())
    assert (text.count(" Outage "), text.count(" Stall ")) == (4, 4)
    assert re.search(r"2:1\d long, with 1 stream", text)


def test_markdown_gives_the_time_of_day_the_stream_and_the_cause(soak):
    outages = [line for line in (soak / "report.md").read_text().splitlines() if "| Outage" in line]
    cause = score(soak).summary["results"][0]["failures"]["causes"][0]["message"]
    assert outages[0].startswith(f"| 0:30 | 23:59:30 | Outage | 0.0 | {cause} | ")
    assert outages[1].startswith("| 1:00 | 00:00:00 |")


def test_a_channels_gap_can_be_played(tmp_path):
    assert "> incident 1</span>" in channel(tmp_path / "run").read_text()


def test_long_stalls_do_not_crowd_out_short_outages(soak, monkeypatch):
    summary = score(soak).summary
    table = incident_table(summary, longest_incidents(summary, 4))
    assert sorted(table.column("Kind")) == ["Outage", "Outage", "Stall", "Stall"]
    assert "These are 4 of 8" in table.note
    monkeypatch.setattr(incidents, "LISTED_INCIDENTS", 2)
    [row] = score(soak).summary["results"]
    assert sorted(each["kind"] for each in row["incidents"]) == ["outage", "stall"]


@pytest.mark.parametrize(("end", "length"), [(2.5, "never ended"), (9.5, "7.0 s, never ended")])
def test_an_outage_that_no_caption_followed_does_not_pass_for_a_short_one(end, length):
    drop = records.Failure(2.5, "s", "dropped", "closed with 1011")
    shown = {1.25: final("one")}
    summary = score_clip("one two three four", shown, drop, end=end, outcome="failed").summary
    table = incident_table(summary, longest_incidents(summary, 8))
    assert [*table.column("Length"), *table.column("Words lost")] == [length, "3"]


def test_a_drop_between_two_clips_is_one_worst_moment():
    drop = records.Failure(2.5, "s", "dropped", "closed"), records.Disconnected(2.5, "s", 2.5)
    shown = {2.25: final("one two"), 5.25: final("four")}
    log = stream_log({0: "a", 3: "b"}, shown, *drop, records.Connected(4, "s", 0.1, 4))
    clips = score_log([spoken("one two"), spoken("three four", "b")], worker_log(log)).clips
    parts = [part for clip in clips for part in excerpts(clip, clip.captioned.showing, 30)]
    failed = [each for part in parts for each in part.moments if each.what.startswith("Failed")]
    assert [each.said for each in failed] == ["three"]

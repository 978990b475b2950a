"""A soak with planted stalls and disconnects, as its reader meets it."""

import io
import json
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright
from rich.console import Console

from captionbench.api.stored.score import score
from captionbench.sinks.terminal.summary import print_summary
from tests.support.pages import channel, troubled
from tests.support.stored_runs import launch_chromium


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


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_marks_each_incident_and_plays_the_very_playing_that_it_struck(soak):
    incidents = score(soak).summary["results"][0]["incidents"]
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        page.set_default_timeout(120_000)
        page.goto((soak / "report.html").as_uri())
        assert "with 1 stream · 2026-03-01 23:59 UTC" in page.inner_text("header")
        buttons = page.locator("#incidents button")
        assert buttons.count() == len(incidents) == 8
        # Both struck the first clip, which is played every 26 s.
        for number, began in ((1, 26), (3, 52)):
            into_s = float(buttons.nth(number).get_attribute("data-time"))
            assert began + into_s == pytest.approx(incidents[number]["start_s"], abs=0.01)
            buttons.nth(number).click()
            assert f"clip began 0:{began} into the run; failed" in page.inner_text("#playings")
        chart = page.get_by_label("Chart: Delay over time").get_attribute("data-figure")
    shaded = [each["x0"] for each in json.loads(chart)["layout"]["shapes"] if "fillcolor" in each]
    assert sorted(shaded) == [each["start_s"] for each in incidents]


def test_a_channels_gap_can_be_played(tmp_path):
    assert "> incident 1</span>" in channel(tmp_path / "run").read_text()

"""A soak with planted stalls and disconnects, as its reader meets it."""

import io
import re

import pytest
from rich.console import Console

from captionbench.api.stored.score import score
from captionbench.sinks.terminal.summary import print_summary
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

"""Incidents on the page: marked on the charts, and playable."""

import pytest

from captionbench.api.stored.score import score
from tests.support.browser import figure


def test_the_page_marks_each_incident_and_plays_the_very_playing_that_it_struck(show, built):
    incidents = score(built("troubled").parent).summary["results"][0]["incidents"]
    page = show("troubled")
    assert "with 1 stream · 2026-03-01 23:59 UTC" in page.inner_text("header")
    buttons = page.locator("#incidents button")
    assert buttons.count() == len(incidents) == 8
    # Both struck the first clip, which is played every 26 s.
    for number, began in ((1, 26), (3, 52)):
        into_s = float(buttons.nth(number).get_attribute("data-time"))
        assert began + into_s == pytest.approx(incidents[number]["start_s"], abs=0.01)
        buttons.nth(number).click()
        assert f"clip began 0:{began} into the run; failed" in page.inner_text("#playings")
    page.click("#play")
    shapes = figure(page, "Delay over time")["layout"]["shapes"]
    shaded = [each["x0"] for each in shapes if "fillcolor" in each]
    assert sorted(shaded) == [each["start_s"] for each in incidents]

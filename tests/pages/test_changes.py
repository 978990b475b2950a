"""What got worse between two runs, and since which of many."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import A4, PHONE, badges, card, cut_off, figure, rows, serious_findings
from tests.support.pages import MARKUP

pytestmark = pytest.mark.slow


def test_a_leaderboard_has_dates_and_tags_which_stay_text(show):
    ranking = rows(card(show("regression"), "Ranking").locator("table"))
    assert {(row["Started (UTC)"], row["Tags"]) for row in ranking} == {
        ("2026-03-01 02:00", f"build={MARKUP}"),
        ("2026-03-02 02:00", "build=42"),
    }


def test_a_clip_that_got_worse_stands_beside_its_baseline(show):
    page = show("regression")
    dose = page.locator(".changed", has_text="dose")
    assert dose.locator("dt").all_inner_texts() == ["Said", "v1", "v2"]
    assert dose.locator("dd").nth(1).inner_text() == "give fifty milligrams now"
    assert dose.locator(".mark.wrong").text_content() == "wrong: oops"
    (value,) = rows(card(page, "Critical values that changed").locator("table"))
    assert (value["Value"], value["Baseline"]) == ("fifty milligrams", "right")


def test_a_long_clip_plays_from_the_passage_that_changed(show):
    page = show("regression")
    button = page.locator(".changed", has_text="talk at 0:3").get_by_role("button")
    button.click()
    expect(button).to_contain_text("Stop")
    sound = page.locator("audio")
    expect(sound).to_have_js_property("readyState", 4)
    assert sound.evaluate("sound => !sound.paused && sound.currentTime") > 29
    button.click()
    expect(sound).to_have_js_property("paused", True)


def test_a_history_names_the_build_and_leads_to_its_report_and_back(show):
    page = show("history")
    expect(page.locator("h1")).to_have_text("asr got worse with build=104")
    assert badges(page) == ["! 1 run left out", "! 2 kinds of run, shown apart"]
    card(page, "Clear changes").get_by_role("link", name="night-4").first.click()
    expect(page.locator("header")).to_contain_text("build=104")
    page.get_by_role("link", name="Back to the history").click()
    expect(page.locator("h1")).to_contain_text("with build=104")


def test_a_history_draws_like_runs_with_their_intervals_and_marks_the_change(show):
    page = show("history", charts=True)
    assert card(page, "Spoken WER").locator(".errorbar path").count() == 6
    delay = figure(page, "Delay")
    assert delay["data"][0]["y"] == pytest.approx([1.02, 0.98, 1.0, 1.61, 1.58, 1.6])
    assert [shape["label"]["text"] for shape in delay["layout"]["shapes"]] == ["build=104"]


@pytest.mark.parametrize("name", ["regression", "history"])
def test_nothing_is_cut_off_or_hidden_from_a_screen_reader(show, name):
    page = show(name, PHONE)
    assert cut_off(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert cut_off(show(name, A4, media="print")) == []
    assert serious_findings(show(name)) == []

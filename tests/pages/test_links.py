"""From a page of many runs to the report of one, and back."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import card


def test_an_endpoint_of_a_leaderboard_leads_to_its_report_and_back(show):
    page = show("leaderboard")
    ranking = card(page, "Ranking")
    assert ranking.get_by_role("link").all_inner_texts() == ["fast #2"]
    assert "A row with no link has no report" in ranking.inner_text()
    ranking.get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("e showed 100.0% of words right within 2 seconds")
    page.get_by_role("link", name="Back to the leaderboard").click()
    expect(page.locator("h1")).to_contain_text("fast #2 beats last night, the next best, by 30.0")


@pytest.mark.slow
def test_a_point_of_a_sweep_leads_to_its_stress_and_back(show):
    page = show("sweep")
    page.get_by_role("link", name="10", exact=True).click()
    expect(page.get_by_role("heading", name="Stress", exact=True)).to_be_in_viewport()
    back = page.get_by_role("link", name="Back to the sweep")
    expect(back).to_be_in_viewport()
    back.click()
    expect(page.locator("h2")).to_have_text("Sweep: signal-to-noise ratio")


@pytest.mark.slow
def test_a_report_offers_a_way_back_only_to_a_page_beside_it(show, new_tab, built):
    page = new_tab(built("channel"))
    assert page.locator("#back").is_hidden()
    page.goto(f"{page.url}?back=https://example.invalid/board.html")
    assert page.locator("#back").is_hidden()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "point"), [("leaderboard", 0), ("sweep", 1), ("capacity", 1)])
def test_a_point_in_a_chart_leads_to_its_report(show, new_tab, built, name, point):
    page = new_tab(built(name), charts=True)
    mark = page.locator(".chart").first.locator(".scatterlayer .point").nth(point)
    mark.hover(force=True)
    expect(page.locator(".chart.on-link")).to_be_visible()
    mark.click(force=True)
    expect(page.get_by_role("link", name="Back to the")).to_be_in_viewport()

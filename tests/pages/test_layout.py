"""Nothing is hidden or cut off: on a desktop, on a phone, on paper, or from a screen reader."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import A4, DESKTOP, PHONE, ZOOMED, card, cut_off, serious_findings
from tests.support.pages import LABEL

OTHERS = ("leaderboard", "sweep", "capacity", "invalid", "soak", "hour", "broadcast", "channel")


def test_every_chart_is_drawn(show):
    page = show("marked_up", charts=True)
    assert page.locator("figure:has(.main-svg .trace) h3").all_inner_texts() == [
        "On-time curve",
        "Delay over time",
        "On time within 2 s",
        "Spoken word error rate",
    ]
    assert page.locator(".legendtext", has_text=LABEL).count()


def test_an_endpoint_has_one_colour_in_every_chart(show):
    charts = show("marked_up", charts=True).locator(".chart")
    colours = charts.evaluate_all(
        "charts => charts.map(chart => chart.data.find(each => each.name === 'a').marker.color)"
    )
    assert len(set(colours)) == 1


def test_on_a_phone_every_figure_and_play_button_is_within_the_screen(show):
    page = show("duel", PHONE)
    assert cut_off(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    figure = card(page, "Endpoints").locator("td", has_text="97.7%")
    assert figure.evaluate("cell => getComputedStyle(cell, '::before').content") == '"On time"'


def test_on_paper_every_column_fits_under_a_dark_headline_with_no_controls(show):
    page = show("duel", A4, media="print")
    assert cut_off(page) == []
    expect(page.locator("h1")).to_have_css("color", "rgb(23, 33, 43)")
    assert page.locator(":is(button, select, input, nav):visible").count() == 0
    assert page.locator("td:not(.control):not(:visible)").count() == 0


def test_a_table_of_twenty_rows_shows_them_all_and_says_that_there_are_more(show):
    moments = card(show("duel"), "The worst first")
    first, last = (row.bounding_box() for row in moments.locator("tbody tr").all()[::19])
    box = moments.bounding_box()
    assert box["y"] < first["y"] < last["y"] + last["height"] < box["y"] + box["height"]
    assert "These are the worst 20" in moments.inner_text()


@pytest.mark.slow
def test_a_longer_table_is_folded_with_its_count(show):
    table = card(show("many_stresses"), "Change under stress")
    assert table.locator("tbody tr:visible").count() == 20
    table.get_by_role("button", name="20 of 32 rows are shown").click()
    assert table.locator("tbody tr:visible").count() == 32


def test_axe_finds_nothing_serious(show):
    assert serious_findings(show("sweep")) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["marked_up", "wide", "troubled", *OTHERS])
def test_every_kind_of_page_fits_every_size_with_its_charts(show, name):
    assert cut_off(show(name, A4, charts=True, media="print")) == []
    for size in (DESKTOP, ZOOMED, PHONE):
        page = show(name, size, charts=True)
        page.wait_for_function(
            """() => [...document.querySelectorAll(".chart .main-svg")].every(svg =>
                Math.abs(svg.getAttribute("width") - svg.closest(".chart").offsetWidth) < 2)"""
        )
        assert cut_off(page) == []
    assert serious_findings(page) == []

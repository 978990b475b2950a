"""What tests ask of an open page."""

import os
from pathlib import Path

import pytest

DESKTOP = {"width": 1280, "height": 720}
PHONE = {"width": 390, "height": 660}
ZOOMED = {"width": 640, "height": 360}  # the desktop at 200%
A4 = {"width": 703, "height": 1032}  # inside its margins


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title)).first


def rows(table):
    """Each as a dict by column."""
    names, *body = table.locator("tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    )
    return [dict(zip(names, row, strict=True)) for row in body]


def terms(part):
    names, meanings = (part.locator(f".terms {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(names, meanings, strict=True))


def badges(page):
    return page.locator(".badges li").all_inner_texts()


def figure(page, title):
    """A chart as Plotly is given it."""
    return card(page, title).locator(".chart").evaluate("chart => JSON.parse(chart.dataset.figure)")


def cut_off(page):
    """The text of whatever reaches past its card, or past its own box."""
    return page.evaluate("""() =>
        [...document.querySelectorAll("main :is(td, th, dd, button.jump, select, svg.main-svg)")]
            .filter(each => each.checkVisibility())
            .filter(each => {
                const room = each.closest(".card").getBoundingClientRect().right;
                return each.getBoundingClientRect().right > Math.min(room, innerWidth)
                    || (each.matches("td, .value") && each.scrollWidth > each.clientWidth + 1);
            })
            .map(each => each.textContent)""")


def seek(page, seconds):
    page.locator("#position").evaluate("(p, at) => { p.value = at; p.oninput(); }", seconds)


def hold_clock(page):
    """Without sound, the replay then moves only by `let_pass`, however slowly we get to it."""
    page.evaluate("() => { window.heldMs = performance.now(); performance.now = () => heldMs; }")
    return page


def let_pass(page, seconds):
    """Returns once the replay has had a frame in which to move."""
    page.evaluate(
        "ms => { heldMs += ms; return new Promise(requestAnimationFrame); }", seconds * 1000
    )


def screen(page, number=0):
    return page.locator(".screen").nth(number).inner_text().strip()


def position(page):
    return float(page.locator("#position").input_value())


def chosen_clip(page):
    return page.locator("#excerpt option:checked").inner_text()


def serious_findings(page):
    if not (axe := os.environ.get("CAPTIONBENCH_AXE")):
        pytest.skip("CAPTIONBENCH_AXE does not name axe.min.js")
    page.evaluate(Path(axe).read_text(encoding="utf-8"))
    found = page.evaluate("axe.run({preload: false})")["violations"]
    return [
        (v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")
    ]

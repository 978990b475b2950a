"""Every panel is drawn, on what a real Prometheus scraped. docs/testing.md has the command."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright

from captionbench.api.dashboards import write_dashboards
from captionbench.dashboards.boards import boards
from captionbench.dashboards.rules import Budget
from captionbench.dashboards.stack import GRAFANA_VERSION
from tests.monitoring.drawn import HERE, bundle, draw, scene
from tests.support.ports import free_port
from tests.support.prometheus import program, prometheus
from tests.support.stored_runs import launch_chromium

slow = pytest.mark.slow


def test_the_packages_that_draw_are_of_the_version_that_the_stack_pins():
    pinned = json.loads((HERE / "package.json").read_bytes())["dependencies"]
    assert {pinned[f"@grafana/{name}"] for name in ("ui", "data", "runtime")} == {GRAFANA_VERSION}


@pytest.fixture(scope="module")
def grafana(tmp_path_factory, test_data):
    installed = os.environ.get("CAPTIONBENCH_GRAFANA") or pytest.skip("needs CAPTIONBENCH_GRAFANA")
    for name in ("chromium", "ffmpeg", "node"):
        program(name)
    modules, stack = Path(installed, "node_modules").resolve(), tmp_path_factory.mktemp("stack")
    write_dashboards(stack, Budget())
    bundle(modules, stack / "page")
    chapter = test_data / "speech/librispeech-chapter/aligned.jsonl"
    own, *ports = (free_port() for _ in range(4))
    with prometheus(stack / "prometheus/prometheus.yml", ports[0], "5s", ports[1:], own):
        span = scene.play(stack, ports, chapter)
        print("Played", span)
        with sync_playwright() as playwright, launch_chromium(playwright) as browser:
            yield SimpleNamespace(
                draw=lambda name: draw(browser, modules, stack, own, name, span),
                pictures=Path(installed),
            )


def panels(page, board):
    drawn = page.evaluate("drawn")
    return {panel["title"]: drawn[str(panel["id"])] for panel in board["panels"]}


@slow
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("name", [board.name for board in boards(Budget())])
def test_every_panel_is_drawn_with_numbers_and_every_chart_has_a_line(grafana, name):
    page, board = grafana.draw(name)
    with page:
        page.screenshot(path=grafana.pictures / f"{name}.png")
        found = panels(page, board)
        assert [
            title for title, each in found.items() if each["errors"] or not each["numbers"]
        ] == []
        inks = page.evaluate("colouredPixels()")
        assert len(inks) == sum(panel["type"] == "timeseries" for panel in board["panels"])
        assert all(inks), inks


@slow
@pytest.mark.timeout(1200)
def test_the_overview_names_the_endpoint_that_is_down_and_the_selector_narrows_it(grafana):
    page, board = grafana.draw("overview")
    with page:
        states = {
            each["title"]: each["text"] for each in panels(page, board)["Captions now"]["shown"]
        }
        assert states.keys() == {"steady", "drifting", "flaky", "encoder", "news"}
        # The last of each are what a busy machine gives. test_paging.py has every state exactly.
        assert states["flaky"] in ("Down", "Not measured")
        assert states["steady"] in ("Healthy", "Harness late", "Not measured")
        assert set(page.evaluate("choices('endpoint')")) == states.keys()
        page.evaluate("choose('endpoint', ['steady', 'news'])")
        page.wait_for_function("drawn[1].shown.length === 2")

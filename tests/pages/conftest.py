"""One browser, in which each page of `tests.support.pages` is built once and opened once."""

import shutil
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import pages
from tests.support.browser import DESKTOP
from tests.support.stored_runs import launch_chromium

OWN_SCHEMES = ("about:", "blob:", "data:", "file:")
# With no graphics card, Chromium would emulate one, at a high cost in CPU.
NO_GPU = ("--disable-gpu", "--disable-software-rasterizer")
# Starting Plotly costs more than all the rest of a page, so it is kept waiting for its source.
NO_CHARTS = """window.DecompressionStream = function () {
    return new TransformStream({ transform: () => new Promise(() => {}) });
}"""


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    return cache(lambda name: getattr(pages, name)(tmp_path_factory.mktemp("pages") / name))


@pytest.fixture(scope="session")
def troubles():
    return []


@pytest.fixture(scope="package")
def new_tab(troubles):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")

    def open_tab(path, charts=False):
        page = context.new_page()
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda line: line.type == "error" and troubles.append(line.text))
        page.on("request", lambda r: r.url.startswith(OWN_SCHEMES) or troubles.append(r.url))
        if not charts:
            page.add_init_script(NO_CHARTS)
        page.goto(path.as_uri())
        if charts:
            page.wait_for_selector("body[data-charts]")
        return page

    with sync_playwright() as playwright:
        browser = launch_chromium(playwright, *NO_GPU)
        context = browser.new_context(offline=True, viewport=DESKTOP)
        context.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        yield open_tab


@pytest.fixture(scope="package")
def tabs(new_tab, built):
    return cache(lambda name, charts: new_tab(built(name), charts))


@pytest.fixture
def show(tabs, troubles):
    """A page by its builder's name, from its top. It may not raise, or ask for anything."""

    def show_page(name, size=DESKTOP, *, charts=False, media="screen"):
        page = tabs(name, charts)
        page.emulate_media(media=media)
        page.set_viewport_size(size)
        page.evaluate("""() => {
            delete performance.now;  // see hold_clock
            dispatchEvent(new Event("resize"));
            document.querySelector("#excerpt")?.onchange();
            scrollTo(0, 0);
        }""")
        return page

    yield show_page
    found, troubles[:] = troubles[:], []
    assert not found

import os
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from captionbench.api.stored.compare import compare
from captionbench.api.stored.report import rebuild_reports, write_reports
from captionbench.api.stored.score import score
from captionbench.harness.audio import MemoryAudio
from captionbench.harness.machine.audio_files import write_opus
from captionbench.harness.run.curve import CURVE_FILE, Curve, CurvePoint
from captionbench.harness.run.folder import RunFolder, to_json
from captionbench.harness.run.kept_sound import KeptSound
from captionbench.harness.scoring.row_paths import overall_rows
from captionbench.sinks.comparison.leaderboard import write_leaderboard
from captionbench.sinks.html import replay
from tests.support.channels import between, channel_log, watch_info
from tests.support.logs import final, spoken, write_run
from tests.support.stored_runs import after, clips, launch_chromium, stored_run

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")

OWN_SCHEMES = ("blob:", "data:", "file:")
MARKUP = "</script><img/src=x/onerror=window.ran=1><!--<script>"
LABEL = '<a href="//example.invalid">b</a>'
DOSE = spoken("give fifty milligrams now", "dose", critical=("fifty milligrams",))


def flickering(reference, condition):
    if reference.id != "dose":
        return after(1 if condition == "clean" else 3)(reference, condition)
    return {
        1.5: "give",
        2.5: "give fifty",
        3.5: "give fifteen",
        6.5: final("give fifteen milligrams now"),
    }


def with_markup(reference, condition):
    return {4.5: final(f"{reference.text} {MARKUP}")}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = stored_run(
        tmp_path_factory.mktemp("html") / "run",
        [*clips(2), DOSE],
        {"a": flickering, LABEL: with_markup},
        ("clean", "noise:street,snr=5"),
        audio=True,
        options={"require": ["on_time.2 >= 90%"]},
    )
    write_reports(path)
    return path


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture(scope="module")
def opened(browser):
    """Opens a file offline. At the end, no page may have raised or asked for anything."""
    context = browser.new_context(offline=True, viewport={"width": 1280, "height": 720})
    context.set_default_timeout(120_000)
    expect.set_options(timeout=60_000)
    troubles = []

    def open_page(path):
        page = context.new_page()
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda line: line.type == "error" and troubles.append(line.text))
        page.on("request", lambda r: r.url.startswith(OWN_SCHEMES) or troubles.append(r.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-charts]")
        return page

    yield open_page
    assert not troubles


@pytest.fixture(scope="module")
def page(opened, run):
    return opened(run / "report.html")


def seek(page, seconds):
    page.locator("#position").evaluate("(p, at) => { p.value = at; p.oninput(); }", seconds)


def screen(page, number=0):
    return page.locator(".screen").nth(number).inner_text().strip()


def position(page):
    return float(page.locator("#position").input_value())


def serious_findings(page):
    if not (axe := os.environ.get("CAPTIONBENCH_AXE")):
        pytest.skip("CAPTIONBENCH_AXE does not name axe.min.js")
    page.evaluate(Path(axe).read_text(encoding="utf-8"))
    found = page.evaluate("axe.run({preload: false})")["violations"]
    return [
        (v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")
    ]


def test_the_first_screen_says_whether_the_endpoint_is_good_enough(page):
    for text in ("✓ Valid run", "1 of 1 requirement not met", "contains audio and transcripts"):
        expect(page.get_by_text(text)).to_be_in_viewport()
    for name in ("On time", "Delay", "Word errors", "Critical"):
        expect(page.locator(".readings dt", has_text=name).first).to_be_in_viewport()


def test_every_chart_is_drawn(page):
    titles = page.locator("figure:has(.main-svg .trace) h3").all_inner_texts()
    assert titles == [
        "On-time curve",
        "Delay over time",
        "On time within 2 s",
        "Spoken word error rate",
    ]


def test_an_endpoint_has_one_colour_in_every_chart(page):
    colours = page.locator(".chart").evaluate_all(
        "charts => charts.map(chart => chart.data.find(each => each.name === 'a').marker.color)"
    )
    assert len(set(colours)) == 1


def test_the_replay_shows_each_text_from_the_moment_it_arrived(page):
    page.select_option("#excerpt", label="dose (clean)")
    seen = {}
    for at in (1.49, 1.5, 2.6, 3.6, 6.5, 2.6):
        seek(page, at)
        assert seen.setdefault(at, screen(page)) == screen(page)
    assert list(seen.values()) == [
        "",
        "give",
        "give fifty",
        "give fifteen",
        "give fifteen milligrams now",
    ]
    assert page.locator(".screen").first.locator(".partial").all_inner_texts() == ["give fifty"]


def test_markup_in_captions_and_labels_stays_text(page):
    page.select_option("#excerpt", label="dose (clean)")
    seek(page, 5)
    assert screen(page, 1).endswith(MARKUP)
    assert page.locator(".legendtext", has_text=LABEL).count()
    assert page.locator("img, main a").count() == 0
    assert page.evaluate("window.ran") is None


def test_a_worst_moment_plays_its_audio_from_just_before_it(page):
    page.select_option("#excerpt", index=0)
    page.evaluate("""() => {
        const play = Audio.prototype.play;
        Audio.prototype.play = function () {
            window.from ??= this.currentTime;
            return play.call(this).then(() => { window.heard = this.duration; });
        };
    }""")
    row = page.locator("#moments tbody tr").first
    assert "fifty milligrams\tfifteen milligrams" in row.inner_text()
    row.get_by_role("button").click()
    expect(page.locator("#clock")).to_have_text("7.0 / 7.0 s")
    assert page.evaluate("[window.from, window.heard]") == pytest.approx([0.5, 4], abs=0.05)
    assert screen(page) == "give fifteen milligrams now"


def test_the_keyboard_reaches_a_late_word_and_jumps_to_it(page):
    page.select_option("#excerpt", label="dose (clean)")
    page.focus("#speed")
    for key in ("Tab", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert page.locator(":focus").inner_text().split() == ["milligrams", "late:", "3.50", "s"]
    assert position(page) == 1.5


def test_axe_finds_nothing_serious(page):
    assert serious_findings(page) == []


def test_a_long_clip_replays_in_excerpts_without_sound(opened, tmp_path):
    reference = spoken(
        " ".join(f"w{'abcdefghij'[n // 10]}{'abcdefghij'[n % 10]}" for n in range(95))
    )
    run = stored_run(tmp_path / "run", [reference], {"a": after(1, ["whf"])})
    write_reports(run)
    page = opened(run / "report.html")
    expect(page.get_by_text("contains transcripts, and no audio")).to_be_visible()
    assert page.locator("#excerpt option:checked").inner_text() == "a from 1:00"
    seek(page, 77.5)
    assert screen(page) == "wge wgf wgg wgh wgi wgj wha whb\nwhc whd whe oops"
    assert page.locator(".legendtext", has_text="drift +0 ms/min").count() == 1
    page.click("#play")
    expect(page.locator(".screen")).to_contain_text("whg")


def test_delivered_rows_are_drawn_as_they_were_and_taken_down(opened, tmp_path):
    (tmp_path / "r.jsonl").write_bytes(msgspec.json.encode(spoken("give fifty milligrams")))
    (tmp_path / "a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\ngive\nfifty milligrams\n")
    rebuild_reports(tmp_path / "r.jsonl", tmp_path / "a.srt", out=tmp_path / "out")
    page = opened(tmp_path / "out/report.html")
    seen = [seek(page, at) or screen(page) for at in (0.9, 1.5, 2.1)]
    assert seen == ["", "give\nfifty milligrams", ""]
    expect(page.locator(".playing h3")).to_contain_text("rows as delivered")


def test_a_channels_worst_moment_plays_the_sound_that_was_kept_of_it(opened, tmp_path):
    log = channel_log(100, rows=True, lost=between(40, 48))
    folder = RunFolder(write_run(tmp_path / "run", [], log, watch_info()))
    folder.moments_file.parent.mkdir()
    kept = KeptSound("news", 37, 49, "uncaptioned", "audio/gap.opus")
    folder.moments_file.write_bytes(to_json([kept]))
    with (folder.path / kept.file).open("wb") as file:
        write_opus(MemoryAudio(np.zeros(12 * 16_000, np.float32), 16_000), file)
    write_reports(folder.path)
    page = opened(folder.path / "report.html")
    expect(page.get_by_text("! No transcript")).to_be_in_viewport()
    page.evaluate("Audio.prototype.play = async function () { window.from ??= this.currentTime; }")
    row = page.locator("#moments tbody tr").first
    assert "8.0 s of speech with no captions" in row.inner_text()
    row.get_by_role("button").click()
    assert page.evaluate("window.from") == pytest.approx(2.5)  # half a second before the gap
    assert page.locator("#excerpt option:checked").inner_text() == "news at 0:30"
    assert screen(page)


def test_with_little_room_the_worst_moments_keep_their_audio(tmp_path, monkeypatch):
    run = stored_run(tmp_path / "run", clips(8), {"a": after(1, ["kelp"])}, audio=True)
    monkeypatch.setattr(replay, "AUDIO_BYTES", next(run.glob("audio/*")).stat().st_size)
    monkeypatch.setattr(replay, "MOST_EXCERPTS", 2)
    write_reports(run)
    text = (run / "report.html").read_text(encoding="utf-8")
    assert "the worst 2 of 8 excerpts" in text
    assert text.count("data:audio/ogg") == 1
    assert '"audio":0,"audio_s":4.0,"words":[["heron"' in text


def test_a_curve_is_drawn_without_its_invalid_points(opened, run, tmp_path):
    rows = tuple(overall_rows(score(run).summary)[:1])
    points = [CurvePoint(n, f"streams-{n}", n < 4, n == 8, rows) for n in (4, 1, 8, 2)]
    curve = Curve(kind="capacity", setting="streams", points=tuple(points), first_failing=4)
    (tmp_path / CURVE_FILE).write_bytes(to_json(curve))
    write_reports(tmp_path)
    page = opened(tmp_path / "report.html")
    assert page.locator(".chart").first.evaluate("chart => chart.data[0].x") == [1, 2, 4]
    assert "the harness was the limit" in page.locator("tbody tr").last.inner_text()
    assert serious_findings(page) == []


def test_the_leaderboard_plots_delay_against_accuracy(opened, run, tmp_path):
    page = opened(write_leaderboard(compare(run), tmp_path)[0])
    assert page.locator(".chart").first.locator(".point").count() == 2
    assert serious_findings(page) == []

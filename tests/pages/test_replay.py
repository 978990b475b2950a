"""The replay, and the ways into it and out of it."""

import msgspec
import pytest
from playwright.sync_api import expect

from captionbench.api.stored.report import rebuild_reports, write_reports
from captionbench.sinks.html import page_audio, replay
from tests.support.browser import (
    PHONE,
    ZOOMED,
    chosen_clip,
    hold_clock,
    let_pass,
    position,
    screen,
    seek,
)
from tests.support.logs import spoken
from tests.support.pages import MARKUP
from tests.support.stored_runs import after, clips, stored_run


@pytest.fixture
def page(show):
    return show("marked_up", charts=True)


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
    assert page.locator("img, main a").count() == 0
    assert page.evaluate("window.ran") is None


def test_a_worst_moment_plays_its_audio_from_just_before_it(page):
    hold_clock(page)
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
    page.wait_for_function("() => window.heard")
    seek(page, 6.9)
    let_pass(page, 0.2)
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


@pytest.mark.parametrize(
    "size", [PHONE, pytest.param(ZOOMED, marks=pytest.mark.slow)], ids=["phone", "zoomed"]
)
def test_a_worst_moment_brings_that_endpoints_captions_into_view(show, size):
    page = show("duel", size)
    page.locator("#moments tr", has_text="sloppy").first.get_by_role("button").click()
    expect(page.locator(".playing", has_text="sloppy").locator(".screen")).to_be_in_viewport(
        ratio=0.99
    )
    expect(page.locator("#play")).to_be_in_viewport(ratio=0.99)
    page.click("#play")


def test_going_back_after_a_jump_returns_to_the_list_and_pauses(show):
    page = hold_clock(show("duel"))
    button = page.locator("#moments button").last
    button.click()
    expect(button).not_to_be_in_viewport()
    page.go_back()
    expect(button).to_be_in_viewport()
    expect(button).to_be_focused()
    expect(page.locator("#play")).to_have_text("Play")


def test_after_leaving_and_going_back_the_chosen_clip_is_the_one_that_plays(show):
    page = show("duel")
    page.select_option("#excerpt", label="c2 (clean)")
    details = page.get_by_role("link", name="Details")
    # At once, since a busy browser may leave the page before any later event.
    assert details.evaluate("link => (link.click(), history.state?.excerpt)") is not None
    page.goto("about:blank")
    page.go_back()
    page.click("#play")
    assert chosen_clip(page) == "c2 (clean)"
    assert page.inner_text("#said").split() == ["cedar", "delta", "ember", "fern"]
    page.click("#play")


@pytest.mark.parametrize("focus", ["#position", "#play"])
def test_an_arrow_key_steps_by_a_second(show, focus):
    page = show("duel")
    seek(page, 3.5)
    page.focus(focus)
    keys = ("ArrowLeft", "ArrowLeft", "ArrowRight")
    assert [page.keyboard.press(key) or position(page) for key in keys] == [2.5, 1.5, 2.5]


def test_holding_the_slider_pauses_until_it_is_let_go(show):
    page = hold_clock(show("duel"))
    page.click("#play")
    page.hover("#position", position={"x": 100, "y": 16})
    page.mouse.down()
    held_at = position(page)
    let_pass(page, 0.2)
    assert (position(page), page.inner_text("#play")) == (held_at, "Play")
    page.mouse.up()
    let_pass(page, 0.2)
    assert position(page) == pytest.approx(held_at + 0.2, abs=0.011)
    page.click("#play")


def test_a_channels_worst_moment_plays_the_sound_that_was_kept_of_it(show):
    page = hold_clock(show("channel"))
    expect(page.get_by_text("! No transcript")).to_be_in_viewport()
    page.evaluate("Audio.prototype.play = async function () { window.from ??= this.currentTime; }")
    row = page.locator("#moments tbody tr").first
    assert "8.0 s of speech with no captions" in row.inner_text()
    row.get_by_role("button").click()
    assert page.evaluate("window.from") == pytest.approx(2.5)  # half a second before the gap
    assert chosen_clip(page) == "news at 0:30"
    assert screen(page)
    page.click("#play")


@pytest.mark.slow
def test_delivered_rows_are_drawn_as_they_were_and_taken_down(show, new_tab, tmp_path):
    (tmp_path / "r.jsonl").write_bytes(msgspec.json.encode(spoken("give fifty milligrams")))
    (tmp_path / "a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\ngive\nfifty milligrams\n")
    rebuild_reports(tmp_path / "r.jsonl", tmp_path / "a.srt", out=tmp_path / "out")
    page = new_tab(tmp_path / "out/report.html")
    seen = [seek(page, at) or screen(page) for at in (0.9, 1.5, 2.1)]
    assert seen == ["", "give\nfifty milligrams", ""]
    expect(page.locator(".playing h3")).to_contain_text("rows as delivered")


@pytest.mark.slow
def test_a_long_clip_replays_in_excerpts_without_sound(show, new_tab, tmp_path):
    reference = spoken(
        " ".join(f"w{'abcdefghij'[n // 10]}{'abcdefghij'[n % 10]}" for n in range(95))
    )
    run = stored_run(tmp_path / "run", [reference], {"a": after(1, ["whf"])})
    write_reports(run)
    page = new_tab(run / "report.html", charts=True)
    expect(page.get_by_text("contains transcripts, and no audio")).to_be_visible()
    assert page.locator("#excerpt option:checked").inner_text() == "a from 1:00"
    seek(page, 77.5)
    assert screen(page) == "wge wgf wgg wgh wgi wgj wha whb\nwhc whd whe oops"
    assert page.locator(".legendtext", has_text="drift +0 ms/min").count() == 1
    page.click("#play")
    expect(page.locator(".screen")).to_contain_text("whg")


@pytest.mark.slow
def test_the_one_wrong_word_in_a_clip_of_an_hour_is_found_and_played(show):
    page = show("hour")
    assert page.locator("#excerpt option").count() == 120
    page.locator("#moments button").click()
    assert chosen_clip(page) == "lecture from 49:30"
    expect(page.locator(".screen")).to_contain_text("oops")
    assert page.inner_text("#clock").startswith("50:0")


def test_with_little_room_the_worst_moments_keep_their_audio(tmp_path, monkeypatch):
    run = stored_run(tmp_path / "run", clips(8), {"a": after(1, ["kelp"])}, audio=True)
    monkeypatch.setattr(page_audio, "AUDIO_BYTES", next(run.glob("audio/*")).stat().st_size)
    monkeypatch.setattr(replay, "MOST_EXCERPTS", 2)
    write_reports(run)
    text = (run / "report.html").read_text(encoding="utf-8")
    assert "the worst 2 of 8 excerpts" in text
    assert text.count("data:audio/ogg") == 1
    assert '"audio":0,"audio_s":4.0,"words":[["heron"' in text

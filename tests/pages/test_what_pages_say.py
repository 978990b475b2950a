"""The verdict that a page leads with, and the words that it explains."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import badges, card, figure, rows, terms
from tests.support.pages import JITTER


def test_the_first_screen_says_whether_the_endpoint_is_good_enough(show):
    page = show("marked_up", charts=True)
    for text in ("✓ Valid run", "1 of 1 requirement not met", "contains audio and transcripts"):
        expect(page.get_by_text(text)).to_be_in_viewport()
    for name in ("On time", "Delay", "Word errors", "Critical"):
        expect(page.locator(".readings dt", has_text=name).first).to_be_in_viewport()


def test_a_report_of_two_says_who_won_by_how_much_and_who_failed_the_gate(show):
    page = show("duel")
    assert page.inner_text("h1") == "steady beats sloppy by 27.3 points in words on time"
    assert page.inner_text(".lead") == (  # 43 and 31 of 44 words
        "On time within 2 s: 97.7% for steady, and 70.5% for sloppy. The difference is +27.3 pt, "
        "with a 95% interval of +18.2 pt to +36.4 pt."
    )
    assert badges(page)[1:] == [
        "✓ steady: 1 requirement met",
        "✕ sloppy: 1 of 1 requirement not met",
    ]


@pytest.mark.slow
def test_a_tie_has_no_winner(show):
    page = show("tie")
    assert page.inner_text("h1") == "No clear winner: one and other share first place"
    assert "+0.0 pt, with a 95% interval of -6.2 pt to +6.2 pt" in page.inner_text(".lead")


@pytest.mark.slow
def test_an_invalid_run_names_no_winner_and_judges_no_timing(show):
    page = show("invalid")
    assert page.inner_text("h1") == "This run is invalid: the harness fell short"
    assert badges(page) == ["✕ Invalid run", "! steady and sloppy: 1 of 1 requirement not judged"]
    assert "its delays say nothing of the endpoint" in page.inner_text("header")
    verdicts = {row["Figure"]: row["Verdict"] for row in rows(card(page, "Change under stress"))}
    assert (verdicts["On time"], verdicts["WER"]) == ("not judged", "no clear difference")


def test_a_fall_under_stress_is_negative_and_called_worse(show):
    on_time, delay, *_ = rows(card(show("duel"), "Change under stress"))
    columns = ("Figure", "Verdict", "Clean", "Stressed", "Change")
    assert [on_time[name] for name in columns] == ["On time", "worse", "97.7%", "0.0%", "-97.7 pt"]
    assert [delay[name] for name in columns] == ["Delay", "worse", "1.00 s", "3.00 s", "+2.00 s"]
    assert on_time["95% interval"] == "-100.0 to -90.9"


def test_a_sweep_names_its_stress_and_unit_and_draws_the_limit(show):
    page = show("sweep")
    assert page.inner_text("h1") == (
        "Signal-to-noise ratio: the requirements hold to 10 dB and fail at 0 dB"
    )
    assert "noise:street,snr=20. Noise under the speech" in page.inner_text(".lead")
    layout = figure(page, "On time")["layout"]
    assert layout["xaxis"]["title"]["text"] == "Signal-to-noise ratio (dB), harsher →"
    limit, first_failure = layout["shapes"]
    assert (limit["y0"], limit["y1"], first_failure["x0"]) == (0.9, 0.9, 0)


@pytest.mark.slow
def test_a_capacity_search_is_drawn_without_its_invalid_points(show):
    page = show("capacity")
    assert page.inner_text("h1") == "The requirements hold at 2 streams"
    assert figure(page, "On time")["data"][0]["x"] == [1, 2, 4]
    results = [row["Result"] for row in rows(card(page, "Points"))]
    assert results == ["holds", "holds", "fails", "not judged: the harness was the limit"]


@pytest.mark.parametrize(
    ("title", "term", "meaning"),
    [
        ("sloppy", "Until it stays", "was not rewritten again"),
        ("sloppy", "Normaliser (basic)", "Ignores case and punctuation"),
        ("Requirements", "on_time.N", "right on screen within so many seconds"),
        ("Endpoints", "p95", "95% of the delays were this or less"),
        ("Endpoints", JITTER, "held a random time, and keeps its order (longest hold 400 ms)"),
        ("Kinds of error", "WER", "wrong, dropped and extra words"),
        ("Change under stress", "pt", "percentage points"),
    ],
)
def test_a_word_of_the_trade_is_explained_where_it_stands(show, title, term, meaning):
    assert meaning in terms(card(show("duel"), title))[term]


def test_a_valid_run_is_explained_beside_its_badge(show):
    assert "valid: captionbench sent the audio on time" in show("duel").inner_text("header")


def test_critical_is_everywhere_the_share_of_values_that_were_right(show):
    page = show("duel")
    on_cards = page.locator(".readings div", has_text="Critical").locator(".value")
    in_table = [row["Critical"] for row in rows(card(page, "Endpoints"))[:2]]
    assert [text.strip() for text in on_cards.all_inner_texts()] == in_table == ["100.0%", "0.0%"]


@pytest.mark.slow
def test_a_broadcasts_headline_owns_up_to_the_stream_delay(show):
    # The hold, a frame of 0.1 s, and 10 ms on the way.
    assert "which itself came 6.11 s late" in show("broadcast").inner_text(".lead")


@pytest.mark.slow
def test_a_long_soak_is_drawn_whole_and_its_stalls_are_explained(show):
    page = show("soak", charts=True)
    windows = figure(page, "On time, window by window")
    assert windows["layout"]["xaxis"]["title"]["text"] == "Time into the run (h)"
    assert len(windows["data"][0]["x"]) == 24
    assert 400 < card(page, "Delay over time").locator(".scatterlayer .point").count() < 600
    assert "no caption" in terms(card(page, "What went wrong"))["Stalls"]

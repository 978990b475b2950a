"""The metrics page over the real engine and fold, on a virtual clock."""

import math
import socket
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import pytest
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.openmetrics.parser import text_string_to_metric_families as openmetrics

from captionbench.api.calibration.audio import calibration_clips
from captionbench.harness.errors import InputError
from captionbench.harness.run.info import RunInfo, ScoringSettings
from captionbench.harness.run.records import Tick, WorkerEnded
from captionbench.sinks.prometheus import found, metrics
from captionbench.sinks.prometheus import page as page_module
from captionbench.sinks.prometheus.metrics import named
from captionbench.sinks.prometheus.page import MetricsPage
from tests.support.planted import fold_virtual, planted_endpoint
from tests.support.ports import free_port
from tests.support.prometheus import Samples, assert_equal_to_row, promtool
from tests.support.virtual_time import play_virtual

CLIPS = calibration_clips(2, 4.0)
INFO = RunInfo(())


def text_of(page):
    registry = CollectorRegistry()
    registry.register(page)
    page.refresh()
    return generate_latest(registry).decode()


def soak(duration_s, every_s, **behaviour):
    """The page before the run, by the second during it, and after it; and the summary's row."""
    endpoints = {"planted": planted_endpoint(CLIPS, **behaviour)}
    fold = fold_virtual(endpoints, CLIPS, soak=True)
    page = MetricsPage(fold, INFO, "127.0.0.1", None)
    pages = {"before": Samples(text_of(page))}
    for record in play_virtual(endpoints, CLIPS, continuous=True, duration_s=duration_s):
        fold.feed(record)
        if isinstance(record, Tick) and round(record.at) % every_s == 0:
            pages[round(record.at)] = Samples(text_of(page))
    fold.finish()
    pages["after"] = Samples(text_of(page))
    return pages, fold.summary()["results"][0]


@pytest.fixture(scope="module")
def faulty():
    faults = {"wrong": 0.2, "dropped": 0.1, "flicker": 0.3, "jitter": 2, "disconnect_at": 40}
    return soak(100, 10, stall=8, stall_at=12, **faults)


def by_series(samples):
    return {(s.name, *sorted(s.labels.items())): s.value for s in samples.all}


def test_after_a_faulty_soak_the_counters_equal_the_summary(faulty):
    pages, row = faulty
    assert (row["reconnects"], row["stalls"]["count"]) == (2, 3)
    assert_equal_to_row(pages["after"], "planted", row)


def test_every_series_is_there_from_zero_and_no_count_ever_falls(faulty):
    pages = [by_series(samples) for samples in faulty[0].values()]
    assert all(page.keys() == pages[0].keys() for page in pages)
    with_transcript = set(metrics.ALL).difference(found.WORDS, found.SOUND, found.LIVE)
    assert {metric.series for metric in with_transcript} - {name for name, *_ in pages[0]} == {
        named("custom_score").series  # a scorer's figures are named by what it returns
    }
    for series in pages[0]:
        if series[0].endswith(("_total", "_bucket", "_sum", "_count")):
            values = [page[series] for page in pages]
            assert values[0] == 0 and values == sorted(values), series


def test_watching_a_run_leaves_its_summary_as_it_would_have_been():
    endpoints = {"planted": planted_endpoint(CLIPS, wrong=0.2)}
    unwatched, watched = (fold_virtual(endpoints, CLIPS) for _ in range(2))
    page = MetricsPage(watched, INFO, "127.0.0.1", None)
    for record in play_virtual(endpoints, CLIPS):
        unwatched.feed(record)
        watched.feed(record)
        if isinstance(record, Tick):
            page.refresh()
    assert watched.summary() == unwatched.summary()


def test_no_label_names_a_clip_or_a_word(faulty):
    values = {value for sample in faulty[0]["after"].all for value in sample.labels.values()}
    assert not values & {CLIPS[0].reference.id, *CLIPS[0].reference.text.split(), "wug"}


def test_a_silent_endpoint_turns_the_live_figures_bad_before_any_verdict_closes():
    pages, _ = soak(20, 5, stall_at=5, stall=100)
    healthy, silent, later = pages[5], pages[10], pages[15]
    assert healthy("caption_lag_seconds") < 1 and healthy("overdue_words") == 0
    assert silent("caption_age_seconds") > 3.5 and silent("caption_lag_seconds") > 3.5
    assert later("caption_age_seconds") == pytest.approx(silent("caption_age_seconds") + 5)
    assert later("overdue_words") > silent("overdue_words") > 0
    assert (later("timed_words_total"), later("active_streams")) == (0, 1)


def test_figures_grow_old_while_the_log_stands_still_and_are_fresh_once_it_catches_up(monkeypatch):
    now = 1000
    clock = SimpleNamespace(time=lambda: now, monotonic=lambda: now)
    monkeypatch.setattr(page_module, "time", clock)
    fold = fold_virtual(["e"], CLIPS)
    page, ages = MetricsPage(fold, INFO, "127.0.0.1", None), []
    ticks = [Tick(10, "a"), Tick(10, "a"), Tick(15, "a"), Tick(40, "a")]
    for record in [*ticks, WorkerEnded(40, "a", "finished"), Tick(10, "on another clock")]:
        now += 10
        fold.feed(record)
        ages.append(round(now - Samples(text_of(page))("scored_timestamp_seconds")))
    assert ages == [0, 10, 15, 0, 0, 0]


def test_drift_is_nan_until_it_is_known_and_then_in_seconds_per_second():
    pages, _ = soak(60, 10, drift="600ms", timestamp_drift="-60ms")
    assert math.isnan(pages[10]("drift_ratio", kind="delay"))
    assert pages[60]("drift_ratio", kind="delay") == pytest.approx(0.01, rel=0.02)
    assert pages[60]("drift_ratio", kind="timestamp") == pytest.approx(-0.001, rel=0.02)


def test_buckets_tell_200_from_300_ms_and_have_an_edge_at_each_threshold():
    info = RunInfo((), scoring=ScoringSettings(on_time_s=(2.2,)))
    fold = fold_virtual(["e"], CLIPS, scoring=info.scoring)
    for seconds in (0.2, 0.3, 2.2, 2.201):
        fold.counts.results.rows["e", "clean", "synthetic"].settled.add(seconds)
    samples = Samples(text_of(MetricsPage(fold, info, "127.0.0.1", None)))
    edges = ("0.15", "0.2", "0.25", "0.3", "2.2")
    assert [samples("word_delay_seconds_bucket", le=le) for le in edges] == [0, 1, 1, 2, 3]
    assert samples("on_time_words_total", within="2.2") == 3


def test_both_formats_are_served_on_loopback_with_negative_delays_and_odd_labels():
    label, port = 'a "b"\\\nc', free_port()
    fold = fold_virtual([label], CLIPS)
    for seconds in (-0.2, 0.1):
        fold.counts.results.rows[label, "clean", "synthetic"].first.add(seconds)
    with closing(MetricsPage(fold, INFO, "127.0.0.1", port)), httpx.Client(trust_env=False) as web:
        url = f"http://127.0.0.1:{port}/metrics"
        plain = web.get(url).text
        newer = web.get(url, headers={"Accept": "application/openmetrics-text; version=1.0.0"}).text
        bound = {c.laddr.ip for c in psutil.Process().net_connections() if c.laddr.port == port}
    assert bound == {"127.0.0.1"}
    for samples in (Samples(plain), Samples(newer, openmetrics)):
        assert samples("word_delay_seconds_bucket", endpoint=label, le="0.0") == 1
        assert (samples("word_delay_seconds_count"), samples("word_delay_seconds_sum")) == (2, 0.1)
    assert promtool("check", "metrics", stdin=plain) == ""


def test_a_port_in_use_is_bad_input():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match="--metrics-port"):
            MetricsPage(fold_virtual(["e"], CLIPS), INFO, "127.0.0.1", port)


def test_the_manual_lists_every_metric():
    manual = (Path(__file__).parents[2] / "docs/metrics.md").read_text(encoding="utf-8")
    names = [m.series.removeprefix("captionbench_").removesuffix("_bucket") for m in metrics.ALL]
    assert [name for name in names if f"| `{name}` |" not in manual] == []

"""The metrics, the dashboard and the alerts of channels that are watched with no transcript."""

import json
import math
import time
from contextlib import closing
from heapq import merge

import pytest
from msgspec.structs import replace

from captionbench.api.dashboards import write_dashboards
from captionbench.dashboards.rules import Budget
from captionbench.harness.display import DisplayRow
from captionbench.harness.run import records
from captionbench.harness.scoring.fold import Fold
from captionbench.sinks.prometheus.page import MetricsPage
from tests.monitoring.test_metrics import text_of
from tests.monitoring.test_real_prometheus import filled
from tests.support.channels import between, channel_log, watch_info
from tests.support.ports import free_port
from tests.support.prometheus import Samples, prometheus, promtool

PAIR = ("news", "clean")


def states(log):
    """By the second."""
    fold, found = Fold(watch_info(), {}), {}
    for record in log:
        fold.feed(record)
        if isinstance(record, records.Tick):
            found[record.at] = fold.live()[PAIR]
    return found


@pytest.mark.parametrize("delay_s", [-10, 4, 60])
def test_speech_is_overdue_from_the_last_caption_on_whatever_the_delay(delay_s):
    found = states(channel_log(190, lambda at: delay_s, lost=between(150 - delay_s, 999)))
    assert found[150].uncaptioned_s == 0 and found[149].found_delay_s == delay_s
    assert found[175].uncaptioned_s == 25 + min(delay_s, 0)


def test_music_is_no_loss_of_captions_on_a_channel_that_is_a_minute_late():
    found = states(channel_log(300, lambda at: 60, music=between(110, 200)))
    assert max(found[at].uncaptioned_s for at in range(90, 300)) <= 1


def test_a_frozen_caption_that_is_sent_again_is_no_new_one():
    log = channel_log(60, rows=True, lost=between(20, 99))
    again = [
        records.RowsShown(at, "news", (DisplayRow("rain"),) * (at % 2)) for at in range(25, 60)
    ]
    assert states(merge(log, again, key=lambda record: record.at))[55].uncaptioned_s == 30


def test_a_stream_that_is_down_has_neither_lost_captions_nor_a_delay():
    found = states(channel_log(140, lost=between(80, 100), down=between(100, 120)))
    assert [found[at].down_streams for at in (1, 100, 101, 120, 121)] == [0, 0, 1, 1, 0]
    assert (found[100].uncaptioned_s, found[100].found_delay_s) == (pytest.approx(16, abs=1), 4)
    assert (found[110].uncaptioned_s, found[110].found_delay_s) == (0, None)


def test_the_counters_equal_the_summary_and_none_needs_a_transcript():
    fold = Fold(watch_info(), {})
    misfit = lambda at: "repeated" if 50 < at <= 70 else None  # noqa: E731
    for record in channel_log(100, lost=between(10, 20), misfit=misfit):
        fold.feed(record)
    fold.finish()
    text = text_of(MetricsPage(fold, watch_info(), "127.0.0.1", None))
    samples, row = Samples(text), fold.summary()["results"][0]
    assert samples("found_words_total") / samples("sought_words_total") == row["found"]["share"]
    assert samples("found_word_delay_seconds_count", stage="settled") == row["timed_words"] == 132
    assert samples("uncaptioned_speech_seconds_total") / samples("speech_seconds_total") == 0.1
    assert (samples("caption_gaps_total"), samples("misfit_seconds_total", kind="repeated")) == (
        1,
        20,
    )
    for name in ("word_delay", "on_time", "timed_words", "word_errors", "caption_age", "stalls"):
        assert f"captionbench_{name}" not in text
    assert promtool("check", "metrics", stdin=text) == ""


@pytest.mark.slow
def test_in_a_real_prometheus_each_fault_gives_one_alert_and_a_loss_within_30_s(tmp_path):
    """At the stack's own pace of 5 s. Each channel's first 200 s are played at once."""
    start, fault, end = 200, 220, 300
    faults = {
        "fine": {"delay": lambda at: 4, "music": between(fault, fault + 40)},
        "lost": {"lost": between(fault - 4, end)},
        "down": {"down": between(fault, end + 1)},
        "other": {"misfit": lambda at: "other_programme" if at > fault else None},
        "late": {"delay": lambda at: 9},
    }
    logs = [channel_log(end, name=name, findings_late_s=20, **own) for name, own in faults.items()]
    opinion = records.SecondOpinion(0, "fine", 0, 5, "other", "rain today", "rain to day")
    logs.append([replace(opinion, at=at) for at in range(10, end, 10)])
    write_dashboards(tmp_path, Budget())
    fold, port, fired = Fold(info := watch_info(*faults), {}), free_port(), {}
    config = tmp_path / "prometheus/prometheus.yml"
    page = began = None
    with prometheus(config, port, "5s") as query:
        for record in merge(*logs, key=lambda record: record.at):
            if record.at >= end:
                break
            fold.feed(record)
            if isinstance(record, records.Tick) and record.worker == "late" and record.at >= start:
                page = page or MetricsPage(fold, info, "127.0.0.1", port)
                began = began or time.monotonic()
                time.sleep(max(began + record.at - start - time.monotonic(), 0))
                page.refresh()
                for labels, _ in query('ALERTS{alertstate="firing"}'):
                    fired.setdefault((labels["alertname"], labels["endpoint"]), record.at - fault)
        with closing(page):
            board = json.loads((tmp_path / "grafana/dashboards/channels.json").read_bytes())
            for target in (target for panel in board["panels"] for target in panel["targets"]):
                found = query(filled(target["expr"]))
                assert any(math.isfinite(value) for _, value in found), target
                assert {len(labels) for labels, _ in found} == {target["legendFormat"].count("{{")}
    print(fired)
    assert fired.keys() == {
        ("ChannelCaptionsLost", "lost"),
        ("ChannelDown", "down"),
        ("ChannelCaptionsDoNotFit", "other"),
        ("ChannelDelayHigh", "late"),
    }
    assert fired["ChannelCaptionsLost", "lost"] <= 30

"""A live watch that ends while sound still waits for it."""

import threading

import msgspec
import pytest

from captionbench.api.watching import live
from captionbench.api.watching.channel import Channel
from captionbench.api.watching.options import WatchPlan
from captionbench.harness.run import records
from captionbench.streamers.feeds.media.events import Reached
from tests.watch.test_live_clock import BEGAN, Ear, sound

SECONDS = 30


def stopped_at_its_first_sound(monkeypatch):
    """All the rest has come by then. Gives whether it was whole, the time reached, and warnings."""
    stopped, all_came, written = threading.Event(), threading.Event(), bytearray()

    def stream(*_):
        yield BEGAN
        for second in range(SECONDS):
            yield from (sound(second, 0, 1.0), Reached(second + 1, 1.0))
        all_came.set()

    class SlowChannel(Channel):
        def hear(self, start, samples):
            assert all_came.wait(10)
            stopped.set()
            super().hear(start, samples)

    monkeypatch.setattr(live, "read_return", stream)
    plan = WatchPlan.read(["rtmp://127.0.0.1:9/live/news"], {})
    channel = SlowChannel("news", "0", Ear(), written.extend)
    is_whole = live.WatchedStream(plan.channels[0], plan, 60).play(channel, stopped)
    log = msgspec.json.Decoder(records.Record).decode_lines(written)
    warnings = [each.note.message for each in log if isinstance(each, records.Noted)]
    return is_whole, channel.now, warnings


def test_what_had_come_before_the_stop_is_still_examined(monkeypatch):
    assert stopped_at_its_first_sound(monkeypatch) == (True, pytest.approx(SECONDS, abs=1), [])


def test_a_backlog_that_would_take_too_long_leaves_the_result_incomplete(monkeypatch):
    monkeypatch.setattr(live, "_CATCHING_UP_S", -1)
    is_whole, reached_s, (warning,) = stopped_at_its_first_sound(monkeypatch)
    assert not is_whole and reached_s < 2 and "in no figure" in warning

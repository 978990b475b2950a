"""A live stream's events, laid on one clock. Our own time is a number here."""

import msgspec
import numpy as np
import pytest

from captionbench.api.watching.channel import Channel
from captionbench.api.watching.live import screens_by_arrival
from captionbench.api.watching.live_clock import LiveClock
from captionbench.harness.captions import Caption
from captionbench.harness.display import Display, DisplayRow
from captionbench.harness.findings import FoundWord
from captionbench.harness.run import records
from captionbench.streamers.feeds.media.events import (
    NOTHING_YET,
    Began,
    Down,
    Reached,
    ReturnedScreen,
    ReturnedSound,
)

RATE = 16_000
BEGAN = Began("H.264 and AAC", has_sound=True)


class Ear:
    """In the finder's place. Each sample holds the second of the programme that it is from."""

    def __init__(self):
        self.heard = {}
        self.until = 0.0

    def hear(self, start, samples):
        assert start >= self.until - 1e-6
        self.until = start + len(samples) / RATE
        self.heard.setdefault(int(samples[0]), start)

    def see(self, _record): ...

    def advance(self, _now):
        return ()

    finish = advance


class Watch:
    def __init__(self, own_captions=True):
        self._lines = bytearray()
        self.ear = Ear()
        self.channel = Channel("news", "0", self.ear, self._lines.extend)
        self.clock = LiveClock(self.channel, 0.0, own_captions)

    def take(self, now, *events):
        for event in events:
            self.clock.take(event, now)

    def play(self, seconds, stamp_s, from_s, captions=True):
        """Second n of the programme has the stamp `stamp_s + n`, and a caption in its middle."""
        for second in seconds:
            now = from_s + second - seconds[0]
            self.take(now, sound(second, stamp_s, now))
            if captions:
                self.take(now, screen(second, stamp_s), Reached(stamp_s + second + 1, now))

    def log(self, kind=records.Record):
        found = msgspec.json.Decoder(records.Record).decode_lines(self._lines)
        assert [record.at for record in found] == sorted(record.at for record in found)
        return [record for record in found if isinstance(record, kind)]

    def delays(self):
        shown = {int(record.rows[0].text): record.at for record in self.log(records.RowsShown)}
        return {second: round(at - self.ear.heard[second], 3) for second, at in shown.items()}


def sound(second, stamp_s, arrived=None):
    return ReturnedSound(stamp_s + second, np.full(RATE, second, np.float32), arrived)


def screen(second, stamp_s, arrived=None):
    return ReturnedScreen(Display(stamp_s + second + 0.5, (DisplayRow(str(second)),)), arrived)


@pytest.fixture
def watch():
    return Watch()


@pytest.mark.parametrize("stamp_s", [0, -53.7, 95_430, 1.8e9])
def test_a_jump_of_the_timestamps_moves_no_delay_and_is_no_outage(watch, stamp_s):
    watch.take(0, BEGAN)
    watch.play(range(5), 700, from_s=0)
    watch.take(5, BEGAN)
    watch.play(range(5, 10), stamp_s, from_s=5)
    assert watch.delays() == dict.fromkeys(range(10), 0.5)
    assert watch.channel.now == pytest.approx(10)
    assert not watch.log(records.Failure) and len(watch.log(records.Connected)) == 1


def test_a_drop_is_one_outage_as_long_as_it_lasted_and_time_passes_meanwhile(watch):
    watch.take(0, BEGAN)
    watch.play(range(5), 700, from_s=0)
    for now in range(9, 34):
        watch.take(now, Down("it closed"))
    assert watch.log(records.Tick)[-1].at == 34
    watch.take(34, BEGAN)
    watch.play(range(40, 45), 0, from_s=34)
    assert [(each.at, each.kind) for each in watch.log(records.Failure)] == [(5, "dropped")]
    assert [each.at for each in watch.log(records.Connected)] == [0, 35]
    assert set(watch.delays().values()) == {0.5} and len(watch.delays()) == 10


def test_a_stream_that_is_not_there_yet_is_a_failure_to_connect(watch):
    watch.take(1, Down("refused"))
    watch.take(7, Down("refused"), BEGAN)
    watch.play(range(3), 50, from_s=7)
    assert [each.kind for each in watch.log(records.Failure)] == ["connect"]
    assert watch.ear.heard[0] == 7


def test_a_first_answer_that_takes_a_few_seconds_is_no_outage(watch):
    for now in range(1, 20):
        watch.take(now, Down(f"udp://127.0.0.1:5000: {NOTHING_YET}"))
    assert not watch.log(records.Failure)
    for now in range(20, 23):
        watch.take(now, Down(f"udp://127.0.0.1:5000: {NOTHING_YET}"))
    assert len(watch.log(records.Failure)) == 1


@pytest.mark.parametrize("captions_first", [False, True])
def test_segments_of_sound_and_of_captions_may_come_in_either_order(watch, captions_first):
    watch.take(0, BEGAN)
    for first in range(0, 18, 6):
        seconds = range(first, first + 6)
        sounds = [sound(second, 90) for second in seconds]
        screens = [*(screen(second, 90) for second in seconds), Reached(96 + first, None)]
        one, other = (screens, sounds) if captions_first else (sounds, screens)
        watch.take(first, *one)
        watch.take(first + 5, *other)
    assert watch.delays() == dict.fromkeys(range(18), 0.5)


def test_subtitles_that_trail_their_sound_are_timed_by_their_stamps(watch):
    watch.take(0, BEGAN)
    watch.play(range(5), 0, from_s=0)
    watch.play(range(5, 30), 0, from_s=5, captions=False)
    assert watch.channel.now == 5
    watch.take(29, screen(5, 0), screen(6, 0), Reached(7, 29))
    assert watch.delays() == dict.fromkeys(range(7), 0.5)


def test_a_picture_without_sound_is_an_outage_until_the_sound_is_back(watch):
    watch.take(0, BEGAN)
    watch.play(range(5), 0, from_s=0)
    for second in range(5, 30):
        watch.take(second, screen(second, 0), Reached(second + 1, second))
    watch.play(range(30, 33), 0, from_s=30)
    [failure] = watch.log(records.Failure)
    assert (failure.at, "sound has stopped" in failure.message) == (5, True)
    assert watch.ear.heard[30] == 31
    shown = {each.rows[0].text: each.at for each in watch.log(records.RowsShown)}
    assert shown["31"] == 32.5 and "20" not in shown


def test_captions_from_elsewhere_go_beside_the_sound_that_had_come():
    watch = Watch(own_captions=False)
    watch.take(100, BEGAN)
    for second in range(10):
        held_up_s = 0.8 * (second == 4)  # which must not move the captions
        watch.take(101 + second, sound(second, 7, 101 + second + held_up_s), screen(second, 7))
        if second == 4:
            watch.clock.arrive(records.CaptionsShown(105.9, "news", (Caption(0, "hello"),)))
    [shown] = watch.log(records.CaptionsShown | records.RowsShown)
    assert shown.at - watch.ear.heard[0] == pytest.approx(5.9)


def test_a_second_streams_segment_is_played_out_from_its_arrival():
    events = [BEGAN, screen(0, 60), Reached(66, 10.0), screen(7, 60, 16.0), screen(10, 60, 16.0)]
    assert [shown.at for shown in screens_by_arrival("news", events)] == [17.5, 20.5]


@pytest.mark.parametrize(("back_at", "failures"), [(15, []), (40, [27])])
def test_a_drop_after_we_were_frozen_is_an_outage_only_if_it_lasts(watch, back_at, failures):
    watch.take(0, BEGAN)
    watch.play(range(5), 700, from_s=0)
    watch.clock.thaw(11.5, 7, 0)
    for now in range(12, back_at):
        watch.take(now, Down("it closed"))
    watch.take(back_at, BEGAN)
    watch.play(range(40, 45), 0, from_s=back_at)
    assert [each.at for each in watch.log(records.Failure)] == failures
    assert [(each.at, each.length_s) for each in watch.log(records.StoodStill)] == [(5, 7)]
    assert set(watch.delays().values()) == {0.5} and len(watch.delays()) == 10


def test_captions_that_waited_out_our_freeze_are_not_timed_by_their_arrival():
    watch = Watch(own_captions=False)
    watch.take(0, BEGAN)
    watch.play(range(5), 0, from_s=0)
    watch.clock.thaw(11.5, 7, 0)
    watch.take(11.6, *(sound(second, 0, 11.6) for second in range(5, 12)))
    watch.clock.arrive(records.CaptionsShown(11.7, "news", (Caption(0, "held up"),)))
    watch.play(range(12, 20), 0, from_s=12)
    assert not watch.log(records.CaptionsShown | records.Failure)
    assert list(watch.ear.heard) == [*range(5), *range(15, 19)]


def test_a_word_whose_caption_came_after_we_stepped_out_is_not_timed():
    watch = Watch(own_captions=False)
    watch.take(0, BEGAN)
    watch.play(range(5), 0, from_s=0)
    watch.clock.thaw(11.5, 7, 0)
    times = {"before": (1, 3), "across": (4, 18), "after": (16, 18)}
    words = tuple(FoundWord(text, end - 0.5, end, shown) for text, (end, shown) in times.items())
    watch.channel.add(records.Examined(0, "news", 0, 20, words))
    [examined] = watch.log(records.Examined)
    assert [word.text for word in examined.words] == ["before", "after"]

"""The device's buffer and the text feed, with no device."""

import numpy as np
import pytest

from captionbench.harness.captions import Caption
from captionbench.streamers.feeds.text.typed_text import TypedText
from captionbench.streamers.soundcard.playout import Drained, Heard, Playout, Underrun

RATE, BLOCK = 1000, 20


def play(blocks, device_speed=1.0, starved_at=None):
    """Blocks arrive every 20 ms, None for none. The device takes 20 samples, heard 0.1 s later."""
    playout, heard, events, device_s = Playout(RATE), [], [], 0.0
    for number, block in enumerate(blocks):
        if block is not None:
            playout.add(np.full(BLOCK, block, np.float32))
        while device_s < (number + 0.5) * BLOCK / RATE:
            heard.append(np.zeros(BLOCK, np.float32))
            events += playout.take(heard[-1], device_s + 0.1, number == starved_at)
            device_s += BLOCK / RATE / device_speed
    return playout, np.concatenate(heard), events


def test_the_reported_time_is_when_the_first_sample_left_the_device():
    _, heard, events = play([1] * 100)
    left_at_s = np.flatnonzero(heard)[0] / RATE + 0.1
    assert [event.origin for event in events] == pytest.approx([left_at_s] * len(events))


def test_audio_that_does_not_come_is_an_underrun_and_none_of_it_is_lost():
    playout, heard, events = play([1] * 30 + [None] * 30 + [1] * 30)
    assert events.count(Underrun()) == 1
    playout.finish()
    rest = np.zeros(RATE, np.float32)
    playout.take(rest, 0, False)
    assert heard.sum() + rest.sum() == 60 * BLOCK
    assert playout.take(rest, 0, False) == [Drained()]


def test_an_underrun_inside_the_device_counts_too():
    assert Underrun() in play([1] * 50, starved_at=30)[2]


def test_a_fast_device_is_made_up_for_in_silence_and_the_new_time_is_reported():
    _, _, events = play(([1] * 50 + [0] * 10) * 100, device_speed=1.005)
    assert all(isinstance(event, Heard) for event in events)
    assert np.diff([event.origin for event in events]).max() > 0.1


@pytest.mark.parametrize(
    ("chunks", "last"),
    [
        ([b"gate ", b"four"], [Caption(0, "gate four")]),
        ([b"gate for\rgate four"], [Caption(0, "gate four")]),
        ([b"gate fir", b"\b\bour"], [Caption(0, "gate four")]),
        ([b"\xef\xbb\xbfone\r", b"\ntwo"], [Caption(0, "one", True), Caption(1, "two")]),
        ([b"Zo\xc3", b"\xab"], [Caption(0, "Zoë")]),
    ],
)
def test_text_is_read_as_a_terminal_would_show_it(chunks, last):
    text = TypedText()
    assert [text.captions(chunk) for chunk in chunks][-1] == last

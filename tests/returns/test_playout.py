"""From a stream's packets to its sound and screens, with no clock and no network."""

import io
import random
from dataclasses import replace

import pytest

from captionbench.streamers.feeds.media.demuxing import demuxer, media_packets
from captionbench.streamers.feeds.media.events import (
    Began,
    Reached,
    ReturnedScreen,
    ReturnedSound,
    Trouble,
)
from captionbench.streamers.feeds.media.findings import ReturnFindings
from captionbench.streamers.feeds.media.flv import FlvTags
from captionbench.streamers.feeds.media.playout import ReturnPlayout
from captionbench.streamers.feeds.media.stamps import WRAP_S
from tests.support.returned import DELAY_S, beeping, delays_s, of_kind, word

SECONDS = 6
WORDS = list(map(word, range(SECONDS)))


class Trickle(io.BytesIO):
    def read(self, size=-1):
        return super().read(min(size, 1316))

    def seekable(self):
        return False


def packets_in(path):
    data = path.read_bytes()
    if path.suffix == ".flv":
        tags = FlvTags()
        return [p for at in range(0, len(data), 7) for p in tags.feed(data[at : at + 7], None)]
    with demuxer(Trickle(data), "mpegts") as container:
        return list(media_packets(container, None, lambda: None))


@pytest.fixture(scope="module")
def packets(tmp_path_factory):
    return packets_in(beeping(tmp_path_factory.mktemp("return") / "a.flv", SECONDS))


def played(packets, channel="CC1"):
    playout = ReturnPlayout(ReturnFindings(channel), patience_s=3)
    return [*(event for packet in packets for event in playout.add(packet)), *playout.close()]


def moved(packet, by_s):
    return replace(packet, shown_s=packet.shown_s + by_s, decoded_s=packet.decoded_s + by_s)


def assert_as_planted(events, words=WORDS, timelines=1):
    assert delays_s(events) == [(each, pytest.approx(DELAY_S, abs=0.002)) for each in words]
    assert len(of_kind(events, Began)) == timelines


@pytest.mark.parametrize("name", ["h264.flv", "hevc.flv", "h264.ts", "hevc.ts", "mpeg2video.ts"])
def test_words_lie_against_their_sound_despite_b_frames(tmp_path, name):
    path = beeping(tmp_path / name, 2, codec=name.partition(".")[0])
    assert_as_planted(played(packets_in(path)), WORDS[:2])


def test_no_screen_comes_from_before_what_was_reached_and_the_last_is_blank(packets):
    reached_s = 0
    for event in (events := played(packets)):
        reached_s = event.media_s if isinstance(event, Reached) else reached_s
        assert not isinstance(event, ReturnedScreen) or event.display.at >= reached_s
    assert len(of_kind(events, Reached)) > 7 * SECONDS
    assert not events[-1].display.rows


def test_the_33_bit_wrap_is_no_jump(packets):
    late = [moved(packet, WRAP_S - 12.5) for packet in packets]
    wrapped = [replace(p, shown_s=p.shown_s % WRAP_S, decoded_s=p.decoded_s % WRAP_S) for p in late]
    assert_as_planted(played(wrapped))


@pytest.mark.parametrize("by_s", [-9, -2, 2, 5, 3600])
@pytest.mark.parametrize("sound_lead_s", [-0.6, 0, 0.6])
def test_a_jump_starts_one_timeline_and_loses_no_word(packets, by_s, sound_lead_s):
    order = sorted(packets, key=lambda p: p.decoded_s - sound_lead_s * (p.kind == "sound"))
    events = played(moved(p, by_s * (p.decoded_s > 12.8)) for p in order)
    assert_as_planted(events, timelines=2)


@pytest.mark.parametrize("kind", ["sound", "picture"])
def test_a_hole_in_one_track_is_no_jump(packets, kind):
    events = played(p for p in packets if not (p.kind == kind and 11.8 < p.shown_s < 13.9))
    assert_as_planted(events, WORDS[:2] + WORDS[4:])


def test_one_lost_packet_of_sound_moves_nothing(packets):
    lost = next(p for p in packets if p.kind == "sound" and p.shown_s > 11.9)
    assert_as_planted(played(p for p in packets if p is not lost))


@pytest.mark.parametrize("kind", ["sound", "picture"])
def test_one_damaged_stamp_moves_nothing(packets, kind):
    damaged = next(p for p in packets if p.kind == kind and p.shown_s > 11.7)
    assert_as_planted(played(moved(p, 500 * (p is damaged)) for p in packets))


def test_joining_in_mid_row_leaves_that_row_out(packets):
    events = played(p for p in packets if p.decoded_s > 11.3)
    assert of_kind(events, ReturnedScreen)[0].display.rows[0].text == "W2"


def test_sound_that_starts_late_is_announced(packets):
    events = played(p for p in packets if p.kind == "picture" or p.shown_s > 13.5)
    assert [each.has_sound for each in of_kind(events, Began)] == [False, True]
    assert_as_planted(events, WORDS[4:], timelines=2)


def troubles(packets, channel="CC1"):
    """In 48 s, of which only the first 6 have sound."""
    pictures = [packet for packet in packets if packet.kind == "picture"]
    more = [moved(packet, lap * SECONDS) for lap in range(1, 8) for packet in pictures]
    return [each.message for each in of_kind(played([*packets, *more], channel), Trouble)]


def with_triplets(packets, change):
    return [replace(p, data=change(p.data)) if p.kind == "picture" else p for p in packets]


def test_a_return_that_is_as_it_should_be_gives_no_trouble(packets):
    assert troubles(packets) == []


def test_the_wrong_channel_names_the_right_one(packets):
    assert troubles(packets, "CC3") == [
        "CC3 has no captions, but there are some on CC1; choose with --option track=CC1"
    ]


def test_no_captions_says_what_was_found(packets):
    assert troubles(with_triplets(packets, lambda _: b"")) == [
        "no captions have come on CC1; the stream holds H.264 and AAC"
    ]
    assert "CEA-708 only" in troubles(with_triplets(packets, lambda _: b"\xff\x02\x21"))[0]


def test_no_sound_and_silence_are_said(packets):
    assert "has no sound" in troubles([p for p in packets if p.kind == "picture"])[0]
    silent = [p for p in packets if p.kind == "picture" or 0.5 < p.shown_s % 1 < 0.8]
    assert "is silent" in troubles(silent)[0]


def test_damaged_bytes_never_raise(tmp_path):
    whole, chance = beeping(tmp_path / "a.flv", 1).read_bytes(), random.Random(1)
    sounds = 0
    for _ in range(25):
        data = bytearray(whole)
        for _ in range(30):
            data[chance.randrange(len(data))] = chance.randrange(256)
        sounds += len(of_kind(played(FlvTags().feed(bytes(data), None)), ReturnedSound))
    assert sounds

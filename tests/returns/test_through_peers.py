"""Captions lie against their sound as they were planted, through programs that others wrote."""

import socket
import time

import pytest

from captionbench.streamers.feeds.media.events import Began, Down, ReturnedSound, Trouble
from tests.support.media_peers import ffmpeg, mediamtx, nginx_rtmp, program, unused_port
from tests.support.returned import DELAY_S, beeping, delays_s, of_kind, reading, word

pytestmark = pytest.mark.slow
SECONDS = 8


@pytest.fixture(scope="module")
def programme(tmp_path_factory):
    return beeping(tmp_path_factory.mktemp("programme") / "out.ts", SECONDS)


def send(programme, url, *more):
    kind = "flv" if url.startswith("rtmp") else "mpegts"
    with ffmpeg("-re", "-i", programme, "-c", "copy", *more, "-f", kind, url) as sender:
        assert sender.wait() == 0


def until_down(events):
    events.wait_for(lambda so_far: of_kind(so_far, Began) and isinstance(so_far[-1], Down))


def assert_as_planted(events, first=0, last=SECONDS - 1, within_s=0.003):
    found = delays_s(events)
    print(f"{len(found)} words, off by {max(abs(d - DELAY_S) for _, d in found) * 1000:.1f} ms")
    assert " ".join(map(word, range(first, last + 1))) in " ".join(text for text, _ in found)
    assert [delay_s for _, delay_s in found] == pytest.approx([DELAY_S] * len(found), abs=within_s)
    assert len(of_kind(events, Began)) == 1
    assert not of_kind(events, Trouble)


def test_rtmp_pulled_from_nginx_before_it_is_published_loses_no_word(programme, tmp_path):
    with nginx_rtmp(tmp_path) as url, reading(f"{url}/out") as events:
        events.wait_for(len)
        send(programme, f"{url}/out")
        until_down(events)
    assert_as_planted(events)
    timed = [each for each in of_kind(events, ReturnedSound) if each.arrived]
    lags_s = sorted(each.arrived - each.media_s for each in timed)
    assert len(timed) > 60
    assert lags_s[-5] - lags_s[5] < 0.5


def test_rtmp_joined_late_reads_the_rest(programme, tmp_path):
    with (
        nginx_rtmp(tmp_path) as url,
        ffmpeg("-re", "-i", programme, "-c", "copy", "-f", "flv", f"{url}/out"),
    ):
        time.sleep(2.3)
        with reading(f"{url}/out") as events:
            events.wait_for(lambda so_far: "W7" in dict(delays_s(so_far[:])))
    assert_as_planted(events, first=5)


def test_rtmp_pushed_by_ffmpeg_is_taken_twice(programme):
    url = f"rtmp://127.0.0.1:{unused_port()}/live/out"
    with reading(f"{url}?listen") as events:
        for _ in range(2):
            events.wait_for(len)
            send(programme, url)
            until_down(events)
            time.sleep(0.5)
            assert_as_planted(events)
            events.clear()


def test_udp_from_ffmpeg_is_read_across_the_33_bit_wrap(programme):
    url = f"udp://127.0.0.1:{unused_port(socket.SOCK_DGRAM)}"
    with reading(url) as events:
        events.wait_for(len)
        send(programme, f"{url}?pkt_size=1316", "-output_ts_offset", "95438")
        until_down(events)
    assert_as_planted(events)
    assert of_kind(events, ReturnedSound)[-1].media_s > 2**33 / 90_000


def test_srt_pushed_by_ffmpeg_with_a_passphrase(programme):
    program("srt-live-transmit")
    url = f"srt://127.0.0.1:{unused_port(socket.SOCK_DGRAM)}?passphrase=ten-letters-or-more"
    with reading(f"{url}&mode=listener") as events:
        events.wait_for(len)
        send(programme, f"{url}&pkt_size=1316")
        until_down(events)
    assert_as_planted(events, last=SECONDS - 2)


@pytest.mark.parametrize("way", ["rtmp", "srt"])
def test_mediamtx_which_refuses_readers_until_it_has_a_stream(programme, tmp_path, way):
    program("srt-live-transmit")
    with mediamtx(tmp_path) as server, reading(getattr(server, way)("out")) as events:
        events.wait_for(len)
        send(programme, server.srt("out", "publish") + "&pkt_size=1316")
        until_down(events)
    assert_as_planted(events, first=2, last=SECONDS - 2)

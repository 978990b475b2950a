"""Captions lie against their sound as they were planted, through programs that others wrote."""

import os
import socket
import time

import psutil
import pytest
import trustme

from captionbench.streamers.feeds.media.events import (
    Began,
    Down,
    ReturnedScreen,
    ReturnedSound,
    Trouble,
)
from tests.support.media_peers import (
    ffmpeg,
    mediamtx,
    nginx_rtmp,
    program,
    served_folder,
    shaka_packager,
)
from tests.support.ports import free_port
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


def assert_as_planted(events, first=0, last=SECONDS - 1, moved_s=0):
    found = [(text, delay_s - moved_s) for text, delay_s in delays_s(events)]
    assert " ".join(map(word, range(first, last + 1))) in " ".join(text for text, _ in found)
    assert [delay_s for _, delay_s in found] == pytest.approx([DELAY_S] * len(found), abs=0.003)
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
    url = f"rtmp://127.0.0.1:{free_port()}/live/out"
    with reading(f"{url}?listen") as events:
        for _ in range(2):
            events.wait_for(len)
            send(programme, url)
            until_down(events)
            time.sleep(0.5)
            assert_as_planted(events)
            events.clear()


def test_udp_from_ffmpeg_is_read_across_the_33_bit_wrap(programme):
    url = f"udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}"
    with reading(url) as events:
        events.wait_for(len)
        send(programme, f"{url}?pkt_size=1316", "-output_ts_offset", "95438")
        until_down(events)
    assert_as_planted(events)
    assert of_kind(events, ReturnedSound)[-1].media_s > 2**33 / 90_000


def test_srt_pushed_by_ffmpeg_with_a_passphrase(programme):
    program("srt-live-transmit")
    url = f"srt://127.0.0.1:{free_port(socket.SOCK_DGRAM)}?passphrase=ten-letters-or-more"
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


def test_srt_is_still_tried_after_many_refusals(programme, tmp_path):
    program("srt-live-transmit")
    with mediamtx(tmp_path) as server, reading(server.srt("out")) as events:
        time.sleep(15)
        send(programme, server.srt("out", "publish") + "&pkt_size=1316")
        until_down(events)
    assert_as_planted(events, first=2, last=SECONDS - 2)


def test_srt_with_a_stream_id_in_the_standard_form(programme, tmp_path):
    program("srt-live-transmit")
    with mediamtx(tmp_path) as server:
        url = f"srt://127.0.0.1:{server.srt_port}?streamid=#!::m=request,r=out"
        with reading(url) as events:
            send(programme, server.srt("out", "publish") + "&pkt_size=1316")
            until_down(events)
    assert_as_planted(events, first=2, last=SECONDS - 2)


@pytest.mark.parametrize("scheme", ["rtmp://{}/live/out?listen", "srt://{}", "udp://{}"])
def test_with_no_host_we_listen_on_loopback_and_let_go_at_the_end(scheme):
    program("srt-live-transmit")
    port = free_port()

    def addresses():
        ours = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return {c.laddr.ip for p in ours for c in p.net_connections() if c.laddr.port == port}

    with reading(scheme.format(f":{port}")) as events:
        events.wait_for(lambda _: addresses())
        assert addresses() == {"127.0.0.1"}
    events.wait_for(lambda _: not addresses(), seconds=3)


def test_rtmps_is_read_only_from_a_trusted_server_of_that_name(programme, tmp_path):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(ca_file := str(tmp_path / "ca.pem"))
    issued = authority.issue_cert("localhost").private_key_and_cert_chain_pem
    issued.write_to_path(pem := str(tmp_path / "server.pem"))
    tls = {"rtmpServerKey": pem, "rtmpServerCert": pem, "rtmpsAddress": f"127.0.0.1:{port}"}
    with (
        mediamtx(tmp_path, rtmpEncryption="optional", **tls) as server,
        reading(f"rtmps://localhost:{port}/out", ca_file=ca_file) as events,
        reading(f"rtmps://localhost:{port}/out") as untrusted,
        reading(f"rtmps://127.0.0.1:{port}/out", ca_file=ca_file) as misnamed,
    ):
        send(programme, server.srt("out", "publish") + "&pkt_size=1316")
        until_down(events)
    assert_as_planted(events, first=3, last=SECONDS - 2)
    assert not of_kind(untrusted, Began)
    assert "certificate" in untrusted[-1].reason
    assert not of_kind(misnamed, Began)


@pytest.mark.parametrize("variant", ["mpegts", "fmp4", "lowLatency"])
def test_hls_from_mediamtx(programme, tmp_path, variant):
    with mediamtx(tmp_path, variant) as server, reading(server.hls("out")) as events:
        events.wait_for(len)
        send(programme, server.rtmp("out"))
        until_down(events)
    assert_as_planted(events, first=4, last=5)  # its own first segment may start 3 s in


def test_hls_from_nginx(programme, tmp_path):
    hls = f"hls on; hls_path {tmp_path}/hls; hls_fragment 1s;"
    with (
        nginx_rtmp(tmp_path, hls) as url,
        served_folder(tmp_path) as web,
        reading(f"{web}/hls/out.m3u8") as events,
    ):
        send(programme, f"{url}/out")
        until_down(events)
    assert_as_planted(events)


FMP4 = "-hls_segment_type fmp4 -bsf:a aac_adtstoasc"


@pytest.mark.parametrize("how", ["-output_ts_offset 95438", FMP4])
def test_live_hls_from_ffmpeg_with_a_sliding_window(programme, tmp_path, how):
    window = f"{how} -hls_flags delete_segments -hls_list_size 3 -hls_time 1".split()
    with served_folder(tmp_path) as web, reading(f"{web}/out.m3u8") as events:
        with ffmpeg("-re", "-i", programme, "-c", "copy", *window, tmp_path / "out.m3u8") as live:
            assert live.wait() == 0
        until_down(events)
    assert_as_planted(events)
    assert events[-1].ended


@pytest.mark.parametrize(
    ("how", "moved_s"),
    [
        ("-hls_flags single_file", 0),
        (f"{FMP4} -hls_flags single_file", 0),
        # With no edit list, the sound's priming is played, and the sound is that much later.
        (f"{FMP4} -hls_segment_options movflags=+cmaf", -1024 / 48_000),
    ],
)
def test_finished_hls_from_ffmpeg(programme, tmp_path, how, moved_s):
    whole = f"{how} -hls_list_size 0 -hls_time 1".split()
    with ffmpeg("-i", programme, "-c", "copy", *whole, tmp_path / "out.m3u8") as packager:
        assert packager.wait() == 0
    with served_folder(tmp_path) as web, reading(f"{web}/out.m3u8") as events:
        until_down(events)
    assert_as_planted(events, moved_s=moved_s)


@pytest.mark.parametrize(
    ("media", "sound", "text"),
    [
        ("ts", "ts", "vtt"),
        ("ts", "aac", "vtt"),
        ("m4s", "m4s", "vtt"),
        ("m4s", "m4s", "vtt+mp4"),
        ("m4s", "m4s", "ttml+mp4"),
        ("m4s", "m4s", None),
    ],
)
def test_hls_from_shaka_packager(tmp_path, media, sound, text):
    programme = beeping(tmp_path / "in.ts", SECONDS, None if text else "CC1", start_s=1)
    cues = [
        f"00:{1.5 + second:06.3f} --> 00:{2.5 + second:06.3f}\n{word(second)}\n"
        for second in range(SECONDS)
    ]
    (tmp_path / "in.vtt").write_text("\n".join(["WEBVTT\n", *cues]))
    streams = [_shaka_stream(programme, "video", media), _shaka_stream(programme, "audio", sound)]
    if text:
        kind = "vtt" if text == "vtt" else "m4s"
        streams.append(_shaka_stream("in.vtt", "text", kind) + f",format={text},language=en")
    # It applies this to WebVTT beside MP4 too, where that would be wrong.
    offset = ["--transport_stream_timestamp_offset_ms", 7000 if media == "ts" else 0]
    arguments = [*offset, "--segment_duration", 2, "--hls_master_playlist_output", "master.m3u8"]
    with shaka_packager(*streams, *arguments, cwd=tmp_path) as packager:
        assert packager.wait() == 0
    with served_folder(tmp_path) as web, reading(f"{web}/master.m3u8") as events:
        until_down(events)
    assert_as_planted(events)
    assert [text for text, _ in delays_s(events)] == list(map(word, range(SECONDS)))


def _shaka_stream(source, stream, kind):
    header = f",init_segment={stream}.mp4" * (kind == "m4s")
    return f"in={source},stream={stream},segment_template={stream}$Number$.{kind}{header}"


@pytest.mark.parametrize("text", ["vtt", "vtt+mp4", "ttml+mp4"])
def test_live_subtitles_from_shaka_packager(tmp_path, text):
    programme = beeping(tmp_path / "in.ts", 12, None, start_s=1)
    for name in ("media", "cues"):
        os.mkfifo(tmp_path / name)
    streams = [
        *(_shaka_stream("media", each, "m4s") for each in ("video", "audio")),
        _shaka_stream("cues", "text", "vtt" if text == "vtt" else "m4s")
        + f",input_format=webvtt,format={text}",
    ]
    live = """--io_block_size 4096 --segment_duration 1 --transport_stream_timestamp_offset_ms 0
        --hls_playlist_type LIVE --time_shift_buffer_depth 8 --hls_master_playlist_output a.m3u8"""
    paced = ["-re", "-copyts", "-i", programme, "-c", "copy", "-muxdelay", 0, "-f", "mpegts"]
    with (
        served_folder(tmp_path) as web,
        reading(f"{web}/a.m3u8") as events,
        shaka_packager(*streams, *live.split(), cwd=tmp_path),
        ffmpeg(*paced, tmp_path / "media"),
        (tmp_path / "cues").open("w") as cues,
    ):
        print("WEBVTT\n", file=cues, flush=True)
        events.wait_for(lambda _: (tmp_path / "video1.m4s").exists())
        for second in range(16):
            times = f"00:{1.5 + second:06.3f} --> 00:{2.5 + second:06.3f}"
            filler = "NOTE " + "x" * 4096  # it reads whole blocks
            print(f"{times}\n{word(second)}\n\n{filler}\n", file=cues, flush=True)
            time.sleep(1)
        events.wait_for(lambda so_far: "W7" in dict(delays_s(so_far[:])))
    # The last cue may be ahead of its sound, and the beeps repeat.
    found = delays_s(events)[:8]
    assert [text for text, _ in found] == [word(second) for second in range(8)]
    assert [delay_s for _, delay_s in found] == pytest.approx([DELAY_S] * 8, abs=0.003)
    assert not of_kind(events, Trouble)
    assert of_kind(events, ReturnedScreen)[-1].arrived


def test_multicast_from_ffmpeg_on_loopback(programme):
    url = f"udp://239.255.0.1:{free_port(socket.SOCK_DGRAM)}?localaddr=127.0.0.1"
    with reading(url) as events:
        events.wait_for(len)
        send(programme, f"{url}&ttl=0&pkt_size=1316")
        until_down(events)
    assert_as_planted(events)

"""Naming a return, keeping its secrets, and reading one from a socket."""

import socket

import pytest

from captionbench.harness.errors import InputError
from captionbench.streamers.feeds.media import datagrams
from captionbench.streamers.feeds.media.events import Down, ReturnedSound
from captionbench.streamers.feeds.media.reader import read_return
from captionbench.streamers.feeds.media.source import ReturnOptions, check_return
from tests.support.ports import free_port
from tests.support.returned import DELAY_S, beeping, delays_s, of_kind, reading


@pytest.fixture
def with_srt(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: name)


@pytest.mark.parametrize(
    ("source", "shown", "listens"),
    [
        ("rtmp://example.invalid/live/key", "rtmp://example.invalid", False),
        (" RTMP://:1935/live/key?listen ", "rtmp://127.0.0.1:1935", True),
        ("udp://@:5000", "udp://127.0.0.1:5000", True),
        ("srt://:9000", "srt://127.0.0.1:9000", True),
        ("srt://127.0.0.1:9000?streamid=#!::r=a", "srt://127.0.0.1:9000", False),
        ("srt://127.0.0.1:9000?mode=listener", "srt://127.0.0.1:9000", True),
        ("https://me:word@example.invalid/a.m3u8?listen", "https://example.invalid", False),
    ],
)
def test_a_source_is_pulled_or_pushed_and_no_host_is_loopback(with_srt, source, shown, listens):
    checked = check_return(source, ReturnOptions())
    assert (checked.shown, checked.listens) == (shown, listens)


@pytest.mark.parametrize(
    "source",
    [
        "rtmp://example.invalid/live/my-key",
        "rtmps://me:my-key@example.invalid/live/a",
        "srt://example.invalid:1?streamid=my-key",
        "srt://example.invalid:1?passphrase=my-key-is-long",
        "https://example.invalid/a.m3u8?hdnts=my-key",
        "https://example.invalid/exp=1~hmac=my-key/a.m3u8",
    ],
)
def test_keys_and_signatures_are_secret(with_srt, source):
    checked = check_return(source, ReturnOptions())
    assert "my-key" not in checked.printable(f"cannot read {source}") + repr(checked)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("rtsp://example.invalid/my-key", {}, "must have the form"),
        ("udp://127.0.0.1", {}, "give a port"),
        ("rtmps://:443/live/my-key?listen", {}, "not over rtmps"),
        ("srt://:1?passphrase=my-key", {}, "10 to 79 characters"),
        ("udp://:1", {"track": "text0"}, "has no text tracks"),
        ("udp://:1", {"track": "CC5"}, "CC1 to CC4"),
        ("https://example.invalid/a.m3u8", {"ca_file": "missing.pem"}, "ca_file"),
    ],
)
def test_a_source_that_cannot_work_is_refused_at_once(with_srt, source, options, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        check_return(source, ReturnOptions(**options))
    assert "my-key" not in str(refusal.value)


def test_srt_without_its_program_names_the_package(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="srt-tools"):
        check_return("srt://127.0.0.1:9000", ReturnOptions())


def test_only_an_rtmp_listener_beyond_loopback_is_open_to_any_key():
    sources = ["rtmp://0.0.0.0/a?listen", "rtmp://:1935/a?listen", "rtmp://0.0.0.0/a"]
    checked = [check_return(source, ReturnOptions()) for source in sources]
    assert [each.is_open_to_any_key for each in checked] == [True, False, False]


@pytest.mark.parametrize("form", ["rtmp://{}/live/my-key", "http://{}/a.m3u8?sig=my-key"])
def test_a_server_that_is_not_there_is_down_and_no_secret_is_told(form):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        events = read_return(form.format(f"127.0.0.1:{unheard.getsockname()[1]}"), ReturnOptions())
        reason = next(each.reason for each in events if "yet" not in each.reason)
        events.close()
    assert "refused" in reason
    assert "my-key" not in reason


def test_udp_is_read_from_its_first_datagram_until_it_stops(tmp_path, monkeypatch):
    data, port = beeping(tmp_path / "a.ts", 3).read_bytes(), free_port(socket.SOCK_DGRAM)
    with reading(f"udp://:{port}") as events, socket.socket(type=socket.SOCK_DGRAM) as sender:
        events.wait_for(len)
        for at in range(0, len(data), 1316):
            sender.sendto(data[at : at + 1316], ("127.0.0.1", port))
        # Only now, or a pause of ours would pass for the end.
        events.wait_for(lambda so_far: "W2" in dict(delays_s(so_far[:])))
        monkeypatch.setattr(datagrams, "_SILENCE_S", 0.5)
        events.wait_for(lambda so_far: "nothing more" in str(of_kind(so_far, Down)))
    assert dict(delays_s(events)) == pytest.approx(dict.fromkeys(["W0", "W1", "W2"], DELAY_S), 0.01)
    sounds = of_kind(events, ReturnedSound)
    assert sounds[0].arrived is None
    assert sounds[-1].arrived

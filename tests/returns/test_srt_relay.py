"""The program that carries SRT, both ways."""

import os
import socket
import threading

import psutil
import pytest

from captionbench.harness.errors import EndpointError
from captionbench.streamers.broadcast.ingest import Ingest
from captionbench.streamers.broadcast.srt import SrtSender
from captionbench.streamers.feeds.media import datagrams
from captionbench.streamers.feeds.media.datagrams import srt_packets
from captionbench.streamers.feeds.media.packets import StreamLost
from captionbench.streamers.feeds.media.source import ReturnOptions, check_return
from captionbench.streamers.feeds.media.srt_relay import SRT_PROGRAM
from tests.support.command import wait_until
from tests.support.media_peers import program
from tests.support.ports import free_port

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs sh")
URL = "srt://127.0.0.1:9?streamid=key"


@pytest.fixture
def hangs_once_refused(tmp_path, monkeypatch):
    path = tmp_path / SRT_PROGRAM
    path.write_text("#!/bin/sh\necho 'W:SRT.cn: REJECT reported from HS' >&2\nexec sleep 600\n")
    path.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(datagrams, "_CALL_S", 600)  # so that only the refusal can end it


def test_a_relay_that_hangs_after_a_refusal_is_ended_both_ways(hangs_once_refused):
    with pytest.raises(EndpointError, match="refused us"):
        SrtSender(Ingest.read(URL, "ingest")).connect()
    with pytest.raises(StreamLost, match="no stream was given"):
        list(srt_packets(check_return(URL, ReturnOptions()), threading.Event()))


@pytest.mark.slow
def test_a_sender_that_listens_does_so_only_at_its_address():
    program(SRT_PROGRAM)
    port = free_port(socket.SOCK_DGRAM)
    sender = SrtSender(Ingest.read(f"srt://127.0.0.1:{port}?mode=listener", "ingest"))
    calling = threading.Thread(target=sender.connect, daemon=True)
    calling.start()

    def hosts():
        relays = psutil.Process().children(recursive=True)
        return {c.laddr.ip for p in relays for c in p.net_connections() if c.laddr.port == port}

    assert wait_until(hosts) == {"127.0.0.1"}
    with pytest.raises(StreamLost):
        source, stop = check_return(f"srt://127.0.0.1:{port}", ReturnOptions()), threading.Event()
        threading.Thread(target=lambda: (calling.join(), stop.set()), daemon=True).start()
        list(srt_packets(source, stop))
    sender.close()

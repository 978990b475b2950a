"""The packets of one RTMP connection, pulled or pushed. FFmpeg speaks the protocol."""

import errno
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import perf_counter

import av

from captionbench.streamers.feeds.media.flv import FlvTags
from captionbench.streamers.feeds.media.packets import MediaPacket, StreamLost
from captionbench.streamers.feeds.media.source import ReturnSource

_SILENCE_S = 10
_BACKLOG_S = 0.5  # a server may open with the seconds since its last key frame
_PORT = 1935


def rtmp_packets(source: ReturnSource, stop: threading.Event) -> Iterator[MediaPacket]:
    url = source.url._replace(query="") if source.listens else source.url
    options = {
        "protocol_whitelist": "rtmp,rtmps,tcp,tls",
        "rw_timeout": str(_SILENCE_S * 10**6),
        "raw_packet_size": str(2**16),
        "tcp_nodelay": "1",
        "tls_verify": "1",
    }
    if source.options.ca_file:
        options["ca_file"] = source.options.ca_file
    if source.listens:
        options["listen"] = "1"
    tags, joined = FlvTags(), None
    try:
        with _woken_by(stop, source):
            # As plain data, so that nothing is probed and each byte has its time of arrival.
            container = av.open(url.geturl(), "r", "data", container_options=options)
        with container:
            for piece in container.demux():
                now = perf_counter()
                joined = joined or now
                is_timed = source.listens or now - joined > _BACKLOG_S
                yield from tags.feed(bytes(piece), now if is_timed else None)
                if stop.is_set():
                    return
    except av.FFmpegError as error:
        raise StreamLost(_reason(error, source, had_begun=joined is not None)) from error
    raise StreamLost("the stream ended")


def _reason(error: av.FFmpegError, source: ReturnSource, had_begun: bool) -> str:
    if error.errno == errno.ETIMEDOUT:
        return f"nothing has come for {_SILENCE_S} s"
    if had_begun:
        return "the stream ended"
    if error.errno in (errno.EADDRINUSE, errno.EADDRNOTAVAIL, errno.EACCES) and source.listens:
        return f"cannot listen there ({error.strerror})"
    if source.listens:
        return "nothing is being pushed"
    if error.errno == errno.ECONNREFUSED:
        return "the connection was refused"
    advice = ", its key, and its certificate" if source.url.scheme == "rtmps" else " and its key"
    return f"no stream was given ({error.strerror}); if that lasts, check the address{advice}"


@contextmanager
def _woken_by(stop: threading.Event, source: ReturnSource) -> Iterator[None]:
    """FFmpeg's wait for a push ends only with a connection, so at `stop` we make one."""
    is_over = threading.Event()

    def wake() -> None:
        host = source.url.hostname or ""
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), source.url.port or _PORT
        while not is_over.wait(0.1):
            if stop.is_set():
                with suppress(OSError):
                    socket.create_connection(address, timeout=1).close()

    if source.listens:
        threading.Thread(target=wake, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()

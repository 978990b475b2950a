"""The packets of MPEG-TS on UDP, or on SRT, which another program turns into UDP."""

import io
import ipaddress
import queue
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from time import perf_counter
from urllib.parse import parse_qsl

import av

from captionbench.streamers.feeds.media.demuxing import demuxer, media_packets
from captionbench.streamers.feeds.media.packets import MediaPacket, StreamLost
from captionbench.streamers.feeds.media.source import ReturnSource
from captionbench.streamers.feeds.media.srt_relay import SRT_PROGRAM, SrtRelay, srt_address

_SILENCE_S = 5.0
_UNREADABLE_S = 10.0
_CALL_S = 10.0
_LOOK_UP_EVERY_S = 0.05
_MOST_WAITING = 20_000  # datagrams
_SOCKET_BYTES = 2**23


class _Datagrams(io.RawIOBase):
    """A thread stamps and queues them, since the system's buffer holds only a moment's worth."""

    def __init__(self, receiver: socket.socket, is_over: Callable[[], bool]) -> None:
        self._is_over = is_over
        self._waiting: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
        self._rest = b""
        self._thread = threading.Thread(target=self._receive, args=(receiver,), daemon=True)
        self._thread.start()
        self.arrived: float | None = None  # of the latest that was read
        self.understood_at: float | None = None  # None until the first comes
        self.has_ended = False

    def _receive(self, receiver: socket.socket) -> None:
        receiver.settimeout(_LOOK_UP_EVERY_S * 4)
        while not self.closed:
            with suppress(OSError):
                data = receiver.recv(2**16)
                if data and self._waiting.qsize() < _MOST_WAITING:
                    self._waiting.put((perf_counter(), data))

    def close(self) -> None:
        super().close()
        self._thread.join()

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1, /) -> bytes:
        since = perf_counter()
        while not (self._rest or self.has_ended):
            try:
                self.arrived, self._rest = self._waiting.get(timeout=_LOOK_UP_EVERY_S)
                self.understood_at = self.understood_at or self.arrived
                self.has_ended = self.arrived - self.understood_at > _UNREADABLE_S
            except queue.Empty:
                has_stopped = self.understood_at and perf_counter() - since > _SILENCE_S
                self.has_ended = bool(has_stopped) or self._is_over()
        data, self._rest = self._rest[:size], self._rest[size:]
        return data


def udp_packets(source: ReturnSource, stop: threading.Event) -> Iterator[MediaPacket]:
    interface = dict(parse_qsl(source.url.query)).get("localaddr", "0.0.0.0")
    with _bound(source.url.hostname or "", source.url.port or 0, interface) as receiver:
        yield from _packets(receiver, source, stop, lambda: False)
    raise StreamLost("nothing more is being sent")


def srt_packets(source: ReturnSource, stop: threading.Event) -> Iterator[MediaPacket]:
    with _bound("127.0.0.1", 0) as receiver, _relay(source, receiver.getsockname()[1]) as relay:
        has_come, called_at = False, perf_counter()

        def has_ended() -> bool:
            is_unanswered = (
                not (has_come or source.listens) and perf_counter() - called_at > _CALL_S
            )
            return is_unanswered or relay.is_over

        for packet in _packets(receiver, source, stop, has_ended):
            has_come = True
            yield packet
    if has_come:
        raise StreamLost("the stream ended")
    if source.listens:
        raise StreamLost("nothing was pushed; if that lasts, check that the port is free")
    raise StreamLost("no stream was given; if that lasts, check the address, streamid, passphrase")


def _packets(
    receiver: socket.socket, source: ReturnSource, stop: threading.Event, ended: Callable[[], bool]
) -> Iterator[MediaPacket]:
    has_come = False
    with _Datagrams(receiver, lambda: stop.is_set() or ended()) as datagrams:
        with suppress(av.FFmpegError), demuxer(datagrams, "mpegts") as container:
            datagrams.arrived = None  # for what was read while probing
            wanted = source.sound_track
            for packet in media_packets(container, wanted, lambda: datagrams.arrived):
                if stop.is_set():
                    return
                has_come, datagrams.understood_at = True, datagrams.arrived or perf_counter()
                yield packet
        if datagrams.understood_at and not has_come:
            raise StreamLost("what comes is not MPEG-TS with a picture or sound")


@contextmanager
def _bound(host: str, port: int, interface: str = "") -> Iterator[socket.socket]:
    with socket.socket(
        socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM
    ) as udp:
        with suppress(OSError):
            udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _SOCKET_BYTES)
        try:
            address = ipaddress.ip_address(host if ":" in host else socket.gethostbyname(host))
            if address.is_multicast:
                udp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                group = address.packed + socket.inet_aton(interface)
                udp.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group)
            udp.bind((str(address), port))
        except OSError as error:
            raise StreamLost(f"cannot listen there ({error.strerror or error})") from error
        yield udp


def _relay(source: ReturnSource, port: int) -> closing[SrtRelay]:
    address = srt_address(source.url, source.listens)
    try:
        return closing(SrtRelay(address, f"udp://127.0.0.1:{port}", source.listens))
    except OSError as error:
        raise StreamLost(f"{SRT_PROGRAM} cannot be started ({error.strerror})") from error

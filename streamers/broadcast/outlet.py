"""Writing packets to an ingest. It blocks, and PyAV holds the GIL while it connects."""

import errno
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import av
import certifi

from captionbench.harness.errors import FailureKind
from captionbench.streamers.broadcast.ingest import Ingest
from captionbench.streamers.broadcast.srt import SrtSender

_GIVE_UP_S = 60  # so that no process outlives a killed run for long
_BURST_BYTES_PER_S = 2_500_000  # datagrams have no back-pressure, so a backlog goes no faster
_SRT_LINGER_S = 0.5  # for the relay to pass on the last packets


class Outlet:
    """Add streams to `container`, and then `connect`."""

    def __init__(self, ingest: Ingest, **more_options: str) -> None:
        self._ingest = ingest
        self._srt = SrtSender(ingest) if ingest.url.scheme == "srt" else None
        self._free_at = 0.0
        options = {"flush_packets": "1", "rw_timeout": str(_GIVE_UP_S * 10**6)}
        if ingest.is_rtmp:
            options |= {"flvflags": "no_duration_filesize", "tcp_nodelay": "1"}
            options |= {"tls_verify": "1", "ca_file": ingest.ca_file or certifi.where()}
        else:
            # By default the muxer gathers sound for up to 0.3 s. Connected, UDP hears of refusals.
            options |= {"pes_payload_size": "0", "pkt_size": "1316", "connect": "1"}
        self.container = av.open(
            f"udp://127.0.0.1:{self._srt.udp_port}" if self._srt else ingest.url.geturl(),
            "w",
            format="flv" if ingest.is_rtmp else "mpegts",
            container_options=options | more_options,
        )

    def connect(self) -> None:
        if self._srt:
            self._srt.connect()
        with self._reporting("connect"):
            self.container.start_encoding()

    def send(self, packets: Iterable["av.Packet[Any]"]) -> None:
        if self._srt:
            self._srt.check()
        with self._reporting("dropped"):
            for packet in packets:
                if not self._ingest.is_rtmp:
                    self._wait_for_room(packet.size)
                self.container.mux_one(packet)

    def close(self) -> None:
        with self._reporting("dropped"):
            self.container.close()
        if self._srt:
            time.sleep(_SRT_LINGER_S)
            self._srt.close()

    def _wait_for_room(self, size: int) -> None:
        now = time.perf_counter()
        if self._free_at - now > 0.02:
            time.sleep(self._free_at - now)
        self._free_at = max(self._free_at, now) + size / _BURST_BYTES_PER_S

    @contextmanager
    def _reporting(self, kind: FailureKind) -> Iterator[None]:
        """PyAV's errors hold the URL, and only FFmpeg's log has the server's reason."""
        av.logging.set_level(av.logging.ERROR)
        with av.logging.Capture() as log:
            try:
                yield
            except av.FFmpegError as error:
                said = " ".join(message.strip() for _, _, message in log)
                raise self._ingest.failure(*self._cause(error, said, kind)) from None

    def _cause(
        self, error: av.FFmpegError, said: str, kind: FailureKind
    ) -> tuple[str, FailureKind]:
        if "Server error: " in said:
            reason = self._ingest.without_secrets(said.partition("Server error: ")[2])
            return f'refused the programme ("{reason}"); check the stream key and its booking', kind
        if "certificate" in said.lower():
            advice = "name a private authority with --option ca_file=FILE"
            return f"has a certificate that was not accepted; {advice}", kind
        if "resolve hostname" in said:
            return "was not found; check the host's name", "connect"
        if error.errno == errno.ECONNREFUSED and not self._srt:
            return "refused the connection; is the ingest open there?", "connect"
        if error.errno == errno.ETIMEDOUT:
            return "stopped answering", "timeout" if kind == "connect" else "blocked"
        if kind == "connect":
            return f"did not take the programme ({error.strerror}); check the address and key", kind
        return f"dropped the connection ({error.strerror})", kind

"""Sending to an SRT ingest."""

import socket
from urllib.parse import parse_qsl

from captionbench.streamers.broadcast.ingest import Ingest
from captionbench.streamers.feeds.media.srt_relay import SrtRelay, srt_address

_BUFFER_BYTES = 2**22


class SrtSender:
    """Passes on what is sent to `udp_port`."""

    def __init__(self, ingest: Ingest) -> None:
        self._ingest = ingest
        with socket.socket(type=socket.SOCK_DGRAM) as spare:
            spare.bind(("127.0.0.1", 0))
            self.udp_port: int = spare.getsockname()[1]

    def connect(self) -> None:
        url = self._ingest.url
        listens = dict(parse_qsl(url.query)).get("mode") in ("listener", "server")
        source = f"udp://127.0.0.1:{self.udp_port}?rcvbuf={_BUFFER_BYTES}"
        self._relay = relay = SrtRelay(source, srt_address(url, listens), listens)
        if relay.reaches_target():
            return
        relay.close()
        if relay.was_refused:
            raise self._ingest.failure("refused us; check the streamid and passphrase", "auth")
        raise self._ingest.failure("did not take the call; check the address", "connect")

    def close(self) -> None:
        self._relay.close()

    def check(self) -> None:
        if self._relay.is_over:
            raise self._ingest.failure("dropped the connection", "dropped")

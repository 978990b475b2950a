"""SRT by way of `srt-live-transmit`, since PyAV has none."""

import os
import socket
import subprocess
import threading
from urllib.parse import unquote

from captionbench.streamers.broadcast.ingest import Ingest
from captionbench.streamers.feeds.media.source import SRT_PROGRAM

# Ends the relay when our end of its input closes, however this process dies.
_TETHER = ("sh", "-c", '"$@" & exec 2>&-; read _; kill -9 $! 2>&-', "sh") * (os.name == "posix")
_BUFFER_BYTES = 2**22


class SrtSender:
    """Passes on what is sent to `udp_port`."""

    def __init__(self, ingest: Ingest) -> None:
        self._ingest = ingest
        self._over = threading.Event()
        with socket.socket(type=socket.SOCK_DGRAM) as spare:
            spare.bind(("127.0.0.1", 0))
            self.udp_port: int = spare.getsockname()[1]

    def connect(self) -> None:
        source = f"udp://127.0.0.1:{self.udp_port}?rcvbuf={_BUFFER_BYTES}"
        target = unquote(self._ingest.url.geturl())  # the program takes values as they stand
        self._process = process = subprocess.Popen(
            [*_TETHER, SRT_PROGRAM, "-autoreconnect:no", source, target],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        assert process.stderr
        is_refused = False
        for line in process.stderr:
            if line.startswith((b"SRT target connected", b"Accepted SRT target")):
                threading.Thread(target=self._watch, daemon=True).start()
                return
            is_refused |= b"REJECT" in line.upper() and not line.startswith(b"Media path")
        if is_refused:
            raise self._ingest.failure("refused us; check the streamid and passphrase", "auth")
        raise self._ingest.failure("did not take the call; check the address", "connect")

    def check(self) -> None:
        if self._over.is_set():
            raise self._ingest.failure("dropped the connection", "dropped")

    def _watch(self) -> None:
        for line in self._process.stderr or ():
            if line.startswith(b"SRT target disconnected"):
                break
        self._over.set()

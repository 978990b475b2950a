"""SRT by way of `srt-live-transmit`, since PyAV has none. It relays to or from UDP on loopback."""

import os
import shutil
import subprocess
import threading
from urllib.parse import SplitResult, quote, unquote

from captionbench.harness.errors import InputError

SRT_PROGRAM = "srt-live-transmit"
# Ends the relay when our end of its input closes, however this process dies.
_TETHER = ("sh", "-c", '"$@" & exec 2>&-; read _; kill -9 $! 2>&-', "sh") * (os.name == "posix")


def check_srt(query: dict[str, str], place: str) -> None:
    if not shutil.which(SRT_PROGRAM):
        raise InputError(
            f"{place}: SRT needs the program {SRT_PROGRAM}; install the package srt-tools "
            "(Debian, Ubuntu) or srt (Homebrew)"
        )
    if not 10 <= len(query.get("passphrase", "x" * 10)) <= 79:
        raise InputError(f"{place}: an SRT passphrase has 10 to 79 characters")


def srt_address(url: SplitResult, listens: bool) -> str:
    """The program takes values as they stand, and by itself would listen on every address."""
    pairs = [unquote(pair) for pair in url.query.split("&") if pair]
    if listens:
        pairs = [pair for pair in pairs if pair.partition("=")[0] != "mode"]
        pairs += ["mode=listener", f"adapter={quote(url.hostname or '', ':')}"]
    return f"srt://{url.netloc}?{'&'.join(pairs)}".rstrip("?")


class SrtRelay:
    """One connection. A listener outlasts the callers that it refuses."""

    def __init__(self, source: str, target: str, listens: bool) -> None:
        self.is_over = self.was_refused = self._has_target = False
        self._listens = listens
        self._answered = threading.Event()
        self._process = subprocess.Popen(
            [*_TETHER, SRT_PROGRAM, "-autoreconnect:no", source, target],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def reaches_target(self) -> bool:
        """Waits until an SRT target has taken the call, or never will."""
        self._answered.wait()
        return self._has_target

    def close(self) -> None:
        with self._process:
            self._end()
            self._watcher.join()

    def _end(self) -> None:
        if _TETHER and self._process.stdin:
            self._process.stdin.close()
        else:
            self._process.kill()

    def _watch(self) -> None:
        for line in self._process.stderr or ():
            if line.startswith((b"SRT target connected", b"Accepted SRT target")):
                self._has_target = True
                self._answered.set()
            elif line.startswith(b"SRT target disconnected"):
                self._end()
            elif b"REJECT" in line.upper() and not line.startswith(b"Media path"):
                self.was_refused = True
                # After about one refusal in ten, it would otherwise wait for ever.
                if b"REJECT reported" in line and not self._listens:
                    self._end()
        self.is_over = True
        self._answered.set()

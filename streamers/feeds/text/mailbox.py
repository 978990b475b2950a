"""Where a captioner sends its text to us: a socket, and the key that its address holds."""

import re
import secrets
import socket

from captionbench.harness.errors import InputError
from captionbench.streamers.network.addresses import bind, bound_at
from captionbench.streamers.network.secrets import environment

_PLACE = re.compile(r"(?:(?:\[(.+)\]|([^:/]+)):)?(\d{1,5})", re.ASCII)
_KEY = re.compile(r"[\w-]{16,200}", re.ASCII)


class Mailbox:
    """`place` is empty, `PORT` or `HOST:PORT`."""

    def __init__(self, place: str, key_env: str | None, label: str) -> None:
        found = _PLACE.fullmatch(place or "0")
        if not found:
            raise InputError(
                f"{label}: after the platform's name, captions takes PORT or HOST:PORT"
            )
        self._host, self._port = found[1] or found[2] or "127.0.0.1", int(found[3])
        self._label = label
        self.key = (environment(key_env) or "") if key_env else secrets.token_hex(16)
        if not _KEY.fullmatch(self.key):
            raise InputError(
                f"{label}: the variable that captions_key_env names must hold at least 16 letters, "
                "digits, - or _"
            )
        # A key of the user's own outlasts the run, so it is not printed.
        self.printed_key = f"${key_env}" if key_env else self.key

    def open(self) -> tuple[socket.socket, str]:
        """The socket, and its `HOST:PORT`."""
        bound = bind(self._host, self._port, f"choose another for the captions of {self._label}")
        return bound, bound_at(self._host, bound)

    def admits(self, key: str) -> bool:
        return secrets.compare_digest(key.encode(), self.key.encode())

"""Where a captioner sends its text to us: a socket, and the key that its address holds."""

import re
import secrets
import socket

from captionbench.harness.errors import InputError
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
        host, is_v6 = self._host, ":" in self._host
        try:
            family = socket.AF_INET6 if is_v6 else socket.AF_INET
            bound = socket.create_server((host, self._port), family=family)
        except (OSError, OverflowError) as error:
            raise InputError(
                f"{self._label}: cannot listen for captions on {host} port {self._port} ({error})"
            ) from error
        return bound, f"{f'[{host}]' if is_v6 else host}:{bound.getsockname()[1]}"

    def admits(self, key: str) -> bool:
        return secrets.compare_digest(key.encode(), self.key.encode())

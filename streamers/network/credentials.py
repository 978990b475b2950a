"""Reading a key from a variable, a file or a command, and noting which an endpoint has read."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from captionbench.harness.errors import InputError
from captionbench.harness.limits import KEY_BYTES, KEY_COMMAND_S
from captionbench.streamers.network.secrets import environment

Names = tuple[str, ...]  # the first of them that is set holds the key
Keys = dict[Names, str | None]

_known: ContextVar[Keys | None] = ContextVar("known_keys", default=None)


@contextmanager
def using(keys: Keys) -> Iterator[None]:
    """`credential` answers from `keys`, and adds to them what it has to read."""
    before = _known.set(keys)
    try:
        yield
    finally:
        _known.reset(before)


def credential(*names: str) -> str | None:
    known = _known.get()
    if known is None:
        return read_credential(names)
    if names not in known:
        known[names] = read_credential(names)
    return known[names]


def read_credential(names: Names) -> str | None:
    """NAME, or else what the file NAME_FILE holds, or else what NAME_COMMAND prints. It blocks."""
    if value := environment(*names):
        return value
    for name in filter(None, names):
        if path := environment(f"{name}_FILE"):
            return _as_key(_file_bytes(path, f"{name}_FILE"), f"{name}_FILE")
        # Never from .env: to run captionbench in somebody's folder must not run their commands.
        if command := os.environ.get(f"{name}_COMMAND", "").strip():
            return _as_key(_printed_by(command, f"{name}_COMMAND"), f"{name}_COMMAND")
        if environment(f"{name}_COMMAND"):
            raise InputError(f"{name}_COMMAND is not run from .env; set it in the environment")
    return None


def _file_bytes(path: str, variable: str) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            return file.read(KEY_BYTES + 1)
    except OSError as error:
        # The path is not echoed: it may be the key itself.
        raise InputError(f"{variable}: its file cannot be read ({error.strerror})") from None


def _printed_by(command: str, variable: str) -> bytes:
    """Neither the command nor its output is echoed, as both may hold secrets."""
    try:
        words = shlex.split(command, posix=os.name == "posix")
        if {"|", "||", "&&", ";", ">", "<"} & {*words}:
            raise InputError(f"{variable}: no shell runs it; write it as sh -c '...'")
        done = subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, timeout=KEY_COMMAND_S, check=False
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"{variable}: gave no key within {KEY_COMMAND_S} s") from None
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"{variable}: cannot be run ({cause})") from None
    if done.returncode:
        raise InputError(f"{variable}: failed, with exit status {done.returncode}")
    return done.stdout


def _as_key(found: bytes, variable: str) -> str:
    key = found.decode("utf-8-sig", errors="replace").strip()
    if not key or len(found) > KEY_BYTES or not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable}: must give the key alone, on one line")
    return key

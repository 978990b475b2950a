"""WebSocket data frames (RFC 6455, section 5.2): most of what a load test writes and reads."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from random import getrandbits
from typing import Any

from websockets.frames import apply_mask  # type: ignore[attr-defined]

_WHOLE_TEXT, _WHOLE_BINARY, _MASKED = 0x81, 0x82, 0x80
_MEDIUM, _LONG = 126, 127  # in place of a length: it follows in 2 bytes, or in 8


def data_frames(messages: Sequence[Any]) -> list[bytes]:
    """Whole messages as a client sends them. All are text, or all are binary."""
    kind, count = _WHOLE_BINARY, len(messages)
    if isinstance(messages[0], str):
        kind, messages = _WHOLE_TEXT, list(map(str.encode, messages))
    # Masks must be unguessable to a hostile script that picks the payload. Here there is none.
    masks = struct.unpack("4s" * count, getrandbits(32 * count).to_bytes(4 * count))
    heads = map(_head, repeat(kind), map(len, messages))
    return list(map(b"".join, zip(heads, masks, map(apply_mask, messages, masks), strict=True)))


@lru_cache
def _head(kind: int, length: int) -> bytes:
    if length < _MEDIUM:
        return struct.pack("!BB", kind, _MASKED | length)
    if length < 2**16:
        return struct.pack("!BBH", kind, _MASKED | _MEDIUM, length)
    return struct.pack("!BBQ", kind, _MASKED | _LONG, length)


def server_frame_bytes(length: int) -> int:
    """The least that a server's frame with a payload of this length takes up."""
    return length + (2 if length < _MEDIUM else 4 if length < 2**16 else 10)


def whole_messages(data: bytes) -> list[bytes] | None:
    """The messages of `data`, if it holds nothing but whole ones, each in one short frame."""
    messages = []
    at, size = 0, len(data)
    while at + 2 <= size and _WHOLE_TEXT <= data[at] <= _WHOLE_BINARY:
        length, at = data[at + 1], at + 2
        if length == _MEDIUM:
            length, at = int.from_bytes(data[at : at + 2]), at + 2
        elif length > _MEDIUM:
            return None
        messages.append(data[at : at + length])
        at += length
    return messages if at == size else None

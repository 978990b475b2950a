"""AWS's event-stream messages and presigned addresses.

botocore has both, but it is large, cannot write events, and looks for credentials by itself.
"""

import hmac
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import sha256
from urllib.parse import SplitResult, parse_qsl, quote
from zlib import crc32

from captionbench.harness.errors import EndpointError
from captionbench.streamers.network.addresses import without_login

_PRELUDE = struct.Struct("!III")  # the whole length, that of the headers, and their checksum
_CHECKSUM_BYTES = 4
_BYTES, _STRING = 6, 7
_FIXED_BYTES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}  # of a header's value, by type
_ALGORITHM = "AWS4-HMAC-SHA256"
_LONGEST_EXPIRY_S = 300


def event_headers(headers: Mapping[str, str]) -> bytes:
    return b"".join(
        bytes([len(name), *name.encode(), _STRING]) + len(value).to_bytes(2) + value.encode()
        for name, value in headers.items()
    )


def write_event(headers: bytes, payload: bytes) -> bytes:
    whole = _PRELUDE.size + len(headers) + len(payload) + _CHECKSUM_BYTES
    lengths = struct.pack("!II", whole, len(headers))
    message = lengths + crc32(lengths).to_bytes(_CHECKSUM_BYTES) + headers + payload
    return message + crc32(message).to_bytes(_CHECKSUM_BYTES)


def read_event(message: bytes) -> tuple[dict[str, str], bytes]:
    """The headers that hold text, and the payload."""
    checked, checksum = message[:-_CHECKSUM_BYTES], message[-_CHECKSUM_BYTES:]
    try:
        whole, head_bytes, _ = _PRELUDE.unpack_from(checked)
        if whole == len(message) and crc32(checked) == int.from_bytes(checksum):
            end = _PRELUDE.size + head_bytes
            return _read_headers(checked[_PRELUDE.size : end]), checked[end:]
    except (struct.error, LookupError):
        pass
    shown = message.decode(errors="replace")
    raise EndpointError(f"sent a message that is no AWS event: {shown}", "malformed")


def _read_headers(data: bytes) -> dict[str, str]:
    headers, at = {}, 0
    while at < len(data):
        name_end = at + 1 + data[at]
        name, kind, at = data[at + 1 : name_end], data[name_end], name_end + 1
        if kind in (_BYTES, _STRING):
            start = at + 2
            at = start + int.from_bytes(data[at:start])
            if kind == _STRING:
                headers[name.decode()] = data[start:at].decode()
        else:
            at += _FIXED_BYTES[kind]
    return headers


@dataclass(frozen=True)
class AwsSigner:
    """Signature Version 4, in the query."""

    region: str
    service: str
    key_id: str = field(repr=False)
    secret: str = field(repr=False)
    session_token: str | None = field(repr=False)

    def presigned(self, url: SplitResult) -> SplitResult:
        stamp = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
        scope = [stamp[:8], self.region, self.service, "aws4_request"]
        own = {
            "X-Amz-Algorithm": _ALGORITHM,
            "X-Amz-Credential": "/".join([self.key_id, *scope]),
            "X-Amz-Date": stamp,
            "X-Amz-Expires": str(_LONGEST_EXPIRY_S),
            "X-Amz-SignedHeaders": "host",
        }
        if self.session_token:
            own["X-Amz-Security-Token"] = self.session_token
        pairs = [*parse_qsl(url.query, keep_blank_values=True), *own.items()]
        query = "&".join(map("=".join, sorted((quote(n, ""), quote(v, "")) for n, v in pairs)))
        usual_port = ":443" if url.scheme == "wss" else ":80"
        host = without_login(url).lower().removesuffix(usual_port)
        request = ["GET", quote(url.path), query, f"host:{host}\n", "host", _digest("")]
        signed = "\n".join([_ALGORITHM, stamp, "/".join(scope), _digest("\n".join(request))])
        key = f"AWS4{self.secret}".encode()
        for part in (*scope, signed):
            key = hmac.digest(key, part.encode(), sha256)
        return url._replace(query=f"{query}&X-Amz-Signature={key.hex()}")


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()

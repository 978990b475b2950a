"""Reading and writing addresses, and listening at one."""

import socket
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import SplitResult, urlencode, urlsplit

from captionbench.harness.errors import InputError


def read_url(url: str, schemes: Collection[str], place: str) -> SplitResult:
    """Split and check a URL. The error does not repeat it, as it may hold a key."""
    try:
        parts = urlsplit(url.strip())
        parts.port  # noqa: B018 (raises if it is not a port)
        if parts.scheme in schemes and (parts.hostname or "").encode("idna"):
            return parts._replace(fragment="")
    except ValueError:
        pass
    forms = " or ".join(f"{scheme}://HOST:PORT/PATH" for scheme in schemes)
    raise InputError(f"{place}: the address must have the form {forms}")


def without_login(url: SplitResult) -> str:
    """Its host and port, as they were typed."""
    return url.netloc.rpartition("@")[2]


def shown_part(url: SplitResult) -> str:
    """All of it that may be printed or stored, since the rest may hold a key."""
    return f"{url.scheme}://{without_login(url)}"


def with_query(url: SplitResult, query: Mapping[str, Any]) -> SplitResult:
    """With these parameters set. Its others stay as typed, as they may be signed."""
    given = {name: _query_value(value) for name, value in query.items() if value is not None}
    kept = [pair for pair in url.query.split("&") if pair.partition("=")[0] not in given]
    pairs = filter(None, [*kept, urlencode(given, doseq=True)])
    return url._replace(query="&".join(pairs))


def _query_value(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def bind(host: str, port: int, advice: str = "choose another --host or --port") -> socket.socket:
    """One listening socket, so that port 0 is one port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host} port {port} ({error}); {advice}") from error


def bound_at(host: str, bound: socket.socket) -> str:
    return host_and_port(host, bound.getsockname()[1])

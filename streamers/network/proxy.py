"""An HTTP proxy. It is used only if asked for, since it is part of the delay that is measured."""

import os
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from captionbench.harness.errors import InputError
from captionbench.streamers.network.addresses import host_and_port, without_login
from captionbench.streamers.network.secrets import environment

_FROM_ENVIRONMENT = "env"


@dataclass(frozen=True)
class Proxy:
    secure: bool
    host: str
    port: int
    url: str = field(repr=False)  # with its credentials
    credentials: tuple[str, str] | None = field(repr=False)

    @property
    def address(self) -> str:
        return f"{'https' if self.secure else 'http'}://{host_and_port(self.host, self.port)}"

    @property
    def basic_token(self) -> str | None:
        return self.credentials and b64encode(":".join(self.credentials).encode()).decode()

    @property
    def secrets(self) -> list[str | None]:
        return [self.credentials and self.credentials[1], self.basic_token]


def choose_proxy(option: str | None, target: SplitResult, secure: bool, place: str) -> Proxy | None:
    if not option:
        return None
    if option.lower() != _FROM_ENVIRONMENT:
        return _read_proxy(option, f"{place}: proxy")
    if not (url := environment(*_variables(secure))):
        raise InputError(f"{place}: proxy=env, but HTTPS_PROXY is not set, here or in .env")
    return None if _is_exempt(target) else _read_proxy(url, f"{place}: the proxy's variable")


def unused_variable(target: SplitResult, secure: bool) -> str | None:
    """The variable by which other programs would reach `target` through a proxy."""
    name = next((name for name in _variables(secure) if os.environ.get(name)), None)
    return None if not name or _is_exempt(target) else name


def _variables(secure: bool) -> list[str]:
    schemes = ("https", "all") if secure else ("http", "https", "all")
    return [spelt for name in schemes for spelt in (f"{name}_proxy", f"{name.upper()}_PROXY")]


def _is_exempt(target: SplitResult) -> bool:
    exempt = {"no": environment("no_proxy", "NO_PROXY") or ""}
    return bool(proxy_bypass_environment(without_login(target), exempt))


def _read_proxy(url: str, place: str) -> Proxy:
    url = url.strip() if "://" in url else f"http://{url.strip()}"
    try:
        parts = urlsplit(url)
        secure, host = parts.scheme == "https", parts.hostname or ""
        port = parts.port or (443 if secure else 80)
        # With a path, a password's slash has cut the address short, and the "host" is the user.
        is_bare = not (parts.path.strip("/") or parts.query or parts.fragment)
        if parts.scheme in ("http", "https") and host.encode("idna") and is_bare:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            return Proxy(secure, host, port, url, (user, password) if user else None)
    except ValueError:
        pass
    raise InputError(
        f"{place} must have the form http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with "
        "punctuation in the password percent-encoded; https:// works too, and SOCKS does not"
    )

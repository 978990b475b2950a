"""Reaching a remote endpoint: its address, its key and its certificate.

A vendor's key is sent only to that vendor's own hosts, over TLS. Anywhere else gets a key only
if the user names its variable with the `key_env` option.
"""

import os
import re
import socket
import ssl
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, quote_plus, unquote, urlencode, urlsplit

import certifi
from dotenv import dotenv_values
from msgspec import Struct
from msgspec.structs import asdict

from captionbench.harness.errors import EndpointError, FailureKind, InputError
from captionbench.harness.plain_text import one_line, shortened

_EXCERPT_CHARACTERS = 400
_SECRET_NAME = re.compile(
    r"(key|token|secret|sig|signature|password|pwd|auth|authorization|credentials?|jwt|^code)$",
    re.IGNORECASE,
)
_LOOKS_RANDOM = re.compile(r"(?=[A-Za-z]{0,40}\d)[A-Za-z0-9]{20}|[0-9a-f]{8}(-[0-9a-f]{4,12}){4}")
_KIND_OF_STATUS: dict[int, FailureKind] = {401: "auth", 403: "auth", 429: "rate_limit"}


class AccessOptions(Struct, frozen=True, kw_only=True):
    key_env: str | None = None  # the variable that holds the key for this endpoint
    ca_file: str | None = None  # certificates of a private authority, as PEM


@dataclass(frozen=True)
class Vendor:
    key_variables: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()  # patterns, such as "*.example.com"
    tls_only: bool = True


def environment(*names: str) -> str | None:
    """The first of these variables that is set, in the environment or else in ./.env."""
    for name in names:
        if value := os.environ.get(name, "").strip():
            return value
    saved = saved_variables()
    return next((saved[name] for name in names if name in saved), None)


def saved_variables() -> dict[str, str]:
    try:
        saved = dotenv_values(".env", encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(".env cannot be read; it must be UTF-8 text") from error
    return {name: value.strip() for name, value in saved.items() if value}


def is_secret(name: str, value: object) -> bool:
    """Whether a query parameter, header or setting seems to be a credential."""
    return isinstance(value, str) and bool(_SECRET_NAME.search(name) or _LOOKS_RANDOM.search(value))


def without_secrets(settings: Mapping[str, Any]) -> dict[str, Any]:
    def shown(name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return without_secrets(value)
        if isinstance(value, list | tuple):
            return [shown(name, item) for item in value]
        return "***" if is_secret(name, value) else value

    return {name: shown(name, value) for name, value in settings.items()}


def secrets_in(value: Any, name: str = "") -> list[str]:
    """What `without_secrets` would hide."""
    if isinstance(value, Mapping):
        return [secret for key, item in value.items() for secret in secrets_in(item, key)]
    if isinstance(value, list | tuple):
        return [secret for item in value for secret in secrets_in(item, name)]
    if not is_secret(name, value):
        return []
    return [value, re.sub(r"^(Bearer|Token|Basic) ", "", value)]


def kind_of_status(status: int, otherwise: FailureKind) -> FailureKind:
    return _KIND_OF_STATUS.get(status, otherwise)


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


class Access:
    """One endpoint's address and credentials. The key and certificates are read on first use."""

    def __init__(
        self,
        place: str,
        url: SplitResult,
        vendor: Vendor,
        options: AccessOptions,
        other_secrets: Iterable[str] = (),
    ) -> None:
        self.place = place
        self.url = url
        self.secure = url.scheme in ("wss", "https", "tls", "grpcs")
        self.host = url.netloc.rpartition("@")[2]  # all of the address that errors may show
        self._vendor = vendor
        self._options = options
        self._other_secrets = (*other_secrets, *secrets_in(asdict(options) | {"key_env": None}))

    @property
    def at_vendor(self) -> bool:
        host = self.url.hostname or ""
        known = any(fnmatchcase(host, pattern) for pattern in self._vendor.hosts)
        return known and (self.secure or not self._vendor.tls_only)

    @cached_property
    def key(self) -> str | None:
        if named := self._options.key_env:
            names: tuple[str, ...] = (named,)
            # A key pasted here by mistake must not be printed.
            wanted = named if re.fullmatch("[A-Z_][A-Z0-9_]*", named) else "the key_env variable"
        elif self.at_vendor:
            names = self._vendor.key_variables
            wanted = names[0]
        else:
            return None
        key = environment(*names)
        if not key:
            raise InputError(
                f"{self.place}: {self.host} needs a key; set {wanted} or add it to .env"
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError(
                f"{self.place}: {wanted} holds characters that no key has; copy it again"
            )
        return key

    @property
    def tls(self) -> ssl.SSLContext:
        try:
            return _verifying(self._options.ca_file)
        except OSError as error:
            raise InputError(
                f"{self.place}: ca_file {self._options.ca_file} is missing or is not PEM"
            ) from error

    @cached_property
    def secrets(self) -> tuple[str, ...]:
        """Longest first, and in each spelling that a server might echo."""
        found = [self.key, unquote(self.url.password or self.url.username or "")]
        found += [value for name, value in parse_qsl(self.url.query) if is_secret(name, value)]
        plain = filter(None, [*found, *self._other_secrets])
        spellings = {spelt for one in plain for spelt in (one, quote(one, ""), quote_plus(one))}
        return tuple(sorted(spellings, key=len, reverse=True))

    def url_with(self, query: Mapping[str, Any]) -> SplitResult:
        """The URL with these parameters set. Its others stay as typed, as they may be signed."""
        given = {name: _query_value(value) for name, value in query.items() if value is not None}
        kept = [pair for pair in self.url.query.split("&") if pair.partition("=")[0] not in given]
        pairs = filter(None, [*kept, urlencode(given, doseq=True)])
        return self.url._replace(query="&".join(pairs))

    def printable(self, text: str) -> str:
        """An endpoint's words as one short line, with no secret and no control code."""
        for secret in self.secrets:
            text = text.replace(secret, "***")
        return shortened(one_line(text[: _EXCERPT_CHARACTERS * 4]), _EXCERPT_CHARACTERS)

    def failure(self, what_it_did: str, kind: FailureKind) -> EndpointError:
        message = f"{self.host} {self.printable(what_it_did)}"
        return EndpointError(message + (self._key_advice() if kind == "auth" else ""), kind)

    def refusal(self, status: int, body: str, otherwise: FailureKind = "connect") -> EndpointError:
        """The error for an HTTP status that is not the one hoped for."""
        cause = "a redirect, which is not followed" if 300 <= status < 400 else body.strip()
        answer = f"answered HTTP {status}: {cause}" if cause else f"answered HTTP {status}"
        return self.failure(answer, kind_of_status(status, otherwise))

    def unreachable(self, error: BaseException) -> EndpointError:
        """The error for a connection that could not be made."""
        if isinstance(error, ssl.SSLCertVerificationError):
            cause = (
                f"has a certificate that was not accepted ({error.verify_message}); "
                "name a private authority with --option ca_file=FILE"
            )
        elif isinstance(error, ssl.SSLError):
            cause = f"did not complete a TLS handshake ({error.reason}); does it use TLS?"
        elif isinstance(error, socket.gaierror):
            cause = "was not found; check the host's name"
        elif isinstance(error, ConnectionRefusedError):
            cause = "refused the connection; is the endpoint running there?"
        else:
            cause = f"could not be reached: {str(error) or type(error).__name__}"
        return self.failure(cause, "connect")

    def _key_advice(self) -> str:
        if self.key:
            return f"; check the key in {self._options.key_env or self._vendor.key_variables[0]}"
        if self.secrets:
            return "; check the credentials"
        return "; no key was sent to this host: name its variable with --option key_env=NAME"


def _query_value(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


@cache
def _verifying(ca_file: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=ca_file)
    if not ca_file:  # python.org's macOS builds come with no authorities
        context.load_verify_locations(certifi.where())
    context.options |= ssl.OP_NO_RENEGOTIATION  # a write must never have to wait for a read
    return context

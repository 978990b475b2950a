"""Reaching a remote endpoint: its address, its credentials, the way there, and why it failed.

A vendor's key is sent only to that vendor's own hosts, over TLS. Anywhere else gets a key only
if the user names its variable with the `key_env` option.
"""

import socket
import ssl
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any
from urllib.parse import SplitResult, quote, quote_plus

from msgspec import Struct, field
from msgspec.structs import asdict

from captionbench.harness.errors import EndpointError, FailureKind, InputError
from captionbench.harness.plain_text import one_line, shortened
from captionbench.streamers.network.addresses import with_query, without_login
from captionbench.streamers.network.certificates import Certificates
from captionbench.streamers.network.credentials import credential
from captionbench.streamers.network.failures import answer_in_words, kind_by_reason, kind_of_status
from captionbench.streamers.network.headers import Additions, overlaid, read_additions
from captionbench.streamers.network.proxy import Proxy, choose_proxy, unused_variable
from captionbench.streamers.network.secrets import (
    blanked,
    environment,
    longest_first,
    secrets_in,
    secrets_of_url,
    variable_name,
)

BEARER = ("Authorization", "Bearer ")  # a header's name, and what stands before the key
_EXCERPT_CHARACTERS = 400
_SHORTEST_HIDDEN_VALUE = 8  # a header's "1" must not blank that digit in "HTTP 401"
_REMEMBERED_SECRETS = 32
_SECRETS_OF_A_CONNECTION = 8
_CERTIFICATE_ALERTS = ("CERTIFICATE", "UNKNOWN_CA", "HANDSHAKE_FAILURE")


class AccessOptions(Struct, frozen=True, kw_only=True):
    key_env: str | None = None  # the variable that holds the key for this endpoint
    token_env: str | None = None  # or a bearer token, which is sent in place of a key
    ca_file: str | None = None  # certificates of a private authority, as PEM
    cert_file: str | None = None  # ours, for mutual TLS
    key_file: str | None = None
    key_password_env: str | None = None
    proxy: str | None = None  # a URL, or "env"
    headers: dict[str, str] | str = field(default_factory=dict)
    subprotocols: tuple[str, ...] | str = ()


@dataclass(frozen=True)
class Vendor:
    key_variables: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()  # patterns, such as "*.example.com"
    tls_only: bool = True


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
        self.host = without_login(url)  # all of the address that errors may show
        self._vendor = vendor
        self._options = options
        theirs = asdict(options) | dict.fromkeys(AccessOptions.__struct_fields__)
        self._other_secrets = (*other_secrets, *secrets_in(theirs))
        self._met_secrets: deque[str] = deque(maxlen=_REMEMBERED_SECRETS)
        self._model = getattr(options, "model", None)

    def prepare(self) -> None:
        """Read everything now: bad input is found early, and no time to connect includes it."""
        options = self._options
        if options.key_env and options.token_env:
            raise InputError(f"{self.place}: give key_env or token_env, but not both")
        if options.subprotocols and not self.url.scheme.startswith("ws"):
            raise InputError(f"{self.place}: only a WebSocket has subprotocols")
        if (options.cert_file or options.key_file) and not self.secure:
            raise InputError(f"{self.place}: a client certificate needs an address with TLS")
        self.secrets  # noqa: B018
        if self.secure or self.url.scheme == "http":  # httpx wants a context either way
            self.certificates.context()
        if self.proxy and self.proxy.secure:
            self.certificates.proxy_context()

    def refuse_headers(self) -> None:
        """For a transport that has no place for them."""
        if self._options.headers or self._options.token_env:
            raise InputError(f"{self.place}: this protocol has no headers, and so no bearer token")

    @property
    def at_vendor(self) -> bool:
        host = self.url.hostname or ""
        known = any(fnmatchcase(host, pattern) for pattern in self._vendor.hosts)
        return known and (self.secure or not self._vendor.tls_only)

    @cached_property
    def key(self) -> str | None:
        if named := self._options.key_env:
            return self._credential((named,), variable_name(named, "key_env"), "key")
        if self.at_vendor and not self._options.token_env:
            names = self._vendor.key_variables
            return self._credential(names, names[0], "key")
        return None

    @cached_property
    def token(self) -> str | None:
        if not (named := self._options.token_env):
            return None
        token = self._credential((named,), variable_name(named, "token_env"), "token")
        return token.removeprefix("Bearer ")

    def _credential(self, names: tuple[str, ...], wanted: str, what: str) -> str:
        if not (value := credential(*names)):
            raise InputError(
                f"{self.place}: {self.host} needs a {what}; set {wanted} or add it to .env"
            )
        if not (value.isascii() and value.isprintable()):
            raise InputError(
                f"{self.place}: {wanted} holds characters that no {what} has; copy it again"
            )
        return value

    @cached_property
    def additions(self) -> Additions:
        return read_additions(self._options.headers, self._options.subprotocols, self.place)

    def headers(
        self, key_header: tuple[str, str] | None = BEARER, own: Mapping[str, str] | None = None
    ) -> dict[str, str]:
        """The key or token, then the protocol's own headers, then the user's."""
        header, secret = (BEARER, self.token) if self.token else (key_header, self.key)
        keyed = {header[0]: header[1] + secret} if header and secret else {}
        return overlaid(keyed, own or {}, self.additions.headers)

    @cached_property
    def certificates(self) -> Certificates:
        options, password = self._options, None
        if (named := options.key_password_env) and not (password := environment(named)):
            wanted = variable_name(named, "key_password_env")
            raise InputError(f"{self.place}: set {wanted}, or add it to .env")
        return Certificates(
            self.place, options.ca_file, options.cert_file, options.key_file, password
        )

    @property
    def tls(self) -> ssl.SSLContext:
        return self.certificates.context()

    @cached_property
    def proxy(self) -> Proxy | None:
        return choose_proxy(self._options.proxy, self.url, self.secure, self.place)

    @property
    def settings(self) -> dict[str, Any]:
        """The way to the endpoint, for run.json. Of headers, only the names are given."""
        added = {
            "client_certificate": bool(self._options.cert_file),
            "bearer_token": bool(self.token),
            "headers": list(self.additions.headers),
            "subprotocols": list(map(self.printable, self.additions.subprotocols)),
        }
        way = {"tls": self.secure, "proxy": self.proxy and self.proxy.address}
        return way | {name: value for name, value in added.items() if value}

    @cached_property
    def secrets(self) -> tuple[str, ...]:
        """Longest first, and in each spelling that a server might echo."""
        found = [self.key, self.token, *secrets_of_url(self.url), *self.additions.secrets]
        found += self.proxy.secrets if self.proxy else []
        # These are blanked in captions too, where a header's "captioning" may well be said.
        found += [value for value in self._header_values if not value.replace(" ", "").isalpha()]
        plain = filter(None, [*found, *self._other_secrets])
        return longest_first(
            spelt for one in plain for spelt in (one, quote(one, ""), quote_plus(one))
        )

    @property
    def _header_values(self) -> list[str]:
        values = self.additions.headers.values()
        return [value for value in values if len(value) >= _SHORTEST_HIDDEN_VALUE]

    def latest_secrets(self) -> list[bytes]:
        """Those that were made or met for the connection that is being opened."""
        latest = longest_first(list(self._met_secrets)[-_SECRETS_OF_A_CONNECTION:])
        return [each.encode() for each in latest if len(each) >= _SHORTEST_HIDDEN_VALUE]

    def hide(self, secret: str) -> None:
        """One that was made during the run, such as a signed token."""
        self._met_secrets.append(secret)

    def hide_secrets_of(self, url: SplitResult) -> None:
        """Of an address that the endpoint gave us."""
        self._met_secrets.extend(filter(None, secrets_of_url(url)))

    def url_with(self, query: Mapping[str, Any]) -> SplitResult:
        return with_query(self.url, query)

    def printable(self, text: str) -> str:
        """An endpoint's words as one short line, with no secret and no control code."""
        text = blanked(text, (*self.secrets, *self._met_secrets, *self._header_values))
        return shortened(one_line(text[: _EXCERPT_CHARACTERS * 4]), _EXCERPT_CHARACTERS)

    def failure(self, what_it_did: str, kind: FailureKind) -> EndpointError:
        kind = kind_by_reason(what_it_did, kind)
        message = f"{self.host} {self.printable(what_it_did)}"
        return EndpointError(message + (self._key_advice() if kind == "auth" else ""), kind)

    def refusal(
        self,
        status: int,
        body: str,
        otherwise: FailureKind = "connect",
        headers: Mapping[str, str] | None = None,
    ) -> EndpointError:
        """The error for an HTTP status that is not the one hoped for."""
        if status == 407:
            return self.proxy_refusal("407 Proxy Authentication Required")
        kind = kind_of_status(status, otherwise)
        error = self.failure(answer_in_words(status, body, headers or {}), kind)
        # Deepgram answers so to a misspelt model.
        if status == 403 and error.kind == "auth" and self._model:
            model = self.printable(self._model)
            return EndpointError(f'{error}; or the account has no model "{model}"', error.kind)
        return error

    def proxy_refusal(self, status: str | None) -> EndpointError:
        proxy = f"the proxy {self.proxy.address}" if self.proxy else "a proxy"
        answer = f"answered HTTP {status}" if status else "gave no HTTP answer"
        if status and status.startswith(("401", "407")):
            answer += "; check the credentials in proxy=http://USER:PASSWORD@HOST:PORT"
        return self.failure(f"was not reached: {proxy} {answer}", "connect")

    def unreachable(self, error: BaseException, *, at_proxy: bool = False) -> EndpointError:
        """The error for a connection that could not be made."""
        advice = self.proxy_advice
        if isinstance(error, ssl.SSLCertVerificationError):
            cause = f"has a certificate that was not accepted ({error.verify_message})"
            advice = "; name a private authority with --option ca_file=FILE"
        elif isinstance(error, ssl.SSLError):
            cause = f"did not complete a TLS handshake ({error.reason})"
            if any(alert in str(error.reason) for alert in _CERTIFICATE_ALERTS):
                advice = self.hang_up_advice
            else:
                advice = f"; does it use TLS?{advice or self.hang_up_advice}"
        elif isinstance(error, socket.gaierror):
            cause = "was not found; check the host's name"
        elif isinstance(error, ConnectionRefusedError):
            who = "it" if self.proxy else "the endpoint"
            cause = f"refused the connection; is {who} running there?"
        else:
            cause = f"could not be reached: {str(error) or type(error).__name__}"
        # Behind a proxy, our only socket is the one to the proxy.
        if self.proxy and (at_proxy or not isinstance(error, ssl.SSLError)):
            cause = f"was not reached: the proxy {self.proxy.address} {cause}"
        return self.failure(f"{cause}{advice}".replace("?; ", "? Also, "), "connect")

    @cached_property
    def proxy_advice(self) -> str:
        """To follow the cause of a failure to connect."""
        if self._options.proxy or not (name := unused_variable(self.url, self.secure)):
            return ""
        return f"; {name} is set, but is used only with --option proxy=env"

    @property
    def hang_up_advice(self) -> str:
        """A server that will not have our certificate may hang up with no word of why."""
        if not self.secure:
            return ""
        if self._options.cert_file:
            return "; it may not accept the certificate in cert_file"
        return "; if it wants a client certificate, give cert_file and key_file"

    def _key_advice(self) -> str:
        if self._options.token_env:
            wanted = variable_name(self._options.token_env, "token_env")
            return f"; check the token in {wanted}, which may have expired"
        if self.key:
            return f"; check the key in {self._options.key_env or self._vendor.key_variables[0]}"
        if self.secrets:
            return "; check the credentials"
        return "; no key was sent to this host: name its variable with --option key_env=NAME"

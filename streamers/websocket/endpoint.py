"""A protocol at a WebSocket address, as an `Endpoint`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, urlsplit

from websockets.client import ClientProtocol
from websockets.exceptions import InvalidURI
from websockets.typing import Subprotocol
from websockets.uri import WebSocketURI, parse_uri

from captionbench.harness.endpoint import Listener, Traits
from captionbench.harness.errors import InputError
from captionbench.harness.limits import MESSAGE_BYTES
from captionbench.harness.progress import Progress
from captionbench.streamers.access import BEARER, Access
from captionbench.streamers.network.headers import SUBPROTOCOLS, overlaid, read_subprotocols
from captionbench.streamers.network.redirects import Redirects
from captionbench.streamers.protocols.session import Session
from captionbench.streamers.protocols.settings import vocabulary_not_sent
from captionbench.streamers.protocols.socket_conversation import over_socket
from captionbench.streamers.websocket.connection import Redirected, WebSocketConnection

# Each of these would alter the test, so run.json says how it stood.
_TRANSPORT = {
    "kind": "websocket",
    "compression": None,
    "ping_timeout_s": None,
    "follow_redirects": "same-origin",
}
_URL_PUNCTUATION = "%:/?[]@!$&'()*+,;="


@dataclass
class WebSocketEndpoint:
    access: Access
    new_session: Callable[[], Session]
    traits: Traits
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    key_header: tuple[str, str] | None = BEARER  # its name, and the key's prefix
    ignores_vocabulary: bool = False  # one was given, and the protocol has no place for it
    notices: Sequence[str] = ()  # said before the run
    subprotocols: Sequence[str] = field(default=(), repr=False)
    # For what must be new in each connection.
    sign: Callable[[SplitResult], SplitResult] | None = None
    fresh_headers: Callable[[], Mapping[str, str]] = dict

    async def start(self, progress: Progress) -> Traits:
        access = self.access
        try:
            _uri_of(access.url_with(self.query))
        except (InvalidURI, UnicodeError) as error:
            raise InputError(f"{access.place}: write credentials as USER:PASSWORD@HOST") from error
        access.prepare()
        for notice in self.notices:
            progress(f"{access.place}: {notice}")
        headers = access.headers(self.key_header, self.headers)
        offered = [*self.subprotocols, *access.additions.subprotocols]
        for name in [name for name in headers if name.lower() == SUBPROTOCOLS]:
            offered += read_subprotocols(headers.pop(name), access.place)
        self.headers, self.subprotocols = headers, list(dict.fromkeys(offered))
        settings = {
            **{
                name: "***" if any(secret in value for secret in access.secrets) else value
                for name, value in parse_qsl(access.url.query)
            },
            **self.query,
            **self.traits.settings,
            **(vocabulary_not_sent(access.place, progress) if self.ignores_vocabulary else {}),
        }
        return over_socket(self.traits, access, settings, _TRANSPORT)

    async def connect(self, listener: Listener) -> WebSocketConnection:
        url = self.access.url_with(self.query)
        if self.sign:
            self.access.hide_secrets_of(url := self.sign(url))
        return await self._connect_to(url, self.headers, listener)

    async def _connect_to(
        self, url: SplitResult, headers: Mapping[str, str], listener: Listener
    ) -> WebSocketConnection:
        redirects = Redirects(self.access, url.geturl())
        while True:
            try:
                return await self._upgrade(_uri_of(urlsplit(redirects.url)), headers, listener)
            except Redirected as answer:
                redirects.follow(answer.location)

    async def _upgrade(
        self, uri: WebSocketURI, headers: Mapping[str, str], listener: Listener
    ) -> WebSocketConnection:
        offered = [Subprotocol(name) for name in self.subprotocols] or None
        websocket = ClientProtocol(uri, subprotocols=offered, max_size=MESSAGE_BYTES)
        request = websocket.connect()
        headers = overlaid({"User-Agent": "captionbench"}, self.fresh_headers(), headers)
        for name, value in headers.items():
            if name in request.headers:
                del request.headers[name]
            request.headers[name] = value
        session = self.new_session()
        connection = WebSocketConnection(websocket, request, session, self.access, listener)
        await connection.open((uri.host, uri.port))
        return connection

    async def stop(self) -> Mapping[str, float]:
        return {}


def _uri_of(url: SplitResult) -> WebSocketURI:
    path, query = (
        quote(part, _URL_PUNCTUATION, errors="replace") for part in (url.path, url.query)
    )
    return parse_uri(url._replace(path=path, query=query).geturl())

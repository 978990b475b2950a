"""A WebSocket whose address comes from a first HTTP request, anew for each connection."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import SplitResult, parse_qsl

import httpx
import msgspec
from jmespath.exceptions import JMESPathError
from jmespath.parser import ParsedResult

from captionbench.harness.endpoint import Listener
from captionbench.harness.errors import InputError
from captionbench.streamers.network.addresses import read_url, without_login
from captionbench.streamers.network.headers import overlaid
from captionbench.streamers.network.http import client_settings, post
from captionbench.streamers.websocket.connection import WebSocketConnection
from captionbench.streamers.websocket.endpoint import WebSocketEndpoint

_SHORTEST_TICKET = 8  # under whatever name it stands in the query


@dataclass(kw_only=True)
class RequestedEndpoint(WebSocketEndpoint):
    """Its `access` has the request's address, with ws for http."""

    body: str
    address: ParsedResult
    other_hosts: Sequence[str] = ()

    async def connect(self, listener: Listener) -> WebSocketConnection:
        access = self.access
        named = access.url_with(self.query)
        named = self.sign(named) if self.sign else named
        request_url = named._replace(scheme="https" if access.secure else "http").geturl()
        headers = overlaid({"Content-Type": "application/json"}, self.headers)
        async with httpx.AsyncClient(**client_settings(access), timeout=None) as http:
            url = self._address_in(await post(http, access, request_url, headers, self.body))
        access.hide_secrets_of(url)
        for _, value in parse_qsl(url.query):
            is_our_setting = value in self.body or value in named.query
            if len(value) >= _SHORTEST_TICKET and not is_our_setting:
                access.hide(value)
        is_same_origin = (url.hostname, url.port) == (named.hostname, named.port)
        return await self._connect_to(url, self.headers if is_same_origin else {}, listener)

    def _address_in(self, answer: bytes) -> SplitResult:
        """No error quotes the answer, whose secrets are not known yet."""
        access, scheme = self.access, self.access.url.scheme
        try:
            found = self.address.search(msgspec.json.decode(answer))
            url = read_url(msgspec.convert(found, str), (scheme,), access.place)
        except (msgspec.MsgspecError, JMESPathError, InputError, ValueError, RecursionError):
            wanted = f'request.address = "{self.address.expression}"'
            cause = f"gave an answer in which {wanted} finds no {scheme}:// address"
            raise access.failure(cause, "malformed") from None
        host = url.hostname or ""
        if host != access.url.hostname and not any(
            fnmatchcase(host, pattern) for pattern in self.other_hosts
        ):
            cause = f"sent us on to {host}; if you trust it, add it to the description's hosts"
            raise access.failure(cause, "connect")
        return url._replace(netloc=without_login(url))

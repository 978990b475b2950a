"""Fetching playlists and segments, from the host that the user named and no other."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from time import perf_counter
from urllib.parse import unquote, urljoin, urlsplit

import httpx

from captionbench.harness import limits
from captionbench.streamers.feeds.media.packets import StreamLost, StreamUnusable
from captionbench.streamers.feeds.media.source import ReturnSource
from captionbench.streamers.network.http import client_settings

_SILENCE_S = 5.0
_MOST_REDIRECTS = 5
_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True, slots=True)
class Resource:
    url: str
    start: int = 0
    length: int | None = None

    @property
    def name(self) -> str:
        """Without the query, which may hold a signature."""
        return self.url.partition("?")[0].rpartition("/")[2]


def address_in(playlist_url: str, uri: str) -> str:
    try:
        return urljoin(playlist_url, uri)
    except ValueError as error:
        raise StreamUnusable("its playlist holds an address that is not valid") from error


class Fetcher:
    def __init__(self, source: ReturnSource) -> None:
        self._source = source
        self._allowed = (source.options.allow_hosts or "").lower().replace(",", " ").split()
        self._http = httpx.Client(**client_settings(source.access), timeout=_SILENCE_S)

    def close(self) -> None:
        self._http.close()

    def allows(self, url: str) -> bool:
        try:
            parts, named = urlsplit(url), self._source.url
            host, port = parts.hostname or "", parts.port or _PORTS.get(parts.scheme)
        except ValueError:
            return False
        if parts.scheme not in _PORTS:
            return False
        own_ports = (named.port,) if named.port else (_PORTS[named.scheme], _PORTS["https"])
        return (host == named.hostname and port in own_ports) or any(
            fnmatchcase(host, pattern) or f"{host}:{port}" == pattern for pattern in self._allowed
        )

    def get(self, resource: Resource, most_bytes: int) -> tuple[bytes, str]:
        """Its bytes, and the address at which they were found."""
        url, deadline = resource.url, perf_counter() + limits.FETCH_S
        headers = {}
        if resource.length is not None:
            headers["Range"] = f"bytes={resource.start}-{resource.start + resource.length - 1}"
        for _ in range(_MOST_REDIRECTS + 1):
            if not self.allows(url):
                raise StreamUnusable(_elsewhere(url))
            try:
                with self._http.stream(
                    "GET", url, headers=headers, auth=self._login(url)
                ) as answer:
                    if not answer.has_redirect_location:
                        return _body(answer, resource, most_bytes, deadline), url
                    url = address_in(url, answer.headers["Location"])
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
                raise StreamLost(f"{resource.name}: {_cause(error)}") from error
        raise StreamLost(f"{resource.name}: is redirected more than {_MOST_REDIRECTS} times")

    def _login(self, url: str) -> tuple[str, str] | None:
        named = self._source.url
        if named.username and urlsplit(url).hostname == named.hostname:
            return unquote(named.username), unquote(named.password or "")
        return None


def _body(answer: httpx.Response, resource: Resource, most_bytes: int, deadline: float) -> bytes:
    if answer.status_code not in (200, 206):
        advice = "; is its signature still valid?" * (answer.status_code in (401, 403))
        raise StreamLost(f"{resource.name}: answered HTTP {answer.status_code}{advice}")
    # A server that takes no ranges sends the whole file.
    start = resource.start if answer.status_code == 200 else 0
    end = None if resource.length is None else start + resource.length
    body = bytearray()
    for chunk in answer.iter_bytes():
        body += chunk
        if end is not None and end <= min(len(body), most_bytes):
            break
        if len(body) > most_bytes:
            raise StreamUnusable(f"{resource.name}: is over the limit of {most_bytes >> 20} MiB")
        if perf_counter() > deadline:
            raise StreamLost(f"{resource.name}: took over the limit of {limits.FETCH_S} s to come")
    if end is not None and len(body) < end:
        raise StreamLost(f"{resource.name}: is shorter than its byte range")
    return bytes(memoryview(body)[start:end])


def _elsewhere(url: str) -> str:
    scheme, _, rest = url.partition("://")
    if scheme not in _PORTS:
        return "its playlist names something that is not a web address"
    host = rest.replace("?", "/").partition("/")[0].rpartition("@")[2]
    return (
        f"it points to {host}, which you did not name, so nothing is fetched from there; "
        f"to allow it, add --option allow_hosts={host}"
    )


def _cause(error: Exception) -> str:
    """Not in the error's own words, which may quote a signed address."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "the certificate was not accepted; name an authority with --option ca_file=FILE"
    if isinstance(error, httpx.TimeoutException):
        return f"no answer for {_SILENCE_S:g} s"
    if isinstance(error, httpx.ConnectError):
        return f"cannot connect ({error})"
    return f"the request failed ({type(error).__name__})"

"""Requests with a rate limit and retries. Every wait is given out as a `Note`, so none hides."""

import threading
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from captionbench.harness.captions import Note
from captionbench.harness.errors import EndpointError
from captionbench.harness.limits import MESSAGE_BYTES
from captionbench.streamers.access import Access
from captionbench.streamers.hosted.sharing import shared
from captionbench.streamers.network.http import client_settings, location_of, transport_failure
from captionbench.streamers.network.redirects import Redirects

_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)
_FIRST_WAIT_S = 0.5
_LONGEST_WAIT_S = 120.0  # an endpoint that asks for more has in effect refused
_KEEP_ALIVE_S = 60.0  # longer than the gap between utterances, so few requests pay to connect


class RateLimit:
    """Spaces the requests of all of an endpoint's streams."""

    def __init__(self, per_minute: float | None) -> None:
        self._gap_s = 60 / per_minute if per_minute else 0.0
        self._lock = threading.Lock()
        self._next_at = 0.0

    def reserve(self, now: float) -> float:
        """Seconds to wait for the next free turn, which is now taken."""
        with self._lock:
            turn_at = max(now, self._next_at)
            self._next_at = turn_at + self._gap_s
        return turn_at - now

    def hold_until(self, at: float) -> None:
        with self._lock:
            self._next_at = max(self._next_at, at)


class Client:
    def __init__(
        self,
        access: Access,
        url: str,
        headers: Mapping[str, str],
        *,
        retries: int,
        requests_per_minute: float | None,
        timeout_s: float,
    ) -> None:
        self._access = access
        self._url = url
        self._retries = retries
        self._rate_limit = shared("rate limit", lambda: RateLimit(requests_per_minute))
        self._http = httpx.Client(
            **client_settings(access),
            timeout=timeout_s,
            limits=httpx.Limits(max_connections=None, keepalive_expiry=_KEEP_ALIVE_S),
        )
        self._http.headers.update(headers)

    def post(self, **content: Any) -> Generator[Note, None, httpx.Response]:
        """Returns a successful response, whose body is still to be read with `chunks`."""
        attempt = 0
        while True:
            if wait_s := self._rate_limit.reserve(time.perf_counter()):
                yield Note("rate_limit", "waited for a turn", {"lost_s": wait_s})
                time.sleep(wait_s)
            began = time.perf_counter()
            asked_s = None
            try:
                response = self._send(content)
            except httpx.TransportError as error:
                failure = self._failure(error)
            else:
                if response.is_success:
                    return response
                body = b"".join(self.chunks(response)).decode(errors="replace")
                failure = self._access.refusal(
                    response.status_code, body, "endpoint", response.headers
                )
                if response.status_code not in _WORTH_RETRYING:
                    raise failure
                asked_s = retry_after_s(response.headers, time.time())

            wait_s = (
                min(_FIRST_WAIT_S * 2**attempt, _LONGEST_WAIT_S) if asked_s is None else asked_s
            )
            if wait_s > _LONGEST_WAIT_S:
                raise EndpointError(
                    f"{failure}; it asks for a wait of {wait_s:.0f} s", failure.kind
                )
            now = time.perf_counter()
            self._rate_limit.hold_until(now + (asked_s or 0))
            if attempt == self._retries:
                raise failure
            attempt += 1
            yield Note("retry", str(failure), {"lost_s": now - began + wait_s})
            time.sleep(wait_s)

    def _send(self, content: Mapping[str, Any]) -> httpx.Response:
        redirects = Redirects(self._access, self._url, "endpoint")
        while True:
            request = self._http.build_request("POST", redirects.url, **content)
            response = self._http.send(request, stream=True)
            if not (location := location_of(response)):
                return response
            response.close()
            redirects.follow(location)

    def chunks(self, response: httpx.Response) -> Iterator[bytes]:
        size = 0
        try:
            for chunk in response.iter_bytes():
                size += len(chunk)
                if size > MESSAGE_BYTES:
                    cause = f"sent an answer over the limit of {MESSAGE_BYTES // 2**20} MiB"
                    raise self._access.failure(cause, "limit")
                yield chunk
        except httpx.RequestError as error:
            raise self._failure(error) from error
        finally:
            response.close()

    def _failure(self, error: httpx.RequestError) -> EndpointError:
        if isinstance(error, httpx.TimeoutException):
            advice = self._access.proxy_advice if isinstance(error, httpx.ConnectTimeout) else ""
            cause = f"gave no answer in {self._http.timeout.read:g} s{advice}"
            return self._access.failure(cause, "timeout")
        return transport_failure(self._access, error)


def retry_after_s(headers: Mapping[str, str], unix_time: float) -> float | None:
    """How long the endpoint asked us to wait: in milliseconds, in seconds, or until a date."""
    for name, unit_s in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit_s)
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - unix_time)
    return None

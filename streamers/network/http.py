"""What every use of httpx shares."""

import ssl
from collections.abc import Mapping
from typing import Any

import httpx

from captionbench.harness.errors import EndpointError
from captionbench.harness.limits import MESSAGE_BYTES
from captionbench.streamers.access import Access
from captionbench.streamers.network.redirects import REDIRECT_STATUSES, Redirects


def client_settings(access: Access) -> dict[str, Any]:
    proxy = None
    if via := access.proxy:
        context = access.certificates.proxy_context() if via.secure else None
        proxy = httpx.Proxy(via.address, auth=via.credentials, ssl_context=context)
    return {
        # With no compression, the size limit counts the bytes that we hold.
        "headers": {"User-Agent": "captionbench", "Accept-Encoding": "identity"},
        "verify": access.tls,
        "proxy": proxy,
        "trust_env": False,
    }


async def post(
    http: httpx.AsyncClient, access: Access, url: str, headers: Mapping[str, str], content: str
) -> bytes:
    """One request that is part of connecting, with no retry. Gives the answer's body."""
    redirects = Redirects(access, url)
    while True:
        try:
            async with http.stream(
                "POST", redirects.url, headers=headers, content=content
            ) as response:
                body = await body_of(response, access)
        except (httpx.RequestError, ssl.SSLError) as error:  # it lets a late TLS alert through
            raise transport_failure(access, error) from error
        if response.is_success:
            return body
        if not (location := location_of(response)):
            text = body.decode(errors="replace")
            raise access.refusal(response.status_code, text, headers=response.headers)
        redirects.follow(location)


async def body_of(response: httpx.Response, access: Access) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > MESSAGE_BYTES:
            raise access.failure("sent an answer over our limit of size", "limit")
    return bytes(body)


def location_of(response: httpx.Response) -> str | None:
    location: str | None = response.headers.get("location")
    return location if response.status_code in REDIRECT_STATUSES else None


def transport_failure(access: Access, error: httpx.RequestError | ssl.SSLError) -> EndpointError:
    if isinstance(error, httpx.ProxyError):
        return access.proxy_refusal(str(error))
    cause: BaseException = error
    while not isinstance(cause, OSError) and (earlier := cause.__cause__ or cause.__context__):
        cause = earlier
    # TLS 1.3 refuses a client after its handshake.
    if isinstance(error, httpx.ConnectError) or "ALERT" in str(getattr(cause, "reason", "")):
        return access.unreachable(cause)
    return access.failure(f"dropped the connection ({error}){access.hang_up_advice}", "dropped")

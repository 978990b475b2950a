"""Redirects are followed within the endpoint's own origin, so that no key leaves it."""

from urllib.parse import SplitResult, urljoin, urlsplit

from captionbench.harness.errors import FailureKind
from captionbench.harness.limits import REDIRECTS
from captionbench.streamers.access import Access
from captionbench.streamers.network.addresses import shown_part

REDIRECT_STATUSES = (301, 302, 307, 308)  # 303 asks for another method


class Redirects:
    """Those of one request. A `Location` may hold the key, so no error shows its path or query."""

    def __init__(self, access: Access, url: str, kind: FailureKind = "connect") -> None:
        self.url = url
        self._access = access
        self._kind = kind
        self._followed = 0

    def follow(self, location: str) -> None:
        """Moves `url`, or raises `EndpointError`."""
        old = urlsplit(self.url)
        try:
            new = urlsplit(urljoin(self.url, location))
            is_same_origin = _origin(new) == _origin(old)
        except ValueError:
            raise self._access.failure("redirected us to no valid address", self._kind) from None
        if not is_same_origin:
            elsewhere = shown_part(new)
            cause = (
                f"redirected us to {elsewhere}, another origin; if you trust it, name it instead"
            )
            raise self._access.failure(cause, self._kind)
        self._followed += 1
        if self._followed > REDIRECTS:
            raise self._access.failure(f"redirected us over {REDIRECTS} times", self._kind)
        self._access.hide_secrets_of(new)
        # The query holds the settings under test, which a bare redirect must not cancel.
        self.url = old._replace(path=new.path, query=new.query or old.query).geturl()


def _origin(url: SplitResult) -> tuple[str, str | None, int]:
    scheme = {"ws": "http", "wss": "https"}.get(url.scheme, url.scheme)
    return scheme, url.hostname, url.port or (443 if scheme == "https" else 80)

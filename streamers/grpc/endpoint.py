"""A streaming gRPC method at an address, as an `Endpoint`."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import SplitResult

from captionbench.harness.endpoint import EndpointSpec, Listener, Traits
from captionbench.harness.errors import InputError
from captionbench.harness.progress import Progress
from captionbench.streamers.access import BEARER, Access
from captionbench.streamers.grpc.connection import GrpcConnection
from captionbench.streamers.network.addresses import read_url
from captionbench.streamers.protocols.session import Session
from captionbench.streamers.protocols.settings import refuse_batch
from captionbench.streamers.protocols.socket_conversation import over_socket

_ALPN = "h2"
_TRANSPORT = {"kind": "grpc", "compression": None}


def read_grpc_url(spec: EndpointSpec, default_url: str) -> SplitResult:
    refuse_batch(spec)
    url = read_url(spec.target or default_url, ("grpc", "grpcs"), spec.label)
    if url.path.strip("/") or url.query or url.username or not (url.port or url.scheme == "grpcs"):
        raise InputError(
            f"{spec.label}: the address must be only grpc://HOST:PORT, or grpcs://HOST:PORT for TLS"
        )
    return url


@dataclass
class GrpcEndpoint:
    access: Access
    method: str  # as /package.Service/Method
    new_session: Callable[[], Session]
    traits: Traits
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    key_header: tuple[str, str] = BEARER
    token: Callable[[], Awaitable[str]] | None = None  # gives one that is good for a new call

    async def start(self, progress: Progress) -> Traits:
        access = self.access
        access.prepare()
        if access.secure:
            access.certificates.context(_ALPN)
        given = access.headers(self.key_header, self.headers)
        headers = {name.lower(): value for name, value in given.items()}
        self._request = {
            ":method": "POST",
            ":scheme": "https" if access.secure else "http",
            ":path": self.method,
            ":authority": headers.pop("host", access.host.encode("idna").decode()),
            "user-agent": "captionbench",
            **headers,
            "content-type": "application/grpc",
            "te": "trailers",
        }
        if self.token:
            await self.token()  # signed now, so that no connection's time includes it
        return over_socket(self.traits, access, self.traits.settings, _TRANSPORT)

    async def connect(self, listener: Listener) -> GrpcConnection:
        request = self._request
        if self.token:
            request = request | {"authorization": f"Bearer {await self.token()}"}
        connection = GrpcConnection(request, self.new_session(), self.access, listener)
        await connection.open(alpn=_ALPN)
        return connection

    async def stop(self) -> Mapping[str, float]:
        return {}

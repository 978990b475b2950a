"""A protocol at a TCP address, as an `Endpoint`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from captionbench.harness.endpoint import Listener, Traits
from captionbench.harness.errors import InputError
from captionbench.harness.progress import Progress
from captionbench.streamers.access import Access
from captionbench.streamers.protocols.session import Session
from captionbench.streamers.protocols.settings import vocabulary_not_sent
from captionbench.streamers.protocols.socket_conversation import over_socket
from captionbench.streamers.tcp.connection import TcpConnection
from captionbench.streamers.tcp.framing import Framing, Lines

SCHEMES = ("tcp", "tls")


@dataclass
class TcpEndpoint:
    access: Access
    new_session: Callable[[], Session]
    traits: Traits
    framing: Callable[[], Framing] = Lines
    ignores_vocabulary: bool = False  # one was given, and the protocol has no place for it

    def __post_init__(self) -> None:
        if not self.access.url.port:
            raise InputError(f"{self.access.place}: the address needs a port: tcp://HOST:PORT")

    async def start(self, progress: Progress) -> Traits:
        access = self.access
        access.refuse_headers()
        access.prepare()
        settings = {
            **self.traits.settings,
            **(vocabulary_not_sent(access.place, progress) if self.ignores_vocabulary else {}),
        }
        return over_socket(self.traits, access, settings, {"kind": "tcp"})

    async def connect(self, listener: Listener) -> TcpConnection:
        connection = TcpConnection(self.framing(), self.new_session(), self.access, listener)
        await connection.open()
        return connection

    async def stop(self) -> Mapping[str, float]:
        return {}

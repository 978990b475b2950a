"""A protocol behind an HTTP offer and answer, as an `Endpoint`."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated

import httpx
from aiortc import RTCIceServer
from aiortc.rtcicetransport import connection_kwargs
from msgspec import Meta, Struct

from captionbench.harness.endpoint import Listener, Traits
from captionbench.harness.errors import InputError
from captionbench.harness.options import read_options
from captionbench.harness.progress import Progress
from captionbench.streamers.access import Access
from captionbench.streamers.network.headers import overlaid
from captionbench.streamers.network.http import client_settings, post
from captionbench.streamers.network.secrets import environment, without_secrets
from captionbench.streamers.protocols.session import Session
from captionbench.streamers.protocols.settings import vocabulary_not_sent
from captionbench.streamers.webrtc.call import Call
from captionbench.streamers.webrtc.peer import FRAME_MS, SAMPLE_RATE, Peer, is_loopback

_HANG_UP_S = 2


class MediaOptions(Struct, frozen=True):
    kbps: Annotated[int, Meta(ge=6, le=256)] = 32
    ice_server: str | None = None  # stun:HOST:PORT or turn:HOST:PORT
    turn_user: str | None = None
    turn_password_env: str | None = None


def split_options(
    given: Mapping[str, object], place: str
) -> tuple[MediaOptions, dict[str, object]]:
    """The transport's own, and the rest."""
    rest = dict(given)
    own = {name: rest.pop(name) for name in MediaOptions.__struct_fields__ if name in rest}
    return read_options(MediaOptions, own, place), rest


@dataclass(frozen=True)
class Signalling:
    http: httpx.AsyncClient
    access: Access

    async def post(self, url: str, headers: Mapping[str, str], content: str) -> bytes:
        return await post(self.http, self.access, url, headers, content)

    async def offer(self, url: str, headers: Mapping[str, str], sdp: str) -> str:
        answer = await self.post(url, overlaid(headers, {"Content-Type": "application/sdp"}), sdp)
        return answer.decode(errors="replace")


@dataclass
class WebRtcEndpoint:
    access: Access
    media: MediaOptions
    channel: str
    new_session: Callable[[], Session]
    signal: Callable[[Signalling, str], Awaitable[str]]  # from our offer to its answer
    traits: Traits = field(default_factory=Traits)
    ignores_vocabulary: bool = False
    _calls: set[asyncio.Task[None]] = field(default_factory=set)
    _ice_servers: list[RTCIceServer] = field(default_factory=list)
    _signalling: Signalling | None = None

    async def start(self, progress: Progress) -> Traits:
        media, access = self.media, self.access
        access.prepare()
        password = environment(media.turn_password_env) if media.turn_password_env else None
        if media.ice_server:
            self._ice_servers = [RTCIceServer(media.ice_server, media.turn_user, password)]
            try:
                connection_kwargs(self._ice_servers)
            except ValueError as error:
                raise InputError(
                    f"{access.place}: write ice_server as stun:HOST:PORT or turn:HOST:PORT"
                ) from error
        secrets = (*access.secrets, *filter(None, [password]))
        # The engine has the deadline.
        http = httpx.AsyncClient(**client_settings(access), timeout=None)
        self._signalling = Signalling(http, access)
        transport = {
            "kind": "webrtc",
            "opus_kbps": media.kbps,
            "channel": self.channel,
            "ice_server": media.ice_server and media.ice_server.partition(":")[0],
            **access.settings,  # of the signalling
        }
        settings = {**self.traits.settings, "transport": transport}
        if self.ignores_vocabulary:
            settings |= vocabulary_not_sent(access.place, progress)
        return replace(
            self.traits,
            sample_rate=SAMPLE_RATE,
            frame_ms=FRAME_MS,
            frame_limits_ms=(FRAME_MS, FRAME_MS),
            settings=without_secrets(settings),
            secrets=secrets,
            connect_advice=access.proxy_advice,
        )

    async def connect(self, listener: Listener) -> Call:
        signalling = self._signalling
        assert signalling
        peer = Peer(is_loopback(self.access.url.hostname or ""), self._ice_servers)
        call = Call(peer, self.channel, self.media.kbps, self.new_session(), self.access, listener)
        attending = asyncio.create_task(call.attend())
        self._calls.add(attending)
        attending.add_done_callback(self._calls.discard)
        try:
            await call.place(lambda offer: self.signal(signalling, offer))
        except BaseException:
            call.abort()
            raise
        return call

    async def stop(self) -> Mapping[str, float]:
        if self._calls:
            await asyncio.wait(self._calls, timeout=_HANG_UP_S)
        if self._signalling:
            await self._signalling.http.aclose()
        return {}

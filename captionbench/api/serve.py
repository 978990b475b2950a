"""Offering the planted endpoint, or one that runs here, to other programs."""

import asyncio
import gc
import signal
import ssl
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from captionbench.api.running.clips import load_datasets
from captionbench.api.running.endpoints import name_and_target
from captionbench.api.running.scenario import Scenario
from captionbench.harness.clip import Clip
from captionbench.harness.endpoint import Endpoint, EndpointSpec
from captionbench.harness.engine.clock import new_pacing_loop
from captionbench.harness.engine.headroom import make_room_for_sockets
from captionbench.harness.errors import InputError, needs_extra, unknown_choice
from captionbench.harness.progress import Progress, silent
from captionbench.scenarios.word_times import with_word_times
from captionbench.streamers.broadcast.ingest import Ingest
from captionbench.streamers.registry import KINDS, create_endpoint
from captionbench.streamers.server import websocket
from captionbench.streamers.server.broadcast.captioner import captioning
from captionbench.streamers.server.broadcast.hold import ReturnTiming
from captionbench.streamers.server.planted.behaviour import Behaviour
from captionbench.streamers.server.planted.endpoint import PlantedEndpoint, Sent
from captionbench.streamers.server.planted.lossy import FINDING_S
from captionbench.streamers.server.session import Service

PLANTED = "planted"
LOOPBACK = "127.0.0.1"
_MOST_CLIENTS = 4_000  # more than one process can answer
_LONGEST_HOLD_S = 300


@dataclass(frozen=True)
class AsCaptioner:
    """How `--broadcast` returns the programme."""

    hold_s: float = 0.0
    advance_s: float = 0.0
    push: Ingest | None = None

    def __post_init__(self) -> None:
        if self.hold_s > _LONGEST_HOLD_S:
            raise InputError(f"--hold may be {_LONGEST_HOLD_S}s at most")
        if self.advance_s > self.hold_s:
            raise InputError("--advance moves captions into the held video, so --hold as long")


def serve(
    endpoint: str,
    *,
    data: Sequence[str],
    options: Mapping[str, Any],
    language: str | None,
    host: str,
    port: int,
    certificate: Path | None,
    record: Path | None,
    webrtc: bool,
    progress: Progress,
    ready: Callable[[str], None],
    track: str | None = None,
    channel: str | None = None,
    broadcast: AsCaptioner | None = None,
) -> None:
    """Serve `NAME[:TARGET]` until interrupted. `ready` is given the URLs, one to a line."""
    name, target = name_and_target(endpoint)
    if name not in KINDS and (name, target) != (PLANTED, None):
        raise unknown_choice("endpoint", endpoint, [PLANTED, *KINDS])
    if broadcast and (webrtc or certificate):
        raise InputError("--broadcast takes plain RTMP, so drop --webrtc and --certificate")
    tls = _tls(certificate) if certificate else None
    with ExitStack() as files:
        served: Endpoint
        if name == PLANTED:
            behaviour = Behaviour.read(options)
            played = Scenario(tuple(data), language=language, track=track, channel=channel)
            clips = _timed_clips(played, progress)
            served = PlantedEndpoint(clips, behaviour, _recorder(record, files) if record else None)
        elif data or record:
            raise InputError(f"--data and --record are for `serve planted`, not for {name}")
        else:
            spec = EndpointSpec(name, name, target, options, language or "en")
            served = create_endpoint(spec)

        async def until_stopped() -> None:
            stopped, loop = asyncio.Event(), asyncio.get_running_loop()
            async with (
                broadcasting(served, broadcast, host, port, progress)
                if broadcast
                else serving(served, name, host, port, tls, progress, webrtc)
            ) as url:
                signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(stopped.set))
                ready(url if isinstance(url, str) else "\n".join(url))
                await stopped.wait()

        with asyncio.Runner(loop_factory=new_pacing_loop) as runner, suppress(KeyboardInterrupt):
            runner.run(until_stopped())


@asynccontextmanager
async def serving(
    endpoint: Endpoint,
    name: str,
    host: str = LOOPBACK,
    port: int = 0,
    tls: ssl.SSLContext | None = None,
    progress: Progress = silent,
    webrtc: bool = False,
) -> AsyncIterator[str]:
    """Start an endpoint, and serve it until the block ends. Gives the URL."""
    listening = websocket.listening
    if webrtc:
        with needs_extra("webrtc", "--webrtc"):
            from captionbench.streamers.server.webrtc import listening
    try:
        traits = await endpoint.start(progress)
        make_room_for_sockets(_MOST_CLIENTS)
        gc.freeze()  # a full collection of what is loaded by now would delay captions
        service = Service(endpoint, name, traits.sample_rate, traits.ends_turns)
        async with listening(service, host, port, tls) as url:
            yield url
    finally:
        await endpoint.stop()


@asynccontextmanager
async def broadcasting(
    endpoint: Endpoint,
    manner: AsCaptioner,
    host: str = LOOPBACK,
    port: int = 0,
    progress: Progress = silent,
) -> AsyncIterator[list[str]]:
    """Start an endpoint, and caption programmes with it until the block ends.

    Gives the ingest's URL, and then the return's unless that is pushed.
    """
    timing = ReturnTiming(manner.hold_s, manner.advance_s)
    if isinstance(endpoint, PlantedEndpoint):
        # No frame may leave before the endpoint can know which words belong in it.
        least_s = manner.advance_s + FINDING_S - endpoint.behaviour.delay
        timing = ReturnTiming(max(manner.hold_s, least_s), manner.advance_s, at_once=True)
    try:
        service = Service(endpoint, "", (await endpoint.start(progress)).sample_rate)
        async with captioning(service, host, port, timing, manner.push, progress) as addresses:
            yield addresses
    finally:
        await endpoint.stop()


def _timed_clips(played: Scenario, progress: Progress) -> list[Clip]:
    if not played.data:
        raise InputError("the planted endpoint captions a dataset that it knows; give --data")
    datasets = load_datasets(played)
    return with_word_times([clip for dataset in datasets for clip in dataset.clips], progress)


def _recorder(path: Path, files: ExitStack) -> Callable[[Sent], object]:
    try:
        file = files.enter_context(path.open("xb", buffering=0))
    except OSError as error:
        raise InputError(f"{path}: cannot record there ({error.strerror})") from error
    return lambda sent: file.write(msgspec.json.encode(sent) + b"\n")


def _tls(certificate: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, password="")
    except OSError as error:
        raise InputError(
            f"{certificate}: cannot be used for TLS ({error.strerror}); "
            "give a PEM file that holds the certificate and its unencrypted key"
        ) from error
    return context

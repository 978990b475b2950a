"""Ways in to a hearing stand-in: servers that other people wrote, on loopback, or no socket."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

from websockets.exceptions import ConnectionClosed

from captionbench.streamers.protocols.conversation import Conversation
from tests.support.hearing_stand_ins import Refusal
from tests.support.stand_ins import listening


@asynccontextmanager
async def hearing(kind, tls=None, **settings):
    """Gives the URL, and the list to which each connection's stand-in is added."""
    connections = []

    def new(headers=None, target=""):
        connections.append(kind(headers, target, **settings))
        return connections[-1]

    door = {"websocket": _websocket, "tcp": _tcp, "grpc": _grpc}[kind.door]
    async with door(kind, new, tls) as url:
        yield url, connections


@asynccontextmanager
async def _websocket(kind, new, tls):
    async def handler(socket):
        stand_in = new(socket.request.headers, socket.request.path)
        try:
            for reply in stand_in.greeting():
                await socket.send(reply)
            async for message in socket:
                for reply in stand_in.take(message):
                    await socket.send(reply)
                if stand_in.over:
                    break
        except Refusal as refusal:
            await socket.close(*refusal.args)
        except ConnectionClosed:
            return

    def first_offered(_connection, offered):
        return offered[0] if offered else None

    settings = {"select_subprotocol": first_offered, "max_queue": None, "compression": None}
    async with listening(handler, **settings, **({"ssl": tls} if tls else {})) as url:
        yield url + kind.path


@asynccontextmanager
async def _tcp(_kind, new, _tls):
    from wyoming.event import async_read_event

    async def handler(reader, writer):
        stand_in = new()
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            while not stand_in.over and (event := await async_read_event(reader)):
                writer.write(b"".join(stand_in.take(event)))
        writer.close()

    async with await asyncio.start_server(handler, "127.0.0.1", 0) as server:
        yield f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}"


@asynccontextmanager
async def _grpc(kind, new, tls):
    import grpc

    def call(requests, context):
        stand_in = new(dict(context.invocation_metadata()))
        try:
            for request in requests:
                yield from stand_in.take(request)
            yield from stand_in.take(None)
        except Refusal as refusal:
            code, reason = refusal.args
            context.abort(next(each for each in grpc.StatusCode if each.value[0] == code), reason)

    _, service, method = kind.method.split("/")
    handlers = {method: grpc.stream_stream_rpc_method_handler(call)}
    with ThreadPoolExecutor(4) as threads:
        server = grpc.server(threads, [grpc.method_handlers_generic_handler(service, handlers)])
        address = "127.0.0.1:0"
        port = server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
        server.start()
        try:
            yield f"{'grpcs' if tls else 'grpc'}://127.0.0.1:{port}"
        finally:
            await asyncio.to_thread(server.stop(0).wait)


def without_sockets(relayed, kind, connect_s=0.0, **settings):
    """Rewires an endpoint for the virtual clock. Gives the list of its connections' stand-ins."""
    inner, connections = relayed.endpoint, []

    async def connect(listener):
        await asyncio.sleep(connect_s)
        connections.append(stand_in := kind(**settings))
        wire = _Wire(stand_in, inner.new_session(), inner.access, listener)
        await wire.opened()
        return wire

    inner.connect = connect
    return connections


class _Wire(Conversation):
    def __init__(self, stand_in, *conversation):
        super().__init__(*conversation)
        self._stand_in = stand_in
        self._soon = asyncio.get_running_loop().call_soon
        self._begin()
        self._soon(self._answer, stand_in.greeting())

    def write(self, frame):
        self._send([self._session.audio(frame)])
        return True

    def abort(self):
        self._over = True

    def _send(self, messages):
        half_closes = self._closing and self._stand_in.door == "grpc"
        for message in [None] if half_closes else messages:
            self._soon(self._answer, self._stand_in.take(message), half_closes)

    def _answer(self, replies, is_last=False):
        if self._over:
            return
        try:
            for reply in replies:
                if not self._over:
                    self._handle_message(reply.encode() if isinstance(reply, str) else reply)
        except Refusal as refusal:
            kind = self._session.close_kind(*refusal.args)
            self._end(self._access.failure(refusal.args[1], kind))
        if is_last or self._stand_in.over:
            self._finish()

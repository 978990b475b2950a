"""A front for a local WebSocket server, which asks for a key and can be shut."""

import asyncio
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from tests.support.ports import free_port


class Turnstile:
    def __init__(self, url, key):
        self._behind = urlsplit(url)
        self._port = free_port()
        self.url = self._behind._replace(netloc=f"127.0.0.1:{self._port}").geturl()
        self.requests = []
        self.loop = asyncio.new_event_loop()
        self._key = key
        self._server = None
        self._writers = set()

    def open(self):
        self._server = self._do(asyncio.start_server(self._pass, "127.0.0.1", self._port))

    def shut(self):
        self.loop.call_soon_threadsafe(self._server.close)
        self._do(self._hang_up())

    def change_key(self, key):
        """Those who came with the old one are cut off."""
        self._key = key
        self._do(self._hang_up())

    def _do(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()

    async def _hang_up(self):
        for writer in self._writers:
            writer.transport.abort()
        await asyncio.sleep(0.05)

    async def _pass(self, reader, writer):
        self._writers.add(writer)
        with suppress(OSError, asyncio.IncompleteReadError):
            request = await reader.readuntil(b"\r\n\r\n")
            self.requests = [*self.requests[-99:], request.decode()]
            if self._key.encode() in request:
                answers, onward = await asyncio.open_connection("127.0.0.1", self._behind.port)
                onward.write(request)
                await asyncio.gather(_copy(reader, onward), _copy(answers, writer))
            else:  # as careless servers do, it repeats what it was sent
                said = b" ".join(x for x in request.splitlines() if b"GET" in x or b"Auth" in x)
                head = f"HTTP/1.1 401 Unauthorized\r\nContent-Length: {len(said)}\r\n\r\n"
                writer.write(head.encode() + said)
        self._writers.discard(writer)
        writer.close()


async def _copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
    writer.close()


@contextmanager
def turnstile(url, key):
    front = Turnstile(url, key)
    thread = threading.Thread(target=front.loop.run_forever)
    thread.start()
    try:
        front.open()
        yield front
    finally:
        front.shut()
        front.loop.call_soon_threadsafe(front.loop.stop)
        thread.join()
        front.loop.close()

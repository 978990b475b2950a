"""Where a listening captioner's text comes from. Each source passes on bytes as they appear."""

import asyncio
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from captionbench.harness.errors import EndpointError, InputError

FILE_POLL_S = 0.005
_CHUNK_BYTES = 2**16
_CONNECT_TIMEOUT_S = 10

Deliver = Callable[[bytes], None]


class ByteSource(Protocol):
    async def open(self) -> None:
        """Before the clock starts."""

    async def follow(self, deliver: Deliver) -> None:
        """Returns, or raises `EndpointError`, if the source ends."""


@dataclass
class GrowingFile:
    """What it held before the run is skipped. It need not exist yet, and may be emptied."""

    path: Path
    _offset: int = 0

    async def open(self) -> None:
        if not self.path.parent.is_dir() or (self.path.exists() and not self.path.is_file()):
            raise InputError(f"{self.path}: captions cannot be read from there; name a plain file")
        self._offset = self.path.stat().st_size if self.path.exists() else 0

    async def follow(self, deliver: Deliver) -> None:
        while True:
            await asyncio.sleep(FILE_POLL_S)
            try:
                data = self._new_bytes()
            except FileNotFoundError:
                data, self._offset = b"", 0
            except OSError as error:
                raise EndpointError(f"cannot read the captions file ({error.strerror})") from error
            if data:
                deliver(data)

    def _new_bytes(self) -> bytes:
        size = self.path.stat().st_size
        if size == self._offset:
            return b""
        with self.path.open("rb") as file:
            file.seek(self._offset if size > self._offset else 0)
            data = file.read(_CHUNK_BYTES)
            self._offset = file.tell()
        return data


class StandardInput:
    async def open(self) -> None:
        pass

    async def follow(self, deliver: Deliver) -> None:
        loop, ended = asyncio.get_running_loop(), asyncio.Event()
        delivered = threading.Semaphore(0)

        def pass_on(data: bytes) -> None:
            deliver(data)
            delivered.release()

        # A thread, because Windows cannot poll a pipe, and nothing can poll a redirected file.
        def read() -> None:
            with suppress(RuntimeError):  # the run is over, and its loop is closed
                with suppress(OSError):
                    while data := os.read(0, _CHUNK_BYTES):
                        loop.call_soon_threadsafe(pass_on, data)
                        delivered.acquire()
                loop.call_soon_threadsafe(ended.set)

        threading.Thread(target=read, daemon=True).start()
        await ended.wait()


class TcpLines:
    _reader: asyncio.StreamReader
    _writer: asyncio.StreamWriter

    def __init__(self, host: str, port: int) -> None:
        self._address = host, port

    async def open(self) -> None:
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT_S):
                self._reader, self._writer = await asyncio.open_connection(*self._address)
        except OSError as error:
            cause = error.strerror or "no answer"
            raise EndpointError(
                f"cannot connect to the caption feed ({cause})", "connect"
            ) from error

    async def follow(self, deliver: Deliver) -> None:
        try:
            while data := await self._reader.read(_CHUNK_BYTES):
                deliver(data)
        except OSError as error:
            raise EndpointError(f"the caption feed broke ({error.strerror})", "dropped") from error
        finally:
            self._writer.close()

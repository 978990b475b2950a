"""EBU-TT Live over WebSocket, whether we subscribe or the captioner publishes to us."""

import asyncio
import logging
from http import HTTPStatus

from websockets.asyncio.client import connect
from websockets.asyncio.connection import Connection
from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosedError, InvalidStatus, WebSocketException
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from captionbench.harness import limits
from captionbench.harness.endpoint import FeedListener
from captionbench.harness.errors import InputError
from captionbench.harness.progress import Progress
from captionbench.streamers.access import Access
from captionbench.streamers.feeds.feed import FeedTraits
from captionbench.streamers.feeds.text.arrivals import TextFeed
from captionbench.streamers.feeds.text.ebu_sequence import DocumentSequence
from captionbench.streamers.feeds.text.mailbox import Mailbox

_RETRY_S = 0.5
_SETTINGS = {"captions_from": "EBU-TT Live"}
_UNHEARD = logging.Logger(__name__, logging.CRITICAL)  # the run reports faults in its own words


class _DocumentFeed(TextFeed):
    def __init__(self) -> None:
        super().__init__()
        self._sequence = DocumentSequence()
        self._next_change: asyncio.TimerHandle | None = None

    async def attach(self, listener: FeedListener) -> None:
        self._sequence = DocumentSequence()
        await super().attach(listener)

    async def _read(self, socket: Connection) -> None:
        self._sequence = DocumentSequence()  # a sender that starts again may count from 1
        self._found = "the connection is open, and no text came on it"
        try:
            async for message in socket:
                self._arrived(message)
                self._take(
                    message if isinstance(message, str) else message.decode(errors="replace")
                )
        except ConnectionClosedError as error:
            is_too_big = error.sent and error.sent.code == CloseCode.MESSAGE_TOO_BIG
            limit = f"a document is over our limit of {limits.POST_BYTES // 2**10} KiB"
            self._warn(f"the caption feed broke{f': {limit}' if is_too_big else ''}")

    def _take(self, document: str) -> None:
        if not self._listener:
            return
        try:
            self._sequence.add(document, asyncio.get_running_loop().time())
        except InputError as error:
            self._found = str(error)
            self._warn(f"its words are lost: {error}")
        if self._sequence.has_times:
            self._warn("the documents carry times, but each is timed from its arrival")
        self._show_due()

    def _show_due(self) -> None:
        loop = asyncio.get_running_loop()
        for display in self._sequence.due(loop.time()):
            if self._listener:
                self._listener.show_rows(display.rows)
            if display.rows:
                self._stop_waiting()
        if self._next_change:
            self._next_change.cancel()
        if self._sequence.pending:
            self._next_change = loop.call_at(self._sequence.pending[0].at, self._on_change)

    def _on_change(self) -> None:
        self._arrived()
        self._show_due()


class _ConnectDirectly(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        return exc  # it could lead to a host that the user did not name


class Subscription(_DocumentFeed):
    """It goes on trying, since a sequence may exist only while its programme flows."""

    def __init__(self, access: Access) -> None:
        super().__init__()
        self._access = access

    async def start(self, sample_rate: int, progress: Progress) -> FeedTraits:
        self._progress = progress
        access = self._access
        connecting = _ConnectDirectly(
            access.url.geturl(),
            ssl=access.tls if access.secure else None,
            proxy=None,
            max_size=limits.POST_BYTES,
            close_timeout=1,
            logger=_UNHEARD,
        )
        self._following = asyncio.create_task(self._follow(connecting))
        return FeedTraits(_SETTINGS, access.secrets)

    async def _follow(self, connecting: connect) -> None:
        while True:
            try:
                async with connecting as socket:
                    await self._read(socket)
                self._warn("the caption feed closed; words sent until we were back are lost")
            except InvalidStatus as error:
                self._found = str(self._access.refusal(error.response.status_code, ""))
            except (OSError, WebSocketException) as error:
                self._found = str(self._access.unreachable(error))
            await asyncio.sleep(_RETRY_S)


class Publication(_DocumentFeed):
    def __init__(self, mailbox: Mailbox) -> None:
        super().__init__()
        self._mailbox = mailbox
        self._server: Server | None = None
        self._found = "nobody connected to our address"

    async def start(self, sample_rate: int, progress: Progress) -> FeedTraits:
        self._progress = progress
        bound, place = self._mailbox.open()
        self._server = await serve(
            self._read,
            sock=bound,
            process_request=self._admit,
            max_size=limits.POST_BYTES,
            close_timeout=1,
            logger=_UNHEARD,
        )
        progress(f"Publish EBU-TT Live to ws://{place}/{self._mailbox.printed_key}/publish")
        return FeedTraits(_SETTINGS, (self._mailbox.key,))

    async def stop(self) -> None:
        self.detach()
        if self._server:
            self._server.close()
            await self._server.wait_closed()

    def _admit(self, socket: ServerConnection, request: Request) -> Response | None:
        if self._mailbox.admits(request.path.lstrip("/").partition("/")[0]):
            return None
        self._found = "connections came with a wrong key or none"
        return socket.respond(HTTPStatus.FORBIDDEN, "The key is wrong.")

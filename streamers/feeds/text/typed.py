"""A file, standard input or a TCP server, as a feed of typed text."""

import asyncio

from captionbench.harness.endpoint import FeedListener
from captionbench.harness.errors import EndpointError
from captionbench.harness.limits import MESSAGE_BYTES
from captionbench.harness.progress import Progress
from captionbench.streamers.feeds.feed import FeedTraits
from captionbench.streamers.feeds.text.arrivals import TextFeed
from captionbench.streamers.feeds.text.sources import ByteSource
from captionbench.streamers.feeds.text.typed_text import TypedText


class TypedFeed(TextFeed):
    def __init__(self, source: ByteSource) -> None:
        super().__init__()
        self._source = source
        self._text = TypedText()

    async def start(self, sample_rate: int, progress: Progress) -> FeedTraits:
        self._progress = progress
        await self._open()
        return FeedTraits({"captions_from": type(self._source).__name__})

    async def attach(self, listener: FeedListener) -> None:
        assert self._following
        if self._following.done():
            await self._open()
        self._text = TypedText()
        await super().attach(listener)

    async def _open(self) -> None:
        await self._source.open()
        self._following = asyncio.create_task(self._follow())

    async def _follow(self) -> None:
        try:
            await self._source.follow(self._on_bytes)
            failure = EndpointError("the caption feed ended", "dropped")
        except EndpointError as error:
            failure = error
        if self._listener:
            self._listener.ended(failure)

    def _on_bytes(self, data: bytes) -> None:
        if not self._listener:
            return
        self._arrived(data)
        if len(self._text) > MESSAGE_BYTES:
            cause = "a line of captions is over our limit of size"
            self._listener.ended(EndpointError(cause, "limit"))
        else:
            self._show(self._text.captions(data))

"""StreamText's polled feed: whole lines from /captions, or keystrokes from /text-data.ashx."""

import asyncio
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote

import httpx
import msgspec

from captionbench.harness.endpoint import FeedListener
from captionbench.harness.errors import EndpointError
from captionbench.harness.progress import Progress
from captionbench.streamers.access import Access
from captionbench.streamers.feeds.feed import FeedTraits
from captionbench.streamers.feeds.text.arrivals import TextFeed
from captionbench.streamers.feeds.text.running_text import RunningText
from captionbench.streamers.network.http import body_of, client_settings, transport_failure

POLL_S = 0.25
_TIMEOUT_S = 5
_RETRY_S = 1
_NOW, _BEGINNING = -1, 0


class _Keystrokes(msgspec.Struct):
    d: str = ""


class _PollAnswer(msgspec.Struct, rename="camel"):
    last_position: int
    content: str | None = None
    i: list[_Keystrokes] | None = None

    def text(self) -> str:
        if self.content:
            return self.content.rstrip() + "\n"
        return "".join(unquote(item.d) for item in self.i or ())


class PolledFeed(TextFeed):
    def __init__(self, access: Access) -> None:
        super().__init__()
        self._access = access
        self._text = RunningText()
        self._position = _NOW

    async def start(self, sample_rate: int, progress: Progress) -> FeedTraits:
        self._progress = progress
        asked = asyncio.Event()
        self._following = asyncio.create_task(self._poll(client_settings(self._access), asked))
        await asked.wait()
        settings = {"captions_from": "StreamText, polled", "captions_poll_s": POLL_S}
        return FeedTraits(settings, self._access.secrets)

    async def attach(self, listener: FeedListener) -> None:
        self._text = RunningText()
        await super().attach(listener)
        self._warn(
            f"captions are polled every {POLL_S * 1000:g} ms, so each delay includes up to that "
            "much, and one request's time"
        )

    async def caught_up(self) -> None:
        self._show(self._text.release())

    async def _poll(self, settings: dict[str, Any], asked: asyncio.Event) -> None:
        clock = asyncio.get_running_loop().time
        try:
            async with httpx.AsyncClient(**settings, timeout=_TIMEOUT_S) as http:
                while True:
                    next_at = clock() + POLL_S
                    try:
                        self._take(await self._ask(http))
                    except EndpointError as error:
                        self._report(error)
                        next_at += _RETRY_S
                    asked.set()
                    await asyncio.sleep(next_at - clock())
        finally:
            asked.set()

    async def _ask(self, http: httpx.AsyncClient) -> bytes:
        url = self._access.url_with({"last": self._position}).geturl()
        try:
            async with http.stream("GET", url) as response:
                body = await body_of(response, self._access)
        except httpx.RequestError as error:
            raise transport_failure(self._access, error) from error
        if response.status_code == HTTPStatus.NOT_FOUND:
            self._position = _BEGINNING  # so that its first words are not missed
            raise self._access.failure("says that the event is not running (HTTP 404)", "connect")
        if not response.is_success:
            raise self._access.refusal(response.status_code, "")
        return body

    def _take(self, body: bytes) -> None:
        try:
            answer = msgspec.json.decode(body, type=_PollAnswer, strict=False)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise self._access.failure("does not answer as StreamText does", "malformed") from error
        is_new = self._position not in (_NOW, answer.last_position)
        self._position, self._found = answer.last_position, "the event is running, with no text"
        if is_new and (text := answer.text()):
            self._arrived(body)
            self._show(self._text.add(text))

    def _report(self, error: EndpointError) -> None:
        self._found = str(error)
        if self._position > _BEGINNING:
            self._warn(f"a poll failed, which delays captions: {error}")

"""Caption posts: we play the platform, and time each post by its arrival."""

import asyncio
from collections import deque
from datetime import UTC, datetime
from http import HTTPStatus
from urllib.parse import parse_qsl

from captionbench.harness import limits
from captionbench.harness.captions import Note
from captionbench.harness.endpoint import FeedListener, language_of
from captionbench.harness.progress import Progress
from captionbench.harness.reference import bare_language
from captionbench.streamers.feeds.feed import FeedTraits
from captionbench.streamers.feeds.text.arrivals import TextFeed
from captionbench.streamers.feeds.text.mailbox import Mailbox
from captionbench.streamers.feeds.text.platforms import Platform, PostedText
from captionbench.streamers.feeds.text.post_server import PostConnection
from captionbench.streamers.feeds.text.running_text import RunningText

_POSTS_KEPT = 64  # to know a retry by
_STAMP_TOLERANCE_S = 60
_STAMP_WORTH_A_WORD_S = 0.25
_SPACED_SHARE = 0.1  # text that is cut just anywhere has a space at more of its cuts than this


class _RefusedPostError(Exception):
    def __init__(self, status: HTTPStatus, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class PostFeed(TextFeed):
    def __init__(self, platform: Platform, mailbox: Mailbox) -> None:
        super().__init__()
        self._platform = platform
        self._mailbox = mailbox
        self._server: asyncio.Server | None = None
        self._connections: list[PostConnection] = []
        self._text = RunningText()
        self._accepted: deque[tuple[int, str]] = deque(maxlen=_POSTS_KEPT)
        self._posts = self._spaced_posts = 0
        self._languages: set[bool] = set()  # of the posts: whether each was that of the clips
        self._found = "nothing was posted to our address"

    async def start(self, sample_rate: int, progress: Progress) -> FeedTraits:
        self._progress = progress
        platform, (bound, place) = self._platform, self._mailbox.open()
        self._server = await asyncio.get_running_loop().create_server(
            lambda: PostConnection(self._answer, self._connections), sock=bound
        )
        query = f"{platform.query}{platform.key_parameter}={self._mailbox.printed_key}"
        progress(f"Post captions, as to {platform.name}, to http://{place}{platform.path}?{query}")
        return FeedTraits({"captions_from": f"{platform.name} posts"}, (self._mailbox.key,))

    async def attach(self, listener: FeedListener) -> None:
        self._text = RunningText()
        await super().attach(listener)

    async def caught_up(self) -> None:
        self._show(self._text.release())

    async def stop(self) -> None:
        self.detach()
        if self._server:
            self._server.close()
        for connection in list(self._connections):
            connection.close()

    def _answer(self, method: str, target: str, body: bytes | None) -> tuple[HTTPStatus, str]:
        platform = self._platform
        path, _, query_text = target.partition("?")
        query = dict(parse_qsl(query_text))
        if not self._mailbox.admits(query.get(platform.key_parameter, "")):
            self._found = "requests came with a wrong key or none"
            return platform.wrong_key, "The key is wrong."
        self._arrived(body)
        if platform.is_numbered and (method, path) == ("GET", f"{platform.path}/seq"):
            return HTTPStatus.OK, str(self._accepted[-1][0] if self._accepted else 0)
        now = datetime.now(UTC)
        try:
            self._take(self._text_of(method, path, body), query, now)
        except _RefusedPostError as refusal:
            self._found = f"posts were refused, since {refusal}"
            self._warn(f"a post was refused, since {refusal}; its words are lost")
            return refusal.status, f"Refused, since {refusal}."
        return HTTPStatus.OK, now.replace(tzinfo=None).isoformat(timespec="milliseconds")

    def _text_of(self, method: str, path: str, body: bytes | None) -> str:
        if path.rstrip("/") != self._platform.path:
            raise _RefusedPostError(HTTPStatus.NOT_FOUND, f"its path is not {self._platform.path}")
        if method != "POST":
            raise _RefusedPostError(HTTPStatus.METHOD_NOT_ALLOWED, "its method is not POST")
        if body is None:
            cause = f"it is over our limit of {limits.POST_BYTES // 2**10} KiB"
            raise _RefusedPostError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, cause)
        try:
            return body.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise _RefusedPostError(HTTPStatus.BAD_REQUEST, "it is not UTF-8") from error

    def _take(self, body: str, query: dict[str, str], now: datetime) -> None:
        number = query.get("seq", "")
        if self._platform.is_numbered and not (number.isdecimal() and len(number) < 19):
            raise _RefusedPostError(HTTPStatus.FORBIDDEN, "it has no seq")
        if not body:  # a heartbeat, which may bear the number of the next caption
            self._found = "only empty posts have come"
        elif not self._is_translation(query.get("lang", "")):
            seq = int(number) if self._platform.is_numbered else 0
            if new := self._new_part(seq, body):
                posted = self._read(new, now)
                self._check_order(seq, body, is_retry=new != body)
                self._accepted.append((seq, body))
                self._show(self._text.add(self._spaced(posted.text)))

    def _is_translation(self, language: str) -> bool:
        """Senders often leave `lang` at its default, so it decides only among several."""
        if not (language and self._listener):
            return False
        spoken = bare_language(language_of(self._listener) or "en")
        is_spoken = bare_language(language).replace("jp", "ja") == spoken  # Zoom writes jp-JP
        self._languages.add(is_spoken)
        if len(self._languages) == 1:
            return False
        self._warn(
            "posts came in several languages; once one had come in that of the clips, "
            "the others were left out"
        )
        return not is_spoken

    def _new_part(self, seq: int, body: str) -> str:
        """A retry repeats a post under its number, perhaps with the text that came since."""
        if self._platform.is_numbered:
            for earlier_seq, earlier in reversed(self._accepted):
                if earlier_seq == seq and body.startswith(earlier):
                    return body.removeprefix(earlier)
        return body

    def _check_order(self, seq: int, body: str, is_retry: bool) -> None:
        if is_retry or not self._accepted:
            return
        name, (last_seq, last_body) = self._platform.name, self._accepted[-1]
        if not self._platform.is_numbered:
            if body == last_body:
                self._warn(f"a post came twice; {name} cannot tell a retry, so both count")
        elif seq <= last_seq:
            self._warn(f"seq did not rise with new text; it counts here, but {name} may drop it")
        elif seq > last_seq + 1:
            self._warn("seq skipped a number, so a post may have been lost on its way")

    def _read(self, body: str, now: datetime) -> PostedText:
        name = self._platform.name
        try:
            posted = self._platform.read(body)
        except ValueError as error:
            cause = f"it does not have the form that {name} takes"
            raise _RefusedPostError(HTTPStatus.BAD_REQUEST, cause) from error
        ages_s = [(now - stamp).total_seconds() for stamp in posted.stamps]
        furthest_s = max(map(abs, ages_s), default=0)
        if furthest_s > _STAMP_TOLERANCE_S:
            cause = f"its time is over {_STAMP_TOLERANCE_S} s from ours, which is UTC"
            raise _RefusedPostError(HTTPStatus.BAD_REQUEST, cause)
        if furthest_s > _STAMP_WORTH_A_WORD_S:
            self._warn(
                f"delay is by arrival, but {name} would place captions by their stamps; "
                "transport.stamp_age_ms says how much earlier those are"
            )
        if ages_s and self._listener:
            age_ms = 1000 * sum(ages_s) / len(ages_s)
            self._listener.note(Note("transport", values={"stamp_age_ms": age_ms}))
        return posted

    def _spaced(self, text: str) -> str:
        """Posts join as they are, unless their sender hardly ever marks where a word ends."""
        self._posts += 1
        self._spaced_posts += text != text.strip() or len(text) == 1
        sends_phrases = self._spaced_posts < _SPACED_SHARE * self._posts
        return f" {text}" if sends_phrases and self._platform.may_omit_spaces else text

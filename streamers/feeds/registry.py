"""The feed that `captions=` names."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from captionbench.harness.errors import InputError
from captionbench.streamers.feeds.feed import Feed
from captionbench.streamers.feeds.text.sources import GrowingFile, StandardInput, TcpLines
from captionbench.streamers.feeds.text.typed import TypedFeed

_CHOICES = (
    "a stream (rtmp://, srt://, udp://, or an HLS playlist's URL), "
    "zoom, teams, youtube, streamtext or ebu-tt, "
    "a file, - for standard input, or tcp://HOST:PORT"
)


class FeedOptions(Struct, frozen=True, kw_only=True):
    """A way out adds its own options to these."""

    captions: str | None = None


def create_feed(options: FeedOptions, label: str) -> Feed:
    source = (options.captions or "").strip()
    if not source:
        raise InputError(
            f"{label}: say where its captions come from, with --option captions=SOURCE: {_CHOICES}"
        )
    if source == "-":
        return TypedFeed(StandardInput())
    if "://" not in source:
        return TypedFeed(GrowingFile(Path(source)))
    with suppress(ValueError):
        url = urlsplit(source)
        if url.scheme == "tcp" and url.hostname and url.port:
            return TypedFeed(TcpLines(url.hostname, url.port))
    raise InputError(f"{label}: captions is {_CHOICES}")

"""The feed that `captions=` names."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from captionbench.harness.errors import InputError
from captionbench.streamers.access import Access, AccessOptions, Vendor
from captionbench.streamers.feeds.feed import Feed
from captionbench.streamers.feeds.media.source import ReturnOptions, is_return
from captionbench.streamers.feeds.returned.feed import media_feed
from captionbench.streamers.feeds.text.ebu_live import Publication, Subscription
from captionbench.streamers.feeds.text.mailbox import Mailbox
from captionbench.streamers.feeds.text.platforms import PLATFORMS
from captionbench.streamers.feeds.text.polled import PolledFeed
from captionbench.streamers.feeds.text.posts import PostFeed
from captionbench.streamers.feeds.text.sources import GrowingFile, StandardInput, TcpLines
from captionbench.streamers.feeds.text.typed import TypedFeed
from captionbench.streamers.network.addresses import read_url

_CHOICES = (
    "a stream (rtmp://, srt://, udp://, or an HLS playlist's URL), "
    "zoom, teams, youtube, streamtext or ebu-tt, "
    "a file, - for standard input, or tcp://HOST:PORT"
)


class FeedOptions(ReturnOptions, frozen=True, kw_only=True):
    """A way out adds its own options to these."""

    captions: str | None = None
    captions_key_env: str | None = None  # holds the key of the address at which we listen


def create_feed(options: FeedOptions, label: str) -> Feed:
    source = (options.captions or "").strip()
    if not source:
        raise InputError(
            f"{label}: say where its captions come from, with --option captions=SOURCE: {_CHOICES}"
        )
    if feed := _platform_feed(source, options, label):
        return feed
    if is_return(source):
        return media_feed(source, options, label)
    if source == "-":
        return TypedFeed(StandardInput())
    if "://" not in source:
        return TypedFeed(GrowingFile(Path(source)))
    with suppress(ValueError):
        url = urlsplit(source)
        if url.scheme == "tcp" and url.hostname and url.port:
            return TypedFeed(TcpLines(url.hostname, url.port))
    raise InputError(f"{label}: captions is {_CHOICES}")


def _platform_feed(source: str, options: FeedOptions, label: str) -> Feed | None:
    """`NAME` or `NAME:PLACE` listens, and `NAME:URL` fetches. A file of that name comes first."""
    name, _, place = source.partition(":")
    name = name.lower()
    if name not in (*PLATFORMS, "ebu-tt") or (not place and Path(source).is_file()):
        return None

    def access(*schemes: str) -> Access:
        url = read_url(place, schemes, f"{label}: captions")
        return Access(label, url, Vendor(), AccessOptions(ca_file=options.ca_file))

    if "://" in place and name == "streamtext":
        return PolledFeed(access("https", "http"))
    if "://" in place and name == "ebu-tt":
        return Subscription(access("wss", "ws"))
    mailbox = Mailbox(place, options.captions_key_env, label)
    return Publication(mailbox) if name == "ebu-tt" else PostFeed(PLATFORMS[name], mailbox)

"""Where a live stream comes from, and which of its tracks to read. Nothing is contacted here."""

import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, parse_qsl, quote, unquote

from msgspec import Struct

from captionbench.harness.cues.delivered.reading import split_track
from captionbench.harness.errors import InputError
from captionbench.harness.plain_text import one_line, shortened
from captionbench.streamers.access import Access, AccessOptions, Vendor
from captionbench.streamers.feeds.media.srt_relay import check_srt
from captionbench.streamers.network.addresses import read_url, shown_part
from captionbench.streamers.network.secrets import blanked, is_secret, longest_first

_SCHEMES = ("rtmp", "rtmps", "srt", "udp", "http", "https")
_NO_HOST = re.compile(r"^(\w+://)@?(?=:\d)")
_SHORTEST_SECRET = 6  # hiding a key such as "out" would spoil every message that holds the word
_MESSAGE_CHARACTERS = 500


class ReturnOptions(Struct, frozen=True, kw_only=True):
    track: str | None = None  # CC1 to CC4 or text0, text1, ...; a sound track; or both, as deu,CC3
    language: str | None = None  # which subtitles to read, where no track is named
    allow_hosts: str | None = None  # other hosts that a playlist may name, as a.net,*.cdn.net
    ca_file: str | None = None  # certificates of a private authority, as PEM


@dataclass(frozen=True)
class ReturnSource:
    url: SplitResult = field(repr=False)
    options: ReturnOptions
    listens: bool
    sound_track: str | None
    caption_track: str | None

    @property
    def is_hls(self) -> bool:
        return self.url.scheme in ("http", "https")

    @property
    def is_open_to_any_key(self) -> bool:
        """FFmpeg's RTMP listener does not check the key, which matters beyond loopback."""
        is_local = re.fullmatch(r"localhost|::1|127\.[\d.]+", self.url.hostname or "")
        return self.listens and self.url.scheme == "rtmp" and not is_local

    @property
    def shown(self) -> str:
        return shown_part(self.url)

    @property
    def access(self) -> Access:
        return Access(self.shown, self.url, Vendor(), AccessOptions(ca_file=self.options.ca_file))

    @property
    def secrets(self) -> tuple[str, ...]:
        """Longest first, and in each spelling that a server might echo."""
        url, parts = self.url, self.url.path.split("/")
        found = [url.password or url.username or ""]
        found += [part for part in parts if is_secret("", part) or "=" in part]
        if url.scheme.startswith("rtmp"):
            found += [parts[-1], "/".join(parts[2:])]
        for name, value in parse_qsl(url.query):
            if is_secret(name, value) or name.lower() in ("passphrase", "streamid", "policy"):
                found.append(value)
        if self.is_hls:
            found.append(url.query)  # each CDN has its own names for a signature
        spellings = {each for one in found for each in (one, unquote(one), quote(one, ""))}
        return longest_first(each for each in spellings if len(each) >= _SHORTEST_SECRET)

    def printable(self, message: str) -> str:
        return shortened(one_line(blanked(message, self.secrets)), _MESSAGE_CHARACTERS)


def is_return(source: str) -> bool:
    """Whether it names a live stream. Any web address is taken for an HLS playlist."""
    scheme, found, _ = source.strip().partition("://")
    return bool(found) and scheme.lower() in _SCHEMES


def check_return(source: str, options: ReturnOptions, place: str = "captions") -> ReturnSource:
    """Raises `InputError` for whatever trying again could not mend."""
    address = _NO_HOST.sub(r"\g<1>127.0.0.1", source.strip())
    if address.lower().startswith("srt:"):
        address = address.replace("#", "%23")  # as in streamid=#!::r=live,m=request
    url = read_url(address, _SCHEMES, place)
    query = dict(parse_qsl(url.query, keep_blank_values=True))
    listens = {
        "udp": True,
        "srt": query.get("mode") in ("listener", "server")
        or ("mode" not in query and address != source.strip().replace("#", "%23")),
    }.get(url.scheme, url.scheme.startswith("rtmp") and query.get("listen") in ("", "1", "true"))
    checked = ReturnSource(url, options, listens, *split_track(options.track))
    if url.scheme in ("udp", "srt") and not url.port:
        raise InputError(f"{place}: give a port, as {url.scheme}://127.0.0.1:5000")
    if url.scheme == "rtmps" and listens:
        raise InputError(f"{place}: a push is taken over rtmp:// or srt://, but not over rtmps://")
    if url.scheme == "srt":
        check_srt(query, place)
    if (checked.caption_track or "").startswith("text") and not checked.is_hls:
        raise InputError(f"{place}: {url.scheme}:// has no text tracks; choose from CC1 to CC4")
    if options.ca_file:
        checked.access.tls  # noqa: B018 (raises if it cannot be read)
    return checked

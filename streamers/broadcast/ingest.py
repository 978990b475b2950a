"""Where a programme is sent. All of the address but its host may be a secret."""

from dataclasses import dataclass, field
from typing import Self
from urllib.parse import SplitResult, parse_qsl, quote, unquote

from captionbench.harness.errors import EndpointError, FailureKind, InputError
from captionbench.harness.plain_text import one_line
from captionbench.streamers.feeds.media.srt_relay import check_srt
from captionbench.streamers.network.addresses import read_url, shown_part
from captionbench.streamers.network.certificates import Certificates
from captionbench.streamers.network.credentials import credential
from captionbench.streamers.network.secrets import blanked, is_secret, longest_first, variable_name

_SCHEMES = ("rtmp", "rtmps", "srt", "udp")


@dataclass(frozen=True)
class Ingest:
    url: SplitResult = field(repr=False)
    ca_file: str | None = None

    @classmethod
    def read(
        cls, given: str, place: str, key_env: str | None = None, ca_file: str | None = None
    ) -> Self:
        # SRT's own form of a stream's name, `#!::r=live`, would be taken for a fragment.
        url = read_url(given.replace("#", "%23"), _SCHEMES, place)
        url = url._replace(path=url.path.replace("%23", "#"), query=url.query.replace("%23", "#"))
        if not url.scheme.startswith("rtmp") and not url.port:
            raise InputError(f"{place}: give the port too, as in {url.scheme}://HOST:PORT")
        if key_env:
            url = _with_key(url, key_env, place)
        if url.scheme.startswith("rtmp") and not url.path.strip("/"):
            raise InputError(f"{place}: give the whole address, {url.scheme}://HOST/APP/STREAM_KEY")
        if url.scheme == "srt":
            check_srt(dict(parse_qsl(url.query)), place)
        if ca_file:
            Certificates(place, ca_file).context()  # raises if it cannot be read
        return cls(url, ca_file)

    @property
    def is_rtmp(self) -> bool:
        return self.url.scheme.startswith("rtmp")

    @property
    def shown(self) -> str:
        return shown_part(self.url)

    @property
    def secrets(self) -> tuple[str, ...]:
        url = self.url
        pairs = [pair.partition("=") for pair in url.query.split("&")]
        found = [url.geturl(), url.path.strip("/"), url.path.rpartition("/")[2], url.password]
        found += [
            value
            for name, _, value in pairs
            if self.is_rtmp or name in ("streamid", "passphrase") or is_secret(name, value)
        ]
        return longest_first(spelt for one in found if one for spelt in (one, unquote(one)))

    def without_secrets(self, text: str) -> str:
        """For a server's own words, which often repeat the key."""
        return one_line(blanked(text, self.secrets))

    def failure(self, what_it_did: str, kind: FailureKind) -> EndpointError:
        return EndpointError(f"{self.shown} {what_it_did}", kind)


def _with_key(url: SplitResult, variable: str, place: str) -> SplitResult:
    key = credential(variable)
    if not key:
        raise InputError(f"{place}: set {variable_name(variable, 'key_env')}, or add it to .env")
    if url.scheme == "udp":
        raise InputError(f"{place}: UDP has no key; drop key_env")
    if url.scheme == "srt":
        return url._replace(query="&".join(filter(None, [url.query, f"passphrase={quote(key)}"])))
    return url._replace(path=f"{url.path.rstrip('/')}/{key}")

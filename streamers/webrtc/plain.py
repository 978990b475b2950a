"""`webrtc:URL`: the offer is posted to the URL, and captions come as Deepgram's `Results`."""

from captionbench.harness.endpoint import EndpointSpec
from captionbench.harness.options import read_options
from captionbench.streamers.access import Access, AccessOptions, Vendor
from captionbench.streamers.network.addresses import read_url
from captionbench.streamers.protocols.deepgram import DeepgramSession
from captionbench.streamers.protocols.settings import refuse_batch
from captionbench.streamers.webrtc.endpoint import Signalling, WebRtcEndpoint, split_options


class Options(AccessOptions, frozen=True, kw_only=True):
    channel: str = "captions"


def create(spec: EndpointSpec) -> WebRtcEndpoint:
    refuse_batch(spec)
    media, rest = split_options(spec.options, spec.label)
    options = read_options(Options, rest, spec.label)
    url = read_url(spec.target or "", ("http", "https"), spec.label)
    access = Access(spec.label, url, Vendor(), options)

    async def signal(signalling: Signalling, offer: str) -> str:
        return await signalling.offer(url.geturl(), access.headers(), offer)

    return WebRtcEndpoint(
        access,
        media,
        options.channel,
        DeepgramSession,
        signal,
        ignores_vocabulary=bool(spec.vocabulary),
    )

"""OpenAI's Realtime transcription over WebRTC, at OpenAI, Azure or a compatible server.

`calls` takes only conversation sessions directly, so a transcription session is first traded for a
short-lived secret at `client_secrets`.
"""

import msgspec

from captionbench.harness.endpoint import Endpoint, EndpointSpec, Traits
from captionbench.streamers.network.headers import overlaid
from captionbench.streamers.protocols import openai_realtime as realtime
from captionbench.streamers.protocols.openai_service import locate
from captionbench.streamers.protocols.session import as_json
from captionbench.streamers.protocols.settings import read_protocol_options, refuse_batch
from captionbench.streamers.webrtc.endpoint import Signalling, WebRtcEndpoint, split_options


class _ClientSecret(msgspec.Struct):
    value: str


def create(spec: EndpointSpec) -> Endpoint:
    refuse_batch(spec)
    media, rest = split_options(spec.options, spec.label)
    options = read_protocol_options(realtime.Options, rest, spec.label)
    service = locate(spec, options, realtime.DEFAULT_MODEL, "realtime/calls")
    session = realtime.session_settings(spec, service, options)
    del session["audio"]["input"]["format"]  # the offer and answer settle that
    access = service.access
    calls = access.url_with(service.query)
    secrets = calls._replace(path=calls.path.rstrip("/").removesuffix("calls") + "client_secrets")

    async def signal(signalling: Signalling, offer: str) -> str:
        headers = access.headers(service.key_header, {"Content-Type": "application/json"})
        body = await signalling.post(secrets.geturl(), headers, as_json({"session": session}))
        try:
            secret = msgspec.json.decode(body, type=_ClientSecret).value
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise access.failure("sent no client secret", "malformed") from error
        if not (secret.isascii() and secret.isprintable()):
            raise access.failure("sent a client secret that no header can hold", "malformed")
        headers = overlaid(access.additions.headers, {"Authorization": f"Bearer {secret}"})
        return await signalling.offer(calls.geturl(), headers, offer)

    settings = {"session": session, "commit": realtime.commit_policy(service, options)}
    endpoint = WebRtcEndpoint(
        access,
        media,
        "oai-events",
        lambda: realtime.RealtimeSession(session),
        signal,
        Traits(session_limit_s=realtime.SESSION_LIMIT_S, settings=settings),
        ignores_vocabulary=bool(spec.vocabulary) and not service.takes_vocabulary,
    )
    return realtime.committing(endpoint, spec, service, options)

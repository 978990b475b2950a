"""From a description and the user's options to an endpoint."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote

import jmespath
import msgspec
from jmespath.exceptions import JMESPathError
from jmespath.parser import ParsedResult

from captionbench.harness.endpoint import Endpoint, EndpointSpec, Traits
from captionbench.harness.errors import InputError, unknown_choice
from captionbench.harness.options import read_options
from captionbench.streamers.access import BEARER, Access, AccessOptions, Vendor
from captionbench.streamers.described.description import (
    PLACEHOLDER,
    PLAIN_KEYS,
    Description,
    Template,
    as_list,
    as_text,
    filled,
    option_values,
    read_description,
    recorded,
)
from captionbench.streamers.described.session import AUDIO, DescribedSession, Dialect
from captionbench.streamers.network.addresses import read_url
from captionbench.streamers.network.credentials import credential
from captionbench.streamers.network.secrets import secrets_in
from captionbench.streamers.protocols.session import (
    Message,
)
from captionbench.streamers.protocols.settings import refuse_batch
from captionbench.streamers.tcp.endpoint import SCHEMES, TcpEndpoint
from captionbench.streamers.websocket.endpoint import WebSocketEndpoint


class _Values:
    """What placeholders stand for. It remembers which were used, and which are secret."""

    def __init__(self, known: Mapping[str, Any], place: str) -> None:
        self._known = known
        self._place = place
        self.used: set[str] = set()
        self.secrets: list[str] = []

    def __call__(self, name: str) -> Any:
        name = name.removesuffix("?")
        self.used.add(name)
        if name.startswith("env."):
            variable = name.removeprefix("env.")
            if not (secret := credential(variable)):
                raise InputError(f"{self._place}: set {variable}, or add it to .env")
            self.secrets.append(secret)
            return secret
        if name not in self._known:
            choices = [*self._known, "env.NAME"]
            raise InputError(f"{self._place}: {unknown_choice('placeholder', name, choices)}")
        return self._known[name]

    def messages(self, templates: Template | list[Template]) -> list[Message]:
        return [as_text(filled(template, self)) for template in as_list(templates)]

    def url(self, template: str) -> str:
        base, mark, query = template.partition("?")
        escaped = PLACEHOLDER.sub(lambda found: quote(as_text(self(found[1])), ""), query)
        return as_text(filled(base, self)) + mark + escaped


def _dialect(description: Description, values: _Values, place: str) -> Dialect:
    receive = description.receive
    expressions = {
        name: _compiled(
            source if isinstance(source, str) else f"`{as_text(source)}`", f"receive.{name}", place
        )
        for name, source in msgspec.structs.asdict(receive).items()
        if source is not None and name not in PLAIN_KEYS
    }
    try:
        pattern = re.compile(receive.pattern) if receive.pattern else None
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(f"{place}: receive.pattern is no regular expression: {error}") from error
    send, audio = description.send, None
    if send.audio is not None:
        audio = as_text(filled(send.audio, lambda name: AUDIO if name == "audio" else values(name)))
        if AUDIO not in audio:
            raise InputError(f"{place}: send.audio must hold {AUDIO}, where each frame goes")
    closing = values.messages(send.close) + ([b""] if send.close_with_empty_frame else [])
    return Dialect(description, expressions, values.messages(send.open), audio, closing, pattern)


def _compiled(source: str, name: str, place: str) -> ParsedResult:
    try:
        return jmespath.compile(source)
    except (JMESPathError, RecursionError) as error:
        raise InputError(f"{place}: {name} is not JMESPath: {source!r}") from error


def create(spec: EndpointSpec) -> Endpoint:
    refuse_batch(spec)
    if not spec.target or "://" in spec.target:
        raise InputError(f"{spec.label}: name the protocol's description, as websocket:FILE.toml")
    return described_endpoint(spec, read_description(Path(spec.target)), spec.target)


def described_endpoint(
    spec: EndpointSpec, description: Description, place: str, address: str | None = None
) -> Endpoint:
    """`address` is the user's, in place of the description's own."""
    refuse_batch(spec)
    given = dict(spec.options)
    shared = given.keys() & (set(AccessOptions.__struct_fields__) - description.options.keys())
    way = read_options(AccessOptions, {name: given.pop(name) for name in shared}, spec.label)
    in_address = dict(parse_qsl((address or "").partition("?")[2]))
    typed = {name: in_address[name] for name in in_address.keys() & description.options.keys()}
    options = option_values(description.options, typed | given, spec.label)
    ours = {
        "language": spec.language,
        "base_language": spec.language.partition("-")[0],
        "vocabulary": spec.vocabulary,
        "has_vocabulary": bool(spec.vocabulary),
        "sample_rate": description.sample_rate,
    }
    values = _Values(ours | options, place)

    dialect = _dialect(description, values, place)
    request, key = description.request, description.key
    schemes = ("http", "https") if request else ("ws", "wss", *SCHEMES)
    own = read_url(values.url(description.url), schemes, place)
    url = _at(read_url(address, schemes, place), own, options) if address else own
    if request:
        url = url._replace(scheme=url.scheme.replace("http", "ws"))
    body = as_text(filled(request.body, values)) if request else ""
    headers = {name: as_text(value) for name, value in filled(description.headers, values).items()}
    for name, value in [*headers.items(), (key.header or "", "")]:
        if not (name + value).isascii() or not (name + value).isprintable() or " " in name:
            raise InputError(f"{place}: header {name!r} must be one line of ASCII")

    settings = {"options": options, **recorded(description)}
    secrets = [*values.secrets, *secrets_in([headers, filled(settings, lambda _name: "")])]
    hosts = (own.hostname or "", *description.hosts)
    vendor = Vendor((key.variable,), hosts) if key.variable else Vendor()
    access = Access(spec.label, url, vendor, way, secrets)
    # With no last message, plain TCP says that the audio is over by closing its own half.
    half_closes = url.scheme == "tcp"
    new_session = partial(DescribedSession, dialect, half_closes)
    can_ask = bool(dialect.closing) or half_closes
    traits = Traits(
        description.sample_rate,
        description.frame_ms,
        session_limit_s=description.session_limit_s,
        settings=settings,
        flushes=description.flushes and can_ask,
    )
    unsent = bool(spec.vocabulary) and "vocabulary" not in values.used
    if url.scheme in SCHEMES:
        if headers or way.key_env or key.variable:
            advice = "put ${env.NAME} in send.open"
            raise InputError(f"{place}: TCP has no headers, and so no place for a key; {advice}")
        return TcpEndpoint(access, new_session, traits, ignores_vocabulary=unsent)

    handshake: dict[str, Any] = {
        "headers": headers,
        "key_header": (key.header, "") if key.header else None if key.query else BEARER,
        "sign": partial(_with_key, access, key.query) if key.query else None,
        "ignores_vocabulary": unsent,
    }
    if request is None:
        return WebSocketEndpoint(access, new_session, traits, **handshake)
    from captionbench.streamers.described.request import RequestedEndpoint  # httpx loads slowly

    return RequestedEndpoint(
        access,
        new_session,
        traits,
        **handshake,
        body=body,
        address=_compiled(request.address, "request.address", place),
        other_hosts=hosts if access.at_vendor or not address else (),
    )


def _at(address: SplitResult, own: SplitResult, options: Mapping[str, Any]) -> SplitResult:
    """The user's address, with the description's path and parameters where it has none."""
    typed = [pair for pair in address.query.split("&") if pair.partition("=")[0] not in options]
    names = {pair.partition("=")[0] for pair in typed}
    kept = [pair for pair in own.query.split("&") if pair.partition("=")[0] not in names]
    path = address.path if address.path.strip("/") else own.path
    return address._replace(path=path, query="&".join(filter(None, [*kept, *typed])))


def _with_key(access: Access, name: str, url: SplitResult) -> SplitResult:
    return access.url_with({name: access.key}) if access.key else url

"""Options that every streaming protocol has, and how they become a vendor's settings."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar
from urllib.parse import SplitResult, parse_qsl

import msgspec

from captionbench.harness.endpoint import EndpointSpec
from captionbench.harness.errors import InputError
from captionbench.harness.options import read_options
from captionbench.harness.progress import Progress
from captionbench.streamers.access import AccessOptions
from captionbench.streamers.network.addresses import read_url

SampleRate = Annotated[int, msgspec.Meta(ge=8_000, le=48_000)]


class ProtocolOptions(AccessOptions, frozen=True, kw_only=True):
    # Settings of the vendor's that have no option here: a table, or a JSON object as text.
    extra: dict[str, Any] = msgspec.field(default_factory=dict)


Options = TypeVar("Options", bound=ProtocolOptions)


def read_target(
    spec: EndpointSpec, kind: type[Options], default_url: str
) -> tuple[SplitResult, Options]:
    """The URL and the options. A parameter in the URL counts as the option of the same name."""
    refuse_batch(spec)
    url = read_url(spec.target or default_url, ("ws", "wss"), spec.label)
    names = set(kind.__struct_fields__) - set(ProtocolOptions.__struct_fields__)
    in_url = {name: value for name, value in parse_qsl(url.query) if name in names}
    return url, read_protocol_options(kind, {**in_url, **spec.options}, spec.label)


def read_protocol_options(kind: type[Options], given: Mapping[str, Any], place: str) -> Options:
    extra = given.get("extra", {})
    if isinstance(extra, str):
        try:
            extra = msgspec.json.decode(extra, type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f'{place}: extra must be JSON, as in {{"name": "value"}}') from error
    return read_options(kind, {**given, "extra": extra}, place)


def refuse_batch(spec: EndpointSpec) -> None:
    if spec.batch:
        raise InputError(f"{spec.label}: {spec.name} only streams, so it cannot run with --batch")


def vocabulary_not_sent(label: str, progress: Progress) -> dict[str, Any]:
    """Says so, and gives the setting by which run.json and `compare` know it."""
    progress(f"{label}: the vocabulary is not sent, as this endpoint takes none")
    return {"vocabulary_terms": 0}


def too_many_terms(label: str, size: str, limit: str) -> InputError:
    return InputError(
        f"{label}: the vocabulary has {size}, and {limit}; "
        f"give it a shorter one with --option {label}.vocabulary=FILE"
    )


def vendor_settings(options: ProtocolOptions, **more: Any) -> dict[str, Any]:
    """The options, which have the vendor's own names, with `more` and then `extra` laid over."""
    ours = ProtocolOptions.__struct_fields__
    named = {
        key: value for key, value in msgspec.structs.asdict(options).items() if key not in ours
    }
    return with_extra({**named, **more}, options)


def with_extra(settings: Mapping[str, Any], options: ProtocolOptions) -> dict[str, Any]:
    return _merged(only_given(settings), options.extra)


def only_given(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out what is None or an empty list, so that the vendor's default holds."""
    return {key: value for key, value in settings.items() if value not in (None, (), [])}


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**under, **over}
    for key in under.keys() & over.keys():
        if isinstance(under[key], Mapping) and isinstance(over[key], Mapping):
            merged[key] = _merged(under[key], over[key])
    return merged

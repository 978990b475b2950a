"""Any LiveKit Agents speech-to-text plugin: `livekit:deepgram`, or `livekit:MODULE:CLASS`.

Options are the arguments of the plugin's class. LiveKit is imported only in the child process.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import msgspec

from captionbench.harness.endpoint import EndpointSpec, Traits
from captionbench.harness.errors import InputError
from captionbench.harness.options import read_options
from captionbench.streamers.access import Access, AccessOptions, Vendor
from captionbench.streamers.bridges.livekit_plugin import Plugin
from captionbench.streamers.hosted.endpoint import HostedEndpoint
from captionbench.streamers.hosted.pauses import PauseOptions
from captionbench.streamers.network.addresses import read_url
from captionbench.streamers.network.credentials import credential
from captionbench.streamers.network.secrets import (
    is_secret,
    saved_variables,
    secrets_in,
)

_NAMES_AN_ADDRESS = re.compile("url|uri|host|endpoint$")
_OF_THE_WAY = {"token_env", "cert_file", "key_file", "key_password_env", "proxy", "headers"}


def create(spec: EndpointSpec) -> HostedEndpoint:
    if not (find_spec("livekit") and find_spec("livekit.agents")):
        raise ModuleNotFoundError(name="livekit.agents")
    plugin = read_plugin(spec)

    def load(progress: Any) -> Any:
        from captionbench.streamers.bridges.livekit_streamer import load_streamer

        return load_streamer(spec, plugin, progress)

    return HostedEndpoint(spec, load, Traits(route="bridged", secrets=plugin.secrets))


def read_plugin(spec: EndpointSpec) -> Plugin:
    if not spec.target or not re.fullmatch(r"[\w.-]+(:\w+)?", spec.target):
        raise InputError(
            f"{spec.label}: name a plugin, as livekit:deepgram or livekit:MODULE:CLASS"
        )
    name, _, class_name = spec.target.replace("-", "_").partition(":")
    given = dict(spec.options)
    way = {key: given.pop(key) for key in _OF_THE_WAY & given.keys()}
    pauses = {key: given.pop(key) for key in PauseOptions.__struct_fields__ if key in given}
    arguments = {key: _typed(key, value) for key, value in given.items()}
    ca_file, key_env = arguments.pop("ca_file", None), arguments.pop("key_env", None)
    key = credential(str(key_env)) if key_env else None
    if key_env and not key:
        raise InputError(f"{spec.label}: the variable that key_env names is not set, nor in .env")
    access = _access(spec, way | {"ca_file": ca_file}, arguments) if way else None
    vendor = name.rpartition(".")[2].upper()
    variables = {**saved_variables(), **os.environ}
    vendors_own = {variable: value for variable, value in variables.items() if vendor in variable}
    return Plugin(
        name if "." in name else f"livekit.plugins.{name}",
        class_name or "STT",
        arguments,
        key,
        elsewhere=any(
            isinstance(value, str) and ("://" in value or _NAMES_AN_ADDRESS.search(option))
            for option, value in arguments.items()
        ),
        ca_file=ca_file,
        secrets=tuple(
            filter(
                None,
                {key, *secrets_in([arguments, vendors_own]), *(access.secrets if access else ())},
            )
        ),
        pauses=read_options(PauseOptions, pauses, spec.label),
        access=access,
    )


def _access(spec: EndpointSpec, way: Mapping[str, Any], arguments: Mapping[str, Any]) -> Access:
    """The plugin knows its vendor's address, and we know only one that the user gave."""
    addresses = (value for value in arguments.values() if "://" in str(value))
    address = re.sub("^ws", "http", str(next(addresses, "https://vendor")))
    url = read_url(address, ("https", "http"), spec.label)
    access = Access(spec.label, url, Vendor(), read_options(AccessOptions, way, spec.label))
    access.prepare()
    return access


def _typed(name: str, value: Any) -> Any:
    """Flags give text, and plugins want numbers, truth values and lists."""
    if isinstance(value, str) and not is_secret(name, value):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(value)
    return value

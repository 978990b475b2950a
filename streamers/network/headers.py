"""The headers and subprotocols that a user adds. No error repeats a value."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from captionbench.harness.errors import InputError
from captionbench.streamers.network.credentials import credential
from captionbench.streamers.network.secrets import secrets_in, with_variables

SUBPROTOCOLS = "sec-websocket-protocol"
_is_token = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+").fullmatch
_THE_TRANSPORTS_OWN = re.compile(
    "connection|upgrade|content-length|transfer-encoding|sec-websocket-(key|version|extensions)"
)


@dataclass
class Additions:
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    subprotocols: list[str] = field(default_factory=list, repr=False)
    secrets: list[str] = field(default_factory=list, repr=False)  # those that surely are


def read_additions(
    headers: Mapping[str, str] | str, subprotocols: Sequence[str] | str, place: str
) -> Additions:
    added = Additions()

    def filled(template: str) -> str:
        text, values = with_variables(template, place, credential)
        added.secrets += values
        return text.strip()

    for name, template in _as_table(headers, place).items():
        if not _is_token(name):
            raise InputError(f"{place}: headers: a name may hold only letters, digits and dashes")
        if _THE_TRANSPORTS_OWN.fullmatch(name.lower()):
            raise InputError(f"{place}: headers: {name} is the transport's own to set")
        added.headers[name] = value = filled(template)
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"{place}: header {name!r} must be one line of ASCII")
    added.secrets += secrets_in(added.headers)
    listed = subprotocols if isinstance(subprotocols, str) else ",".join(subprotocols)
    added.subprotocols = read_subprotocols(filled(listed), place)
    added.secrets += secrets_in(added.subprotocols)
    return added


def read_subprotocols(listed: str, place: str) -> list[str]:
    names = list(filter(None, map(str.strip, listed.split(","))))
    if not all(map(_is_token, names)):
        raise InputError(f"{place}: subprotocols must be names with commas between them")
    return names


def overlaid(*layers: Mapping[str, str]) -> dict[str, str]:
    """A later header replaces an earlier one of its name, in any letter case."""
    latest = {name.lower(): (name, value) for layer in layers for name, value in layer.items()}
    return dict(latest.values())


def _as_table(given: Mapping[str, str] | str, place: str) -> Mapping[str, str]:
    if not isinstance(given, str):
        return given
    forms = InputError(f'{place}: write headers as "Name: value", or as {{"Name": "value"}}')
    if given.lstrip().startswith("{"):
        try:
            return msgspec.json.decode(given, type=dict[str, str])
        except msgspec.DecodeError:
            raise forms from None
    lines = [line.partition(":") for line in given.splitlines() if line.strip()]
    if not all(colon for _, colon, _ in lines):
        raise forms
    return {name.strip(): value for name, _, value in lines}

"""${env.NAME} in a scenario file."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from captionbench.harness.errors import InputError
from captionbench.harness.options import each_text
from captionbench.streamers.network.secrets import VARIABLE, environment, is_secret, with_variables

_OF_AN_ENDPOINT = ("endpoint", "option")
_SECRET_WORD = re.compile(r"(^|_)((API)?KEY|TOKEN|SECRET|PASS(WORD)?|JWT|AUTH)(_|$)", re.IGNORECASE)


def with_settings_filled(stored: Mapping[str, Any], place: str) -> dict[str, Any]:
    """Secrets stay placeholders. The endpoint fills them in at each connection, and hides them."""
    return {key: _filled(value, key, place) for key, value in stored.items()}


def _filled(value: Any, key: str, place: str) -> Any:
    if isinstance(value, dict) and key == "option":
        return {
            name: inner if name.rpartition(".")[2] == "headers" else _filled(inner, key, place)
            for name, inner in value.items()
        }
    return each_text(value, partial(VARIABLE.sub, partial(_value_of, key, place)))


def _value_of(key: str, place: str, found: re.Match[str]) -> str:
    placeholder, name = found[0], found[1]
    if key in _OF_AN_ENDPOINT:
        if _SECRET_WORD.search(name) or is_secret(name, environment(name)):
            return placeholder
    elif _SECRET_WORD.search(name):
        raise InputError(
            f"{place}: {key} is stored in run.json, and {name} seems to hold a secret; "
            "use it only in endpoint or option, or rename it"
        )
    return with_variables(placeholder, f"{place}: {key}")[0]

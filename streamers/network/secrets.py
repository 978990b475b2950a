"""Where secrets are read from, and how they are told from settings."""

import os
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote

from dotenv import dotenv_values

from captionbench.harness.errors import InputError

_SECRET_NAME = re.compile(
    r"(key|token|secret|sig|signature|password|pwd|auth|authorization|credentials?|jwt|^code)$",
    re.IGNORECASE,
)
_LOOKS_RANDOM = re.compile(r"(?=[A-Za-z]{0,40}\d)[A-Za-z0-9]{20}|[0-9a-f]{8}(-[0-9a-f]{4,12}){4}")
VARIABLE = re.compile(r"\$\{env\.([^{}]*)\}")


def environment(*names: str) -> str | None:
    """The first of these variables that is set, in the environment or else in ./.env."""
    for name in names:
        if value := os.environ.get(name, "").strip():
            return value
    saved = saved_variables()
    return next((saved[name] for name in names if name in saved), None)


def saved_variables() -> dict[str, str]:
    try:
        saved = dotenv_values(".env", encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(".env cannot be read; it must be UTF-8 text") from error
    return {name: value.strip() for name, value in saved.items() if value}


def is_secret(name: str, value: object) -> bool:
    """Whether a query parameter, header or setting seems to be a credential."""
    return isinstance(value, str) and bool(_SECRET_NAME.search(name) or _LOOKS_RANDOM.search(value))


def without_secrets(settings: Mapping[str, Any]) -> dict[str, Any]:
    def shown(name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return without_secrets(value)
        if isinstance(value, list | tuple):
            return [shown(name, item) for item in value]
        return "***" if is_secret(name, value) else value

    return {name: shown(name, value) for name, value in settings.items()}


def secrets_in(value: Any, name: str = "") -> list[str]:
    """What `without_secrets` would hide."""
    if isinstance(value, Mapping):
        return [secret for key, item in value.items() for secret in secrets_in(item, key)]
    if isinstance(value, list | tuple):
        return [secret for item in value for secret in secrets_in(item, name)]
    if not is_secret(name, value):
        return []
    return [value, re.sub(r"^(Bearer|Token|Basic) ", "", value)]


def secrets_of_url(url: SplitResult) -> list[str]:
    in_query = [value for name, value in parse_qsl(url.query) if is_secret(name, value)]
    in_path = [part for part in map(unquote, url.path.split("/")) if is_secret("", part)]
    user, password = unquote(url.username or ""), unquote(url.password or "")
    as_basic = b64encode(f"{user}:{password}".encode()).decode() if user or password else ""
    return [password or user, as_basic, *in_path, *in_query]


def longest_first(secrets: Iterable[str | None]) -> tuple[str, ...]:
    """With a short one blanked inside it, a long one would not be found."""
    return tuple(sorted(set(filter(None, secrets)), key=lambda each: (-len(each), each)))


def blanked(text: str, secrets: Iterable[str]) -> str:
    for secret in longest_first(secrets):
        text = text.replace(secret, "***")
    return text


def with_variables(
    text: str, place: str, read: Callable[[str], str | None] = environment
) -> tuple[str, list[str]]:
    """With each ${env.NAME} replaced, and the values that went in."""
    values = []

    def value_of(found: re.Match[str]) -> str:
        if not (value := read(found[1])):
            raise InputError(f"{place}: set {found[1]}, or add it to .env")
        values.append(value)
        return value

    return VARIABLE.sub(value_of, text), values


def variable_name(given: str, option: str) -> str:
    """For messages. A secret that was pasted in place of its variable's name is not printed."""
    return given if re.fullmatch("[A-Z_][A-Z0-9_]*", given) else f"the {option} variable"

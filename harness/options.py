"""Turning what users typed into typed settings."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import msgspec

from captionbench.harness.errors import InputError, unknown_choice

Options = TypeVar("Options", bound=msgspec.Struct)

_SECONDS_PER = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
_BYTES_PER = {"k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_BYTES_PER |= {"ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}
_SPAN = r"(\d+\.?\d*|\.\d+)\s*(ms|min|[smhd])\s*"


def read_options(kind: type[Options], given: Mapping[str, Any], place: str) -> Options:
    """Check and convert options, which may be text ("true", "0.5") or already typed."""
    names = [field.encode_name for field in msgspec.structs.fields(kind)]
    for key in given:
        if key not in names:
            raise InputError(f"{place}: {unknown_choice('option', key, names)}")
    try:
        return msgspec.convert(dict(given), kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: {str(error).replace('$.', '')}") from error


def read_keywords(kind: type[Options], **given: Any) -> Options:
    """Check a call's keywords by the rules for `run`'s options. None means not given."""
    chosen = {name: value for name, value in given.items() if value is not None}
    return read_options(kind, plain_values(kind, chosen), "options")


def plain_values(kind: type[Options], given: Mapping[str, Any]) -> dict[str, Any]:
    """Paths as text, and a list where one value stands for a list."""
    lists = {field.name for field in msgspec.structs.fields(kind) if field.type == tuple[str, ...]}
    return {
        name: _texts(value) if name in lists else _plain(value) for name, value in given.items()
    }


def _texts(given: Any) -> list[Any]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    values = given if is_several else [given]
    return [str(value) if type(value) is int else _plain(value) for value in values]


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {key: each_text(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [each_text(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value


def read_bytes(given: str | float, place: str) -> int:
    """A size with its unit: "500MB", "2 GiB", "10g"."""
    found = re.fullmatch(r"(\d{1,15}(?:\.\d*)?)\s*([kmgt]i?)b?", str(given).strip().lower())
    if not found:
        raise InputError(f'{place}: "{given}" is not a size; write it as 500MB or 10GB')
    return round(float(found[1]) * _BYTES_PER[found[2]])


def read_seconds(given: str | float, place: str) -> float:
    """A length of time: 90, "90s", "250ms", "1h30m", "3d"."""
    text = str(given).strip().lower()
    spans = f"{text}s" if text[-1:].isdigit() and not re.search("[a-z]", text) else text
    if len(spans) > 40 or not re.fullmatch(f"(?:{_SPAN})+", spans):
        raise InputError(f'{place}: "{given}" is not a length of time; write it as 90s, 20m or 8h')
    return sum(float(number) * _SECONDS_PER[unit] for number, unit in re.findall(_SPAN, spans))


def read_share(given: str, place: str) -> float:
    """A share of a whole: "5%" or "0.05"."""
    text = given.strip()
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise InputError(f'{place}: "{given}" is not a share; write it as 5% or 0.05')
    return share

"""The one place where a user's file becomes text."""

import re
import tomllib
from pathlib import Path
from typing import Any

import webencodings

from captionbench.harness import limits
from captionbench.harness.errors import InputError


def read_text(path: Path) -> str:
    """UTF-8, or what a byte order mark says, with every line ending as a line feed."""
    try:
        if path.stat().st_size > limits.TEXT_FILE_BYTES:
            raise InputError(
                f"{path}: over the limit of {limits.TEXT_FILE_BYTES >> 30} GiB; split it"
            )
        text: str = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")[0]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from error
    if "\0" in text[:4]:
        raise InputError(f"{path}:1: not UTF-8 text; save the file as UTF-8")
    if "\r" in text:
        text = re.sub(r"\r\r?\n|\r", "\n", text)
    return text.replace("\ufeff", "")  # files joined with `cat` keep the mark of each


def read_lines(path: Path) -> list[str]:
    # Not splitlines: it also splits at U+2028, which JSON allows inside a string.
    lines = read_text(path).split("\n")
    if max(map(len, lines)) > limits.LINE_BYTES:
        number = next(n for n, line in enumerate(lines, 1) if len(line) > limits.LINE_BYTES)
        raise InputError(
            f"{path}:{number}: the line is over the limit of {limits.LINE_BYTES >> 20} MiB"
        )
    return lines


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    if len(text) > limits.TOML_CHARACTERS:
        raise InputError(f"{path}: over the limit of 1 MiB for a TOML file")
    try:
        return tomllib.loads(text)
    except RecursionError as error:
        raise InputError(f"{path}: not valid TOML: nested too deeply") from error
    except ValueError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error

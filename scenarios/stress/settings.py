"""The settings of a stress: how each is typed, what it may be, and how it is written back."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from captionbench.harness.errors import InputError, unknown_choice
from captionbench.harness.options import read_seconds

SettingValue = float | str | Path


@dataclass(frozen=True)
class Number:
    low: float
    high: float
    unit: str = ""  # may be typed after the number; "s" takes any length of time, such as 250ms
    name: str = ""  # for readers of a report

    def read(self, text: str, folder: Path) -> float:
        try:
            value = (
                read_seconds(text, "")
                if self.unit == "s"
                else float(text.lower().removesuffix(self.unit.lower()))
            )
        except (InputError, ValueError):
            raise InputError(f'cannot be "{text}"; choose {self.choices}') from None
        if not self.low <= value <= self.high:
            raise InputError(f"cannot be {text}; choose {self.choices}")
        # Rounded as its name will be, so that equal names mean equal audio.
        return round(value, 4) + 0.0

    def write(self, value: SettingValue) -> str:
        return f"{value:.4f}".rstrip("0").rstrip(".") + "s" * (self.unit == "s")

    def with_unit(self, number: str) -> str:
        return f"{number}{' ' * (self.unit not in '%x')}{self.unit}"

    @property
    def choices(self) -> str:
        return f"{self.low:g} to {self.high:g} {self.unit}".strip()


@dataclass(frozen=True)
class Name:
    """One of some names or, if `files` says of what, a path."""

    names: Collection[str] = ()
    files: str = ""

    def read(self, text: str, folder: Path) -> str | Path:
        if text.lower() in self.names:
            return text.lower()
        if not self.files:
            raise InputError(f"has an {unknown_choice('value', text, self.names)}")
        try:
            path = folder / Path(text).expanduser()
            if text and path.exists():
                return path.resolve()
        except (OSError, RuntimeError, ValueError):
            pass  # not a name that a file can have
        if self.names and not re.search(r"[./\\]", text):
            raise InputError(f"has an {unknown_choice('value', text, self.names)}, or {self.files}")
        raise InputError(f'"{text}" does not exist; choose {self.choices}')

    def write(self, value: SettingValue) -> str:
        if not isinstance(value, Path):
            return str(value)
        # Names go into metrics and signed exports, so they hold no more of a path than this.
        name = re.sub(r"[^\w.-]+", "_", value.name)
        return f"own-{name}" if name.lower() in self.names else name

    @property
    def choices(self) -> str:
        return ", or ".join(filter(None, (", ".join(self.names), self.files)))


@dataclass(frozen=True)
class Setting:
    attribute: str
    default: SettingValue | None
    kind: Number | Name


def setting(key: str, default: SettingValue | None, kind: Number | Name) -> Any:
    """Declare a field of a stress, which users set as `key=value`."""
    return field(default=default, metadata={"key": key, "kind": kind})


def settings_of(stress: Any) -> dict[str, Setting]:
    found: Any = fields(stress)
    return {f.metadata["key"]: Setting(f.name, f.default, f.metadata["kind"]) for f in found}

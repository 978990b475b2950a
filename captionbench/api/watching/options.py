"""The options of a watch, and the channels that they name."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from msgspec import Struct

from captionbench.api.running.endpoints import by_label, options_for, split_label
from captionbench.api.running.run_options import SharedOptions
from captionbench.api.running.scenario import Scenario, read_scenario
from captionbench.harness import limits
from captionbench.harness.errors import InputError, unknown_choice
from captionbench.harness.options import read_keywords

SECOND = "second"  # the label by which options reach the second recogniser

_Path = str | os.PathLike[str]


class WatchOptions(SharedOptions, total=False):
    """Each is the flag of that name. None is the same as leaving it out."""

    programme_start: str | float | None
    second_recogniser: Any


class _NotOfARun(Struct, frozen=True):
    programme_start: str | float | None = None
    second_recogniser: Any = None


@dataclass(frozen=True)
class ChannelSpec:
    label: str
    source: str = field(repr=False)
    options: Mapping[str, Any] = field(repr=False)

    @property
    def is_live(self) -> bool:
        return "://" in self.source


@dataclass(frozen=True)
class WatchPlan:
    """`scenario` holds the options that a run has too."""

    scenario: Scenario
    channels: Sequence[ChannelSpec]
    programme_start: str | float | None
    second_recogniser: Any
    second_options: Mapping[str, Any]

    @classmethod
    def read(cls, sources: Sequence[_Path | Mapping[str, _Path]], given: Mapping[str, Any]) -> Self:
        for name in given.keys() - WatchOptions.__annotations__.keys():
            raise unknown_choice("option", name, WatchOptions.__annotations__)
        shared = dict(given)
        own = {name: shared.pop(name, None) for name in _NotOfARun.__struct_fields__}
        ours, (scenario, _) = read_keywords(_NotOfARun, **own), read_scenario(None, shared)
        labelled = _labelled(sources)
        if ours.second_recogniser and SECOND in labelled:
            raise InputError(f'"{SECOND}" is the second recogniser; give the channel another label')
        labels = [*labelled, *[SECOND] * bool(ours.second_recogniser)]
        channels = [
            ChannelSpec(label, source, options_for(label, labels, scenario.option))
            for label, source in labelled.items()
        ]
        # Options with no label are for the channels.
        named = {key: value for key, value in scenario.option.items() if _owner(key) == SECOND}
        second_options = options_for(SECOND, labels, named)
        return cls(scenario, channels, ours.programme_start, ours.second_recogniser, second_options)


def _owner(key: str) -> str:
    return key.partition(".")[0]


def _labelled(sources: Sequence[_Path | Mapping[str, _Path]]) -> dict[str, str]:
    entries: list[tuple[str | None, str]] = []
    for given in sources:
        if isinstance(given, Mapping):
            entries += [(label, _text(source)) for label, source in given.items()]
        else:
            text = _text(given)
            is_file = os.path.exists(text)  # noqa: PTH110 (`Path` raises for a long URL)
            entries.append((None, text) if is_file else split_label(text))
    if not entries:
        raise InputError("name a stream's URL, or a recording, to watch")
    if len(entries) > limits.CHANNELS:
        raise InputError(f"{len(entries)} channels at once is over the limit of {limits.CHANNELS}")
    labelled = by_label(entries, _name, "channel", "a channel's label", "SOURCE")
    for label, source in labelled.items():
        if not source.strip():
            raise InputError(f"{label}: has no source; give a stream's URL, or a recording")
    return {label: source.strip() for label, source in labelled.items()}


def _text(source: object) -> str:
    if not isinstance(source, str | os.PathLike):
        raise InputError("a source is a URL or a path; give several as arguments of their own")
    return str(os.fspath(source))


def _name(source: str) -> str:
    """No part of a URL, since any may be a key."""
    if "://" in source:
        return "channel"
    return re.sub(r"[^\w .+-]+", "_", Path(source).stem).lstrip(" .+-")[:55] or "recording"

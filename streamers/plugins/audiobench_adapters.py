"""Which audiobench adapters there are here. Listing them imports none of their code."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module, metadata
from typing import Any

from captionbench.streamers.plugins.entry_points import installed, package_of

RECOGNISERS = "audiobench.asr_models"
ANSWERERS = "audiobench.models"
EVENT_DETECTORS = "audiobench.sed_models"

_WHISPERS = ("tiny", "base", "small", "medium")
_WHISPER_SIZES = (
    *_WHISPERS,
    *(f"{size}.en" for size in _WHISPERS),
    *("large", "large-v1", "large-v2", "large-v3", "large-v3-turbo", "turbo"),
)
# Those of audiobench 0.2, by group and registry. Its oracles are left out: they need the answers.
_BUILT_IN = {
    (RECOGNISERS, "asr_registry"): tuple(f"whisper-{size}" for size in _WHISPER_SIZES),
    (ANSWERERS, "registry"): ("heuristic-v0", "heuristic-weak", "clap-base", "qwen2-audio-7b"),
    (EVENT_DETECTORS, "sed_registry"): ("null-sed",),
}


@dataclass(frozen=True)
class Adapter:
    group: str
    package: str
    make: Callable[..., Any]  # a recogniser's takes a seed
    english_only: bool = False


def adapters(*groups: str) -> dict[str, Adapter]:
    """By name: audiobench's own, if it is installed, and those of entry points."""
    groups = groups or (RECOGNISERS, ANSWERERS, EVENT_DETECTORS)
    own = {name: adapter for name, adapter in _built_in().items() if adapter.group in groups}
    return own | {
        name: Adapter(entry.group, package_of(entry), partial(_from_entry_point, entry))
        for name, entry in sorted(installed(*groups).items())
    }


def _built_in() -> dict[str, Adapter]:
    try:
        package = f"audiobench {metadata.version('audiobench')}"
    except metadata.PackageNotFoundError:
        return {}
    return {
        name: Adapter(group, package, partial(_from_registry, registry, name), group == RECOGNISERS)
        for (group, registry), names in _BUILT_IN.items()
        for name in names
    }


def _from_entry_point(entry: metadata.EntryPoint, *seed: int) -> Any:
    return entry.load()(*seed)


def _from_registry(registry: str, name: str, seed: int | None = None) -> Any:
    make_model = import_module(f"audiobench.models.{registry}").make_model
    return make_model(name) if seed is None else make_model(name, seed=seed)
